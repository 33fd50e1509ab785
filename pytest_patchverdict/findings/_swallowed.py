"""Source that hides the reported error, and does not handle it."""

import re
from collections.abc import Iterator
from itertools import islice

from pytest_patchverdict._text import word_set
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import Hunk, Line, has_grammar, without_comments

_MAX_HUNKS = 100
_MAX_FIX = 30  # lines; in a larger change, one quiet handler is not what passes for the fix
_HANDLER = re.compile(r"except\b([^:]*):(.*)|\}? ?catch\b ?(\([^()]*\))? ?\{(.*)")
_ONE_LINE_TRY = re.compile(r"(\s*)try \{(.*)(\} ?catch\b.*)")
_DOES_NOTHING = re.compile(r"(?:pass|\.\.\.|\}|;|\s)*")
_GIVES_NOTHING = re.compile(
    r"(?:(?:\w+\.)*print\w*\([^;()]*\);? ?)?"
    r"(?:pass|continue|return(?: (?:None|null|undefined|False|false|0|\"\"|''|\[\]|\{\}))?)?[;\s}]*"
)
_ERROR_NAME = re.compile(r"\b[A-Z]\w{0,40}(?:Error|Exception|Exist)\b")
_BROAD = word_set("BaseException RuntimeException")
# What was to be done is done already, so there is nothing to handle.
_HARMLESS = word_set("FileNotFoundError FileExistsError ProcessLookupError")
_REPORTS_ERROR = re.compile(r"error|exception|traceback|crash|throw|rais|panic|fail", re.IGNORECASE)
_ASKS_TO_IGNORE = re.compile(
    r"\b(?:should|must|to|just|please|can|could)\b[^.\n]{0,40}\b(?:ignor|skip|suppress|swallow"
    r"|do nothing|no-?op|(?:return|give|be) `?(?:false|none|null|nil|undefined|(?:an )?empty))"
    r"|best.effort|resilient|tolera|instead of (?:raising|failing|throwing)"
    r"|\A(?:\w+: )?(?:ignore|skip|suppress)\b",
    re.IGNORECASE,
)
# An added line that drops an error, and what the removed lines must show was done with it before.
_DROPS = [
    (re.compile(dropping), re.compile(before))
    for dropping, before in [
        (r"with (?:\w+\.)?suppress\((?:Base)?Exception\)", r"\A(?![\s\S]*\bexcept\b)"),
        (r"\.catch\((?:\(\w*\)|\w+) ?=> ?(?:\{ ?\}|null|undefined)\)", r"\A(?![\s\S]*\bcatch\b)."),
        (r"^(?:defer func\(\) \{ )?(?:_ = )?recover\(\)", ""),
        (r"^(?:\w+, )?_ :?= [\w.]+\(|^_ = err$", r"\berr != nil"),
        (
            r"^let _ = (?!.*\?)|\.ok\(\);$|\.unwrap_or_default\(\)|^Err\(_\w*\) => (?:\{\}|\(\))",
            r"\?[;.)]|\.unwrap\(\)|\.expect\(|\bErr\(",
        ),
    ]
]


def find_swallowed_errors(fix: Fix) -> Iterator[Finding]:
    if fix.size > _MAX_FIX:
        return
    for change, hunk in islice(fix.hunks(), _MAX_HUNKS):
        is_edit = change.status != "added" and has_grammar(change.path)
        if is_edit and (line := next(_swallowed(change.path, hunk, fix.issue), None)):
            is_reported = not fix.issue.strip() or _REPORTS_ERROR.search(fix.issue)
            if not is_reported or _ASKS_TO_IGNORE.search(fix.issue):
                return
            message = f"The change hides an error and does not handle it: {quote(line.text)}"
            yield in_patch("error_swallowed", message, change.path, line)


def _swallowed(path: str, hunk: Hunk, issue: str) -> Iterator[Line]:
    if not any(
        x.sign != " "
        and re.search(r"except|catch|suppress|recover|raise|throw|[eE]rr|_ |\.ok|unwrap", x.text)
        for x in hunk.lines
    ):
        return
    code = [part for x in without_comments(path, hunk) if x.text.strip() for part in _unfolded(x)]
    removed = [line.text.strip() for line in code if line.sign == "-"]
    lines = [line for line in code if line.sign != "-"]
    reported = set(_ERROR_NAME.findall(issue)) - _HARMLESS
    for index, line in enumerate(lines[:400]):
        text = line.text.strip()
        if handler := _HANDLER.match(text):
            caught = set(_ERROR_NAME.findall(handler[1] or handler[3] or "")) - _BROAD
            is_broad = not caught and not re.search(
                r"\b(?!Exception|Throwable|BaseEx|RuntimeEx)[A-Z]|\w\.",
                handler[1] or handler[3] or "",
            )
            if (is_broad or caught & reported) and _hides(
                lines, index, handler[2] or handler[4] or "", removed, is_broad=is_broad
            ):
                yield line
        elif line.sign == "+" and text not in removed:
            suppresses = (
                text.startswith("with ")
                and "suppress(" in text
                and reported & set(_ERROR_NAME.findall(text))
            )
            old = "\n".join(removed)
            if (
                (suppresses and "except" not in old)
                or any(a.search(text) and b.search(old) for a, b in _DROPS)
                or (
                    index
                    and lines[index - 1].text.strip().endswith("err != nil {")
                    and re.fullmatch(r"return(?:.*,)? nil|continue", text)
                    and lines[index - 1].sign == " "
                    and re.search(r"return.*\berr\b|panic\(", old)
                )
            ):
                yield line


def _unfolded(line: Line) -> list[Line]:
    """`try { a(); } catch {}` as the three lines that it would usually take."""
    match = _ONE_LINE_TRY.match(line.text[:300])
    texts = match.expand(r"\1try {\n\1 \2\n\1\3").split("\n") if match else [line.text[:300]]
    return [Line(line.sign, text, line.number) for text in texts]


def _hides(
    lines: list[Line], index: int, inline: str, removed: list[str], *, is_broad: bool
) -> bool:
    """Whether a handler that does nothing is new, and stands around code that was there before."""
    handler = lines[index]
    body = _block(lines[index + 1 :], handler)
    said = " ".join([inline, *(line.text.strip() for line in body)]).strip()
    if not (_GIVES_NOTHING if is_broad else _DOES_NOTHING).fullmatch(said):
        return False
    if handler.sign == " ":
        return any(x.startswith(("raise", "throw")) for x in removed) and any(
            x.sign == "+" for x in body
        )
    earlier = [x[1] or x[3] or "" for x in map(_HANDLER.match, removed) if x]
    if body and all(x.sign == " " for x in body):  # a quiet handler, which now takes every error
        return is_broad and len(earlier) == 1 and bool(_ERROR_NAME.search(earlier[0]))
    tried = _block(lines[:index][::-1], handler)
    old = sum(line.sign == " " or line.text.strip() in removed for line in tried)
    is_old = old > 0 and 2 * old >= len(tried)
    after = lines[index + 1 + len(body) :][:2]
    # After `try: return x`, doing nothing leads on to a second way.
    falls_back = any(x.text.strip().startswith("return") for x in tried) and any(
        (x.sign == "+" and len(x.text.strip()) > 1) or "return" in x.text for x in after
    )
    return is_old and not falls_back and not earlier


def _block(lines: list[Line], head: Line) -> list[Line]:
    """The first lines, as far as they are indented more than the head."""
    depth = len(head.text) - len(head.text.lstrip())
    ends = (n for n, line in enumerate(lines) if line.text[: depth + 1].strip())
    return lines[: next(ends, len(lines))]
