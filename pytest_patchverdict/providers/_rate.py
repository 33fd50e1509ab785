"""The spacing of requests, shared by all of a user's processes on one route."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.providers._cache import user_cache
from pytest_patchverdict.providers._failures import MAX_RETRY_WAIT
from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._types import StopError

_POLL_SECONDS = 0.1

Check = Callable[[], None]  # raises once there is no point in waiting


def pause(seconds: float, check: Check) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        check()
        time.sleep(min(left, _POLL_SECONDS))


class RateGuard:
    """The operating system holds the lock, so a killed process cannot leave it stuck.

    Each moment that matters is the modification time of an empty file beside the lock, which can
    be neither half written nor lost to a full disk.
    """

    def __init__(self, route: Route, lock: Path | None = None) -> None:
        self._route = route
        self._path = lock.expanduser() if lock else _default_lock(route)
        self._threads = threading.Lock()
        self._lock = FileLock(self._path, thread_local=False)
        if route.min_interval:
            try:
                with suppress(Timeout), self._lock.acquire(timeout=0):
                    pass
            except OSError as error:
                raise InputError(self._unusable(error)) from None

    @contextmanager
    def turn(self, check: Check) -> Iterator[Callable[[], None]]:
        """Wait until a request may go. Call what this yields once the request has been written."""
        route = self._route
        if not route.min_interval:
            if route.mode == "live":
                pause(self._left("held", MAX_RETRY_WAIT), check)
            yield lambda: None
            return
        with ExitStack() as held:
            self._acquire(held, check)
            while wait := max(
                self._left("started", route.min_interval),
                self._left("ended", route.cooldown),
                self._left("held", MAX_RETRY_WAIT),
            ):
                pause(wait, check)
            check()
            self._stamp("started")  # in case the process is killed while it sends

            def sent() -> None:
                # Connecting takes time, and the spacing that counts is the one the server sees.
                with suppress(StopError):
                    self._stamp("started")
                if not route.cooldown:
                    held.close()

            try:
                yield sent
            finally:
                if route.cooldown:
                    with suppress(StopError):
                        self._stamp("ended")

    def hold(self, seconds: float) -> None:
        """Pass a server's request for a pause on to the other processes, if that is possible."""
        if seconds > self._left("held", MAX_RETRY_WAIT):
            with suppress(StopError):
                self._stamp("held", ago=MAX_RETRY_WAIT - seconds)

    def _acquire(self, held: ExitStack, check: Check) -> None:
        check()
        while not self._threads.acquire(timeout=_POLL_SECONDS):
            check()
        held.callback(self._threads.release)
        while True:
            try:
                held.enter_context(self._lock.acquire(_POLL_SECONDS, poll_interval=0.005))
                return
            except Timeout:
                check()
            except OSError as error:
                raise StopError("storage", self._unusable(error)) from None

    def _left(self, event: str, seconds: float) -> float:
        """How much of `seconds` is still to pass since the event."""
        try:
            since = time.time() - Path(f"{self._path}.{event}").stat().st_mtime
        except OSError:
            return 0.0
        # An event well in the future means that the clock was set back.
        return max(0.0, seconds - since) if since > -1 else 0.0

    def _stamp(self, event: str, ago: float = 0.0) -> None:
        path = Path(f"{self._path}.{event}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
            os.utime(path, (time.time() - ago,) * 2)
        except OSError as error:
            raise StopError("storage", self._unusable(error)) from None

    def _unusable(self, error: OSError) -> str:
        return f"{self._path}: cannot use the route's lock ({error.strerror}); set {flag('lock')}"


def _default_lock(route: Route) -> Path:
    server = route.program or urlsplit(route.url).netloc.lower()
    return user_cache() / "locks" / f"{sha256(server.encode()).hexdigest()[:16]}.lock"
