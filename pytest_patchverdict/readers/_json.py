"""Forgiving access to agents' JSON, in which any field may be missing or of another type."""

import json
import re
from typing import TypeAlias

import msgspec

Record: TypeAlias = dict[str, object]

_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def decode(document: str) -> object:
    """Raises ValueError for what is not JSON."""
    try:
        try:
            return msgspec.json.decode(document)
        except msgspec.DecodeError:
            # Agents write NaN, and half an emoji where they clip an output; msgspec takes neither.
            mended = json.dumps(json.loads(document), ensure_ascii=False)
            return json.loads(_LONE_SURROGATE.sub("\ufffd", mended))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def decode_all(line: str) -> list[object]:
    """An agent that adds to a file with no final line end leaves two records on one line."""
    try:
        return [decode(line)]
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    values, start, line = [], 0, line.strip()
    while start < len(line):
        end = json.JSONDecoder().raw_decode(line, start)[1]
        values.append(decode(line[start:end]))
        start = end
    return values


def embedded(value: object) -> object:
    """The value, decoded if it is JSON inside a string."""
    try:
        return decode(value) if isinstance(value, str) else value
    except ValueError:
        return value


def dig(value: object, *names: str) -> object:
    for name in names:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def record(value: object, *names: str) -> Record:
    found = dig(value, *names)
    return found if isinstance(found, dict) else {}


def items(value: object, *names: str) -> list[object]:
    for name in names:  # not `dig`: here and in `string`, that call costs a fifth of all reading
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []


def records(value: object, *names: str) -> list[Record]:
    return [item for item in items(value, *names) if isinstance(item, dict)]


def string(value: object, *names: str) -> str:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def integer(value: object, *names: str) -> int | None:
    found = dig(value, *names)
    if isinstance(found, str) and re.fullmatch(r"-?[0-9]{1,9}", found):
        return int(found)
    if isinstance(found, float) and found.is_integer():  # as a data frame saves a column with gaps
        found = int(found)
    return found if type(found) is int and abs(found) < 1 << 63 else None


def identifier(value: object, *names: str) -> str:
    """An id as text, also when it was saved as a number."""
    found = dig(value, *names)
    if isinstance(found, float) and found.is_integer():
        found = int(found)
    return str(found).strip() if type(found) in (str, int) else ""


def first_string(value: object, *choices: str) -> str:
    if isinstance(value, dict):
        for name in choices:
            if (found := value.get(name)) and isinstance(found, str):
                return found
    return ""


def text(value: object, *names: str) -> str:
    """A message's content, which is a string or a list of parts."""
    found = dig(value, *names)
    if isinstance(found, str):
        return found
    parts = found if isinstance(found, list) else [found]
    texts = [part if isinstance(part, str) else string(part, "text") for part in parts]
    return "\n".join(filter(None, texts))
