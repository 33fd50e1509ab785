// A reporter for jest. It writes as each file ends, so a run that is cut short still tells something.
const { note, progress, namer, failure, skipped, relative } = require("./report.cjs");

module.exports = class {
  onRunStart() {
    note({ started: true });
  }

  onTestStart({ path }) {
    progress(relative(path));
  }

  onTestCaseResult({ path }) {
    progress(relative(path));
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
    progress(file, true);
  }

  onRunComplete() {
    note({ ended: true });
  }

  getLastError() {}
};
