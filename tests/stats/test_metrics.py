import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

from pytest_patchverdict.providers import Call
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results import Result
from pytest_patchverdict.study.results._accuracy import measure_arm
from pytest_patchverdict.study.results._usage import arm_usage
from pytest_patchverdict.study.stats import (
    Sample,
    auroc_difference,
    auroc_estimate,
    best_of_n,
    mean_auroc_within,
    same_issue_auroc,
)
from pytest_patchverdict.study.stats._metrics import auroc, brier, ece, mcnemar


@pytest.mark.parametrize(
    ("first", "second", "p"), [(6, 8, 0.7905), (3, 9, 0.146), (5, 8, 0.5811), (2, 1, 1), (0, 0, 1)]
)
def test_the_studys_mcnemar_values(first, second, p):
    assert round(mcnemar(first, second), 4) == p


@pytest.mark.parametrize(
    ("accepts", "rejects", "unknowns", "expected"),
    [
        ((44, 38), (0, 1), (31, 36), (0.543, 45, 83)),
        ((14, 21), (0, 0), (16, 9), (0.383, 14, 35)),
        ((7, 8), (0, 0), (4, 3), (0.455, 7, 15)),
    ],
)
def test_the_studys_code_rule(accepts, rejects, unknowns, expected):
    counts = {"accept": accepts, "reject": rejects, "unknown": unknowns}
    rows = [
        Row(id=f"{code}{resolved}{n}", code=code, resolved=resolved)
        for code, pair in counts.items()
        for resolved, count in zip((True, False), pair, strict=True)
        for n in range(count)
    ]
    summary = measure_arm(rows, "code")
    assert (round(summary.auroc, 3), summary.correct, summary.decided) == expected


def test_the_studys_list_price():
    rows = [Row(id=str(n), scores={"staged": 0.5}) for n in range(150)]
    result = Result(rows=rows, calls=[Call(item="0-staged", ok=True, input_tokens=641_917)])
    assert round(arm_usage(result, "staged").usd_per_1000_runs, 4) == 0.1797


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.2, 0.5, 1]), st.booleans()), min_size=2, max_size=20)
)
def test_auroc_is_the_share_of_pairs_in_order(rows):
    sample = Sample.of(*zip(*rows, strict=True))
    assume(sample.has_both_classes)
    pairs = [(a > b) + (a == b) / 2 for a, good in rows if good for b, ok in rows if not ok]
    assert auroc(sample) == pytest.approx(np.mean(pairs))
    assert auroc_estimate(sample).value == pytest.approx(np.mean(pairs))


def test_brier_and_ece():
    sample = Sample.of([0.25, 0.25, 1, 1], [True, False, True, False])
    assert brier(sample) == pytest.approx((0.5625 + 0.0625 + 1) / 4)
    assert ece(sample) == pytest.approx((0.25 + 0.5) / 2)


def test_copies_of_an_issue_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    scores, labels = random.random(40), random.random(40) < 0.5
    once = auroc_estimate(Sample.of(scores, labels))
    often = auroc_estimate(Sample.of(scores.repeat(9), labels.repeat(9), np.arange(40).repeat(9)))
    assert often.interval == pytest.approx(once.interval)


def test_the_difference_is_paired():
    sample = Sample.of(np.linspace(0, 1, 30), np.arange(30) % 3 == 0)
    assert auroc_difference(sample, sample) == (0, (0, 0))


def test_telling_agents_apart_earns_nothing_within_them():
    sample = Sample.of([0.9] * 4 + [0.1] * 4, [1, 1, 1, 0, 0, 0, 0, 1])
    assert auroc(sample) == 0.75
    assert mean_auroc_within(sample, list("aaaabbbb")).value == 0.5


def test_best_of_n_counts_a_tie_as_a_random_pick():
    sample = Sample.of([0.9, 0.1, 0.5, 0.5, 0.7], [1, 0, 1, 0, 1], list("aabbc"))
    best = best_of_n(sample)
    assert (best.issues, best.picked, best.random, best.perfect) == (2, 0.75, 0.5, 1)
    assert same_issue_auroc(sample).value == 0.75
