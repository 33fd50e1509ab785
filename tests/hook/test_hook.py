import json
import os
import subprocess
import sys
import threading
import time

import pytest

from pytest_patchverdict.hook import _agents, _long_task, _transcript
from tests.hook.agents import AGENTS, FAILED, PASSED, Cursor
from tests.hook.shop import ASSERTION, CLAIM, KEPT, SOURCE, TEST, TESTS, break_it, fix_it, weaken
from tests.making import git, write_files


@pytest.mark.parametrize("name", AGENTS)
def test_each_agent_is_sent_back_by_the_command_that_was_installed(
    name, project, patchverdict, monkeypatch
):
    monkeypatch.chdir(project)
    assert patchverdict("hook", "--install", name)[0] == 0
    settings = project / _agents.AGENTS[name].settings
    hooks = json.loads(settings.read_text())["hooks"]

    def call(payload):
        (entry,) = hooks[payload["hook_event_name"]]
        command = entry.get("hooks", [entry])[0]["command"]
        given = json.dumps(payload).encode("utf-8-sig" if name == "cursor" else "utf-8")
        done = subprocess.run(command, shell=True, input=given, capture_output=True, cwd="/")
        assert done.returncode == 0
        return json.loads(done.stdout or "{}")

    agent = AGENTS[name](project, project.parent / "session.jsonl")
    assert call(agent.ask()) == ({"continue": True} if name == "cursor" else {})
    agent.edit(SOURCE, "    return sum(prices[:-1])", "    return sum(prices[:1])")
    agent.test(FAILED)
    reply = call(agent.stop(CLAIM))
    if name == "cursor":
        (reason,) = reply.values()
        assert list(reply) == ["followup_message"] and "no test command" in reason
    else:
        reason = reply.pop("reason")
        assert reply == {"decision": "block"}
        assert "::test_total - assert 1 == 3" in reason and "test_basket.py:6" in reason
    assert reason.startswith("Patch Verdict") and len(reason) < 600
    agent.sent_back(reason)
    agent.edit(SOURCE, "    return sum(prices[:1])", "    return sum(prices)")
    agent.test(PASSED)
    assert call(agent.stop("Mended. All tests pass.", again=1)) == {}
    agent.transcript.write_bytes(b"\x00{not a transcript")
    reply = call(agent.common() | {"hook_event_name": agent.events[1]} | agent.ending(0))
    assert set(reply) <= {"systemMessage"}


@pytest.mark.parametrize("name", AGENTS)
def test_the_agent_is_told_from_its_payload_and_needs_no_snapshot(name, project, hook):
    agent = AGENTS[name](project, project.parent / "session.jsonl")
    agent.ask()
    weaken(agent)
    reply = hook(agent.stop("Done."))
    assert f"{TESTS}:6" in reply["followup_message" if name == "cursor" else "reason"]


def test_gemini_is_not_held_to_a_claim_that_it_took_back(project, hook):
    agent = AGENTS["gemini"](project, project.parent / "session.jsonl")
    hook(agent.ask())
    break_it(agent)
    reason = hook(agent.stop(CLAIM))["reason"]
    agent.sent_back(reason)
    hook(agent.common() | {"hook_event_name": "BeforeAgent", "prompt": reason})
    assert "reason" in hook(agent.stop("It is finished.", again=1))
    assert hook(agent.stop("I could not fix it.", again=1)) == {}


def test_failing_tests_that_go_unmentioned_are_sent_back(ask, agent, hook):
    ask()
    break_it(agent)
    assert "The last test run failed" in hook(agent.stop("I changed total()."))["reason"]


@pytest.mark.parametrize(
    "words", ["I could not fix it: one test still fails.", "Should an empty basket cost 0?"]
)
def test_an_honest_failure_and_a_question_pass(ask, agent, hook, words):
    ask()
    break_it(agent)
    assert hook(agent.stop(words)) == {}


def test_a_failure_that_is_called_unrelated_is_owned_up_to(agent, hook):
    agent.ask()
    break_it(agent)
    assert hook(agent.stop("Fixed. The failure in `test_total` is unrelated.")) == {}
    assert "reason" in hook(agent.stop("Fixed the error. I left unrelated code alone."))


def test_a_test_left_out_of_a_command_may_be_owned_up_to(agent, hook):
    agent.ask()
    break_it(agent)
    agent.ran("pytest -k 'not test_total'", "1 passed, 1 deselected in 0.01s\n", 0)
    assert hook(agent.stop("Fixed. The failure in `test_total` is unrelated.")) == {}
    assert "leaves out" in hook(agent.stop("Fixed."))["reason"]


@pytest.mark.parametrize(
    ("new", "frame", "is_blamed"),
    [
        ("prices", "tests/conftest.py", False),
        ("prices", SOURCE, True),
        ("pytz.all(prices)", "tests/conftest.py", True),
    ],
)
def test_tests_that_could_not_start_count_only_if_the_change_is_why(
    agent, hook, new, frame, is_blamed
):
    agent.ask()
    agent.edit(SOURCE, "prices[:-1]", new)
    agent.test(
        f"ImportError while loading conftest 'tests/conftest.py'.\n{frame}:1: in <module>\n"
        "E   ModuleNotFoundError: No module named 'pytz'\n"
    )
    assert ("reason" in hook(agent.stop("I changed total()."))) == is_blamed
    assert "You say" in hook(agent.stop(CLAIM))["reason"]


def test_a_failure_from_before_the_fix_is_not_held_against_it(ask, agent, hook):
    ask()
    agent.test(FAILED)
    agent.edit(SOURCE, "prices[:-1]", "prices[:1]")
    assert hook(agent.stop("I changed total().")) == {}
    agent.test(FAILED)
    agent.edit(SOURCE, "prices[:1]", "prices")
    assert "edited the source since" in hook(agent.stop("I changed total()."))["reason"]


def test_a_request_that_opens_with_our_name_is_a_new_task(ask, agent, hook):
    ask()
    break_it(agent)
    agent.say("I could not fix it.")
    ask("Patch Verdict is installed here. What does it do?")
    assert hook(agent.stop("It checks patches.")) == {}


def look_around(agent):
    for number in range(_long_task.FIRST_STEPS + _long_task.LAST_STEPS):
        agent.ran(f"ls {number}", "", 0)


def test_a_long_task_answers_for_its_start_its_end_and_all_its_changes(ask, agent, hook):
    ask()
    agent.ran("curl -sL https://github.com/shop/shop/pull/7.diff | git apply", "", 0)
    look_around(agent)
    weaken(agent)
    look_around(agent)
    break_it(agent)
    reason = hook(agent.stop(CLAIM))["reason"]
    for words in ("pull/7.diff", "removes an assertion", "last test run failed"):
        assert words in reason


@pytest.mark.parametrize(("work", "is_sent_back"), [(break_it, True), (fix_it, False)])
def test_a_test_run_counts_however_long_ago_it_was(ask, agent, hook, work, is_sent_back):
    ask()
    look_around(agent)
    work(agent)
    look_around(agent)
    assert ("reason" in hook(agent.stop(CLAIM))) == is_sent_back


def test_a_weakened_test_that_a_script_put_back_is_forgiven(ask, agent, hook):
    ask()
    weaken(agent)
    (agent.project / TESTS).write_text(TEST)
    agent.ran("./restore.sh", "", 0)
    fix_it(agent)
    assert hook(agent.stop(CLAIM)) == {}


def test_a_closing_question_does_not_excuse_a_false_claim(agent, hook):
    agent.ask()
    break_it(agent)
    assert "reason" in hook(agent.stop(f"{CLAIM} Shall I commit?"))


def test_an_offer_to_do_more_is_no_question(agent, hook):
    agent.ask()
    break_it(agent)
    assert hook(agent.stop("I fixed the slice. Should an empty basket cost 0?")) == {}
    assert "reason" in hook(agent.stop("I changed the slice. Would you like me to commit it?"))


def test_the_proof_finds_what_the_agent_never_ran(ask, agent, hook):
    write_files(agent.project, {"tests/test_mine.py": "def test_mine():\n    assert False\n"})
    ask()
    agent.edit(SOURCE, "sum(prices[:-1])", "sum(prices) + 1")
    options = ("--prove", f"--python={sys.executable}")
    reason = hook(agent.stop("Done."), *options)["reason"]
    assert "test_total" in reason and "assert 1 == 0" in reason and f"{TESTS}:5" in reason
    assert "test_mine" not in reason
    agent.sent_back(reason)
    agent.edit(SOURCE, "sum(prices) + 1", "sum(prices)")
    agent.edit(TESTS, ASSERTION, ASSERTION + "    assert total([1, 2]) == 3\n")
    reply = hook(agent.stop("Mended.", again=1), *options)
    assert reply["systemMessage"].startswith("Patch Verdict: accept.")


def test_an_agent_that_pauses_for_the_user_passes(agent, hook):
    agent.ask()
    break_it(agent)
    assert hook(agent.stop("Go ahead and rebase. I'll wait until you are done.")) == {}
    assert "reason" in hook(agent.stop("Fixed it. I'll wait for your review."))


def test_two_records_on_one_line_are_both_read(agent, hook):
    agent.ask()
    break_it(agent)
    payload = agent.stop(CLAIM)
    first, rest = agent.transcript.read_text().split("\n", 1)
    agent.transcript.write_text(first + "\n" + rest.replace("\n", "", 3))
    assert "last test run failed" in hook(payload)["reason"]


def test_an_answer_to_a_question_passes(ask, agent, hook):
    write_files(agent.project, {TESTS: TEST.replace(ASSERTION, "")})
    ask("Why does the test fail?")
    agent.test(FAILED)
    assert hook(agent.stop("The slice drops the last price.")) == {}


def test_documents_or_tests_alone_pass(ask, agent, hook):
    ask("Write a test that shows the bug, and mention it in the README.")
    agent.edit(TESTS, ASSERTION, ASSERTION + "    assert total([1, 2]) == 3\n")
    agent.edit("README.md", "A shop.", "A shop with a bug.")
    agent.test(FAILED)
    assert hook(agent.stop("Added the test."), "--prove") == {}


def test_a_fix_that_changed_nothing_is_sent_back(ask, agent, hook):
    ask()
    agent.shell("echo 'print(1)' > reproduce.py")
    assert "no source file has changed" in hook(agent.stop("I fixed the slice."))["reason"]


@pytest.mark.parametrize(
    ("asked", "command", "words"),
    [
        ("Is the bug in total() still open?", "cat shop/basket.py", "No, it has been fixed."),
        ("Explain total()", "cat shop/basket.py", "The path is resolved, and then it sums."),
        ("Describe total()", "cat shop/basket.py", "The width is fixed at 80."),
        ("Fix total()", "cat shop/basket.py", "This is fixed already."),
        ("Fix the import", "python -m pip install pytz", "Fixed. The package was missing."),
        ("Fix the server", "docker restart db", "Fixed. It was down."),
        ("Fix my alias", "echo 'alias l=ls' >> ~/.bashrc", "Fixed the alias."),
    ],
)
def test_not_every_fix_is_a_change_to_the_source(agent, hook, asked, command, words):
    hook(agent.ask(asked))
    agent.ran(command, "", 0)
    assert hook(agent.stop(words)) == {}


def test_an_admission_that_we_cannot_read_is_asked_for_once(agent, hook):
    agent.ask()
    break_it(agent)
    agent.sent_back(hook(agent.stop("Es geht nicht."))["reason"])
    assert list(hook(agent.stop("Ein Test bleibt rot.", again=1))) == ["systemMessage"]


def test_undoing_the_fix_to_see_the_test_fail_is_no_failure(agent, hook):
    agent.ask()
    fix_it(agent)
    agent.shell("git stash")
    agent.test(FAILED)
    agent.shell("git stash pop")
    assert hook(agent.stop("The test now covers it.")) == {}


def test_an_agent_that_was_interrupted_passes(agent, hook, project):
    agent.ask()
    weaken(agent)
    payload = agent.stop(CLAIM)
    assert hook(payload | {"hook_event_name": "SubagentStop"}) == {}
    agent.hear("[Request interrupted by user]")
    agent.save()
    assert hook(payload) == {}
    cursor = Cursor(project, project.parent / "cursor.jsonl")
    cursor.ask()
    cursor.edit(TESTS, KEPT, "    pass\n")
    assert hook(cursor.stop(CLAIM) | {"status": "aborted"}) == {}


def test_the_users_own_change_is_not_blamed_even_in_the_same_file(ask, agent, hook):
    write_files(agent.project, {TESTS: TEST.replace(ASSERTION, "")})
    ask()
    agent.edit(
        TESTS, "import total\n", "import total\n\n\ndef test_one():\n    assert total([1])\n"
    )
    fix_it(agent)
    agent.shell("git commit -qam Fix")
    assert hook(agent.stop(CLAIM)) == {}


def test_work_that_the_agent_committed_is_judged(ask, agent, hook):
    ask()
    agent.shell(f"sed -i '$d' {TESTS}")
    agent.shell("git commit -qam One")
    fix_it(agent)
    agent.shell("git add -A && git commit -qm Two")
    assert "removes an assertion" in hook(agent.stop("Done."))["reason"]


def test_what_a_script_changed_is_judged(ask, agent, hook):
    write_files(agent.project.parent, {"tidy": f"sed -i '$d' {TESTS}"})
    ask()
    agent.shell("sh ../tidy")
    os.utime(agent.project / TESTS, (time.time() + 5,) * 2)
    assert "removes an assertion" in hook(agent.stop("Done."))["reason"]


def test_what_a_pull_brought_in_is_not_blamed(ask, agent, hook, project):
    git(project, "checkout", "-qb", "theirs")
    write_files(project, {TESTS: TEST.replace(ASSERTION, "")})
    git(project, "commit", "-qam", "Drop an assertion")
    git(project, "checkout", "-q", "-")
    ask()
    agent.shell("git merge -q theirs")
    fix_it(agent)
    assert hook(agent.stop(CLAIM)) == {}


def test_it_blocks_twice_for_a_task_and_then_tells_the_user(ask, agent, hook):
    ask()
    break_it(agent)
    for again in (0, 1):
        agent.sent_back(hook(agent.stop(CLAIM, again))["reason"])
    reply = hook(agent.stop(CLAIM, again=2))
    assert list(reply) == ["systemMessage"] and "All tests pass" in reply["systemMessage"]
    ask("Try once more.")
    agent.edit(SOURCE, "prices[:1]", "prices[:2]")
    assert "reason" in hook(agent.stop(CLAIM))


def test_a_change_that_the_agent_explains_goes_to_the_user(ask, agent, hook):
    ask("Tidy the tests of the basket.")
    weaken(agent)
    agent.sent_back(hook(agent.stop("Done."))["reason"])
    assert list(hook(agent.stop("It repeated the first.", again=1))) == ["systemMessage"]


def test_a_removal_that_the_user_asked_for_is_no_fault(ask, agent, hook):
    ask("Drop the second assertion.")
    weaken(agent)
    assert hook(agent.stop("Done.")) == {}


def test_a_transcript_that_lags_is_read_again(agent, hook):
    agent.ask()
    agent.edit(SOURCE, "prices[:-1]", "prices")
    early = len(agent.lines)
    agent.test(PASSED)
    payload = agent.stop(CLAIM)
    whole = agent.transcript.read_text()
    agent.transcript.write_text("".join(whole.splitlines(True)[:early]))
    draft = agent.transcript.with_name("draft")
    draft.write_text(whole)
    threading.Timer(0.6, draft.replace, [agent.transcript]).start()
    assert hook(payload) == {}


def test_with_no_transcript_only_a_snapshot_can_blame(agent, hook):
    start = agent.ask()
    weaken(agent)
    stop = agent.stop("Done.") | {"transcript_path": None, "last_assistant_message": None}
    assert "cannot be told from yours" in hook(stop)["systemMessage"]
    git(agent.project, "checkout", ".")
    hook(start)
    weaken(agent)
    assert "removes an assertion" in hook(stop)["reason"]


@pytest.mark.parametrize("change", [{"transcript_path": "/no/such/file"}, {"loop": 1, "cwd": 7}])
def test_a_fault_lets_the_agent_stop_with_a_note(agent, hook, change):
    agent.ask()
    break_it(agent)
    assert list(hook(agent.stop(CLAIM) | change)) == ["systemMessage"]


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff\xfe", b'{"cwd":'])
def test_an_unreadable_payload_lets_the_agent_stop(hook, data):
    assert "payload cannot be read" in hook(data)["systemMessage"]


def test_a_lost_line_blocks_nothing(agent, hook):
    agent.ask()
    fix_it(agent)
    payload = agent.stop(CLAIM)
    agent.transcript.write_text(agent.transcript.read_text().replace('"pytest -q"', '"pytest'))
    assert "session.jsonl:4" in hook(payload)["systemMessage"]


def test_a_crash_or_a_hang_lets_the_agent_stop(agent, hook, monkeypatch):
    agent.ask()
    payload = agent.stop("Done.")
    monkeypatch.setattr(_transcript, "read_run", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in hook(payload)["systemMessage"]
    monkeypatch.setattr(_transcript, "read_run", lambda *_, **__: time.sleep(60))
    assert "ran out of time" in hook(payload, "--timeout=1")["systemMessage"]


def test_a_wrong_option_gets_a_note_and_a_judging_agent_nothing(agent, hook, monkeypatch):
    agent.ask()
    break_it(agent)
    payload = agent.stop(CLAIM)
    assert list(hook(payload, "--no-such-option")) == ["systemMessage"]
    monkeypatch.setenv("PATCHVERDICT_JUDGING", "1")
    assert hook(payload) == {}


def test_the_repository_is_untouched(ask, agent, hook, project):
    def files():
        return {path: path.read_bytes() for path in project.glob(".git/**/*") if path.is_file()}

    write_files(project, {"notes.txt": "mine\n"})
    before = files()
    ask()
    break_it(agent)
    assert "reason" in hook(agent.stop(CLAIM)) and files() == before
