"""What is not bought twice: within a pass by its ledger, and across passes by the cache."""

import shutil
from pathlib import Path

import pytest

from pytest_patchverdict.providers import (
    AnswerCache,
    Choice,
    Message,
    NoAnswerError,
    StopError,
    YesNo,
    plan_requests,
)
from tests.providers.conftest import ALL_KINDS, YES_NO

RELEASED = Path(__file__).parents[1] / "stored/1/partial/.patchverdict/v2_mock_all_r1/ledger.sqlite"


@pytest.fixture
def new_pass(connect, tmp_path):
    def new_pass(provider="openai", spend=None, **options):
        new_pass.spend = spend or connect.ledger()
        return connect(provider, spend=new_pass.spend, cache=AnswerCache(tmp_path), **options)

    return new_pass


@pytest.mark.parametrize("provider", ["systemone", "chat", "openai", "anthropic"])
def test_a_later_pass_buys_only_what_is_new(server, new_pass, tmp_path, provider):
    first = new_pass(provider).ask({"text": "old"}, ALL_KINDS, item="a")
    each = len(server.requests)
    later = new_pass(provider)
    asked = [({"text": text}, ALL_KINDS) for text in ("old", "new")]
    plan = plan_requests(later.route, [("b", *each) for each in asked], AnswerCache(tmp_path))
    assert plan.requests == plan.cached == each
    assert [later.ask(*asked[0], item="renamed") for _ in range(2)] == [first, first]
    assert new_pass.spend.provenance().models == [first.model]
    later.ask(*asked[1], item="b")
    assert len(server.requests) == 2 * each
    assert new_pass.spend.provenance().cached == len(new_pass.spend.calls()) == each
    assert (plan.requests, plan.cached) == (each, each)


def test_a_cached_answer_needs_no_room_under_the_caps_and_keeps_its_mark(connect, new_pass):
    new_pass().ask({}, YES_NO, item="a")
    assert new_pass(spend=connect.ledger(max_calls=0, max_usd=0)).ask({}, YES_NO, item="a").stated
    assert new_pass.spend.provenance().stated


def test_another_model_wording_or_order_of_options_is_another_request(server, new_pass):
    pick = Choice("Which?", {"a": "One.", "b": "Two."})
    swapped = Choice("Which?", {"b": "Two.", "a": "One."})
    for question in (pick, swapped, YesNo("Which?"), YesNo("What?")):
        new_pass().ask({}, {"q": question}, item="a")
    new_pass(model="gpt-4o").ask({}, {"q": pick}, item="a")
    assert len(server.requests) == 5


def test_a_pass_is_never_served_its_own_answers_even_when_resumed(
    server, connect, new_pass, tmp_path
):
    for item in "ab":
        new_pass(spend=connect.ledger(tmp_path / "ledger", item)).ask({}, YES_NO, item=item)
    assert len(server.requests) == 2


def test_text_is_kept_for_each_item(server, new_pass):
    for item in "aba":
        new_pass().complete([Message("user", "Write.")], item=item)
    assert len(server.requests) == 2


def test_a_failure_is_not_kept(server, new_pass):
    server.script = [422]
    with pytest.raises(NoAnswerError):
        new_pass().ask({}, YES_NO, item="a")
    assert new_pass().ask({}, YES_NO, item="a").answers


def test_a_damaged_or_unwritable_cache_costs_only_a_request(server, new_pass, tmp_path):
    new_pass().ask({}, YES_NO, item="a")
    (stored,) = tmp_path.glob("answers.v1/*/*.json")
    stored.write_bytes(stored.read_bytes()[:20])
    new_pass().ask({}, YES_NO, item="a")
    shutil.rmtree(tmp_path / "answers.v1")
    (tmp_path / "answers.v1").touch()
    assert new_pass().ask({}, YES_NO, item="a").answers and len(server.requests) == 3


def test_the_ledger_recalls_a_reply_only_for_its_own_item_and_state(server, connect):
    client = connect()
    for item, text in [("a", "x"), ("a", "x"), ("a", "y"), ("b", "x")]:
        client.ask({"text": text}, YES_NO, item=item)
    assert len(server.requests) == 3


def test_a_released_ledger_is_recalled_although_the_state_has_changed(connect, tmp_path):
    spend = connect.ledger(Path(shutil.copy(RELEASED, tmp_path)), max_calls=0)
    client, (bought,) = connect("mock", spend=spend), spend.calls()
    questions = {"hidden_tests_pass": YesNo("Do they?")}
    assert (
        client.ask({"facts": "new"}, questions, item=bought.item).answers.keys() == questions.keys()
    )
    for item, asked in [(bought.item, YES_NO), ("another", questions)]:
        with pytest.raises(StopError):
            client.ask({"facts": "new"}, asked, item=item)


def test_a_repeat_asks_afresh_and_leaves_its_answers_only_to_other_series(
    server, connect, tmp_path
):
    def bought(series, repeat):
        spend = connect.ledger()
        connect(spend=spend, cache=AnswerCache(tmp_path, series, repeat)).ask({}, YES_NO, item="a")
        return len(spend.calls())

    assert [bought("few", 2), bought("more", 1), bought("more", 2)] == [1, 0, 1]
    assert bought("more", 1) == 1  # as when the first pass is resumed after its repeat
