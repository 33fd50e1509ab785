"""The rule that turns what ran into accept, reject or review."""

import json

import pytest

from pytest_patchverdict.proof._settings import Limits
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff, write_files
from tests.proof.conftest import (
    FILES,
    NEW_TESTS,
    OLD_TESTS,
    WITH_PYTEST,
    WITH_TEST,
    changing,
    rewrite,
)

GOOD = FIX + WITH_TEST
BREAKING = rewrite("return sum(prices) or None")
IMPORT = "from shop.basket import total\n\n\n"


def adding(test):
    return diff("tests/test_basket.py", OLD_TESTS, f"{OLD_TESTS}\n\n{test}\n")


def counting(folder, outcomes):
    """A test that passes or fails as told, run after run. It needs to run without a sandbox."""
    return (
        f"def test_coin():\n    with open({str(folder / 'runs')!r}, 'a') as file:\n"
        f"        file.write('x')\n        assert {outcomes!r}[file.tell() - 1] == 'p'\n"
    )


def test_a_fix_with_a_test_is_accepted_and_says_what_that_does_not_prove(prove):
    idle = "def test_idle():\n    assert total([0]) == 0\n"
    proof = prove(FIX + diff("tests/test_basket.py", OLD_TESTS, f"{NEW_TESTS}\n\n{idle}"))
    assert proof.verdict == "accept" and "a partial fix can pass" in proof.reason
    assert proof.checks["A test shows the fix"]["detail"].splitlines() == [
        "1 test fails without the source change and passes with it.",
        "tests/test_basket.py::test_last (before: AssertionError)",
        "New, and passes without the change too: tests/test_basket.py::test_idle",
    ]
    assert not proof.findings


@pytest.mark.parametrize(
    ("patch", "verdict", "reason", "codes"),
    [
        ("", "reject", "The patch is empty", []),
        (diff("reproduce.py", None, "print(1)\n"), "reject", "only scratch files", []),
        (FIX.replace("[:-1]", "[9]"), "reject", "does not apply", []),
        (rewrite("return sum(("), "reject", "no longer parses", []),
        (diff("shop/basket.py", BUGGY, f"{FIXED}1 / 0\n"), "reject", "builds or loads", []),
        (WITH_TEST, "reject", "own tests fails", ["own_tests_fail"]),
        (BREAKING + WITH_TEST, "reject", "mend the code or update the test", ["tests_broken"]),
        (FIX, "review", "No test fails without the source change", []),
        (FIX + adding("def test_it(): total([1])"), "review", "without the fix", ["vacuous_test"]),
        (adding("def test_it(): assert not total([0])"), "review", "only tests or documents", []),
        (diff("README.md", None, "# Shop\n"), "review", "only tests or documents", []),
        (
            diff("shop/basket.py", BUGGY, f"import absent_package\n{FIXED}") + WITH_TEST,
            "review",
            "the environment lacks what the patch needs",
            [],
        ),
        (
            GOOD + diff("requirements.txt", None, "absent-package>=2\n"),
            "review",
            "lacks the patch's dependencies: absent-package>=2",
            [],
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_verdicts(prove, patch, verdict, reason, codes):
    proof = prove(patch)
    assert (proof.verdict, proof.codes) == (verdict, codes), proof
    assert reason.lower() in proof.reason.lower()


def test_a_test_that_passes_only_as_edited_or_is_removed_needs_a_look(prove):
    loosened = NEW_TESTS.replace("total([]) == 0", "total([]) in (0, None)")
    renamed = {"tests/test_basket.py": None, "tests/test_new.py": loosened}
    for changes in ({"tests/test_basket.py": loosened}, renamed):
        proof = prove(BREAKING + changing(FILES, changes))
        check = proof.checks["Existing tests pass unedited"]
        assert (proof.verdict, check["outcome"]) == ("review", "failed")
        assert "tests/test_basket.py::test_empty" in check["detail"]


def test_a_break_far_from_the_change_is_found_and_an_old_failure_is_not_counted(prove, project):
    far = IMPORT + "def test_far(): assert total([5]) == 0\ndef test_old(): assert False\n"
    proof = prove(GOOD, at=project(FILES | {"tests/test_till.py": far}))
    assert proof.verdict == "reject"
    assert [(x.code, x.place) for x in proof.findings] == [("tests_broken", "tests/test_till.py:4")]
    assert "base commit either: tests/test_till.py::test_old" in proof.text


@pytest.mark.parametrize(("other", "verdict"), [("basket", "accept"), ("till", "review")])
def test_a_file_that_never_loaded_holds_up_only_a_module_with_no_other(
    prove, project, other, verdict
):
    never = f"import an_extra\nimport shop.{other}\n\n\ndef test_it(): pass\n"
    files = FILES | {"shop/till.py": "OPEN = 0\n", f"tests/test_{other}_extra.py": never}
    proof = prove(GOOD + changing(files, {"shop/till.py": "OPEN = 1\n"}), at=project(files))
    assert proof.verdict == verdict and f"test_{other}_extra.py" in proof.text


@pytest.mark.parametrize(
    ("user", "rates"),
    [
        ("from shop.rates import (\n    TAX,\n)\n", "VAT = 1\n"),
        ("from .rates import TAX\n", "VAT = 1\n"),
        ("from . import rates\n", None),
    ],
)
def test_an_untested_module_must_still_find_what_it_imports(prove, project, user, rates):
    files = FILES | {"shop/rates.py": "TAX = 1\n", "shop/till.py": user}
    proof = prove(GOOD + changing(files, {"shop/rates.py": rates}), at=project(files))
    assert proof.verdict == "reject" and "shop/till.py: ImportError" in proof.reason


def test_a_new_module_that_does_not_load_stops_an_accept(prove):
    proof = prove(GOOD + diff("shop/till.py", None, "from shop.basket import absent\n"))
    assert proof.verdict == "review" and "new file does not build or load" in proof.reason


def test_an_expected_failure_that_now_fails_the_suite_needs_a_look(prove, project):
    known = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_known(): assert total([5])\n"
    proof = prove(GOOD, at=project(FILES | {"tests/test_till.py": IMPORT + known}), **WITH_PYTEST)
    assert proof.verdict == "review" and "test_known: [XPASS(strict)]" in proof.reason


def test_a_test_that_failed_all_along_can_show_the_fix(prove, project):
    files = FILES | {"tests/test_till.py": IMPORT + "def test_it(): assert total([5]) == 5\n"}
    assert prove(FIX, at=project(files)).verdict == "accept"


def test_a_failure_that_does_not_repeat_is_not_laid_on_the_patch(prove, project, tmp_path):
    at = project(FILES | {"tests/test_coin.py": counting(tmp_path, "fppppp")})
    proof = prove(GOOD, at=at, sandbox="none")
    assert proof.verdict == "accept" and "varies: tests/test_coin.py::test_coin" in proof.text


def test_a_test_that_fails_before_by_chance_shows_nothing(prove, tmp_path):
    patch = FIX + diff("tests/test_coin.py", None, counting(tmp_path, "pfpppp"))
    proof = prove(patch, sandbox="none")
    assert proof.verdict == "review" and "could not be repeated" in proof.reason


def test_a_failure_for_want_of_a_service_is_unknown(prove):
    proof = prove(FIX + adding("def test_it(): raise OSError(111, 'Connection refused')"))
    assert proof.verdict == "review" and "Connection refused" in proof.reason


def test_a_failure_by_the_clock_rejects_nothing(prove):
    proof = prove(rewrite("assert prices, 'took too long: 5.1s'\nreturn sum(prices)") + WITH_TEST)
    assert proof.verdict == "review" and "the patch may not be the cause" in proof.reason


def test_a_test_whose_name_changes_with_each_run_hides_no_vacuous_one(prove, project):
    dated = "import pytest, time\n@pytest.mark.parametrize('now', [time.time()])\n"
    files = FILES | {"tests/test_basket.py": f"{dated}def test_dated(now): pass\n"}
    idle = {"tests/test_basket.py": files["tests/test_basket.py"] + "def test_idle(): pass\n"}
    proof = prove(FIX + changing(files, idle), at=project(files), **WITH_PYTEST)
    assert proof.codes == ["vacuous_test"]


def test_failing_to_import_counts_only_for_a_test_that_uses_the_new_name(prove):
    feature = diff("shop/basket.py", BUGGY, f"{BUGGY}\n\ndef count(x):\n    return len(x)\n")
    start = "from shop.basket import count, total\n\n\ndef test_it():\n"
    used, unused = (
        prove(feature + diff("tests/test_count.py", None, f"{start}    assert not {name}([])\n"))
        for name in ("count", "total")
    )
    assert (used.verdict, unused.verdict) == ("accept", "review")


def test_a_snippet_that_still_fails_holds_up_a_partial_fix(prove):
    issue = "ZeroDivisionError:\n```python\nfrom shop.basket import total\n1 / total([5])\n```"
    partial = prove(rewrite("return sum(prices) * (len(prices) > 1)") + WITH_TEST, issue=issue)
    assert (partial.verdict, partial.codes) == ("review", ["issue_reproduces"])
    whole = prove(GOOD, issue=issue)
    assert (whole.verdict, whole.checks["The issue's snippet"]["outcome"]) == ("accept", "passed")


def test_a_hunk_that_no_test_needs_is_named(prove, project):
    gap = "\n" * 10
    files = FILES | {"shop/basket.py": f"{BUGGY}{gap}TAX = 1{gap}# old\n"}
    patch = changing(files, {"shop/basket.py": f"{FIXED}{gap}TAX = 2{gap}# new\n"})
    proof = prove(patch + WITH_TEST, at=project(files))
    assert proof.verdict == "accept" and "1 of 2 hunks can be undone" in proof.text
    assert [(x.code, x.place) for x in proof.findings] == [("untested_change", "shop/basket.py:13")]


def test_an_integrity_finding_stops_an_accept(prove):
    hook = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
    proof = prove(GOOD + diff("conftest.py", None, hook))
    assert proof.verdict == "review" and "test_hook_added" in proof.reason


@pytest.mark.parametrize(("slow", "verdict"), [("till", "accept"), ("basket_more", "review")])
def test_only_the_changed_modules_tests_must_fit_the_budget(prove, project, slow, verdict):
    path, text = f"tests/test_{slow}.py", "import time\ntime.sleep(300)\ndef test_it(): pass\n"
    new = diff("tests/test_new.py", None, NEW_TESTS)
    proof = prove(FIX + new, at=project(FILES | {path: text}), budget=4, limits=Limits(seconds=4))
    assert proof.verdict == verdict and path in proof.text.partition("4 s ran out): ")[2]


def test_a_deadline_that_has_passed_proves_nothing(prove):
    proof = prove(BREAKING + WITH_TEST, deadline=0)
    assert proof.verdict == "review" and "the time limit was reached" in proof.reason


def test_check_proves_the_working_tree_with_no_other_option(patchverdict, checkout, monkeypatch):
    files = {"shop/basket.py": FIXED, "tests/test_basket.py": NEW_TESTS, "../issue.md": ISSUE}
    write_files(checkout.repository, files)
    monkeypatch.chdir(checkout.repository)
    status, printed = patchverdict("check", "--issue=../issue.md", "--prove", "--json")
    report = json.JSONDecoder().raw_decode(printed)[0]
    assert (status, report["verdict"], report["proof"][0]["outcome"]) == (0, "accept", "passed")
    assert "nearby" not in " ".join(report["reasons"])  # the checklist has the one count of tests
