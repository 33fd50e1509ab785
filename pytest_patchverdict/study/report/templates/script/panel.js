// The panel that holds an opened case or a comparison. Its buttons stay, so they keep the focus.

import { beyond, choiceButtons, closeCase, drawChoices, isComparing, move, openedCase, toggleCompare, undo } from "./actions.js";
import { caseView } from "./case.js";
import { compareView, followScrolling, markAttempt } from "./compare.js";
import { BY_PROOF, attemptsAt, detailOf, issueOf } from "./data.js";
import { entryOf, setNote } from "./decisions.js";
import { byId, element, fill, remark, setUsable } from "./dom.js";
import { ranked } from "./order.js";
import { Places, jumpTo, linkTo } from "./places.js";
import { focusList, list, pointAt } from "./table.js";
import { scoreText, verdictTag } from "./tags.js";
import { rankingArm, view } from "./view.js";

const narrowScreen = matchMedia("(width < 1000px)"); // as in case.css, where the panel covers the list

const NOTHING_SHOWN = { key: "", listing: null, comparing: false, isLoaded: false };
let panelShows = NOTHING_SHOWN;
const bookmarks = new Map(); // where the reader left each case and comparison, by its key

export function setUpPanel() {
  byId("previous").onclick = () => move(-1);
  byId("next").onclick = () => move(1);
  byId("close").onclick = closeCase;
  byId("compare").onclick = () => toggleCompare(openedCase());
  byId("undo").onclick = byId("undo-here").onclick = undo;
  byId("note").oninput = () => setNote(openedCase(), byId("note").value);
  byId("choices").replaceWith(choiceButtons(openedCase));
  byId("reading").onscroll = followScrolling;
  narrowScreen.onchange = drawPanel;
}

export function drawPanel() {
  const listing = openedCase();
  const wasOpen = !byId("case").hidden;
  if (panelShows.isLoaded) bookmarks.set(panelShows.key, bookmark());
  byId("case").hidden = !listing;
  byId("case").classList.toggle("comparing", isComparing());
  document.querySelector("main").inert = !!listing && (isComparing() || narrowScreen.matches);
  byId("unknown").hidden = !view.case || !!listing;
  byId("unknown").textContent = `This page has no case with the id “${view.case}”.`;
  if (listing) {
    drawFrame(listing);
    drawReading(listing);
    if (!wasOpen) byId("reading").focus({ preventScroll: true });
  } else if (wasOpen) {
    const left = panelShows.listing;
    pointAt(list.order.includes(left) ? left : (beyond(left, 1)[0] ?? beyond(left, -1)[0]));
    if (!document.activeElement.closest("main")) focusList();
    panelShows = NOTHING_SHOWN;
  }
}

function drawFrame(listing) {
  const arm = rankingArm();
  const score = scoreText(listing, arm);
  const by = element("span.optional", `, by ${arm}`);
  const chance = score && (arm === "code" ? `the code rule says ${score}` : [`${score} chance of a fix`, by]);
  const basis = element("span.muted", BY_PROOF ? ["by the proof", chance && element("span.optional", " · ", chance)] : chance);
  const standing = view.blind ? element("span.muted", "Score hidden") : [verdictTag(listing), basis];
  const rivals = ranked(attemptsAt(listing));
  const number = rivals.indexOf(listing) + 1;
  fill(byId("standing"), isComparing() ? `Attempt ${number} of ${rivals.length}` : standing);
  byId("note").placeholder = isComparing() ? `Note on attempt ${number} (n)` : "Note (n)";
  setUsable(byId("previous"), beyond(listing, -1).length > 0);
  setUsable(byId("next"), beyond(listing, 1).length > 0);
  byId("compare").hidden = rivals.length === 1 || isComparing();
  fill(byId("compare"), `Compare ${rivals.length}`, element("span.optional", " attempts"));
  if (byId("note").value !== entryOf(listing).note) byId("note").value = entryOf(listing).note;
  drawChoices();
}

async function drawReading(listing) {
  const comparing = isComparing();
  const shown = comparing ? ranked(attemptsAt(listing)) : [listing];
  const key = JSON.stringify([view.blind, shown.map(({ index }) => index)]);
  const before = panelShows;
  panelShows = { key, listing, comparing, isLoaded: key === before.key && before.isLoaded };
  if (listing !== before.listing || key !== before.key) pointAt(listing);
  if (key === before.key) return markAttempt(listing);

  const reading = byId("reading");
  const place = before.listing && issueOf(before.listing) === issueOf(listing) && sectionInView();
  if (reading.contains(document.activeElement)) reading.focus({ preventScroll: true });
  // The last case's text goes at once, since a decision now counts for the new one.
  fill(reading, remark("Loading…"));
  const details = await Promise.all(shown.map(detailOf));
  if (panelShows.key !== key) return;
  const places = new Places();
  fill(reading, comparing ? compareView(shown, details) : caseView(listing, details[0], places));
  const sections = [...reading.querySelectorAll("section")];
  fill(byId("contents"), sections.map((node) => linkTo(node, node.dataset.name)));
  panelShows.isLoaded = true;
  returnTo(comparing || before.comparing ? bookmarks.get(key) : {});
  sections.find((node) => node.dataset.name === place)?.scrollIntoView();
  if (places.nodes.get(view.at)) jumpTo(places.nodes.get(view.at));
  markAttempt(panelShows.listing);
  drawChoices();
}

const folds = () => [...byId("reading").querySelectorAll("details")];

function bookmark() {
  const { scrollTop: top, scrollLeft: left } = byId("reading");
  return { top, left, opened: folds().map(({ open }) => open) };
}

function returnTo({ top = 0, left = 0, opened = [] } = {}) {
  folds().forEach((fold, position) => (fold.open = opened[position] ?? fold.open));
  byId("reading").scrollTo({ top, left });
}

/** The section that fills the upper part of the panel, once the reader has scrolled. */
function sectionInView() {
  const reading = byId("reading");
  const { top, height } = reading.getBoundingClientRect();
  const sections = reading.scrollTop > 0 ? [...reading.querySelectorAll("section")] : [];
  return sections.findLast((node) => node.getBoundingClientRect().top < top + height / 4)?.dataset.name;
}
