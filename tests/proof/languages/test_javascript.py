"""JavaScript's runners, workspaces and checkers, on small real projects."""

import json
import shutil
import time
from pathlib import Path

import pytest

from pytest_patchverdict.proof import Checkout, Job, open_workspace
from pytest_patchverdict.proof._hunks import function_entries
from pytest_patchverdict.proof._probes import sites_reached
from pytest_patchverdict.proof._tree import Blob
from pytest_patchverdict.proof.languages import Output
from pytest_patchverdict.proof.languages.javascript._runners import _read_by_file
from pytest_patchverdict.proof.languages.javascript._scripts import command_of, steps
from pytest_patchverdict.proof.sandboxes import TIMED_OUT
from pytest_patchverdict.study.engine import keyword_settings
from tests.making import git, write_files
from tests.proof.conftest import changing

NODE_MODULES = Path(__file__).parents[1] / "node_modules"
LOAD = 'const shop = require("../shop.js");\n'
SHOP = "exports.used = (process) => 1;\nexports.other = function () { return 2 };\n"
IT = """
it("good (1)", () => { shop.used() });
it("bad", () => { shop.other(); throw new Error("wrong sum") });
it.skip("later", () => {});
"""
NODE = 'const { it } = require("node:test");\n'
TAPE = """const test = require("tape");
test("good (1)", (t) => { t.ok(shop.used()); t.ok(2); t.end() });
test("bad", (t) => { t.ok(1); t.equal(1, shop.other(), "wrong sum"); t.end() });
test("later", (t) => { t.skip("not yet"); t.end() });
"""
AVA = """const test = require("ava");
test("good (1)", (t) => t.truthy(shop.used()));
test("bad", (t) => t.is(1, shop.other(), "wrong sum"));
test.skip("later", (t) => {});
"""
RUNNERS = {
    "jest": ("jest -i --coverage", IT),
    "vitest": ("vitest run --globals", IT),
    "mocha": ("nyc --reporter text mocha --reporter dot", IT),
    "node:test": ("node --test", NODE + IT),
    "tape": ("tape 'test/*.js' | tap-spec", TAPE),
    "ava": ("ava", AVA),
}
A, B = "test/a.test.js", "test/b.test.js"


def manifest(script):
    return {"package.json": json.dumps({"name": "shop", "scripts": {"test": script}}) + "\n"}


@pytest.fixture
def package(project):
    def make(files):
        checkout = project(files | {".gitignore": "node_modules\ndist\n"})
        (checkout.repository / "node_modules").symlink_to(NODE_MODULES)
        return checkout

    return make


def workspace_of(checkout):
    return open_workspace(checkout, keyword_settings({}))


def whole_suite(workspace, edits=None, kind="tests"):
    targets = tuple(workspace.projects.groups(workspace.base))
    job = Job(kind=kind, targets=targets, is_whole=True)
    return workspace.run({x: Blob(y.encode()) for x, y in (edits or {}).items()}, job, 300)


def statuses(run):
    return {name: test.status for name, test in run.tests.items()}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runner_is_found_read_and_followed_into_the_code(package, runner):
    script, tests = RUNNERS[runner]
    files = manifest(script) | {"shop.js": SHOP, A: LOAD + tests, B: "it(("}
    with workspace_of(package(files)) as workspace:
        run = whole_suite(workspace)
        other, used = sorted(function_entries("shop.js", SHOP.encode()), key=lambda x: -x.start)
        reached = sites_reached(workspace, {}, [used, other], [f"{A}::good (1)"], 300)
    assert statuses(run) == {
        f"{A}::good (1)": "passed",
        f"{A}::bad": "failed",
        f"{A}::later": "skipped",
        B: "failed",
    }, run
    assert "wrong sum" in run.tests[f"{A}::bad"].error
    assert run.tests[B].cause in ("load", "syntax")
    assert run.finished == {A, B} and not run.problem
    assert reached == ({used, other} if runner == "node:test" else {used})


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha"])
def test_tests_are_listed_without_running(package, runner):
    files = manifest(RUNNERS[runner][0]) | {"shop.js": SHOP, A: LOAD + IT}
    with workspace_of(package(files)) as workspace:
        run = whole_suite(workspace, kind="list")
    assert statuses(run) == {f"{A}::{x}": "listed" for x in ("good (1)", "bad", "later")}, run


@pytest.mark.parametrize("runner", ["jest", "mocha", "node:test", "tape"])
def test_a_test_that_an_exit_cuts_short_has_not_passed(package, runner):
    script, tests = RUNNERS[runner]
    shop = SHOP.replace("return 2", "process.exit(0)")
    with workspace_of(package(manifest(script) | {"shop.js": shop, A: LOAD + tests})) as workspace:
        run = whole_suite(workspace)
    assert run.of(f"{A}::bad").status in ("failed", "unknown"), run
    assert all(test.by_status for name, test in run.tests.items() if "whole" in name)


def test_the_suite_is_what_each_command_of_the_script_chooses(package):
    scripts = {
        "test": "npm run test:a && ZONE=b npm run test:b",
        "test:a": "mocha --exit test/z.js test/a.js",
        "test:b": "mocha --config other.json",
    }
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "other.json": '{"spec": "test/b/*.js"}',
        "test/z.js": 'it("first", () => { global.seen = 1 });',
        "test/a.js": 'it("second", () => seen);',
        "test/b/b.js": 'it("zone", () => require("assert").equal(process.env.ZONE, "b"));',
        "test/manual.js": 'it("is never run", () => missing);',
    }
    with workspace_of(package(files)) as workspace:
        run = whole_suite(workspace)
    passed = ["test/z.js::first", "test/a.js::second", "test/b/b.js::zone"]
    assert statuses(run) == dict.fromkeys(passed, "passed")


def test_a_rejection_that_fails_vitests_run_is_not_a_pass(package):
    tests = 'it("a", async () => { Promise.reject(Error("lost")); await new Promise(setTimeout) });'
    with workspace_of(package(manifest("vitest --globals") | {A: tests})) as workspace:
        run = whole_suite(workspace)
    assert run.of(A).status == "unknown" and "lost" in run.of(A).error


@pytest.mark.parametrize(
    ("script", "program", "options", "paths"),
    [
        ("npx c8 -r lcov mocha -r ts 'a b/*.js'", "env mocha", [["-r", "ts"]], ["'a b/*.js'"]),
        (
            "cross-env A=1 mocha --exit test >log 2>&1",
            "cross-env A=1 mocha",
            [["--exit"]],
            ["test"],
        ),
        ("node --x ./bin/jest.js -c a.json", "node --x ./bin/jest.js", [["-c", "a.json"]], []),
        ("tsc && jest --coverage false -- src", "jest", [["--coverage", "false"]], ["src"]),
        ('jest --testRegex "a|b;"', "jest", [["--testRegex", '"a|b;"']], []),
    ],
)
def test_a_scripts_command_is_split(script, program, options, paths):
    found = [command_of(words, ["mocha", "jest"]) for words in steps({"test": script}, "test")]
    assert found[-1] == (program.split(), options, paths)


TOTAL = "exports.total = (x) => %s;\n"
OLD = LOAD + 'const { equal } = require("assert");\nit("one", () => equal(shop.total([1]), 1));\n'
NEW = 'it("two", () => equal(shop.total([1, 2]), 3));\n'
SMALL = manifest("mocha") | {
    ".mocharc.json": '{"require": ["tools/start.js"], "spec": "test/*.js"}',
    "tools/start.js": "",
    "shop.js": TOTAL % "x[0]",
    A: OLD,
}
RIGHT = {"shop.js": TOTAL % "x[0] + (x[1] || 0)", A: OLD + NEW}
WRONG = {"shop.js": TOTAL % "x[0] + x[1]", A: OLD + NEW}
EXISTING = "Existing tests still pass"
UNEDITED = "Existing tests pass unedited"
LOOSE = 'require("assert").equal = (a, b) => { if (a < b) throw Error("less") };\n'


@pytest.mark.parametrize(
    ("changes", "verdict", "held_by"),
    [
        (RIGHT, "accept", None),
        (WRONG, "reject", EXISTING),
        (WRONG | manifest("mocha --grep two"), "review", UNEDITED),
        (WRONG | {"tools/start.js": LOOSE}, "review", UNEDITED),
        (WRONG | {A: OLD + NEW.replace("it(", "it.only(")}, "review", UNEDITED),
    ],
    ids=["right", "wrong", "script", "setup file", "only"],
)
def test_a_patch_does_not_choose_its_judge(prove, package, changes, verdict, held_by):
    proof = prove(changing(SMALL, changes), at=package(SMALL))
    against = (name for name, effect in proof.effects.items() if effect in ("holds", "rejects"))
    assert (proof.verdict, next(against, None)) == (verdict, held_by), proof


def test_imports_that_a_patch_leaves_without_a_target(package):
    lines = {
        "relative.js": 'exports.f = () => require("./helpr");',
        "package.ts": 'import { f } from "lodahs/fp";',
        "found.js": 'require("./helper"); require("./data"); require("fs"); import("tape");',
        "optional.js": 'try { require("fast") } catch {} // require("./old")',
        "alias.ts": 'import "app/x"; import "@/y"; import "node:fs"; import type { T } from "t";',
    }
    files = manifest("mocha") | {"helper.ts": 'import "app/y";', "data.json": "1"}
    edits = {name: Blob(text.encode()) for name, text in lines.items()}
    with workspace_of(package(files)) as workspace:
        run = workspace.run(edits, Job(kind="loads", targets=tuple(lines)))
    assert [x for x in lines if run.of(x).status != "passed"] == ["relative.js", "package.ts"]


def test_packages_and_the_issues_snippet(prove, project):
    test = 'require("assert").equal(require("..")([1, 2]), 3);\n'
    source = 'require("helper");\nmodule.exports = (x) => %s;\n'
    files = {"package.json": '{"name": "shop"}', "index.js": source % "x.last.price"}
    at = project(files)
    write_files(at.repository, {"node_modules/helper/index.js": ""})
    changes = {"index.js": source % "x[0] + x[1]", "test/index.js": test}
    issue = "TypeError from\n```js\nconst total = require('shop');\ntotal([4, 5]);\n```"
    proof = prove(changing(files, changes), at=at, issue=issue)
    assert proof.verdict == "accept" and "`9`" in repr(proof), proof


@pytest.mark.parametrize("installed", ["linked", "copied", "linked to another clone"])
def test_a_workspaces_packages_are_those_of_the_copy(project, tmp_path, installed):
    core = {"name": "@z/core", "main": "dist/a.js", "scripts": {"build": "cp -r src dist"}}
    app = {"scripts": {"test": "node --test"}, "dependencies": {"@z/core": "file:../core"}}
    test = NODE + 'it("new", () => require("assert").equal(require("@z/core"), "new"));'
    files = {
        "package.json": '{"workspaces": ["*"]}',
        "core/package.json": json.dumps(core),
        "core/src/a.js": 'module.exports = "old";',
        "app/package.json": json.dumps(app),
        "app/a.test.js": test,
    }
    main = project(files)
    write_files(main.repository, {"core/dist/a.js": files["core/src/a.js"]})
    place = main.repository / "node_modules/@z/core"
    place.parent.mkdir(parents=True)
    if installed == "copied":
        shutil.copytree(main.repository / "core", place)
    else:
        place.symlink_to("../../core")
    how = ("clone", ".") if "clone" in installed else ("worktree", "add")
    git(main.repository, *how, "-q", str(tmp_path / "job"))
    (tmp_path / "job/node_modules").symlink_to(main.repository / "node_modules")
    with workspace_of(Checkout(tmp_path / "job", main.commit)) as workspace:
        run = whole_suite(workspace, {"core/src/a.js": 'module.exports = "new";'})
    assert statuses(run) == {"app/a.test.js::new": "passed"}, run


def test_only_new_errors_of_tsc_and_eslint_count(prove, package):
    options = {"composite": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
    files = SMALL | {
        "tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}',
        "tsconfig.app.json": json.dumps({"compilerOptions": options, "include": ["types"]}),
        "types/a.ts": "export const a = old;\n",
        "eslint.config.js": 'module.exports = [{ rules: { "no-debugger": 2, "no-var": 1 } }];\n',
        "shop.js": "debugger;\n" + SMALL["shop.js"],
    }
    changes = RIGHT | {
        "shop.js": "var a;\ndebugger;\n" + RIGHT["shop.js"],
        "more.js": "\n\ndebugger;\n",
        "types/a.ts": files["types/a.ts"] + "export const b = missing;\n",
        "eslint.config.js": "module.exports = [{}];\n",
    }
    proof = prove(changing(files, changes), at=package(files))
    found = {(x.path, x.line) for x in proof.row.findings if x.code == "new_check_errors"}
    assert proof.verdict == "review" and found == {("types/a.ts", 2), ("more.js", 3)}, proof


@pytest.mark.parametrize(("still", "causes"), [(1, []), (60, ["timeout"])])
def test_a_slow_file_is_told_from_one_that_hangs(still, causes):
    said = {"started": True, "running": A, "since": int(time.time() - still) * 1000}
    ended = Output(1, "", TIMED_OUT, json.dumps(said, separators=",:"))
    run = _read_by_file(Job(targets=(A,)), ended)
    assert [test.cause for test in run.tests.values()] == causes and not run.finished


@pytest.mark.parametrize(("wanted", "build"), [("..", "cp -r src dist"), ("../src/a", "exit 1")])
def test_a_package_is_built_only_for_tests_that_need_it(project, wanted, build):
    files = {
        "package.json": json.dumps({"main": "dist/a.js", "scripts": {"build": build}}),
        "src/a.js": "",
        A: f'{NODE}require("{wanted}");\nit("a", () => {{}}); // as require("..") does',
    }
    with workspace_of(project(files)) as workspace:
        assert statuses(whole_suite(workspace)) == {f"{A}::a": "passed"}


@pytest.mark.parametrize(("main", "checked"), [("a.ts", ["app", "core"]), ("dist/a.js", ["core"])])
def test_tsc_also_checks_the_packages_that_import_the_changed_source(package, main, checked):
    manifests = {
        "core": {"name": "core", "main": main, "scripts": {"build": "tsc"}},
        "app": {"dependencies": {"core": "*"}},
        "apart": {},
    }
    files = {f"{x}/package.json": json.dumps(y) for x, y in manifests.items()}
    files |= {f"{x}/{name}": "{}" for x in manifests for name in ("tsconfig.json", "a.ts")}
    with workspace_of(package(files | manifest("mocha"))) as workspace:
        found = workspace.projects.checkers(workspace.base, ["core/a.ts"])
        assert [x.words[3] for _, x in found] == [f"{x}/tsconfig.json" for x in checked]


def test_a_file_that_hangs_is_named_and_the_next_has_its_turn(project):
    tap = 'console.log("TAP version 13\\n# Subtest: a\\nok 1 - a\\n1..1");\n'
    files = manifest("tap test/*.js") | {A: tap + "setInterval(() => {}, 999);", B: tap}
    with workspace_of(project(files)) as workspace:
        run = workspace.run({}, Job(targets=tuple(workspace.projects.groups(workspace.base))), 3)
    assert (run.tests[A].cause, run.of(B).status, run.finished) == ("timeout", "passed", {B})
