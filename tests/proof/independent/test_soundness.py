import pytest

from pytest_patchverdict.proof import Independent, Observations, Run, TestResult, independent_tests

ISSUE = "total([]) gives `IndexError: pop from empty list`. Also, add a `tax` argument to it."
TEST = "tests/test_a.py::Totals::test_it"
PASSED = TestResult("passed")
WRONG = TestResult("failed", "assertion", "AssertionError: 1 != 3")


def raised(error, *inside, cause="exception"):
    return TestResult("failed", cause, error, frames=("tests/test_a.py:5", *inside))


TYPO = raised("NameError: name 'totl' is not defined")
NO_TABLE = "OperationalError: no such table: prices"


def judged(before, after, *, before_as=TEST, elsewhere=(), **more):
    runs = {"before": Run(tests={before_as: before}), "after": Run(tests={TEST: after})}
    rows = [Independent(name="row", **runs, **more)]
    seen = Observations(issue=ISSUE, source=["shop/basket.py"], independent=rows)
    (test,) = independent_tests(seen, elsewhere)
    return test


def standing(*results, **more):
    return judged(*results, **more).standing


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
    before, after = (raised(error, "shop/basket.py:2") for error in ("KeyError: 0", now))
    assert judged(before, after).newly_raises == is_new


def test_a_written_test_counts_only_if_its_writers_own_fix_passes_it():
    assert standing(WRONG, PASSED, checked=set()) == "broken"
    assert standing(TYPO, TYPO, checked={TEST}) == "failing"


def test_a_persons_test_is_excused_only_where_it_is_miswritten():
    unrelated = raised(NO_TABLE, "shop/database.py:9")
    assert [judged(x, x, file="given.py").holds for x in (unrelated, TYPO)] == [True, False]
    assert not judged(unrelated, unrelated).holds


def test_a_test_that_another_attempt_passes_is_sound():
    assert standing(TYPO, TYPO, elsewhere={("row", TEST)}) == "failing"


def test_a_test_fails_with_its_class():
    assert standing(TYPO, PASSED, before_as="tests/test_a.py::Totals") == "fixed"
