import json
import sys

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof import read_tests
from tests.making import (
    BUGGY,
    FIX,
    FIXED,
    case,
    diff,
    git,
    read_pass,
    repository,
    write_files,
    write_lines,
)
from tests.proof.conftest import FILES, OLD_TESTS, counting, rewrite
from tests.proof.independent.conftest import IMPORT, WHOLE, independent, new_file

ADDED = diff("tests/test_basket.py", OLD_TESTS, f"{OLD_TESTS}\n\n{WHOLE}")
PYTEST = [
    f"--test-command={sys.executable} -m pytest --junitxml=out.xml",
    f"--python={sys.executable}",
    "--env=PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
]
PARTIAL = rewrite("return sum(prices if len(prices) == 1 else prices[:-1])")


def test_a_patch_with_no_test_is_accepted_on_a_given_one_which_can_be_saved(
    check, rows, checkout, tmp_path
):
    broken = new_file("def test_typo():\n    assert totl([1]) == 1\n")
    given = rows(ADDED, broken, diff("tests/gone.py", "a\n", "b\n"))
    report = check("--prove", f"--tests={given}", f"--save-tests={tmp_path}/saved")
    assert (report["verdict"], independent(report)["effect"]) == ("accept", "shows")
    assert report["replay"]["independent"] == {"fixed": 1, "broken": 1}
    assert any("tests.jsonl:3" in item["text"] for item in independent(report)["items"])
    (saved,) = (tmp_path / "saved").iterdir()
    git(checkout.repository, "apply", saved)
    assert WHOLE in (checkout.repository / "tests/test_basket.py").read_text()


def test_a_partial_fix_that_passes_its_own_test_cannot_alter_the_given_one(check, rows):
    own = "def test_whole():\n    assert total([1]) == 1\n"
    patch = PARTIAL + diff("tests/test_basket.py", OLD_TESTS, f"{OLD_TESTS}\n\n{own}")
    assert check("--prove", patch=patch)["verdict"] == "accept"
    report = check("--prove", f"--tests={rows(ADDED + FIX)}", patch=patch)  # its fix is left out
    assert (report["verdict"], independent(report)["outcome"]) == ("review", "failed")
    assert "issue_reproduces" in [finding["code"] for finding in report["findings"]]


def test_a_file_in_the_working_tree_is_not_the_patchs_own(check, checkout):
    partial = "def total(prices):\n    return sum(prices[:1])\n"
    files = {"shop/basket.py": partial, "tests/test_given.py": IMPORT + WHOLE}
    write_files(checkout.repository, files)
    report = check("--prove", "--tests=tests/test_given.py", patch=None)
    assert (report["verdict"], independent(report)["outcome"]) == ("review", "failed")


def test_given_and_saved_tests_in_the_working_tree_are_no_scratch_files(check, checkout):
    write_files(checkout.repository, {"shop/basket.py": FIXED, "repro.diff": ADDED})
    for _ in range(2):
        report = check("--prove", "--tests=repro.diff", "--save-tests=saved", patch=None)
        assert (report["verdict"], report["findings"]) == ("accept", [])


def test_saving_nothing_is_said(check, rows, tmp_path):
    report = check(f"--tests={rows(ADDED)}", f"--save-tests={tmp_path}/saved", patch=PARTIAL)
    assert report["saved_tests"] == []


@pytest.mark.parametrize(
    "test",
    ["assert total([1, 2]) == 4", "assert total([5]) == 0", "raise KeyError(total([]))"],
    ids=["still fails", "is broken by the patch", "raises"],
)
def test_every_given_file_counts_and_one_that_fails_stops_an_accept(check, tmp_path, test):
    files = {"test_first.py": f"def test_it():\n    {test}\n", "test_second.py": WHOLE}
    write_files(tmp_path, {name: IMPORT + text for name, text in files.items()})
    report = check("--prove", *(f"--tests={tmp_path / name}" for name in files))
    assert (report["verdict"], independent(report)["effect"]) == ("review", "holds")
    assert independent(report)["items"][0]["test"] == "tests/test_first.py::test_it"


@pytest.mark.parametrize("command", [[], PYTEST], ids=["runner", "command"])
def test_a_committed_file_counts_whole(check, project, command):
    at = project(FILES | {"tests/test_given.py": IMPORT + WHOLE}).repository
    report = check("--tests=tests/test_given.py", *command, at=at)
    assert report["replay"]["independent"] == {"fixed": 1}


def test_a_patch_cannot_rewrite_a_committed_file(check, project):
    at = project(FILES | {"tests/test_given.py": IMPORT + WHOLE}).repository
    partial = "def total(prices):\n    return sum(prices[:1])\n"
    eased = IMPORT + WHOLE.replace("[1, 2]", "[3]")
    write_files(at, {"shop/basket.py": partial, "tests/test_given.py": eased})
    report = check("--prove", "--tests=tests/test_given.py", patch=None, at=at)
    assert (report["verdict"], independent(report)["outcome"]) == ("review", "failed")


def test_a_saved_test_applies_after_a_patch_to_the_same_file(check, rows, checkout, tmp_path):
    own = f"{OLD_TESTS}\n\ndef test_own():\n    assert total([1]) == 1\n"
    write_files(checkout.repository, {"shop/basket.py": FIXED, "tests/test_basket.py": own})
    check(f"--tests={rows(ADDED)}", f"--save-tests={tmp_path}/saved", patch=None)
    git(checkout.repository, "apply", *(tmp_path / "saved").iterdir())
    assert (checkout.repository / "tests/test_basket.py").read_text() == f"{own}\n\n{WHOLE}"


def test_a_test_whose_outcome_varies_proves_nothing(check, rows, tmp_path):
    coin = new_file(counting(tmp_path, "fpp" + "p" * 9))
    report = check("--prove", f"--tests={rows(coin)}", "--sandbox=none")
    assert (report["verdict"], report["replay"]["independent"]) == ("review", {"broken": 1})


def test_failing_to_import_counts_only_for_a_test_that_uses_the_new_name(check, rows):
    tests = "from shop.basket import mean\n\n\ndef test_mean():\n    assert mean([2, 4]) == 3\n"
    tests += "\n\ndef test_beside():\n    assert total([]) == 0\n"
    patch = diff("shop/basket.py", BUGGY, f"{BUGGY}\n\ndef mean(prices):\n    return 0\n")
    report = check(f"--tests={rows(new_file(tests))}", patch=patch, issue="Add `mean(prices)`.")
    assert report["replay"]["independent"] == {"failing": 1, "idle": 1}


def test_a_pass_gives_each_issue_its_rows(pytester, checkout, rows, bare_python):
    about = {"repo": "acme/shop", "base_commit": checkout.commit}
    cases = [
        case("fix", patch=FIX, task_id="acme__shop-1", **about),
        case("partial", patch=PARTIAL, task_id="acme__shop-1", **about),
        case("unknown", patch=FIX, task_id="acme__shop-2", **about),
    ]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    options = [f"--pv-checkouts={checkout.repository.parent}", f"--pv-python={bare_python}"]
    ran = pytester.runpytest(f"--pv-tests={rows(ADDED)}", *options)
    ran.stdout.fnmatch_lines(["*has no test for 1 of 3 cases*"])
    seen = [row["replay"].get("independent") for row in read_pass(pytester.path)["rows"]]
    assert seen == [{"fixed": 1}, {"failing": 1}, None]


NODE = 'const { test } = require("node:test");\nconst { total } = require("../basket");\n'
NODE += 'test("old", () => { if (total([5]) !== 5) throw new Error("old") });\n'
RUST = "pub fn total(x: &[i32]) -> i32 {\n    x.iter().skip(1).sum()\n}\n"
INLINE = "\n#[test]\nfn whole() {\n    assert_eq!(total(&[1, 2]), 3);\n}\n"
LANGUAGES = {
    "javascript": (
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "basket.js": "exports.total = (x) => x.slice(1).reduce((a, b) => a + b, 0);\n",
            "test/basket.test.js": NODE,
        },
        ("basket.js", ".slice(1)"),
        ("test/basket.test.js", 'test("whole", () => require("assert").equal(total([1]), 1));\n'),
    ),
    "go": (
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "basket.go": "package shop\n\nfunc Count(x []int) int { return len(x) - 1 }\n",
            "basket_test.go": 'package shop\n\nimport "testing"\n\nfunc TestOld(t *testing.T) {}\n',
        },
        ("basket.go", " - 1"),
        (
            "basket_test.go",
            "\nfunc TestNew(t *testing.T) {\n\tif Count(nil) != 0 { t.Fail() }\n}\n",
        ),
    ),
    "rust": (
        {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n', "src/lib.rs": RUST},
        ("src/lib.rs", ".skip(1)"),
        ("src/lib.rs", INLINE),
    ),
}


@pytest.mark.parametrize(("files", "fault", "added"), LANGUAGES.values(), ids=LANGUAGES)
def test_only_the_added_test_counts_in_other_languages(check, rows, tmp_path, files, fault, added):
    repository(tmp_path / "project", files)
    (source, bug), (path, test) = fault, added
    patch = diff(source, files[source], files[source].replace(bug, ""))
    given = rows(diff(path, files[path], files[path] + test))
    at, saved = tmp_path / "project", tmp_path / "saved"
    report = check(f"--tests={given}", f"--save-tests={saved}", patch=patch, at=at)
    assert report["replay"]["independent"] == {"fixed": 1}
    git(at, "apply", tmp_path / "fix.diff")
    git(at, "apply", *saved.iterdir())
    assert (at / path).read_text() == files[path].replace(bug, "") + test


def test_a_test_command_runs_them_too(check, rows):
    assert check(f"--tests={rows(ADDED)}", *PYTEST)["replay"]["independent"] == {"fixed": 1}


@pytest.mark.parametrize("name", ["repro.py", "given.diff"])
def test_check_takes_a_diff_or_a_file_from_anywhere(check, tmp_path, name):
    text = ADDED if name.endswith("diff") else IMPORT + WHOLE
    (tmp_path / name).write_text("\ufeff" + text, newline="\r\n")
    assert check(f"--tests={tmp_path / name}")["replay"]["independent"] == {"fixed": 1}


def test_rows_read_as_people_save_them(tmp_path):
    lines = [
        {"task_id": 7, "test_patch": ADDED},
        {"instance_id": "7", "model_patch": ADDED},
        {"instance_id": "7", "model_patch": None},
        {"instance_id": "7", "model_patch": FIXED, "test_patch": "hidden"},
    ]
    path = tmp_path / "rows.txt"
    path.write_text("\ufeff" + "\n\n".join(map(json.dumps, lines)), newline="\r\n")
    given = read_tests(path).for_task("7", is_only_issue=False)
    assert [x.content.decode() for x in given] == [ADDED, FIXED]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ('{"instance_id": "a"}', r":1: .* no model_patch"),
        ('{"model_patch": "x"}', r":1: .* no instance_id"),
        ('{"instance_id": "a", "model_patch": 1}', "must be the text of a diff"),
        ('{"instance_id": "a", "model_patch": "x"}\n{"inst\n', r":2"),
        ("\n".join(f'{{"task_id": {n}, "test_patch": "x"}}' for n in (1, 2)), "for 2 issues"),
    ],
)
def test_a_file_that_cannot_serve_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "rows.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tests(tmp_path / "rows.jsonl").for_task(None, is_only_issue=True)
