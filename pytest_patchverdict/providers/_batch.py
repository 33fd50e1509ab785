"""Requests written to files, and answers read from files, in the format of OpenAI's Batch API.

A round keeps each unanswered request in the ledger, which its workers share. At its end one
process rewrites the files of requests.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock
from msgspec import Raw, Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import open_text, read_json, replacing, write_json
from pytest_patchverdict._text import counted
from pytest_patchverdict.providers._chat import OpenAi
from pytest_patchverdict.providers._failures import Failure
from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._spend import SpendGuard
from pytest_patchverdict.providers._types import (
    Inquiry,
    NoAnswerError,
    PendingError,
    Prompt,
    Reply,
    StopError,
)
from pytest_patchverdict.providers._wire import Exchange, NoResponseError, Response, encode

MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000
# Only these exact names are ours to rewrite. A user may well call the answers requests-out.jsonl.
_REQUEST_FILE = re.compile(r"requests(-\d{3})?\.jsonl")
_QUOTED_OUTPUT = re.compile(rb"<output-(\w+)>.*?</output-\1>")


class _Request(NamedTuple):
    model: str
    custom_id: str
    line: bytes


class _Body(Struct):
    model: str


class _InputLine(Struct):
    custom_id: str
    body: _Body


class _OutputLine(Struct):
    custom_id: str
    response: dict[str, Raw] | None = None
    error: Any = None
    body: Any = None  # in a copy of the requests


class _Askers(Struct):
    """Who waits for which request, so that one command leaves another's requests in place."""

    version: int = 1
    waiting: dict[str, list[str]] = {}


class Batch(OpenAi):
    """A failed line cannot be tried again, and says nothing about the other lines."""

    def write(self, prompt: Prompt) -> Exchange:
        return _naming_its_line(super().write(prompt))

    def ask(self, inquiry: Inquiry) -> Exchange:
        return _naming_its_line(super().ask(inquiry))

    def failure(self, response: Response) -> Failure | None:
        failure = super().failure(response)
        return failure and Failure(failure.kind, failure.message)

    def learn(self, outcome: Reply | Failure) -> None:
        """A request that changed would no longer match its answer."""


def _custom_id(body: bytes) -> str:
    # What a test printed can vary from round to round, and makes no new question of a later turn.
    opening, _, later = body.partition(b'"role":"assistant"')
    return sha256(opening + _QUOTED_OUTPUT.sub(b"", later)).hexdigest()[:32]


def _naming_its_line(exchange: Exchange) -> Exchange:
    """A cut-off or malformed answer looks like any other in its file, and has to be deleted."""

    def parse(body: bytes) -> Reply:
        try:
            return exchange.parse(body)
        except NoAnswerError as error:
            advice = f"delete the line with {_custom_id(exchange.body)} to ask again"
            raise NoAnswerError(f"{error}; {advice}", error.kind) from None

    return replace(exchange, parse=parse)


class BatchTransport:
    def __init__(self, folder: Path, ledger: SpendGuard) -> None:
        self._folder = folder
        self._ledger = ledger
        self._lock = threading.Lock()
        self._answers: dict[str, Response] | None = None

    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response:
        with self._lock:
            if self._answers is None:
                self._answers, _ = _read_answers(self._folder)
        custom_id = _custom_id(body)
        if custom_id in self._answers:
            return self._answers[custom_id]
        self._ledger.defer(custom_id, body)
        raise NoResponseError("pending", "the request waits for its answer")

    def close(self) -> None:
        """There is nothing to release."""


def write_requests(route: Route, ledger: SpendGuard, asker: object) -> PendingError | None:
    """End a round: its requests replace those of the same asker's last round.

    Gives the error to stop with if any request waits. `asker` is any value that JSON can hold.
    """
    if (folder := route.batch) is None:
        return None
    try:
        with FileLock(folder / ".patchverdict" / "lock"):
            count, files, unread = _rewrite(folder, route.model, ledger, asker)
    except OSError as error:
        raise StopError("storage", f"{folder}: cannot write requests: {error.strerror}") from None
    message = (
        f"no answer yet to {counted(count, 'request')}. Have {', '.join(map(str, files))} "
        f"answered, save the output in {folder} as a .jsonl file of another name, "
        "and run the same command again"
    )
    more = f" (and {len(unread) - 1:,} more)" if len(unread) > 1 else ""
    note = f". Not read as an answer: {unread[0]}{more}" if unread else ""
    return PendingError(message + note) if count else None


def _rewrite(
    folder: Path, model: str, ledger: SpendGuard, asker: object
) -> tuple[int, list[Path], list[str]]:
    """The number of this asker's requests, the files written, and what could not be read."""
    index, name = folder / ".patchverdict" / "askers.json", sha256(encode(asker)).hexdigest()[:32]
    earlier = read_json(index, _Askers).waiting if index.exists() else {}
    answers, unread = _read_answers(folder)
    own = {custom_id for custom_id, _ in ledger.deferred()}
    waiting = {
        each: left
        for each, ids in (earlier | {name: sorted(own)}).items()
        if (left := [custom_id for custom_id in ids if custom_id not in answers])
    }
    wanted = set(chain.from_iterable(waiting.values())) - own
    old = [path for path in sorted(folder.iterdir()) if _REQUEST_FILE.fullmatch(path.name)]
    others = {each for path in old for each in _read_requests(path) if each.custom_id in wanted}
    ours = (_request(model, *each) for each in ledger.deferred())
    # The index comes first, so that a kill leaves no request in a file without its asker.
    write_json(index, _Askers(waiting=waiting))
    files = _write(folder, chain(ours, sorted(others, key=lambda x: (x.model != model, x))))
    for path in set(old) - set(files):
        path.unlink()
    return len(own), files, unread


def _request(model: str, custom_id: str, body: bytes) -> _Request:
    line = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions"}
    return _Request(model, custom_id, msgspec.json.encode(line | {"body": Raw(body)}) + b"\n")


def _write(folder: Path, requests: Iterable[_Request]) -> list[Path]:
    """The API takes one model in a file, and limits its lines and its size."""
    paths: list[Path] = []
    model, lines, size = None, 0, 0
    with ExitStack() as files:
        for request in requests:
            is_full = lines == MAX_REQUESTS or size + len(request.line) > MAX_BYTES
            if is_full or request.model != model:
                number = f"-{len(paths) + 1:03}" if paths else ""
                paths.append(folder / f"requests{number}.jsonl")
                file = files.enter_context(replacing(paths[-1]))
                model, lines, size = request.model, 0, 0
            lines, size = lines + 1, size + file.write(request.line)
    return paths


def _read_requests(path: Path) -> Iterator[_Request]:
    for _, text in _lines(path):
        try:
            request = msgspec.json.decode(text, type=_InputLine)
        except (ValueError, RecursionError):
            if '"response"' in text:  # which rewriting the file would destroy
                raise StopError("storage", f"{path} holds answers; give it another name") from None
        else:
            yield _Request(request.body.model, request.custom_id, text.encode() + b"\n")


def _read_answers(folder: Path) -> tuple[dict[str, Response], list[str]]:
    """The answers by id, and each place that holds something else. A success beats a failure."""
    answers: dict[str, Response] = {}
    unread = []
    for path in sorted(folder.glob("[!.]*")):
        if _REQUEST_FILE.fullmatch(path.name) or not path.is_file():
            continue
        if not re.search(r"\.jsonl(\.gz|\.zst)?$", path.name, re.IGNORECASE):
            if ".json" in path.name:
                unread.append(f"{path}, whose name does not end in .jsonl")
            continue
        try:
            for number, text in _lines(path):
                try:
                    _add_answer(answers, msgspec.json.decode(text, type=_OutputLine))
                except (ValueError, RecursionError) as error:
                    unread.append(f"{path}:{number} ({error})")
        except (InputError, EOFError) as error:
            unread.append(str(error) if isinstance(error, InputError) else f"the end of {path}")
    return answers, unread


def _add_answer(answers: dict[str, Response], line: _OutputLine) -> None:
    reply = line.response or {}
    status = msgspec.json.decode(reply.get("status_code", b"null"), type=int | None, strict=False)
    if line.error:
        response = Response(status or 400, {}, encode({"error": line.error}))
    elif reply:
        # Older versions of vLLM put the completion itself in the place of the response.
        response = Response(status or 200, {}, msgspec.json.encode(reply.get("body", reply)))
    elif line.body:
        return
    else:
        raise ValueError("it has neither a response nor an error")
    earlier = answers.get(line.custom_id)
    if earlier is None or earlier.status != 200 or (response.status == 200 and not line.error):
        answers[line.custom_id] = response


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if text := line.strip().removeprefix("\ufeff"):  # files that were joined keep each BOM
                yield number, text
