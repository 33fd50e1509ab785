"""Tests that a model writes from the issue alone."""

import sys

import pytest

from pytest_patchverdict.proof import language_of
from tests.critic.conftest import file_of, route, sent
from tests.making import BUGGY, FIX, ISSUE, case, read_pass, write_files, write_lines
from tests.proof.conftest import FILES, OLD_TESTS, changing, rewrite
from tests.proof.independent.conftest import WHOLE, independent

TYPO = "def test_whole():\n    assert totl([1, 2]) == 3\n"
IDLE = "def test_idle():\n    assert total([]) == 0\n"
REDEFINES = f"def total(prices):\n    return sum(prices[:-1])\n\n\n{WHOLE}"


def test_a_broken_test_is_repaired_and_the_writer_never_sees_the_patch(check, model, checkout):
    model.files = [file_of(f"from shop import lost\n\n\n{WHOLE}"), file_of(WHOLE)]
    fixed = "def total(prices):\n    telltale = sum(prices)\n    return telltale\n"
    own = f"{OLD_TESTS}\n\ndef test_telltale():\n    assert total([]) == 0\n"
    write_files(checkout.repository, {"shop/basket.py": fixed, "tests/test_basket.py": own})
    report = check("--prove", *model.options, patch=None)
    first, repair = model.asked["files"]
    assert ISSUE in first and BUGGY.strip() in first and OLD_TESTS.strip() in first
    assert "cannot import name 'lost'" in repair and sys.base_prefix not in repair
    assert "telltale" not in repair and "telltale" in model.asked["readings"][0]
    assert report["verdict"] == "accept"
    assert any("total([1, 2]) == 3" in x.get("code", "") for x in independent(report)["items"])


def test_a_written_test_holds_up_a_partial_fix_and_never_rejects(check, model):
    model.files = [file_of(f"{WHOLE}\n\n{IDLE}")]
    report = check("--prove", *model.options, patch=rewrite("return sum(prices[:1])"))
    assert report["replay"]["independent"] == {"failing": 1, "idle": 1}
    assert (report["verdict"], independent(report)["effect"]) == ("review", "holds")


def test_a_test_that_the_writers_own_fix_fails_is_not_held_against_a_patch(check, model):
    model.files = [file_of(f"{WHOLE}\n\ndef test_wrong():\n    assert total([1]) == 7\n")]
    report = check("--prove", *model.options)
    assert report["replay"]["independent"] == {"fixed": 1, "broken": 1}
    assert report["verdict"] == "accept"


@pytest.mark.parametrize("has_fix", [True, False])
def test_a_test_that_never_calls_the_project_counts_for_nothing(check, model, has_fix):
    model.files = [file_of(REDEFINES, has_fix)]
    report = check("--write-tests=1", *model.options)
    assert report["replay"]["independent"] == {"broken": 1}


@pytest.mark.parametrize(
    ("fact", "verdict"), [("basket.SKIP == 0", "review"), ("total([1, 2]) == 3", "accept")]
)
def test_a_changed_constant_is_shown_only_by_a_call(check, model, project, fact, verdict):
    source = "SKIP = 1\n\n\ndef total(prices):\n    return sum(prices[SKIP:])\n"
    files, fixed = FILES | {"shop/basket.py": source}, source.replace("= 1", "= 0")
    test = f"from shop import basket\n\n\ndef test_it():\n    assert {fact}\n"
    model.files = [file_of(test).replace('"[:-1]", "new": ""', '"= 1", "new": "= 0"')]
    patch = changing(files, {"shop/basket.py": fixed})
    report = check("--prove", *model.options, patch=patch, at=project(files).repository)
    assert (report["replay"]["independent"], report["verdict"]) == ({"fixed": 1}, verdict)


def test_a_file_is_repaired_at_most_twice_and_a_worse_one_is_dropped(check, model):
    half_broken = f"{WHOLE}\n\n{TYPO.replace('whole', 'typo')}"
    model.files = [file_of(tests, has_fix=False) for tests in (IDLE, half_broken, TYPO)]
    report = check("--write-tests=1", *model.options)
    assert {kind: len(each) for kind, each in model.asked.items()} == {"files": 3}
    assert report["replay"]["independent"] == {"fixed": 1, "broken": 1}


def test_the_writer_may_ask_for_tracked_code_only(check, model, project):
    at = project({"shop/basket.py": BUGGY, "zoo.py": "ELK = 7\n", ".gitignore": "key.py\n"})
    write_files(at.repository, {"key.py": "TELLTALE = 1\n"})
    model.files = ["```need\nzoo.py\nkey.py\n```", file_of(WHOLE)]
    check("--write-tests=1", *model.options, at=at.repository)
    answer = model.asked["files"][1].partition("```need")[2]
    assert "ELK = 7" in answer and "TELLTALE" not in answer


def test_a_later_check_of_the_issue_reuses_the_file(check, model):
    model.files = [file_of(WHOLE)]
    reports = [check("--write-tests=1", *model.options, patch=x) for x in (rewrite("pass"), FIX)]
    assert [x["replay"]["independent"] for x in reports] == [{"failing": 1}, {"fixed": 1}]
    assert len(model.asked["files"]) == 1


def test_a_pass_writes_once_for_all_the_attempts(pytester, model, server, checkout, bare_python):
    model.files = [file_of(WHOLE)]
    about = {"repo": "acme/shop", "base_commit": checkout.commit, "task_id": "acme__shop-1"}
    run = {"steps": [{"command": "cat telltale"}], "final_message": "telltale"}
    cases = [case("a", patch=FIX, **about, **run), case("b", patch=rewrite("return 0"), **about)]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    options = [f"--pv-checkouts={checkout.repository.parent}", f"--pv-python={bare_python}"]
    options += ["--pv-write-tests=2", *route(server, "--pv-")]
    pytester.runpytest(*options).assert_outcomes(passed=6)
    result = read_pass(pytester.path)
    assert [x["replay"]["independent"] for x in result["rows"]] == [{"fixed": 2}, {"failing": 2}]
    assert len(result["calls"]) == 2
    first, second = (sent(request.json) for request in server.requests)
    assert WHOLE.strip() not in first and WHOLE.strip() in second
    assert "telltale" not in second and "acme__shop-1" not in second


def test_the_cap_holds_for_writing(check, model):
    assert "max-calls" in check("--write-tests=1", "--max-calls=0", *model.options)
    assert not model.asked


def test_settings_that_cannot_work_are_refused(check, model, server):
    assert "--provider" in check("--write-tests=1")
    textless = "--provider=systemone", f"--base-url={server.url}"
    assert "cannot write text" in check("--write-tests=1", *textless)
    for option in ("--write-tests=1", "--prove"):
        assert "only in a sandbox" in check(option, "--sandbox=none", *model.options)
    assert "--tests" in check("--save-tests=saved")
    assert not server.requests


@pytest.mark.parametrize(
    ("near", "path"),
    [
        ("tests/shop/tests.py", "tests/shop/test_issue.py"),
        ("shop/basket_test.py", "shop/issue_test.py"),
        ("shop/basket.py", "tests/test_issue.py"),
        ("shop/basket.go", "shop/issue_test.go"),
        ("src/basket.spec.ts", "src/issue.spec.ts"),
        ("basket.js", "tests/issue.test.js"),
        ("shop/src/basket/mod.rs", "shop/tests/issue.rs"),
    ],
)
def test_a_new_file_is_named_as_the_project_names_them(near, path):
    assert language_of(near).new_test_path(near, "issue") == path
