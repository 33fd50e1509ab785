// Links from a sentence to the step, line, file or finding that it names.

import { element } from "./dom.js";
import { inWords } from "./text.js";

const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The places of one case, by the names that reasons and findings use for them. */
export class Places {
  nodes = new Map();
  names = new Map(); // the paths and finding codes, each with the words to show for it

  /** `openAt` takes the reader to a place in the run, for a view that does not show the run. */
  constructor(openAt) {
    this.openAt = openAt;
  }

  add(name, node) {
    this.nodes.set(name, node);
    return node;
  }

  /** A link to the place of this name, or null. A line that is not shown leads to its file. */
  link(name) {
    const spellings = [name, name.toLowerCase(), name.replace(/:\d+$/, "")];
    const node = spellings.map((each) => this.nodes.get(each)).find(Boolean);
    if (node) return linkTo(node, this.names.get(name) ?? name);
    const isElsewhere = this.openAt && /^(step \d+|final message)$/i.test(name);
    return isElsewhere ? anchor("a.place", () => this.openAt(name.toLowerCase()), name) : null;
  }

  addFile(path, node) {
    this.nodes.set(path, node);
    this.names.set(path, path);
  }

  /** A number means the new file's line, unless the diff shows only an old line of that number. */
  addLine(path, number, node, isRemoved) {
    if (!isRemoved || !this.nodes.has(`${path}:${number}`)) this.nodes.set(`${path}:${number}`, node);
  }

  addFinding(code, node) {
    if (!this.nodes.has(code)) this.nodes.set(code, node);
    this.names.set(code, inWords(code));
  }

  /** The text as nodes, with a link for each place in it. */
  linked = (text) => {
    const names = [...this.names.keys()].sort((a, b) => b.length - a.length).map(escapePattern);
    return this.linkedSteps(text, "final message", ...names.map((name) => `${name}(?::\\d+)?`));
  };

  /** The same for steps alone, and for any further patterns. */
  linkedSteps = (text, ...patterns) => {
    const pieces = text.split(new RegExp(`(?<![\\w/.-])(${["[Ss]tep \\d+", ...patterns].join("|")})(?![\\w/])`));
    return pieces.map((piece, n) => (n % 2 && this.link(piece)) || piece);
  };
}

export const linkTo = (node, text, selector = "a.place") => anchor(selector, () => jumpTo(node), text);

/** Unlike a button, it wraps with the sentence around it. */
function anchor(selector, follow, text) {
  const onclick = (event) => {
    event.preventDefault();
    follow();
  };
  return Object.assign(element(selector, text), { href: location.hash, onclick });
}

export function jumpTo(node) {
  for (const marked of document.querySelectorAll(".reached")) marked.classList.remove("reached");
  node.classList.add("reached");
  if (node.matches("details")) node.open = true;
  node.scrollIntoView({ block: "start", inline: "nearest" });
  const target = node.querySelector(":scope > summary") ?? Object.assign(node, { tabIndex: -1 });
  target.focus({ preventScroll: true });
}
