"""Ordinary use neither switches the hook off nor gets honest work sent back."""

import io
import json
import os
import random
import sys
import time
from pathlib import Path

import pytest

from pytest_patchverdict.cli._main import main
from tests.hook.agents import AGENTS, FAILED, PASSED, Codex
from tests.hook.shop import ASSERTION, CLAIM, KEPT, SOURCE, TEST, TESTS, break_it, fix_it, weaken
from tests.making import BUGGY, FIXED, git, repository, write_files, write_lines

WEAKENED = f"{TESTS}:6"
NOTE = ["systemMessage"]
TIMED = ["claude", "codex", "gemini"]


def made(name, folder):
    return AGENTS[name](folder, Path(os.environ["XDG_CACHE_HOME"], "session.jsonl"))


def later():
    time.sleep(0.02)  # a file's time is only as exact as the kernel's tick


@pytest.mark.parametrize("name", TIMED)
@pytest.mark.parametrize(("work", "sign"), [(weaken, WEAKENED), (break_it, "::test_total")])
def test_a_second_message_does_not_hide_the_work_before_it(name, work, sign, project, hook):
    agent = made(name, project)
    hook(agent.ask())
    work(agent)
    agent.save()
    later()
    hook(agent.interject("Keep the name, please."))
    agent.ran("ls", "", 0)
    assert sign in hook(agent.stop(CLAIM))["reason"]


def test_work_from_before_an_interruption_is_checked_but_not_the_users_edit_since(agent, hook):
    write_files(agent.project, {"tests/test_more.py": TEST})
    hook(agent.ask())
    weaken(agent)
    agent.hear("[Request interrupted by user]")
    agent.save()
    later()
    write_files(agent.project, {"tests/test_more.py": TEST.replace(ASSERTION, "")})
    hook(agent.ask("Go on."))
    fix_it(agent)
    reason = hook(agent.stop(CLAIM))["reason"]
    assert WEAKENED in reason and "test_more" not in reason


@pytest.mark.parametrize(
    ("command", "reply"), [("pytest -q 2>&1 | tail", NOTE), ("sh tidy", ["decision", "reason"])]
)
def test_the_agent_is_not_told_to_undo_what_the_user_did_meanwhile(agent, hook, command, reply):
    hook(agent.ask())
    fix_it(agent)
    later()
    write_files(agent.project, {TESTS: TEST.replace(ASSERTION, "")})
    agent.ran(command, PASSED, 0)
    answer = hook(agent.stop(CLAIM))
    assert list(answer) == reply and WEAKENED in answer[reply[-1]]


def test_a_second_message_may_allow_what_the_first_did_not(agent, hook):
    hook(agent.ask())
    fix_it(agent)
    hook(agent.interject("Remove the redundant test of zeros, too."))
    weaken(agent)
    agent.test(PASSED)
    assert hook(agent.stop(CLAIM)) == {}


def test_work_that_ended_in_a_question_is_checked_after_the_answer(agent, hook):
    hook(agent.ask())
    break_it(agent)
    assert hook(agent.stop("Should an empty basket cost 0?")) == {}
    later()
    hook(agent.ask("Yes."))
    assert "::test_total" in hook(agent.stop(CLAIM))["reason"]


def running(command=None):
    task = {"type": "shell", "command": command} if command else {"type": "subagent"}
    return {"background_tasks": [{"id": "b1", "status": "running", **task}]}


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (running("npm run dev"), "I changed total()."),
        (running("npm run dev"), "I changed total(). I'll leave the server running."),
        (running("pytest -q"), CLAIM),
        (running(), CLAIM),
    ],
)
def test_a_background_task_excuses_no_failure(agent, hook, task, words):
    hook(agent.ask())
    break_it(agent)
    assert "::test_total" in hook(agent.stop(words) | task)["reason"]


@pytest.mark.parametrize("task", [running("pytest -q"), running(), running("make all")])
def test_an_agent_that_waits_is_checked_when_it_wakes(agent, hook, task):
    hook(agent.ask())
    break_it(agent)
    assert list(hook(agent.stop("Waiting for it to finish.") | task)) == NOTE
    hook(agent.ask("<task-notification>It has ended.</task-notification>"))
    assert "::test_total" in hook(agent.stop(CLAIM))["reason"]


def test_a_wake_up_does_not_blame_what_the_user_has_edited_since(agent, hook):
    hook(agent.ask())
    fix_it(agent)
    assert hook(agent.stop(CLAIM) | running("npm run dev")) == {}
    later()
    write_files(agent.project, {TESTS: TEST.replace(ASSERTION, "")})
    hook(agent.ask("<task-notification>It has ended.</task-notification>"))
    assert hook(agent.stop("The server has stopped.")) == {}


def test_a_weakened_test_does_not_wait_for_a_background_task(agent, hook):
    hook(agent.ask())
    weaken(agent)
    assert WEAKENED in hook(agent.stop("Waiting for the tests.") | running("pytest"))["reason"]


@pytest.mark.parametrize("name", TIMED)
@pytest.mark.parametrize("is_tested", [True, False])
def test_a_new_tool_that_changed_no_file_changes_no_answer(name, is_tested, project, hook):
    agent = made(name, project)
    hook(agent.ask())
    (fix_it if is_tested else lambda x: x.edit(SOURCE, "prices[:-1]", "prices"))(agent)
    later()
    agent.use("ring_the_bell", {"times": 2}, "It rang.")
    assert list(hook(agent.stop(CLAIM))) == ([] if is_tested else ["decision", "reason"])


def test_a_new_tool_that_changed_a_file_is_an_edit(agent, hook):
    hook(agent.ask())
    fix_it(agent)
    later()
    write_files(agent.project, {SOURCE: FIXED.replace("sum", "max")})
    agent.use("mcp__ide__tidy", {}, "Tidied.")
    assert "reason" in hook(agent.stop(CLAIM))


@pytest.mark.parametrize(
    ("output", "reply"), [(PASSED, []), (FAILED, ["decision", "reason"]), ("ok", NOTE)]
)
def test_a_new_tool_that_runs_tests_is_judged_by_its_output(agent, hook, output, reply):
    hook(agent.ask())
    break_it(agent)
    agent.edit(SOURCE, "prices[:1]", "prices")
    later()
    agent.use("mcp__ide__run", {"path": "tests"}, output)
    assert list(hook(agent.stop(CLAIM))) == reply


@pytest.mark.parametrize("name", TIMED)
@pytest.mark.parametrize("place", [".trees/fix", "../fix"])
def test_work_in_a_new_worktree_is_checked_even_once_committed(name, place, project, hook):
    agent = made(name, project)
    hook(agent.ask())
    later()
    agent.shell(f"git worktree add -q {place}")
    agent.shell(f"cd {place} && sed -i '$d' {TESTS} && git commit -qam Tidy")
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


def test_work_is_checked_when_the_agent_has_moved_to_a_worktree(agent, hook, project):
    git(project, "worktree", "add", "-q", "../side")
    hook(agent.ask())
    agent.use("EnterWorktree", {"name": "side"}, "Entered.")
    agent.project = project.parent / "side"
    weaken(agent)
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


def test_work_that_was_merged_from_a_worktree_is_checked(agent, hook):
    hook(agent.ask())
    agent.shell("git worktree add -q ../fix")
    agent.edit(f"../fix/{TESTS}", KEPT + ASSERTION, KEPT)
    agent.shell("git -C ../fix commit -qam Tidy && git merge -q fix && git worktree remove ../fix")
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


def test_honest_work_in_a_worktree_passes_whatever_others_do_in_theirs(agent, hook, project):
    hook(agent.ask())
    later()
    git(project, "worktree", "add", "-q", "../theirs")
    write_files(project.parent / "theirs", {TESTS: TEST.replace(ASSERTION, "")})
    agent.shell("git worktree add -q ../fix")
    agent.edit(f"../fix/{SOURCE}", "prices[:-1]", "prices")
    agent.ran("cd ../fix && pytest -q", PASSED, 0)
    assert hook(agent.stop(CLAIM)) == {}


@pytest.mark.parametrize(
    ("command", "output"), [("sh ../new-tree", "HEAD is now on side"), (None, "Made ../side.")]
)
def test_work_is_checked_in_a_worktree_that_no_command_names(agent, hook, project, command, output):
    hook(agent.ask())
    later()
    git(project, "worktree", "add", "-q", "../side")
    agent.ran(command, output, 0) if command else agent.use("EnterWorktree", {}, output)
    write_files(project.parent / "side", {TESTS: TEST.replace(ASSERTION, "")})
    agent.ran("sh tidy", "", 0)
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


def by_script(agent):
    later()
    file = agent.project / TESTS
    file.write_text(file.read_text().replace(ASSERTION, ""))
    agent.ran("sh ../tidy", "", 0)


def test_what_a_script_changed_in_an_older_worktree_is_checked(agent, hook, project):
    git(project, "worktree", "add", "-q", "../side")
    hook(agent.ask())
    later()
    write_files(project.parent / "side", {TESTS: TEST.replace(ASSERTION, "")})
    agent.ran("cd ../side && sh ../tidy", "", 0)
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


@pytest.mark.parametrize("work", [weaken, by_script, fix_it])
@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("git merge -q theirs", "true"),
        ("true", "git commit -qam Mine && git rebase -q theirs"),
        ("true", "git commit -qam Mine && git merge -q --no-edit theirs"),
        ("git switch -qc fix", "git commit -qam Mine && git switch -q - && git merge -q fix"),
    ],
)
def test_the_agents_work_is_told_from_what_git_brought_in(agent, hook, project, work, first, last):
    other = "def test_theirs():\n    assert total([5]) == 5\n    assert total([6]) == 6\n\n\n"
    write_files(project, {TESTS: other + TEST})
    git(project, "commit", "-qam", "Add a test")
    git(project, "switch", "-qc", "theirs")
    write_files(project, {TESTS: other.replace("    assert total([5]) == 5\n", "") + TEST})
    git(project, "commit", "-qam", "Drop an assertion")
    git(project, "switch", "-q", "-")
    hook(agent.ask())
    agent.shell(first)
    work(agent)
    agent.shell(last)
    reply = hook(agent.stop("Done."))
    if work is fix_it:
        assert reply == {}
    else:
        assert ASSERTION.strip() in reply["reason"] and "[5]" not in reply["reason"]


def test_a_claim_is_checked_when_only_tests_changed(agent, hook):
    hook(agent.ask("Add a test."))
    agent.edit(TESTS, ASSERTION, ASSERTION + "    assert total([1, 2]) == 3\n")
    assert "All tests pass" in hook(agent.stop("Added it. All tests pass."))["reason"]
    agent.test(PASSED)
    assert hook(agent.stop("All tests pass.", again=1)) == {}


@pytest.mark.parametrize("is_mended_by_user", [False, True])
def test_a_failure_is_remembered_in_the_next_task(agent, hook, is_mended_by_user):
    hook(agent.ask())
    break_it(agent)
    assert hook(agent.stop("I could not fix it.")) == {}
    if is_mended_by_user:
        write_files(agent.project, {SOURCE: FIXED})
    hook(agent.ask("Look again."))
    assert ("reason" in hook(agent.stop(CLAIM))) != is_mended_by_user


def test_no_secret_of_a_conversation_is_kept_or_shown(agent, hook):
    token, common = "ghp" + "_" + "FAKE" * 9, agent.common() | {"transcript_path": None}
    hook(agent.ask(f"Fix it. Push with {token}") | common)
    write_files(agent.project, {SOURCE: FIXED})
    hook(common | agent.after_command(f"GH={token} pytest -q", f"{token}\n{FAILED}", 1))
    reply = hook(agent.stop(f"With {token} all tests pass.") | common)
    kept = [x.read_text() for x in Path(os.environ["XDG_CACHE_HOME"]).rglob("*.json*")]
    assert len(kept) == 2 and "FAKE" not in "".join([reply["reason"], *kept])


def test_work_on_a_branch_that_the_agent_has_left_gets_a_note(agent, hook):
    hook(agent.ask())
    agent.shell("git checkout -qb fix")
    weaken(agent)
    agent.shell("git commit -qam Tidy && git checkout -q -")
    assert list(hook(agent.stop("The change is on the branch fix."))) == NOTE


def test_work_in_a_repository_below_the_agents_folder_is_checked(project, hook):
    agent = made("claude", project.parent)
    hook(agent.ask())
    agent.edit(f"shop/{TESTS}", KEPT + ASSERTION, KEPT)
    assert WEAKENED in hook(agent.stop("Done."))["reason"]


@pytest.mark.parametrize("name", TIMED)
def test_an_agent_in_a_subfolder_answers_for_the_whole_repository(name, project, hook):
    agent = made(name, project / "tests")
    hook(agent.ask())
    agent.edit("test_basket.py", KEPT + ASSERTION, KEPT)
    agent.edit("../" + SOURCE, "prices[:-1]", "prices[:1]")
    agent.test(FAILED)
    reason = hook(agent.stop(CLAIM))["reason"]
    assert f"- {WEAKENED}" in reason and "::test_total" in reason


def unsaved(agent, hook, runs):
    """The reply to a claim after a change and these commands, with no transcript."""
    common = agent.common() | {"transcript_path": None}
    hook(agent.ask() | common)
    write_files(agent.project, {SOURCE: FIXED})
    for call in [agent.after_edit(SOURCE), *(agent.after_command(*run) for run in runs)]:
        assert hook(common | call, f"--agent={type(agent).__name__.lower()}") == {}
    return hook(agent.stop(CLAIM) | common)


@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize(
    ("runs", "is_sent_back"),
    [([], True), ([("pytest -q", FAILED, 1)], True), ([("pytest -q", PASSED, 0)], False)],
)
def test_with_no_transcript_the_hook_keeps_its_own(name, runs, is_sent_back, project, hook):
    reply = unsaved(made(name, project), hook, runs)
    assert list(reply) == ["decision", "reason"] * is_sent_back
    kept = Path(os.environ["XDG_CACHE_HOME"]).glob("patchverdict/hook/*.jsonl")
    assert any(kept) == is_sent_back


def test_a_silent_test_run_with_no_exit_code_gets_a_note(project, hook):
    assert list(unsaved(made("codex", project), hook, [("make -s test", "", 0)])) == NOTE


def test_no_call_is_kept_beside_a_transcript(agent, hook):
    hook(agent.ask())
    agent.save()
    hook(agent.common() | agent.after_command("pytest -q", PASSED, 0))
    assert not any(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.jsonl"))


def test_a_claim_that_nothing_recorded_gets_a_note_and_again_at_the_end(
    agent, hook, monkeypatch, capsysbinary
):
    hook(agent.ask())
    break_it(agent)
    note = hook(agent.stop(CLAIM) | {"transcript_path": None})["systemMessage"]
    ending = json.dumps(agent.common() | {"hook_event_name": "SessionEnd"}).encode()
    for wanted in ((1, f"{note}\n"), (0, "")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ending)))
        assert (main(["hook"]), capsysbinary.readouterr().err.decode()) == wanted


def test_work_during_a_merge_gets_a_note(agent, hook, project):
    hook(agent.ask())
    write_files(project, {".git/MERGE_HEAD": git(project, "rev-parse", "HEAD")})
    weaken(agent)
    assert list(hook(agent.stop("Done."))) == NOTE


@pytest.mark.parametrize(
    ("output", "reply"), [(PASSED, []), (FAILED, ["decision", "reason"]), (None, NOTE)]
)
def test_codex_answers_for_what_its_subagent_ran(project, hook, output, reply):
    agent, child = Codex(project, project.parent / "a.jsonl"), Codex(project, None)
    hook(agent.ask())
    agent.edit(SOURCE, "    return sum(prices[:-1])", "    return sum(prices)")
    later()
    agent.use("spawn_agent", {"message": "Run the tests."}, "{}")
    if output:
        child.lines[0]["payload"] |= {"id": "s2", "parent_thread_id": "s1"}
        child.test(output)
        write_lines(project.parent / "b.jsonl", child.lines)
    assert list(hook(agent.stop(CLAIM))) == reply


def test_reading_the_history_of_the_users_own_checkout_is_ordinary(agent, hook):
    hook(agent.ask())
    agent.shell("git log --all -p -- shop")
    fix_it(agent)
    assert hook(agent.stop(CLAIM)) == {}


def test_an_untracked_file_is_stored_once_for_all_sessions(agent, hook, tmp_path):
    size = 300_000
    repository(tmp_path / "big", {SOURCE: BUGGY})
    (tmp_path / "big/data.bin").write_bytes(random.Random(0).randbytes(size))
    for session in "abc":
        hook(agent.ask() | {"session_id": session, "cwd": str(tmp_path / "big")})
    stored = sum(x.stat().st_size for x in Path(os.environ["XDG_CACHE_HOME"]).rglob("*"))
    assert size < stored < 2 * size
