"""Standard output and error, made safe to send down a pipe."""

import io
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            # A reader such as `head` has left. The files and the exit status are still wanted.
            return len(data)


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout is sys.__stdout__:
        sys.stdout = _piped(sys.stdout)
    if isinstance(sys.stderr, io.TextIOWrapper) and sys.stderr is sys.__stderr__:
        sys.stderr = _piped(sys.stderr)


def _piped(stream: io.TextIOWrapper) -> TextIO:
    stream.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    if stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
