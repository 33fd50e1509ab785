// One case: the objections, the proof, the reasons, the findings, the issue, the diff, the run and the claim.

import { labelOf, titleOf } from "./data.js";
import { button, element, remark } from "./dom.js";
import { Notes, findingsView } from "./findings.js";
import { patchView } from "./patch.js";
import { objectionsView, proofView } from "./proof.js";
import { claimView, runView } from "./run.js";
import { scoreText } from "./tags.js";
import { dotted, longProse, passage, prose } from "./text.js";
import { view } from "./view.js";

const WHOLE_ISSUE = "Show the whole issue";
const REASON_TONES = { For: "passed", Against: "failed", Context: "neutral" };

export const missingText = () => remark("This case was not found or could not be read.");
export const issueView = ({ issue }) => passage(issue, "div.passage", longProse);

export function caseView(listing, detail, places) {
  const { excerpt } = detail;
  const notes = new Notes(detail.findings);
  // What is linked to is made first, so that the links can find it.
  const [patch, run, claim] = [patchView, runView, claimView].map((make) => excerpt && make(excerpt, notes, places));
  const parts = [
    places.add("the issue", section("Issue", excerpt ? foldedIssue(excerpt) : missingText())),
    places.add("patch", section("Patch", patch)),
    places.add("run", section("Run", run)),
    section("Claim", claim, "The agent's final claim"),
  ];
  const findings = findingsView(detail, notes, places);
  const label = !view.blind && labelOf(listing) && `labelled ${labelOf(listing)}`;
  return [
    element("h2", prose(titleOf(listing))),
    element("p.about.muted", dotted(listing.id, listing.task, listing.repo, listing.agent, label)),
    section("Objections", objectionsView(detail, places), "The critic's objections"),
    section("Proof", proofView(detail, places)),
    section("Why", !view.blind && reasonsView(listing, detail, places)),
    section("Findings", findings),
    parts,
  ];
}

/** A long issue shows only its start until asked, so that the diff is near. */
function foldedIssue(excerpt) {
  const text = issueView(excerpt);
  const { issue } = excerpt;
  if (typeof issue === "string" && issue.length < 900 && issue.split("\n").length < 16) return text;
  text.classList.add("folded");
  const toggle = button("button.plain", () => {
    toggle.textContent = text.classList.toggle("folded") ? WHOLE_ISSUE : "Show less";
  }, WHOLE_ISSUE);
  return [text, toggle];
}

function section(name, content, title = name) {
  if (!content) return null;
  const node = element("section", element("h3", title), content);
  node.dataset.name = name;
  return node;
}

function reasonList(reasons, places) {
  const items = reasons.map((reason) => {
    const [, side, rest] = reason.match(/^(?:(For|Against|Context):)?(.*)/s);
    return element("li", side && element(`b.outcome.${REASON_TONES[side]}`, `${side}:`), prose(rest, places.linked));
  });
  return element("ul.reasons", items);
}

function reasonsView(listing, { reasons, arms }, places) {
  const answer = ({ arm }) => `${arm}: ${scoreText(listing, arm) || "no answer"}`;
  const others = arms.filter((arm) => arm.reasons.length);
  const each = others.map((arm) => [element("dt", answer(arm)), element("dd", reasonList(arm.reasons, places))]);
  const answers = dotted(...arms.map(answer));
  return [
    reasons.length ? reasonList(reasons, places) : remark("No reasons were recorded."),
    arms.map(({ arm, error }) => error && element("p.notice", `Error in ${arm}: `, prose(error))),
    others.length ? element("details.arms", element("summary", answers), element("dl", each)) : remark(answers),
  ];
}
