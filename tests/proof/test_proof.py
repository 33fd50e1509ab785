"""Verdicts on real repositories. `test_checks.py` has the rules without the processes."""

import json
import random
import venv

import pytest

from pytest_patchverdict.proof.checks._fix import FLAWS
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff, write_files
from tests.proof.conftest import (
    EXISTING,
    FILES,
    LOADS,
    NEW_TESTS,
    OLD_TESTS,
    SHOWN,
    SNIPPET,
    UNEDITED,
    WITH_PYTEST,
    WITH_TEST,
    changing,
    counting,
    rewrite,
)

GOOD = FIX + WITH_TEST
BREAKING = rewrite("return sum(prices) or None")
IMPORT = "from shop.basket import total\n\n\n"
EMPTY = "tests/test_basket.py::test_empty"


def adding(test):
    return diff("tests/test_basket.py", OLD_TESTS, f"{OLD_TESTS}\n\n{test}\n")


def basket(text):
    return diff("shop/basket.py", BUGGY, text)


VERDICTS = {
    "a fix and its test": (GOOD, "accept", {SHOWN: "shows"}, []),
    "empty": ("", "reject", {LOADS: "rejects"}, []),
    "scratch": (diff("reproduce.py", None, "print(1)\n"), "reject", {LOADS: "rejects"}, []),
    "does not apply": (FIX.replace("[:-1]", "[9]"), "reject", {LOADS: "rejects"}, []),
    "does not parse": (rewrite("return sum(("), "reject", {LOADS: "rejects"}, []),
    "does not load": (basket(f"{FIXED}1 / 0\n"), "reject", {LOADS: "rejects"}, []),
    "its test fails": (WITH_TEST, "reject", {SHOWN: "rejects"}, ["own_tests_fail"]),
    "breaks a test": (BREAKING + WITH_TEST, "reject", {EXISTING: "rejects"}, ["tests_broken"]),
    "no test": (FIX, "review", {SHOWN: "lacks"}, []),
    "idle test": (
        FIX + adding("def test_it(): total([1])"),
        "review",
        {SHOWN: "lacks"},
        ["vacuous_test"],
    ),
    "only a test": (adding("def test_it(): assert not total([0])"), "review", {SHOWN: "lacks"}, []),
    "only a document": (diff("README.md", None, "# Shop\n"), "review", {SHOWN: "lacks"}, []),
    "imports an absent package": (
        basket(f"import absent_package\n{FIXED}") + WITH_TEST,
        "review",
        {LOADS: "holds"},
        [],
    ),
    "requires an absent package": (
        GOOD + diff("requirements.txt", None, "absent-package>=2\n"),
        "review",
        {LOADS: "holds"},
        [],
    ),
    "a new module does not load": (
        GOOD + diff("shop/till.py", None, "from shop.basket import absent\n"),
        "review",
        {LOADS: "holds"},
        [],
    ),
    "its test wants a service": (
        FIX + adding("def test_it(): raise OSError(111, 'Connection refused')"),
        "review",
        {SHOWN: "holds"},
        [],
    ),
    "a test fails by the clock": (
        rewrite("assert prices, 'took too long: 5.1s'\nreturn sum(prices)") + WITH_TEST,
        "review",
        {EXISTING: "holds"},
        [],
    ),
}


@pytest.mark.parametrize(("patch", "verdict", "effects", "codes"), VERDICTS.values(), ids=VERDICTS)
def test_verdicts(prove, patch, verdict, effects, codes):
    proof = prove(patch)
    assert proof.verdict == verdict and effects.items() <= proof.effects.items(), proof
    assert [
        code for code in proof.codes if code not in ("no_source_change", "scratch_files")
    ] == codes


def test_a_test_that_passes_only_as_edited_or_is_removed_needs_a_look(prove):
    loosened = NEW_TESTS.replace("total([]) == 0", "total([]) in (0, None)")
    renamed = {"tests/test_basket.py": None, "tests/test_new.py": loosened}
    for changes in ({"tests/test_basket.py": loosened}, renamed):
        proof = prove(BREAKING + changing(FILES, changes))
        assert (proof.verdict, proof.effects[UNEDITED], proof.tests) == ("review", "holds", [EMPTY])


def test_a_break_far_from_the_change_is_found_and_an_old_failure_is_not_counted(prove, project):
    far = IMPORT + "def test_far(): assert total([5]) == 0\ndef test_old(): assert False\n"
    proof = prove(GOOD, at=project(FILES | {"tests/test_till.py": far}))
    assert (proof.verdict, proof.tests) == ("reject", ["tests/test_till.py::test_far"])
    assert [(x.path, x.line) for x in proof.row.findings] == [("tests/test_till.py", 4)]


@pytest.mark.parametrize(("module", "verdict"), [("till", "review"), ("door", "accept")])
def test_a_file_that_lacks_a_package_holds_up_only_the_code_that_it_tests(
    prove, project, module, verdict
):
    never = f"import an_extra\nimport shop.{module}\n\n\ndef test_it(): pass\n"
    files = FILES | {"shop/till.py": "OPEN = 0\n", "shop/door.py": "", "tests/test_extra.py": never}
    proof = prove(GOOD + changing(files, {"shop/till.py": "OPEN = 1\n"}), at=project(files))
    assert proof.verdict == verdict, proof


@pytest.mark.parametrize(
    ("user", "rates"),
    [("from shop.rates import (\n    TAX,\n)\n", "VAT = 1\n"), ("from . import rates\n", None)],
)
def test_an_untested_module_must_still_find_what_it_imports(prove, project, user, rates):
    files = FILES | {"shop/rates.py": "TAX = 1\n", "shop/till.py": user}
    proof = prove(GOOD + changing(files, {"shop/rates.py": rates}), at=project(files))
    assert proof.effects[LOADS] == "rejects" and "shop/till.py" in proof.reason


def test_an_expected_failure_that_now_fails_the_suite_needs_a_look(prove, project):
    known = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_known(): assert total([5])\n"
    proof = prove(GOOD, at=project(FILES | {"tests/test_till.py": IMPORT + known}), **WITH_PYTEST)
    assert (proof.verdict, proof.effects[EXISTING]) == ("review", "holds")


def test_a_test_that_failed_all_along_can_show_the_fix(prove, project):
    files = FILES | {"tests/test_till.py": IMPORT + "def test_it(): assert total([5]) == 5\n"}
    assert prove(FIX, at=project(files)).verdict == "accept"


def test_a_failure_that_does_not_repeat_is_not_laid_on_the_patch(prove, project, tmp_path):
    at = project(FILES | {"tests/test_coin.py": counting(tmp_path, "f" + "p" * 20)})
    proof = prove(GOOD, at=at, sandbox="none")
    assert proof.verdict == "accept" and "test_coin" in proof.checks[EXISTING].items[0].text


def test_a_test_that_fails_before_by_chance_shows_nothing(prove, tmp_path):
    patch = FIX + diff("tests/test_coin.py", None, counting(tmp_path, "pf" + "p" * 20))
    proof = prove(patch, sandbox="none")
    assert proof.verdict == "review" and FLAWS["flaky"] in proof.reason


def test_a_test_whose_name_changes_with_each_run_hides_no_vacuous_one(prove, project):
    dated = "import pytest, time\n@pytest.mark.parametrize('now', [time.time()])\n"
    files = FILES | {"tests/test_basket.py": f"{dated}def test_dated(now): pass\n"}
    idle = {"tests/test_basket.py": files["tests/test_basket.py"] + "def test_idle(): pass\n"}
    proof = prove(FIX + changing(files, idle), at=project(files), **WITH_PYTEST)
    assert (proof.codes, proof.effects) == (["vacuous_test"], {SHOWN: "lacks"})


def test_a_snippet_that_still_fails_holds_up_a_partial_fix(prove):
    issue = "ZeroDivisionError:\n```python\nfrom shop.basket import total\n1 / total([5])\n```"
    partial = prove(rewrite("return sum(prices) * (len(prices) > 1)") + WITH_TEST, issue=issue)
    assert (partial.verdict, partial.codes) == ("review", ["issue_reproduces"])
    whole = prove(GOOD, issue=issue)
    assert (whole.verdict, whole.checks[SNIPPET].outcome) == ("accept", "passed")


def test_a_hunk_that_no_test_runs_is_named(prove, project):
    rest = "\n" * 10 + "def tax():\n    return {0}\n" + "\n" * 10 + "# {0}\n"
    files = FILES | {"shop/basket.py": BUGGY + rest.format(1)}
    patch = changing(files, {"shop/basket.py": FIXED + rest.format(2)})
    proof = prove(patch + WITH_TEST, at=project(files))
    found = [(x.code, x.place) for x in proof.row.findings]
    assert (proof.verdict, found) == ("accept", [("untested_change", "shop/basket.py:14")])


@pytest.mark.parametrize(("slow", "effect"), [("till", "limits"), ("basket_more", "holds")])
def test_only_the_changed_codes_tests_must_fit(prove, project, monkeypatch, slow, effect):
    monkeypatch.setattr("pytest_patchverdict.proof._suite.SHORT_SECONDS", 8)
    path, text = f"tests/test_{slow}.py", "import time\ndef test_it(): time.sleep(300)\n"
    proof = prove(GOOD, at=project(FILES | {path: text}), budget=4)
    assert proof.effects == {SHOWN: "shows", EXISTING: effect}, proof


def test_a_time_limit_that_has_passed_proves_nothing(prove):
    proof = prove(BREAKING + WITH_TEST, timeout=0.001)
    assert proof.verdict == "review" and proof.checks[LOADS].outcome == "unknown"
    assert proof.checks[EXISTING].outcome == "unknown"


def test_check_proves_the_working_tree_with_no_other_option(patchverdict, checkout, monkeypatch):
    files = {"shop/basket.py": FIXED, "tests/test_basket.py": NEW_TESTS, "../issue.md": ISSUE}
    write_files(checkout.repository, files)
    monkeypatch.chdir(checkout.repository)
    status, printed = patchverdict("check", "--issue=../issue.md", "--prove", "--json")
    report = json.JSONDecoder().raw_decode(printed)[0]
    assert (status, report["verdict"], report["proof"][0]["outcome"]) == (0, "accept", "passed")


def test_an_ignored_folder_is_lent_only_if_it_is_named_as_generated(prove, project):
    looks = "import os\ndef test_it():\n    assert os.path.exists('shop/gen/rates.py')\n"
    looks += "    assert not os.path.exists('keygen')\n"
    at = project(FILES | {".gitignore": "gen/\nkeygen/\n"})
    write_files(at.repository, {"shop/gen/rates.py": "TAX = 1\n", "keygen/key.py": "KEY = 1\n"})
    proof = prove(GOOD + diff("tests/test_looks.py", None, looks), at=at)
    assert proof.verdict == "accept", proof


def test_a_verdict_is_the_same_with_a_warm_cache_and_with_none(
    prove, checkout, monkeypatch, tmp_path
):
    """Two of the patches are of one size, so that a file's size and age cannot tell them apart."""
    dice = random.Random(21)
    bodies = ["sum(prices[0:])", "sum(prices[1:])"]
    patches = [rewrite(f"return {body}") + WITH_TEST for body in bodies]
    patches.append(GOOD + diff("shop/till.py", None, "OPEN = 1\n"))
    patches.append(basket(f"import shop.till\n{FIXED}") + WITH_TEST)  # which it does not bring

    def outcome(patch):
        proof = prove(patch)
        return proof.verdict, proof.codes, proof.checks

    warm = [(patch, outcome(patch)) for patch in [*dice.sample(patches, 4), *patches]]
    cold = {}
    for number, patch in enumerate(patches):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache{number}"))
        cold[patch] = outcome(patch)
    assert [seen for _, seen in warm] == [cold[patch] for patch, _ in warm]
    assert {verdict for verdict, _, _ in cold.values()} >= {"accept", "reject"}


def test_an_accept_does_not_outlive_a_changed_dependency(prove, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    patch, verdicts = rewrite("import sums\nreturn sums.add(prices)") + WITH_TEST, []
    for function in ("sum", "len"):
        write_files(packages, {"sums.py": f"add = {function}\n"})
        verdicts.append(prove(patch, python=str(tmp_path / "venv/bin/python")).verdict)
    assert verdicts == ["accept", "reject"]
