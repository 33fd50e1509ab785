"""Files as each release wrote them must open whole, and still mean the same."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from pytest_patchverdict.results import read_result

OPTIONS = [
    *("--pv-provider=mock", "--pv-cases=cases.jsonl", "--pv-arms=code,one_call,evidence,consensus"),
    *("--pv-weights=weights.json", "--pv-calibration=calibration.json"),
]


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parents[1].glob("stored/*")))
def stored(request, pytester):
    shutil.copytree(request.param, pytester.path, dirs_exist_ok=True)


def only_pass(folder):
    (path,) = Path(folder).glob("v2_*.json")
    return path


def scores(folder):
    rows = read_result(only_pass(folder)).rows
    return [row.score(arm) for row in rows for arm in ("code", "one_call", "evidence", "consensus")]


def test_a_result_opens_whole():
    saved = json.loads(only_pass("complete").read_text())
    opened = json.loads(msgspec.json.encode(read_result(only_pass("complete")).as_saved()))
    for before, after in zip([saved, *saved.pop("rows")], [opened, *opened["rows"]], strict=True):
        assert before == {name: after[name] for name in before}


def test_cases_weights_and_a_calibration_give_the_scores_that_they_gave(pytester):
    assert pytester.runpytest(*OPTIONS).ret == 0
    assert scores("results") == pytest.approx(scores("complete"))


def test_a_partial_pass_resumes(pytester):
    assert pytester.runpytest(*OPTIONS, "--pv-results-dir=partial", "--pv-resume").ret == 0
    assert scores("partial") == pytest.approx(scores("complete"))
    assert read_result(only_pass("partial")).metrics.requests == 3


def test_a_bound_receipt_holds(patchverdict):
    assert patchverdict("review", "proposal.json", "--verify", "receipt.json")[0] == 0
