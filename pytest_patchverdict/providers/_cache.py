"""Replies kept by the content of their request, so that a later pass need not buy them again."""

import os
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._types import Inquiry, Prompt, Reply
from pytest_patchverdict.providers._wire import encode

# Raise this when the stored form changes, or the words in which a format puts an inquiry.
CACHE_VERSION = 1


class _CachedReply(msgspec.Struct):
    buyer: str
    reply: Reply


class AnswerCache:
    """One small file for each reply. It only saves money, so a fault in it is never an error."""

    def __init__(self, folder: Path | None = None, series: object = None, repeat: int = 1) -> None:
        """Without a folder, it is in the user's own cache. Nothing is made until it is needed.

        `series` is what a pass has in common with its repeats. They are there to show whether the
        answers vary, so a repeat asks afresh, and leaves its answers only to other series.
        """
        self._folder = (folder or user_cache()) / f"answers.v{CACHE_VERSION}"
        self._series = sha256(encode(series)).hexdigest()
        self._is_repeat = repeat > 1

    def get(self, request: str, asker: str = "") -> Reply | None:
        """Only what another pass bought, so that a pass's requests do not depend on their order."""
        with suppress(OSError, ValueError):
            found = msgspec.json.decode(self._path(request).read_bytes(), type=_CachedReply)
            return None if self._is_repeat or found.buyer in (asker, self._series) else found.reply
        return None

    def put(self, request: str, reply: Reply, buyer: str) -> None:
        with suppress(OSError):
            path = self._path(request)
            path.parent.mkdir(parents=True, exist_ok=True)
            kept = _CachedReply(self._series if self._is_repeat else buyer, reply)
            path.write_bytes(msgspec.json.encode(kept))

    def _path(self, request: str) -> Path:
        return self._folder / request[:2] / f"{request[2:]}.json"


def fingerprint(route: Route, job: Inquiry | Prompt, item: str = "") -> str:
    """A hash of who is asked and what, whichever way the request is then put."""
    address = shutil.which(route.program) if route.program else route.url
    # Prompts differ by item too, so that a caller can get several samples of one.
    content = [job] if isinstance(job, Inquiry) else [job, item]
    return sha256(encode([route.provider, address, route.model, *content])).hexdigest()


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patchverdict"
