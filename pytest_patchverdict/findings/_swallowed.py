"""Source that hides the reported error, and does not handle it."""

import re
from collections.abc import Iterator

from pytest_patchverdict.findings._blocks import Block, blocks, code, joined
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import Line

_MAX_FIX = 30  # lines; in a larger change, one quiet handler is not what passes for the fix
_MAY_HIDE = re.compile(r"except|catch|rescue|suppress|_ :?= |nil")
_NOTHING = r"(?:pass|continue|return(?: (?:None|null|undefined|nil))?;?)"
# A handler that does nothing and is the last of the new lines, with the errors that it takes.
_QUIET_HANDLER = re.compile(
    rf"(?:^except\b(?P<python>[^:\n]*):\s*{_NOTHING}|\bcatch ?(?P<braces>\([^()]*\))? ?\{{"
    rf"\s*{_NOTHING}?\s*\}}|^rescue\b(?P<ruby>.*)\s*(?:nil\s*)?end)[\s}}]*\Z"
    r"|^with (?:\w+\.)?suppress\((?P<suppressed>.*)\):|\.catch\(\(\w*\) ?=> ?\{ ?\}\)",
    re.MULTILINE,
)
# Go and Rust: a new line that drops an error, and the old line that passed it on.
_DROPS = re.compile(r"^(?:let )?_ = [\w.]+\(|^return (?:.*, )?nil$", re.MULTILINE)
_PASSES_ON = re.compile(r"^return (?:.*, )?err$|\)\?;$", re.MULTILINE)
_ERROR_NAME = re.compile(r"\b(?!Base|RuntimeEx|Standard)[A-Z]\w*(?:Error|Exception|Exist)\b")
_REPORTS_ERROR = re.compile(r"error|exception|traceback|crash|throw|rais|panic|fail", re.IGNORECASE)
_ASKS_TO_IGNORE = re.compile(
    r"\b(?:should|must|to|just|please|can|could)\b[^.\n]{0,40}\b(?:ignor|skip|suppress|swallow|catch"
    r"|do nothing|no-?op|(?:return|give|be) `?(?:none|null|nil|undefined))|best.effort"
    r"|instead of (?:raising|failing|throwing)|\A(?:\w+: )?(?:ignore|skip|suppress)\b",
    re.IGNORECASE,
)


def find_swallowed_errors(fix: Fix) -> Iterator[Finding]:
    for change in fix.code:
        if change.status == "added" or not any(_MAY_HIDE.search(x.text) for x in change.added):
            continue
        lines = (line for block in blocks(change) if (line := _swallowed(block, fix.issue)))
        line = next(lines, None) if fix.size <= _MAX_FIX else None
        is_reported = line and (not fix.issue.strip() or _REPORTS_ERROR.search(fix.issue))
        if line and is_reported and not _ASKS_TO_IGNORE.search(fix.issue):
            message = f"The change drops an error and does nothing about it: {quote(line.text)}"
            yield in_patch("error_swallowed", message, change.path, line)


def _swallowed(block: Block, issue: str) -> Line | None:
    old, new = joined(block.removed), joined(block.added)
    if len(block.added) == 1 and _DROPS.match(new) and _PASSES_ON.search(old):
        return block.added[0]
    handler = _QUIET_HANDLER.search(new)
    if not handler or re.search(r"\b(?:except|catch|rescue)\b", old):
        return None
    caught = _ERROR_NAME.findall(handler[handler.lastindex] if handler.lastindex else "")
    is_reported = any(name in issue for name in caught) and not re.search(
        "continue|return", handler[0]
    )
    wraps_old_code = old and all(code(line).rstrip(";") in new for line in block.removed)
    # After `try: return x`, doing nothing leads on to a second way.
    falls_back = "return" in old and "return" in joined(block.below[:2])
    if wraps_old_code and not falls_back and (not caught or is_reported):
        return block.added[new.count("\n", 0, handler.start())]
    return None
