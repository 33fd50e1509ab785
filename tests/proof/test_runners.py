"""Each runner, for real, on a small project that has only its usual files."""

import json
import sys
from pathlib import Path

import pytest
from pytest_patchverdict.proof._bench import open_bench
from pytest_patchverdict.proof._sandbox import Sandbox
from pytest_patchverdict.proof._types import Job

from pytest_patchverdict.proof._settings import ReplaySettings
from tests.making import FIX, write_files
from tests.proof.conftest import WITH_PYTEST, WITH_TEST, changing, rewrite

NODE_MODULES = Path(__file__).with_name("node_modules")
IT = """
it("good", () => {});
it("bad", () => { throw new Error("wrong sum") });
it.skip("later", () => {});
"""
TAPE = """const test = require("tape");
test("good", (t) => { t.ok(1); t.ok(2); t.end() });
test("bad", (t) => { t.ok(1); t.equal(1, 2, "wrong sum"); t.end() });
test("later", (t) => { t.skip("not yet"); t.end() });
"""
AVA = """const test = require("ava");
test("good", (t) => t.pass());
test("bad", (t) => t.fail("wrong sum"));
test.skip("later", (t) => {});
"""
GO = """package shop
import "testing"
func TestBad(t *testing.T) { panic("wrong sum") }
func TestGood(t *testing.T) {}
func TestLater(t *testing.T) { t.Skip() }
"""
RUST = """#[test] fn good() {}
#[test] fn bad() { assert_eq!(1, 2, "wrong sum"); }
#[test] #[ignore] fn later() {}
"""
JUNIT = """<testsuite><testcase name="good"/><testcase name="later"><skipped/></testcase>
<testcase name="bad"><failure message="wrong sum"/></testcase></testsuite>"""
GO_MODULE = {"go.mod": "module example.test/shop\n\ngo 1.19\n"}
CRATE = {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2018"\n'}


def package(script, tests):
    manifest = json.dumps({"name": "shop", "scripts": {"test": script}})
    return {"package.json": manifest, "test/a.test.js": tests, "test/b.test.js": "it(("}


PROJECTS = {
    "jest": package("jest -i", IT),
    "vitest": package("vitest run --globals", IT),
    "mocha": package("nyc mocha --reporter dot", IT),
    "node:test": package("node --test", f'const {{ it }} = require("node:test");{IT}'),
    "tape": package("tape 'test/*.js'", TAPE),
    "ava": package("ava", AVA),
    "go": GO_MODULE | {"a_test.go": GO, "b/b_test.go": "package b\nfunc TestB(("},
    "cargo": CRATE | {"src/lib.rs": RUST, "tests/b.rs": "#[test] fn b(("},
}


def run_suite(checkout, **settings):
    chosen = ReplaySettings(**settings)
    with open_bench(checkout, chosen, Sandbox(chosen)) as bench:
        files = tuple(bench.runners.test_files(bench.base, bench.base))
        result = bench.run({}, Job(files=files), 300)
    assert result.finished >= set(files), result
    return result


def assert_read(result):
    def of(word):
        (test,) = (y for x, y in result.tests.items() if word in x.rpartition("::")[2].lower())
        return test

    assert [of(x).status for x in ("good", "bad", "later")] == ["passed", "failed", "skipped"]
    assert "wrong sum" in of("bad").error


@pytest.mark.parametrize("runner", PROJECTS)
def test_a_runner_is_found_and_each_outcome_read(project, bare_python, runner):
    checkout = project(PROJECTS[runner])
    if "package.json" in PROJECTS[runner]:
        (checkout.repository / "node_modules").symlink_to(NODE_MODULES)
    settings = {"python": bare_python}
    result = run_suite(checkout, **settings)
    assert_read(result)
    (unloaded,) = (test for name, test in result.tests.items() if "::" not in name)
    assert unloaded.status == "failed" and unloaded.cause in ("load", "syntax")


@pytest.mark.parametrize(
    "command",
    [
        "cp junit {junit}",
        "mkdir -p target/reports && cp junit target/reports/TEST-a.xml && exit 1",
        r"printf '1..3\nok 1 - good\nnot ok 2 - bad, wrong sum\nok 3 - later # SKIP\n'",
    ],
)
def test_any_command_that_writes_junit_or_tap(project, bare_python, command):
    assert_read(run_suite(project({"junit": JUNIT}), test_command=command, python=bare_python))


def test_a_proof_by_a_command_that_writes_junit(prove):
    command = f"{sys.executable} -m pytest -q --junitxml={{junit}}"
    proof = prove(FIX + WITH_TEST, test_command=command, **WITH_PYTEST)
    assert proof.verdict == "accept" and "tests.test_basket.test_last" in proof.text


def test_a_proof_by_a_command_that_has_only_a_status(prove):
    command = "python -c 'from tests.test_basket import *; [y() for x, y in list(vars().items()) "
    command += 'if x.startswith("test_")]\''
    assert prove(FIX + WITH_TEST, test_command=command).verdict == "accept"
    assert prove(rewrite("return 1") + WITH_TEST, test_command=command).verdict == "reject"


def crate(body, tests):
    module = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"
    return {"src/lib.rs": f"pub fn total(x: &[i32]) -> i32 {{\n    {body}\n}}\n\n{module}"}


def test_rusts_inline_tests_count_as_tests(prove, project):
    empty = "    #[test]\n    fn empty() { assert_eq!(total(&[]), 0); }\n"
    last = "    #[test]\n    fn last() { assert_eq!(total(&[1, 2]), 3); }\n"
    buggy, fixed = "x.iter().skip(1).sum()", "x.iter().sum()"
    files = CRATE | crate(buggy, empty)
    at = project(files)

    def verdict(body, tests):
        return prove(changing(files, crate(body, tests)), at=at).verdict

    assert verdict(fixed, empty + last) == "accept"
    assert verdict(buggy, empty + last) == "reject"
    assert verdict("3 + 0 * x.len() as i32", empty.replace("0)", "3)") + last) == "review"


def test_the_cargo_feature_that_a_new_test_needs_is_turned_on(prove, project):
    files = CRATE | crate("x[0]", "")
    feature = {"Cargo.toml": CRATE["Cargo.toml"] + "[features]\ntax = []\n"}
    gated = '#[cfg(feature = "tax")]\n#[test]\nfn last() { assert_eq!(total(&[1, 2]), 2); }\n'
    patch = changing(files, feature | crate("x[1]", gated))
    assert prove(patch, at=project(files)).verdict == "accept"


def test_a_new_function_in_go_is_shown_by_the_test_that_calls_it(prove, project):
    tests = 'package shop\n\nimport "testing"\n\nfunc TestOld(t *testing.T) {}\n'
    till = 'package till\nimport "example.test/shop"\nvar X = shop.Tax\n'
    source = "package shop\nvar Tax int\n"
    files = GO_MODULE | {"shop.go": source, "shop_test.go": tests, "till/till.go": till}
    changes = {
        "shop.go": source + "\nfunc Count() int { return 1 }\n",
        "shop_test.go": tests + "\nfunc TestCount(t *testing.T) { Count() }\n",
    }
    at = project(files)
    proof = prove(changing(files, changes), at=at)
    assert proof.verdict == "accept" and "1 test fails without" in proof.reason
    broken = prove(changing(files, {"shop.go": "package shop\n\nvar Tax int = y\n"}), at=at)
    assert broken.verdict == "reject" and "undefined: y" in broken.reason
    unbuilt = prove(changing(files, {"shop.go": "package shop\n"}), at=at)
    assert unbuilt.verdict == "reject" and "till/till.go:3" in unbuilt.reason


def test_javascript_with_its_packages_and_the_issues_snippet(prove, project):
    test = 'require("assert").equal(require("..")([1, 2]), 3);\n'
    source = 'require("helper");\nmodule.exports = (x) => %s;\n'
    files = {"package.json": '{"name": "shop"}', "index.js": source % "x.last.price"}
    at = project(files)
    write_files(at.repository, {"node_modules/helper/index.js": ""})
    changes = {"index.js": source % "x[0] + x[1]", "test/index.js": test}
    issue = "TypeError from\n```js\nconst total = require('shop');\ntotal([4, 5]);\n```"
    proof = prove(changing(files, changes), at=at, issue=issue)
    assert proof.verdict == "accept" and "with it, it prints `9`" in proof.text, proof


def documented(body, example):
    text = (
        f"/// ```\n/// {example}\n/// ```\n#[inline]\npub fn total(x: &[i32]) -> i32 {{ {body} }}\n"
    )
    return {"src/lib.rs": f"//! Sums.\n{text}"}


def test_an_example_in_rusts_documentation_counts_as_a_test(prove, project):
    files = CRATE | documented("x[0]", "assert_eq!(shop::total(&[1]), 1);")
    at = project(files)
    longer = documented("x.iter().sum()", "assert_eq!(shop::total(&[1, 2]), 3);")
    assert prove(changing(files, longer), at=at).verdict == "accept"
    bent = prove(
        changing(files, documented("x[0] + 2", "assert_eq!(shop::total(&[1]), 3);")), at=at
    )
    assert bent.verdict == "review" and "fails as first written" in bent.reason


def test_a_member_that_changes_shape_is_shown_by_the_test_that_uses_it(prove, project):
    files = CRATE | {"src/lib.rs": "pub enum Fault {\n    Missing,\n}\n"}
    changes = {
        "src/lib.rs": "pub enum Fault {\n    Missing(u8),\n}\n",
        "tests/it.rs": "#[test]\nfn it() {\n    shop::Fault::Missing(1);\n}\n",
    }
    assert prove(changing(files, changes), at=project(files)).verdict == "accept"


def test_a_crates_example_must_still_build(prove, project):
    files = CRATE | {"src/lib.rs": "pub fn f() {}\n", "examples/e.rs": "fn main() { shop::f() }\n"}
    proof = prove(changing(files, {"src/lib.rs": "pub fn g() {}\n"}), at=project(files))
    assert proof.verdict == "reject" and "examples/e.rs:1" in proof.reason
