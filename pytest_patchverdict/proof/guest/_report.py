"""How Python code in the sandbox tells what it saw."""

import json
import os
import socket
import traceback
from types import TracebackType
from typing import Any

MAX_ERROR = 300


class Report:
    """Lines are written at once, so that what came before a crash or a timeout is kept."""

    def __init__(self, path: str, copy: str) -> None:
        self.copy = copy
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._process = os.getpid()
        self._write, self._getpid, self._dumps = os.write, os.getpid, json.dumps  # tests mock them
        self._refused = ""
        self._watch_connections()

    def _watch_connections(self) -> None:
        """Code may turn a refused connection into another failure, which hides the port."""
        connect = socket.socket.connect

        def watched(connection: socket.socket, address: Any) -> None:
            try:
                connect(connection, address)
            except ConnectionRefusedError:
                self._refused = str(address[1]) if isinstance(address, tuple) else self._refused
                raise

        socket.socket.connect = watched  # type: ignore[method-assign,assignment]

    def note(self, **fields: Any) -> None:
        if "running" in fields:
            self._refused = ""
        elif self._refused and fields.get("status") == "failed":
            fields["detail"] = (
                f"{fields.get('detail', '')}\nnothing listens on port {self._refused}"
            )
        if self._getpid() == self._process:  # the code under test may have forked
            self._write(self._descriptor, self._dumps(fields).encode() + b"\n")

    def raised(self, test: str, error: BaseException, cause: str = "") -> None:
        self.note(test=test, **failure(error, error.__traceback__, cause))

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.copy)


def failure(error: BaseException, trace: "TracebackType | None", cause: str) -> "dict[str, Any]":
    try:
        message = " ".join(str(error).strip().split("\n")[:1])
        detail = "".join(traceback.format_exception(type(error), error, trace))
    except Exception:
        message = detail = ""
    places = traceback.extract_tb(trace)
    if isinstance(error, KeyError) and places and places[-1].filename.endswith(("os.py", "os>")):
        cause, message = "environment", "the variable " + message + " is not set"
    elif isinstance(error, FileNotFoundError) and places and places[-1].name == "_execute_child":
        cause = "environment"
    elif isinstance(error, SyntaxError) and cause == "load":
        cause = "syntax"
    elif not cause:
        is_check = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
        cause = "assertion" if is_check else "exception"
    line = (type(error).__name__ + ": " + message).rstrip(": ")
    return {
        "status": "failed",
        "cause": cause,
        "error": line[:MAX_ERROR],
        "detail": detail[-20000:],
    }
