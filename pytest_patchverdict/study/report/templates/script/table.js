// The table. Only a stretch of its rows is drawn, so that it is quick at any length.

import { shownColumns } from "./columns.js";
import { attemptsAt, issueOf, titleOf } from "./data.js";
import { button, byId, element, fill } from "./dom.js";
import { isGrouped, sorting } from "./order.js";
import { dotted, grouped, prose } from "./text.js";
import { go, rankingArm, view } from "./view.js";

const STRETCH = 100;

/** `cursor` is the case that keys act on. It outlives the focus and the opened case. */
export const list = { order: [], start: 0, end: STRETCH, cursor: null };

const drawnRows = new Map();
const columnHeadings = new Map();

export function drawTable(order, { keepsPlace }) {
  Object.assign(list, { order }, !keepsPlace && { start: 0, end: STRETCH });
  // A new list starts from its top, or a key would decide a case that is out of sight.
  if (!keepsPlace && !view.case) list.cursor = null;
  drawHeadings();
  drawRows();
}

function drawHeadings() {
  const row = byId("cases").tHead.rows[0];
  const sort = sorting();
  const cells = shownColumns().map((column) => {
    if (!columnHeadings.has(column)) {
      columnHeadings.set(column, element(`th.col-${column.id}`, button("button.plain", () => sortBy(column))));
    }
    const cell = columnHeadings.get(column);
    const isWords = column.id === "probability" && rankingArm() === "code";
    Object.assign(cell.firstChild, { textContent: isWords ? "Code" : column.name, disabled: !!view.blind });
    cell.ariaSort = sort?.column === column ? (sort.descending ? "descending" : "ascending") : null;
    return cell;
  });
  if (cells.length !== row.cells.length) fill(row, cells); // moving a heading would take its focus
}

function sortBy(column) {
  const sort = sorting();
  const descending = sort?.column === column ? !sort.descending : column.descending;
  go({ sort: `${descending ? "-" : ""}${column.id}` }, { replaces: !!view.case });
}

function drawRows() {
  const table = byId("cases");
  const hadFocus = document.activeElement.matches("tr.row");
  const stretch = list.order.slice(list.start, list.end);
  const passing = Map.groupBy(list.order, issueOf);
  const groups = isGrouped() ? [...Map.groupBy(stretch, issueOf).values()] : stretch.map((x) => [x]);
  drawnRows.clear();
  for (const body of [...table.tBodies]) body.remove();
  table.append(...groups.map((group) => groupView(group, passing.get(issueOf(group[0])).length)));
  spanGroupHeadings();
  markCursor();
  if (hadFocus) focusList();
  byId("nothing").hidden = list.order.length > 0;
  for (const [id, left] of [["earlier", list.start], ["more", list.order.length - list.end]]) {
    Object.assign(byId(id), { hidden: left <= 0, textContent: `Show ${id} (${grouped(left)} left)` });
  }
}

function groupView(group, passing) {
  const [first] = group;
  if (!isGrouped() || passing === 1) return element("tbody", rowView(first, false));
  const total = attemptsAt(first).length;
  const count = `${passing < total ? `${passing} of ` : ""}${total} attempts`;
  const compare = button("button.plain", () => go({ case: first.id, compare: "1" }), "Compare");
  compare.tabIndex = -1; // `c` does the same, and Tab should not stop at every issue
  const about = element("small", dotted(count, first.title && first.task), " · ", compare);
  const heading = element("th", element("div.title", prose(titleOf(first))), about);
  heading.scope = "rowgroup";
  return element("tbody", element("tr.issue", heading), group.map((listing) => rowView(listing, true)));
}

function rowView(listing, inGroup) {
  const cells = shownColumns().map(({ id, cell }) => element(`td.col-${id}`, cell(listing, inGroup)));
  const row = element(inGroup ? "tr.row.attempt" : "tr.row", cells);
  row.onclick = () => go({ case: listing.id }, { replaces: !!view.case });
  row.onfocus = () => {
    if (!view.case) list.cursor = listing;
    markCursor();
  };
  drawnRows.set(listing, row);
  return row;
}

function markCursor() {
  const tabStop = drawnRows.get(list.cursor) ?? drawnRows.values().next().value;
  for (const [listing, row] of drawnRows) {
    row.tabIndex = row === tabStop ? 0 : -1;
    row.ariaCurrent = listing === list.cursor || null;
  }
}

/** Columns come and go with the table's width, and a heading that spans too many brings them back. */
function spanGroupHeadings() {
  const span = [...byId("cases").tHead.rows[0].cells].filter((cell) => cell.checkVisibility()).length;
  for (const heading of document.querySelectorAll(".issue th")) heading.colSpan = span;
}

/** Put the cursor on a case and bring its row, if it has one, into sight. */
export function pointAt(listing) {
  list.cursor = listing;
  const position = list.order.indexOf(listing);
  if (position >= 0 && !drawnRows.has(listing)) {
    list.start = Math.max(0, position - STRETCH / 2);
    list.end = list.start + STRETCH;
    drawRows();
  }
  markCursor();
  spanGroupHeadings(); // it changes the rows' heights, so it comes before the scrolling
  drawnRows.get(listing)?.scrollIntoView({ block: isInSight(listing, innerHeight / 4) ? "nearest" : "center" });
}

/** Whether the middle of the case's row is on the screen, or within `margin` of it. */
export function isInSight(listing, margin = 0) {
  const row = drawnRows.get(listing)?.getBoundingClientRect();
  const middle = row && row.top + row.height / 2;
  const headings = byId("cases").tHead.rows[0].cells[0].getBoundingClientRect();
  return middle > Math.max(0, headings.bottom) - margin && middle < innerHeight + margin;
}

export function focusList() {
  (document.querySelector("tr.row[tabindex='0']") ?? byId("search")).focus({ preventScroll: true });
}

function extendTo(position, stretch) {
  Object.assign(list, stretch);
  drawRows();
  if (view.case) return;
  pointAt(list.order[position]);
  focusList();
}

export function setUpTable() {
  byId("more").onclick = () => extendTo(list.end, { end: list.end + 2 * STRETCH });
  byId("earlier").onclick = () => extendTo(list.start - 1, { start: Math.max(0, list.start - 2 * STRETCH) });
  let width;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === width) return;
    width = contentRect.width;
    if (view.case) pointAt(list.cursor);
    else spanGroupHeadings();
  }).observe(byId("cases").parentElement);
}
