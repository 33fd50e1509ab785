// Decisions as a file that `--labels` reads: JSON Lines, one case a line.

import { listingById } from "./data.js";
import { CHOICES, entryOf, record } from "./decisions.js";
import { element, say } from "./dom.js";
import { counted } from "./text.js";

const FORMAT_VERSION = 1;
const IMPLIED = new Map(Object.entries({ true: "accept", 1: "accept", false: "reject", 0: "reject", null: "skip", "": "skip" }));

export function exportDecisions(chosen) {
  const lines = chosen.map((listing) => {
    const entry = entryOf(listing);
    const resolved = CHOICES[entry.decision]?.resolved ?? null;
    const { id: case_id, content_hash } = listing;
    return `${JSON.stringify({ format_version: FORMAT_VERSION, case_id, resolved, ...entry, content_hash })}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(element("a"), { href, download: "decisions.jsonl" }).click();
  say(`Exported ${counted(chosen.length, "case")} to decisions.jsonl.`);
}

/** A line that cannot be used spoils only itself, and the message says why. */
export async function importDecisions(file) {
  const changes = new Map();
  const problems = [];
  for (const [index, line] of (await file.text()).split(/\r\n?|\n/).entries()) {
    if (!line.trim()) continue;
    const { listing, entry, problem } = readDecision(line);
    if (problem) problems.push({ problem, number: index + 1 });
    else changes.set(listing, merged(changes.get(listing) ?? entryOf(listing), entry));
  }
  const changed = (field) => [...changes].filter(([listing, entry]) => {
    return entryOf(listing)[field] && entryOf(listing)[field] !== entry[field];
  });
  const [overruled, extended] = ["decision", "note"].map(changed);
  if (changes.size) record([...changes]);
  const sentences = [`Imported ${counted(changes.size, "case")} from ${file.name}.`];
  if (overruled.length) sentences.push(`That changed ${counted(overruled.length, "earlier decision")}.`);
  if (extended.length) sentences.push(`It added to ${counted(extended.length, "earlier note")}.`);
  for (const [problem, lines] of Map.groupBy(problems, (each) => each.problem)) {
    sentences.push(`Left out ${counted(lines.length, "line")} (first: line ${lines[0].number}): ${problem}.`);
  }
  say(sentences.join(" "), sentences.length > 1);
}

/** A file may overrule a decision, but it erases none, and no word of a note. */
function merged(own, given) {
  const notes = [own.note, given.note];
  const note = notes.find((whole) => notes.every((part) => whole.includes(part))) ?? notes.join(" · ");
  return { ...(given.decision ? given : own), note };
}

function readDecision(line) {
  let row;
  try {
    row = JSON.parse(line);
  } catch {
    return { problem: "not a line of JSON, as Export writes it" };
  }
  if (row?.case_id === undefined) return { problem: "no case_id" };
  if (row.format_version > FORMAT_VERSION) return { problem: "a newer format; upgrade Patch Verdict" };
  const listing = listingById.get(String(row.case_id));
  if (!listing) return { problem: "no such case on this page" };
  if (row.content_hash && listing.content_hash && row.content_hash !== listing.content_hash) {
    return { problem: "decided for another issue or patch" };
  }
  // `resolved` is what `--labels` reads, so it wins where an edited line disagrees with itself.
  const implied = IMPLIED.get(String(row.resolved).trim().toLowerCase());
  if (!implied) return { problem: "resolved is not true, false or null" };
  const decision = implied === "skip" && row.decision === null ? null : implied;
  const { note, blind, decided_at = null } = row;
  return { listing, entry: { decision, note: String(note ?? ""), blind: blind === true, decided_at } };
}
