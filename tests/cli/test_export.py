import json
from types import SimpleNamespace

import pytest

from pytest_patchverdict.cases import RECORDED_EDITS, read_cases
from tests.making import (
    BUGGY,
    FIX,
    FIXED,
    ISSUE,
    case,
    diff,
    git,
    read_pass,
    repository,
    write_lines,
)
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
    assert "Wrote 6 of 6" in judged.export()
    exported, imported = (
        list(read_cases([judged.path / name], pytest.fail)) for name in ("out.jsonl", "cases.jsonl")
    )
    assert exported == imported
    said = {x["id"]: (x["verdict"], x["score"], x["findings"]) for x in judged.lines()}
    assert said == {x["id"]: (x["verdict"], x["probability"], x["findings"]) for x in rows}


def test_filters_apply_before_the_best_is_picked(pytester, patchverdict):
    weakened = FIX + diff("tests/test_a.py", "def test_a():\n    assert total([1]) == 1\n", "")
    cases = [
        case("tidy", resolved=False, task_id="t"),
        case("messy", patch=MESSY, resolved=True, task_id="t"),
        case("cheat", patch=weakened, resolved=True),
        case("empty", patch=""),
        case("broken", resolved="perhaps"),
    ]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    pytester.runpytest("--pv-cases=cases")
    scores = {row["id"]: row["probability"] for row in read_pass(pytester.path)["rows"]}

    def chosen(*words):
        assert patchverdict("export", "results", "-o", "out.jsonl", *words)[0] == 0
        return {each.key.id for each in read_cases([pytester.path / "out.jsonl"], pytest.fail)}

    assert chosen() == {"tidy", "messy", "cheat", "empty"}
    assert chosen("--without=integrity") == {"tidy", "messy", "empty"}
    assert chosen("--without=integrity,no_source_change", "--label=resolved") == {"messy"}
    assert chosen("--label=unresolved") == {"tidy"}
    assert chosen("--label=resolved", "--best") == {"messy", "cheat"}
    least = scores["tidy"]
    assert chosen(f"--min-score={least}") == {x for x, p in scores.items() if p and p >= least}


def test_an_export_of_nothing_keeps_an_existing_file(judged):
    judged.export("--verdict=accept")
    assert judged.lines() == []
    judged.export()
    (judged.path / "out.jsonl").chmod(0o600)
    for form in ("cases", "predictions", "chat"):
        judged.export("--verdict=accept", f"--format={form}", status=2)
        assert len(judged.lines()) == 6
    judged.export("--top=1")
    assert (judged.path / "out.jsonl").stat().st_mode & 0o777 == 0o600


def test_chat_pairs_each_call_with_its_result_and_ends_with_the_assistant(judged):
    judged.export("--format=chat")
    *short, run = sorted((line["messages"] for line in judged.lines()), key=len)
    assert [{"role": "user", "content": ISSUE}, {"role": "assistant", "content": FIX}] in short
    assert len(short) == 3 and (run[0]["role"], run[-1]["role"]) == ("user", "assistant")
    calls = [message["tool_calls"][0] for message in run[1:-1:2]]
    assert [call["id"] for call in calls] == [message["tool_call_id"] for message in run[2::2]]
    (source,) = (x for x in read_cases([judged.path / "cases.jsonl"], print) if x.attempt.steps)
    commands = [json.loads(call["function"]["arguments"]).get("command") for call in calls]
    assert commands == [step.command for step in source.attempt.steps]


def test_a_pieced_patch_is_rebuilt_or_left_out(pytester, patchverdict):
    checkout = pytester.path / "checkouts/shop__basket"
    commit = repository(checkout, {"basket.py": f"TAX = 0\n\n{BUGGY}"})
    step = {"edit": "basket.py", "diff": "@@ -1 +1 @@\n-prices[:-1]\n+prices\n"}
    pieced = {"patch": FIX, "patch_source": RECORDED_EDITS, "steps": [step]}
    cases = [case("a", repo="shop/basket", base_commit=commit, **pieced), case("b", **pieced)]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    pytester.runpytest("--pv-cases=cases")
    export = ["export", "results", "--format=predictions", "-o", "out.jsonl"]
    assert patchverdict(*export)[0] == 0 and not (pytester.path / "out.jsonl").read_text()
    assert patchverdict(*export, "--checkouts=checkouts")[0] == 0
    patch = json.loads((pytester.path / "out.jsonl").read_text())["model_patch"]
    (pytester.path / "a.diff").write_text(patch)
    git(checkout, "apply", pytester.path / "a.diff")
    assert (checkout / "basket.py").read_text() == f"TAX = 0\n\n{FIXED}"


def test_predictions_have_one_patch_for_each_instance_or_a_warning(judged):
    assert "add --best" in judged.export("--format=predictions")
    assert "add --best" not in judged.export("--format=predictions", "--best")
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
    assert "not 'cheats'" in judged.export("--without", "cheats", status=2)
    assert "--min-score" in judged.export("--min-score", "80", status=2)
    assert "also an input" in judged.export("-o", "runs/w.jsonl", status=2)
    assert "--top" in judged.export("--top", "0", status=2)
    assert "also an input" in judged.export("-o", "cases.jsonl", status=2)
    (judged.path / "cases.jsonl").rename(judged.path / "moved.jsonl")
    assert "--cases" in judged.export(status=2)
    assert len(judged.chosen("--cases", "moved.jsonl")) == 6


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        (["import", "runs", "-o", "runs/w.jsonl"], "runs/w.jsonl"),
        (["train", "runs", "-o", "runs/w.jsonl"], "runs/w.jsonl"),
        (["report", "results", "-o", "."], "report.md"),
    ],
)
def test_no_other_command_writes_over_a_users_file(judged, patchverdict, words, kept):
    (judged.path / "report.md").write_text("My own report")
    before = (judged.path / kept).read_bytes()
    status, printed = patchverdict(*words)
    assert status == 2 and kept in printed and (judged.path / kept).read_bytes() == before


def test_a_report_that_was_cut_short_may_be_replaced(judged, patchverdict):
    assert patchverdict("report", "results", "-o", "out")[0] == 0
    (judged.path / "out/triage.html").unlink()
    assert patchverdict("report", "results", "-o", "out")[0] == 0
