"""HTTP with one deadline for the whole exchange and a limit on the reply's size.

httpx's own timeouts start again at each read, so a dripping server never meets them. Requests
therefore run on an event loop, which can cancel them. That also keeps the key out of the
caller's stack frames.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib.metadata import version

import httpx

from pytest_patchverdict._secrets import mask
from pytest_patchverdict.providers._keys import ApiKey
from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._wire import MAX_REPLY_BYTES, NoResponseError, Response

_LOGGERS = ("httpx", "httpcore.http11")  # these log status lines and headers, which may echo a key
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class HttpTransport:
    def __init__(self, route: Route, key: ApiKey) -> None:
        self._url = route.url
        self._key_header = route.key_header
        self._key = key
        self._deadline = route.deadline
        self._client = httpx.AsyncClient(
            timeout=None,
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            trust_env=httpx.URL(route.url).host not in _THIS_MACHINE,
            headers={
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",
                "User-Agent": f"pytest-patchverdict/{version('pytest-patchverdict')}",
                **route.headers,
            },
        )
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._hide_key)
        self._closing = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response:
        sent = threading.Event()
        with self._closing:
            if self._loop.is_closed():
                raise NoResponseError("interrupted", "the client was closed")
            future = asyncio.run_coroutine_threadsafe(self._attempt(body, sent), self._loop)
        future.add_done_callback(lambda _: sent.set())
        try:
            sent.wait()
            on_sent()
            outcome = future.result()
        except CancelledError:
            raise NoResponseError("interrupted", "the client was closed") from None
        finally:
            future.cancel()
        if isinstance(outcome, NoResponseError):
            raise outcome
        return outcome

    def close(self) -> None:
        """Abandon the requests in flight, and release the connections."""
        with self._closing:
            if self._loop.is_closed():
                return
            asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._hide_key)

    async def _attempt(self, body: bytes, sent: threading.Event) -> Response | NoResponseError:
        # The error is returned, not raised, so that it carries none of httpx's frames.
        try:
            async with asyncio.timeout(self._deadline):
                return await self._exchange(body, sent)
        except TimeoutError:
            return NoResponseError("timeout", f"no complete reply within {self._deadline:g} s")
        except (httpx.HTTPError, OSError) as error:
            cause = mask(str(error))[:200] or type(error).__name__
            return NoResponseError("connection", f"the connection failed: {cause}")

    async def _exchange(self, body: bytes, sent: threading.Event) -> Response:
        async def trace(event: str, _details: object) -> None:
            if event.endswith("send_request_body.complete"):
                sent.set()

        async with self._client.stream(
            "POST",
            self._url,
            content=body,
            headers=self._key.headers(self._key_header),
            extensions={"trace": trace},
        ) as response:
            received = bytearray()
            async for chunk in response.aiter_raw():
                received += chunk
                if len(received) > MAX_REPLY_BYTES:
                    return Response(response.status_code, dict(response.headers), None)
            return Response(response.status_code, dict(response.headers), bytes(received))

    async def _shut_down(self) -> None:
        requests = asyncio.all_tasks() - {asyncio.current_task()}
        for request in requests:
            request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()

    def _hide_key(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = mask(record.getMessage()), None
        return True
