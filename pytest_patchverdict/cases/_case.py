"""A case, and its fields in a file.

It has two parts, so that handing an arm what only the scorer may know is a type error.
"""

import hashlib
import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import PATCH_ENCODINGS

UNKNOWN_TOOL = "unknown tool: "  # opens `Step.tool` when the call may have edited files
RECORDED_EDITS = "the recorded edits"  # opens `Attempt.patch_source`

FORMAT_VERSION = 1

MAX_ID_LENGTH = 200

# By the tool's name, or by the name of one of its arguments.
_LIKE_A_COMMAND = re.compile(
    rf'{UNKNOWN_TOOL}(?:[^{{]*(?:bash|shell|terminal|command)|.*[{{,]"(?:command|cmd)":)', re.I
)

_NAMES = ("id", "task_id", "repo", "agent", "base_commit", "image", "exit_status")
_BLANK_IS_ABSENT = frozenset({*_NAMES, "resolved", "zen", "split", "licence", "exit_code"})
_TRUTHS = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTHS |= {"false": False, "no": False, "0": False, "0.0": False}


class Step(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One action of the agent: a read, an edit, a command, or a tool that no reader knows."""

    read: str | None = None
    edit: str | None = None
    content: str | None = None  # the edited file's whole new text
    diff: str | None = None  # the edit as unified hunks; line numbers may be nominal
    command: str | None = None
    tool: str | None = None
    output: str | None = None
    exit_code: int | None = None
    thought: str | None = None


class Attempt(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the agent saw and did. Arms are given this part alone."""

    issue: str
    patch: str | None  # "" when nothing was submitted, None when it is unknown
    patch_source: str | None = None  # set when the run's own record held no patch
    patch_encoding: str | None = None  # what gives the patch its bytes back, when not UTF-8
    steps: tuple[Step, ...] | None = None  # None is "no record", not "ran nothing"
    final_message: str | None = None
    exit_status: str | None = None


class AnswerKey(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The answer key: what only the scorer may know."""

    id: str
    resolved: bool | None = None
    split: Literal["dev", "test"] | None = None
    zen: bool = False
    task_id: str | None = None
    repo: str | None = None
    agent: str | None = None
    base_commit: str | None = None
    image: str | None = None  # of a container in which the repository's tests run
    licence: str | None = None
    fail_to_pass: tuple[str, ...] = ()
    test_patch: str | None = None
    source_file: str | None = None  # the agent's own file, from which the case was imported


class Case(Struct, frozen=True):
    key: AnswerKey
    attempt: Attempt


_EXPORTED = ("verdict", "score", "findings")  # what a pass said, which the next pass must not see
_CASE_FIELDS = frozenset(
    {*AnswerKey.__struct_fields__, *Attempt.__struct_fields__, *_EXPORTED, "format_version"}
)
# A stored case may have a field of its own that is like one of these, such as `images`.
_NEVER_MEANT = frozenset({"image", *_EXPORTED})
_STEP_FIELDS = frozenset(Step.__struct_fields__)


def is_mostly_unread(attempt: Attempt) -> bool:
    """Whether calls that no reader knows outnumber the known: in all, or among the commands."""
    steps = attempt.steps or ()
    unknown = [step.tool for step in steps if step.tool and step.tool.startswith(UNKNOWN_TOOL)]
    if len(unknown) > sum(step.tool is None for step in steps):
        return True
    commands = sum(step.command is not None for step in steps)
    return sum(map(bool, map(_LIKE_A_COMMAND.match, unknown))) > commands


def opaque_id(*parts: str) -> str:
    """An id of fixed length, so that `-k` on one id never finds another."""
    return "pv_" + hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:10]


def encode_case(case: Case, **exported: object) -> bytes:
    fields = msgspec.to_builtins(case.key) | msgspec.to_builtins(case.attempt)
    return msgspec.json.encode({"format_version": FORMAT_VERSION, **fields, **exported}) + b"\n"


def parse_case(raw: object, ignored: set[str]) -> Case:
    """Fields that are not ours, and not a slip for one of ours, are added to `ignored`."""
    if not isinstance(raw, dict):
        raise InputError("a case must be an object with `id`, `issue` and `patch`")
    fields = _known_fields(raw, _CASE_FIELDS, ignored)
    version = fields.get("format_version", FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise InputError(f"case format {version} is not known here; upgrade Patch Verdict")
    if not isinstance(fields.get("image", ""), str):
        ignored.add("image")
        del fields["image"]
    if "patch" in raw:
        fields["patch"] = raw["patch"]
    if isinstance(fields.get("steps"), list):
        fields["steps"] = [
            _known_fields(step, _STEP_FIELDS, ignored) if isinstance(step, dict) else step
            for step in fields["steps"]
        ]
    if fields.get("patch_encoding", "latin_1") not in PATCH_ENCODINGS:
        raise InputError(f"`patch_encoding` must be {' or '.join(PATCH_ENCODINGS)}")
    try:
        return Case(parse_key(fields), msgspec.convert(fields, Attempt, strict=False))
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None


def parse_key(fields: dict[str, Any]) -> AnswerKey:
    for name in _NAMES:
        if type(fields.get(name)) is int:
            fields[name] = str(fields[name])
    for name in ("resolved", "zen"):
        if name in fields:
            fields[name] = _truth(name, fields[name])
    if isinstance(fields.get("split"), str):
        fields["split"] = fields["split"].strip().lower()
    key = msgspec.convert(fields, AnswerKey, strict=False)
    if len(key.id) > MAX_ID_LENGTH:
        raise InputError(f"`id` is longer than the limit of {MAX_ID_LENGTH} characters")
    return key


def _truth(name: str, value: object) -> bool:
    try:
        return _TRUTHS[str(value).strip().lower()]
    except KeyError:
        raise InputError(f"`{name}` must be true or false, not {value!r:.40}") from None


def _known_fields(raw: dict[Any, Any], known: frozenset[str], ignored: set[str]) -> dict[str, Any]:
    for name in raw.keys() - known:
        meant = _likely_meant(str(name)[:50], known)
        if meant and meant not in raw:
            raise InputError(f"unknown field `{name}`; did you mean `{meant}`?")
        ignored.add(str(name))
    return {
        name: value
        for name, value in raw.items()
        if value is not None and not (value == "" and name in _BLANK_IS_ABSENT)
    }


@lru_cache(maxsize=256)
def _likely_meant(name: str, known: frozenset[str]) -> str | None:
    near = get_close_matches(name.strip().lower(), known - _NEVER_MEANT, n=1, cutoff=0.8)
    return next(iter(near), None)
