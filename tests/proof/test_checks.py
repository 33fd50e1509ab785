"""Each check, on observations that are written out here. Nothing is run."""

import pytest

from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof import (
    Comparison,
    Independent,
    Job,
    Observations,
    Run,
    TestResult,
    check_findings,
    checks_of,
    group_of,
)
from pytest_patchverdict.proof._observations import CheckerRun, Place
from pytest_patchverdict.proof.checks._existing import check_existing
from pytest_patchverdict.proof.checks._fix import FLAWS, check_fix
from pytest_patchverdict.proof.checks._independent import check_independent
from pytest_patchverdict.proof.checks._loading import check_loading
from pytest_patchverdict.proof.checks._outcomes import meanings
from pytest_patchverdict.proof.checks._snippet import check_snippets
from pytest_patchverdict.proof.checks._static import check_static
from pytest_patchverdict.proof.checks._tested import check_tested
from pytest_patchverdict.proof.checks._unedited import check_unedited
from pytest_patchverdict.verdict import by_checks

SOURCE, NEAR_FILE, FAR_FILE, NEW_FILE = "shop/a.py", "test_a.py", "test_far.py", "test_new.py"
KEPT, NEAR, FAR, NEW = "test_a.py::kept", "test_a.py::it", "test_far.py::it", "test_new.py::it"

PASSED, SKIPPED, LISTED = TestResult("passed"), TestResult("skipped"), TestResult("listed")
FAILED = TestResult("failed", "assertion", "1 != 3", frames=("test_far.py:7", "shop/a.py:2"))
UNLOADED = TestResult("failed", "load", "ImportError: a")
UNPARSED = TestResult("failed", "syntax", "SyntaxError")
HUNG, LACKING, FLAKY, SPOILT = (
    TestResult("unknown", cause, cause) for cause in ("timeout", "environment", "flaky", "order")
)
EXITED = TestResult("passed", by_status=True)


def ran(tests, **more):
    """A test that is None was not met, though its file ran to the end."""
    met = {test: result for test, result in tests.items() if result}
    return Run(tests=met, finished=set(map(group_of, tests)), **more)


def loading(before, after):
    return Comparison(
        before=ran({f"{SOURCE}::loads": before}), after=ran({f"{SOURCE}::loads": after})
    )


def observed(was=(), now=(), **changes):
    """A proven fix with one new test, but for these outcomes and changes."""
    old = dict.fromkeys((KEPT, NEAR, FAR), PASSED)
    patched = ran(old | {NEW: PASSED} | dict(now))
    fields = {
        "applied": True,
        "source": [SOURCE],
        "code": [SOURCE],
        "near": [NEAR_FILE],
        "own": [NEW_FILE],
        "new": [NEW_FILE],
        "written": {NEW},
        "loads": loading(None, PASSED),
        "base": ran(old | dict(was)),
        "patched": patched,
        "unedited": patched,
        "without_fix": ran({NEW: FAILED}),
        "shown_by": [NEW],
    }
    return Observations(**fields | changes)


def gist(checked):
    return checked and (checked.check.outcome, checked.check.effect)


def verdict(seen):
    return by_checks([each.check for each in checks_of(seen)]).verdict


TICKED, UNKNOWN = ("passed", None), ("unknown", None)
REJECTS, HOLDS, UNSURE = ("failed", "rejects"), ("failed", "holds"), ("unknown", "holds")
SHOWS, LACKS = ("passed", "shows"), ("unknown", "lacks")


@pytest.mark.parametrize(
    ("test", "was", "now", "meaning", "expected"),
    [
        (FAR, LISTED, PASSED, "passed", "accept"),
        (FAR, FAILED, PASSED, "passed", "accept"),
        (FAR, PASSED, FAILED, "broken", "reject"),
        *((FAR, PASSED, x, "doubtful", "review") for x in (SKIPPED, None, HUNG, LACKING, SPOILT)),
        (FAR, LISTED, FAILED, "doubtful", "review"),  # there was no time to run it before
        (FAR, SKIPPED, FAILED, "doubtful", "review"),
        (FAR, PASSED, FLAKY, "flaky", "accept"),
        (FAR, FLAKY, FAILED, "flaky", "accept"),
        *((NEAR, x, x, "as before", "accept") for x in (FAILED, SKIPPED)),
        (FAR, LACKING, LACKING, "as before", "accept"),
        (NEAR, LACKING, LACKING, "cannot run", "review"),
        (NEAR, LACKING, FAILED, "doubtful", "review"),
        (NEAR, LISTED, HUNG, "cannot run", "review"),
        (FAR, SKIPPED, None, None, "accept"),
    ],
)
def test_what_an_old_tests_outcome_means(test, was, now, meaning, expected):
    seen = observed({test: was}, {test: now})
    found = [name for name, tests in meanings(seen, seen.patched).items() if test in tests]
    assert (found, verdict(seen)) == ([meaning] if meaning else [], expected)


def test_a_broken_test_is_placed_at_its_own_line():
    check, (finding,) = check_existing(observed(now={FAR: FAILED}))
    assert (finding.code, finding.path, finding.line) == ("tests_broken", FAR_FILE, 7)
    assert [item.test for item in check.items] == [FAR]


def test_a_file_that_no_longer_loads_stands_for_its_tests():
    seen = observed(now={KEPT: None, NEAR: None, NEAR_FILE: UNLOADED})
    assert meanings(seen, seen.patched)["broken"] == [NEAR_FILE]


def test_a_new_file_that_fails_to_load_as_the_old_ones_did_does_not_reject():
    now = {NEW: None, NEW_FILE: UNLOADED, FAR: None, FAR_FILE: UNLOADED}
    assert verdict(observed({FAR: None, FAR_FILE: UNLOADED}, now)) == "review"
    assert verdict(observed(now={NEW: None, NEW_FILE: UNLOADED})) == "reject"


def test_a_renamed_parameter_is_no_missing_test_but_a_lost_one_is():
    was, renamed = {f"{FAR}[{n}]": PASSED for n in "12"}, {f"{FAR}[{n}]": PASSED for n in "34"}
    assert verdict(observed(was, renamed)) == "accept"
    assert verdict(observed(was, {f"{FAR}[1]": PASSED})) == "review"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, TICKED),
        ({"now": {FAR: FAILED}, "unfit": "a package is absent"}, UNSURE),
        ({"now": {FAR: EXITED}}, TICKED),
        ({"now": {FAR: EXITED}, "adds_exit": True}, UNSURE),
        ({"was": {FAR: LACKING}, "now": {FAR: LACKING}, "reaching": [FAR]}, UNSURE),
        ({"left_out": {FAR_FILE: "time"}, "out_of_time": {FAR_FILE}}, ("passed", "limits")),
        ({"left_out": {NEAR_FILE: "time"}, "out_of_time": {NEAR_FILE}}, UNSURE),
        ({"left_out": {FAR_FILE: "the runner stopped"}}, UNSURE),
        ({"base": Run(), "patched": ran({NEW: PASSED})}, UNKNOWN),
    ],
)
def test_existing_tests(changes, expected):
    assert gist(check_existing(observed(**changes))) == expected


@pytest.mark.parametrize(
    ("changes", "expected", "codes"),
    [
        ({"shown_by": [NEW]}, SHOWS, []),
        ({"now": {NEW: FAILED}}, REJECTS, ["own_tests_fail"]),
        ({"now": {f"{NEW}2": FAILED}, "shown_by": [NEW]}, REJECTS, ["own_tests_fail"]),
        ({"now": {NEW: FAILED}, "unfit": "a package is absent"}, UNSURE, []),
        *(({"now": {NEW: result}}, UNSURE, []) for result in (LACKING, HUNG, SPOILT)),
        *(({"now": {NEW: result}}, LACKS, []) for result in (SKIPPED, FLAKY)),
        ({"without_fix": ran({NEW: PASSED})}, ("failed", "lacks"), ["vacuous_test"]),
        ({"without_fix": Run(problem="time")}, LACKS, []),
        ({"without_fix": ran({NEW: PASSED}), "source": []}, LACKS, []),
        ({"patched": Run(problem="no runner"), "unedited": Run()}, LACKS, []),
    ],
)
def test_the_fix(changes, expected, codes):
    checked = check_fix(observed(**{"shown_by": []} | changes))
    assert (gist(checked), [finding.code for finding in checked.findings]) == (expected, codes)


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flawed_test_is_named_and_not_called_vacuous(flaw):
    check, findings = check_fix(observed(shown_by=[], flaws={NEW: flaw}))
    assert f"{NEW} {FLAWS[flaw]}" in check.reason and (check.effect, findings) == ("lacks", ())


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, TICKED),
        ({"applied": False}, REJECTS),
        ({"is_empty": True}, REJECTS),
        ({"applied": None, "problem": "no space left"}, UNSURE),
        ({"loads": loading(PASSED, UNLOADED)}, REJECTS),
        ({"loads": loading(PASSED, UNLOADED), "unfit": "a package is absent"}, UNSURE),
        ({"loads": loading(PASSED, UNPARSED), "unfit": "a package is absent"}, REJECTS),
        ({"loads": loading(PASSED, LACKING)}, UNSURE),
        ({"loads": loading(None, UNLOADED)}, UNSURE),
        ({"loads": loading(None, UNPARSED)}, REJECTS),
        ({"loads": loading(UNLOADED, UNLOADED)}, UNKNOWN),
        ({"code": [SOURCE, "shop/sums.c"]}, UNKNOWN),
        ({"loads": Comparison(after=Run(problem="time"))}, UNKNOWN),
    ],
)
def test_loading(changes, expected):
    assert gist(check_loading(observed(**changes))) == expected


@pytest.mark.parametrize("changes", [{"problem": "no space"}, {"loads": loading(PASSED, UNPARSED)}])
def test_nothing_else_is_ticked_where_nothing_else_ran(changes):
    assert len(list(checks_of(observed(**changes)))) == 1


EDITS = {"own": [NEAR_FILE, NEW_FILE], "edited_tests": [NEAR_FILE]}


@pytest.mark.parametrize(
    ("unedited", "changes", "expected"),
    [
        ({KEPT: PASSED, NEAR: PASSED}, {}, None),
        ({KEPT: PASSED, NEAR: PASSED}, EDITS, TICKED),
        *(({KEPT: PASSED, NEAR: x}, EDITS, HOLDS) for x in (FAILED, SKIPPED, None, HUNG)),
        ({FAR: FAILED}, {"harness": ["conftest.py"]}, HOLDS),
        ({FAR: FAILED}, {"now": {FAR: FAILED}}, None),  # the other check has said so
        ({KEPT: PASSED, NEAR: FAILED}, EDITS | {"was": {NEAR: SKIPPED}}, TICKED),  # a strict xfail
        ({}, EDITS, UNSURE),
        ({FAR: PASSED}, {"edited_tests": ["data.txt"]}, UNKNOWN),
    ],
)
def test_unedited_tests(unedited, changes, expected):
    assert gist(check_unedited(observed(unedited=ran(unedited), **changes))) == expected


def given(was, now, file="given.py", **more):
    test = f"{file}::it"
    return Independent(file=file, before=ran({test: was}), after=ran({test: now}), **more)


def raising(error):
    return TestResult("failed", "exception", error)


TYPO = raising("NameError: totl")
LACKS_A_NAME = {
    raising("TypeError: total() got an unexpected keyword argument 'start'"): HOLDS,
    raising("TypeError: total() got an unexpected keyword argument 'strat'"): SHOWS,
    raising("AttributeError: 'int' object has no attribute 'quantize'"): HOLDS,
}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (None, None),
        ([], UNKNOWN),
        ([given(FAILED, PASSED)], SHOWS),
        ([given(PASSED, PASSED)], LACKS),
        ([given(FAILED, PASSED, flaws={"given.py::it": "reads source"})], LACKS),
        ([given(FAILED, PASSED), given(TYPO, TYPO)], SHOWS),
        ([given(FAILED, PASSED), given(TYPO, TYPO, "other.py")], UNSURE),
        ([given(FAILED, PASSED), given(None, None, "other.py", problem="no test")], UNSURE),
        ([given(FAILED, PASSED), given(FAILED, FAILED)], HOLDS),
        *(([given(was, SKIPPED)], HOLDS) for was in (PASSED, FAILED)),
        ([given(PASSED, FAILED)], HOLDS),
        *(([given(FAILED, PASSED), given(x, x)], y) for x, y in LACKS_A_NAME.items()),
    ],
)
def test_independent_tests(rows, expected):
    seen = observed(independent=rows, issue="total() should take start.")
    assert gist(check_independent(seen)) == expected


def printing(output):
    return TestResult("passed", output=output)


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        (raising("KeyError: 0"), PASSED, TICKED),
        (raising("KeyError: 0"), raising("KeyError: 0"), HOLDS),
        (raising("KeyError: 0"), raising("TypeError: 0"), UNKNOWN),
        (raising("KeyError: 0"), HUNG, UNKNOWN),
        (TYPO, TYPO, UNKNOWN),
        (printing("total: none"), printing("total: none"), HOLDS),
        (printing("total: three"), printing("total: three"), UNKNOWN),
        (printing("total: none"), printing("total: three"), TICKED),
    ],
)
def test_the_issues_snippet(was, now, expected):
    issue = "It raises KeyError, or prints total: none. I expected total: three."
    runs = {"before": ran({"a::1": was}), "after": ran({"a::1": now})}
    seen = observed(issue=issue, snippets=[Comparison(job=Job(kind="snippet"), **runs)])
    assert gist(check_snippets(seen)) == expected


@pytest.mark.parametrize(
    ("fields", "expected", "places"),
    [
        ({}, TICKED, []),
        ({"new_errors": [(Place(SOURCE, 2), "E1"), (None, "E2")]}, HOLDS, ["shop/a.py:2", "lint"]),
        ({"problem": "not installed"}, UNKNOWN, []),
        ({"problem": "not installed", "is_needed": True}, UNSURE, []),
    ],
)
def test_type_checkers_and_linters(fields, expected, places):
    checked = check_static(observed(checkers=[CheckerRun(name="lint", **fields)]))
    assert (gist(checked), [finding.place for finding in checked.findings]) == (expected, places)


def test_a_hunk_that_no_test_runs_is_named_and_changes_no_verdict():
    seen = observed(reached={Place(SOURCE, n): x for n, x in enumerate((True, False, None), 1)})
    assert [finding.line for finding in check_tested(seen).findings] == [2]
    assert verdict(seen) == "accept"
    assert check_tested(observed(reached={Place(SOURCE, 1): None})) is None


@pytest.mark.parametrize(
    ("code", "effect"),
    [("tests_weakened", "holds"), ("untested_change", None), ("malformed_patch", None)],
)
def test_findings(code, effect):
    assert check_findings([Finding(code=code, message="")]).effect == effect
