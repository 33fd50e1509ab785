// What a reader can do by key or by button: move, open, compare, decide and undo.

import { attemptsAt, listingById, titleOf } from "./data.js";
import { CHOICES, decisionOf, record, storage, undoLast } from "./decisions.js";
import { button, element, isSecondClick, say } from "./dom.js";
import { ordered, ranked } from "./order.js";
import { focusList, isInSight, list, pointAt } from "./table.js";
import { counted } from "./text.js";
import { go, view } from "./view.js";

export const openedCase = () => listingById.get(view.case);
export const isComparing = () => !!view.compare && !!openedCase() && attemptsAt(openedCase()).length > 1;

/** The cases after this one, or before it. A filter may have dropped it since it was decided. */
export function beyond(listing, direction) {
  let order = list.order.includes(listing) ? list.order : ordered([...list.order, listing]);
  if (isComparing()) order = ranked(attemptsAt(listing));
  const position = order.indexOf(listing);
  return direction > 0 ? order.slice(position + 1) : order.slice(0, position).reverse();
}

export function moveTo(listing) {
  if (!listing) return;
  if (openedCase()) return go({ case: listing.id }, { replaces: true });
  pointAt(listing);
  focusList();
}

export function move(direction) {
  const from = openedCase() ?? (list.order.includes(list.cursor) && list.cursor);
  moveTo(from ? beyond(from, direction)[0] : list.order[0]);
}

export function closeCase() {
  go(isComparing() ? { compare: "" } : { case: "", compare: "" });
}

export function toggleCompare(listing) {
  if (attemptsAt(listing).length === 1) say("This is the only attempt at its issue.");
  else go({ case: listing.id, compare: isComparing() ? "" : "1" });
}

/**
 * Record the decision, and go on to the next case that has none. A comparison stays on the attempt,
 * since the reader still sees it and would take the note field for its own.
 */
export function decide(listing, decision) {
  if (!openedCase() && !isInSight(listing)) {
    moveTo(listing);
    return say(`“${briefly(listing)}” was out of sight. Press the key again to decide it.`);
  }
  const next = isComparing() ? listing : beyond(listing, 1).find((each) => !decisionOf(each));
  record([[listing, { decision, blind: !!view.blind, decided_at: new Date().toISOString() }]]);
  const warning = storage.works ? "" : " It cannot be saved here, so export before you leave.";
  const end = next ? "" : " No undecided case follows.";
  say(`You ${CHOICES[decision].done} “${briefly(listing)}”.${end}${warning}`);
  moveTo(next ?? listing);
}

export function undo() {
  const touched = undoLast();
  if (touched.length !== 1) {
    return say(touched.length ? `Undid the import of ${counted(touched.length, "case")}.` : "Nothing to undo.");
  }
  say(`Undid your decision on “${briefly(touched[0])}”.`);
  moveTo(touched[0]);
}

function briefly(listing) {
  const title = titleOf(listing).replaceAll("`", "");
  return title.length > 40 ? `${title.slice(0, 40)}…` : title;
}

/** Accept, Reject and Skip for the case that `subject` gives. The chosen one takes its choice back. */
export function choiceButtons(subject) {
  const buttons = Object.entries(CHOICES).map(([value, { name, key }]) => {
    const choose = (click) => {
      if (isSecondClick(click)) return; // the first may have put an unread case under the pointer
      if (decisionOf(subject()) !== value) return decide(subject(), value);
      record([[subject(), { decision: null, blind: false, decided_at: null }]]);
      say("This case is undecided again.");
    };
    const hint = Object.assign(element("kbd", key), { ariaHidden: "true" });
    const onkeydown = (event) => !(event.repeat && event.key === "Enter"); // held down, it clicks again and again
    return Object.assign(button(`button.${value}`, choose, name, hint), { value, onkeydown, ariaKeyShortcuts: key });
  });
  return Object.assign(element("div.choices", buttons), { role: "group", ariaLabel: "Your decision", subject });
}

export function drawChoices() {
  for (const group of document.querySelectorAll(".choices")) {
    for (const choice of group.children) choice.ariaPressed = choice.value === decisionOf(group.subject());
  }
}
