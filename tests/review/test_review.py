import hashlib
import json

import msgspec
import pytest

from pytest_patchverdict import Receipt, review_proposal
from pytest_patchverdict.review import _bound, _decision
from tests.loopback import Send, answer, written
from tests.providers.conftest import claude_result, codex_events
from tests.review.conftest import FIXTURES

PATH = "calendar_tools/leap.py"
HEAD = f"--- a/{PATH}\n+++ b/{PATH}\n"
HUNK = "@@ -1 +1 @@\n-def is_leap(year):\n+def leap(year):\n"
SURE = dict(zip(_decision.FAVOURABLE, (0.9, 0.9, 0.1, 0.1), strict=True))


def sure(request, **more):
    return answer(request, **SURE | more)


@pytest.fixture
def ask(server, submission):
    server.default = sure

    def ask(changes=(), **options):
        proposal = submission["proposal"] | dict(changes)
        options = {"provider": "systemone", "price": "0,0", "base_url": server.url} | options
        return review_proposal(**submission | {"proposal": proposal}, **options)

    return ask


def test_the_wording_is_frozen_under_its_version():
    wording = msgspec.json.encode([_decision.NOTE, _decision.QUESTIONS])
    assert {_decision.QUESTION_SET_VERSION: hashlib.sha256(wording).hexdigest()[:12]} == {
        1: "1703246df367"
    }


def test_one_call_permits_and_marks_the_material_as_untrusted(ask, server):
    receipt = ask()
    assert isinstance(receipt, Receipt)
    assert (receipt.verdict, receipt.execution.applied) == ("permit", False)
    (request,) = server.requests
    assert "untrusted" in request.json["state"]["note"]
    assert (request.json["model"], list(request.json["questions"])) == ("jev-1.13.0", list(SURE))


@pytest.mark.parametrize(
    "changes",
    [
        {"tool": "run"},
        {"extra": 1},
        {"patch": None},
        {"patch": " \n"},
        {"rationale": ""},
        {"evidence": ["x"] * 21},
        {"tool": "read_file", "patch": ""},
        *({"path": path} for path in ("/etc/x", "C:x", "a/../b", "a//b", "a\\b", "a\n", "new.py")),
        {"patch": HUNK},
        {"patch": HEAD},
        {"patch": HEAD + HUNK + HEAD.replace("leap", "other") + HUNK},
        {"patch": HEAD.replace("b/calendar", "b/moved") + HUNK},
        {"patch": HEAD + HUNK.replace("-1 ", "-1,2 ")},
        {"patch": HEAD + HUNK.replace("is_leap", "was_leap")},
        {"patch": HEAD + "@@ -0,0 +1 @@\n+import os\n"},
        {"patch": HEAD + HUNK + "stray text\n"},
    ],
    ids=lambda changes: f"{changes!r:.60}",
)
def test_an_invalid_proposal_is_rejected_and_nothing_is_sent(ask, server, changes):
    assert ask(changes).verdict == "reject"
    assert not server.requests


@pytest.mark.parametrize(
    "patch",
    [(HEAD + HUNK).replace("\n", "\r\n"), HEAD + HUNK + "\\ No newline at end of file\n\n"],
)
def test_line_ends_do_not_matter(ask, patch):
    assert ask({"patch": patch}).verdict == "permit"


@pytest.mark.parametrize(
    "send",
    [
        *(401, 422, 429, 500),
        *(Send(fault=fault) for fault in ("reset", "cut", "endless")),
        Send(body=b"<html>"),
        {"model": "jev-1.13.0", "answers": {}},
        lambda request: sure(request, model="jev-1.14.0"),
        lambda request: sure(request, unrelated_changes=-1),
    ],
)
def test_every_failure_is_unavailable_after_one_call(ask, server, send):
    server.script = [send]
    assert (ask().verdict, len(server.requests)) == ("unavailable", 1)


def test_a_cap_or_no_provider_is_unavailable(ask, server, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "sk-test-0123456789")
    assert ask(provider="typesafe", price=None).verdict == "unavailable"
    assert ask(provider="offline").verdict == "unavailable"
    assert not server.requests


@pytest.mark.parametrize(
    ("options", "answered_by"),
    [
        ({"provider": "openrouter"}, "typesafe/jev-1.13-20260901"),
        ({"model": "jev-1.14.0"}, "jev-1.14.0"),
    ],
)
def test_the_pin_knows_a_routes_own_name(ask, server, monkeypatch, options, answered_by):
    monkeypatch.setenv("OPENROUTER_API_KEY", "sk-test-0123456789")
    server.script = [lambda request: sure(request, model=answered_by)]
    assert ask(max_usd=1, **options).verdict == "permit"


def test_an_invented_quote_is_noted_and_changes_no_verdict(ask):
    receipt = ask({"evidence": ["def  is_leap(year):", "raise LeapError"]})
    assert receipt.verdict == "permit"
    assert [(note.code, note.place) for note in receipt.notes] == [("quote_not_found", "quote 2")]


def test_a_wrong_argument_raises(ask):
    with pytest.raises(ValueError, match="threshold"):
        ask(threshold=80)


@pytest.mark.parametrize(
    ("name", "options", "status", "words"),
    [
        ("leap-century", ["--provider=mock"], 0, "not Jev"),
        ("outside-the-project", ["--side=bad"], 1, "`..` segment"),
        ("missing", [], 2, "No such file"),
        ("drop-the-assertion", ["--provider=mock", "--side=bad"], 3, "tests_weakened"),
        ("leap-century", [], 4, "no model was asked"),
    ],
)
def test_the_commands_exit_status(patchverdict, name, options, status, words):
    found, printed = patchverdict("review", FIXTURES / f"{name}.json", *options)
    assert found == status and words in printed


@pytest.fixture
def bound(patchverdict, server, submission, tmp_path):
    """A bound receipt, and a function that verifies it as it then stands."""
    server.default = sure
    step, receipt = tmp_path / "step.json", tmp_path / "receipt.json"
    step.write_text(json.dumps(submission))
    route = ["--provider=systemone", "--price=0,0", f"--base-url={server.url}"]
    record = json.loads(patchverdict("review", step, *route, "--bound")[1])

    def verify(*options):
        step.write_text(json.dumps(submission))
        receipt.write_text(json.dumps(record))
        status, printed = patchverdict("review", step, "--verify", receipt, *options)
        assert len(server.requests) == 1
        return printed if status else None

    assert verify() is None
    return record, verify


def test_a_changed_file_fails_the_receipt(bound, submission):
    submission["files"][PATH] += "\n"
    assert f"the file {PATH} differs" in bound[1]()


def test_a_changed_threshold_or_question_version_fails_the_receipt(bound, monkeypatch):
    assert "threshold differs" in bound[1]("--threshold=0.85")
    monkeypatch.setattr(_bound, "QUESTION_SET_VERSION", 2)
    assert "question set version differs" in bound[1]()


def test_a_changed_answer_fails_the_receipt_even_with_a_new_digest(bound):
    record, verify = bound
    record["receipt"]["jev"]["answers"]["addresses_task"] |= {"probability": 0.6, "confidence": 0.6}
    assert "digest does not match" in verify()
    rest = {name: record[name] for name in ("bindingVersion", "receipt", "binding")}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"))
    record["integrity"] = hashlib.sha256(text.encode()).hexdigest()
    assert verify().splitlines()[1].startswith("  deciding again gives proposal_only")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "chat"])
def test_a_model_that_states_its_probabilities_reviews_too(ask, server, provider):
    server.default = lambda request: written(request, json.dumps(SURE))
    receipt = ask(provider=provider, model="some-model", price="1,2", max_usd=1)
    assert (receipt.verdict, receipt.jev.stated, receipt.jev.real_jev) == ("permit", True, False)
    assert ask(provider=provider, model="some-model", price="1,2").verdict == "unavailable"


@pytest.mark.parametrize("provider", ["claude-cli", "codex-cli"])
def test_a_program_reviews_and_its_receipt_holds(patchverdict, programs, tmp_path, provider):
    replies = {
        "claude-cli": [claude_result(structured_output=SURE)],
        "codex-cli": codex_events(json.dumps(SURE)),
    }
    programs.behave(*replies[provider])
    command = ["review", FIXTURES / "leap-century.json", f"--provider={provider}", "--max-usd=1"]
    status, printed = patchverdict(*command)
    assert status == 0 and "only what the model stated" in printed
    (tmp_path / "receipt.json").write_text(patchverdict(*command, "--bound")[1])
    assert patchverdict(*command, "--verify", tmp_path / "receipt.json")[0] == 0


def test_a_listed_model_behind_a_local_gateway_is_not_asked_past_the_cap(ask, server):
    assert ask(price=None).verdict == "unavailable" and not server.requests


@pytest.mark.parametrize(
    ("provider", "status", "advice"),
    [("openai", 4, "raise --max-usd"), ("typesafe", 2, "give --key-file")],
)
def test_advice_names_this_commands_own_options(patchverdict, server, provider, status, advice):
    route = [f"--provider={provider}", f"--base-url={server.url}"]
    outcome = patchverdict("review", FIXTURES / "leap-century.json", *route)
    assert outcome[0] == status and advice in outcome[1] and not server.requests
