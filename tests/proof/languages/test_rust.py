"""Cargo, its workspaces and Clippy, and the tests that stand in Rust's source files."""

import pytest

from pytest_patchverdict.proof import open_workspace
from pytest_patchverdict.proof.languages import with_tests_of
from pytest_patchverdict.study.engine import keyword_settings
from tests.proof.conftest import changing
from tests.proof.languages.running import assert_read, run_suite, unloaded

MANIFEST = '[package]\nname = "%s"\nversion = "0.1.0"\nedition = "2018"\n'
CRATE = {"Cargo.toml": MANIFEST % "shop"}
TESTS = """#[test] fn good() {}
#[test] fn bad() { assert_eq!(1, 2, "wrong sum"); }
#[test] #[ignore] fn later() {}
"""
EMPTY = "    #[test]\n    fn empty() { assert_eq!(total(&[]), 0); }\n"
LAST = "    #[test]\n    fn last() { assert_eq!(total(&[1, 2]), 3); }\n"
BUGGY, FIXED = "x.iter().skip(1).sum()", "x.iter().sum()"
SHAPES = [
    "fn f() { CODE }\n#[cfg(test)]\nmod tests { TEST }\n",
    '#[cfg(all(feature = "std", test))]\nmod tests { TEST }\nfn f() { CODE }\n',
    "#[cfg(all(not(miri), test))] mod tests { TEST }\nfn f() { CODE }\n",
    "mod inner {\n    fn f() { CODE }\n    #[cfg(test)]\n    mod tests { TEST }\n}\n",
    "impl A {\n    fn f() { CODE }\n    #[cfg(test)]\n    fn helper() { TEST }\n}\n",
    "fn f() { CODE }\n#[rstest]\n#[case(1)]\nfn t() { TEST }\n",
    "impl A {\n    /// ```\n    /// TEST\n    /// ```\n    fn f() { CODE }\n}\n",
    "//! ```\n//! TEST\n//! ```\n#![no_std]\nfn f() { CODE }\n",
]


def library(body, tests=""):
    module = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"
    return f"pub fn total(x: &[i32]) -> i32 {{\n    {body}\n}}\n\n{module}"


def workspace_with(till):
    return {
        "Cargo.toml": '[workspace]\nmembers = ["shop", "till"]\n',
        "shop/Cargo.toml": MANIFEST % "shop",
        "shop/src/lib.rs": library(BUGGY),
        "till/Cargo.toml": MANIFEST % "till" + '[dependencies]\nshop = { path = "../shop" }\n',
        "till/src/lib.rs": till,
    }


def test_each_outcome_is_read(project):
    run = run_suite(project(CRATE | {"src/lib.rs": TESTS, "tests/b.rs": "#[test] fn b(("}))
    assert_read(run)
    assert unloaded(run) == ["tests/b.rs"]


def test_an_inline_test_behind_a_feature_and_the_issues_snippet_show_a_fix(prove, project):
    files = CRATE | {"src/lib.rs": library(BUGGY, EMPTY)}
    changes = {
        "Cargo.toml": CRATE["Cargo.toml"] + "[features]\ntax = []\n",
        "src/lib.rs": library(FIXED, f'{EMPTY}    #[cfg(feature = "tax")]\n{LAST}'),
    }
    issue = "assertion failed in\n```rust\nassert!(shop::total(&[4, 5]) == 9);\n```"
    proof = prove(changing(files, changes), at=project(files), issue=issue)
    assert proof.verdict == "accept", proof
    assert proof.checks["The issue's snippet"].outcome == "passed"


def test_a_doctest_that_is_bent_to_fit_holds_the_patch(prove, project):
    def documented(body, total):
        example = f"/// ```\n/// assert_eq!(shop::total(&[1]), {total});\n/// ```\n"
        return {"src/lib.rs": f"{example}pub fn total(x: &[i32]) -> i32 {{ {body} }}\n"}

    files = CRATE | documented("x[0]", 1)
    proof = prove(changing(files, documented("x[0] + 2", 3)), at=project(files))
    assert proof.verdict == "review" and proof.effects["Existing tests pass unedited"] == "holds"


def test_a_member_that_changes_shape_is_shown_by_the_test_that_uses_it(prove, project):
    files = CRATE | {"src/lib.rs": "pub enum Fault {\n    Missing,\n}\n"}
    changes = {
        "src/lib.rs": "pub enum Fault {\n    Missing(u8),\n}\n",
        "tests/it.rs": "#[test]\nfn it() {\n    shop::Fault::Missing(1);\n}\n",
    }
    assert prove(changing(files, changes), at=project(files)).verdict == "accept"


def test_a_dependent_crates_test_is_run(prove, project):
    files = workspace_with("#[test]\nfn first() { assert_eq!(shop::total(&[1]), 0); }\n")
    proof = prove(changing(files, {"shop/src/lib.rs": library(FIXED)}), at=project(files))
    assert proof.verdict == "reject" and "till/src/lib.rs::first" in proof.tests


@pytest.mark.parametrize("user", ["till/src/lib.rs", "shop/examples/e.rs"])
def test_a_dependent_crate_and_an_example_must_still_build(prove, project, user):
    files = workspace_with("") | {user: "pub fn main() { shop::total(&[]); }\n"}
    proof = prove(changing(files, {"shop/src/lib.rs": "pub fn sum() {}\n"}), at=project(files))
    assert proof.verdict == "reject" and f"{user}:1" in proof.reason


def test_clippy_gets_the_projects_flags_and_its_errors_their_places(project):
    ci = {".github/ci.yml": "- run: cargo clippy --all-targets -- -D warnings -A clippy::all\n"}
    with open_workspace(project(workspace_with("") | ci), keyword_settings({})) as workspace:
        ((_, clippy),) = workspace.projects.checkers(workspace.base, ["shop/src/lib.rs"])
    assert clippy.words[-6:] == ["--all-targets", "--", "-D", "warnings", "-A", "clippy::all"]
    said = "shop/src/a.rs:1:1: warning: a\nshop/src/lib.rs:2:5: error: b\n"
    assert clippy.lines(said) == "../shop/src/lib.rs:2:5: error: b"


def filled(shape, code, test):
    return shape.replace("CODE", f"{code}!();").replace("TEST", f"{test}!();").encode()


@pytest.mark.parametrize("shape", SHAPES)
def test_one_versions_code_is_joined_with_the_others_tests(shape):
    mixed = with_tests_of("src/a.rs", filled(shape, "bug", "few"), filled(shape, "fix", "more"))
    assert sorted(mixed.split()) == sorted(filled(shape, "bug", "more").split())


@pytest.mark.parametrize("mark", ["not(test)", "any(test, unix)", 'feature = "test"'])
def test_code_that_also_ships_is_no_test(mark):
    old, new = (f"#[cfg({mark})]\nfn {name}() {{}}\n".encode() for name in "fg")
    assert with_tests_of("src/a.rs", old, new) == old
