// The keyboard.

import { closeCase, decide, move, moveTo, openedCase, toggleCompare, undo } from "./actions.js";
import { CHOICES } from "./decisions.js";
import { byId } from "./dom.js";
import { list } from "./table.js";
import { go } from "./view.js";

const KEYS_ANYWHERE = { j: () => move(1), k: () => move(-1), "/": focusSearch };

const SCROLLING_KEY = /^(Arrow|Page|Home$|End$)/;

function focusSearch() {
  if (document.querySelector("main").inert) go({ case: "", compare: "" });
  byId("search").focus();
  byId("search").select();
}

function openCase(listing) {
  if (listing !== openedCase()) go({ case: listing.id });
}

function keysOnCase(listing) {
  const writeNote = () => {
    openCase(listing);
    byId("note").focus();
  };
  const deciding = Object.entries(CHOICES).map(([name, { key }]) => [key, () => decide(listing, name)]);
  return { ...Object.fromEntries(deciding), n: writeNote, c: () => toggleCompare(listing) };
}

function keysAt({ target, repeat }) {
  if (target === byId("search")) {
    const toFirst = () => moveTo(list.order[0]) ?? (openedCase() && byId("reading").focus());
    return { Enter: toFirst, ArrowDown: toFirst };
  }
  if (target === byId("note")) {
    const leave = () => byId("reading").focus();
    return { Enter: leave, Escape: leave };
  }
  const keys = { ...KEYS_ANYWHERE, Escape: openedCase() && closeCase };
  // In a dropdown other letters choose an option, and a held key must not decide case after case.
  if (target.matches("select")) return keys;
  if (target.matches("tr.row")) {
    const open = () => target.click();
    Object.assign(keys, { ArrowDown: keys.j, ArrowUp: keys.k, Enter: open, " ": open });
  }
  if (repeat) return keys;
  const listing = openedCase() ?? (list.order.includes(list.cursor) && list.cursor);
  return { ...keys, u: undo, ...(listing && keysOnCase(listing)) };
}

export function setUpKeys() {
  document.onkeydown = (event) => {
    // The browser scrolls what has the focus, and the panel's buttons are outside its text.
    const isAstray = openedCase() && !event.target.closest("main, #reading, #note");
    if (isAstray && SCROLLING_KEY.test(event.key)) byId("reading").focus({ preventScroll: true });
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing);
    const action = isPlain && keysAt(event)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
}
