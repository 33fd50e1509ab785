// The attempts at one issue, side by side.

import { choiceButtons, isComparing, moveTo, openedCase } from "./actions.js";
import { issueView, missingText } from "./case.js";
import { labelOf, titleOf } from "./data.js";
import { entryOf } from "./decisions.js";
import { button, byId, element } from "./dom.js";
import { Notes, findingsView } from "./findings.js";
import { patchView } from "./patch.js";
import { Places } from "./places.js";
import { objectionsView, proofView } from "./proof.js";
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
    element("p.note"),
  );
  const evidence = [objectionsView(detail, places), proofView(detail, places), findingsView(detail, notes, places)];
  const column = element("article", header, element("div.evidence", evidence), element("div", patch));
  column.onclick = () => {
    if (isComparing() && listing !== openedCase()) moveTo(listing);
  };
  return Object.assign(column, { listing });
}

const attemptColumns = () => [...document.querySelectorAll(".attempts article")];

/** Mark the attempt that keys act on, and slide it into sight without losing the line being read. */
export function markAttempt(listing) {
  for (const column of attemptColumns()) {
    if (column.listing === listing && !column.ariaCurrent) byId("reading").scrollLeft += overhang(column);
    column.ariaCurrent = column.listing === listing || null;
    column.querySelector(".note").textContent = entryOf(column.listing).note;
  }
}

/** Keys and the note must not act on an attempt that the reader has scrolled away from. */
export function followScrolling() {
  const current = attemptColumns().find((column) => column.ariaCurrent);
  if (!current || Math.abs(overhang(current)) < current.offsetWidth * 0.6) return;
  const [nearest] = attemptColumns().sort((a, b) => Math.abs(overhang(a)) - Math.abs(overhang(b)));
  nearest.ariaCurrent = true; // so that it is not slid from under the reader's finger
  moveTo(nearest.listing);
}

/** How far the column sticks out of the panel: below zero on the left, above it on the right. */
function overhang(column) {
  const [own, all] = [column, byId("reading")].map((node) => node.getBoundingClientRect());
  return Math.min(own.left - all.left, Math.max(0, own.right - all.right));
}
