// Numbers and prose as people read them.

import { element } from "./dom.js";

export const grouped = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const inWords = (code) => code.replaceAll("_", " ");

/** A whole percentage that never rounds to certainty. */
export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  if (share < 1 && share > 0.99) return ">99%";
  return `${Math.round(100 * share)}%`;
}

/** Text whose `spans` are code. `dress` may turn a piece of either kind into nodes. */
export function prose(text, dress = (piece) => piece) {
  const pieces = text.split(/(?<!`)(`{1,3})(?!`)([^\n]{1,400}?)(?<!`)\1(?!`)/);
  // Each match adds two pieces: its backticks, which are dropped, and what they hold.
  return pieces.map((piece, n) => [dress, () => "", () => element("code", dress(piece))][n % 3](piece));
}

/** Prose with fenced blocks of code, as issues and agents write it. */
export function longProse(text, dress) {
  const pieces = text.split(/^[ \t]*`{3,}[^`\n]*$\n?/m);
  return pieces.map((piece, n) => (n % 2 ? element("pre", piece) : withHeadings(piece, dress)));
}

/** Only a whole line counts, and one # does not, since code outside a fence has both signs too. */
function withHeadings(text, dress) {
  const pieces = text.split(/^(#{2,6} .+|\*\*[^*\n]+\*\*:?)$/m);
  return pieces.map((piece, n) => (n % 2 ? element("b", prose(piece.replace(/^#+ |\*\*/g, ""))) : prose(piece, dress)));
}

export function cutMark(number, noun) {
  return number > 0 && element("div.cut", `${counted(number, noun)} cut here to keep the page small`);
}

/** A passage is a whole text, or its start, the number of characters cut, and its end. */
export function passage(content, selector, dress = (text) => text) {
  if (typeof content === "string") return element(selector, dress(content));
  const [start, cut, end] = content;
  return element(selector, dress(start), cutMark(cut, "character"), dress(end));
}

export const startOf = (content) => (typeof content === "string" ? content : content?.[0]);
