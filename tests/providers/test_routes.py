"""Addresses, prices and plans."""

import pytest
from genai_prices import Usage, calc_price

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.providers import PROVIDERS, StopError, plan_requests, resolve_route
from tests.loopback import answer
from tests.providers.conftest import ALL_KINDS

NEW = ["openai", "anthropic", "claude-cli", "codex-cli"]


@pytest.mark.parametrize(
    ("provider", "given", "path"),
    [
        *(
            ("chat", given, "/v1/chat/completions")
            for given in ("", "/", "/v1/", "/v1/chat/completions")
        ),
        ("chat", "/proxy", "/proxy/v1/chat/completions"),
        ("chat", "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        ("chat", "/api/paas/v4", "/api/paas/v4/chat/completions"),
        ("openai", "", "/v1/chat/completions"),
        ("openai", "/v1beta/openai", "/v1beta/openai/chat/completions"),
        ("openai", "/api/chat/completions", "/api/chat/completions"),
        *(("anthropic", given, "/v1/messages") for given in ("", "/v1", "/v1/messages")),
        ("systemone", "/v1", "/v1/systemone"),
        ("systemone", "/v1/account/gateway", "/v1/account/gateway/v1/systemone"),
    ],
)
def test_a_base_url_leads_to_the_endpoint(provider, given, path):
    assert resolve_route(provider, base_url=f"http://v2:80{given}").url == f"http://v2:80{path}"


@pytest.mark.parametrize(
    "url",
    ["ftp://h", "h:80", "http://h:0", "http://h/é", "http://u:secret@h", "http://h?key=secret"],
)
def test_a_bad_base_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="base URL") as refusal:
        resolve_route("openai", base_url=url)
    assert "secret" not in str(refusal.value)


def test_a_program_takes_no_base_url():
    with pytest.raises(InputError, match="no base URL"):
        resolve_route("claude-cli", base_url="http://h")


@pytest.mark.parametrize("provider", NEW)
def test_each_default_model_has_a_price(provider):
    route = resolve_route(provider)
    assert 0 < route.price.input < route.price.output and not route.notices


@pytest.mark.parametrize("provider", NEW)
def test_an_unknown_price_sends_nothing_whatever_the_cap(server, programs, ask, provider):
    with pytest.raises(StopError, match=r"lacks mystery.*--pv-price"):
        ask(provider=provider, model="mystery")
    assert not server.requests and not programs.runs
    assert (
        plan_requests(resolve_route(provider, model="mystery"), [("a", {}, ALL_KINDS)]).usd is None
    )


@pytest.mark.parametrize("provider", ["chat", "systemone"])
@pytest.mark.parametrize(
    ("host", "model", "price"),
    [
        *((host, "mystery", 0) for host in ("127.0.0.1", "[::1]", "10.0.0.9", "ollama", "a.local")),
        *((host, "mystery", None) for host in ("models.example.com", "127.1", "2130706433")),
        *(("127.0.0.1", f"gpt-4o{ending}", 2.5e-6) for ending in ("", ":online", "@eu")),
        ("127.0.0.1", "us.anthropic.claude-3-5-sonnet-20241022-v2:0", 3e-6),
        ("127.0.0.1", "llama3.1:8b", 0),
        ("models.example.com", "openai/gpt-4o", 2.5e-6),
    ],
)
def test_only_an_unlisted_model_on_a_local_server_is_free(provider, host, model, price):
    route = resolve_route(provider, base_url=f"https://{host}", model=model)
    assert (route.price and route.price.input) == pytest.approx(price)


@pytest.mark.parametrize(("provider", "model"), [("chat", "gpt-4o"), ("systemone", None)])
def test_a_local_gateway_to_a_paid_model_gets_nothing_past_the_cap(
    server, connect, ask, provider, model
):
    with pytest.raises(StopError) as stop:
        ask(provider=provider, model=model, spend=connect.ledger(max_usd=1e-6))
    assert stop.value.kind == "spend_cap" and not server.requests


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_given_price_holds_the_cap_on_every_route(server, programs, connect, ask, provider):
    with pytest.raises(StopError, match="max-usd"):
        ask(provider=provider, price="1,2", spend=connect.ledger(max_usd=0))
    assert not server.requests and not programs.runs


@pytest.mark.parametrize("text", ["", "3", "1,2,3", "a,b", "-1,2", "nan,1", "1,inf", "1;2"])
def test_a_bad_price_is_refused(text):
    with pytest.raises(InputError, match="IN,OUT"):
        resolve_route("mock", price=text)


def test_a_given_price_covers_input_and_output_and_needs_no_warning(server, ask):
    usage = {"prompt_tokens": 1_000, "completion_tokens": 200}
    server.script = [lambda request: answer(request, usage=usage)]
    ask(provider="chat", price=" $2.5, 10 ")
    assert ask.spend.calls()[0].cost_usd == pytest.approx(0.0045)
    assert not resolve_route("chat", base_url=server.url, price="0,0").notices


@pytest.mark.parametrize(
    ("provider", "usage"),
    [
        (
            "openai",
            {
                "prompt_tokens": 1_000,
                "completion_tokens": 50,
                "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
            },
        ),
        (
            "anthropic",
            {
                "input_tokens": 100,
                "output_tokens": 50,
                "cache_read_input_tokens": 600,
                "cache_creation_input_tokens": 300,
            },
        ),
    ],
)
def test_each_vendors_way_of_counting_cached_tokens_is_priced(server, ask, provider, usage):
    server.script = [lambda request: answer(request, usage=usage)]
    model = ask(provider=provider).model
    counts = Usage(
        input_tokens=1_000, output_tokens=50, cache_read_tokens=600, cache_write_tokens=300
    )
    (call,) = ask.spend.calls()
    assert call.input_tokens == 1_000
    assert call.cost_usd == pytest.approx(float(calc_price(counts, model).total_price))


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 900}, {"prompt_tokens": -1}])
def test_usage_that_is_missing_is_not_free(server, ask, usage):
    server.script = [lambda request: answer(request, usage=usage)]
    ask(provider="openai")
    assert ask.spend.calls()[0].cost_usd is None


def test_a_plan_counts_requests_and_prices_the_output():
    asked = [("a", {"text": "x" * 3_600}, ALL_KINDS)] * 2
    plan = plan_requests(resolve_route("openai", price="1,10"), asked)
    assert (plan.requests, plan.output_tokens) == (2, 2_000) and 2_600 < plan.input_tokens < 3_000
    assert plan.usd == pytest.approx((plan.input_tokens + 20_000) / 1e6)
    assert plan_requests(resolve_route("chat", base_url="http://h"), asked).requests == 6


@pytest.mark.parametrize(
    ("provider", "model", "answered_by", "is_it"),
    [
        ("openai", "gpt-5.5", "gpt-5.5-2026-04-23", True),
        ("openai", "gpt-5.5", "gpt-5.5-pro", False),
        ("openai", "gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("anthropic", "claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("claude-cli", "opus", "claude-opus-5-6", True),
        ("claude-cli", "opus", "claude-haiku-5-5", False),
    ],
)
def test_a_name_covers_its_dated_snapshots(provider, model, answered_by, is_it):
    assert resolve_route(provider, model=model).is_requested_model(answered_by) is is_it
