// A reporter for node:test, which is given one file at a time.
const { request, note, failure } = require("./report.cjs");

module.exports = async function* (events) {
  const file = request.targets[0];
  const counts = new Map();
  let titles = [];
  for await (const { type, data } of events) {
    if (type === "test:stderr") yield data.message;
    if (type === "test:start") titles = [...titles.slice(0, data.nesting), data.name];
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details && data.details.error;
    // The file itself is reported as a test when its process fails, or when it holds no test.
    if (data.nesting === 0 && data.name.endsWith(file)) {
      if (!error && !counts.size) note({ test: `${file}::the whole file`, status: "passed", by_status: true });
      if (error && !(error.failureType === "subtestsFailed")) note({ interrupted: true });
      continue;
    }
    const isGroup = error ? error.failureType === "subtestsFailed" : data.details.type === "suite";
    if (isGroup) continue;
    const title = `${file}::${[...titles.slice(0, data.nesting), data.name].join(" ")}`;
    counts.set(title, (counts.get(title) || 0) + 1);
    const test = counts.get(title) > 1 ? `${title} #${counts.get(title)}` : title;
    note({ started: true });
    if (data.skip || data.todo) note({ test, status: "skipped" });
    else if (!error) note({ test, status: "passed" });
    else note({ test, ...failure(error.cause || error, error.failureType === "hookFailed" && "setup") });
  }
  note({ ended: true });
};
