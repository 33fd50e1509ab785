// How JavaScript in the sandbox tells what it saw.
const fs = require("fs");
const path = require("path");

const request = JSON.parse(fs.readFileSync(path.join(__dirname, "../../request.json"), "utf8"));
const descriptor = fs.openSync(request.report, "a");
const { writeSync } = fs; // tests mock it

function note(fields) {
  writeSync(descriptor, JSON.stringify(fields) + "\n");
}

function failure(error, cause) {
  const text = error && error.message !== undefined ? `${error.name}: ${error.message}` : error;
  const line = String(text).replace(/\s+/g, " ");
  return {
    status: "failed",
    cause: cause || (/^Assert/.test(line) ? "assertion" : "exception"),
    error: line,
    detail: String((error && error.stack) || line),
  };
}

module.exports = { request, note, failure, relative: (file) => path.relative(request.copy, file) };
