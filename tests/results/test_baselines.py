"""What a labelled pass is held against: fewer steps, the training data, and another agent."""

import pytest

from pytest_patchverdict.study.report import load_passes, score_blocks
from pytest_patchverdict.study.report._document import Table
from pytest_patchverdict.study.report._summary import against_baseline
from pytest_patchverdict.study.results import marks, measure_pass, read_result
from tests.making import FIX, case, write_lines
from tests.results.saved import row, save, separable


def test_fewer_steps_is_measured_on_the_runs_that_are_on_record(tmp_path):
    rows = [row(n, 0.5, bool(n % 2), steps=50 - n % 2 * 40) for n in range(40)]
    summary = measure_pass(read_result(save(tmp_path, [*rows, row("patch", 0.5, True)])))
    baseline, pair = summary.baseline, summary.against_baseline
    assert (baseline.labelled, baseline.auroc, baseline.brier) == (40, 1, None)
    assert (pair.first, pair.cases, pair.auroc_difference) == ("evidence", 40, -0.5)
    tables = [x for x in score_blocks(load_passes([tmp_path]), None) if isinstance(x, Table)]
    assert [line[0] for line in tables[0].rows] == ["evidence", "fewer steps"]
    assert measure_pass(read_result(save(tmp_path, separable(20)))).baseline is None


@pytest.mark.parametrize(("resolved", "sentences"), [(2, 0), (5, 1)])
def test_few_cases_of_an_outcome_do_not_rank_the_baseline(tmp_path, resolved, sentences):
    rows = [row(n, 0.9 - n / 20, n < resolved, steps=50 - n) for n in range(13)]
    summary = measure_pass(read_result(save(tmp_path, rows)))
    assert len(list(against_baseline(summary))) == sentences


@pytest.mark.parametrize(
    ("count", "score", "marked"), [(100, 0.2, True), (100, 0.7, False), (5, 0.5, False)]
)
def test_scores_far_from_the_share_resolved_are_marked(tmp_path, count, score, marked):
    rows = [row(n, score, n % 5 > 0) for n in range(count)]
    assert ("miscalibrated" in marks(read_result(save(tmp_path, rows)))) == marked


@pytest.mark.parametrize(
    ("patch", "marked"), [(FIX, False), (FIX.replace(".py", ".go"), True), (None, True)]
)
def test_other_kinds_of_patch_are_marked_without_labels(pytester, patch, marked):
    cases = [case(f"c{n}") | {"patch": patch, "resolved": None} for n in range(6)]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    pytester.runpytest("--pv-arms=evidence")
    (path,) = pytester.path.glob("results/v2_*")
    assert ("unlike training" in marks(read_result(path))) == marked


def test_agents_with_a_pass_each_are_compared_and_a_repeat_counts_once(tmp_path):
    for name, agent, resolved in (("1", "a", 2), ("2", "b", 1), ("3", "b", 1)):
        rows = [row(n, 0.5, n < resolved, task_id=f"t{n}", agent=agent) for n in range(3)]
        save(tmp_path, rows, f"v2_{name}.json", settings={"cases": agent}, repeat=int(name))
    blocks = score_blocks(load_passes([tmp_path]), None, [("a", "b")])
    (line,) = next(x.rows for x in blocks if isinstance(x, Table) and "Ahead / behind" in x.header)
    assert (line[:3], line[5]) == (["a", "b", "3"], "1 / 0")
