"""Files as each release wrote them must open whole, and still mean the same."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from pytest_patchverdict.study.results import read_result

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


def test_a_calibration_picks_the_weights_that_were_shipped_with_it(pytester, monkeypatch):
    monkeypatch.chdir("shipped-weights")
    run = pytester.runpytest("--pv-cases=cases.jsonl", "--pv-calibration=calibration.json")
    run.stdout.fnmatch_lines(["Note: *another version of the scoring rules*"])
    then, now = (read_result(only_pass(folder)) for folder in ("calibrated", "results"))
    assert now.settings == then.settings
    assert [x.probability for x in now.rows] == pytest.approx([x.probability for x in then.rows])
    assert [x.verdict for x in now.rows] == [x.verdict for x in then.rows]


def test_a_partial_pass_goes_on_with_the_weights_that_it_began_with(pytester, monkeypatch):
    monkeypatch.chdir("shipped-weights")
    begun = read_result(only_pass("partial"))
    options = ["--pv-cases=cases.jsonl", "--pv-provider=mock", "--pv-arms=one_call,evidence"]
    assert pytester.runpytest(*options, "--pv-results-dir=partial", "--pv-resume").ret == 0
    ended = read_result(only_pass("partial"))
    assert (ended.status, ended.settings) == ("complete", begun.settings)
    assert (begun.metrics.requests, ended.metrics.requests) == (2, 4)
