import io
import json
import shlex
import sys
from contextlib import redirect_stdout

import pytest

from pytest_patchverdict.cli._main import main
from tests.hook.agents import AGENTS
from tests.hook.shop import ASSERTION, KEPT, SOURCE, TEST, TESTS
from tests.making import git, repository, write_files


@pytest.fixture
def install(project, patchverdict, monkeypatch):
    monkeypatch.chdir(project / "shop")
    return lambda *words: patchverdict("hook", "--install", *words)


def test_install_keeps_everything_and_twice_changes_nothing(install, project):
    theirs = {"matcher": "", "hooks": [{"type": "command", "command": "echo 'patchverdict hook'"}]}
    before = {"env": {"NAME": "Zo\xeb"}, "hooks": {"Stop": [theirs], "PreToolUse": [theirs]}}
    real, path = project / "shared.json", project / ".claude/settings.json"
    real.write_bytes(json.dumps(before, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"))
    real.chmod(0o600)
    path.parent.mkdir()
    path.symlink_to(real)
    assert install("claude")[0] == 0
    once = real.read_bytes()
    assert "already" in install("claude")[1] and real.read_bytes() == once
    assert path.is_symlink() and real.stat().st_mode & 0o777 == 0o600 and b"\r\n\t" in once
    install("claude", "--prove", "--env", "A=b; c")
    install("claude", "--prove", "--env", "A=b; c")
    after = json.loads(real.read_text())
    (ours,) = after["hooks"]["Stop"].pop()["hooks"]
    assert ours["command"].endswith("--prove '--env=A=b; c'") and ours["timeout"] == 600
    for event in ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "SessionEnd"):
        assert len(after["hooks"].pop(event)) == 1
    assert after == before


def test_an_installed_path_holds_wherever_the_agent_is(agent, hook, project, monkeypatch):
    monkeypatch.chdir(project / "shop")
    write_files(project, {"tools/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (project / "tools/python").chmod(0o755)
    words = ["hook", "--install=claude", "--prove", "--python=../tools/python"]
    with redirect_stdout(io.StringIO()) as printed:
        assert main(words) == 0
    assert "--prove --python=./tools/python" in printed.getvalue()
    agent.ask()
    agent.edit(SOURCE, "sum(prices[:-1])", "sum(prices) + 1")
    reply = hook(agent.stop("Done."), "--prove", "--python=./tools/python")
    assert "assert 1 == 0" in reply["reason"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--budget=5"], "add --prove"),
        (["--prove", "--python=no-such-python"], "no such file"),
        (["--prove", "--mount=data"], "no such file"),
    ],
)
def test_install_refuses_what_could_not_work(install, project, options, cause):
    status, printed = install("claude", *options)
    assert status == 2 and cause in printed and not (project / ".claude").exists()


def test_install_speaks_each_agents_own_terms(install, project):
    assert "/hooks" in install("codex")[1]
    install("cursor", "--prove")
    cursor = json.loads((project / ".cursor/hooks.json").read_text())
    assert cursor["version"] == 1 and "--timeout 600" in cursor["hooks"]["stop"][0]["command"]
    install("gemini")
    install("gemini")
    (group,) = json.loads((project / ".gemini/settings.json").read_text())["hooks"]["AfterAgent"]
    assert group["hooks"][0]["timeout"] == 60_000
    assert group["hooks"][0]["command"].endswith("|| true")


@pytest.mark.parametrize("text", ["{\n// mine\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}'])
def test_install_leaves_a_file_that_it_cannot_merge(install, project, text):
    write_files(project, {".claude/settings.json": text})
    status, printed = install("claude")
    assert status == 2 and "settings.json" in printed
    assert (project / ".claude/settings.json").read_text() == text


def commands(path, event):
    groups = json.loads(path.read_text())["hooks"][event]
    return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize(
    ("theirs", "renewed"),
    [
        ("patchverdict hook 2>>/tmp/log", "{program} {words} 2>>/tmp/log"),
        ("patchverdict hook 2>'a b' --budget 5", "{program} {words} 2>'a b'"),
        ("patchverdict hook --prove 2>&1 | tee log", "{program} {words} 2>&1 | tee log"),
        ("patchverdict hook --python $(which py) || true", "{program} {words} || true"),
        ("A=1 '/old env/patchverdict' hook; say done", "A=1 {program} {words}; say done"),
        (
            "cd app && uv run patchverdict hook # ours",
            "cd app && uv run patchverdict {words} # ours",
        ),
    ],
)
def test_install_keeps_what_the_user_put_round_the_command(install, project, theirs, renewed):
    path = project / ".claude/settings.json"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": theirs}]}]}
    write_files(project, {".claude/settings.json": json.dumps({"hooks": hooks})})
    assert install("claude", "--prove")[0] == 0
    program = shlex.split(commands(path, "UserPromptSubmit")[0])[0]
    wanted = renewed.format(program=shlex.quote(program), words="hook --agent claude --prove")
    assert commands(path, "Stop") == [wanted]
    assert commands(path.with_name("settings.local.json"), "Stop") == [wanted]
    assert "already" in install("claude", "--prove")[1]


def test_claudes_personal_settings_go_to_the_main_checkout_and_out_of_git(
    install, project, monkeypatch
):
    git(project, "worktree", "add", "-q", "../side")
    monkeypatch.chdir(project.parent / "side")
    install("claude")
    assert commands(project / ".claude/settings.local.json", "Stop")
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("name", "file"), [("gemini", ".gemini/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_the_users_settings_act_only_where_the_projects_are_not_read(
    name, file, project, home, hook, monkeypatch
):
    other, side = project.parent / "other", project.parent / "side"
    repository(other, {TESTS: TEST})
    write_files(home, {file: '{"theme": "dark"}'})
    monkeypatch.chdir(project)
    with redirect_stdout(io.StringIO()):
        main(["hook", "--install", name])
        main(["hook", "--install", name, "--timeout=90"])
    git(project, "worktree", "add", "-q", str(side))
    (command,) = commands(home / file, AGENTS[name].events[1])
    assert json.loads((home / file).read_text())["theme"] == "dark"

    def is_checked(top, folder):
        agent = AGENTS[name](top / folder, project.parent / "session.jsonl")
        agent.ask()
        agent.edit(top / TESTS, KEPT + ASSERTION, KEPT)
        payload = agent.stop("Done.") | {"session_id": str(top / folder)}
        reply = hook(payload, *shlex.split(command)[2:-3])
        git(top, "checkout", ".")
        return "reason" in reply

    assert is_checked(side, ".") and is_checked(project, "shop") == (name == "gemini")
    assert not is_checked(project, ".") and not is_checked(other, "tests")
    (project / file).unlink()
    assert not is_checked(side, "tests")


def test_each_project_has_its_own_entry_in_geminis_user_settings(
    install, project, home, monkeypatch
):
    install("gemini", "--prove")
    repository(project.with_name("shop 2"), {TESTS: TEST})
    monkeypatch.chdir(project.with_name("shop 2"))
    install("gemini")
    stops = commands(home / ".gemini/settings.json", "AfterAgent")
    assert ["--prove" in command for command in stops] == [True, False]


def test_user_settings_with_a_comment_are_left_and_named(install, project, home):
    write_files(home, {".gemini/settings.json": "// mine\n{}"})
    status, printed = install("gemini")
    assert status == 0 and f"{home}/.gemini/settings.json:1" in printed
    assert (home / ".gemini/settings.json").read_text() == "// mine\n{}"
    assert commands(project / ".gemini/settings.json", "AfterAgent")


def test_a_secret_is_not_written_to_the_shared_settings(install, project):
    status, printed = install("claude", "--prove", "--env", "API_TOKEN=q8Zr41xw9k")
    assert status == 2 and "q8Zr" not in printed and not (project / ".claude").exists()
