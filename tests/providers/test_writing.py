"""What holds alike on every provider that writes text."""

import json

import pytest

from pytest_patchverdict.providers import Message, NoAnswerError
from tests.loopback import written
from tests.providers.conftest import claude_result, codex_events

SCHEMA = {
    "type": "object",
    "properties": {"p": {"type": "number"}, "notes": {"type": "array", "items": {}}},
    "required": ["p", "notes"],
    "additionalProperties": False,
}
TOKEN = "ghp" + "_" + "FAKE" * 9


@pytest.fixture(params=["openai", "anthropic", "chat", "claude-cli", "codex-cli"])
def converse(request, connect, server, programs):
    """Gives the reply, and all that the provider was sent."""

    def converse(said, text="Judge this."):
        server.default = lambda sent: written(sent, said)
        is_codex = request.param == "codex-cli"
        programs.behave(*(codex_events(said) if is_codex else [claude_result(result=said)]))
        reply = connect(request.param, price="1,1").complete(
            [Message("user", text)], item="i", system="Be strict.", schema=SCHEMA
        )
        runs = [run | {"variables": None} for run in programs.runs]
        return reply, str([each.json for each in server.requests] + runs)

    return converse


def test_a_reply_to_a_schema_is_its_last_whole_object(converse, connect):
    wanted = {"p": 0.5, "notes": [{"p": 1, "notes": []}]}
    reply, sent = converse(f'Draft: {{"p": 0, "notes": []}}\n```json\n{json.dumps(wanted)}\n```')
    assert json.loads(reply) == wanted and "Be strict." in sent
    assert connect.spend.calls("i")[0].cost_usd > 0


def test_a_reply_that_lacks_a_field_spoils_its_item(converse):
    with pytest.raises(NoAnswerError):
        converse('{"p": 0.5}')


def test_no_secret_is_sent(converse):
    _, sent = converse('{"p": 0, "notes": []}', f"It ran: push {TOKEN} now")
    assert "It ran: push" in sent and "FAKE" not in sent


def test_the_mock_keeps_to_a_schema(connect):
    reply = json.loads(connect("mock").complete([Message("user", "x")], item="i", schema=SCHEMA))
    assert 0 <= reply["p"] <= 1 and reply["notes"] == []
