// How far the deciding has come, and the way from there to `calibrate`.

import { listings } from "./data.js";
import { CHOICES, canUndo, decisionOf, entryOf, storage } from "./decisions.js";
import { bar, byId, element, fill, say, setUsable } from "./dom.js";
import { exportDecisions, importDecisions } from "./labels.js";
import { dotted, grouped } from "./text.js";

const withEntries = () => listings.filter((listing) => decisionOf(listing) || entryOf(listing).note);
const decidedBlind = () => listings.filter((listing) => decisionOf(listing) && entryOf(listing).blind);

export function setUpProgress() {
  const offer = (chosen) => {
    if (chosen.length === 0) return say("Decide a case first: open one, and accept or reject it.");
    exportDecisions(chosen);
    byId("next-step").hidden = false;
    drawProgress();
  };
  byId("export").onclick = () => offer(withEntries());
  byId("export-blind").onclick = () => offer(decidedBlind());
  byId("import").onclick = () => byId("import-file").click();
  byId("import-file").onchange = async ({ target }) => {
    if (target.files.length) await importDecisions(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
}

export function drawProgress() {
  const decided = listings.filter(decisionOf);
  const tally = [...Map.groupBy(decided, decisionOf)].sort(([a], [b]) => a.localeCompare(b));
  const headline = `${grouped(decided.length)} of ${grouped(listings.length)} decided`;
  fill(
    byId("progress"),
    element("b", headline),
    element("span.muted", dotted(...tally.map(([name, own]) => `${grouped(own.length)} ${CHOICES[name].done}`))),
    bar(...tally.map(([name, own]) => [name, own.length / listings.length])),
  );
  byId("progress-here").textContent = headline;

  const blind = decidedBlind().length;
  const mayBeBiased = blind < decided.length && decided.length < listings.length;
  byId("biased").hidden = !mayBeBiased || byId("next-step").hidden;
  byId("export-blind").hidden = !mayBeBiased || blind === 0;
  byId("export-blind").textContent = `Export the ${grouped(blind)} from random order`;
  byId("unsaved").hidden = storage.works;
  for (const id of ["undo", "undo-here"]) setUsable(byId(id), canUndo());
}
