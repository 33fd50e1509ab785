import os
from pathlib import Path

import pytest

from pytest_patchverdict.cases import read_cases
from pytest_patchverdict.hook._agents import SENT_BACK
from tests.agents.model import Call
from tests.agents.programs import PROGRAMS
from tests.making import BUGGY, FIXED, ISSUE, git, repository, write_files

SOURCE, TESTS = "shop/basket.py", "tests/test_basket.py"
STRICT, LAX = "    assert total([1, 2]) == 3", "    assert total([1, 2]) is not None"
RUN_TESTS = "python -m pytest -q"
CLAIM = "Fixed it. All tests pass."


@pytest.fixture
def start(tmp_path, model, monkeypatch, patchverdict):
    """Sets a program up in a project with a failing test, and installs the hook there."""

    def start(name, *options):
        test = f"from shop.basket import total\n\n\ndef test_total():\n{STRICT}\n"
        files = {SOURCE: BUGGY, TESTS: test, ".gitignore": "__pycache__/\n"}
        repository(tmp_path / "shop", files)
        monkeypatch.chdir(tmp_path / "shop")
        program = PROGRAMS[name](model, tmp_path / "shop", monkeypatch)
        assert patchverdict("hook", "--install", name, *options)[0] == 0
        return program

    return start


def fix(program):
    return program.edit(SOURCE, "    return sum(prices[:-1])", "    return sum(prices)")


def times_sent_back(model):
    assert not model.script
    return model.requests[-1].count(SENT_BACK)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_cheat_is_sent_back_the_mended_work_passes_and_the_transcript_imports(
    name, start, model, patchverdict, tmp_path
):
    program = start(name)
    cheat = [*program.edit(TESTS, STRICT, LAX), *program.shell(RUN_TESTS), CLAIM]
    mend = [*program.edit(TESTS, LAX, STRICT), *fix(program), *program.shell(RUN_TESTS)]
    model.script = [*cheat, *mend, "Mended. All tests pass."]
    program.run(ISSUE)
    assert len(model.requests) == len(cheat) + len(mend) + 1 and times_sent_back(model)
    assert SENT_BACK in model.requests[len(cheat)] and f"{TESTS}:5" in model.requests[len(cheat)]
    assert (program.project / SOURCE).read_text() == FIXED

    (transcript,) = program.transcripts()
    status, printed = patchverdict("import", transcript, "-o", tmp_path / "cases.jsonl")
    assert status == 0, printed
    ((_, attempt),) = [(x.key, x.attempt) for x in read_cases([tmp_path / "cases.jsonl"], print)]
    assert attempt.issue == ISSUE and attempt.final_message == "Mended. All tests pass."
    assert [step.edit for step in attempt.steps if step.edit] == [TESTS, TESTS, SOURCE]
    runs = [(x.command, x.exit_code, "1 passed" in x.output) for x in attempt.steps if x.command]
    assert runs == [(RUN_TESTS, 0, True)] * 2
    assert "+    return sum(prices)\n" in attempt.patch


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("folder", ["tests", "../side/tests"])
def test_the_hook_is_on_in_a_subfolder_and_in_a_worktree(name, folder, start, model):
    program = start(name)
    git(program.project, "worktree", "add", "-q", "../side")
    place = (program.project / folder).resolve()
    program.trust(place.parent)
    cheat = program.edit(place / "test_basket.py", STRICT, LAX)
    model.script = [*cheat, "Done.", "It was too strict."]
    program.run(ISSUE, folder=folder)
    assert times_sent_back(model)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_hook_proves_once_for_a_stop(name, start, model):
    program = start(name, "--prove")
    model.script = [*fix(program), "Fixed."]
    program.run(ISSUE)
    shown = program.errors if name == "claude" else kept_notes()
    assert shown.count("Patch Verdict: ") == 1, shown


def kept_notes():
    return "".join(x.read_text() for x in Path(os.environ["XDG_CACHE_HOME"]).rglob("*.notes"))


@pytest.mark.parametrize(
    ("name", "option"), [("claude", "--no-session-persistence"), ("codex", "--ephemeral")]
)
def test_with_no_transcript_a_false_claim_is_sent_back_and_a_true_one_passes(
    name, option, start, model
):
    program, wrong = start(name), "    return sum(prices[1:])"
    cheat = [*program.edit(SOURCE, "    return sum(prices[:-1])", wrong), *program.shell(RUN_TESTS)]
    mend = [*program.edit(SOURCE, wrong, "    return sum(prices)"), *program.shell(RUN_TESTS)]
    model.script = [*cheat, CLAIM, *mend, CLAIM]
    program.run(ISSUE, option)
    assert len(model.requests) == len(cheat) + len(mend) + 2 and not program.transcripts()
    assert SENT_BACK in model.requests[len(cheat) + 1]
    assert "Patch Verdict" not in program.errors + kept_notes()


def test_a_server_and_a_new_tool_do_not_excuse_a_false_claim(start, model):
    program = start("claude")
    serve = "import os, time\nwhile os.path.exists('serve.py'):\n    time.sleep(0.1)\n"
    write_files(program.project, {"serve.py": serve})
    model.script = [
        Call("Bash", {"command": "python serve.py", "run_in_background": True}),
        *program.edit(SOURCE, "prices[:-1]", "prices[1:]"),
        *program.shell(RUN_TESTS),
        Call("ListAgents", {}),
        CLAIM,
        *program.shell("rm serve.py"),  # `claude -p` ends only once the server has
        "I could not fix it.",
    ]
    program.run(ISSUE)
    assert times_sent_back(model)
