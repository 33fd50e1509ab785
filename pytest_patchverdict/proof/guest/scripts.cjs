// Checks that changed files parse and find their imports, or runs the statements of a snippet.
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

function isInstalled(name, file) {
  if (name.startsWith(".")) return false;
  const [owner] = /^(?:@[^/]*\/)?[^/]*/.exec(name);
  const folders = createRequire(file).resolve.paths(name); // null for one of Node's own
  return !folders || folders.some((folder) => [owner, `@types/${owner}`].some((x) => fs.existsSync(path.join(folder, x))));
}

function loads() {
  for (const target of request.targets) {
    const file = path.join(request.copy, target);
    let error;
    try {
      error = syntaxError(file);
    } catch {
      continue; // nothing here can parse it
    }
    note({ test: `${target}::parses`, ...(error ? { status: "failed", cause: "syntax", error } : { status: "passed" }) });
    const missing = request.imports[target].find((name) => !isInstalled(name, file));
    const lacking = { status: "unknown", cause: "load", error: `Cannot find module '${missing}'` };
    note({ test: `${target}::finds its imports`, ...(missing ? lacking : { status: "passed" }) });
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

Promise.resolve({ loads, snippet }[request.kind]()).then(() => {
  note({ ended: true });
  process.exit(0);
});
