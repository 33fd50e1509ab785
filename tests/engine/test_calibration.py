"""A calibration is refused, or doubted, where its scores would mean something else."""

import json
import warnings
from pathlib import Path

import pytest

import pytest_patchverdict
from pytest_patchverdict import judge, judge_many
from pytest_patchverdict._options import Settings
from pytest_patchverdict.study.engine import Panel, conditions_of
from tests.loopback import answer
from tests.making import FIX, ISSUE, learnable, numbered, write_lines


@pytest.fixture
def calibrated(pytester, patchverdict):
    def fit(cases, *options):
        write_lines(pytester.path / "cases/a.jsonl", cases)
        assert pytester.runpytest(*options).ret == 0
        (result,) = pytester.path.glob("results/v2_*")
        assert patchverdict("calibrate", result, "-o", "bands.json")[0] == 0
        return pytester.path / "bands.json"

    return fit


def in_groups(size):
    return [each | {"task_id": f"t{n // size}"} for n, each in enumerate(learnable(40))]


def notes(cases, **settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        list(judge_many(cases, **settings))
    return " ".join(str(each.message) for each in caught)


def test_another_number_of_attempts_is_doubted(calibrated):
    path = calibrated(in_groups(4), "--pv-arms=consensus")
    assert notes(in_groups(4), calibration=path) == ""
    assert "on 4 attempts an issue, and here there are 2" in notes(in_groups(2), calibration=path)


def test_the_number_of_attempts_is_nothing_to_evidence(calibrated):
    assert notes(in_groups(2), calibration=calibrated(in_groups(4), "--pv-arms=evidence")) == ""


def test_other_rules_are_doubted_in_the_terminal(calibrated, pytester):
    path = calibrated(learnable(40), "--pv-arms=evidence")
    saved = json.loads(path.read_text())
    path.write_text(json.dumps(saved | {"conditions": {"rules": "other"}}))
    run = pytester.runpytest(f"--pv-calibration={path}", "--pv-limit=1")
    run.stdout.fnmatch_lines(["Note: *another version of the scoring rules*"])


def test_what_replay_ran_is_part_of_the_conditions():
    def ran(settings):
        return conditions_of("replay", {}, attempts=[1], replay=settings).replay

    plain = {"replay": ["python", None]}
    varied = [{"prove": True}, {"tests": "a1"}, {"write_tests": 2}, {"budget": 5.0}]
    all_settings = [None, plain, {"replay": [None, "make"]}]
    all_settings += [plain | {"replay_options": options} for options in varied]
    assert len(set(map(ran, all_settings))) == len(all_settings)
    assert ran({"replay": ["other/python", None]}) == ran(plain)


def test_the_hashes_cover_all_code_that_scores():
    hashes = Panel(Settings()).source_hashes
    package = Path(pytest_patchverdict.__file__).parent
    for folder in ("arms", "facts", "replay", "engine", "providers"):
        assert {x.relative_to(package).as_posix() for x in (package / folder).rglob("*.py")} <= {
            *hashes
        }

    def rules(arm, edited=None):
        changed = {name: "x" if name == edited else value for name, value in hashes.items()}
        return conditions_of(arm, changed, attempts=[], replay=None).rules

    assert rules("evidence", "study/arms/features/_run.py") != rules("evidence")
    assert rules("evidence", "proof/__init__.py") == rules("evidence")
    assert rules("replay", "proof/__init__.py") != rules("replay")


def test_another_model_is_refused(calibrated, server):
    route = {"provider": "systemone", "price": "0,0", "base_url": server.url, "arms": "one_call"}
    options = [f"--pv-{name.replace('_', '-')}={value}" for name, value in route.items()]
    path = calibrated(numbered(20), *options)
    with pytest.raises(ValueError, match=r"model was 'jev-1.13.0' and is now 'jev-2.0'"):
        judge(ISSUE, FIX, calibration=path, model="jev-2.0", **route)
    assert judge(ISSUE, FIX, calibration=path, **route).errors == {}

    server.default = lambda request: answer(request, model="jev-1.14.0")
    result = judge(ISSUE + "?", FIX, calibration=path, **route)
    assert (result.verdict, result.probability) == ("review", None)
    assert "jev-1.14.0 answered, but the calibration is for jev-1.13.0" in result.errors["one_call"]
