"""What an opened case shows of the critic, the proof and the run, and what it keeps back."""

import hashlib
import json
import random
import string

import pytest
from playwright.sync_api import expect

from tests.making import FIX, case, diff, read_pass, write_lines
from tests.report.pages.judged import MARKUP, at_both_widths, write_triage

TOKEN = "ghp_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=36))


@pytest.fixture
def show(visit, reported, tmp_path):
    """Opens one case with these fields, whose row has the fields in `row`."""

    def open_case(row=(), address="", **fields):
        write_lines(tmp_path / "cases/a.jsonl", [case("one", **fields)])
        rows = [{"id": "one", "verdict": "review", **dict(row)}]
        path = write_triage(tmp_path, read_pass(reported) | {"rows": rows})
        page = visit(f"#case=one{address}", path)
        page.wait_for_selector("#reading section")
        return page

    return open_case


@at_both_widths
def test_a_confirmed_objection_comes_first_and_leads_to_its_line(show):
    confirmed = {
        "claim": "The last rate is wrong.",
        "status": "confirmed",
        "path": "big.py",
        "line": 20_000,
        "test": f"def test_rate():\n    assert rate == '{MARKUP[:30]}'",
        "output": "noise\n" * 5000 + "AssertionError: 3",
    }
    objections = [
        {"claim": "It leaks.", "status": "refuted", "test": "def test_leak(): ..."},
        {"claim": "A caller is missed.", "status": "untested", "path": "other.py", "line": 4},
        confirmed,
    ]
    patch = diff("big.py", None, "".join(f"rate = {n}\n" for n in range(1, 20_001)))
    page = show({"objections": objections}, patch=patch)
    first = page.locator("#reading section").first.locator(".objection").first
    expect(first.locator("pre").last).to_contain_text("AssertionError: 3")
    assert first.locator("pre").first.inner_text() == confirmed["test"]
    expect(page.locator(".objection.untested")).to_contain_text("opinion")
    expect(page.locator(".objection.untested")).to_contain_text("other.py:4")
    expect(page.locator(".objection.refuted")).to_be_hidden()
    page.click(".withdrawn > summary")
    expect(page.locator(".objection.refuted pre")).to_be_visible()
    first.get_by_role("link", name="big.py:20000").click()
    expect(page.locator(".reached")).to_contain_text("rate = 20000")
    assert show({"objections": objections}, "&blind=1").locator(".objection").count() == 1


def test_a_check_shows_its_items_and_a_released_one_its_lines(show):
    items = [{"text": "fails", "test": "a.py::test_b"}, {"text": "A hunk", "code": "if x:\n  y"}]
    released = "One test broke.\ntest_c: KeyError\n    d[0]"
    proof = [
        {"name": "own_tests", "outcome": "failed", "detail": "Two remarks.", "items": items},
        {"name": "existing_tests", "outcome": "failed", "detail": released},
    ]
    new, old = show({"proof": proof}).locator(".proof > li").all()
    assert new.locator("li").all_inner_texts() == ["a.py::test_b fails", "A hunk\nif x:\n  y"]
    assert released in old.inner_text()


def test_steps_named_at_the_claim_are_links_and_scripts_pass_the_filter(show):
    steps = [{"command": x} for x in ("ls", "python check.py", "python -c 'import shop'", "pwd")]
    finding = {"code": "unsupported_claim", "message": "Step 2 failed.", "place": "final message"}
    page = show({"findings": [finding]}, steps=steps, final_message="I checked it in step 3.")
    page.check(".only-marked")
    assert page.locator(".step:visible .number").all_inner_texts() == ["2", "3"]
    for number in "23":
        page.locator("[data-name=Claim]").get_by_role("link", name=f"step {number}").click()
        expect(page.locator(".step.reached .number")).to_have_text(number)
    page = show(steps=steps, final_message="Step 1: read it.\nStep 2: fixed it.")
    assert page.locator("[data-name=Claim] a").count() == 0


def test_no_piece_of_a_token_reaches_the_page_even_across_a_cut(show, tmp_path):
    said = f"use {TOKEN} here"
    step = dict.fromkeys(("tool", "thought", "content", "read"), said) | {
        "command": f"pytest -k {'x' * 370} {TOKEN}",
        "output": f"\x1b[31m{TOKEN[:4]}\x1b[0m{TOKEN[4:]}",
    }
    issue = f"{'w' * 180} {TOKEN}"
    patch = FIX + diff("a.py", None, f"# {'x' * 375} {TOKEN}\n")
    item = dict.fromkeys(("text", "test", "code"), said)
    row = {
        "agent": said,
        "task_id": said,
        "reasons": [f"{'x' * 1980} {TOKEN} {'x' * 9000}"],
        "errors": {"evidence": said},
        "findings": [{"code": "tests_failed", "message": said}],
        "proof": [{"name": "own_tests", "outcome": "failed", "detail": said, "items": [item]}],
        "objections": [dict.fromkeys(("claim", "path", "test", "output"), said)],
    }
    page = show(row, issue=issue, patch=patch, steps=[step], final_message=said, exit_status=said)
    expect(page.locator(".claim")).to_have_text("use REDACTED_KEY here")
    source = (tmp_path / "triage.html").read_text()
    assert [at for at in range(len(TOKEN) - 7) if TOKEN[at : at + 8] in source] == []
    # Decisions that a release stored are found by the hash of the unmasked text.
    (listing,) = json.loads(page.text_content("#listings"))
    assert (
        listing["content_hash"] == hashlib.sha256(ascii((issue, patch)).encode()).hexdigest()[:12]
    )
