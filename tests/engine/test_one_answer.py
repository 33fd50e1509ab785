"""The plugin, `check` and `judge` give one answer for one case."""

import json
import warnings

import msgspec
import pytest

from pytest_patchverdict import judge, judge_many, read_cases
from pytest_patchverdict._options import flag
from pytest_patchverdict.cli._main import main
from pytest_patchverdict.study.arms import load_weights
from tests.making import BUGGY, FIX, ISSUE, case, diff, read_pass, repository, write_lines

STEPS = [{"edit": "shop/basket.py"}, {"command": "pytest", "output": "1 failed in 0.1s"}]
OTHER = diff("shop/basket.py", BUGGY, BUGGY.replace("-1", "None"))


@pytest.fixture
def answer(pytester, capsys):
    """Asks through every shell, and gives the answer that they share."""

    def ask(own, others=(), **settings):
        write_lines(pytester.path / "run.jsonl", [own])
        peers = [own | {"id": f"peer{n}", "patch": x, "steps": None} for n, x in enumerate(others)]
        write_lines(pytester.path / "all.jsonl", [own, *peers])

        def options(prefix):
            return [
                prefix + k.replace("_", "-") + ("" if v is True else f"={v}")
                for k, v in settings.items()
            ]

        pytester.runpytest("--pv-cases=all.jsonl", *options("--pv-"))
        rows = [next(x for x in read_pass(pytester.path)["rows"] if x["id"] == own["id"])]
        capsys.readouterr()
        main(["check", "--run=run.jsonl", "--cases=all.jsonl", "--json", *options("--")])
        rows.append(json.loads(capsys.readouterr().out))
        with warnings.catch_warnings(action="ignore"):
            many = {x.id: x for x in judge_many(read_cases("all.jsonl"), **settings)}
            results = [judge(run="run.jsonl", others=others, **settings), many[own["id"]]]
        rows += map(msgspec.to_builtins, results)
        names = ("verdict", "probability", "deciding_arm", "reasons", "findings", "last_test")
        first, *rest = json.loads(json.dumps([{x: row[x] for x in names} for row in rows]))
        assert rest == [first] * 3
        return first

    return ask


@pytest.fixture
def accepting(pytester):
    """A calibration of evidence that accepts any ordinary score."""
    calibration = {
        "calibration_version": 1,
        "arm": "evidence",
        "settings": load_weights().identity,
        "precision": 0.9,
        "confidence": 0.95,
        "scaling": {"method": "platt", "slope": 1.0, "intercept": 3.0},
        "bands": {"accept": 0.6, "reject": 0.1},
    }
    return pytester.makefile(".json", calibration=json.dumps(calibration))


def test_by_default(answer):
    found = answer(case("a", steps=STEPS, final_message="All tests pass."), base_rate=0.3)
    assert "unsupported_claim" in {finding["code"] for finding in found["findings"]}


def test_with_a_calibration(answer, accepting):
    found = answer(case("a"), calibration=accepting)
    assert found["verdict"] == "accept" and found["probability"] > judge(ISSUE, FIX).probability


def test_with_other_attempts(answer):
    found = answer(case("a", task_id="t-1", steps=STEPS), [FIX, OTHER], arms="consensus")
    assert found["deciding_arm"] == "consensus"


def test_with_a_model_whose_text_is_masked(answer):
    own = case("a", repo="acme/basket", steps=STEPS)
    assert answer(own, provider="mock", arms="staged,one_call")["deciding_arm"] == "one_call"


def test_a_patch_that_does_not_apply_is_rejected_whatever_the_calibration(
    answer, accepting, pytester
):
    commit = repository(pytester.path / "clones/acme__shop", {"other.py": "x = 1\n"})
    own = case("a", repo="acme/shop", base_commit=commit)
    settings = {"calibration": accepting, "arms": "evidence,replay", "checkouts": "clones"}
    assert answer(own, **settings)["verdict"] == "reject"
    gated = [f"{flag(name)}={value}" for name, value in settings.items()]
    run = pytester.runpytest("--pv-cases=all.jsonl", "--pv-gate=reject", *gated)
    run.assert_outcomes(passed=1, failed=1)
