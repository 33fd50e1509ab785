// Which cases the view's search and filters let through.

import { labelOf, listings } from "./data.js";
import { CHOICES, decisionOf, entryOf } from "./decisions.js";
import { inWords } from "./text.js";
import { view } from "./view.js";

/** For each filter, the values that a case has. */
export const FILTERS = {
  verdict: ({ verdict }) => [verdict],
  decision: (listing) => [CHOICES[decisionOf(listing)]?.done ?? "undecided"],
  finding: ({ codes }) => codes,
  agent: ({ agent }) => [agent],
  repo: ({ repo }) => [repo],
};

// These go with the score, so they would spoil a random sample.
const SCORED_FILTERS = ["verdict", "finding"];

const folded = (text) => text.toLowerCase().replaceAll("`", "").replace(/[ \t]+/g, " ");
const searchTexts = new Map();

function searchText(listing) {
  if (!searchTexts.has(listing)) {
    const { id, title, task, repo, agent, codes, paths } = listing;
    searchTexts.set(listing, folded([id, title, task, repo, agent, ...codes, ...codes.map(inWords), ...paths].join("\n")));
  }
  return searchTexts.get(listing);
}

/** Words, and phrases in double quotes. A phrase that is still being typed has no closing one. */
function searchTerms() {
  const found = folded(view.search).replace(/[“”„]/g, '"').matchAll(/"([^"]*)"?|(\S+)/g);
  return Array.from(found, ([, phrase, word]) => phrase ?? word);
}

function hasTerm(listing, term) {
  // Matched from their start, so that "resolved" does not find "unresolved".
  const marks = [...FILTERS.decision(listing), ...(view.blind ? [] : [listing.verdict, labelOf(listing)])];
  if (searchText(listing).includes(term) || marks.some((mark) => mark.startsWith(term))) return true;
  return folded(entryOf(listing).note).includes(term);
}

/** The cases that pass, and for each filter how many each value would leave under all the others. */
export function applyFilters() {
  const terms = searchTerms();
  const names = Object.keys(FILTERS);
  const active = names.filter((name) => view[name] && !(view.blind && SCORED_FILTERS.includes(name)));
  const counts = Object.fromEntries(names.map((name) => [name, new Map()]));
  const passing = [];
  for (const listing of listings) {
    if (!terms.every((term) => hasTerm(listing, term))) continue;
    const failed = active.filter((name) => !FILTERS[name](listing).includes(view[name]));
    if (failed.length === 0) passing.push(listing);
    for (const name of names.filter((name) => failed.every((other) => other === name))) {
      for (const value of FILTERS[name](listing)) counts[name].set(value, (counts[name].get(value) ?? 0) + 1);
    }
  }
  return { passing, counts };
}
