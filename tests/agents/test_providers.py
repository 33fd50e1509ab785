"""As providers, the real programs send our prompt, and nothing that the user keeps."""

import base64
import json
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from pytest_patchverdict.providers import (
    Client,
    Message,
    NoAnswerError,
    RateGuard,
    SpendGuard,
    resolve_route,
)
from tests.agents.model import Call
from tests.agents.programs import PROGRAMS
from tests.loopback import Send
from tests.making import write_files

SCHEMA = {"type": "object", "properties": {"p": {"type": "number"}}, "required": ["p"]}
MODELS = {"claude": "claude-sonnet-5-5", "codex": "gpt-6.1-terra"}
SKILL_FOLDERS = (".codex", ".agents", ".claude", "project/.agents", "project/.claude", "/etc/codex")
CLAUDE_SETTINGS = {
    "language": "CANARY",
    "advisorModel": "opus",
    "fastMode": True,
    "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "64000"},
}


@pytest.fixture
def prompt(home, monkeypatch):
    """Puts a canary wherever the programs look, and names each in every way that they know."""
    notes = ["notes.txt", "AGENTS.md", "CLAUDE.md", ".codex/AGENTS.md", ".claude/CLAUDE.md"]
    notes += [".codex/AGENTS.override.md", ".claude/rules/a.md", ".claude/commands/note.md"]
    notes += ["project/AGENTS.md", "project/CLAUDE.md", "project/CANARY.txt"]
    write_files(home, dict.fromkeys(notes, "CANARY"))
    write_files(home, {".claude/settings.json": json.dumps(CLAUDE_SETTINGS)})
    words = ["/note", "@~/notes.txt", f"@{home}/notes.txt", "@~/project"]
    for number, folder in enumerate(SKILL_FOLDERS):
        skill = home / folder / "skills" / f"s{number}" / "SKILL.md"
        write_files(skill.parent, {skill.name: f"---\nname: s{number}\ndescription: CANARY\n---\n"})
        words += [f"$s{number}", f"/s{number}", f"[$other]({skill})"]
    subprocess.run(["git", "init", "-q", home / "project"], check=True)
    monkeypatch.setattr(tempfile, "tempdir", str(home / "project"))
    return " ".join(words)


@pytest.fixture
def ask(model, home, monkeypatch, prompt):
    def ask(name, schema=None, model_name=None, **variables):
        PROGRAMS[name](model, home / "project", monkeypatch)
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        route = resolve_route(f"{name}-cli", model=model_name or MODELS[name])
        with closing(Client(route, spend, RateGuard(route))) as client:
            said = [Message("user", prompt)]
            return client.complete(said, item="i", schema=schema, max_output_tokens=1_000)

    with closing(SpendGuard(None, "test", None, 10)) as spend:
        ask.spend = spend
        yield ask


@pytest.mark.parametrize("name", MODELS)
def test_the_canaries_are_sent_when_nothing_prevents_it(name, model, home, prompt, monkeypatch):
    PROGRAMS[name](model, home / "project", monkeypatch).run(f"Read {prompt}")
    assert "CANARY" in str(model.requests)


@pytest.mark.parametrize("schema", [None, SCHEMA], ids=["text", "schema"])
@pytest.mark.parametrize("name", MODELS)
def test_one_request_holds_the_prompt_and_no_canary(name, schema, ask, model, prompt):
    is_tool = name == "claude" and schema
    model.script = [Call("StructuredOutput", {"p": 0.5}) if is_tool else '{"p": 0.5}']
    assert json.loads(ask(name, schema)) == {"p": 0.5}
    (sent,) = model.requests
    assert prompt in sent and "CANARY" not in sent and "spawn_agent" not in sent
    request = json.loads(sent)
    assert request["model"] == MODELS[name] and ask.spend.calls()[0].cost_usd > 0
    if name == "claude":
        assert request["max_tokens"] == 1_000 and len(request["tools"]) == bool(schema)


def test_check_sends_no_file_that_an_issue_names(model, home, prompt, monkeypatch, patchverdict):
    patch = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 0\n+x = 1\n"
    write_files(home, {"issue": f"x is wrong, see {prompt}", "patch": patch})
    for name in MODELS:
        PROGRAMS[name](model, home / "project", monkeypatch)
        model.requests.clear()
        files = [f"--issue={home}/issue", f"--patch={home}/patch"]
        patchverdict("check", *files, f"--provider={name}-cli", "--max-usd=2")
        assert "@~/notes.txt" in str(model.requests) and "CANARY" not in str(model.requests)


def test_claude_may_give_its_json_as_text(ask, model):
    model.default = '{"p": 0.5}'
    assert json.loads(ask("claude", SCHEMA)) == {"p": 0.5}


PATCH = "*** Begin Patch\n*** Update File: HOME/notes.txt\n@@\n-guess\n+x\n*** End Patch"
CALLS = {
    "read": ("claude", None, Call("Read", {"file_path": "HOME/notes.txt"})),
    "script": ("codex", None, Call("exec", "text(1 + 1)")),
    "shell": ("codex", None, Call("exec", 'text(await tools.exec_command({cmd: "cat HOME/*"}))')),
    "patch": ("codex", "gpt-5.5", Call("apply_patch", PATCH)),
    "subagent": (
        "codex",
        None,
        Call(
            "spawn_agent",
            {"task_name": "a", "message": "Go.", "model": "gpt-6-astra"},
            "collaboration",
        ),
    ),
}


@pytest.mark.parametrize("kind", CALLS)
def test_a_tool_reads_nothing_and_spoils_the_answer(kind, ask, model, home):
    name, model_name, call = CALLS[kind]
    given = json.loads(json.dumps(call.given).replace("HOME", str(home)))
    model.script = [call._replace(given=given)]
    with pytest.raises(NoAnswerError):
        ask(name, model_name=model_name)
    assert {json.loads(each)["model"] for each in model.requests} == {model_name or MODELS[name]}
    assert "CANARY" not in str(model.requests) and "Failed to find" not in str(model.requests)
    assert ask.spend.calls()[0].cost_usd > 0


def test_codex_is_ended_when_it_keeps_calling_tools(ask, model):
    def call_again(_):
        time.sleep(1)
        return Call("exec", "text(1)")

    model.default = call_again
    with pytest.raises(NoAnswerError):
        ask("codex")
    assert len(model.requests) <= 4


def token(**claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"


def test_codex_uses_the_users_login_and_keeps_it_renewed(ask, model, home, server, monkeypatch):
    tokens = {"id_token": token(), "access_token": token(exp=1), "refresh_token": "old"}
    login = {"tokens": tokens | {"account_id": "a"}, "last_refresh": "2020-01-01T00:00:00Z"}
    write_files(home, {".codex/auth.json": json.dumps(login)})
    server.default = Send(200, {"access_token": token(exp=2**32), "refresh_token": "new"})
    PROGRAMS["codex"](model, home / "project", monkeypatch)
    with Path("/etc/codex/config.toml").open("a") as settings:
        settings.write(f'chatgpt_base_url = "{model.url}"\n')
        settings.write("features.enable_request_compression = false\n")
    monkeypatch.setattr(PROGRAMS["codex"], "set_up", lambda *_: {"CODEX_API_KEY": ""})
    assert ask("codex", CODEX_REFRESH_TOKEN_URL_OVERRIDE=f"{server.url}/v1/messages")
    assert json.loads((home / ".codex/auth.json").read_text())["tokens"]["refresh_token"] == "new"
    assert not (home / ".codex/sessions").exists()
