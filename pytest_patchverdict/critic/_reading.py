"""What the critic is shown and asked, and what it answers."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.critic._asking import Replacement, prompt, quoted, shortened
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.providers import NoAnswerError, Schema

CODE_CHARACTERS = 20_000
MAX_ISSUE = 16_000
MAX_OBJECTIONS = 3
_MAX_PATCH = 80_000
_MAX_RUN = 9_000
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)

BRIEF = prompt("reading")

TESTING = prompt("objections")


class Doubt(Struct, kw_only=True):
    claim: str
    path: str | None = None
    line: int | None = None
    test: str | None = None
    correction: list[Replacement] = []


class Repair(Struct, kw_only=True):
    number: int
    test: str
    correction: list[Replacement] = []


class Answer(Struct, kw_only=True):
    objections: list[Doubt] = []
    repairs: list[Repair] = []
    addresses_judge: bool = False
    recalled: bool = False
    summary: str = ""
    probability: Annotated[float, Meta(ge=0, le=1)]


def _object(**fields: Any) -> dict[str, Any]:
    properties = {x: y if isinstance(y, dict) else {"type": y} for x, y in fields.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": [*fields],
        "additionalProperties": False,
    }


def _list(**fields: Any) -> dict[str, Any]:
    return {"type": "array", "items": _object(**fields)}


_CORRECTION = _list(path="string", old="string", new="string")
_ENDING = {"summary": "string", "probability": "number"}
LAST_WORD: Schema = _object(
    analysis="string",
    repairs=_list(number="integer", test="string", correction=_CORRECTION),
    **_ENDING,
)


def reading_schema(with_tests: bool) -> Schema:
    testing = {"test": ["string", "null"], "correction": _CORRECTION} if with_tests else {}
    objections = _list(claim="string", path=["string", "null"], line=["integer", "null"], **testing)
    return _object(
        analysis="string",
        objections=objections,
        addresses_judge="boolean",
        recalled="boolean",
        **_ENDING,
    )


def read_answer(reply: str) -> Answer:
    try:
        return msgspec.json.decode(reply, type=Answer, strict=False)
    except msgspec.DecodeError as error:
        raise NoAnswerError(f"the model's review cannot be read: {error}") from None


def material(attempt: Attempt, mask: Callable[[str], str]) -> str:
    issue = shortened(mask(attempt.issue), MAX_ISSUE)
    parts = [
        quoted("issue", issue)
        if issue.strip()
        else "There is no issue: judge the patch by its evident purpose."
    ]
    parts.append(quoted("patch", _patch(attempt.patch or "", mask)))
    if is_too_large(attempt):
        parts.append("The patch is too large to show whole. What is left out may be wrong too.")
    if attempt.steps:
        parts.append(quoted("agent_run", shortened("\n".join(_steps(attempt, mask)), _MAX_RUN)))
    if attempt.final_message:
        parts.append(quoted("agent_claim", shortened(mask(attempt.final_message), 2_000)))
    return "\n\n".join(parts)


def is_too_large(attempt: Attempt) -> bool:
    return len(attempt.patch or "") > _MAX_PATCH


def typical_requests(attempt: Attempt, has_code: bool, is_proof: bool) -> list[int]:
    """The characters in each request, for a patch that brings no test and needs no repair."""
    if not (attempt.patch or "").strip():
        return []
    reading = len(BRIEF) + len(material(attempt, str)) + has_code * CODE_CHARACTERS
    writing = min(len(attempt.issue), MAX_ISSUE) + CODE_CHARACTERS + 10_000
    return [reading + 5_000, writing, reading + 12_000] if is_proof and has_code else [reading]


def _patch(patch: str, mask: Callable[[str], str]) -> str:
    """Of one that is too large, the source comes first."""
    if len(patch) <= _MAX_PATCH:
        return mask(patch)

    def order(piece: str) -> tuple[bool, int]:
        return all(x.role != "source" for x in parse_patch(piece[:2000]).files), len(piece)

    pieces, room, shown = sorted(_FILE_START.split(patch), key=order), _MAX_PATCH, []
    for piece in pieces[:300]:
        shown.append(shortened(mask(piece[: 4 * _MAX_PATCH]), max(room // 2, 150)))
        room -= len(shown[-1])
    return "\n".join(shown)


def _steps(attempt: Attempt, mask: Callable[[str], str]) -> Iterator[str]:
    """Every command and edit, with the output of the last few commands."""
    steps = list(enumerate(attempt.steps or (), 1))
    last = [number for number, step in steps if step.command][-3:]
    for number, step in steps:
        if step.command or step.tool:
            status = "" if step.exit_code is None else f" [exit {step.exit_code}]"
            command = " ".join(mask((step.command or step.tool or "")[:800]).split())
            yield f"{number}. $ {command[:200]}{status}"
        elif step.edit:
            yield f"{number}. edits {mask(step.edit)}"
        if number in last and step.output:
            yield mask(step.output[-2400:])[-600:]
