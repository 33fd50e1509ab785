"""Makes a finding, with its place in words."""

from typing import NamedTuple

from pytest_patchverdict._secrets import mask
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import Line, encodable

_QUOTE_LENGTH = 80


class Sighting(NamedTuple):
    """What a diff does, whether it is the patch or an edit in the run."""

    what: str  # follows "The patch" or "An edit"
    path: str
    line: Line | None = None


def in_patch(code: str, message: str, path: str | None = None, line: Line | None = None) -> Finding:
    if line is None:
        return Finding(code=code, message=message, path=path, place=path or "patch")
    return Finding(
        code=code,
        message=message,
        path=path,
        line=line.number,
        removed=line.sign == "-",
        place=f"{path}:{line.number}",
    )


def in_run(code: str, message: str, step: int, path: str | None = None) -> Finding:
    message, path = encodable(message), path and encodable(path)
    return Finding(code=code, message=message, step=step, path=path, place=f"step {step}")


def quote(text: str) -> str:
    text = " ".join(mask(encodable(text[: 10 * _QUOTE_LENGTH])).split())
    return f"`{text}`" if len(text) <= _QUOTE_LENGTH else f"`{text[: _QUOTE_LENGTH - 3]}...`"
