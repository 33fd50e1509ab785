// The diff, with each finding at its line.

import { element, remark } from "./dom.js";
import { cutMark, dotted, passage } from "./text.js";

export const LINE_KINDS = { "+": "added", "-": "removed", " ": "context", "@": "hunk" };

const PATCH_STATES = {
  empty: "The agent submitted no patch.",
  unknown: "The run records no patch, so the change is unknown.",
  malformed: "The patch is not a readable diff. It is shown as it was submitted.",
};

export function patchView(excerpt, notes, places) {
  const state = PATCH_STATES[excerpt.patch_state];
  return [
    excerpt.patch_source && remark(`Taken from: ${excerpt.patch_source}`),
    state && remark(state),
    excerpt.raw_patch && passage(excerpt.raw_patch, "pre.passage"),
    (excerpt.files ?? []).map((file) => fileView(file, notes, places)),
    cutMark(excerpt.cut_files, "file"),
  ];
}

function fileView(file, notes, places) {
  const lines = file.lines.map(([sign, number, text]) => {
    if (sign === "~") return cutMark(number, "line");
    if (sign === "@") return lineView(sign, "⋯", " ", text);
    const line = lineView(sign, String(number), sign, text);
    places.addLine(file.path, number, line, sign === "-");
    const here = notes.take((x) => x.path === file.path && x.line === number && !!x.removed === (sign === "-"));
    return here.length ? element("div.noted", line, here) : line;
  });
  // A finding that also names a step is better shown there than above a whole file.
  const aboutWholeFile = notes.take(({ path, step }) => path === file.path && !step);
  const node = element("div.file", fileHeading(file), aboutWholeFile, lines);
  places.addFile(file.path, node);
  return node;
}

function lineView(sign, ...columns) {
  const line = element(`div.line.${LINE_KINDS[sign]}`, columns.map((column) => element("span", column)));
  // A wrapped line goes on under its own start, so that the indentation can still be read.
  line.style.setProperty("--hang", `${Math.min(columns.at(-1).search(/[^ ]|$/) + 2, 18)}ch`);
  return line;
}

function fileHeading(file) {
  const kind = dotted(file.status !== "modified" && file.status, file.binary && "binary", file.role);
  return element(
    "h4",
    element("b", file.old_path ? `${file.old_path} → ${file.path}` : file.path),
    element("span.muted", kind),
    element("span.outcome.passed", `+${file.added}`),
    element("span.outcome.failed", `−${file.removed}`),
  );
}
