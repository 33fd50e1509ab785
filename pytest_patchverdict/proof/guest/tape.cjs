// Loaded by tape before the tests. Its own output does not say which file a test is in.
const { createRequire } = require("module");
const path = require("path");
const { inspect } = require("util");
const { request, note, namer, failure } = require("./report.cjs");

const tape = createRequire(path.resolve("package.json")).resolve("tape");
const Results = require(path.join(path.dirname(tape), "lib/results.js"));
const name = namer();
let current;

function callingFile() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 100;
  const frames = new Error().stack.split("\n").map((line) => line.split(`${request.copy}/`)[1]);
  Error.stackTraceLimit = limit;
  const files = frames.filter(Boolean).map((frame) => frame.replace(/(?::\d+)+\)?$/, ""));
  return files.find((file) => request.targets.includes(file)) || files.pop();
}

function watch(t, file, titles, test) {
  let [hasRun, hasSkipped] = [false, t._skip];
  t.on("prerun", () => {
    if (current && current !== file) note({ finished: current });
    current = file;
    note({ running: test });
  });
  t.on("test", (inner) => watch(inner, file, [...titles, inner.name], name(file, [...titles, inner.name])));
  t.on("result", (result) => {
    if (typeof result === "string") return;
    if (result.skip || result.todo) hasSkipped = true;
    else if (result.ok) hasRun = true;
    else {
      const values = ["expected", "actual"].filter((key) => key in result).map((key) => `${key} ${inspect(result[key])}`);
      const detail = String((result.error && result.error.stack) || result.at);
      note({ test, ...failure([result.name, ...values].join(", "), "assertion"), detail });
    }
  });
  t.on("end", () => {
    note({ test, status: hasSkipped && !hasRun ? "skipped" : "passed" });
    note({ running: "" });
  });
}

const { push, close } = Results.prototype;
Results.prototype.push = function (t) {
  const file = callingFile() || current;
  const test = name(file, [t.name]);
  const isWanted = (wanted) => wanted.startsWith(`${file}::${t.name}`);
  if (request.only.length && !request.only.some(isWanted)) t._skip = true;
  else watch(t, file, [t.name], test);
  return push.call(this, t);
};
// It is not closed when an exception ends the process.
Results.prototype.close = function () {
  note({ ended: true });
  return close.call(this);
};
