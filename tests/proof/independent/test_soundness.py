import pytest
from pytest_patchverdict.proof._types import JobResult, TestResult

from pytest_patchverdict.proof.independent._runs import IndependentRun
from pytest_patchverdict.proof.independent._soundness import outcomes

ISSUE = "total([]) gives `IndexError: pop from empty list`. Also, add a `tax` argument to it."
TEST = "tests/test_a.py::Totals::test_it"
PASSED = TestResult("passed")
WRONG = TestResult("failed", "assertion", "AssertionError: 1 != 3")


def raised(error, *inside, cause="exception"):
    return TestResult("failed", cause, error, frames=("tests/test_a.py:5", *inside))


TYPO = raised("NameError: name 'totl' is not defined")
NO_TABLE = "OperationalError: no such table: prices"


def standing(before, after, *, another=None, before_as=TEST):
    results = {"ours": after, "other": another or after}
    run = IndependentRun(
        name="row",
        before=JobResult(tests={before_as: before}),
        after={tree: JobResult(tests={TEST: result}) for tree, result in results.items()},
    )
    (outcome,) = outcomes([run], "ours", ISSUE, ["shop/basket.py"])
    return outcome.standing


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        (WRONG, "failing"),
        (TYPO, "broken"),
        (raised("IndexError: pop from empty list"), "failing"),
        (raised("IndexError: tuple index out of range"), "broken"),
        (raised("TypeError: total() got an unexpected keyword argument 'tax'"), "failing"),
        (raised("TypeError: total() got an unexpected keyword argument 'vat'"), "broken"),
        (raised("KeyError: 0", "shop/basket.py:2"), "failing"),
        (raised(NO_TABLE, "shop/database.py:9"), "broken"),
        (raised(NO_TABLE, "shop/basket.py:2", cause="setup"), "broken"),
        (TestResult("unknown", "environment", "No module named 'myapp'"), "broken"),
    ],
)
def test_a_failure_counts_against_the_patch_only_if_the_test_is_sound(failure, expected):
    assert standing(failure, failure) == expected


def test_a_change_under_the_patch_shows_whose_fault_it_is():
    assert standing(TYPO, PASSED) == "fixed"
    assert standing(TYPO, WRONG) == "failing"
    assert standing(WRONG, TYPO) == "broken"  # it got past the fault, to a slip of its own
    assert standing(WRONG, raised("KeyError: 0", "shop/basket.py:2")) == "failing"
    assert (standing(PASSED, PASSED), standing(PASSED, WRONG)) == ("idle", "turned")


def test_a_sound_test_that_hangs_only_with_the_patch_still_fails():
    hang = TestResult("unknown", "timeout", "it did not end in time")
    assert [standing(x, hang) for x in (WRONG, TYPO, hang)] == ["failing", "broken", "broken"]


@pytest.mark.parametrize(("now", "is_new"), [("KeyError: 0", False), ("TypeError: None", True)])
def test_an_error_that_the_patch_brings_is_told_apart(now, is_new):
    before, after = (JobResult(tests={TEST: raised(x, "a.py:2")}) for x in ("KeyError: 0", now))
    run = IndependentRun(name="row", before=before, after={"ours": after})
    assert [x.newly_raises for x in outcomes([run], "ours", ISSUE, ["a.py"])] == [is_new]


def test_a_test_that_another_attempt_passes_is_sound():
    assert standing(TYPO, TYPO, another=PASSED) == "failing"


def test_a_test_fails_with_its_class():
    assert standing(TYPO, PASSED, before_as="tests/test_a.py::Totals") == "fixed"
