import gzip
import json
import random

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from pytest_patchverdict import judge, judge_many
from pytest_patchverdict.providers import Message, PendingError, StopError, _batch
from pytest_patchverdict.providers._systemone import _example
from tests.loopback import Request, written
from tests.making import read_pass, write_lines

PATCH = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 0\n+x = {}\n"
CASES = [{"id": f"c{n}", "issue": "x is wrong", "patch": PATCH.format(n)} for n in (1, 2, 3)]


def waiting(folder):
    files = sorted(folder.glob("requests*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def answered(line, text=None):
    request = Request(0, line["url"], {}, json.dumps(line["body"]).encode(), 0)
    if text is None:
        made_up = _example(
            line["body"]["response_format"]["json_schema"]["schema"], random.Random(0)
        )
        text = json.dumps(made_up | {"hidden_tests_pass": 0.25})
    response = {"status_code": 200, "request_id": "r", "body": written(request, text)}
    return {"id": "b", "custom_id": line["custom_id"], "response": response, "error": None}


def failed(line):
    return {"custom_id": line["custom_id"], "response": None, "error": {"code": "batch_expired"}}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "batch"


@pytest.fixture
def check(folder):
    def check(number=1, **settings):
        settings = {"provider": "batch", "batch": folder, "arms": "one_call"} | settings
        return judge("x is wrong", PATCH.format(number), **settings)

    return check


def stops(call, *arguments, **options):
    with pytest.raises(RuntimeError) as stop:
        call(*arguments, **options)
    return str(stop.value)


@pytest.mark.parametrize("workers", [[], ["-n2"], ["--pv-concurrency=4"]], ids=str)
def test_a_pass_goes_on_as_its_answers_come_in(pytester, folder, workers):
    twin = CASES[0] | {"id": "c1-again"}
    write_lines(pytester.path / "cases" / "cases.jsonl", [*CASES, twin])
    options = ["--pv-provider=batch", f"--pv-batch={folder}", "--pv-arms=one_call,staged"]
    assert pytester.runpytest(*options, *workers).ret == 2
    lines = waiting(folder)
    assert len(lines) == len({line["custom_id"] for line in lines}) == 6
    for line in lines:
        assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
        TypeAdapter(CompletionCreateParamsNonStreaming).validate_python(line["body"])
    write_lines(folder / "first.jsonl", map(answered, lines[:1:-1]))
    assert pytester.runpytest(*options).ret == 2 and waiting(folder) == lines[:2]
    assert read_pass(pytester.path)["status"] == "partial"
    write_lines(folder / "second.jsonl", map(answered, lines[:2]))
    assert pytester.runpytest(*options, *workers).ret == 0 and not waiting(folder)
    result = read_pass(pytester.path)
    assert [row["p_one_call"] for row in result["rows"]] == [0.25] * 4
    assert result["repeat"] == 1 and result["metrics"]["cost_usd"] == 0
    assert result["metrics"]["input_tokens"] > 0 and result["status"] == "complete"
    assert result["metrics"]["requests"] == result["metrics"]["completed_requests"] == 8


def test_a_pass_with_the_critic_and_a_failed_line_can_be_scored(pytester, folder, patchverdict):
    labelled = [case | {"resolved": number > 0} for number, case in enumerate(CASES)]
    write_lines(pytester.path / "cases" / "cases.jsonl", labelled)
    options = ["--pv-provider=batch", f"--pv-batch={folder}", "--pv-model=my-model"]
    assert pytester.runpytest(*options).ret == 2
    first, *rest = lines = waiting(folder)
    assert {line["body"]["model"] for line in lines} == {"my-model"}
    write_lines(folder / "output.jsonl", [*map(answered, rest), failed(first)])
    assert pytester.runpytest(*options).ret == 1 and not waiting(folder)
    result = read_pass(pytester.path)
    (error,) = [text for row in result["rows"] for text in row["errors"].values()]
    assert "critic" in result["arms"] and "batch_expired" in error
    assert patchverdict("score", pytester.path / "results")[0] == 0


def test_a_failed_line_spoils_its_item_until_an_answer_replaces_it(folder):
    def judged():
        return list(judge_many(CASES, provider="batch", batch=folder, arms="one_call"))

    stops(judged)
    first, second, third = waiting(folder)
    refused = answered(second) | {"response": {"status_code": 401, "body": {"error": "no key"}}}
    write_lines(folder / "z-output.jsonl", [failed(first), refused, answered(third)])
    assert sorted(len(each.errors) for each in judged()) == [0, 1, 1]
    write_lines(folder / "again.jsonl", [answered(first), answered(second)])
    assert [each.scores["one_call"] for each in judged()] == [0.25] * 3


def test_a_cut_off_answer_is_named_and_counted_once_however_often_it_is_read(pytester, folder):
    write_lines(pytester.path / "cases" / "cases.jsonl", CASES)
    options = ["--pv-provider=batch", f"--pv-batch={folder}", "--pv-arms=one_call,critic"]
    pytester.runpytest(*options)
    *rest, last = waiting(folder)
    write_lines(folder / "first.jsonl", [answered(line, '{"analysis": "It') for line in rest])
    assert pytester.runpytest(*options).ret == 2
    write_lines(folder / "second.jsonl", [answered(last)])
    pytester.runpytest(*options)
    result = read_pass(pytester.path)
    assert (result["metrics"]["requests"], result["metrics"]["completed_requests"]) == (6, 1)
    errors = str([row["errors"] for row in result["rows"]])
    assert [errors.count(line["custom_id"]) for line in rest] == [1] * 5


def test_checks_that_share_a_folder_replace_only_their_own_requests(folder, check):
    for number, model in [(1, "old"), (2, "old"), (1, "new")]:
        stops(check, number, model=model)
    by_model = {line["body"]["model"]: line for line in waiting(folder)}
    assert len(waiting(folder)) == len(list(folder.glob("requests*"))) == 2
    assert "x = 2" in str(by_model["old"])
    write_lines(folder / "answers.jsonl", [answered(by_model["new"])])
    assert check(1, model="new").probability == 0.25 and waiting(folder) == [by_model["old"]]


def test_the_command_stops_with_status_2_and_names_the_file(folder, tmp_path, patchverdict):
    (tmp_path / "issue").write_text("x is wrong")
    (tmp_path / "patch").write_text(PATCH.format(1))
    files = [f"--issue={tmp_path}/issue", f"--patch={tmp_path}/patch"]
    status, said = patchverdict("check", *files, "--provider=batch", f"--batch={folder}")
    assert status == 2 and str(folder / "requests.jsonl") in said
    write_lines(folder / "output.jsonl", map(answered, waiting(folder)))
    _, said = patchverdict("check", *files, "--provider=batch", f"--batch={folder}", "--json")
    assert 0 <= json.JSONDecoder().raw_decode(said)[0]["p_critic"] <= 1 and not waiting(folder)


SAVED = {
    "windows.JSONL": lambda line: f"\ufeff{line}\r\n\r\n".encode(),
    "powershell.jsonl": lambda line: f"{line}\r\n".encode("utf-16"),
    "joined.jsonl": lambda line: f'not JSON\n[]\n\ufeff{line}\n{{"custom_id": "cut'.encode(),
    "requests-answered.jsonl": str.encode,
    "packed.jsonl.gz": lambda line: gzip.compress(line.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_answers_are_read_as_people_save_them(folder, check, name):
    stops(check)
    (line,) = waiting(folder)
    write_lines(folder / "what-i-sent.jsonl", [line])
    (folder / name).write_bytes(SAVED[name](json.dumps(answered(line))))
    assert check().probability == 0.25 and (folder / name).exists()


def test_what_cannot_be_read_is_named_and_no_answer_is_overwritten(folder, check):
    stops(check)
    text = json.dumps(answered(*waiting(folder)))
    (folder / "cut.jsonl").write_text(text[:-20])
    assert "cut.jsonl:1" in stops(check)
    (folder / "requests.jsonl").write_text(text)
    stops(check)
    assert (folder / "requests.jsonl").read_text() == text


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
