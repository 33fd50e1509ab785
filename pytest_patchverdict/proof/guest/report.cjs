// How JavaScript in the sandbox tells what it saw.
const fs = require("fs");
const path = require("path");

const request = JSON.parse(fs.readFileSync(path.join(__dirname, "../../request.json"), "utf8"));
const descriptor = fs.openSync(request.report, "a");
const { writeSync } = fs; // tests mock it
const { stringify } = JSON;
const { now } = Date;
const relative = (file) => path.relative(request.copy, file);
const wanted = new Set(request.only);
const isWanted = (test) => !wanted.size || wanted.has(test);
const statuses = new Map();
const WORST_LAST = ["listed", "skipped", "passed", "unknown", "failed"];

// A test may be reported twice, as by two of a runner's projects. Its worst outcome stands.
function note(fields) {
  if (fields.test) {
    const rank = WORST_LAST.indexOf(fields.status);
    if (statuses.get(fields.test) >= rank) return;
    statuses.set(fields.test, rank);
  }
  writeSync(descriptor, stringify(fields) + "\n");
}

// Gives a function that names tests, and numbers those that share a title.
function namer() {
  const counts = new Map();
  return (file, titles) => {
    const name = `${file}::${titles.filter(Boolean).join(" ")}`;
    counts.set(name, (counts.get(name) || 0) + 1);
    return counts.get(name) > 1 ? `${name} #${counts.get(name)}` : name;
  };
}

function failure(error, cause) {
  const text = error && error.message !== undefined ? `${error.name}: ${error.message}` : error;
  const plain = String(text).replace(/\x1b\[[\d;]*m|● Test suite failed to run/g, "");
  const line = plain.split(/\n\s+at |\n\s*>? *\d+ \|/)[0].replace(/\s+/g, " ").trim();
  const isCheck = /^(?:Assert|(?:Error: )?expect|Error: Snapshot)/.test(line);
  return {
    status: "failed",
    cause: cause || (isCheck ? "assertion" : "exception"),
    error: line,
    detail: String((error && error.stack) || plain),
  };
}

// jest and vitest select or list tests by skipping the others.
function skipped(test) {
  if (isWanted(test)) note({ test, status: request.kind === "list" ? "listed" : "skipped" });
}

// For runners that tell only which files are running. The one that has stood still longest is named.
const running = new Map();
function progress(file, isOver) {
  running.delete(file);
  if (!isOver) running.set(file, now());
  const [[stillest, since] = [""]] = running;
  note({ started: true, ...(isOver && { finished: file }), running: stillest, since });
}

module.exports = { request, note, progress, namer, failure, skipped, isWanted, relative };
