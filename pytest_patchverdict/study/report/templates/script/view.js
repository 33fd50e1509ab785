// What the page shows, kept in its address so that Back, a reload and a shared link all work.

import { ARMS, DECIDING_ARM } from "./data.js";

export const NO_FILTERS = { search: "", verdict: "", decision: "", finding: "", agent: "", repo: "" };
export const NO_CASE = { case: "", compare: "", at: "" }; // `at` is a place in it, such as "step 12"
const DEFAULT_VIEW = { ...NO_FILTERS, arm: "", sort: "", blind: "", ...NO_CASE };

/** Every value is a string, and "" is its default. */
export const view = { ...DEFAULT_VIEW };

export const rankingArm = () => (ARMS.includes(view.arm) ? view.arm : DECIDING_ARM);

let drawView;

function addressOf(shown) {
  return `#${new URLSearchParams(Object.entries(shown).filter(([, value]) => value))}`;
}

function readAddress() {
  const hash = location.hash.slice(1);
  // An address that is only an id links to that case.
  const given = new URLSearchParams(hash.includes("=") ? hash : `case=${hash}`);
  for (const name of Object.keys(view)) view[name] = given.get(name) ?? "";
  drawView();
}

/** Change the view. Back undoes the change, unless it `replaces` the view before it. */
export function go(changes, { replaces = false } = {}) {
  Object.assign(view, { at: "" }, changes);
  drawView();
  history[replaces ? "replaceState" : "pushState"]({ isOurs: true }, "", addressOf(view));
}

export function followAddress(draw) {
  drawView = draw;
  history.scrollRestoration = "manual"; // an old offset is wrong once the panel has changed the list's width
  addEventListener("popstate", readAddress);
  readAddress();
  if (view.case && !history.state) {
    // Put the list behind a linked case, so that Back closes that one too.
    history.replaceState({ isOurs: true }, "", addressOf({ ...view, ...NO_CASE }));
    history.pushState({ isOurs: true }, "", addressOf(view));
  }
}
