"""One case from its fields, as people and their tools really write them."""

from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import PATCH_ENCODINGS
from pytest_patchverdict.cases._types import AnswerKey, Attempt, Case, Step
from pytest_patchverdict.cases._write import FORMAT_VERSION

MAX_ID_LENGTH = 200

_CASE_FIELDS = frozenset(
    {*AnswerKey.__struct_fields__, *Attempt.__struct_fields__, "format_version"}
)
_STEP_FIELDS = frozenset(Step.__struct_fields__)
_NAMES = ("id", "task_id", "repo", "agent", "base_commit", "exit_status")
_BLANK_IS_ABSENT = frozenset({*_NAMES, "resolved", "zen", "split", "licence", "exit_code"})
_TRUTHS = {"true": True, "yes": True, "1": True, "1.0": True}
_TRUTHS |= {"false": False, "no": False, "0": False, "0.0": False}


def parse_case(raw: object, ignored: set[str]) -> Case:
    """Fields that are not ours, and not a slip for one of ours, are added to `ignored`."""
    if not isinstance(raw, dict):
        raise InputError("a case must be an object with `id`, `issue` and `patch`")
    fields = _known_fields(raw, _CASE_FIELDS, ignored)
    version = fields.get("format_version", FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise InputError(f"case format {version} is not known here; upgrade Patch Verdict")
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
def _likely_meant(name: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(name.strip().lower(), known, n=1, cutoff=0.8)), None)
