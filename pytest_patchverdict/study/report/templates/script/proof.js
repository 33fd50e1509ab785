// What was run against the patch: the critic's objections, and the proof's checks.

import { element } from "./dom.js";
import { signed } from "./tags.js";
import { counted, inWords, prose } from "./text.js";
import { view } from "./view.js";

const STATUSES = {
  confirmed: { name: "confirmed by a test", tone: "failed", output: "With the patch, it fails" },
  untested: { name: "opinion, not tested", tone: "neutral", output: "Why it settled nothing" },
  refuted: { name: "withdrawn", tone: "neutral", output: "Its output" },
};

export function objectionsView({ objections }, places) {
  // What no test confirmed is the model's own judgement, and would sway a label as its score does.
  const shown = objections.filter(({ status }) => status === "confirmed" || !view.blind);
  const [confirmed, untested, refuted] = Object.keys(STATUSES).map((status) =>
    shown.filter((objection) => objection.status === status).map((objection) => objectionView(objection, places)),
  );
  const summary = element("summary", `${counted(refuted.length, "objection")} withdrawn after testing`);
  return shown.length > 0 && [confirmed, untested, refuted.length > 0 && element("details.withdrawn", summary, refuted)];
}

function objectionView({ claim, path, line, test, status, output }, places) {
  const { name, tone, output: outputLabel } = STATUSES[status];
  const place = path && (line ? `${path}:${line}` : path);
  const evidence = [["The test", test], [outputLabel, output]].flatMap(([label, text]) =>
    text ? [element("div.label", label), element("pre.passage", text)] : [],
  );
  const isFolded = status === "untested" && evidence.length > 0;
  return element(
    `div.objection.${status}.${tone}`,
    element("p", element("strong", name), " ", prose(claim, places.linked), place && [" (", places.link(place) ?? place, ")"]),
    isFolded ? element("details", element("summary", "What was tried"), evidence) : evidence,
  );
}

export function proofView({ proof }, places) {
  const failedFirst = proof.toSorted((a, b) => (b.outcome === "failed") - (a.outcome === "failed"));
  const checks = failedFirst.map(({ name, outcome, detail, items = [] }) => {
    const lines = items.length > 0 && element("ul", items.map((item) => itemView(item, places)));
    const about = element("div", element("b", inWords(name)), prose(detail, places.linked), lines);
    return element("li", element(`span.tag.${outcome}`, signed(outcome)), about);
  });
  return checks.length > 0 && element("ul.proof", checks);
}

function itemView({ text, test, code }, places) {
  const unnamed = test && !text.includes(test) && [element("code", places.linked(test)), " "];
  return element("li", unnamed, prose(text, places.linked), code && element("pre.passage", code));
}
