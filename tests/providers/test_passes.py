"""The providers that state their probabilities, through a whole pass."""

import pytest

from tests.making import numbered, read_pass, write_lines
from tests.providers.conftest import claude_result, codex_events, error


@pytest.fixture
def run(pytester):
    write_lines(pytester.path / "cases" / "cases.jsonl", numbered(2))
    return lambda *options: pytester.runpytest("--pv-arms=one_call", *options)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_pass_spends_only_with_a_price_a_cap_and_funds(pytester, run, server, provider):
    options = [f"--pv-provider={provider}", f"--pv-base-url={server.url}", "--pv-model=unlisted"]
    server.script = [error(400, "Your credit balance is too low.")]
    for cause, sent, more in [
        ("price table lacks unlisted", 0, "--pv-resume"),
        ("price table lacks unlisted", 0, "--pv-price=1,2"),
        ("raise --pv-max-usd", 0, "--pv-max-usd=1"),
        ("out of funds", 1, "-q"),
    ]:
        assert run(*options).ret == 2 and len(server.requests) == sent
        assert cause in read_pass(pytester.path)["stop"]["message"]
        options.append(more)
    assert run(*options).ret == 0 and len(server.requests) == 3
    result = read_pass(pytester.path)
    assert result["stated_probabilities"] and result["metrics"]["cost_usd"] > 0


@pytest.mark.parametrize("provider", ["claude-cli", "codex-cli"])
def test_a_programs_answer_is_the_score_and_is_marked(pytester, run, programs, provider):
    said = '{"hidden_tests_pass": 0.7}'
    programs.behave(*(codex_events(said) if "codex" in provider else [claude_result(result=said)]))
    run(f"--pv-provider={provider}", "--pv-price=0,0").stdout.fnmatch_lines(["*model stated*"])
    assert [row["p_one_call"] for row in read_pass(pytester.path)["rows"]] == [0.7, 0.7]


def test_a_pass_started_again_after_its_cap_still_fills_the_cache(pytester, run, server):
    options = ["--pv-provider=openai", f"--pv-base-url={server.url}", "--pv-price=1,2"]
    assert [run(*options).ret, run(*options, "--pv-max-usd=1").ret] == [2, 0]
    write_lines(pytester.path / "cases" / "cases.jsonl", numbered(3))
    assert run(*options, "--pv-max-usd=1").ret == 0 and len(server.requests) == 3


def test_a_plan_to_resume_leaves_out_what_was_bought_for_an_unfinished_item(run, server):
    options = ["--pv-provider=chat", f"--pv-base-url={server.url}", "--pv-arms=staged"]
    run(*options)
    assert run(*options, "--pv-max-calls=6").ret == 2  # a repeat, which has no cache
    run(*options, "--pv-resume", "--pv-plan").stdout.fnmatch_lines(["Total: 2 requests*"])
    assert run(*options, "--pv-resume").ret == 0 and len(server.requests) == 8 + 6 + 2
