import random
from dataclasses import replace

import pytest

from pytest_patchverdict.cases import AnswerKey, Attempt, Case
from pytest_patchverdict.study.arms import SHIPPED, fit_replay, load_weights, make_example, scored
from tests.making import FIX, ISSUE, diff
from tests.proof.conftest import WITH_TEST, rewrite

SPRAWLING = "".join(diff(f"shop/m{n}.py", "x = 1\n", "x = 2\n" * 200) for n in range(12))
GOOD_AND_BAD = [
    ({"independent_fixed": 1}, {"independent_failing": 1}),
    ({"independent_fixed": 1, "independent_left": 0.9}, {"independent_failing": 1}),
    ({"snippet_mended": 1, "snippet_changed": 1}, {"snippet_changed": -1}),
    ({"own_tests_fixed": 1}, {"own_tests_fixed": -1}),
    ({"breaks_any": 0, "breaks_nearby": 0}, {"breaks_any": 1, "breaks_nearby": 1}),
    ({"breaks_any": 1}, {"breaks_any": 1, "breaks_by_error": 1}),
    ({"breaks_any": 0}, {"cannot_run": 1}),
]


def example(patch, replayed, resolved=True, name="a"):
    made = make_example(
        Case(AnswerKey(id=name, resolved=resolved), Attempt(issue=ISSUE, patch=patch))
    )
    return replace(made, replayed=replayed)


def misled():
    """Fitted to labels that say the opposite of every fact."""
    sides = [(x, is_bad) for pair in GOOD_AND_BAD for is_bad, x in enumerate(pair)]
    drawn = random.Random(0).choices(sides, k=300)
    examples = [example(FIX, x, bool(is_bad), str(n)) for n, (x, is_bad) in enumerate(drawn)]
    return fit_replay(examples, load_weights())


@pytest.mark.parametrize("make", [load_weights, misled])
def test_no_fact_that_ran_is_outweighed_by_the_look_of_the_diff(make):
    weights = make()
    for good, bad in GOOD_AND_BAD:
        pair = [example(SPRAWLING, good), example(FIX, bad, False, "b")]
        looks, ran = (scored(arm, pair, lambda _: weights).scores for arm in ("evidence", "replay"))
        assert looks[0] < looks[1] - 0.3 and ran[0] > ran[1], (good, bad)


def test_patches_alone_do_not_move_a_weight_that_needs_other_attempts():
    def fitted(resolved_if_ran):
        ran = [example(FIX, {"breaks_alone": 0}, resolved_if_ran, f"a{n}") for n in range(30)]
        rest = [example(FIX, {"cannot_run": 1}, not resolved_if_ran, f"b{n}") for n in range(30)]
        return fit_replay(ran + rest, load_weights()).replay.terms

    one, other = fitted(True), fitted(False)
    assert one["cannot_run"] != other["cannot_run"]
    assert one["breaks_alone"] == other["breaks_alone"]


def test_the_first_weights_are_not_tempered():
    first = load_weights(SHIPPED.with_name("1.json"))
    assert first.tempered is first


@pytest.mark.parametrize(
    ("name", "alone", "among_others"), [("1.json", 0.8613, 0.3157), ("2.json", 0.8241, 0.0634)]
)
def test_released_weights_score_as_they_did(replay, name, alone, among_others):
    """The figures are those that 0.2.0 gave."""
    right, wrong = FIX + WITH_TEST, rewrite("return sum(prices[1:]) or None")
    rows = (replay(*x, weights=SHIPPED.with_name(name))[0] for x in ([right], [wrong, right]))
    assert [row.probability for row in rows] == pytest.approx([alone, among_others], abs=1e-4)
