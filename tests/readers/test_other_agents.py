import json
import zipfile

import pytest
import zstandard

from pytest_patchverdict.findings import extract_facts
from tests.making import FIX, ISSUE, write_lines
from tests.readers import formats
from tests.readers.formats import PATH, TASK, WORDS, done, gemini_call

OLD_SHELL = (
    "Command: pytest\nDirectory: (root)\nOutput: F\nError: (none)\nExit Code: {}\nSignal: (none)"
)


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        ("Output: .\nProcess Group PGID: 7", "success", ("pytest", ".", 0)),
        ("Output: (empty)\nExit Code: 2\nProcess Group PGID: 7", "error", ("pytest", "", 2)),
        (
            "<untrusted_context>\nOutput: F\nExit Code: 1\n</untrusted_context>",
            "success",
            ("pytest", "F", 1),
        ),
        ("Output: Exit Code: 1\n.", "success", ("pytest", "Exit Code: 1\n.", 0)),
        ("Output: .\nSignal: 9", "success", ("pytest", ".", None)),
        (OLD_SHELL.format(1), "success", ("pytest", "F", 1)),
        (OLD_SHELL.format("(none)"), "success", ("pytest", "F", None)),
        ("Command moved to background", "success", ("pytest", "Command moved to background", None)),
        ("Denied", "cancelled", ("tool run_shell_command", "Denied", 1)),
    ],
)
def test_geminis_shell_results(read, output, status, expected):
    call = gemini_call("run_shell_command", {"command": "pytest"}, output, status)
    assert done(read([formats.gemini()[0], {"type": "gemini", "toolCalls": [call]}])) == [expected]


def test_gemini_rewinds_and_rewrites_its_messages(read):
    lines = formats.gemini()
    assert done(read([*lines, {"$rewindTo": "b"}])) == [] and "rolled-back" in read.warnings[0]
    assert done(read([*lines, {"$set": {"messages": [lines[1]]}}])) == []
    summary = {"id": "z", "type": "user", "content": "<state_snapshot>So far"}
    run = read([*lines, {"$set": {"messages": [summary]}}, {"$set": {"lastUpdated": "now"}}])
    assert run == read(lines)


def test_gemini_is_not_given_context_or_feedback_as_a_task(read):
    asked = ["<session_context>x", "Patch Verdict checked your work.", "Please continue.", "/stats"]
    replied = {"type": "gemini", "content": [{"text": "Hmm", "thought": True}, {"text": WORDS}]}
    run = read([*formats.gemini(), *({"type": "user", "content": x} for x in asked), replied])
    assert (run.attempt.issue, run.attempt.final_message, len(run.turns)) == (ISSUE, WORDS, 1)
    assert read([*formats.gemini(), {"type": "info", "content": "Request cancelled."}]).interrupted


def test_cursor_records_no_results(read):
    run = read(formats.cursor())
    assert (run.agent, run.attempt.issue, run.attempt.final_message) == ("cursor", ISSUE, WORDS)
    assert done(run) == [(PATH, None, None), ("pytest", None, None)]
    assert extract_facts(run.attempt).run.last_test.outcome == "unknown"
    assert read([*formats.cursor(), {"type": "turn_ended", "status": "aborted"}]).interrupted


def test_cursors_edits_are_placed_by_the_folder_of_its_transcript(read):
    uses = {
        "Write": {"path": "/home/jo/my.shop/new.py", "contents": "x = 1\n"},
        "ApplyPatch": formats.CODEX_EDIT.replace(PATH, f"/home/jo/my.shop/{PATH}"),
        "Delete": {"path": "/home/jo/my.shop/old.py"},
    }
    blocks = [{"type": "tool_use", "name": name, "input": x} for name, x in uses.items()]
    lines = [{"role": "assistant", "message": {"content": blocks}}]
    run = read(lines, "home-jo-my-shop/agent-transcripts/a/a.jsonl")
    assert [step[0] for step in done(run)] == ["new.py", PATH, "rm old.py"]
    assert run.attempt.steps[0].content == "x = 1\n"
    assert read(lines).cwd == ""


def test_opencode_leaves_out_failed_edits_and_undone_turns(read):
    (export,) = formats.opencode()
    export["messages"][1]["parts"][0]["state"] |= {"status": "error", "error": "Not found"}
    assert done(read([export])) == [("tool edit", "Not found", 1), ("pytest", "", 1)]
    export["info"]["revert"] = {"messageID": "b"}
    assert done(read([export])) == []


def test_opencodes_events_read_like_its_export(read):
    parts = formats.opencode()[0]["messages"][1]["parts"]
    run = read([{"type": "event", "sessionID": "s", "part": part} for part in parts])
    assert (done(run)[-1], run.attempt.final_message) == (("pytest", "", 1), WORDS)


@pytest.mark.parametrize(
    "result",
    [
        {"content": "No match", "extra": {"tool_result_is_error": True}},
        {"content": "No match", "extra": {"tool_result_metadata": {"is_error": True}}},
        {"content": "No match\n\n[error] tool reported failure"},
        {"content": "(exit code 1) No match"},
    ],
)
def test_a_failed_edit_in_harbors_record_is_no_edit(read, result):
    call = {"tool_call_id": "1", "function_name": "Edit", "arguments": formats.CLAUDE_EDIT}
    results = {"results": [result | {"source_call_id": "1"}]}
    step = {"source": "agent", "tool_calls": [call], "observation": results, "extra": {"cwd": "/"}}
    (step,) = read([{"schema_version": "ATIF-v1.8", "steps": [step]}]).attempt.steps
    assert (step.edit, step.exit_code) == (None, 1)


def test_a_converted_call_that_was_cut_off_is_unknown(read):
    (wrapped,) = formats.atif_wrapped()
    arguments = wrapped["trajectory"]["steps"][1]["tool_calls"][0]["arguments"]
    arguments["keystrokes"] = arguments["keystrokes"][:50]
    assert done(read([wrapped]))[0][0] == "tool unknown"


@pytest.mark.parametrize("make", [formats.r2e_gym, formats.atif_wrapped])
def test_a_reward_is_a_label_and_no_part_of_the_id(load, tmp_path, make):
    (lost,) = load(write_lines(tmp_path / "a.json", make()))
    (won,) = load(write_lines(tmp_path / "a.json", [make()[0] | {"reward": 1.0}]))
    assert (lost.key.resolved, won.key.resolved, won.key.task_id) == (False, True, TASK)
    assert lost.key.id == won.key.id


def write_eval(path, members, method):
    """`zipfile` cannot write Zstandard, so such members are stored and then marked as packed."""
    with zipfile.ZipFile(path, "w", 0 if method == 93 else method) as archive:
        for name, text in members.items():
            archive.writestr(name, zstandard.compress(text.encode()) if method == 93 else text)
            archive.filelist[-1].compress_type = method
    return path


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93])
def test_each_sample_of_an_inspect_log_is_a_run(load, tmp_path, method):
    samples = [formats.inspect_sample(n, value) for n, value in enumerate(["C", 0.0, "?", "C"])]
    samples[3]["error"] = {"message": "The sandbox died."}
    members = {f"samples/a_epoch_{n}.json": json.dumps(x) for n, x in enumerate(samples)}
    members |= {"header.json": '{"eval": {"model": "maker/small"}}', "samples/cut.json": "{"}
    (tmp_path / "logs").mkdir()
    write_eval(tmp_path / "logs/a.eval", members, method)
    cases = load(tmp_path / "logs")
    assert sorted(str(case.key.resolved) for case in cases) == ["False", "None", "None", "True"]
    assert {(x.key.agent, x.attempt.patch) for x in cases} == {("inspect/small", FIX)}
    assert "cut.json: skipped" in load.printed


def test_a_damaged_inspect_log_is_named(patchverdict, tmp_path):
    (tmp_path / "a.eval").write_bytes(b"PK")
    status, printed = patchverdict("import", tmp_path / "a.eval", "-o", tmp_path / "out")
    assert status == 2 and "a.eval: not a readable .eval log" in printed


def test_messages_beside_a_trajectory_do_not_hide_its_steps(read):
    (plain,) = formats.swe_agent()
    assert done(read([plain | {"messages": [[{"role": "system"}]]}])) == done(read([plain])) != []
