import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import binomtest

from pytest_patchverdict.study.stats import (
    Bands,
    BandSearch,
    Sample,
    apply_bands,
    certified_bands,
    cross_validate,
    ece,
    falls_short,
    fewest_issues,
    fit_scaling,
    study_bands,
    weight_for_rate,
)
from pytest_patchverdict.study.stats._bands import p_value
from pytest_patchverdict.study.stats._calibration import Isotonic, Platt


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


def ranked(*runs):
    """From the top score down, each run being a count of cases and their label."""
    labels = [label for count, label in runs for _ in range(count)]
    return Sample.of(-np.arange(len(labels)), labels)


def accepted(sample, *arguments, **options):
    return apply_bands(BandSearch(sample, *arguments, **options).bands(), sample).on("accept")


def test_decisions_count_each_side_with_its_edge_inside():
    sample = Sample.of([9, 8, 7, 7, 7, 5, 3, 2, 1, 0], [1, 1, 1, 0, 0, 1, 1, 0, 0, 0])
    made = apply_bands(Bands(7, 3), sample)
    assert (made.cases, made.resolved, made.decided, made.errors) == (10, 5, 9, 3)
    assert (made.on("accept"), made.on("reject")) == ((3, 5), (3, 4))
    assert (made.precision, made.share_decided) == (6 / 9, 0.9)
    assert made.precisions() == (0.6, 0.75)
    assert made.precisions(0.2) == pytest.approx((3 / 11, 12 / 13))
    nothing = apply_bands(Bands(), sample)
    assert (nothing.decided, nothing.precision, nothing.precisions()) == (0, None, (None, None))
    for label in (0, 1):
        assert apply_bands(Bands(1), Sample.of([1], [label])).precisions(0.5) == (None, None)


@pytest.mark.parametrize(("precision", "confidence", "fewest"), [(0.9, 0.95, 29), (0.8, 0.99, 21)])
def test_a_faultless_band_needs_exactly_the_binomial_count(precision, confidence, fewest):
    assert fewest_issues(precision, confidence) == fewest
    assert accepted(ranked((fewest, 1), (50, 0)), precision, confidence) == (fewest, fewest)
    assert accepted(ranked((fewest - 1, 1), (50, 0)), precision, confidence) == (0, 0)


def test_the_search_stops_at_its_first_failure_and_a_later_start_has_less_risk():
    assert accepted(ranked((5, 1), (1, 0), (100, 1), (60, 0)), 0.9) == (0, 0)
    right, made = accepted(ranked((5, 1), (1, 0), (200, 1), (200, 0)), 0.9)
    assert right == 205 and binomtest(made - right, made, 0.1, "less").pvalue <= 0.025
    # With two starts, each has half the risk, and a faultless band needs 36 issues.
    assert accepted(ranked((35, 1), (300, 0)), 0.9) == (0, 0)
    assert accepted(ranked((36, 1), (300, 0)), 0.9) == (36, 36)


def test_many_attempts_at_a_few_issues_certify_nothing():
    labels = [1] * 200 + [0] * 40
    for issues in (np.arange(240) // 10, [0] * 190 + list(range(1, 51))):
        assert certified_bands(Sample.of(labels, labels, issues)).accept is None
    assert certified_bands(Sample.of(labels, labels, np.arange(240) // 5)).accept == 1


def test_a_rarer_success_makes_accepting_harder_and_rejecting_easier():
    def bands(each, weight):
        return BandSearch(ranked((each, 1), (each, 0)), 0.9, resolved_weight=weight).bands()

    assert (fewest_issues(0.9, 0.95, 2), fewest_issues(0.9, 0.95, 0.5)) == (56, 15)
    assert [(x.accept is None, x.reject is None) for x in (bands(40, 0.5), bands(20, 0.5))] == [
        (True, False)
    ] * 2
    assert bands(20, 2).accept is not None and bands(40, 2).reject is None
    search = BandSearch(ranked((10, 1), (20, 0)), 0.9, resolved_weight=0.5)
    assert (search.base_rate("accept"), search.base_rate("reject")) == (0.2, 0.8)


def test_neither_rule_takes_a_band_that_guessing_matches():
    blind = Sample.of([0.2] * 100 + [0.8] * 100, ([0] * 19 + [1]) * 10)
    assert study_bands(blind) == certified_bands(blind, 0.5) == Bands()
    right, made = accepted(ranked((200, 1), (20, 0)), 0.6)
    assert right == 200 and binomtest(right, made, 200 / 220, "greater").pvalue <= 0.05


def test_the_studys_rule_takes_the_widest_pair_that_errs_least():
    sample = ranked((9, 1), (1, 0), (2, 0), (2, 1), (8, 0))
    assert study_bands(sample) == Bands(-9, -14)
    assert study_bands(sample, 0.9, 0.8) == Bands(-8, -9)
    assert study_bands(ranked((10, 1), (10, 0))) == Bands(-9, -10)


def test_a_cutoff_by_hand_stands_and_the_certified_one_never_touches_it():
    search = BandSearch(ranked((39, 1), (39, 0)), 0.9)
    assert search.bands() == search.bands(Bands()) == Bands(-38, -39)
    assert search.bands(Bands(accept=-44)) == Bands(-44, -45, ("accept",))
    assert search.bands(Bands(reject=-35)) == Bands(-34, -35, ("reject",))
    assert search.bands(Bands(accept=-70)) == Bands(-70, None, ("accept",))
    assert search.bands(Bands(reject=-5)) == Bands(None, -5, ("reject",))
    assert search.bands(Bands(-1, -70)) == Bands(-1, -70, ("accept", "reject"))
    assert search.certifies("accept") and not BandSearch(ranked((9, 1)), 0.9).certifies("accept")


def test_advice_is_round_and_never_a_precision_that_guessing_has():
    search = BandSearch(ranked((16, 1), (117, 0)), 0.9)
    assert (search.labels_needed("accept"), search.lower_precision("accept")) == (400, 0.75)
    assert accepted(ranked((16, 1), (117, 0)), 0.8) == (0, 0)
    assert BandSearch(ranked((2, 1), (30, 0)), 0.9).labels_needed("accept") is None
    assert BandSearch(ranked((27, 1), (4, 0)), 0.9).lower_precision("accept") is None
    assert BandSearch(ranked(), 0.9).bands() == Bands()


def test_cross_validation_never_sees_the_issue_that_it_decides():
    sample, hidden = Sample.of(np.arange(60) // 3, [0] * 60, np.arange(60) // 3), []

    def choose(seen):
        hidden.append(set(sample.issues[~seen]))
        assert hidden[-1].isdisjoint(sample.issues[seen])
        return Bands(15, 1)

    accepts, rejects = cross_validate(sample, choose)
    cross_validate(sample, choose)
    assert hidden[:5] == hidden[5:]
    assert list(map(len, hidden)) == [4] * 10 and len(set().union(*hidden)) == 20
    assert (accepts == (sample.scores >= 15)).all() and (rejects == (sample.scores <= 1)).all()


def test_falling_short_takes_more_than_bad_luck():
    counts = (0, 0), (0, 1), (0, 2), (85, 100), (84, 100)
    assert [falls_short(*each, 0.9) for each in counts] == [False, False, True, False, True]
    assert falls_short(0, 1, 0.99)


def issues_of(*runs):
    """From the top score down, each run being a count of issues, their attempts and their label."""
    each = [(attempts, label) for count, attempts, label in runs for _ in range(count)]
    issues = np.arange(len(each)).repeat([attempts for attempts, _ in each])
    return Sample.of(-issues, [each[issue][1] for issue in issues], issues)


@pytest.mark.parametrize(
    ("enough", "too_few", "usual"),
    [
        ([(29, 5, 1)], [(28, 5, 1)], 5),
        ([(28, 1, 1), (1, 100, 1)], [(27, 1, 1), (1, 100, 1)], 1),
        ([(58, 1, 1)], [(50, 1, 1)], 2),
    ],
    ids=["five attempts each", "one issue tried very often", "fewer attempts than usual"],
)
def test_an_issue_counts_for_at_most_one(enough, too_few, usual):
    assert certified_bands(issues_of(*enough, (40, usual, 0))).accept is not None
    assert certified_bands(issues_of(*too_few, (40, usual, 0))).accept is None


def test_one_issue_with_many_failures_counts_as_one_failure():
    sample = issues_of((60, 1, 1), (1, 3, 0), (20, 1, 1), (1, 1, 0), (60, 1, 0))
    scores = np.where(sample.scores >= -80, 1, 0)
    assert certified_bands(Sample.of(scores, sample.labels, sample.issues)).accept == 1


def test_the_starts_share_the_risk():
    right, made = accepted(ranked((44, 1), (1, 0), (5, 1), (300, 0)), 0.9)
    assert 36 <= right == made


def test_the_confidence_and_the_acceptable_rows_are_heeded():
    assert certified_bands(ranked((35, 1), (40, 0)), 0.9, 0.99).accept is None
    cheats_first = ranked((5, 0), (35, 1), (40, 0))
    assert BandSearch(cheats_first, 0.9).bands().accept is None
    assert BandSearch(cheats_first, 0.9, acceptable=np.arange(80) >= 5).bands().accept is not None


def test_a_lone_reject_band_is_kept_with_its_edge():
    assert study_bands(ranked((1, 0), (2, 1), (1, 0))) == Bands(None, -3)
    assert study_bands(ranked((2, 0), (1, 1), (2, 0), (1, 1))) == Bands()


def test_copies_of_every_attempt_change_no_band():
    once, copied = (certified_bands(calibrated(0, 400, copies), 0.7) for copies in (1, 5))
    assert once == copied != Bands()
    tied = issues_of((1, 5, 0), (34, 5, 1), (40, 5, 0))
    assert certified_bands(Sample.of(tied.scores > -35, tied.labels, tied.issues)).accept is None
