// The attempts at one issue, side by side.

import { choiceButtons, moveTo, openedCase } from "./actions.js";
import { issueView, missingText, proofView } from "./case.js";
import { labelOf, titleOf } from "./data.js";
import { button, element } from "./dom.js";
import { Notes, findingsView } from "./findings.js";
import { patchView } from "./patch.js";
import { Places } from "./places.js";
import { scoreText, verdictTag } from "./tags.js";
import { dotted, prose } from "./text.js";
import { go, rankingArm, view } from "./view.js";

const LAST_TESTS = { none: "no test run", passed: "last test passed", failed: "last test failed" };

export function compareView(attempts, details) {
  const { excerpt } = details.find((detail) => detail.excerpt) ?? {};
  return [
    element("h2", prose(titleOf(attempts[0]))),
    excerpt && element("details.shared-issue", element("summary", "The issue"), issueView(excerpt)),
    element("div.attempts", attempts.map((_, position) => attemptView(attempts, position, details[position]))),
  ];
}

function attemptView(attempts, position, detail) {
  const listing = attempts[position];
  const openAt = (at) => go({ case: listing.id, compare: "", at });
  const [notes, places] = [new Notes(detail.findings), new Places(openAt)];
  const patch = detail.excerpt ? patchView(detail.excerpt, notes, places) : missingText();
  const twin = attempts.findIndex(({ content_hash }) => content_hash && content_hash === listing.content_hash);
  const open = button("button.plain", () => openAt(""), "Open");
  const about = dotted(
    listing.agent && listing.id,
    LAST_TESTS[listing.last_test],
    !view.blind && labelOf(listing) && `labelled ${labelOf(listing)}`,
    twin >= 0 && twin < position && `the same patch as ${twin + 1}`,
  );
  const header = element(
    "header",
    element("h3", `${position + 1}. ${listing.agent || listing.id}`),
    !view.blind && [verdictTag(listing), element("span", scoreText(listing, rankingArm()))],
    open,
    element("p.about.muted", about),
    choiceButtons(() => listing),
  );
  const evidence = element("div.evidence", proofView(detail, places), findingsView(detail, notes, places));
  const column = element("article", header, evidence, element("div", patch));
  column.onclick = ({ target }) => {
    if (!target.closest("a, button") && listing !== openedCase()) moveTo(listing);
  };
  return Object.assign(column, { listing });
}

/** Mark the attempt that keys act on, and slide it into sight without losing the line being read. */
export function markAttempt(listing) {
  for (const column of document.querySelectorAll(".attempts article")) {
    column.ariaCurrent = column.listing === listing || null;
    if (column.listing !== listing) continue;
    const [own, all] = [column, column.parentElement].map((node) => node.getBoundingClientRect());
    column.parentElement.scrollLeft += Math.min(own.left - all.left, Math.max(0, own.right - all.right));
  }
}
