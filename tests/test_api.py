import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from pytest_patchverdict import judge, judge_many, read_cases, score
from pytest_patchverdict._options import OPTIONS, flag
from tests.making import FIX, ISSUE, case, diff, numbered, write_lines

ROOT = Path(__file__).parents[1]


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "cases", tmp_path / "cases")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    for example in examples:
        exec(example, names)
    assert names["pytest_patchverdict_arms"]() == [names["short"]]
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs/options.md").read_text()
    assert [name for name in OPTIONS if f"`{flag(name)}" not in manual] == []


def test_a_run_supplies_what_is_left_out(tmp_path):
    steps = [{"command": "pytest", "output": "1 failed in 0.1s", "exit_code": 1}]
    run = write_lines(tmp_path / "run.jsonl", [case("a", steps=steps)])
    assert (judge(run=run).verdict, judge(run=run).last_test) == ("review", "failed")
    assert judge(patch="", run=str(run)).verdict == "reject"


def test_other_attempts_turn_on_consensus():
    stray = diff("shop/log.py", "level = 1\n", "level = 2\n")
    agreed, alone = (judge(ISSUE, FIX, others=[other] * 4) for other in (FIX, stray))
    assert agreed.deciding_arm == "consensus" and agreed.probability > alone.probability
    assert judge(ISSUE, FIX, others=[FIX], arms="evidence").deciding_arm == "evidence"


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"patch": None}, ValueError, "give the diff"),
        ({"patch": FIX.encode()}, TypeError, "are text"),
        ({"issue": Path("issue.md")}, TypeError, "are text"),
        ({"patch": b""}, TypeError, "are text"),
        ({"others": FIX}, TypeError, "list of text"),
        ({"gate": "reject"}, TypeError, "no setting 'gate'"),
        ({"max_usd": -1}, ValueError, "max_usd cannot be -1"),
        ({"weights": 3}, ValueError, "weights cannot be 3"),
        ({"arms": ["evidense"]}, ValueError, "choose from"),
        ({"arms": []}, ValueError, "choose from"),
        ({"run": "nowhere.jsonl"}, ValueError, "nowhere.jsonl"),
        ({"provider": "mock", "max_calls": 0}, RuntimeError, "cap of 0 .*; raise max_calls"),
        ({"arms": "staged"}, ValueError, "name one with provider"),
        ({"arms": lambda attempt: 1}, ValueError, '{"name": function}'),
        ({"replay": True, "repository": "/"}, ValueError, "not a git repository"),
    ],
)
def test_a_wrong_call_says_why(arguments, kind, words):
    with pytest.raises(kind, match=words):
        judge(**{"issue": ISSUE, "patch": FIX, **arguments})


def test_settings_come_in_the_shapes_that_python_gives_them():
    assert judge(ISSUE, FIX, base_rate=np.mean([1, 1, 1, 0])) == judge(ISSUE, FIX, base_rate=0.75)
    assert judge(ISSUE, FIX, others=iter([FIX]), arms=None) == judge(ISSUE, FIX, others=[FIX])
    assert judge(ISSUE, FIX, arms=iter(["code", {"x": lambda attempt: 1}])).scores == {"x": 1}
    with pytest.raises(RuntimeError, match="raise max_usd"):
        judge(ISSUE, FIX, provider="mock", price=(1, 2))


def test_a_model_without_a_provider_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="no model is asked without provider"):
        judge(ISSUE, FIX, model="some-model")


def test_a_data_frames_records_are_cases():
    records = [case(np.int64(1), resolved=np.True_), case("b", resolved=np.nan, colour="red")]
    with pytest.warns(UserWarning, match="unknown fields: colour"):
        results = [(x.id, x.resolved, x.errors) for x in judge_many(records)]
    assert results == [("1", True, {}), ("b", None, {})]


@pytest.mark.parametrize("cases", ["cases.jsonl", Path("cases"), case("a"), [None]])
def test_what_is_no_list_of_cases_is_refused(cases):
    with pytest.raises(TypeError, match="read_cases"):
        judge_many(cases)


def test_the_environment_never_makes_a_call_ask_a_model(monkeypatch):
    monkeypatch.setenv("JEV_PROVIDER", "mock")
    assert judge(ISSUE, FIX).scores.keys() == {"evidence"}


def test_many_come_back_in_order_with_the_best_of_each_issue():
    stray = diff("shop/log.py", "level = 1\n", "level = 2\n")
    cases = [
        case("c", task_id="t", patch=stray),
        case("z"),
        case("a", task_id="t"),
        {"id": "bad", "issue": ISSUE},
        case("b", task_id="t", patch=""),
    ]
    results = list(judge_many(cases, arms=["evidence"]))
    assert [(x.id, x.best) for x in results] == [
        *(("c", False), ("z", None), ("a", True), ("bad", None), ("b", False))
    ]
    assert results[3].verdict == "review" and "case 4" in results[3].errors["evidence"]


def test_a_repeated_id_is_refused_before_anything_is_judged():
    with pytest.raises(ValueError, match="case 2: another case has the id a"):
        judge_many([case("a"), case("a")])


def test_concurrent_requests_keep_each_answer_with_its_case(server, monkeypatch, tmp_path):
    def scores(concurrency):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / str(concurrency)))
        route = {
            "provider": "systemone",
            "price": "0,0",
            "base_url": server.url,
            "arms": "one_call",
        }
        return [x.probability for x in judge_many(numbered(9), concurrency=concurrency, **route)]

    assert scores(1) == scores(4) == scores(4)
    assert len(server.requests) == 18


def test_a_bad_line_is_left_out_with_a_warning(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [case(7, resolved=1, agent="x"), {"id": "cut"}])
    with pytest.warns(UserWarning, match="a.jsonl:2"):
        (found,) = read_cases(str(path))
    assert (found.id, found.resolved, found.agent, found.attempt.patch) == ("7", True, "x", FIX)


def test_score_by_hand():
    found = score([1, 1, 0, False, None, True], iter([0.9, 0.4, 0.4, 0.1, 0.5, None]))
    assert (found.cases, found.auroc) == (4, 0.875)
    assert found.brier == pytest.approx((0.01 + 0.36 + 0.16 + 0.01) / 4)
    assert found.ece == pytest.approx((0.1 + 0.2 + 0.1) / 4)


def test_copies_of_an_issue_do_not_narrow_the_interval():
    labels, scores = [n % 2 for n in range(20)], [n * 7 % 20 / 20 for n in range(20)]
    once = score(labels, scores, range(20)).auroc_ci
    assert score(labels * 9, scores * 9, [*range(20)] * 9).auroc_ci == pytest.approx(once)
    low, high = score(labels * 9, scores * 9).auroc_ci
    assert high - low < (once[1] - once[0]) / 2


@pytest.mark.parametrize(("labels", "scores"), [([], []), ([1, 1], [0.2, 0.3])])
def test_without_both_outcomes_there_is_no_auroc(labels, scores):
    assert score(labels, scores).auroc is None


@pytest.mark.parametrize(
    ("labels", "scores"),
    [([1], [0.1, 0.2]), (["no"], [0.1]), ([1], [7]), ([1], ["1"]), ([1], [float("nan")])],
)
def test_score_refuses_what_it_would_misread(labels, scores):
    with pytest.raises(ValueError):
        score(labels, scores)
