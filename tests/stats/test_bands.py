import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import binomtest

from pytest_patchverdict.stats import (
    Bands,
    BandSearch,
    Sample,
    apply_bands,
    certified_bands,
    ece,
    fit_scaling,
    study_bands,
    weight_for_rate,
)
from pytest_patchverdict.stats._bands import p_value
from pytest_patchverdict.stats._calibration import Isotonic, Platt


def calibrated(seed, issues, copies=1):
    """A score is the true chance, so a band from c has the precision (1 + c) / 2."""
    random = np.random.default_rng(seed)
    scores = random.random(issues)
    labels = random.random(issues) < scores
    return Sample.of(scores.repeat(copies), labels.repeat(copies), np.arange(issues).repeat(copies))


@pytest.mark.parametrize(("right", "wrong"), [(29, 0), (60, 2), (90, 10)])
def test_the_bound_is_the_binomial_test_for_single_attempts(right, wrong):
    exact = binomtest(wrong, right + wrong, 0.1, alternative="less").pvalue
    assert p_value(np.array([-0.1] * right + [0.9] * wrong), 0.9) == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("copies", [1, 8])
def test_certified_bands_hold_where_the_studys_do_not(copies):
    samples = [calibrated(seed, 1500, copies) for seed in range(40)]
    ours = [cut for x in samples if (cut := certified_bands(x).accept) is not None]
    assert len(ours) >= 15
    assert sum(cut < 0.8 for cut in ours) <= 3
    assert sum(study_bands(x).accept < 0.8 for x in samples) >= 12


def test_too_few_labels_give_no_band_and_a_number():
    search = BandSearch(Sample.of([0.9] * 10 + [0.1] * 10, [1] * 10 + [0] * 10), 0.9)
    assert search.bands() == Bands()
    assert 58 <= search.labels_needed("accept") <= 80


def test_precision_at_another_resolve_rate():
    made = apply_bands(Bands(accept=0.5), Sample.of([1] * 10 + [0] * 10, [1] * 9 + [0] * 10 + [1]))
    assert made.precisions()[0] == 0.9
    assert made.precisions(0.1)[0] == pytest.approx(0.5)


@pytest.mark.parametrize(("size", "kind"), [(400, Platt), (4000, Isotonic)])
def test_scaling_repairs_overconfidence_on_new_cases(size, kind):
    seen, new = calibrated(0, size), calibrated(1, 4000)
    scaling = fit_scaling(Sample.of(seen.scores**3, seen.labels))
    assert isinstance(scaling, kind)
    assert ece(Sample.of([scaling.apply(p**3) for p in new.scores], new.labels)) < 0.05


def test_scaling_moves_to_the_stated_rate():
    sample = Sample.of([0.5] * 200, [0, 1] * 100)
    assert fit_scaling(sample, weight_for_rate(sample, 0.2)).apply(0.5) == pytest.approx(
        0.2, abs=0.01
    )


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=15))
def test_scaling_never_turns_the_order_over(rows):
    scaling = fit_scaling(Sample.of(*zip(*rows, strict=True)))
    scaled = [scaling.apply(p) for p in np.linspace(0, 1, 21)]
    assert scaled == sorted(scaled) and scaled[0] >= 0 and scaled[-1] <= 1
