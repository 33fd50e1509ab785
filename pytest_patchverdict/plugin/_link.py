"""Calls from a worker to objects on the controller, over a channel of xdist's own connection."""

import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from msgspec import Struct, structs

_PACKAGE = __name__.partition(".")[0]


def serve(channel: Any, objects: Mapping[str, object]) -> None:
    """Answers one worker's calls until it goes."""
    with suppress(OSError, EOFError, channel.RemoteError), closing(channel):
        for name, method, arguments in channel:
            try:
                if method.startswith("_"):
                    raise AttributeError(method)
                positional, named = unpack(arguments)
                answer = pack(getattr(objects[name], method)(*positional, **named)), False
            except Exception as error:
                answer = pack(error), True
            channel.send(answer)


class Link:
    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._turn = threading.Lock()

    def call(self, name: str, method: str, /, *positional: object, **named: object) -> Any:
        with self._turn:
            self._channel.send((name, method, pack((positional, named))))
            answer, was_raised = self._channel.receive()
        if was_raised:
            raise unpack(answer)
        return unpack(answer)


class Proxy:
    """Stands in for an object on the controller, but for the attributes that it is given."""

    def __init__(self, link: Link, name: str, **attributes: object) -> None:
        self._call = partial(link.call, name)
        vars(self).update(attributes)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)


def pack(value: Any) -> Any:
    """As what a channel carries. Each list is a kind and its content, so nothing is pickled."""
    if isinstance(value, Mapping):
        return {key: pack(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(pack, value))
    if isinstance(value, list):
        return ["list", list(map(pack, value))]
    if isinstance(value, Path):
        return ["path", str(value)]
    kind = type(value).__module__, type(value).__name__
    if isinstance(value, Struct):
        return ["struct", (kind, pack(structs.asdict(value)))]
    if isinstance(value, Exception):
        fields = vars(value) if _our_class(kind, Exception) else {}
        return ["error", (kind, str(value), pack(fields))]
    return value


def unpack(value: Any) -> Any:
    match value:
        case dict():
            return {key: unpack(each) for key, each in value.items()}
        case tuple():
            return tuple(map(unpack, value))
        case ["list", items]:
            return list(map(unpack, items))
        case ["path", text]:
            return Path(text)
        case ["struct", (kind, fields)] if ours := _our_class(kind, Struct):
            return ours(**unpack(fields))
        case ["error", (kind, message, fields)]:
            if not (ours := _our_class(kind, Exception)):
                return RuntimeError(f"on the controller, {kind[1]}: {message}")
            error = Exception.__new__(ours, message)
            vars(error).update(unpack(fields))
            return error
    return value


def _our_class(kind: tuple[str, str], base: type) -> Any:
    module, name = kind
    found = getattr(sys.modules.get(module), name, None)
    is_ours = isinstance(found, type) and found.__module__.partition(".")[0] == _PACKAGE
    return found if is_ours and issubclass(cast(type, found), base) else None
