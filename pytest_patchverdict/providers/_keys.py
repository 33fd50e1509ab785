"""Reading API keys, each of which `mask` knows from then on."""

import os
import re
import shutil
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB, read_text
from pytest_patchverdict._options import flag
from pytest_patchverdict._secrets import hide
from pytest_patchverdict.providers._routes import Route


class ApiKey:
    """A secret that tracebacks and `--showlocals` cannot print."""

    __slots__ = ("_text",)

    def __init__(self, text: str, name: str | None = None) -> None:
        self._text = text
        # A local server's stand-in, such as "anything", would take that word out of every prompt.
        if not re.fullmatch("[a-z]{1,12}", text):
            hide(name or "API_KEY", text)

    def __repr__(self) -> str:
        return "[key]"

    def __bool__(self) -> bool:
        return bool(self._text)

    def is_sendable(self) -> bool:
        return re.fullmatch(r"[!-~]{1,8192}", self._text) is not None

    def headers(self, name: str) -> dict[str, str]:
        scheme = "Bearer " if name == "Authorization" else ""
        return {name: scheme + self._text} if self else {}

    def remove_from(self, text: str) -> str:
        """For code that a model wrote, which `mask` would spoil if it held a made-up token."""
        return text.replace(self._text, repr(self)) if len(self._text) > 12 else text


def load_key(route: Route, key_file: Path | None) -> ApiKey:
    """The key from the file, else from the route's variable. It is falsy when there is none."""
    if route.mode == "mock" or route.batch:
        return ApiKey("")
    if route.program:
        if shutil.which(route.program) is None:
            raise InputError(f"{route.provider} needs the program `{route.program}` on the PATH")
        # The program holds the login. It may also find this key, and repeat it in an error.
        return ApiKey(os.environ.get(route.key_variable or "", "").strip(), route.key_variable)
    if key_file is not None:
        key, source = _read(key_file), str(key_file)
        if key is None:
            raise InputError("the key file cannot be read as UTF-8 text; check its path")
    else:
        source = route.key_variable or ""
        key = ApiKey(os.environ.get(source, "").strip(), source)
        if not key and not route.needs_key:
            return key
        if not key:
            raise InputError(
                f"{route.provider} needs a key: set {source} or give {flag('key_file')}"
            )
    if not key.is_sendable():
        raise InputError(f"{source} must hold the key alone: one line of ASCII with no spaces")
    return key


def _read(path: Path) -> ApiKey | None:
    # The error is dropped whole: its frames hold the file's bytes, and its text the path, which
    # is sometimes the key itself, given by mistake.
    try:
        return ApiKey(read_text(path.expanduser(), MIB).strip())
    except InputError:
        return None
