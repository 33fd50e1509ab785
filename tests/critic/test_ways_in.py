"""The critic through `check`, the hook, a pass and batch files."""

import re

import pytest

from pytest_patchverdict.study.engine import Panel, keyword_settings
from tests.critic.conftest import (
    CLAIM,
    PARTIAL,
    answer,
    asserting,
    codes,
    file_of,
    objection,
    route,
    statuses,
)
from tests.hook.agents import Claude
from tests.hook.conftest import hook  # noqa: F401
from tests.making import FIX, case, numbered, read_pass, write_lines
from tests.proof.conftest import WITH_TEST
from tests.proof.independent.conftest import WHOLE
from tests.providers.test_batch import answered, failed, waiting

OLDER = {"one_call", "staged"}


@pytest.mark.parametrize(
    ("provider", "alone", "in_a_pass"),
    [
        *((x, {"critic"}, {"critic", *OLDER}) for x in ("openai", "anthropic", "batch")),
        *((x, {"critic"}, {"critic", *OLDER}) for x in ("claude-cli", "codex-cli")),
        *((x, OLDER, OLDER) for x in ("chat", "mock")),
        ("offline", set(), set()),
    ],
)
def test_the_default_arms_follow_the_provider(server, tmp_path, provider, alone, in_a_pass):
    given = {"provider": provider}
    if provider in ("openai", "anthropic", "chat"):
        given |= {"base_url": server.url, "model": "critic", "price": "0,0"}
    given |= {"batch": tmp_path, "model": "critic"} if provider == "batch" else {}
    panels = (Panel(keyword_settings(given), is_single=x) for x in (True, False))
    assert [set(x.arms) - {"code", "evidence"} for x in panels] == [alone, in_a_pass]


def test_the_plan_counts_the_critics_requests_and_sends_none(pytester, model, server):
    write_lines(pytester.path / "cases/a.jsonl", [*numbered(3), case("empty", patch="")])
    options = [*route(server, "--pv-"), "--pv-arms=critic"]
    pytester.runpytest(*options, "--pv-plan").stdout.fnmatch_lines(["Total: 3 requests*"])
    assert not server.requests
    pytester.runpytest(*options).assert_outcomes(passed=4)
    assert len(server.requests) == 3
    assert [row["p_critic"] for row in read_pass(pytester.path)["rows"]] == [0.95] * 3 + [0]


def test_a_mock_runs_the_whole_path_and_proves_nothing(check):
    options = "--prove", "--provider=mock", "--arms=critic"
    report = check(*options)
    assert 0 <= report["p_critic"] <= 1 and not report["errors"]
    assert report["verdict"] == "review" and "confirmed" not in statuses(report)


COMMANDS = "\n::error::planted\n##[error]planted\n\x1b[2J```\n<img src=x>\n"


@pytest.mark.parametrize("form", ["text", "github"])
def test_the_counterexample_comes_first_and_stays_text(check, model, form):
    test = asserting(f"total([5]) == 5, '''{COMMANDS}'''")
    doubts = [
        objection(None, claim=f"A hunch.{COMMANDS}", path=f"a.py{COMMANDS}"),
        objection(asserting("total([]) == 0"), claim="A withdrawn claim."),
        objection(test, claim=CLAIM + COMMANDS),
    ]
    model.readings, model.last_words = [answer(0.3, *doubts)], [answer(0.1, summary=COMMANDS)]
    printed = check("--prove", "--format", form, *model.options, patch=PARTIAL)
    order = [CLAIM, "total([5]) == 5", "AssertionError", "Applies and loads", "A hunch."]
    assert sorted(order, key=printed.index) == order and "withdrawn" not in printed
    assert "##[" not in printed and "\x1b" not in printed
    commands = re.findall(r"(?m)^\s*::(.*?)::", printed)
    assert all("title=" in command for command in commands)
    if form == "github":  # which is the Markdown, and then the annotations
        assert commands[0].endswith(" file=shop/basket.py,line=2,title=counterexample")
        prose = re.sub(r"(?m)^(?: {8}|::).*|`.*?`", "", printed)
        assert not re.search(r"(?<!\\)<img", prose)
    else:
        assert not commands


def test_the_hook_sends_the_agent_back_with_a_counterexample_and_not_with_opinion(
    hook,  # noqa: F811
    model,
    checkout,
    bare_python,
    tmp_path,
):
    agent = Claude(checkout.repository, tmp_path / "session.jsonl")
    model.readings = [answer(0.3, objection(), objection(None, claim="A hunch.")), answer(0.2)]
    model.files = [file_of(WHOLE)]
    options = ("--prove", f"--python={bare_python}", *model.options)
    agent.ask()
    agent.edit("shop/basket.py", "sum(prices[:-1])", "sum(prices) * (len(prices) > 1)")
    reason = hook(agent.stop("Done."), *options)["reason"]
    assert CLAIM in reason and "assert total([5]) == 5" in reason and "hunch" not in reason
    agent.sent_back(reason)
    agent.edit("shop/basket.py", " * (len(prices) > 1)", "")
    assert hook(agent.stop("Mended.", again=1), *options).keys() == {"systemMessage"}


def answer_round(folder, model):
    lines = waiting(folder)
    answers = [answered(line, model.reply(line["body"])) for line in lines]
    write_lines(folder / f"answers{len(list(folder.iterdir()))}.jsonl", answers)
    return len(lines)


def test_check_goes_on_round_by_round_through_batch_files(check, model, tmp_path):
    varying = asserting("total([5]) == 5, __import__('time').time_ns()")
    model.readings, model.files = [answer(0.3, objection(test=varying))], [file_of(WHOLE)]
    folder, rounds = tmp_path / "batch", []
    options = "--prove", "--provider=batch", f"--batch={folder}", "--model=critic"
    patch = PARTIAL.partition("diff --git a/tests")[0]
    while isinstance(report := check(*options, patch=patch), str) and len(rounds) < 4:
        rounds.append(answer_round(folder, model))
    assert rounds == [2, 1]  # the reading with the writing, and then the last word
    assert (statuses(report), codes(report)) == (["confirmed"], ["counterexample"])


def test_a_pass_accepts_a_right_fix_with_no_test_through_batch_files(
    pytester, model, checkout, bare_python, tmp_path
):
    model.files, folder = [file_of(WHOLE)], tmp_path / "batch"
    about = {"repo": "acme/shop", "base_commit": checkout.commit}
    write_lines(pytester.path / "cases/a.jsonl", [case("a", patch=FIX, **about)])
    options = ["--pv-provider=batch", f"--pv-batch={folder}", "--pv-model=critic", "--pv-prove"]
    options += [f"--pv-checkouts={checkout.repository.parent}", f"--pv-python={bare_python}"]
    assert pytester.runpytest(*options, "--pv-arms=critic").ret == 2
    assert answer_round(folder, model) == 2
    assert pytester.runpytest(*options, "--pv-arms=critic").ret == 0
    result = read_pass(pytester.path)
    (row,), usage = result["rows"], result["summary"]["arms"]["critic"]["usage"]
    assert (row["verdict"], row["p_critic"], row["errors"]) == ("accept", 0.95, {})
    assert (usage["requests"], usage["usd_per_1000_runs"]) == (2, None)  # with the writer's


def test_a_late_answer_still_holds_up_a_pass_whose_proof_is_recorded(
    pytester, checkout, bare_python, tmp_path
):
    folder = tmp_path / "batch"
    about = {"repo": "acme/shop", "base_commit": checkout.commit}
    # The second has no checkout, and only keeps the pass from finishing.
    cases = [case("a", patch=FIX + WITH_TEST, **about), case("b", patch=FIX)]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    options = ["--pv-provider=batch", f"--pv-batch={folder}", "--pv-arms=critic", "--pv-prove"]
    options += [f"--pv-checkouts={checkout.repository.parent}", f"--pv-python={bare_python}"]
    assert pytester.runpytest(*options).ret == 2
    (own,) = (line for line in waiting(folder) if "test_last" in str(line))
    write_lines(folder / "failed.jsonl", [failed(own)])
    assert pytester.runpytest(*options).ret == 2
    write_lines(folder / "late.jsonl", [answered(x, answer(0.1)) for x in (own, *waiting(folder))])
    pytester.runpytest(*options)
    row = read_pass(pytester.path)["rows"][0]
    assert (row["verdict"], row["errors"], codes(row)) == ("review", {}, ["doubted"])
