import json

import pytest

from pytest_patchverdict.providers import Message, PendingError, StopError, _batch
from tests.loopback import Request, answer, written
from tests.making import write_lines


def waiting(folder):
    files = sorted(folder.glob("requests*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def answered(line, text=None):
    request = Request(0, line["url"], {}, json.dumps(line["body"]).encode(), 0)
    body = answer(request, hidden_tests_pass=0.25) if text is None else written(request, text)
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {"id": "b", "custom_id": line["custom_id"], "response": response, "error": None}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "batch"


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 2), ("MAX_BYTES", 2_600)])
def test_files_are_split_at_the_limits(folder, connect, monkeypatch, limit, value):
    monkeypatch.setattr(_batch, limit, value)
    client = connect("batch")
    for letter in "abcde":
        with pytest.raises(PendingError):
            client.complete([Message("user", letter * 1_000)], item=letter)
    with pytest.raises(PendingError):
        client.end_round("me")
    assert sorted(len(x.read_text().splitlines()) for x in folder.glob("req*")) == [1, 2, 2]


def test_a_conversation_takes_a_round_for_each_turn(folder, connect):
    def converse():
        client, turns = connect("batch", spend=connect.ledger()), [Message("user", "Begin.")]
        try:
            for _ in range(2):
                turns += [Message("assistant", client.complete(turns, item="i")), turns[0]]
        finally:
            client.end_round("me")
        return [turn.content for turn in turns[1::2]]

    for text in ("one", "two"):
        with pytest.raises(PendingError):
            converse()
        write_lines(folder / f"{text}.jsonl", [answered(*waiting(folder), text)])
    assert converse() == ["one", "two"]


def test_the_cap_on_requests_limits_what_is_written(folder, connect):
    client = connect("batch", spend=connect.ledger(max_calls=2))
    for letter in "abc":
        with pytest.raises(StopError):
            client.complete([Message("user", letter)], item=letter)
    with pytest.raises(PendingError):
        client.end_round("me")
    assert len(waiting(folder)) == 2
