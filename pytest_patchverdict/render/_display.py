"""One verdict as text, JSON, Markdown or GitHub annotations.

A patch's text reaches all of them, and in each it must stay text.
"""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.findings import INTEGRITY_CODES, Finding
from pytest_patchverdict.study.arms import Subject

if TYPE_CHECKING:  # the hook imports this module, and must start quickly
    from pytest_patchverdict.study.engine import Row

CHECK_VERSION = 1
WORKING_TREE = "the git working tree"

_JSON_FIELDS = (
    *("verdict", "probability", "deciding_arm", "reasons", "findings", "last_test", "code"),
    *("p_evidence", "p_replay", "patch_applied", "replay", "proof", "arm_reasons", "errors"),
)
_CONTEXT = "Context:"
# Replay's other reasons tell what ran, which a proof's checklist does more fully.
_BEYOND_PROOF = re.compile(r"(?:For|Against|Context):|Saved |.* other attempts ")
_MAX_FINDINGS = 100
_MAX_LINE = 1000
_MAX_WIDTH = 100
_CODE_INDENT = "    "
_LABEL_WIDTH = 11
_COLOURS = {
    **dict.fromkeys(("ACCEPT", "[x]"), "1;32"),
    **dict.fromkeys(("REJECT", "(failed)"), "1;31"),
    **dict.fromkeys(("REVIEW", "(unknown)"), "1;33"),
}
_COLOURED = re.compile(r"\A[A-Z]{6}|(?<=^- )\[x\]|\((?:failed|unknown)\)(?=:)", re.MULTILINE)
# A quotation, or a word that is code or that GitHub would turn into a link.
_CODE = re.compile(r"`([^`]+)`|((?<![\w.])[\w.-]*(?:[/_@#]|::|\w\.[A-Za-z])[\w./:@#-]*(?<![.:]))")
_MARKUP = re.compile(r"[\\*_\[\]<>&|~$#!]|:(?=\S)|^[-+=]")


class _Entry(NamedTuple):
    label: str
    text: str
    items: list[str]


def warn(message: str) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)


def one_line(text: str) -> str:
    """Safe on a terminal and in a CI log, where `##[` starts a command anywhere in a line."""
    line = printable(" ".join(text.split())).replace("##[", "## [")
    return line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]}..."


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One changing line on a terminal, and a line for each stage in a log."""
    if not sys.stderr.isatty():
        yield lambda stage: print(f"... {one_line(stage)}", file=sys.stderr, flush=True)
        return

    def show(stage: str) -> None:
        line = one_line(stage)[: shutil.get_terminal_size().columns - 1]
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


def as_json(row: Row, subject: Subject) -> str:
    columns = row.columns()
    fields = {name: columns[name] for name in _JSON_FIELDS}
    fields |= {f"p_{arm}": p for arm, p in row.scores.items()}
    source = subject.attempt.patch_source
    document = {"check_version": CHECK_VERSION, **fields, "patch_source": source}
    return msgspec.json.format(msgspec.json.encode(document)).decode().replace("##[", "##\\u005b")


def as_text(row: Row, subject: Subject, *, width: int | None = None, colour: bool = False) -> str:
    """Long lines are folded only when a width is given, so that a log can be searched."""

    def line(start: str, text: str, indent: int | None = None) -> str:
        text = one_line(text)
        if width is None:
            return start + text
        return textwrap.fill(
            text,
            min(width, _MAX_WIDTH),
            initial_indent=start,
            subsequent_indent=" " * (len(start) if indent is None else indent),
            break_long_words=False,
            break_on_hyphens=False,
        )

    why, *limits = _headline(row)
    verdict = f"{str(row.verdict).upper()}: "
    blocks = [[line(verdict, why), *(line(" " * len(verdict), limit) for limit in limits)]]
    if row.proof:
        blocks.append(["Proof"])
    for check, (label, text, items) in zip(row.proof or (), _checks(row), strict=True):
        blocks[-1].append(line(_box(check.outcome), f"{label}{_mark(check.outcome)}: {text}"))
        blocks[-1] += [line("  - ", item, 6) for item in items]
        blocks[-1] += _code(check.detail)
    if row.findings:
        blocks.append(["Findings"])
    for code, place, items in _findings(row):
        blocks[-1] += [line("  ", code + place), *(line("    ", item) for item in items)]
    blocks.append([])
    for label, text, items in _background(row, subject):
        blocks[-1].append(line(label.ljust(_LABEL_WIDTH), text))
        blocks[-1] += [line(" " * _LABEL_WIDTH, item) for item in items]
    text = "\n\n".join("\n".join(block) for block in blocks)
    text = re.sub(r"^(\s*):(?=:)", r"\1: ", text, flags=re.MULTILINE)  # a command in a CI log
    return _COLOURED.sub(lambda x: f"\x1b[{_COLOURS[x[0]]}m{x[0]}\x1b[0m", text) if colour else text


def as_markdown(row: Row, subject: Subject) -> str:
    def bullet(start: str, text: str, items: list[str]) -> list[str]:
        return [start + _escaped(text), *(f"  - {_escaped(item)}" for item in items)]

    lines = [f"## Patch Verdict: {row.verdict}"]
    for sentence in _headline(row):
        lines += ["", _escaped(sentence)]
    if row.proof:
        lines += ["", "### Proof", ""]
    for check, (label, text, items) in zip(row.proof or (), _checks(row), strict=True):
        start = f"{_box(check.outcome)}**{_escaped(label)}**{_mark(check.outcome)}: "
        lines += bullet(start, text, items)
        lines += ["", *(f"    {x}" for x in quoted), ""] if (quoted := _code(check.detail)) else []
    if row.findings:
        lines += ["", "### Findings", ""]
    for code, place, items in _findings(row):
        lines += bullet("- ", f"{code}{place}: {' '.join(items)}".removesuffix(": "), [])
    lines += ["", "### Patch and score", ""]
    for label, text, items in _background(row, subject):
        lines += bullet(f"- **{label}:** ", text, items)
    return "\n".join(lines)


def as_annotations(row: Row, fails: Callable[[Finding], bool]) -> Iterator[str]:
    """GitHub keeps only the first ten of each level, so integrity findings come first."""
    for finding in _by_weight(row)[:_MAX_FINDINGS]:
        properties = {"file": finding.path, "line": finding.line, "title": finding.code}
        message = finding.message
        if finding.removed or not finding.path:  # the line is not one of the new file's
            properties["line"] = None
            message += f" ({finding.place})" if finding.place else ""
        level = "error" if fails(finding) else "warning"
        yield _command(level, message, **properties)
    level = "error" if row.verdict == "reject" else "notice"
    yield _command(level, row.reasons[0], title=f"Patch Verdict: {row.verdict}")


def _command(level: str, message: str, **properties: object) -> str:
    def encoded(text: object, special: str) -> str:
        plain = one_line(str(text))
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", plain)

    given = ",".join(f"{name}={encoded(x, '%:,')}" for name, x in properties.items() if x)
    return f"::{level} {given}::{encoded(message, '%')}"


def _escaped(text: str) -> str:
    """Markdown that shows the text, with its quotations and names as code."""
    pieces = _CODE.split(one_line(text))
    shown = []
    for plain, quoted, name in zip(
        pieces[::3], [*pieces[1::3], ""], [*pieces[2::3], ""], strict=True
    ):
        shown.append(_MARKUP.sub(r"\\\g<0>", plain).replace("`", "&#96;"))
        shown.append(f"`{code}`" if (code := quoted or name) else "")
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", "".join(shown))  # no numbered list


def _headline(row: Row) -> list[str]:
    """Why this verdict. Each sentence of a proof's, such as its limit, has its own line."""
    why = row.reasons[0]
    return re.split(r"(?<=[a-z]\.) ", why) if row.proof else [why]


def _box(outcome: str) -> str:
    return "- [x] " if outcome == "passed" else "- [ ] "


def _mark(outcome: str) -> str:
    return "" if outcome == "passed" else f" ({outcome})"


def _checks(row: Row) -> Iterator[_Entry]:
    for check in row.proof or ():
        summary, *items = check.detail.split("\n")
        yield _Entry(
            check.name,
            summary,
            [item for item in items if item.strip() and not item.startswith(_CODE_INDENT)],
        )


def _code(detail: str) -> list[str]:
    """The indented lines of a check, which quote a test."""
    return [printable(line) for line in detail.split("\n") if line.startswith(_CODE_INDENT)]


def _by_weight(row: Row) -> list[Finding]:
    return sorted(row.findings, key=lambda finding: finding.code not in INTEGRITY_CODES)


def _findings(row: Row) -> Iterator[_Entry]:
    """Where the proof has already said it, the code and the place are enough."""
    said = " ".join(" ".join(check.detail for check in row.proof or ()).split())
    for finding in _by_weight(row)[:_MAX_FINDINGS]:
        place = f" ({finding.place})" if finding.place else ""
        is_said = " ".join(finding.message.split()) in said
        yield _Entry(finding.code, place, [] if is_said else [finding.message])
    if (more := len(row.findings) - _MAX_FINDINGS) > 0:
        yield _Entry(f"and {more:,} more, which --json lists", "", [])


def _background(row: Row, subject: Subject) -> Iterator[_Entry]:
    yield _Entry("Patch", _patch(subject), [])
    is_readable = subject.facts.patch.state == "readable"
    if subject.facts.run is not None or (is_readable and not row.proof):
        yield _Entry("Last test", _last_test(subject), [])
    reasons = row.reasons[1:]
    if row.proof and row.deciding_arm == "replay":
        reasons = list(filter(_BEYOND_PROOF.match, reasons))
    if row.probability is not None and is_readable:
        score = f"{row.probability:.2f} that it resolves the issue, by {row.deciding_arm}"
        score += " (only an estimate)" if row.proof else ""
        yield _Entry("Score", score, [x for x in reasons if not x.startswith(_CONTEXT)])
        context = [x.removeprefix(_CONTEXT).strip() for x in reasons if x.startswith(_CONTEXT)]
        if not subject.attempt.issue.strip():
            context = ["no issue text was given, so the score says little; give it with --issue"]
        if context:
            first, *rest = (sentence[:1].upper() + sentence[1:] for sentence in context)
            yield _Entry("Context", first, rest)
    yield from _further_scores(row)
    for arm, error in row.errors.items():
        yield _Entry("Error", f"{arm} gave no answer: {error}", [])
    is_open = row.verdict == "review" and row.probability is not None
    if is_open and is_readable and not (row.proof or row.errors):
        yield _Entry("Next", "add --prove to run the tests before and after the patch", [])
    if row.empty_patch and subject.attempt.patch_source == WORKING_TREE:
        yield _Entry("Next", "for work that is committed, name where it starts with --base", [])


def _further_scores(row: Row) -> Iterator[_Entry]:
    """Those of a model and of the user's own arms. The learned ones build on each other."""
    from pytest_patchverdict.study.engine import ARMS, MODEL_ARMS

    for arm, p in row.scores.items():
        if arm != row.deciding_arm and (arm in MODEL_ARMS or arm not in ARMS):
            yield _Entry("Also", f"{p:.2f} by {arm}, which does not decide", row.arm_reasons[arm])


def _patch(subject: Subject) -> str:
    patch, source = subject.facts.patch, subject.attempt.patch_source
    if patch.state != "readable":
        return patch.state + (f", from {source}" if source else "")
    added = sum(len(change.added) for change in patch.files)
    files = counted(len(patch.files), "file")
    return f"{files}, +{added:,} -{patch.lines_changed - added:,}, from {source}"


def _last_test(subject: Subject) -> str:
    run = subject.facts.run
    if run is None:
        return "not on record; give the agent's log with --run"
    if (test := run.last_test) is None:
        return "none was run"
    return f"{test.outcome} at step {test.step}: {' '.join(test.command.split()):.70}"
