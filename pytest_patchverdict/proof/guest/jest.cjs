// A reporter for jest. It writes as each file ends, so a run that is cut short still tells something.
const { note, namer, failure, skipped, relative } = require("./report.cjs");

module.exports = class {
  constructor() {
    this.running = [];
  }

  onRunStart() {
    note({ started: true });
  }

  onTestStart({ path }) {
    this.running.push(relative(path));
    note({ running: this.running[0] });
  }

  onTestResult({ path }, { testResults, testExecError, failureMessage }) {
    const [file, name] = [relative(path), namer()];
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const test = name(file, [...ancestorTitles, title]);
      if (status === "failed") note({ test, ...failure(failureMessages.join("\n")) });
      else if (status === "passed") note({ test, status });
      else skipped(test);
    }
    const said = failureMessage || testExecError;
    const isExplained = testResults.some(({ status }) => status === "failed");
    if (testExecError && !isExplained && !/must contain at least one test/.test(said)) {
      note({ test: file, ...failure(said, "load") });
    }
    this.running.splice(this.running.indexOf(file), 1);
    note({ finished: file, running: this.running[0] || "" });
  }

  onRunComplete() {
    note({ ended: true });
  }

  getLastError() {}
};
