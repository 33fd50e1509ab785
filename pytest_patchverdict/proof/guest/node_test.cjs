// A reporter for node:test, which tells of one file after another.
const path = require("path");
const { request, note, progress, namer, failure, relative } = require("./report.cjs");

module.exports = async function* (events) {
  const [name, errors, tested, failing] = [namer(), new Map(), new Set(), new Set()];
  const fileOf = (given) => relative(path.resolve(given));
  let [file, titles] = [undefined, []];
  for await (const { type, data } of events) {
    if (type === "test:stdout" && data.message.includes("patchverdict: next file")) {
      if (file) progress(file, true);
      file = fileOf(data.file);
      progress(file);
    }
    if (type === "test:stderr") {
      errors.set(fileOf(data.file), `${errors.get(fileOf(data.file)) || ""}${data.message.trimEnd()}\n`);
    }
    if (type === "test:start") titles = [...titles.slice(0, data.nesting), data.name];
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details && data.details.error;
    // The file itself is reported as a test when its process fails, or when it holds no test.
    const own = data.nesting === 0 && fileOf(data.name);
    if (own && (own === file || request.targets.includes(own))) {
      const detail = errors.get(own) || "";
      const [said] = /^\w*Error\b.*/m.exec(detail) || [error && error.message];
      if (error && !failing.has(own)) note({ test: own, ...failure(said, tested.has(own) ? "crash" : "load"), detail });
      if (!error && !tested.has(own) && request.targets.includes(own)) {
        note({ test: `${own}::the whole file`, status: "passed", by_status: true });
      }
      continue;
    }
    if (error ? error.failureType === "subtestsFailed" : data.details.type === "suite") continue;
    const home = file || fileOf(data.file); // all files may share one process
    const test = name(home, [...titles.slice(0, data.nesting), data.name]);
    tested.add(home);
    if (data.skip || data.todo) note({ test, status: "skipped" });
    else if (!error) note({ test, status: "passed" });
    else {
      failing.add(home);
      note({ test, ...failure(error.cause || error, error.failureType === "hookFailed" && "setup") });
    }
    progress(home);
  }
  if (file) progress(file, true);
  note({ started: true, ended: true });
};
