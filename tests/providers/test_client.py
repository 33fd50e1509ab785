import pytest
from typesafe_sdk import Choice as SdkChoice, Noul as SdkNoul, Score as SdkScore, TypeSafeClient

from pytest_patchverdict.providers import NoAnswerError, StopError, resolve_route
from tests.loopback import Send, answer
from tests.providers.conftest import ALL_KINDS, NOW, error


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
        (Send(429, headers={"Retry-After": "121"}), "rate_limit"),
        (Send(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "http_error"),
    ],
)
def test_a_lasting_fault_stops_at_once(server, ask, send, kind):
    server.default = send
    with pytest.raises(StopError) as stop:
        ask()
    assert (stop.value.kind, len(server.requests)) == (kind, 1)


@pytest.mark.parametrize(
    ("provider", "send", "cause"),
    [
        ("openai", error(429, "No more.", type="insufficient_quota"), "out of funds"),
        ("chat", error(429, "No more.", code="project_spend_limit_exceeded"), "out of funds"),
        ("anthropic", error(400, "Your credit balance is too low."), "out of funds"),
        ("chat", error(200, "Add credits.", code=402), "HTTP 200: Add credits. .* out of funds"),
        ("openai", error(200, "No more.", type="insufficient_quota"), "out of funds"),
        (
            "anthropic",
            error(429, "Stop.", details={"error_code": "enforced_spend_limit_reached"}),
            "out of funds",
        ),
        (
            "openai",
            error(400, "Not with this model.", param="response_format"),
            "refuses response_format",
        ),
        ("openai", error(400, "Unrecognized request argument supplied: x"), "refuses a parameter"),
        ("openai", error(400, "No.", code="unsupported_value"), "refuses a parameter"),
        (
            "anthropic",
            error(400, "output_config.format: Extra inputs are not permitted"),
            "refuses output_config",
        ),
    ],
)
def test_an_empty_account_or_a_refused_parameter_stops_the_pass_once(
    server, ask, provider, send, cause
):
    server.default = send
    for _ in range(2):
        with pytest.raises(StopError, match=cause) as stop:
            ask(provider=provider, stop_on_outage=False)
        assert send.body["error"]["message"] in str(stop.value)
        assert stop.value.http_status == send.status
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "send"),
    [
        ("openai", error(400, "Too long.", param="messages", code="context_length_exceeded")),
        ("anthropic", error(400, "input length and `max_tokens` exceed context limit")),
        ("systemone", Send(400, {"detail": {"error_type": "max_tokens_exceeded"}})),
        (
            "systemone",
            Send(422, {"detail": [{"loc": ["state"], "msg": "bad", "input": "temperature"}]}),
        ),
    ],
)
def test_a_refusal_of_the_content_is_not_taken_for_one_of_a_parameter(server, ask, provider, send):
    server.script = [send]
    with pytest.raises(NoAnswerError, match=f"HTTP {send.status}"):
        ask(provider=provider)
    assert ask(provider=provider).answers


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"Retry-After": "120"}, 120), ({"Retry-After": "9", "retry-after-ms": "700"}, 0.7)],
)
def test_retry_after_is_waited_for_up_to_two_minutes(server, ask, clock, headers, seconds):
    server.script = [Send(429, headers=headers)]
    ask()
    assert len(server.requests) == 2
    assert clock.slept == pytest.approx(seconds, abs=0.01)


def test_retries_back_off_and_then_stop_the_pass(server, ask, clock):
    server.default = 500
    with pytest.raises(StopError, match="after 3 attempts"):
        ask()
    assert len(server.requests) == 3 and 1.1 < clock.slept < 1.51
    with pytest.raises(StopError):
        ask.spend.check(0)


def test_an_outage_can_be_left_to_spoil_one_item(server, ask):
    server.script = [500]
    with pytest.raises(StopError):
        ask(retries=0, stop_on_outage=False)
    assert ask().answers


@pytest.mark.parametrize("fault", ["stall", "reset", "cut", "drip_headers", "drip_body"])
def test_a_broken_exchange_ends_with_unknown_usage(server, ask, fault):
    server.default = Send(fault=fault)
    with pytest.raises(StopError, match=r"no complete reply|connection failed"):
        ask(retries=0, deadline=0.3)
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


def test_an_error_inside_a_200_means_what_its_code_says(server, ask):
    server.script = [error(200, "Flagged."), error(200, "Overloaded.", code=502)]
    with pytest.raises(NoAnswerError, match="Flagged"):
        ask(provider="chat")
    server.default = lambda request: answer(request) | {"error": "only a warning"}
    assert ask(provider="chat").answers and len(server.requests) == 3
