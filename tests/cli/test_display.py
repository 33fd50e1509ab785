import json
import re

import pytest
from hypothesis import given, settings, strategies as st
from markdown_it import MarkdownIt

from pytest_patchverdict import render as display
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.study.engine import Row
from tests.making import FIX, ISSUE

SUBJECT = Subject(Attempt(issue=ISSUE, patch=FIX, patch_source="fix.diff"))
PIECES = [
    *("`", "``", "\\", "*", "_", " ", "\n", "\r", "a", "b.io", "1.", "- ", "# ", "~~", "|", "&lt;"),
    *("<b>", "[a](b)", "![", "@all", "#1", "http://a", "::error::", "##[error]", "%0A", "\x1b[2J"),
]
awkward = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def row(verdict="review", reasons=("Why.",), proof=None, **more):
    fields = {"verdict": verdict, "reasons": reasons, "proof": proof}
    made = Row.from_columns({"id": "a", "probability": 0.5, "deciding_arm": "replay", **fields})
    for name, value in more.items():
        setattr(made, name, value)
    return made


def holding(text):
    items = [{"text": f"x{text}"}]
    return row(
        reasons=[f"x{text}", f"x{text}"],
        proof=[{"name": "Check", "outcome": "failed", "detail": f"x{text}", "items": items}],
        findings=[Finding(code="special_cased", message=text, path=text, line=1, place=text)],
        errors={"replay": text},
    )


@pytest.fixture
def proven():
    return row(
        "accept",
        [
            "A test shows the fix. It does not prove that the fix is whole.",
            "Breaks none of 70 nearby tests.",
            "For: it is small.",
            "Context: the issue is short.",
        ],
        [
            {"name": "Applies", "outcome": "passed", "detail": "It does."},
            {
                "name": "Tested",
                "outcome": "unknown",
                "detail": "Use --budget.",
                "items": [{"text": "src/a.py:3"}],
            },
        ],
    )


def test_the_proof_comes_first_as_a_checklist(proven):
    assert display.as_text(proven, SUBJECT).splitlines() == [
        "ACCEPT: A test shows the fix. It does not prove that the fix is whole.",
        "",
        "Proof",
        "- [x] Applies: It does.",
        "- [ ] Tested (unknown): Use --budget.",
        "  - src/a.py:3",
        "",
        "Patch      1 file, +1 -1, from fix.diff",
        "Score      0.50 that it resolves the issue, by replay (only an estimate)",
    ]
    assert "- [ ] **Tested** (unknown): Use --budget.\n  - `src/a.py:3`\n" in display.as_markdown(
        proven, SUBJECT
    )


def test_a_terminal_gets_folded_lines_and_colour(proven):
    shown = display.as_text(proven, SUBJECT, width=40, colour=True)
    assert shown.startswith("\x1b[1;32mACCEPT\x1b[0m")
    assert max(map(len, re.sub(r"\x1b\[[\d;]+m", "", shown).splitlines())) <= 40


def test_an_arms_error_is_shown():
    shown = display.as_text(row(errors={"staged": "no key"}), SUBJECT)
    assert "staged gave no answer: no key" in shown


def test_a_finding_that_the_proof_states_is_only_named():
    said = {"detail": "One broke.", "items": [{"text": "test_a"}], "reason": "Mend it."}
    failed = [{"name": "Tests", "outcome": "failed", **said}]
    findings = [Finding(code="tests_broken", message="One broke. test_a", place="a.py:3")]
    shown = display.as_text(row("reject", proof=failed, findings=findings), SUBJECT)
    assert shown.count("One broke.") == 1 and "tests_broken (a.py:3)" in shown


@settings(max_examples=150)
@given(awkward)
def test_text_never_becomes_markup(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = parser.parse(display.as_markdown(holding(text), SUBJECT))
    inline = [token for block in blocks for token in block.children or ()]
    kinds = [token.type for token in [*blocks, *inline]]
    assert {kind.removesuffix("_open").removesuffix("_close") for kind in kinds} <= {
        *("heading", "paragraph", "bullet_list", "list_item", "inline", "text", "code_inline"),
        "strong",
    }
    assert (kinds.count("heading_open"), kinds.count("strong_open")) == (4, 4)
    plain = " ".join(token.content for token in inline if token.type == "text")
    assert not re.search(r"@all|#1|http://", plain)  # GitHub would link these


@settings(max_examples=150)
@given(awkward)
def test_text_never_becomes_a_workflow_command(text):
    made = holding(text)
    as_json = display.as_json(made, SUBJECT)
    assert json.loads(as_json)["findings"][0]["message"] == text
    texts = [display.as_text(made, SUBJECT, width=width) for width in (None, 12)]
    for shown in (*texts, as_json, display.as_markdown(made, SUBJECT)):
        assert not re.search(r"^\s*::|##\[|[\r\x1b]", shown, re.MULTILINE)
    for command in display.as_annotations(made, lambda _: True):
        assert re.fullmatch(r"::\w+ (\w+=[^:,\r\n]*,?)+::[^\r\n]*", command)
        assert "%0A" not in command


def test_an_annotation_names_no_line_that_is_gone():
    place = {"path": "a,b.py", "line": 3, "place": "a,b.py:3"}
    findings = [
        Finding(code="scratch_files", message="100%", **place),
        Finding(code="tests_weakened", message="Gone.", removed=True, **place),
    ]
    assert list(display.as_annotations(row(findings=findings), lambda each: each.removed)) == [
        "::error file=a%2Cb.py,title=tests_weakened::Gone. (a,b.py:3)",
        "::warning file=a%2Cb.py,line=3,title=scratch_files::100%25",
        "::notice title=Patch Verdict%3A review::Why.",
    ]
