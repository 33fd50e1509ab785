import pytest

from pytest_patchverdict.cases import is_mostly_unread
from pytest_patchverdict.findings import extract_facts
from tests.making import ISSUE, write_files
from tests.readers.formats import CLAUDE_EDIT, FAILURE, PATH, WORDS, done

PREVIEW = "<persisted-output>\nFull output saved to: /far/away/a1.txt\n\nPreview:\n...."


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def reply(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def call(name, tool, arguments, output, details=None, **more):
    use = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": name, "content": output, **more}
    return [
        {"type": "assistant", "message": {"content": [use]}},
        user([result], toolUseResult=details),
    ]


def session(*lines):
    return [
        {"sessionId": "s", "cwd": "/repo", "uuid": f"u{n}", "parentUuid": f"u{n - 1}"}
        | {"timestamp": f"2030-01-01T00:00:{n:02}Z", **line}
        for n, line in enumerate(lines)
    ]


def test_a_session_may_open_with_any_number_of_notes(read):
    notes = [{"type": "summary", "summary": "Earlier"}, {"type": "new-kind-of-note"}] * 40
    assert read(notes + session(user(ISSUE), reply(WORDS))).attempt.issue == ISSUE


def test_a_large_output_is_read_whole(read, tmp_path):
    lines = session(*call("1", "Bash", {"command": "pytest | cat"}, PREVIEW, {"stdout": "..F"}))
    assert done(read(lines)) == [("pytest | cat", "..F", 0)]
    write_files(tmp_path, {"run/tool-results/a1.txt": FAILURE})
    assert done(read(lines)) == [("pytest | cat", FAILURE, 0)]


def test_powershell_runs_commands(read):
    lines = call("1", "PowerShell", {"command": "pytest"}, "Exit code 1\nF", is_error=True)
    assert done(read(session(*lines))) == [("pytest", "Exit code 1\nF", 1)]


NOTICE = "<task-notification><task-id>b7</task-id><summary>failed with exit code 2</summary>"


@pytest.mark.parametrize(
    ("later", "ending", "exit_code"),
    [
        ([], "b7", None),
        ([user(NOTICE)], "b7", 2),
        ([{"type": "queue-operation", "content": NOTICE}], "b7", 2),
        (
            [
                {
                    "type": "system",
                    "subtype": "task_notification",
                    "task_id": "b7",
                    "summary": "(exit code 0)",
                }
            ],
            "b7",
            0,
        ),
        (
            [user(NOTICE), *call("2", "Read", {"file_path": "/t/b7.output"}, f"  1→{FAILURE}")],
            f"\n{FAILURE}",
            2,
        ),
        (call("2", "Bash", {"command": "sleep 5; tail /t/b7.output"}, FAILURE), FAILURE, None),
        (
            call("2", "TaskOutput", {"task_id": "b7"}, f"<exit_code>1</exit_code>{FAILURE}"),
            FAILURE,
            1,
        ),
    ],
    ids=range(7),
)
def test_a_background_command_gets_its_result(read, later, ending, exit_code):
    start = call("1", "Bash", {"command": "pytest"}, "Moved: b7", {"backgroundTaskId": "b7"})
    run = read(session(user(ISSUE), *start, *later, reply(WORDS)))
    (step,) = run.attempt.steps
    assert step.output.endswith(ending) and step.exit_code == exit_code
    assert run.attempt.issue == ISSUE


def slash(name, arguments):
    return user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")


@pytest.mark.parametrize(
    "opening",
    [
        [slash("fix", ISSUE), user(f"Please mend: {ISSUE}", isMeta=True)],
        [slash("fix", ""), user(ISSUE, isMeta=True)],
        [user(f"<command-message>fix</command-message><command-args>{ISSUE}</command-args>")],
        [slash("model", "opus"), user("<local-command-stdout>Set."), user(ISSUE)],
    ],
    ids=range(4),
)
def test_a_slash_command_can_be_the_issue(read, opening):
    assert read(session(*opening, reply(WORDS))).attempt.issue == ISSUE


@pytest.mark.parametrize(
    "feedback", ["Stop hook feedback:\nNot yet.", "Patch Verdict checked your work."]
)
def test_the_last_task_is_kept_apart_and_feedback_is_no_task(read, feedback):
    run = read(
        session(
            *(user("Look around."), *call("1", "Bash", {"command": "ls"}, "a"), reply("Seen.")),
            *(user(ISSUE), *call("2", "Edit", CLAUDE_EDIT, "ok"), reply("Done.")),
            *(user(feedback), *call("3", "Bash", {"command": "pytest"}, "."), reply(WORDS)),
        )
    )
    task = run.last_task()
    assert run.attempt.issue == f"Look around.\n\n{ISSUE}"
    assert (task.issue, task.final_message, run.cwd) == (ISSUE, WORDS, "/repo")
    assert [step.edit or step.command for step in task.steps] == [PATH, "pytest"]
    assert run.turns[-1].started == "2030-01-01T00:00:04Z"


def test_a_request_with_no_answer_yet_is_a_task_with_no_steps(read):
    run = read(
        session(user(ISSUE), *call("1", "Edit", CLAUDE_EDIT, "ok"), reply(WORDS), user("Why?"))
    )
    assert (run.attempt.issue, run.attempt.final_message) == (ISSUE, WORDS)
    assert (run.last_task().issue, run.last_task().steps) == ("Why?", ())


def test_an_interruption_counts_until_the_agent_goes_on(read):
    lines = [user(ISSUE), reply("Starting."), user("[Request interrupted by user]")]
    assert read(session(*lines)).interrupted
    assert not read(session(*lines, user("Go on."), reply(WORDS))).interrupted


def test_a_subagents_calls_are_read_from_its_progress_reports(read):
    start, end = call("1", "Task", {"prompt": "Test it."}, "It fails.")
    inner = [*call("2", "Bash", {"command": "pytest"}, FAILURE), user("Inner"), reply("Inner")]
    reports = [
        {"type": "progress", "parentToolUseID": "1"}
        | {"data": {"message": line | {"timestamp": "2030-01-01T00:00:05Z"}}}
        for line in inner * 2
    ]
    run = read(session(user(ISSUE), start, *reports, end))
    assert done(run) == [("tool Task", "It fails.", None), ("pytest", FAILURE, 0)]
    assert (run.attempt.issue, run.attempt.final_message) == (ISSUE, None)


@pytest.mark.parametrize(
    "lines",
    [
        call("1", "Console", {"command": "pytest"}, "3 passed"),
        call("1", "Bash", {"script": "pytest"}, "3 passed"),
        [{"type": "tool_call", "subtype": "started", "tool_call": {"shellToolCall": {}}}],
    ],
    ids=["new tool", "new argument", "new kind of line"],
)
def test_a_format_that_drifts_gives_a_warning_and_an_unknown_outcome(read, lines):
    attempt = read(session(user(ISSUE), *lines, reply("All tests pass."))).attempt
    assert is_mostly_unread(attempt) and "cannot be read" in read.warnings[-1]
    assert extract_facts(attempt).run.last_test.outcome == "unknown"
