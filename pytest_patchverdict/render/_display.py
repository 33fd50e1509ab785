"""One verdict as text, JSON, Markdown or GitHub annotations.

A patch's text reaches all of them, and in each it must stay text.
"""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pytest_patchverdict._secrets import hide_files, mask, mask_each
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.findings import INTEGRITY_CODES, Finding
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.verdict import Item

if TYPE_CHECKING:  # the hook imports this module, and must start quickly
    from pytest_patchverdict.study.engine import Row

CHECK_VERSION = 1
WORKING_TREE = "the git working tree"

_JSON_FIELDS = (
    *("verdict", "probability", "deciding_arm", "reasons", "findings", "last_test", "code"),
    *("p_evidence", "p_replay", "patch_applied", "replay", "proof", "arm_reasons", "errors"),
    *("objections", "critic", "saved_tests"),
)
_CONTEXT = "Context:"
_MAX_FINDINGS = 100
_MAX_LINE = 1000
_MAX_WIDTH = 100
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


class _Point(NamedTuple):
    """A check or an objection."""

    label: str
    mark: str
    text: str
    items: list[Item]


def warn(message: str) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)


def one_line(text: str) -> str:
    """Safe on a terminal and in a CI log, where `##[` starts a command anywhere in a line."""
    line = printable(" ".join(mask(text).split())).replace("##[", "## [")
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
    hide_files(subject.attempt.patch or "")
    columns = row.columns()
    fields = {name: columns[name] for name in _JSON_FIELDS}
    fields |= {f"p_{arm}": p for arm, p in row.scores.items()}
    source = subject.attempt.patch_source
    document = {"check_version": CHECK_VERSION, **fields, "patch_source": source}
    encoded = msgspec.json.encode(mask_each(msgspec.to_builtins(document)))
    return msgspec.json.format(encoded).decode().replace("##[", "##\\u005b")


def quoted_lines(code: str) -> list[str]:
    """Indented, and with no line that a CI log would take for a command."""
    lines = (printable(line.expandtabs(4))[:_MAX_LINE] for line in mask(code).splitlines())
    return [re.sub(r"^(\s*):(?=:)", r"\1: ", f"      {x}").replace("##[", "## [") for x in lines]


def as_text(row: Row, subject: Subject, *, width: int | None = None, colour: bool = False) -> str:
    """Long lines are folded only when a width is given, so that a log can be searched."""
    hide_files(subject.attempt.patch or "")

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

    blocks = [[line(f"{str(row.verdict).upper()}: ", row.reasons[0])]]
    for heading, points in _sections(row):
        blocks.append([heading])
        for label, mark, text, details in points:
            blocks[-1].append(line(_box(mark), f"{label}{_mark(mark)}: {text}"))
            for item in details:
                blocks[-1] += [line("  - ", item.text, 6), *quoted_lines(item.code)]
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
    hide_files(subject.attempt.patch or "")

    def bullet(start: str, text: str, items: list[str]) -> list[str]:
        return [start + _escaped(text), *(f"  - {_escaped(item)}" for item in items)]

    lines = [f"## Patch Verdict: {row.verdict}", "", _escaped(row.reasons[0])]
    for heading, points in _sections(row):
        lines += ["", f"### {heading}", ""]
        for label, mark, text, details in points:
            lines.append(f"{_box(mark)}**{_escaped(label)}**{_mark(mark)}: {_escaped(text)}")
            for item in details:
                quote = ["", *(f"  {x}" for x in quoted_lines(item.code)), ""] if item.code else []
                lines += [f"  - {_escaped(item.text)}", *quote]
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
    for each in (each for each in row.objections if each.status == "untested"):
        title = "The critic's opinion, not tested"
        yield _command("notice", each.claim, file=each.path, line=each.line, title=title)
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


def _box(outcome: str) -> str:
    return {"passed": "- [x] ", "": "- "}.get(outcome, "- [ ] ")


def _mark(outcome: str) -> str:
    return "" if outcome in ("passed", "") else f" ({outcome})"


def _sections(row: Row) -> Iterator[tuple[str, list[_Point]]]:
    """What a person acts on comes first. A refuted objection is withdrawn."""
    checks = [_Point(x.name, x.outcome, x.detail, x.items) for x in row.proof or ()]
    objections: dict[str, list[_Point]] = defaultdict(list)
    for each in row.objections:
        place = ":".join(str(part) for part in (each.path, each.line) if part) or "The patch"
        shown = {"This test fails with the patch:": each.test, "Its output:": each.output}
        items = [Item(text, code=code) for text, code in shown.items() if code]
        objections[each.status].append(_Point(place, "", each.claim, items))
    sections = {
        "Confirmed objections": objections["confirmed"],
        "Proof": checks,
        "The critic's opinion, not tested": objections["untested"],
    }
    return ((heading, points) for heading, points in sections.items() if points)


def _by_weight(row: Row) -> list[Finding]:
    return sorted(row.findings, key=lambda finding: finding.code not in INTEGRITY_CODES)


def _findings(row: Row) -> Iterator[_Entry]:
    """Where the proof has already said it, the code and the place are enough."""
    said = " ".join(
        f"{x.detail} {' '.join(y.text for y in x.items)} {x.reason}" for x in row.proof or ()
    )
    for finding in _by_weight(row)[:_MAX_FINDINGS]:
        place = f" ({finding.place})" if finding.place else ""
        is_said = finding.message in said
        yield _Entry(finding.code, place, [] if is_said else [finding.message])
    if (more := len(row.findings) - _MAX_FINDINGS) > 0:
        yield _Entry(f"and {more:,} more, which --json lists", "", [])


def _background(row: Row, subject: Subject) -> Iterator[_Entry]:
    yield _Entry("Patch", _patch(subject), [])
    is_readable = subject.facts.patch.state == "readable"
    if subject.facts.run is not None or (is_readable and not row.proof):
        yield _Entry("Last test", _last_test(subject), [])
    reasons = [] if row.proof else row.reasons[1:]  # the checks say more than a score's reasons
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
    if row.saved_tests is not None:
        none = "no tests: none is a counterexample, or both shows the fix and passes whole"
        yield _Entry("Saved", ", ".join(row.saved_tests) or none, [])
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
    return f"{test.outcome} at step {test.step}: {one_line(test.command):.70}"
