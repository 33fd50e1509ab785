// Findings: as a list, and as notes beside the lines and steps that they concern.

import { element } from "./dom.js";
import { linkTo } from "./places.js";
import { findingTone } from "./tags.js";
import { cutMark, inWords, prose } from "./text.js";

function findingNote({ code }, ...content) {
  const tone = findingTone(code) === "integrity" ? "integrity" : "caution";
  return element(`div.finding.${tone}`, element("strong", inWords(code)), " ", content);
}

/** Hands each finding out once, to the first place that it belongs to. `findingsView` words it. */
export class Notes {
  placed = new Map();

  constructor(findings) {
    this.findings = findings;
  }

  take(belongs) {
    const due = this.findings.filter((finding) => !this.placed.has(finding) && belongs(finding));
    for (const finding of due) this.placed.set(finding, findingNote(finding));
    return due.map((finding) => this.placed.get(finding));
  }
}

export function findingsView({ findings, cut_findings }, notes, places) {
  const listed = findings.map((finding) => {
    const place = finding.place || finding.path;
    const note = notes.placed.get(finding);
    const beside = note && linkTo(note.closest("details") ?? note.closest(".noted") ?? note, place);
    const link = place && (beside ?? places.link(place));
    return findingNote(finding, prose(finding.message, places.linked), link && [" (", link, ")"]);
  });
  // Only now are all the places made that a note may name.
  for (const [{ message }, note] of notes.placed) note.append(element("span", prose(message, places.linked)));
  findings.forEach(({ code }, position) => places.addFinding(code, listed[position]));
  return findings.length > 0 && [listed, cutMark(cut_findings, "finding")];
}
