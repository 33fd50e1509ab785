"""Masking secrets in any text that leaves the program.

Vendors' token formats, the names that secrets go by and the measure of entropy come from
detect-secrets. It only says that a line holds a secret, so the bounds are found here. No
replacement crosses a line or takes a diff's sign, so a patch keeps its shape.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

Span = tuple[int, int]

PLACEHOLDER = "REDACTED_KEY"

_known: dict[str, str] = {}  # value to name
_PIECE = 8
_PLAIN_WORDS = re.compile(r"(?:[A-Z]?[a-z]++|[\W_])++")

# A token starts after a non-letter, an escape such as the two characters \n, or a colour code.
_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt])|(?<=\dm))"
_LONG_WORD = re.compile(r"(?<![\w+/.:-])[\w+/.:-]{20,}+", re.ASCII)
_LONG_RUN = re.compile(r"[\w-]{20}")
_WINDOW = 256
_REST_OF_TOKEN = re.compile(r"[\w-]*+(?:\.[\w-]{20,}+)*+")
# These find what is no secret, or are replaced by a rule below that knows the bounds.
_UNUSED_DETECTORS = ("Artifactory", "BasicAuth", "IPPublic", "OpenAI", "PrivateKey")
_NEWER_TOKENS = r"(?:sk-|[sr]k_test_|hf_|npm_|github_pat_|AIza)[\w-]{0,40}?[A-Za-z0-9]{20}"
_BASE64 = re.compile(r"(?:(?<=\\)[nrt]|(?<=[\[;])\d\d?m)?+(?P<value>[A-Za-z0-9][\w+/-]{27,}+)")
_DIGEST = re.compile(r"\b(?:sha\d+[-:=]|h1:|base64,)", re.IGNORECASE)
_WORD_LIKE = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{5,}|[0-9a-f]{8,}")

_MORE_NAMES = ("token", "passphrase", "_pass", r"(?:secret|access|signing|encryption)[_-]?key")
_ASSIGNED = (
    r"""(?P<sign>\\?["']?\]?[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}| )(?P<quote>\\?["']|)"""
    r"""(?P<value>[\w+/~!@#%^*-][\w+/~!@#$%^*.-]{5,}+=?=?)(?=(?P<next>.?))"""
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*+:(?P<value>[^\s/@'\"`<>{}$]{6,}+)@")

# Between the lines of a key: signs, quotes, escapes, line numbers, and what a test runner adds.
_GAP = r"""(?:\\[nr]|\d{1,6}[\t:→|]|\bE |\bb["']|[^A-Za-z0-9(]){0,80}+"""
_KEY_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+"
_KEY_BODY = re.compile(
    r"(?:BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?|Private-Lines: \d+)"
    rf"(?P<body>(?:{_GAP}(?:{_KEY_FIELD}|[A-Za-z0-9+/=]{{16,}}+(?![(_])))*+"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]++){{1,2}}?(?={_GAP}(?:(?<=-)END |Private-MAC)))?)"
)
_KEY_LINE = re.compile(rf"{_KEY_FIELD}|\\[nr]|\d{{1,6}}[\t:→|]|\bE |(?P<value>\w[\w+/=]*+)")

_SECRET_FILE = re.compile(
    r"""^(?:---|\+\+\+) (?:[^\t\n]*[/"])?"""
    r"(?:[\w.-]*\.env|\.env[._-][\w.-]+|\.envrc|\.dev\.vars|[._]netrc|\.pgpass|\.pypirc"
    r"|(?:\.git-)?credentials)(?<!example)(?<!sample)(?<!template)(?<!\.dist)"
    r'"?(?:\t.*)?\r?\n(?:\+\+\+ .*\n)?'
    r"(?P<body>(?:(?!--- .*\n\+\+\+ )(?:[-+ @\\].*|\r?)(?:\n|\Z))*+)",
    re.MULTILINE,
)
_SETTING = re.compile(
    r"^(?:[-+ ]|@@ [^@\n]* @@)[ \t]*+(?:(?:# ?)?(?:export )?[\w.-]{1,60}[ \t]*=(?!=*\r?$)[ \t]*+"
    r"|(?![\w.]{1,40}=\r?$))(?P<value>[^\r\n]++)",
    re.MULTILINE,
)


def hide(name: str, value: str) -> None:
    """From now on `mask` writes `$name` for this value, and for any telling piece of it."""
    for line in map(str.strip, value.splitlines()):
        if len(line) >= (_PIECE if _PLAIN_WORDS.fullmatch(line) else 6):
            _known.setdefault(line, name)


def mask(text: str, placeholder: Callable[[str], str] = lambda _: PLACEHOLDER) -> str:
    """The text without its secrets. Call it before cutting a text: half a secret is not found."""
    # Both kinds are sought in the text as it came, since replacing one would break up the other.
    found = [(*span, "") for find in _FINDERS for span in find(text)]
    for value, name in _known.copy().items():
        found += [(*span, f"${name}") for span in _pieces_of(value, text)]
    parts, done = [], 0
    for start, end, name in _merged(found):
        secret = text[start:end]
        is_masked = not name and re.fullmatch(r"REDACTED_\w+|\$\w+", secret)
        parts += [text[done:start], secret if is_masked else name or placeholder(secret)]
        done = end
    return "".join([*parts, text[done:]])


def _merged(spans: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    merged: list[tuple[int, int, str]] = []
    for start, end, name in sorted(spans):
        if merged and start < merged[-1][1]:
            first, last, earlier_name = merged.pop()
            start, end, name = first, max(last, end), earlier_name or name
        merged.append((start, end, name))
    return merged


def _pieces_of(value: str, text: str) -> Iterator[Span]:
    size = min(_PIECE, len(value))
    hits = []
    for piece in {value[at : at + size] for at in range(len(value) - size + 1)}:
        at = -1
        while (at := text.find(piece, at + 1)) >= 0:
            hits.append((at, at + size, ""))
    for start, end, _ in _merged(hits):
        # A value such as a database's address shares words like "localhost" with ordinary code.
        is_common = end - start < min(16, len(value)) and _PLAIN_WORDS.fullmatch(text, start, end)
        is_cut = text.endswith(("...", "…"), 0, start) or text.startswith(("...", "…"), end)
        if is_cut or not is_common:
            yield start, end


def _tokens(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        if _LONG_RUN.search(word[0]):
            # The lead lets a pattern see an escape, a colour code or the name of a digest.
            lead = max(0, word.start() - 7)
            for start, end in _tokens_in(text[lead : word.end()], word.start() - lead):
                yield lead + start, lead + end


@lru_cache(maxsize=4096)
def _tokens_in(word: str, start: int) -> list[Span]:
    found, at = [], start
    while at < len(word):
        # Some of the library's patterns take quadratic time, so a huge word is read in parts.
        match = _vendor_tokens().search(word, at, at + 2 * _WINDOW)
        if match and (rest := _REST_OF_TOKEN.match(word, match.end())):
            found.append((match.start(), rest.end()))
            at = rest.end()
        else:
            at += _WINDOW
    if not _DIGEST.search(word):
        runs = _BASE64.finditer(word, start)
        found += [run.span("value") for run in runs if _is_random(run["value"], 4.0)]
    return found


@cache
def _vendor_tokens() -> re.Pattern[str]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    patterns = [
        f"(?i:{pattern.pattern})" if pattern.flags & re.IGNORECASE else pattern.pattern
        for _, detector in sorted(detectors.items())
        if not detector.__name__.startswith(_UNUSED_DETECTORS)
        for pattern in getattr(detector, "denylist", ())
        if '"' not in pattern.pattern  # these read an assignment, which is more than a word
    ]
    return re.compile(f"{_START}(?:{'|'.join([*patterns, _NEWER_TOKENS])})")


def _is_random(word: str, bits: float) -> bool:
    """Not hexadecimal, and not made of words as a long name is."""
    capitals = sum(map(str.isupper, word)) / len(word)
    if not 0.15 < capitals < 0.75 or 2 * len(_WORD_LIKE.sub("", word)) < len(word):
        return False
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    return Base64HighEntropyString().calculate_shannon_entropy(word) > bits


def _assigned_values(text: str) -> Iterator[Span]:
    lower = text.lower()
    if any(word in lower for word in ("key", "pass", "pwd", "secret", "token", "bearer", "basic")):
        yield from (each.span("value") for each in _assignment().finditer(text) if _is_secret(each))


@cache
def _assignment() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    names = "|".join([*DENYLIST, *_MORE_NAMES, "bearer", "basic"]).replace("_?", "[_-]?")
    return re.compile(rf"(?P<name>(?i:{names})){_ASSIGNED}", re.ASCII)


def _is_secret(match: re.Match[str]) -> bool:
    """A value that is written out, as opposed to a variable, a call, a path or a stand-in word."""
    name, sign, value = match["name"], match["sign"], match["value"]
    if match["next"] in ("(", "[") or value[0] in "/~-" or not re.search("[A-Za-z]", value):
        return False
    before = match.string[max(0, match.start() - 30) : match.start()]
    is_option = sign in ("=", " ") and re.search(r"(?<!\S)--[a-z-]*$", before) is not None
    if sign == " " and not is_option and name.lower() not in ("bearer", "basic"):
        return False
    in_shell = sign == "=" and (is_option or name.isupper()) and match["next"] not in (",", ")")
    has_digit = re.search(r"\d", value) is not None
    if in_shell or is_option or match["quote"]:
        is_long = re.search("[a-z]{20}|[A-Z]{16}", value) or (in_shell and len(value) >= 12)
        return bool(is_long or (has_digit and (in_shell or len(value) >= 8)))
    return len(value) >= 16 and bool(
        re.search("[A-Z]{16}", value)
        or (has_digit and (re.fullmatch("[0-9a-f-]+", value) or _is_random(value, 3.0)))
    )


def _url_passwords(text: str) -> Iterator[Span]:
    for match in _URL_PASSWORD.finditer(text):
        if match["value"].lower() not in ("password", "passwd", "secret", "postgres"):
            yield match.span("value")


def _within(text: str, blocks: re.Pattern[str], values: re.Pattern[str]) -> Iterator[Span]:
    for block in blocks.finditer(text):
        yield from (
            each.span("value")
            for each in values.finditer(text, *block.span("body"))
            if each["value"]
        )


_FINDERS: tuple[Callable[[str], Iterator[Span]], ...] = (
    _tokens,
    _assigned_values,
    _url_passwords,
    lambda text: _within(text, _KEY_BODY, _KEY_LINE),
    lambda text: _within(text, _SECRET_FILE, _SETTING),
)
