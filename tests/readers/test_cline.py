import pytest

from pytest_patchverdict.findings import extract_facts
from tests.making import ISSUE, write_lines
from tests.readers.formats import done

BLOCK = "------- SEARCH\nx = 1\n=======\nx = 2\n+++++++ REPLACE"
DETAILS = "<environment_details>\n# Current Working Directory (/w) Files\n</environment_details>"
FAILED = "Command failed with exit code 1.\nOutput:\n1 failed in 0.1s"
CALLS = [
    ("replace_in_file", {"path": "/w/a.py", "diff": BLOCK}, "The content was successfully saved."),
    ("write_to_file", {"path": "b.py", "content": "<a_b><c>"}, "The user denied this operation."),
    ("execute_command", {"command": "pytest"}, FAILED),
    ("read_file", {"path": "c.md"}, "<task>Not the user's</task>"),
    ("attempt_completion", {"result": "Fixed."}, "Done"),
]


def said(role, *texts):
    return {"role": role, "content": [{"type": "text", "text": each} for each in texts]}


def native(name, arguments, result):
    use = {"type": "tool_use", "id": "1", "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": result}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]


def written(name, arguments, result):
    inner = "".join(f"<{key}>\n{value}\n</{key}>\n" for key, value in arguments.items())
    call = f"<thinking>Hm.</thinking>\n<{name}>\n{inner}</{name}>"
    return [said("assistant", call), said("user", f"[{name} for 'a[0]'] Result:", result, DETAILS)]


def mixed(name, arguments, result):
    return [native(name, arguments, "")[0], said("user", f"[{name}] Result:\n{result}", DETAILS)]


def history(form, calls=CALLS):
    turns = [message for call in calls for message in form(*call)]
    return [said("user", f"<task>\n{ISSUE}\n</task>", DETAILS), *turns]


@pytest.mark.parametrize("form", [native, written, mixed])
def test_each_form_of_call_gives_the_same_run(read, form):
    run = read([history(form)], "api_conversation_history.json")
    attempt = run.attempt
    assert (run.agent, attempt.issue, attempt.final_message) == ("cline", ISSUE, "Fixed.")
    edit, denied, test, view = attempt.steps
    assert (edit.edit, edit.diff) == ("a.py", "@@ -1,1 +1,1 @@\n-x = 1\n+x = 2\n")
    assert (denied.edit, denied.exit_code, view.read) == (None, 1, "c.md")
    assert (test.command, test.output, test.exit_code) == ("pytest", "1 failed in 0.1s", 1)
    assert not read.warnings


def test_each_task_folder_is_one_run_of_its_own_task(load, tmp_path):
    for name in ("17", "18"):
        write_lines(tmp_path / f"tasks/{name}/api_conversation_history.json", [history(native)])
        write_lines(tmp_path / f"tasks/{name}/ui_messages.json", [[{"ts": 1, "type": "say"}]])
    assert {case.key.task_id for case in load(tmp_path / "tasks")} == {"17", "18"}
    assert "warning" not in load.printed


def test_feedback_is_a_further_request(read):
    more = said("user", "The user has provided feedback.\n<feedback>\nAlso y.\n</feedback>")
    run = read([[*history(written), more, said("assistant", "Done.")]])
    assert [turn.prompt for turn in run.turns] == [ISSUE, "Also y."]


def test_a_formatter_has_the_last_word_on_a_file(read):
    result = (
        "The user's editor applied the following auto-formatting to your content:\n"
        '<final_file_content path="a.py">\nx=2\n\n</final_file_content>'
    )
    (step,) = read([history(mixed, [(*CALLS[0][:2], result)])]).attempt.steps
    assert step.content == "x=2\n"


def test_a_session_runs_several_commands_in_one_call(read):
    results = [
        {"result": "a.py", "success": True},
        {"result": "1 failed in 0.1s", "error": "Command exited with code 1", "success": False},
    ]
    messages = [
        said("user", ISSUE) | {"id": "m"},
        *native("editor", {"path": "a.py", "old_text": "1", "new_text": "2"}, {"success": True}),
        *native("run_commands", {"commands": ["ls", "pytest"]}, results),
    ]
    run = read([{"version": 1, "agent": "lead", "sessionId": "s", "messages": messages}])
    assert done(run) == [("a.py", None, None), ("ls", "a.py", 0), ("pytest", "1 failed in 0.1s", 1)]
    assert run.attempt.issue == ISSUE
    assert extract_facts(run.attempt).run.last_test.outcome == "failed"


def test_a_plain_chat_in_anthropics_form_is_nobodys(read):
    run = read([[said("user", ISSUE), *native("bash", {"command": "pytest"}, "3 passed")]])
    assert (run.agent, done(run)) == ("", [("pytest", "3 passed", None)])


@pytest.mark.parametrize(
    "record",
    [
        {"id": "msg_1", "sessionID": "ses_1", "role": "user", "time": {"created": 1}},
        {"id": "prt_1", "sessionID": "ses_1", "messageID": "msg_1", "type": "text", "text": "Hi"},
        [said("user", "What is 2 + 2?"), said("assistant", "4")],
        [{"role": "admin", "name": "ann"}],
        [{"kind": "PushEvent", "actor": "ann"}],
        [{"action": "build", "args": ["-v"]}],
        {"sessionId": "s", "type": "assistant", "message": {"parts": [{"text": "Hi"}]}},
        {"type": "session_meta", "payload": {"id": "s"}},
    ],
)
def test_a_reader_claims_only_what_it_recognises(patchverdict, tmp_path, record):
    path = write_lines(tmp_path / "a.json", [record])
    status, printed = patchverdict("import", path, "-o", tmp_path / "cases.jsonl")
    assert status == 2 and "a.json" in printed and not (tmp_path / "cases.jsonl").exists()
