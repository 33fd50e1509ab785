// A reporter for mocha.
const { note, failure, relative } = require("./report.cjs");

module.exports = function (runner) {
  const names = new Map();
  const counts = new Map();
  let file;
  function name(test) {
    const key = test._retriedTest || test;
    if (!names.has(key)) {
      const title = `${relative(test.file || test.parent.file || file)}::${test.fullTitle()}`;
      counts.set(title, (counts.get(title) || 0) + 1);
      names.set(key, counts.get(title) > 1 ? `${title} #${counts.get(title)}` : title);
    }
    return names.get(key);
  }
  runner.on("start", () => note({ started: true }));
  runner.on("suite", (suite) => {
    if (file && suite.file && suite.file !== file) note({ finished: relative(file) });
    file = suite.file || file;
  });
  runner.on("test", (test) => note({ running: name(test) }));
  runner.on("pass", (test) => note({ test: name(test), status: "passed" }));
  runner.on("pending", (test) => note({ test: name(test), status: "skipped" }));
  runner.on("fail", (test, error) => {
    const isHook = test.type === "hook";
    const blamed = (isHook && test.ctx && test.ctx.currentTest) || test;
    note({ test: name(blamed), ...failure(error, isHook && "setup") });
  });
  runner.on("end", () => note({ ended: true }));
};
