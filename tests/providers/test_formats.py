"""OpenAI's and Anthropic's formats, stated probabilities, and the habits of local servers."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings, strategies as st

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.providers import (
    Message,
    NoAnswerError,
    SpendGuard,
    StopError,
    resolve_route,
)
from pytest_patchverdict.providers._chat import OpenAi
from pytest_patchverdict.providers._types import Inquiry
from tests.loopback import answer, completion, schema_in, written
from tests.providers.conftest import ALL_KINDS, KEY, YES_NO, error

VENDORS = pytest.mark.parametrize("provider", ["openai", "anthropic"])
STATED = {
    "q": 0.25,
    "pick": {"a": 0.1, "b": 0.3},
    "level": {"level_0": 0, "level_1": 0.5, "level_2": 0.5},
}
TALK = [
    Message("system", "Be brief."),
    Message("user", "Write."),
    Message("assistant", "No."),
    Message("user", "Do."),
]


def says(text, **fields):
    return lambda request: written(
        request, text if isinstance(text, str) else json.dumps(text), **fields
    )


def send_every_kind_of_request(server, client):
    for name, questions in {"one": YES_NO, "all": ALL_KINDS}.items():
        assert client.ask({"text": "x"}, questions, item=name).answers.keys() == questions.keys()
    client.complete(TALK, item="text")
    return list(server.requests)


def check_against(parameters, request):
    """Every key and value must be one that the vendor's own type allows."""
    from pydantic import TypeAdapter

    checked = TypeAdapter(parameters).validate_python(request.json, extra="forbid")
    assert list(checked["messages"]) == request.json["messages"]  # these are checked lazily


@pytest.mark.parametrize("provider", ["openai", "chat"])
def test_requests_fit_openais_own_types(server, connect, provider):
    from openai.lib._pydantic import _ensure_strict_json_schema
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    for request in send_every_kind_of_request(server, connect(provider)):
        check_against(CompletionCreateParamsNonStreaming, request)
        assert request.headers["authorization"] == f"Bearer {KEY}"
        if provider == "openai":
            assert not request.json.keys() & {"max_tokens", "temperature", "logprobs"}
        if named := request.json.get("response_format", {}).get("json_schema"):
            ours = copy.deepcopy(named["schema"])
            assert named["strict"] and named["schema"] == schema_in(request)
            assert _ensure_strict_json_schema(ours, path=(), root=ours) == named["schema"]


def test_requests_fit_anthropics_own_types(server, connect):
    from anthropic import transform_schema
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    *inquiries, prompt = send_every_kind_of_request(server, connect("anthropic"))
    for request in [*inquiries, prompt]:
        check_against(MessageCreateParamsNonStreaming, request)
        assert request.headers["x-api-key"] == KEY and "authorization" not in request.headers
    for request in inquiries:
        schema = request.json["output_config"]["format"]["schema"]
        assert transform_schema(schema) == schema == schema_in(request)
    assert prompt.json["system"] == "Be brief." and len(prompt.json["messages"]) == 3


@VENDORS
def test_the_official_client_uses_our_path_and_accepts_our_servers_reply(server, ask, provider):
    import anthropic
    import openai

    ask(provider=provider)
    ours = server.requests[0]
    options = {"api_key": KEY, "_strict_response_validation": True}
    if provider == "openai":
        with openai.OpenAI(base_url=f"{server.url}/v1", **options) as official:
            official.chat.completions.create(**ours.json)
    else:
        with anthropic.Anthropic(base_url=server.url, **options) as official:
            official.messages.create(**ours.json)
        assert "anthropic-version" in ours.headers
    assert (server.requests[1].path, server.requests[1].json) == (ours.path, ours.json)


@VENDORS
def test_stated_probabilities_become_answers_and_are_marked(server, ask, provider):
    server.script = [says(STATED)]
    reply = ask(ALL_KINDS, provider)
    values = {name: each.value for name, each in reply.answers.items()}
    assert values == pytest.approx({"q": 0.25, "pick": 0.75, "level": 1.5})
    assert reply.answers["pick"].choice == "b"
    assert reply.stated and ask.spend.provenance().stated


@pytest.mark.parametrize("provider", ["systemone", "chat"])
def test_measured_probabilities_are_not_marked(ask, provider):
    assert not ask(ALL_KINDS, provider).stated and not ask.spend.provenance().stated


def read(text, questions=YES_NO):
    with closing(SpendGuard(None, "first", None, 0)) as ledger:
        exchange = OpenAi(resolve_route("openai", price="0,0"), ledger).ask(Inquiry({}, questions))
    return exchange.parse(json.dumps({"choices": [{"message": {"content": text}}]}).encode())


@pytest.mark.parametrize(
    "text",
    [
        '<think>Perhaps {"q": 0.9}.</think>{"q": 0.2}',
        'Perhaps {"q": 0.9}.\n</think>\n\n{"q": 0.2}',
        'At first {"q": 0.9}, but:\n```json\n{\n  "q": 0.2\n}\n```\nSee {"the": "patch"} {"',
        '{"reason": "a } b", "q": 0.2}',
        [{"type": "thinking", "text": '{"q": 0.9}'}, {"type": "text", "text": '{"q": 0.2}'}],
    ],
)
def test_the_last_answer_outside_the_thoughts_counts(text):
    assert read(text).answers["q"].value == 0.2


@pytest.mark.parametrize(
    "text",
    [
        *(None, "", "Yes", '{"other": 0.5}', '{"q":' * 5_000),
        *('<think>{"q": 0.9}', '<think>{"q": 0.9}</think>I cannot say.'),
        *(f'{{"q": {p}}}' for p in ("85", "-0.1", "true", "null", '"0.5"', "NaN", "1e999")),
    ],
    ids=lambda text: f"{text!r:.30}",
)
def test_anything_else_is_no_answer(text):
    with pytest.raises(NoAnswerError):
        read(text)


@pytest.mark.parametrize("given", [0.5, {"a": 1}, {"a": 0, "b": 0}, {"a": 1, "b": 0, "c": 0}])
def test_a_stated_choice_needs_a_probability_for_each_option(given):
    with pytest.raises(NoAnswerError, match="pick"):
        read(json.dumps({"pick": given}), {"pick": ALL_KINDS["pick"]})


@settings(max_examples=50)
@given(st.text(st.sampled_from('{}"q:0.5 \n\\[')), st.floats(0, 1))
def test_no_words_before_an_answer_change_it(words, p):
    assert read(f'{words}\n{{"q": {p!r}}}').answers["q"].value == p


def ending(reason, **message):
    choice = {"message": {"content": '{"q": 1}', **message}, "finish_reason": reason}
    return says("", choices=[choice])


@pytest.mark.parametrize(
    ("provider", "step", "cause"),
    [
        ("openai", ending("length"), "cut off"),
        ("openai", ending("content_filter"), "refused"),
        ("openai", ending("stop", refusal="No."), "refused"),
        ("anthropic", says({"q": 1}, stop_reason="max_tokens"), "cut off"),
        ("anthropic", says({"q": 1}, stop_reason="refusal"), "refused"),
        ("anthropic", says({"q": 1}, stop_reason="pause_turn"), "did not finish"),
    ],
)
def test_an_unfinished_reply_spoils_its_item_and_is_paid_for(server, ask, provider, step, cause):
    server.script = [step]
    with pytest.raises(NoAnswerError, match=cause):
        ask(provider=provider)
    (call,) = ask.spend.calls()
    assert call.cost_usd > 0 and not call.ok


def test_anthropics_thinking_blocks_are_left_out(server, connect):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    server.script = [says("", content=[thought, *({"type": "text", "text": t} for t in "ab")])]
    assert connect("anthropic").complete(TALK, item="i") == "ab"


def test_written_code_keeps_a_closing_tag_inside_a_line(server, connect):
    code = 'assert strip("<think>a</think>b") == "b"\n'
    server.script = [says(f"<think>Hm.</think>\n\n{code}")]
    assert connect("chat").complete(TALK, item="i") == code


def test_only_some_routes_write_text(server, connect):
    assert "mock" in connect("mock").complete(TALK, item="i")
    with pytest.raises(InputError, match=r"typesafe cannot write text.*openai"):
        connect("typesafe").complete(TALK, item="i")
    assert not server.requests


def test_chat_reads_the_odds_of_yes_against_no(server, ask):
    server.script = [completion({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Maybe": 0.2})]
    assert ask(provider="chat").answers["q"].value == pytest.approx(0.75)


def local_server(*refused, first_token=None, logprobs=True):
    def step(request):
        if name := next((name for name in refused if name in request.json), None):
            return error(400, f"Unsupported parameter: '{name}' is not supported with this model.")
        if "logprobs" in request.json and (first_token or not logprobs):
            return completion({first_token: 0.99}) if first_token else written(request, "Yes")
        return answer(request)

    return step


@pytest.mark.parametrize(
    ("habits", "wasted", "stated"),
    [
        (local_server("max_tokens"), 1, False),
        (local_server(logprobs=False), 1, True),
        (local_server("logprobs"), 1, True),
        (local_server(first_token="<think>"), 1, True),
        (local_server("max_tokens", "temperature", "response_format"), 3, True),
    ],
)
def test_chat_finds_out_once_a_pass_what_the_server_takes(server, ask, habits, wasted, stated):
    server.default = habits
    for _ in range(2):
        reply = ask(ALL_KINDS, "chat", retries=0)
        assert (reply.answers.keys(), reply.stated) == (ALL_KINDS.keys(), stated)
    assert [call.ok for call in ask.spend.calls()] == [False] * wasted + [True] * 6


def test_requests_in_flight_together_all_adapt(server, connect):
    server.default, server.delay = local_server("max_tokens"), 0.05
    client = connect("chat")
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda item: client.ask({}, YES_NO, item=item), "abcdef"))
    assert not any(reply.stated for reply in replies)


def test_a_pass_that_has_read_logprobs_does_not_turn_to_stated_ones(server, ask):
    server.script = [200, completion({"The": 0.99})]
    ask(provider="chat")
    with pytest.raises(NoAnswerError, match="probability of only"):
        ask(provider="chat")
    assert not ask(provider="chat").stated


def test_chat_stops_when_nothing_is_left_to_give_up(server, ask):
    server.default = local_server("max_tokens", "max_completion_tokens")
    with pytest.raises(StopError, match="refuses max_completion_tokens"):
        ask(provider="chat")
    assert len(server.requests) == 3


LONG = "The parser drops the last line of a file. " * 600


@pytest.mark.parametrize("provider", ["chat", "openai"])
@pytest.mark.parametrize("tokens", [4_096, 2_050, 1_500])
def test_a_prompt_that_the_server_cut_short_gives_no_answer(server, ask, provider, tokens):
    server.script = [lambda request: answer(request, usage={"prompt_tokens": tokens})]
    with pytest.raises(NoAnswerError, match="cut the prompt short"):
        ask(provider=provider, text=LONG)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [(LONG, 5_400), (LONG, 0), (LONG[:17_000], 4_096), (("=" * 79 + "\n" + " " * 40) * 500, 1_024)],
    ids=["whole", "not counted", "a window's size by chance", "runs of one character"],
)
def test_a_whole_prompt_is_not_taken_for_a_cut_one(server, ask, text, tokens):
    server.script = [lambda request: answer(request, usage={"prompt_tokens": tokens})]
    assert ask(provider="chat", text=text).answers


@pytest.mark.parametrize("provider", ["chat", "openai"])
def test_only_a_free_server_with_a_small_window_is_sent_no_limit(server, ask, provider):
    def small_window(request):
        if request.json.get("max_tokens", request.json.get("max_completion_tokens", 0)) > 4_096:
            return error(400, "'max_tokens' is too large. The maximum context length is 4096.")
        return local_server(first_token="<think>")(request)

    server.default = small_window
    with pytest.raises(NoAnswerError, match="too large"):
        ask(provider=provider, price="1,1")
    assert ask(provider=provider, price="0,0").stated
    server.default = error(400, "The maximum context length is 4096.")
    with pytest.raises(NoAnswerError, match="context length"):
        ask(provider=provider, price="0,0")
