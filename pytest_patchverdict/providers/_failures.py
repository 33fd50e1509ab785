"""What an error means: try again, spoil one item, or stop the pass."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._secrets import mask
from pytest_patchverdict._text import printable
from pytest_patchverdict.providers._types import StopKind
from pytest_patchverdict.providers._wire import Response

MAX_RETRY_WAIT = 120.0
_MAX_WORDING = 300
_CONTENT_STATUSES = (400, 413, 422)
_UNKNOWN_MODEL = re.compile(
    r"(unknown|invalid|unsupported|unrecogni[sz]ed|no such|not a valid) model\b"
    r"|\bmodel:? (\S+ )?(is |was )?(not found|not supported|not available|unknown|does not exist)",
    re.IGNORECASE,
)
_CODES = re.compile(rb'"(?:param|type|code|error_code)"\s*:\s*"([\w.]+)"')
_NO_FUNDS = re.compile(
    r"insufficient_quota|credit_balance_exhausted|credit balance is too low|billing_error"
    r"|(spend|usage)_limit_(exceeded|reached)|specified API usage limits",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"context.(length|size|limit|window)|(prompt|input) is too long", re.I)
# These are about one prompt, whichever status they come with.
_ABOUT_THE_PROMPT = re.compile(
    r"(request|prompt|input|message)[ _](is )?too[ _](large|long)|exceeded the .*output token"
    r"|usage polic|content[ _](management[ _])?(filter|polic)|(was|been) flagged|invalid_prompt"
    r"|safeguards? flagged|prohibited_content|max_output_tokens"
    r"|exceeds the maximum (\w+ ){0,3}(length|size|tokens allowed)|too[ _](large|big)",
    re.IGNORECASE,
)
_PARAMETER = re.compile(
    r"\b(max_tokens|max_completion_tokens|temperature|(top_)?logprobs"
    r"|response_format|json_schema|output_config|anthropic-version)\b",
    re.IGNORECASE,
)
_ANY_PARAMETER = re.compile(
    r"(unsupported|unknown|unrecogni[sz]ed)[ _](request )?(parameter|argument|value)"
    r"|extra inputs are not permitted",
    re.IGNORECASE,
)
_PROGRAM_CAUSES: dict[StopKind, re.Pattern[str]] = {
    "auth": re.compile(r"\blog(ged )? ?in\b|api key|authenticat|unauthori[sz]ed|\b40[13]\b", re.I),
    "rate_limit": re.compile(r"(usage|rate|your)[ _]limit|limit reached|\b429\b", re.I),
}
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
    parameter: str | None = None  # the one that the server refused, if it named it
    too_long: bool = False  # the prompt and the room for a reply are more than the model holds


def http_failure(response: Response) -> Failure | None:
    status = _status_meant(response)
    if status is None:
        return None
    return replace(_failure_of(status, response), http_status=response.status)


def _failure_of(status: int, response: Response) -> Failure:
    body = response.body or b""
    wording = _shown(_wording(body))
    message = f"HTTP {response.status}: {wording}" if wording else f"HTTP {response.status}"
    said = b" ".join([*_CODES.findall(body), wording.encode()]).decode()
    if _NO_FUNDS.search(said):
        return Failure("no_funds", f"{message} ({_HINTS[402]})", "http_error")
    if status in (*_CONTENT_STATUSES, 429, 500) and _TOO_LONG.search(said):
        return Failure("refused", message, too_long=True)
    if status in (*_CONTENT_STATUSES, 403, 429) and _ABOUT_THE_PROMPT.search(said):
        return Failure("refused", message)
    named = _PARAMETER.search(said)
    if status in (400, 403, 422, 501) and (named or _ANY_PARAMETER.search(said)):
        parameter = named[0].lower() if named else None
        message += f" (the server refuses {parameter or 'a parameter'} for this model)"
        return Failure("parameter", message, "http_error", parameter=parameter)
    if status in _CONTENT_STATUSES and not _UNKNOWN_MODEL.search(wording):
        return Failure("refused", message)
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
    return Failure(kind, f"{message} ({hint})" if hint else message, kind, retry, wait)


def program_failure(program: str, complaint: str) -> Failure:
    """A program has already tried again by itself, so whatever is left is lasting."""
    message = f"{program}: {_shown(complaint)}"
    if _TOO_LONG.search(complaint) or _ABOUT_THE_PROMPT.search(complaint):
        return Failure("refused", message)
    for kind, words in _PROGRAM_CAUSES.items():
        if words.search(complaint):
            return Failure(kind, message, kind)
    return Failure("program", message, "http_error")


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


def _status_meant(response: Response) -> int | None:
    """None for a success. A gateway that has already sent its 200 puts the error in the body."""
    if response.status and not 200 <= response.status < 300:
        return response.status
    with suppress(ValueError, RecursionError):
        match msgspec.json.decode(response.body or b""):
            case dict(reply) if any(map(reply.get, ("choices", "content", "answers"))):
                return None
            case {"error": {"code": int(code)}} if 400 <= code < 600:
                return code
            case {"error": error} if error:
                return 400
    return None


def _shown(text: str) -> str:
    return printable(" ".join(mask(text).split()))[:_MAX_WORDING]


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
            names = ("error", "message", "detail", "msg", "error_type", "type", "code")
            return next(filter(None, (_message_in(value.get(name)) for name in names)), "")
    return ""
