// The order of the cases: by issue, by a column, or at random.

import { shownColumns, verdictRank } from "./columns.js";
import { DECIDING_ARM, HAS_RIVALS, issueOf, scoreOf } from "./data.js";
import { rankingArm, view } from "./view.js";

export const BY_SCORE = "-probability";

/**
 * The sorted column, or null. Grouping is an order of its own: attempts that stand together cannot
 * also run in order down a column.
 */
export function sorting() {
  if (view.blind) return null;
  const sort = view.sort || (HAS_RIVALS ? "" : BY_SCORE);
  const column = shownColumns().find(({ id }) => sort === id || sort === `-${id}`);
  return column ? { column, descending: sort.startsWith("-") } : null;
}

export const isGrouped = () => HAS_RIVALS && !view.blind && !view.sort;

function byScore(a, b) {
  const [first, second] = [a, b].map((listing) => scoreOf(listing, rankingArm()) ?? -1);
  return second - first || verdictRank(a) - verdictRank(b) || a.index - b.index;
}

function byColumn({ column, descending }) {
  return (a, b) => {
    const [first, second] = [a, b].map(column.key);
    if (first === second) return byScore(a, b);
    if (first === null || second === null) return first === null ? 1 : -1;
    return first < second === descending ? 1 : -1;
  };
}

const byLot = (a, b) => (a.lot < b.lot ? -1 : 1);

/** The attempts at one issue, the best first. */
export function ranked(attempts) {
  if (view.blind) return attempts.toSorted(byLot);
  return attempts.toSorted((a, b) => (rankingArm() === DECIDING_ARM && b.best - a.best) || byScore(a, b));
}

export function ordered(chosen) {
  if (view.blind) return chosen.toSorted(byLot);
  const sort = sorting();
  const sorted = chosen.toSorted(sort ? byColumn(sort) : byScore);
  return isGrouped() ? [...Map.groupBy(sorted, issueOf).values()].flatMap(ranked) : sorted;
}
