import json

import pytest

from tests.making import FIX, write_lines
from tests.readers import formats

OTHER = FIX.replace("+    return", "+    return not")


def prediction(instance, patch=FIX, agent="any"):
    return {"instance_id": instance, "model_patch": patch, "model_name_or_path": agent}


def transcript(folder, name):
    return write_lines(folder / f"runs/{name}.jsonl", formats.claude_code())


def given(cases):
    return {x.key.task_id: x.attempt.patch for x in cases if x.attempt.patch_source == "--patches"}


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: "\r\n".join(map(json.dumps, rows)),
        lambda rows: json.dumps(rows, indent=1),
        lambda rows: json.dumps({row["instance_id"]: row for row in rows}),
    ],
    ids=["lines", "list", "keyed"],
)
def test_predictions_join_by_file_or_folder_name(load, tmp_path, save):
    for name in ("a", "b/session", "c"):
        transcript(tmp_path, name)
    path = tmp_path / "runs/preds.json"
    path.write_text(save([prediction("a"), prediction("b", None), prediction("z")]), "utf-8-sig")
    cases = load(tmp_path / "runs", "--patches", path)
    assert given(cases) == {"a": FIX, "b": ""}
    assert len(cases) == 3 and all(case.attempt.steps for case in cases)


def test_the_agents_name_settles_which_patch(load, tmp_path):
    run = transcript(tmp_path, "a")
    rows = [prediction("a", FIX, "org/one"), prediction("a", OTHER, "two")]
    path = write_lines(tmp_path / "preds.jsonl", rows)
    assert given(load(run, "--patches", path, "--agent=two")) == {"a": OTHER}
    assert given(load(run, "--patches", path)) == {}


def test_a_patch_that_two_runs_could_have_made_goes_to_neither(load, tmp_path):
    for name in ("x/a", "y/a", "b", "c"):
        transcript(tmp_path, name)
    rows = [*map(prediction, "abc"), prediction("c", OTHER)]
    path = write_lines(tmp_path / "preds.jsonl", rows)
    assert given(load(tmp_path / "runs", "--patches", path)) == {"b": FIX}


def test_a_tasks_own_fix_is_never_taken_for_a_prediction(patchverdict, tmp_path):
    path = write_lines(tmp_path / "tasks.jsonl", [{"instance_id": "a", "patch": FIX}])
    words = transcript(tmp_path, "a"), "--patches", path, "-o", tmp_path / "cases.jsonl"
    assert patchverdict("import", *words)[0] == 2


def test_what_names_one_agent_goes_to_no_other(load, tmp_path):
    call = {"id": "1", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    chat = [{"role": "user", "content": "Fix it"}, {"role": "assistant", "tool_calls": [call]}]
    runs = [("a", "one"), ("a", "two"), ("b", "two"), ("c", "two")]
    rows = [{"instance_id": task, "model": agent, "messages": chat} for task, agent in runs]
    named = [prediction("a", FIX, "one"), prediction("b", FIX, "one"), prediction("c", OTHER, "")]
    path = write_lines(tmp_path / "preds.jsonl", [row | {"resolved": True} for row in named])
    cases = load(write_lines(tmp_path / "runs.jsonl", rows), "--patches", path, "--labels", path)
    assert {(x.key.task_id, x.key.agent): (x.attempt.patch, x.key.resolved) for x in cases} == {
        ("a", "one"): (FIX, True),
        ("a", "two"): (None, None),
        ("b", "two"): (None, None),
        ("c", "two"): (OTHER, True),
    }
