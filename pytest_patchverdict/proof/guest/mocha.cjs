// A reporter for mocha, which also selects or lists the tests.
const { request, note, namer, failure, isWanted, relative } = require("./report.cjs");

module.exports = function (runner) {
  const [names, newName] = [new Map(), namer()];
  let file;
  const fileOf = (test) => relative(test.file || test.parent.file || file);
  function name(test) {
    const key = test.retriedTest ? test.retriedTest() || test : test;
    if (!names.has(key)) names.set(key, newName(fileOf(test), [test.fullTitle()]));
    return names.get(key);
  }
  function keep(suite, isKept) {
    suite.tests = suite.tests.filter(isKept);
    for (const inner of suite.suites) keep(inner, isKept);
  }
  runner.on("start", () => {
    note({ started: true });
    runner.suite.eachTest(name);
    // The files that mocha's settings name are loaded beside those that we ask for.
    const isAsked = (test) => request.targets.includes(fileOf(test));
    if (!request.is_whole && [...names.keys()].some(isAsked)) keep(runner.suite, isAsked);
    keep(runner.suite, (test) => isWanted(name(test)));
    if (request.kind !== "list") return;
    keep(runner.suite, (test) => {
      const isChosen = runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
      if (isChosen) note({ test: name(test), status: "listed" });
      return false;
    });
  });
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
    file = file || `${request.copy}/${request.targets[0]}`;
    note({ test: name(blamed), ...failure(error, isHook && "setup") });
  });
  runner.on("end", () => note({ ended: true }));
};
