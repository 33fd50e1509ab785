import re

import numpy as np
import pytest
from scipy.stats import binomtest

from pytest_patchverdict.study.stats import Sample, look_alike, paired_lead, resolve_rate
from tests.results.saved import row, save, separable


@pytest.mark.parametrize(("resolved", "runs"), [(0, 9), (5, 23), (272, 359), (1, 1)])
def test_single_attempts_get_wilsons_interval(resolved, runs):
    rate = resolve_rate(Sample.of([0.5] * runs, np.arange(runs) < resolved))
    assert rate.value == pytest.approx(resolved / runs)
    assert rate.interval == pytest.approx(binomtest(resolved, runs).proportion_ci(method="wilson"))


def test_copies_of_an_attempt_add_no_certainty():
    labels = np.arange(40) < 10
    copied = Sample.of([0.5] * 320, labels.repeat(8), np.arange(40).repeat(8))
    once = resolve_rate(Sample.of([0.5] * 40, labels))
    assert resolve_rate(copied).interval == pytest.approx(once.interval)


@pytest.mark.parametrize(
    ("judge", "narrowing"),
    [(lambda p: 0.6 + 0.4 * p, 0.8), (lambda p: 1 - p, 1.01), (lambda p: 0 * p, 1.01)],
    ids=["too hopeful", "backwards", "constant"],
)
def test_scores_narrow_the_interval_without_bias(judge, narrowing):
    random, known, rates = np.random.default_rng(0), np.arange(400) < 60, []
    for _ in range(300):
        chances = random.beta(0.15, 0.35, 400)  # their mean is 0.3
        runs = Sample.of(judge(chances), random.random(400) < chances)
        rates.append((resolve_rate(runs, known), resolve_rate(runs.where(known))))
    assert np.mean([x.interval[0] <= 0.3 <= x.interval[1] for x, _ in rates]) >= 0.92
    assert np.mean([x.value for x, _ in rates]) == pytest.approx(0.3, abs=0.01)
    assert np.mean([np.ptp(x.interval) / np.ptp(y.interval) for x, y in rates]) < narrowing


def test_a_paired_lead_is_never_certain_from_a_few_issues():
    lead = paired_lead([1, 1, 1], [1, 1, 1])
    assert (lead.value, lead.ahead, lead.behind) == (0, 0, 0)
    assert lead.interval == pytest.approx((-0.392, 0.392), abs=0.001)


def test_labels_from_the_top_of_a_ranking_are_noticed():
    runs = Sample.of(np.linspace(0, 1, 200), [0] * 200)
    assert look_alike(runs, np.arange(200) % 5 == 0)
    assert not look_alike(runs, np.arange(200) >= 160)


def test_score_gives_each_agents_rate_and_a_pair(tmp_path, patchverdict):
    rows = [
        row(f"{agent}{n}", 0.5, n < resolved, agent=agent, task_id=f"t{n}")
        for agent, resolved in (("weak", 10), ("strong", 16))
        for n in range(20)
    ]
    printed = patchverdict("score", save(tmp_path, rows))[1]
    assert re.search(r"strong +20 +16/20 +80.0% \[58.4%, 91.9%\]", printed)
    assert re.search(r"strong +weak +20 +80.0% / 50.0% +\+30.0 .* 6 / 0 +0.0312", printed)
    assert "-30.0" in patchverdict("score", tmp_path, "--compare", "weak", "strong")[1]
    status, printed = patchverdict("score", tmp_path, "--compare", "weak", "other")
    assert status == 2 and "strong, weak" in printed


def test_a_partly_labelled_pass_uses_the_scores_and_distrusts_chosen_labels(tmp_path, patchverdict):
    def printed(rows):
        hidden = [each | {"resolved": None} for each in rows[60:]]
        return " ".join(patchverdict("score", save(tmp_path, rows[:60] + hidden))[1].split())

    at_random = printed(separable(300))
    plain, narrowed = re.findall(r"\[(\d\d\.\d)%, \d\d\.\d%\]", at_random)
    assert float(plain) + 4 < float(narrowed) < 50 and "Do not trust" not in at_random
    assert "Do not trust" in printed(sorted(separable(300), key=lambda each: each["p_evidence"]))
