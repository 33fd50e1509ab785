"""Inspect's logs: an `.eval` archive, or the same as one JSON document. Each sample is a run."""

import copy
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MAX_DOCUMENT_BYTES, decode as decode_text, too_large, unpack
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._chat import calls_in
from pytest_patchverdict.readers._json import (
    Record,
    decode,
    dig,
    identifier,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._labels import reward_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, issue_in
from pytest_patchverdict.readers._session import likely_folder
from pytest_patchverdict.readers._tools import steps_of

_ZSTANDARD_METHOD = 93
_GRADES = {"C": True, "I": False, "P": False, "N": False}
_ATTACHMENT = "attachment://"
_HEADERS = ("header.json", "_journal/start.json")  # a log that was cut short has only the second


def recognises(row: Record) -> bool:
    return "epoch" in row and "input" in row and "messages" in row


def samples_in(document: Record) -> list[Record]:
    """Each with the name of the model, which only the log as a whole states."""
    about = {"model": string(document, "eval", "model")}
    return [about | sample for sample in records(document, "samples") if recognises(sample)]


def samples_in_archive(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is added again, and the last copy counts.
            members = {member.filename: member for member in archive.infolist()}
            header = next((members[name] for name in _HEADERS if name in members), None)
            about = _member(archive, header, path, warn) if header else {}
            for name, member in members.items():
                if name.startswith("samples/") and name.endswith(".json"):
                    log = about | {"samples": [_member(archive, member, path, warn)]}
                    yield from ((f"{path}, {name}", sample) for sample in samples_in(log))
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path}: not a readable .eval log ({error})") from None


def read(sample: Record, warn: Warn) -> Run:
    messages = records(_attached(sample.get("messages"), record(sample, "attachments")))
    asked = records(sample, "input") or messages
    prompts = (text(message, "content") for message in asked if message.get("role") == "user")
    calls, last_words = calls_in(messages)
    scores = records(list(record(sample, "scores").values()))
    labels = {_label(score.get("value")) for score in scores} - {None}
    # The sample's own metadata holds the true patch. The agent's is with the score, if anywhere.
    patches = (dig(score, "metadata", "model_patch") for score in scores)
    limit = string(sample, "limit", "type")
    return Run(
        attempt=Attempt(
            issue=issue_in(string(sample, "input") or next(prompts, "")),
            patch=next((patch for patch in patches if isinstance(patch, str)), None),
            steps=steps_of(calls, likely_folder(calls), warn),
            final_message=last_words or None,
            exit_status=f"{limit} limit" if limit else "error" if sample.get("error") else None,
        ),
        agent=agent_name("inspect", string(sample, "model")),
        task_id=identifier(sample, "id"),
        repo=string(sample, "metadata", "repo"),
        base_commit=string(sample, "metadata", "base_commit"),
        resolved=labels.pop() if len(labels) == 1 and not sample.get("error") else None,
    )


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, warn: Warn) -> Record:
    place = f"{path}, {member.filename}"
    try:
        if max(member.file_size, member.compress_size) > MAX_DOCUMENT_BYTES:
            raise too_large(place)
        if member.compress_type == _ZSTANDARD_METHOD:
            # `zipfile` knows this method only from Python 3.14, so ask it for the bytes as stored.
            member = copy.copy(member)
            member.compress_type, member.file_size = zipfile.ZIP_STORED, member.compress_size
            del member.CRC
        return record(decode(decode_text(unpack(archive.read(member))).text))
    except InputError as error:
        warn(f"{error}; skipped")
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError) as error:
        warn(f"{place}: skipped: {error}")
    return {}


def _attached(value: object, attachments: Record) -> object:
    """Long texts may be kept once, apart from the messages that hold them."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, dict):
        return {name: _attached(member, attachments) for name, member in value.items()}
    return (
        [_attached(member, attachments) for member in value] if isinstance(value, list) else value
    )


def _label(value: object) -> bool | None:
    if isinstance(value, bool):
        return value
    return _GRADES.get(str(value), reward_label(value))
