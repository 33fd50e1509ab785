// The run: every step, folded, with its edits and test runs marked, and then the agent's claim.

import { element, remark } from "./dom.js";
import { LINE_KINDS } from "./patch.js";
import { linkTo } from "./places.js";
import { findingTags, signed } from "./tags.js";
import { counted, dotted, longProse, passage, startOf } from "./text.js";

export function runView({ steps, last_test_step }, notes, places) {
  if (!steps) return remark("The run is not on record.");
  if (steps.length === 0) return remark("The run has no steps.");
  const nodes = steps.map((step, index) =>
    places.add(`step ${index + 1}`, stepView(step, index + 1, index + 1 === last_test_step, notes)),
  );
  const tests = steps.flatMap(({ test }, index) => {
    const text = test && `step ${index + 1} ${signed(test.outcome)}`;
    return test ? linkTo(nodes[index], text, `a.tag.${test.outcome}`) : [];
  });
  const edits = steps.filter(({ changed }) => changed).length;
  const tally = dotted(counted(steps.length, "step"), counted(edits, "edit"), counted(tests.length, "test run"));
  const onlyMarked = Object.assign(element("input.only-marked"), { type: "checkbox" });
  return element(
    "div.run",
    element("p.tally.muted", element("span", tally), element("label", onlyMarked, " Only edits, tests, scripts and findings")),
    tests.length > 0 && element("p.test-runs", tests),
    element("div.steps", nodes),
  );
}

function stepView(step, number, isLastTest, notes) {
  const { texts = {}, changed = {}, test, runs_script, exit_code } = step;
  const codes = notes.findings.filter((finding) => finding.step === number).map(({ code }) => code);
  const roles = [...new Set(Object.values(changed))];
  const marks = [
    ...roles.map((role) => element(`span.tag.${role === "scratch" ? "neutral" : "edit"}`, `${role} edit`)),
    ...(test ? [element(`span.tag.${test.outcome}`, `${isLastTest ? "last test" : "test"} ${signed(test.outcome)}`)] : []),
    ...(runs_script && !test ? [element("span.tag.neutral", "script")] : []),
    ...findingTags([...new Set(codes)]),
  ];
  const result = test ? test.summary : Object.keys(changed).join(", ");
  const summary = element(
    "summary",
    element("span.number", String(number)),
    element("span.what", element("span.headline", headline(step)), marks.length > 0 && element("small", marks, result)),
  );
  const part = (label, content, selector, dress) =>
    content && [element("div.label", label), passage(content, selector, dress)];
  return element(
    marks.length ? "details.step.marked" : "details.step",
    summary,
    notes.take((finding) => finding.step === number),
    part("Thought", texts.thought, "div.passage", longProse),
    part("Command", texts.command, "pre.passage"),
    part("Tool", texts.tool, "pre.passage"),
    part("New text", texts.content, "pre.passage"),
    part("Change", texts.diff, "pre.passage", tintedDiff),
    part("Output", texts.output, "pre.passage"),
    element("div.label", dotted(!texts.output && "No output is on record", exit_code !== undefined && `Exit code ${exit_code}`)),
  );
}

function headline({ texts = {}, read, edit, test }) {
  const typed = startOf(texts.command)?.replaceAll("\\\n", "").trim().replace(/^cd \S+ &&\s+/, "");
  const isBuried = test?.runner && !typed?.slice(0, 20).includes(test.runner.split(" ")[0]);
  const command = isBuried ? test.runner : typed;
  const action = command ? `$ ${command}` : edit ? `Edit ${edit}` : read && `Read ${read}`;
  return (action || (texts.tool && `Tool: ${startOf(texts.tool)}`) || startOf(texts.thought) || "No action is on record").slice(0, 300);
}

function tintedDiff(text) {
  return text.split("\n").map((line) => element(`div.${LINE_KINDS[line[0]] ?? "context"}`, line || " "));
}

export function claimView({ claim, exit_status }, notes, places) {
  // A message that lists its own "Step 1" does not mean the steps of the run.
  const dress = /^\W*step 1\b/im.test(startOf(claim)) ? undefined : places.linkedSteps;
  const said = claim ? passage(claim, "div.passage.claim", (text) => longProse(text, dress)) : remark("No final message is on record.");
  const node = element("div.noted", notes.take(({ place }) => place === "final message"), said);
  const ending = exit_status && places.add("exit status", remark(`The run ended as: ${exit_status}`));
  return [places.add("final message", node), ending];
}
