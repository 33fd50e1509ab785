// The counts, the search and the filters. They only ever show the view, and ask to change it.

import { ARMS, HAS_RIVALS, listings } from "./data.js";
import { CHOICES } from "./decisions.js";
import { bar, button, byId, element, fill } from "./dom.js";
import { FILTERS } from "./filters.js";
import { BY_SCORE, isGrouped } from "./order.js";
import { VERDICTS } from "./tags.js";
import { counted, dotted, grouped, inWords, percent } from "./text.js";
import { NO_FILTERS, go, rankingArm, view } from "./view.js";

const DROPDOWNS = ["decision", "finding", "agent", "repo"];

/** With a case open, Back should close it, so a change to the list makes no step of its own. */
const changeList = (changes, replaces = false) => go(changes, { replaces: replaces || !!view.case });

export function setUpControls() {
  for (const verdict of Object.keys(VERDICTS)) {
    if (verdict === "none" && !listings.some((listing) => listing.verdict === "none")) continue;
    const choose = () => changeList({ verdict: view.verdict === verdict ? "" : verdict });
    byId("counts").append(Object.assign(button(`button.${verdict}`, choose), { value: verdict }));
  }
  for (const name of DROPDOWNS) {
    const values = valuesOf(name);
    byId(name).append(...values.map((value) => new Option("", value)));
    byId(name).hidden = values.length === 0;
    byId(name).onchange = () => changeList({ [name]: byId(name).value });
  }
  byId("arm").append(...ARMS.map((arm) => new Option(`Rank by ${arm}`, arm)));
  byId("arm").hidden = ARMS.length < 2;
  byId("arm").onchange = () => changeList({ arm: byId("arm").value, sort: BY_SCORE });
  byId("search").oninput = () => changeList({ search: byId("search").value }, !!view.search);
  byId("grouping").hidden = !HAS_RIVALS;
  byId("grouped").onchange = () => changeList({ sort: byId("grouped").checked ? "" : BY_SCORE });
  byId("blind").onchange = () => go({ blind: byId("blind").checked ? "1" : "", case: "", compare: "" });
  byId("clear").onclick = () => {
    changeList(NO_FILTERS);
    byId("search").focus();
  };
}

function valuesOf(name) {
  if (name === "decision") return ["undecided", ...Object.values(CHOICES).map(({ done }) => done)];
  return [...new Set(listings.flatMap(FILTERS[name]))].filter(Boolean).sort();
}

export function drawControls({ passing, counts }) {
  document.body.classList.toggle("blind", !!view.blind);
  drawCounts(counts.verdict);
  for (const name of DROPDOWNS) drawDropdown(name, counts[name]);
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("arm").value = rankingArm();
  byId("grouped").checked = isGrouped();
  byId("blind").checked = !!view.blind;
  const all = counted(listings.length, "case");
  const shown = passing.length === listings.length ? all : `${grouped(passing.length)} of ${all}`;
  const order = view.blind ? "in random order" : isGrouped() && "each issue placed by its highest score";
  byId("shown").textContent = dotted(shown, order);
  byId("clear").hidden = Object.keys(NO_FILTERS).every((name) => !view[name]);
}

function drawCounts(counts) {
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  for (const card of byId("counts").children) {
    const { action, meaning } = VERDICTS[card.value];
    const count = counts.get(card.value) ?? 0;
    const share = count / (total || 1);
    card.ariaPressed = card.value === view.verdict;
    const about = element("small", dotted(`${percent(share)} of cases`, meaning));
    fill(card, element("strong", grouped(count)), ` ${action}`, about, bar([card.value, share]));
  }
}

function drawDropdown(name, counts) {
  const select = byId(name);
  // A link made for another pass may name a value that this one lacks.
  if (![...select.options].some(({ value }) => value === view[name])) select.add(new Option("", view[name]));
  for (const option of [...select.options].slice(1)) {
    const words = name === "finding" ? inWords(option.value) : option.value;
    const text = `${words} (${grouped(counts.get(option.value) ?? 0)})`;
    if (option.text !== text) option.text = text;
  }
  select.value = view[name];
}
