// The panel that holds an opened case or a comparison. Its buttons stay, so they keep the focus.

import { beyond, choiceButtons, closeCase, drawChoices, isComparing, move, openedCase, toggleCompare, undo } from "./actions.js";
import { caseView } from "./case.js";
import { compareView, markAttempt } from "./compare.js";
import { BY_PROOF, attemptsAt, detailOf, issueOf } from "./data.js";
import { entryOf, setNote } from "./decisions.js";
import { byId, element, fill, remark, setUsable } from "./dom.js";
import { ranked } from "./order.js";
import { Places, jumpTo, linkTo } from "./places.js";
import { focusList, pointAt } from "./table.js";
import { scoreText, verdictTag } from "./tags.js";
import { rankingArm, view } from "./view.js";

const narrowScreen = matchMedia("(width < 1000px)"); // as in case.css, where the panel covers the list

let panelShows = { key: "", listing: null };

export function setUpPanel() {
  byId("previous").onclick = () => move(-1);
  byId("next").onclick = () => move(1);
  byId("close").onclick = closeCase;
  byId("compare").onclick = () => toggleCompare(openedCase());
  byId("undo").onclick = byId("undo-here").onclick = undo;
  byId("note").oninput = () => setNote(openedCase(), byId("note").value);
  byId("choices").replaceWith(choiceButtons(openedCase));
  narrowScreen.onchange = drawPanel;
}

export function drawPanel() {
  const listing = openedCase();
  const wasOpen = !byId("case").hidden;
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
    pointAt(panelShows.listing);
    if (!document.activeElement.closest("main")) focusList();
    panelShows = { key: "", listing: null };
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
  fill(byId("standing"), isComparing() ? `Attempt ${rivals.indexOf(listing) + 1} of ${rivals.length}` : standing);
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
  panelShows = { key, listing };
  if (listing !== before.listing) pointAt(listing);
  if (key === before.key) return listing !== before.listing && markAttempt(listing);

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
  reading.scrollTop = 0;
  sections.find((node) => node.dataset.name === place)?.scrollIntoView();
  if (places.nodes.get(view.at)) jumpTo(places.nodes.get(view.at));
  markAttempt(panelShows.listing);
  drawChoices();
}

/** The section that fills the upper part of the panel, once the reader has scrolled. */
function sectionInView() {
  const reading = byId("reading");
  const { top, height } = reading.getBoundingClientRect();
  const sections = reading.scrollTop > 0 ? [...reading.querySelectorAll("section")] : [];
  return sections.findLast((node) => node.getBoundingClientRect().top < top + height / 4)?.dataset.name;
}
