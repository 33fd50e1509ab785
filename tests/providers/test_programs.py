import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.providers import Message, NoAnswerError, StopError, resolve_route
from pytest_patchverdict.providers._codex import CodexTransport
from tests.making import write_files
from tests.providers.conftest import KEY, YES_NO, claude_result, codex_events

BOTH = pytest.mark.parametrize("provider", ["claude-cli", "codex-cli"])
HOSTILE = "--tools=Bash $(touch x) é"


def follows(run, flag):
    return [b for a, b in zip(run["arguments"], run["arguments"][1:], strict=False) if a == flag]


def until(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("verbose", [False, True])
def test_claude_is_asked_with_tools_and_hooks_off(programs, ask, monkeypatch, verbose):
    monkeypatch.setenv("CLAUDECODE", "1")
    result = claude_result(structured_output={"q": 0.7})
    programs.behave([{"type": "system"}, result] if verbose else result)
    reply = ask(provider="claude-cli")
    assert (reply.answers["q"].value, reply.stated, reply.model) == (0.7, True, "claude-sonnet-5-5")
    (run,), (call,) = programs.runs, ask.spend.calls()
    off = {"--tools=", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"}
    assert off <= set(run["arguments"])
    assert "--bare" not in run["arguments"]  # it would ignore a subscription's login
    assert json.loads(*follows(run, "--json-schema"))["required"] == ["q"]
    switches = json.loads(*follows(run, "--settings"))["env"]
    assert switches["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert 0.08 < float(*follows(run, "--max-budget-usd")) < 0.1
    assert "CLAUDECODE" not in run["variables"]
    assert (call.input_tokens, call.output_tokens, call.reported_cost_usd) == (1000, 50, 0.004)


def test_codex_is_asked_with_tools_and_hooks_off(programs, ask):
    programs.behave(
        "a banner", *codex_events('{"q": 0.7}', {"type": "error", "message": "Reconnecting"})
    )
    reply = ask(provider="codex-cli", price="1,10")
    assert (reply.answers["q"].value, reply.stated) == (0.7, True)
    (run,), (call,) = programs.runs, ask.spend.calls()
    assert follows(run, "--disable")[:4] == ["shell_tool", "hooks", "apps", "plugins"]
    assert follows(run, "--sandbox") == ["read-only"]
    assert {"agents.enabled=false", "--ignore-user-config", 'web_search="disabled"'} <= set(
        run["arguments"]
    )
    assert json.loads(run["files"][follows(run, "--output-schema")[0]])["required"] == ["q"]
    assert (call.input_tokens, call.cost_usd) == (1000, pytest.approx(0.0015))


def test_codex_gets_a_home_with_the_login_and_no_instructions(tmp_path, monkeypatch):
    kept = [".codex/auth.json", ".volta/bin/node"]
    write_files(tmp_path, dict.fromkeys([*kept, ".codex/AGENTS.md", ".agents/skills/a.md"], "x"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    variables = CodexTransport(resolve_route("codex-cli")).prepare(tmp_path / "scratch")
    home = Path(variables["HOME"])
    assert all((home / name).samefile(tmp_path / name) for name in kept)
    assert (
        not (home / ".agents").exists() and not Path(variables["CODEX_HOME"], "AGENTS.md").exists()
    )


@BOTH
def test_a_conversation_goes_on_standard_input_in_an_empty_folder(programs, connect, provider):
    programs.behave(
        *(codex_events("a test") if "codex" in provider else [claude_result(result="a test")])
    )
    turns = [Message("system", "Be brief."), Message("user", HOSTILE), Message("assistant", "No.")]
    assert connect(provider).complete([*turns, Message("user", "Again.")], item="i") == "a test"
    (run,) = programs.runs
    places = [run["stdin"].index(text) for text in ("Be brief.", HOSTILE, "No.", "Again.")]
    assert places == sorted(places) and HOSTILE not in str(run["arguments"])
    assert set(run["files"]) <= {"instructions.md"} and not Path(run["folder"]).exists()
    assert run["variables"]["PATCHVERDICT_JUDGING"] == "1"


@BOTH
def test_a_cap_of_zero_starts_no_program(programs, connect, ask, provider):
    with pytest.raises(StopError, match="max-usd"):
        ask(provider=provider, spend=connect.ledger(max_usd=0))
    assert not programs.runs


@BOTH
def test_a_missing_program_is_named(programs, connect, provider):
    (programs.folder / provider.removesuffix("-cli")).unlink()
    with pytest.raises(InputError, match="on the PATH"):
        connect(provider)


@pytest.mark.parametrize(
    ("provider", "stdout", "stderr", "kind", "cause"),
    [
        (
            "claude-cli",
            claude_result(is_error=True, result="Not logged in"),
            "",
            "auth",
            "logged in",
        ),
        (
            "claude-cli",
            claude_result(is_error=True, result=f"Invalid API key {KEY}"),
            "",
            "auth",
            "key $",
        ),
        (
            "claude-cli",
            claude_result(subtype="error_during_execution", errors=["Broke"]),
            "",
            "http_error",
            "Broke",
        ),
        ("claude-cli", "", "unknown option '--safe-mode'", "http_error", "unknown option"),
        ("claude-cli", {"unexpected": 1}, "it crashed", "http_error", "it crashed"),
        (
            "codex-cli",
            {"type": "turn.failed", "error": {"message": "You hit your usage limit."}},
            "",
            "rate_limit",
            "usage limit",
        ),
        ("codex-cli", {"type": "error", "message": "401 Unauthorized"}, "", "auth", "401"),
        ("codex-cli", "", "", "http_error", "exit status 1"),
    ],
    ids=lambda value: f"{value!s:.20}",
)
def test_a_failed_program_stops_the_pass_once(
    programs, ask, monkeypatch, provider, stdout, stderr, kind, cause
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    programs.behave(stdout, stderr=stderr, status=1)
    for _ in range(2):
        with pytest.raises(StopError) as stop:
            ask(provider=provider)
        assert stop.value.kind == kind and cause in str(stop.value)
        assert KEY not in str(stop.value)
    assert len(programs.runs) == 1


@pytest.mark.parametrize(
    ("provider", "stdout"),
    [
        ("claude-cli", [claude_result(subtype="error_max_structured_output_retries")]),
        ("claude-cli", [claude_result(is_error=True, result="Prompt is too long")]),
        ("claude-cli", [claude_result(structured_output={"q": 70})]),
        ("codex-cli", codex_events("I cannot say.")),
        *(
            ("codex-cli", codex_events('{"q": 1}', {"type": "item.completed", "item": {"type": t}}))
            for t in ("command_execution", "collab_tool_call")
        ),
    ],
)
def test_a_bad_answer_spoils_one_item_and_is_paid_for(programs, ask, provider, stdout):
    programs.behave(*stdout)
    with pytest.raises(NoAnswerError):
        ask(provider=provider)
    ask.spend.check(0)
    assert ask.spend.calls()[0].cost_usd > 0


@pytest.mark.parametrize("ending", ["deadline", "close"])
def test_a_program_that_hangs_is_ended_with_its_children(programs, connect, ending):
    programs.behave(hang=True)
    client = connect("claude-cli", deadline=2 if ending == "deadline" else 60, retries=0)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(client.ask, {}, YES_NO, item="i")
        until(lambda: programs.runs)
        if ending == "close":
            client.close()
        with pytest.raises(StopError, match="within 2 s" if ending == "deadline" else "closed"):
            asked.result(30)
    until(lambda: has_ended(programs.runs[0]["child"]))
