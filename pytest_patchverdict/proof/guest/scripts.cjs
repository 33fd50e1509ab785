// Checks that changed files parse, or runs the statements of a snippet.
const { spawnSync } = require("child_process");
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { format, inspect } = require("util");
const { request, note, failure } = require("./report.cjs");

const here = createRequire(path.resolve("package.json"));

function syntaxError(file) {
  if (/\.[cm]?js$/.test(file)) {
    const checked = spawnSync(process.execPath, ["--check", file], { encoding: "utf8" });
    if (!checked.status) return undefined;
    // The project's own tools may allow more than Node does, such as JSX or `import` anywhere.
    const asModule = ["--input-type=module", "--check"];
    if (!spawnSync(process.execPath, asModule, { input: fs.readFileSync(file) }).status) return undefined;
    return (/^\w*Error.*/m.exec(checked.stderr) || ["SyntaxError"])[0];
  }
  const typescript = here("typescript");
  const text = fs.readFileSync(file, "utf8");
  const [found] = typescript.createSourceFile(file, text, 99).parseDiagnostics;
  return found && `SyntaxError: ${typescript.flattenDiagnosticMessageText(found.messageText, " ")}`;
}

// Of the relative paths that a statement at the top of the file imports. Tools may add any ending.
function missingFiles(file) {
  const text = fs.readFileSync(file, "utf8").replace(/\/\*[^]*?\*\/|`[^`]*`/g, "");
  const imports = /^(?![\s/]|import type|export type)(?:.*\bfrom|.*\brequire\(|import) *["'](\.\.?\/[^"'?#]+)["']/gm;
  return [...text.matchAll(imports)].map((found) => found[1]).filter((name) => {
    const wanted = path.resolve(path.dirname(file), name);
    const stem = path.basename(wanted).replace(/\.[cm]?jsx?$/, "");
    const beside = fs.existsSync(path.dirname(wanted)) ? fs.readdirSync(path.dirname(wanted)) : [];
    return !beside.some((entry) => entry === stem || entry.startsWith(`${stem}.`));
  });
}

function loads() {
  for (const file of request.targets) {
    let error;
    try {
      error = syntaxError(path.join(request.copy, file));
    } catch {
      continue; // nothing here can parse it
    }
    const result = error ? { status: "failed", cause: "syntax", error } : { status: "passed" };
    note({ test: `${file}::parses`, ...result });
    const [missing] = missingFiles(path.join(request.copy, file));
    const lacking = { status: "unknown", cause: "load", error: `Cannot find module '${missing}'` };
    note({ test: `${file}::finds its imports`, ...(missing ? lacking : { status: "passed" }) });
  }
}

async function snippet() {
  const own = fs.existsSync("package.json") ? here("./package.json").name || "" : "";
  const local = (name) => {
    try {
      return here.resolve(name);
    } catch (error) {
      if (!own || !`${name}/`.startsWith(`${own}/`)) throw error;
      return here.resolve(`./${name.slice(own.length)}`);
    }
  };
  const load = async (name) => {
    const found = local(name);
    const loaded = await import(path.isAbsolute(found) ? pathToFileURL(found) : found);
    return { ...loaded.default, ...loaded };
  };
  // Issues often leave out the import of the project itself.
  const exported = await load(own || "./").catch(() => ({}));
  const usual = own.replace(/.*\//, "").replace(/[-.](.)/g, (_, letter) => letter.toUpperCase());
  Object.assign(globalThis, { [usual]: exported.default || exported });
  for (const [name, value] of Object.entries(exported)) if (!(name in globalThis)) globalThis[name] = value;

  let test, output;
  console.log = console.info = console.error = (...values) => (output += `${format(...values)}\n`);
  const patchverdict = {
    load,
    start: (number) => {
      [test, output] = [`${request.targets[0]}::statement ${number}`, ""];
      note({ running: test });
    },
    show: (value) => (output += value === undefined ? "" : `${inspect(value)}\n`),
    passed: () => note({ test, status: "passed", output: output.slice(0, 2000) }),
    raised: (error) => note({ test, ...failure(error) }),
  };
  const body = request.code.map(
    (statement, index) =>
      `patchverdict.start(${index + 1}); try { ${statement}\n; patchverdict.passed() }` +
      " catch (error) { patchverdict.raised(error) }",
  );
  const AsyncFunction = (async () => {}).constructor;
  await AsyncFunction("require", "patchverdict", body.join("\n"))((x) => here(local(x)), patchverdict);
}

Promise.resolve({ loads, snippet }[request.action]()).then(() => {
  note({ ended: true });
  process.exit(0);
});
