"""Through a whole pass: no cap is passed, and what is wrong with one prompt spoils one item."""

import pytest

from tests.loopback import Send
from tests.making import numbered, read_pass, write_lines
from tests.providers.conftest import claude_result, codex_events, error

SAID = '{"hidden_tests_pass": 0.7}'
TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000."


@pytest.fixture
def run(pytester):
    write_lines(pytester.path / "cases" / "cases.jsonl", numbered(4))
    return lambda *options: pytester.runpytest("--pv-arms=one_call", *options).ret


@pytest.mark.parametrize("provider", ["chat", "systemone"])
def test_only_an_unlisted_model_on_a_local_server_is_asked_for_free(run, server, provider):
    def sent(url, model, *more):
        server.requests.clear()
        status = run(f"--pv-provider={provider}", f"--pv-base-url={url}", model, *more)
        return status, len(server.requests)

    remote = server.url.replace("127.0.0.1", "127.1")  # the same server, but it does not look local
    assert sent(server.url, "--pv-model=gpt-4o") == (2, 0)
    assert sent(remote, "--pv-model=unlisted", "--pv-max-usd=100") == (2, 0)
    assert sent(remote, "--pv-model=unlisted", "--pv-max-usd=100", "--pv-price=1,2") == (0, 4)
    assert sent(server.url, "--pv-model=unlisted") == (0, 4)


@pytest.mark.parametrize(("cap", "runs"), [(0.5, 1), (0.7, 2), (3, 4)])
def test_a_program_has_no_more_in_flight_than_the_cap_can_bear(run, pytester, programs, cap, runs):
    *events, end = codex_events(SAID)
    dear = end | {"usage": {"input_tokens": 11_000, "output_tokens": 60_000}}
    programs.behave(*events, dear, seconds=0.3)
    run("--pv-provider=codex-cli", "--pv-price=1,5", f"--pv-max-usd={cap}", "--pv-concurrency=4")
    assert len(programs.runs) == runs
    assert read_pass(pytester.path)["metrics"]["cost_usd"] == pytest.approx(0.311 * runs)


def chat_reply(**choice):
    return Send(200, {"choices": [{"message": {"content": None}} | choice]})


@pytest.mark.parametrize(
    ("provider", "send"),
    [
        ("openai", error(429, TOO_LARGE, code="rate_limit_exceeded")),
        ("openai", chat_reply(message={"refusal": "No."})),
        ("openai", error(400, "Rejected by our safety system.", code="invalid_prompt")),
        ("anthropic", Send(200, {"model": "m", "content": [], "stop_reason": "refusal"})),
        ("anthropic", error(413, "Too many bytes.", type="request_too_large")),
        ("chat", chat_reply(finish_reason="content_filter")),
        ("chat", error(403, "This model requires moderation. Your input was flagged.")),
        ("chat", error(429, "It is over the maximum context length of your tier.")),
        ("chat", error(429, "The token count exceeds the maximum number of tokens allowed.")),
        ("chat", error(500, "Context size has been exceeded.")),
        ("systemone", error(429, TOO_LARGE)),
    ],
)
def test_one_refusal_is_an_error_on_its_item(run, pytester, server, provider, send):
    server.script = [send]
    route = [f"--pv-provider={provider}", f"--pv-base-url={server.url}"]
    assert run(*route, "--pv-price=1,2", "--pv-max-usd=1") == 1 and len(server.requests) == 4
    result = read_pass(pytester.path)
    assert result["status"] == "complete"
    assert sorted(row["p_one_call"] is None for row in result["rows"]) == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("provider", "stdout"),
    [
        ("claude-cli", claude_result(is_error=True, stop_reason="refusal", result="No.")),
        ("claude-cli", claude_result(is_error=True, subtype="error_max_budget_usd")),
        ("codex-cli", {"type": "turn.failed", "error": {"message": f"429: {TOO_LARGE}"}}),
        ("codex-cli", {"type": "turn.failed", "error": {"message": "This content was flagged."}}),
    ],
)
def test_a_programs_refusal_leaves_the_cap_for_other_items(run, programs, provider, stdout):
    programs.behave(stdout, status=1)
    run(f"--pv-provider={provider}", "--pv-max-usd=1")
    assert len(programs.runs) == 4
