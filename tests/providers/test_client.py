import time
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace
from typesafe_sdk import Choice as SdkChoice, Noul as SdkNoul, Score as SdkScore, TypeSafeClient

from pytest_patchverdict.providers import (
    Choice,
    Client,
    NoAnswerError,
    RateGuard,
    Score,
    SpendGuard,
    StopError,
    YesNo,
    resolve_route,
)
from tests.loopback import Send, answer, completion

YES_NO = {"q": YesNo("Is it so?")}
ALL_KINDS = YES_NO | {
    "pick": Choice("Which?", {"a": "The first.", "b": "The second."}),
    "level": Score("How much?", ("Little.", "Some.", "Much.")),
}
NOW = {"Retry-After": "0"}


@pytest.fixture
def ask(server, tmp_path):
    (tmp_path / "key").write_text("sk-test-0123456789")

    def ask(
        questions=YES_NO,
        provider="systemone",
        max_usd=1.0,
        times=1,
        interval=0,
        deadline=30,
        **options,
    ):
        route = resolve_route(provider, base_url=server.url, min_interval=interval)
        route = replace(route, deadline=deadline)
        spend = ask.spend = stack.enter_context(closing(SpendGuard(None, "s", None, max_usd)))
        client = Client(route, spend, RateGuard(route), key_file=tmp_path / "key", **options)
        with closing(client):
            return [client.ask({"text": "x"}, questions, item=str(n)) for n in range(times)][-1]

    with ExitStack() as stack:
        yield ask


def test_the_official_client_accepts_our_server_and_sends_what_we_send(server, ask):
    questions = {
        "q": SdkNoul(instructions="Is it so?"),
        "pick": SdkChoice(instructions="Which?", criteria=ALL_KINDS["pick"].options),
        "level": SdkScore(instructions="How much?", criteria=list(ALL_KINDS["level"].levels)),
    }
    with TypeSafeClient(api_key="sk-test", base_url=server.url) as official:
        theirs = official.system_one(state={"text": "x"}, questions=questions, model="jev-1.13.0")
    ours = ask(ALL_KINDS)
    assert server.requests[0].json == server.requests[1].json
    assert server.requests[0].path == server.requests[1].path
    assert theirs.answers["pick"].choice in ("a", "b") and ours.model == theirs.model


@pytest.mark.parametrize("provider", ["typesafe", "zen", "codiv", "openrouter", "systemone"])
def test_each_route_asks_for_its_own_model(server, ask, provider):
    server.script = [lambda request: answer(request, q=0.25)]
    assert ask(provider=provider).answers["q"].value == 0.25
    assert server.requests[0].json["model"] == resolve_route(provider, base_url=server.url).model


@pytest.mark.parametrize(
    ("provider", "model", "is_real"),
    [
        ("typesafe", "jev-1.13.0", True),
        ("zen", "jev-1.13-free", True),
        ("openrouter", "someone/else", False),
        ("codiv", "jev-1.13.0", False),
        ("mock", "jev-1.13.0", False),
    ],
)
def test_real_jev_needs_both_the_route_and_the_id(provider, model, is_real):
    assert resolve_route(provider).is_real_jev([model]) is is_real


def test_a_server_at_another_address_is_not_known_to_be_jev(server):
    route = resolve_route("typesafe", base_url=server.url)
    assert not route.is_real_jev(["jev-1.13.0"]) and "not known to be Jev" in route.label


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504, 529])
def test_a_passing_fault_is_retried_and_counted(server, ask, status):
    server.script = [Send(status, headers=NOW)]
    ask()
    assert [call.ok for call in ask.spend.calls()] == [False, True]


@pytest.mark.parametrize(
    ("send", "kind"),
    [
        (Send(401), "auth"),
        (Send(403), "auth"),
        (Send(402), "http_error"),
        (Send(404), "http_error"),
        (Send(307, headers={"Location": "/elsewhere"}), "http_error"),
        (Send(400, {"detail": "Unknown model: jev-9"}), "http_error"),
        (Send(429, {"error": {"type": "FreeUsageLimitError"}}), "rate_limit"),
        (Send(429, headers={"Retry-After": "86400"}), "rate_limit"),
    ],
)
def test_a_lasting_fault_stops_at_once(server, ask, send, kind):
    server.default = send
    with pytest.raises(StopError) as stop:
        ask()
    assert (stop.value.kind, len(server.requests)) == (kind, 1)


def test_retry_after_is_waited_for(server, ask):
    server.script = [Send(429, headers={"retry-after-ms": "700"})]
    ask()
    assert server.requests[1].arrived - server.requests[0].answered >= 0.7


@pytest.mark.parametrize("fault", ["stall", "reset", "cut", "drip_headers", "drip_body"])
def test_a_broken_exchange_ends_with_unknown_usage(server, ask, fault):
    server.default = Send(fault=fault)
    with pytest.raises(StopError, match=r"no complete reply|connection failed"):
        ask(retries=0, deadline=0.5)
    assert [call.input_tokens for call in ask.spend.calls()] == [None]


def reply(**answers):
    return {"model": "jev-1.13.0", "answers": answers}


@pytest.mark.parametrize(
    "send",
    [
        *(Send(status) for status in (400, 413, 422)),
        *(Send(body=body) for body in (b"", b"<html>", b"[" * 100_000, [], reply())),
        *(reply(q={"type": "noul", "noul": p}) for p in (None, "0.5", True, -0.1, 1.1)),
        reply(q={"type": "noul", "noul": float("nan")}),
        reply(q={"type": "refusal"}),
        reply(q={"type": "score", "score": 1}),
        Send(fault="endless"),
    ],
    ids=lambda send: f"{send!r:.40}",
)
def test_a_bad_answer_spoils_one_item_and_is_not_retried(server, ask, send):
    server.script = [send]
    with pytest.raises(NoAnswerError):
        ask()
    assert len(server.requests) == 1
    ask.spend.check(0)  # raises if the pass was stopped


@pytest.mark.parametrize(
    ("choice", "shares"),
    [("c", {"a": 0.5, "b": 0.5}), ("a", {"a": 1}), ("a", {"a": 0.9, "b": 0.9})],
)
def test_a_choice_must_be_a_distribution_over_the_options(server, ask, choice, shares):
    server.script = [reply(pick={"type": "choice", "choice": choice, "probabilities": shares})]
    with pytest.raises(NoAnswerError):
        ask({"pick": ALL_KINDS["pick"]})


def test_the_dollar_cap_is_never_passed(server, ask):
    server.default = lambda request: answer(request, usage={"input_tokens": 300})
    with pytest.raises(StopError, match="max-usd"):
        ask(provider="typesafe", max_usd=0.0001, times=20)
    assert 0.00007 < sum(call.cost_usd for call in ask.spend.calls()) <= 0.0001


def test_the_interval_spaces_requests(ask):
    start = time.monotonic()
    ask(times=4, interval=0.1)
    assert time.monotonic() - start >= 0.3


def test_chat_reads_the_odds_of_yes_against_no(server, ask):
    server.script = [completion({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Maybe": 0.2})]
    assert ask(provider="chat").answers["q"].value == pytest.approx(0.75)
