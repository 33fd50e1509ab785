// A reporter for vitest. It reads the tree of tasks, which all versions share.
import { createRequire } from "module";

const { request, note, progress, namer, failure, skipped, relative } = createRequire(import.meta.url)("./report.cjs");
const stateOf = (task) => task.result && task.result.state;
const errorOf = (task) => task.result && (task.result.errors || [])[0];

function report(top) {
  const [file, name] = [relative(top.filepath), namer()];
  let isExplained = false;
  function visit(task, titles, hookError) {
    for (const inner of task.tasks || []) visit(inner, [...titles, inner.name], errorOf(task) || hookError);
    if (task.tasks) return;
    const [test, state] = [name(file, titles), stateOf(task)];
    const isLeftOut = task.mode === "skip" || task.mode === "todo";
    if (state === "fail" || (hookError && state !== "pass" && !isLeftOut)) {
      isExplained = true;
      note({ test, ...failure(errorOf(task) || hookError, state !== "fail" && "setup") });
    } else if (state === "pass") note({ test, status: "passed" });
    else if (state !== "run") skipped(test);
  }
  const errorIn = (task) => errorOf(task) || (task.tasks || []).map(errorIn).find(Boolean);
  visit(top, []);
  const error = stateOf(top) === "fail" && !isExplained && errorIn(top);
  if (error && !/No test (?:suite )?found/.test(error.message)) note({ test: file, ...failure(error, "load") });
  progress(file, true);
}

export default class {
  onInit(vitest) {
    this.vitest = vitest;
  }

  onTaskUpdate(updates) {
    const tasks = updates.map(([id]) => this.vitest.state.idMap.get(id)).filter(Boolean);
    for (const file of new Set(tasks.map((task) => task.file || task))) {
      if (["pass", "fail", "skip"].includes(stateOf(file))) report(file);
      else progress(relative(file.filepath));
    }
  }

  onTestRunEnd(_, errors) {
    this.vitest.state.getFiles().forEach(report);
    // These fail the project's own run, and belong to no test. Type errors are left to tsc.
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors || []) {
      if (error.name === "TypeCheckError" || error.type === "Typecheck Error") continue;
      const test = error.VITEST_TEST_PATH ? relative(error.VITEST_TEST_PATH) : request.targets[0];
      note({ test, ...failure(error, "exception"), status: "unknown" });
    }
    note({ started: true, ended: true });
  }

  // Its name before version 3.
  onFinished(files, errors) {
    this.onTestRunEnd(files, errors);
  }
}
