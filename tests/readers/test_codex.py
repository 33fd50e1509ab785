import json

import pytest

from pytest_patchverdict.cases import is_mostly_unread
from pytest_patchverdict.readers import read_run
from tests.making import ISSUE
from tests.readers.formats import CODEX_EDIT, FAILURE, PATH, WORDS, done, result, rollout, script

PATCH = f"await tools.apply_patch({json.dumps(CODEX_EDIT)});"
PYTEST = "text(await tools.exec_command({cmd: 'pytest'}));"


def ran(command, output, exit_code, **more):
    item = {
        "type": "CommandExecution",
        "command": ["/bin/zsh", "-lc", command],
        "cwd": "file:///repo",
    }
    return {
        "type": "item_completed",
        "item": item | {"aggregated_output": output, "exit_code": exit_code} | more,
    }


def said(role, *texts):
    return {"type": "message", "role": role, "content": [{"text": text} for text in texts]}


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ('// @exec: {"yield_time_ms": 9}\ntools.exec_command({"cmd": "ls"})', "ls"),
        (r"tools.exec_command({cmd: 'echo \'a\'\t\u00e9\x41\ud83d\ude00'})", "echo 'a'\téA😀"),
        ("const cmd = `a\nb`; tools.exec_command({cmd, yield_time_ms: 2 * 5})", "a\nb"),
        ("const f = 'x.py'; tools.shell_command({command: `cat ${f}` + ' | wc'})", "cat x.py | wc"),
        (r"tools.exec_command({cmd: String.raw`grep '\d' x`})", r"grep '\d' x"),
        ("tools['exec_command']({/* both */ cmd: ['a', 'b'].join(' && ')})", "a && b"),
        ("tools.exec_command({cmd: 'ls', workdir: '/repo/web'})", "(cd web && ls\n)"),
        ("// tools.exec_command({cmd: 'rm x'})\ntools.exec_command({cmd: 'ls'})", "ls"),
    ],
)
def test_a_command_is_read_out_of_its_script(read, source, command):
    assert done(read(rollout(*script("1", source, result("out", 3))))) == [(command, "out", 3)]


@pytest.mark.parametrize(
    "source",
    [
        "for (const cmd of load('x')) await tools.exec_command({cmd})",
        "let cmd = 'ls'; cmd += load('x'); await tools.exec_command({cmd})",
        "const {exec_command} = tools; await exec_command({cmd: 'ls'})",
        "let a = 'xx';" + "a = a + a;" * 60 + "tools.exec_command({cmd: a})",
    ],
    ids=range(4),
)
def test_a_command_that_is_only_known_at_run_time_is_not_guessed(read, source):
    run = read(rollout(*script("1", source, FAILURE)))
    assert is_mostly_unread(run.attempt) and "cannot be read" in read.warnings[-1]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ([result("a", 0), result("b", 1)], [("a", 0), ("b", 1)]),
        ([[{"value": result("a", 0)}, {"value": result("b", 1)}]], [("a", 0), ("b", 1)]),
        ([json.dumps([result("a", 0), result("b", 1)], indent=2)], [("a", 0), ("b", 1)]),
        (["a", "b"], [("a", None), ("b", None)]),
        ([], [(None, None), (None, None)]),
    ],
)
def test_each_command_of_a_script_gets_its_own_result(read, printed, expected):
    source = "Promise.all([tools.exec_command({cmd: 'ls'}), tools.exec_command({cmd: 'pytest'})])"
    assert [step[1:] for step in done(read(rollout(*script("1", source, *printed))))] == expected


def test_a_slow_script_ends_in_a_later_wait(read):
    def wait(name, *printed, **state):
        call = {"type": "function_call", "call_id": name, "name": "wait"}
        return [call | {"arguments": '{"cell_id": "4"}'}, script(name, "", *printed, **state)[1]]

    running = {"state": "running with cell ID 4"}
    payloads = [*script("1", PYTEST, **running), *wait("2", **running), *wait("3", result("F", 1))]
    assert done(read(rollout(*payloads))) == [("pytest", "F", 1)]


def test_a_slow_command_ends_in_a_later_script(read):
    start = script("1", PYTEST, {"session_id": 4, "output": "."})
    poll = script("2", "tools.write_stdin({session_id: 4, chars: ''})", result("F", 1))
    assert done(read(rollout(*start, *poll))) == [("pytest", ".\nF", 1)]
    reported = read(rollout(*start, poll[0], ran("pytest", ".F", 1), poll[1]))
    assert [step for step in done(reported) if step[0] == "pytest"] == [("pytest", ".F", 1)]


def test_a_slow_command_is_followed_by_the_number_that_its_script_printed(read):
    start = script("1", PYTEST, ".\nSESSION_ID=41")
    other, own = (f"tools.write_stdin({{session_id: {number}}})" for number in (4, 41))
    run = read(rollout(*start, *script("2", other, "?"), *script("3", own, "1 failed")))
    assert done(run)[0] == ("pytest", ".\nSESSION_ID=41\n1 failed", None)


def test_a_failed_patch_is_no_edit_and_ends_its_script(read):
    error = f"Script error:\napply_patch verification failed: no such lines in {PATH}"
    (step,) = read(rollout(*script("1", PATCH + PYTEST, error, state="failed"))).attempt.steps
    assert (step.edit, step.tool, step.exit_code) == (None, f"edit {PATH}", 1)


def test_what_codex_reports_outranks_the_script(read):
    source = f"{PATCH} for (const cmd of load('x')) tools.exec_command({{cmd}}); if (0) {PYTEST}"
    call, output = script("1", source)
    changes = {f"/repo/{PATH}": {"type": "update", "unified_diff": "@@ -7 +7 @@\n-a\n+b\n"}}
    edited = {"type": "item_completed", "item": {"type": "FileChange", "changes": changes}}
    run = read(
        rollout(
            call, edited, ran("make", "ok", 0), ran("rm x", "", None, status="declined"), output
        )
    )
    assert done(run) == [(PATH, None, None), ("make", "ok", 0), ("tool exec_command", None, 1)]
    assert run.attempt.steps[0].diff.startswith("@@ -7") and not read.warnings


def test_a_direct_call_that_is_also_reported_counts_once(read):
    call = {"type": "function_call", "call_id": "1", "name": "exec_command"}
    run = read(rollout(call | {"arguments": '{"cmd": "pytest"}'}, ran("pytest", "F", 1, id="1")))
    assert done(run) == [("pytest", "F", 1)]


def test_only_the_users_own_words_are_the_issue(read):
    run = read(
        rollout(
            said("user", ISSUE),
            said("user", "# AGENTS.md instructions", "<environment_context>"),
            said("assistant", "Done."),
            said("user", '<hook_prompt hook_run_id="1">Not yet.</hook_prompt>'),
            {"type": "item_completed", "item": said("", WORDS) | {"type": "AgentMessage"}},
        )
    )
    assert (run.attempt.issue, run.attempt.final_message, len(run.turns)) == (ISSUE, WORDS, 1)


@pytest.mark.parametrize("work", [[], script("3", PYTEST, result("F", 1))], ids=["none", "some"])
def test_the_last_task_is_the_same_when_read_alone(read, tmp_path, work):
    earlier = [*script("1", PATCH), said("user", "Again."), *script("2", PYTEST)]
    whole = read(rollout(*earlier, said("user", "And now?"), *work, said("assistant", WORDS)))
    alone = read_run(tmp_path / "run.jsonl", pytest.fail, last_task=True)
    assert (alone.last_task(), len(alone.turns)) == (whole.last_task(), len(whole.turns))
    assert len(alone.attempt.steps) == 1


def test_an_aborted_turn_is_marked_until_the_next_request(read):
    aborted = rollout(*script("1", PYTEST), {"type": "turn_aborted"})
    assert read(aborted).interrupted
    assert not read(aborted + rollout(said("assistant", WORDS))).interrupted


def test_a_kind_of_call_that_we_do_not_know_is_reported(read):
    run = read(rollout({"type": "computer_call", "call_id": "1"}, {"type": "web_search_call"}))
    assert [step.tool.split(" {")[0] for step in run.attempt.steps] == ["unknown tool: computer"]


def test_the_events_of_codex_exec(read):
    def item(state, name, kind, **fields):
        return {"type": f"item.{state}", "item": {"id": name, "type": kind, **fields}}

    command = {"command": f"/bin/bash -lc 'pytest {PATH}'"}
    changes = [{"path": f"/work/app/{PATH}", "kind": "add"}]
    run = read(
        [
            {"type": "thread.started"},
            item("completed", "0", "file_change", changes=changes, status="failed"),
            item("completed", "1", "file_change", changes=changes, status="completed"),
            item("started", "2", "command_execution", status="in_progress", **command),
            item(
                "completed", "2", "command_execution", aggregated_output="F", exit_code=1, **command
            ),
            item("started", "3", "command_execution", command="sleep 9", status="in_progress"),
            item("completed", "4", "agent_message", text=WORDS),
            {"type": "turn.failed", "error": {"message": "out of context"}},
        ]
    )
    assert done(run) == [
        ("tool edit", None, 1),
        (PATH, None, None),
        (f"pytest {PATH}", "F", 1),
        ("sleep 9", None, None),
    ]
    assert run.attempt.steps[1].content is None  # the new file is not known to be empty
    assert (run.attempt.final_message, run.attempt.exit_status) == (WORDS, "out of context")
