import json

import pytest

from pytest_patchverdict.cases import read_cases
from pytest_patchverdict.facts import extract_facts
from tests.making import FIX, ISSUE, write_files, write_lines
from tests.readers import formats


@pytest.fixture
def load(patchverdict, tmp_path):
    def run(*words):
        status, run.printed = patchverdict("import", *words, "-o", tmp_path / "out/cases.jsonl")
        assert status == 0, run.printed
        return list(read_cases([tmp_path / "out"], pytest.fail))

    return run


@pytest.mark.parametrize("make", formats.WITH_PATCH + formats.WITHOUT_PATCH)
def test_each_format_gives_the_same_facts(load, tmp_path, make):
    (case,) = load(write_lines(tmp_path / "run.json", make()))
    attempt, facts = case.attempt, extract_facts(case.attempt)
    assert (attempt.issue, attempt.final_message) == (ISSUE, formats.WORDS)
    assert (facts.run.last_source_edit.path, facts.run.last_test.outcome) == (
        formats.PATH,
        "failed",
    )
    assert not facts.run.edited_after_tests
    assert "HIDDEN" not in (tmp_path / "out/cases.jsonl").read_text()
    if make in formats.WITH_PATCH:
        assert (attempt.patch, attempt.patch_source) == (FIX, None)
    else:
        assert formats.NEW in attempt.patch and "recorded edits" in load.printed


@pytest.mark.parametrize("make", [formats.claude_code, formats.mini])
def test_a_file_saved_on_windows_gives_the_same_case(load, tmp_path, make):
    path = write_lines(tmp_path / "run.json", make())
    clean = load(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert load(path) == clean


def test_a_cut_line_costs_that_line(load, tmp_path):
    path = write_lines(tmp_path / "run.jsonl", formats.claude_code())
    path.write_text(path.read_text()[:-30])
    (case,) = load(path)
    assert len(case.attempt.steps) == 2 and "run.jsonl:6" in load.printed


def test_an_unknown_tool_is_reported(load, tmp_path):
    load(write_lines(tmp_path / "run.jsonl", formats.claude_code(extra_tool="Refactor")))
    assert "Refactor" in load.printed


def test_an_unknown_patch_is_not_an_empty_one(load, tmp_path):
    write_lines(tmp_path / "runs/a.jsonl", [formats.claude_code()[n] for n in (0, 2, 3, 5)])
    write_lines(tmp_path / "runs/b.jsonl", [{"instance_id": "b", "model_patch": None}])
    (tmp_path / "runs/c.json").write_text("<html>")
    patches = {case.key.task_id: case.attempt.patch for case in load(tmp_path / "runs")}
    assert patches == {"a": None, "b": ""} and "c.json" in load.printed


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"resolved_ids": ["1"], "unresolved_ids": ["2"], "error_ids": ["3"]}'),
        ("a.json", '{"1": {"resolved": true}, "2": {"resolved": false}}'),
        ("a.json", '\ufeff{"1": 1, "2": 0, "3": null}'),
        ("a.csv", "\ufeffinstance_id,resolved\r\n1,TRUE\r\n\r\n2,0\r\n3,\r\n"),
    ],
)
def test_labels_and_tasks_are_joined(load, tmp_path, name, text):
    runs = write_lines(
        tmp_path / "p.jsonl", [{"instance_id": n, "model_patch": FIX} for n in (1, 2, 3)]
    )
    task = {"instance_id": 1, "problem_statement": ISSUE, "test_patch": "HIDDEN"}
    (tmp_path / name).write_bytes(text.encode())
    cases = load(
        runs, "--labels", tmp_path / name, "--tasks", write_lines(tmp_path / "t.jsonl", [task])
    )
    assert {x.key.task_id: x.key.resolved for x in cases} == {"1": True, "2": False, "3": None}
    assert {x.attempt.issue for x in cases} == {ISSUE, ""}
    assert not any(x.key.test_patch for x in cases)


def test_harbor_rewards_are_labels_unless_the_trial_broke(load, tmp_path):
    trials = {"won": (1, None), "lost": (0, None), "broke": (0, "EnvironmentStartTimeoutError")}
    for name, (reward, fault) in trials.items():
        result = {
            "task_name": name,
            "verifier_result": {"rewards": {"reward": reward}},
            "exception_info": fault and {"exception_type": fault},
        }
        files = {"result.json": result, "agent/trajectory.json": formats.atif_1()[0]}
        write_files(tmp_path / "job" / name, {path: json.dumps(x) for path, x in files.items()})
    labels = {case.key.task_id: case.key.resolved for case in load(tmp_path / "job")}
    assert labels == {"won": True, "lost": False, "broke": None}
