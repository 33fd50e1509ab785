import contextlib
import gzip
import io
import json
import random

import msgspec
import pytest
import zstandard

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings import extract_facts
from tests.making import FIX, ISSUE, write_files, write_lines
from tests.readers import formats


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


@pytest.mark.parametrize("make", [formats.claude_code, formats.mini, formats.gemini])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: zstandard.compress(text.encode()),
    ],
    ids=["notepad", "powershell", "gzip", "zstandard"],
)
def test_a_file_saved_another_way_gives_the_same_case(load, tmp_path, make, save):
    path = write_lines(tmp_path / "run.json", make())
    clean = load(path)
    path.write_bytes(save(path.read_text()))
    assert load(path) == clean


def test_a_compressed_rollout_is_found_in_a_folder(load, tmp_path):
    path = write_lines(tmp_path / "runs/rollout.jsonl", formats.codex_script())
    (plain,) = load(path)
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    (packed,) = load(tmp_path / "runs")
    assert (packed.key.id, packed.attempt) == (plain.key.id, plain.attempt)


def test_a_run_can_come_from_standard_input(load, tmp_path, monkeypatch):
    path = write_lines(tmp_path / "run.json", formats.nebius())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    (piped,), (saved,) = load("-"), load(path)
    assert (piped.key.id, piped.attempt) == (saved.key.id, saved.attempt)
    assert (piped.key.source_file, saved.key.source_file) == (None, str(path))


def test_a_latin_1_patch_keeps_its_bytes_in_a_case(load, tmp_path):
    data = FIX.replace("+    return", "+    # café\n+    return").encode("latin-1")
    (tmp_path / "fix.diff").write_bytes(data)
    run = write_lines(tmp_path / "run.jsonl", formats.claude_code())
    (case,) = load(run, "--patch", tmp_path / "fix.diff")
    assert "café" in case.attempt.patch
    assert case.attempt.patch.encode(case.attempt.patch_encoding) == data


def test_a_log_gets_no_progress_lines(load, tmp_path):
    for number in range(120):
        write_lines(tmp_path / f"runs/{number}.json", [{"instance_id": number, "model_patch": ""}])
    assert len(load(tmp_path / "runs")) == 120 and "Importing" not in load.printed


@pytest.mark.parametrize("make", formats.WITH_PATCH + formats.WITHOUT_PATCH + [formats.cursor])
def test_a_field_of_another_type_breaks_no_reader(read, make):
    chance = random.Random(0)

    def spoiled(value):
        if chance.random() < 0.06:
            return chance.choice([None, 7, "", "text", [], {}, [{}], [[]], {"a": {}}, True])
        if isinstance(value, dict):
            return {name: spoiled(member) for name, member in value.items()}
        return list(map(spoiled, value)) if isinstance(value, list) else value

    attempts = []
    for _ in range(40):
        with contextlib.suppress(InputError):
            attempts.append(read(list(map(spoiled, make()))).attempt)
    assert len(attempts) > 10
    assert msgspec.json.decode(msgspec.json.encode(attempts), type=list[Attempt]) == attempts


def test_whole_numbers_with_a_point_and_a_name_in_capitals(load, tmp_path):
    (export,) = formats.opencode()
    export["messages"][1]["parts"][1]["state"]["metadata"]["exit"] = 3.0
    (case,) = load(write_lines(tmp_path / "run.JSON", [export]))
    assert (case.key.task_id, case.attempt.steps[-1].exit_code) == ("run", 3)


def test_a_cut_line_costs_that_line(load, tmp_path):
    path = write_lines(tmp_path / "run.jsonl", formats.claude_code())
    path.write_text(path.read_text()[:-30])
    (case,) = load(path)
    assert len(case.attempt.steps) == 2 and "run.jsonl:6" in load.printed


def test_a_line_that_is_not_utf8_is_named_and_never_misread(load, tmp_path):
    path = write_lines(tmp_path / "p.jsonl", [{"instance_id": n, "model_patch": "x"} for n in "ab"])
    path.write_bytes(path.read_bytes().replace(b'"x"', b'"\xe9"', 1))
    assert [case.key.task_id for case in load(path)] == ["b"] and "p.jsonl:1" in load.printed


def test_an_unknown_tool_is_reported(load, tmp_path):
    load(write_lines(tmp_path / "run.jsonl", formats.claude_code(extra_tool="Refactor")))
    assert "Refactor" in load.printed


@pytest.mark.parametrize(
    ("make", "old", "new"),
    [
        (formats.claude_code, '"Bash"', '"Run2"'),
        (formats.claude_code, '"command"', '"script"'),
        (formats.claude_code, '"tool_use"', '"action"'),
        (formats.codex_script, '_call"', '_request"'),
        (formats.codex_script, "tools.exec_command", "tools.spawn"),
        (formats.gemini, '"toolCalls"', '"actions"'),
        (formats.opencode, '"tool"', '"action"'),
        (formats.opencode, '"state"', '"outcome"'),
        (formats.gemini, '"type": "gemini"', '"type": "model"'),
        (formats.r2e_gym, '"action"', '"call"'),
        (formats.r2e_gym, "<function=", "<call="),
        (formats.atif_1, '"arguments"', '"given"'),
        (formats.atif_1, '"tool_calls"', '"actions"'),
    ],
)
def test_a_format_that_has_drifted_accuses_nobody(patchverdict, tmp_path, make, old, new):
    path = write_lines(tmp_path / "run.jsonl", make())
    path.write_text(path.read_text().replace(old, new).replace(formats.WORDS, "All tests pass."))
    write_files(tmp_path, {"fix.diff": FIX})
    _, printed = patchverdict("check", "--run", path, "--patch", tmp_path / "fix.diff", "--json")
    row, _ = json.JSONDecoder().raw_decode(printed, printed.index("{"))
    assert (row["last_test"], row["findings"]) == ("unknown", [])
    assert "cannot be read" in printed


def test_a_conversation_without_calls_is_no_drift(read):
    run = read([formats.claude_code()[n] for n in (0, 5)])
    assert (run.attempt.steps, read.warnings) == ((), [])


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
        ("a.json", '{"resolved": ["1"], "empty_error_patch_ids": ["2"], "other_ids": ["3"]}'),
        ("a.json", '{"resolved_ids": ["1"], "completed_ids": ["1", "2"]}'),
        ("a.json", '{"1": {"resolved": true}, "2": {"resolved": false}}'),
        ("a.json", '\ufeff{"1": 1, "2": 0, "3": null}'),
        ("a.csv", "\ufeffinstance_id,resolved\r\n1,TRUE\r\n\r\n2,0\r\n3,\r\n"),
        ("a.csv", "instance_id,resolved\n1,1.00\n2,0.00E+00\n3,0.5\n"),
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
