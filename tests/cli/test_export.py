import json
from types import SimpleNamespace

import pytest

from pytest_patchverdict.cases import read_cases
from tests.making import FIX, ISSUE, diff, read_pass, write_lines
from tests.readers import formats

MESSY = FIX + "".join(diff(f"debug_{n}.py", None, "print(1)\n" * 40) for n in range(4))
PATCHES = {"tidy": {"x": FIX, "y": ""}, "messy": {"x": MESSY, "y": MESSY, "z": ""}}


@pytest.fixture
def judged(pytester, patchverdict):
    """Two agents' predictions, and a session with a subagent, imported and judged."""
    for agent, patches in PATCHES.items():
        about = {"model_name_or_path": agent, "problem_statement": ISSUE, "cost": 3}
        rows = [{"instance_id": name, "model_patch": x, **about} for name, x in patches.items()]
        write_lines(pytester.path / f"runs/{agent}/preds.json", rows)
    write_lines(pytester.path / "runs/w.jsonl", formats.claude_code())
    write_lines(pytester.path / "runs/w/subagents/agent-1.jsonl", [{"sessionId": "s"}])
    assert patchverdict("import", "runs", "-o", "cases.jsonl")[0] == 0
    assert pytester.runpytest("--pv-cases=cases.jsonl").ret == 0

    def export(*words, status=0):
        ended, printed = patchverdict("export", "results", "-o", "out.jsonl", *words)
        assert ended == status, printed
        return printed

    def lines(name="out.jsonl"):
        return list(map(json.loads, (pytester.path / name).read_text().splitlines()))

    def chosen(*words):
        export(*words)
        return [f"{line['agent']}:{line['task_id']}" for line in lines()]

    return SimpleNamespace(export=export, lines=lines, chosen=chosen, path=pytester.path)


def test_the_choice_of_cases(judged):
    assert sorted(judged.chosen("--verdict", "reject")) == ["messy:z", "tidy:y"]
    assert sorted(judged.chosen("--best")) == ["claude-code:w", "messy:y", "messy:z", "tidy:x"]
    assert "messy:z" not in judged.chosen("--best", "--verdict", "accept,review")
    rows = sorted(read_pass(judged.path)["rows"], key=lambda row: -row["probability"])
    assert judged.chosen("--top", "2") == [f"{x['agent']}:{x['task_id']}" for x in rows[:2]]
    printed = judged.export("--verdict", "accept")
    assert "Wrote 0 of 6" in printed and "accepted nothing" in printed and judged.lines() == []
    assert "Wrote 6 of 6" in judged.export()
    exported, imported = (
        list(read_cases([judged.path / name], pytest.fail)) for name in ("out.jsonl", "cases.jsonl")
    )
    assert exported == imported


def test_predictions_have_one_patch_for_each_instance_or_a_warning(judged):
    assert "add --best" in judged.export("--format=predictions")
    assert "warning" not in judged.export("--format=predictions", "--best")
    assert {"instance_id": "x", "model_name_or_path": "tidy", "model_patch": FIX} in judged.lines()


def test_originals_are_whole_files_or_the_chosen_rows(judged):
    judged.export("--format=originals", "--verdict=review", "-o", "kept")
    for name in ("w.jsonl", "w/subagents/agent-1.jsonl"):
        assert (judged.path / "kept" / name).read_bytes() == (
            judged.path / "runs" / name
        ).read_bytes()
    assert judged.lines("kept/messy/preds.json.jsonl") == judged.lines("runs/messy/preds.json")[:2]
    assert judged.lines("kept/tidy/preds.json.jsonl") == judged.lines("runs/tidy/preds.json")[:1]
    assert "new or empty" in judged.export("--format=originals", "-o", "kept", status=2)
    write_lines(judged.path / "runs/w.jsonl", formats.claude_code(extra_tool="Glob"))
    assert "w.jsonl: has changed" in judged.export("--format=originals", "-o", "more", status=2)
    assert not (judged.path / "more").exists()


def test_bad_input_is_named_and_nothing_is_overwritten(judged):
    assert "not 'good'" in judged.export("--verdict", "good", status=2)
    assert "--top" in judged.export("--top", "0", status=2)
    assert "also an input" in judged.export("-o", "cases.jsonl", status=2)
    (judged.path / "cases.jsonl").rename(judged.path / "moved.jsonl")
    assert "--cases" in judged.export(status=2)
    assert len(judged.chosen("--cases", "moved.jsonl")) == 6
