"""--labels on calibrate, score and report."""

import json

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.study.results import add_labels, read_result
from tests.making import write_lines
from tests.results.saved import row, save, separable


def test_decisions_lead_straight_to_a_calibration(patchverdict, tmp_path):
    rows = separable(120)
    result = save(tmp_path, [each | {"resolved": None} for each in rows])
    before = result.read_bytes()
    decisions = [{"case_id": each["id"], "resolved": each["resolved"]} for each in rows]
    labels = "--labels", write_lines(tmp_path / "decisions.jsonl", decisions)
    assert patchverdict("calibrate", result, *labels, "-o", tmp_path / "c.json")[0] == 0
    bands = json.loads((tmp_path / "c.json").read_text())["bands"]
    assert bands["reject"] < bands["accept"]
    assert "120 labelled, 60 resolved" in patchverdict("score", result, *labels)[1]
    assert result.read_bytes() == before
    status, printed = patchverdict("calibrate", result, *labels, "-o", labels[1])
    assert status == 2 and "also an input" in printed


@pytest.fixture
def labelled(tmp_path):
    def run(*files):
        rows = [row(name, 0.5, task_id="t1", agent=name) for name in "ab"]
        result = read_result(save(tmp_path, [*rows, row("c", 0.5, True, task_id="t2", agent="a")]))
        paths = [write_lines(tmp_path / f"{n}.jsonl", lines) for n, lines in enumerate(files)]
        warnings = []
        add_labels([result], paths, warnings.append)
        return [each.resolved for each in result.rows], warnings

    return run


def test_a_skipped_case_keeps_its_label_and_an_overruled_one_is_counted(labelled):
    skipped = [{"case_id": "case_a", "resolved": 1}, {"case_id": "case_c", "resolved": None}]
    assert labelled(skipped) == ([True, None, True], [])
    labels, (warning,) = labelled([{"instance_id": "t2", "resolved": False}])
    assert labels == [None, None, False] and "1 case" in warning


def test_one_agents_label_never_goes_to_another(labelled):
    assert labelled([{"instance_id": "t1", "agent": "b", "resolved": 0}])[0] == [None, False, True]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([[{"instance_id": "t1", "resolved": True}]], "2 cases are attempts at t1"),
        ([[{"instance_id": "other", "resolved": True}]], "none of its labels"),
        ([[{"case_id": "case_a", "resolved": x}] for x in (0, 1)], "case_a different labels"),
    ],
)
def test_labels_that_could_mislabel_are_refused(labelled, files, message):
    with pytest.raises(InputError, match=message):
        labelled(*files)


@pytest.mark.parametrize(
    ("stray", "warning"),
    [
        ({"instance_id": "t22", "agent": "a"}, "no case here matches 1 id, such as 't22'"),
        ({"instance_id": "t1", "agent": "bb"}, "no agent here is called 'bb'"),
    ],
)
def test_a_label_that_goes_to_no_case_is_named(labelled, stray, warning):
    lines = [{"instance_id": "t1", "agent": "a"}, stray]
    labels, (given,) = labelled([line | {"resolved": False} for line in lines])
    assert labels == [False, None, True] and given.endswith(warning)
