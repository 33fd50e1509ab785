"""What an error status means: try again, spoil one item, or stop the pass."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

import msgspec

from pytest_patchverdict._text import printable
from pytest_patchverdict.providers._keys import ApiKey
from pytest_patchverdict.providers._types import StopKind
from pytest_patchverdict.providers._wire import Response

MAX_RETRY_WAIT = 30.0
_MAX_WORDING = 300
_CONTENT_STATUSES = (400, 413, 422)
_UNKNOWN_MODEL = re.compile(
    r"(unknown|invalid|unsupported|unrecogni[sz]ed|no such|not a valid) model\b"
    r"|\bmodel:? (\S+ )?(is |was )?(not found|not supported|not available|unknown|does not exist)",
    re.IGNORECASE,
)
_HINTS = {
    401: "check the key",
    402: "the account is out of funds",
    403: "check the key and what it may use",
    404: "check the base URL and the model",
}


class Failure(msgspec.Struct, frozen=True):
    kind: str  # as it is recorded on the call
    message: str
    stops_as: StopKind | None = None  # None spoils only the item
    retry: bool = False  # before it stops the pass
    wait: float | None = None  # what the server asked for, in seconds
    http_status: int | None = None


def classify(response: Response, key: ApiKey) -> Failure:
    status, body = response.status, response.body or b""
    wording = printable(" ".join(key.hide_in(_wording(body)).split()))[:_MAX_WORDING]
    message = f"HTTP {status}: {wording}" if wording else f"HTTP {status}"
    if status in _CONTENT_STATUSES and not _UNKNOWN_MODEL.search(wording):
        return Failure("refused", message, http_status=status)
    kind: StopKind = "auth" if status in (401, 403) else "http_error"
    retry = status in (408, 429) or status >= 500
    wait = retry_after(response.headers) if retry else None
    hint = "redirects are not followed" if 300 <= status < 400 else _HINTS.get(status)
    if status == 429:
        kind = "rate_limit"
    if b"FreeUsageLimitError" in body:
        kind, retry, hint = "rate_limit", False, "the free limit starts again at midnight UTC"
    elif wait is not None and wait > MAX_RETRY_WAIT:
        retry, hint = False, f"the server asks for a wait of {wait:,.0f} s"
    return Failure(kind, f"{message} ({hint})" if hint else message, kind, retry, wait, status)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
            return float(value) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    try:
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


def _wording(body: bytes) -> str:
    try:
        return _message_in(msgspec.json.decode(body))
    except (ValueError, RecursionError):
        return body.decode(errors="replace")


def _message_in(value: object) -> str:
    """The server's own words. A 422's `input` repeats the user's source code, so it is left out."""
    match value:
        case str():
            return value
        case list():
            return "; ".join(map(_message_in, value[:5]))
        case {"loc": [*place], "msg": str(message)}:
            return f"{'.'.join(map(str, place))}: {message}"
        case dict():
            names = ("error", "message", "detail", "msg", "error_type", "type")
            return next(filter(None, (_message_in(value.get(name)) for name in names)), "")
    return ""
