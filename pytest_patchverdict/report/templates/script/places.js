// Links from a sentence to the step, line, file or finding that it names.

import { button, element } from "./dom.js";
import { inWords } from "./text.js";

const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The places of one case, by the names that reasons and findings use for them. */
export class Places {
  nodes = new Map();
  names = new Map(); // the paths and finding codes, each with the words to show for it

  addStep = (number, node) => this.nodes.set(`step ${number}`, node);
  addClaim = (node) => this.nodes.set("final message", node);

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

  /** The text as nodes, with a link for each place in it. A line that is not shown leads to its file. */
  linked = (text) => {
    const names = [...this.names.keys()].sort((a, b) => b.length - a.length).map(escapePattern);
    const kinds = ["[Ss]tep \\d+", "final message", ...names.map((name) => `${name}(?::\\d+)?`)];
    return text.split(new RegExp(`(?<![\\w/.-])(${kinds.join("|")})(?![\\w/])`)).map((piece, n) => {
      const spellings = [piece, piece.toLowerCase(), piece.replace(/:\d+$/, "")];
      const node = n % 2 && spellings.map((name) => this.nodes.get(name)).find(Boolean);
      return node ? linkTo(node, this.names.get(piece) ?? piece) : piece;
    });
  };
}

export function linkTo(node, text, selector = "button.plain.place") {
  return node ? button(selector, () => jumpTo(node), text) : element("span.place.muted", text);
}

function jumpTo(node) {
  for (const marked of document.querySelectorAll(".reached")) marked.classList.remove("reached");
  node.classList.add("reached");
  if (node.matches("details")) node.open = true;
  node.scrollIntoView({ block: "start", inline: "nearest" });
  const target = node.querySelector(":scope > summary") ?? Object.assign(node, { tabIndex: -1 });
  target.focus({ preventScroll: true });
}
