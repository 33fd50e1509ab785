// The table's columns: what each shows, and what it sorts by.

import { DECIDING_ARM, INTEGRITY_CODES, attemptsAt, labelOf, listings, scoreOf } from "./data.js";
import { decisionOf, entryOf } from "./decisions.js";
import { bar, element } from "./dom.js";
import { VERDICTS, decisionTag, findingTags, scoreText, verdictTag } from "./tags.js";
import { dotted, prose } from "./text.js";
import { rankingArm, view } from "./view.js";

export const verdictRank = ({ verdict }) => Object.keys(VERDICTS).indexOf(verdict);

// A `key` is null where a case has no value, and a column with no values is left out.
// A `scored` column gives the score or the label away.
const COLUMNS = [
  { id: "verdict", name: "Verdict", key: verdictRank, cell: verdictTag, scored: true },
  { id: "probability", name: "Chance", key: (c) => scoreOf(c, rankingArm()), cell: scoreCell, scored: true, descending: true },
  { id: "case", name: "Case", key: (c) => (c.title || c.id).toLowerCase(), cell: caseCell },
  { id: "findings", name: "Findings", key: seriousness, cell: (c) => findingTags(c.codes), descending: true },
  { id: "test", name: "Last test", key: (c) => c.last_test, cell: testCell },
  { id: "agent", name: "Agent", key: (c) => c.agent || null, cell: (c) => c.agent },
  { id: "label", name: "Label", key: (c) => c.resolved, cell: labelOf, scored: true },
  { id: "decision", name: "You", key: (c) => decisionOf(c) ?? "undecided", cell: decisionTag },
].filter((column) => listings.some((listing) => column.key(listing) !== null));

export const shownColumns = () => COLUMNS.filter(({ scored }) => !(scored && view.blind));

function seriousness({ codes }) {
  return codes.length + 100 * codes.filter((code) => INTEGRITY_CODES.has(code)).length || null;
}

function scoreCell(listing) {
  const arm = rankingArm();
  const score = scoreOf(listing, arm);
  return score !== null && [scoreText(listing, arm), arm !== "code" && bar([listing.verdict, score])];
}

function caseCell(listing, inGroup) {
  const { id, title, task, repo, agent, best } = listing;
  const isBest = best && !view.blind && rankingArm() === DECIDING_ARM;
  const mark = isBest && element("span.tag.best", inGroup ? "best" : `best of ${attemptsAt(listing).length}`);
  const { note } = entryOf(listing);
  return [
    element("div.title", inGroup ? agent || id : prose(title || id), mark),
    element("small", inGroup ? agent && id : dotted(task || repo, title && id)),
    note && element("small.note", `Note: ${note}`),
  ];
}

function testCell({ last_test }) {
  return last_test && element(`span.outcome.${last_test}`, last_test);
}
