// The reader's decisions, kept in the browser's storage, with their undo.

import { listings } from "./data.js";

export const CHOICES = {
  accept: { name: "Accept", done: "accepted", key: "a", resolved: true },
  reject: { name: "Reject", done: "rejected", key: "r", resolved: false },
  skip: { name: "Skip", done: "skipped", key: "s", resolved: null },
};

const NO_ENTRY = { decision: null, note: "", blind: false, decided_at: null };

// One key a case, so that two tabs never overwrite each other's work. The hash keeps a decision
// from passing to another patch that has the same id. The 1 is the version of an entry.
const storageKey = ({ id, content_hash }) => `patchverdict:decision:1:${content_hash}:${id}`;

const entries = new Map();
const undoStack = [];
let decisionsChanged;

export const storage = { works: true };
export const entryOf = (listing) => entries.get(listing) ?? NO_ENTRY;
export const decisionOf = (listing) => entryOf(listing).decision;
export const canUndo = () => undoStack.length > 0;

export function followDecisions(onChange) {
  decisionsChanged = onChange;
  loadEntries();
  addEventListener("storage", () => {
    loadEntries();
    onChange();
  });
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    storage.works = false; // it is turned off, or full
  }
}

function loadEntries() {
  if (!storage.works) return;
  withStorage((stored) => {
    for (const listing of listings) entries.set(listing, JSON.parse(stored.getItem(storageKey(listing))));
  });
}

function saveEntry(listing, changes) {
  const entry = { ...entryOf(listing), ...changes };
  entries.set(listing, entry);
  withStorage((stored) => {
    if (entry.decision || entry.note) stored.setItem(storageKey(listing), JSON.stringify(entry));
    else stored.removeItem(storageKey(listing));
  });
}

/** Apply pairs of a listing and the fields to change, as one step that can be undone. */
export function record(changes) {
  undoStack.push(changes.map(([listing, fields]) => ({ listing, fields, before: entryOf(listing) })));
  for (const change of changes) saveEntry(...change);
  decisionsChanged();
}

export function setNote(listing, note) {
  saveEntry(listing, { note });
  decisionsChanged();
}

/** Take back the last step, and give the cases that it touched. A note typed since then stays. */
export function undoLast() {
  const changes = undoStack.pop() ?? [];
  for (const { listing, fields, before } of changes) {
    const { note } = entryOf(listing);
    saveEntry(listing, { ...before, note: note === fields.note ? before.note : note });
  }
  decisionsChanged();
  return changes.map(({ listing }) => listing);
}
