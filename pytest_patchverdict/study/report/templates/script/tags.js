// The small marks that stand for a verdict, a score, a finding or a decision.

import { BY_PROOF, INTEGRITY_CODES, scoreOf } from "./data.js";
import { CHOICES, decisionOf } from "./decisions.js";
import { element } from "./dom.js";
import { inWords, percent } from "./text.js";

// In the order of the counts. "none" is a case that got no verdict, such as after an error.
export const VERDICTS = {
  accept: { name: "✓ accept", action: "to accept", meaning: BY_PROOF ? "passed the proof" : "likely fixed" },
  review: { name: "? review", action: "to read", meaning: "needs a person" },
  reject: { name: "✕ reject", action: "to reject", meaning: BY_PROOF ? "failed the proof" : "likely not fixed" },
  none: { name: "no verdict", action: "without a verdict", meaning: "not judged" },
};

const OUTCOME_SIGNS = { passed: "✓", failed: "✕", unknown: "?" };
const CODE_ANSWERS = ["reject", "unknown", "accept"]; // the code arm ranks them as 0, 0.5 and 1

export const verdictTag = ({ verdict }) => element(`span.tag.verdict.${verdict}`, VERDICTS[verdict].name);
export const signed = (outcome) => `${OUTCOME_SIGNS[outcome]} ${outcome}`;
export const findingTone = (code) => (INTEGRITY_CODES.has(code) ? "integrity" : "neutral");
export const findingTags = (codes) => codes.map((code) => element(`span.tag.${findingTone(code)}`, inWords(code)));

export function scoreText(listing, arm) {
  const score = scoreOf(listing, arm);
  if (score === null) return "";
  return arm === "code" ? CODE_ANSWERS[2 * score] : percent(score);
}

export function decisionTag(listing) {
  const decision = decisionOf(listing);
  return decision && element(`span.tag.decided.${decision}`, CHOICES[decision].done);
}
