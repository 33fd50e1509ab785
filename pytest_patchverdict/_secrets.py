"""Masking secrets in any text that leaves the program.

Vendors' token formats, the names that secrets go by and the measure of entropy come from
detect-secrets. It only says that a line holds a secret, so the bounds are found here. No
replacement crosses a line or takes a diff's sign, so a patch keeps its shape.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice

Span = tuple[int, int]

PLACEHOLDER = "REDACTED_KEY"

_known: dict[str, str] = {}  # value to name
_PIECE = 8
_MAX_HIDDEN = 200  # values from one patch, since each is sought in every text
_PLAIN_WORDS = re.compile(r"(?:[A-Z]?[a-z]++|[\W_])++")

# A token starts after a non-letter, an escape such as the two characters \n, or a colour code.
_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt])|(?<=\dm))"
_LONG_WORD = re.compile(r"(?<![\w+/.:-])[\w+/.:-]{20,}+", re.ASCII)
_LONG_RUN = re.compile(r"[\w-]{20}")
_WINDOW = 256
_REST_OF_TOKEN = re.compile(r"[\w-]*+(?:\.[\w-]{20,}+)*+")
# These find what is no secret, or are replaced by a rule below that knows the bounds.
_UNUSED_DETECTORS = ("Artifactory", "BasicAuth", "IPPublic", "OpenAI", "PrivateKey")
_PREFIX = r"(?:sk-|[sr]k_(?:test|live)_|hf_|npm_|gh[pousr]_|github_pat_|glpat-|xox\w-|AIza|AKIA)"
_NEWER_TOKENS = rf"{_PREFIX}[\w-]{{0,40}}?[A-Za-z0-9]{{20}}"
# Such as a test's name. To skip it saves importing the library, which is slow.
_SHORT_WORDS = re.compile(rf"(?:(?!{_PREFIX})[a-z]{{0,15}}+[_/.:-])*+[a-z]{{0,15}}")
_BASE64 = re.compile(r"(?:(?<=\\)[nrt]|(?<=[\[;])\d\d?m)?+(?P<value>[A-Za-z0-9][\w+/-]{27,}+)")
_DIGEST = re.compile(r"\b(?:sha\d+[-:=]|h1:|base64,)", re.IGNORECASE)
_WORD_LIKE = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{5,}|[0-9a-f]{8,}")

_MORE_NAMES = ("token", "passphrase", "_pass", r"(?:secret|access|signing|encryption)[_-]?key")
# These often name what is no secret, so they count only in a shell or with a random value.
_VAGUE_NAME = re.compile(r"(?:^|_)(?:KEY|AUTH|CREDENTIALS?|COOKIE|PW)$|(?:^|_)auth$")
_SUFFIX = re.compile(r"(?:_(?!(?:ID|NAME|TYPE|FILE|PATH|DIR|ENV|VAR|HEADER)$)[A-Z0-9]+){1,2}$")
_ASSIGNMENT = re.compile(
    r"(?i:key|pass|pw|secret|token|auth|cred|cookie|contrase|bearer|basic)[\w-]{0,30}+"
    r"""(?=(?P<sign>\\?["']?\]?[ \t]{0,8}(?::=|=>|[:=])[ \t]{0,8}| )(?P<quote>\\?["'])?"""
    r"""(?P<value>[\w+/~!@#%^*-](?(quote)[^"'\\\r\n]{5,}+|[\w+/~!@#$%^*?.-]{5,}+=?=?))"""
    r"(?P<next>.?))",
    re.ASCII,
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*[._][\w.]+|[A-Za-z]+\d|[A-Z][a-z]+\d+[A-Z]\D*")
_STAND_INS = ("password", "passwd", "secret", "postgres", "changeme", "example")
_WORD = r"""(?P<value>[^\s"'`\\<>{}$@][^\s"'`\\<>{}]{3,}+)"""
# Each has a `value` that is secret for where it stands.
_PLACES = (
    r"://[^\s/:@]*+:(?P<value>[^\s/@'\"`<>{}$]{6,}+)@",
    r"://(?P<value>\w{16,}+)@",
    r"[?&](?:key|sig|[\w-]{0,10}[Ss]ignature)=(?P<value>[\w%+/-]{16,}+)",
    r"[?&]\w{0,20}(?:token|password)=(?P<value>(?=[\w%-]*\d)[\w%+/.-]{8,}+)",
    r"""[Aa]uthorization\\?["']?: *+\\?["']?(?:\w+ )?"""
    r"(?P<value>(?=[A-Za-z]{20}|[\w+/-]*\d)[\w+/=.-]{8,}+)",
    r"Cookie: [\w.-]++=(?P<value>[\w%+/=.-]{12,}+)",
    rf"""curl\b[^\n]{{0,300}}? (?:-u ?|--user[ =])["']?[^\s:]*+:{_WORD}""",
    rf"""mysql(?:dump|admin)?\b[^\n|;&]{{0,200}}? -p["']?{_WORD}""",
    rf"""(?:sshpass| login\b[^\n|;&]{{0,200}}?) -p ["']?{_WORD}""",
    # What is left of a token that a test runner or a message has cut short.
    rf"(?P<value>{_PREFIX}(?<![A-Za-z]sk-)(?=[\w-]{{0,80}}[A-Z\d])[\w-]{{3,80}}+\.\.\.[\w-]*+)",
)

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
    r"|\.npmrc|\.htpasswd|\.s3cfg|\.vault[_-]\w+|kubeconfig|[\w.-]*\.(?:key|tfvars)"
    r"|\.?(?:git-)?(?:credentials|secrets?|token)(?:\.(?:json|ya?ml|toml|ini|txt))?)"
    r"(?<!example)(?<!sample)(?<!template)(?<!\.dist)"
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


def hide_files(patch: str) -> None:
    """Hides the values in the patch's files of secrets, which a failing test may print."""
    for start, end in islice(_within(patch, _SECRET_FILE, _SETTING), _MAX_HIDDEN):
        value = patch[start:end].strip("\"'")
        is_ordinary = _PLAIN_WORDS.fullmatch(value) or re.search(r"\s|://|^[.~]?/", value)
        if _PIECE <= len(value) <= _WINDOW and not is_ordinary:
            hide("SECRET", value)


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


def mask_each(data: object) -> object:
    """For every text in JSON's kinds of data."""
    if isinstance(data, dict):
        return {name: mask_each(inner) for name, inner in data.items()}
    if isinstance(data, list | tuple):
        return list(map(mask_each, data))
    return mask(data) if isinstance(data, str) else data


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
        if _LONG_RUN.search(word[0]) and not _SHORT_WORDS.fullmatch(word[0]):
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
    return (each.span("value") for each in _ASSIGNMENT.finditer(text) if _is_secret(each))


def _is_secret(match: re.Match[str]) -> bool:
    """A value that is written out, as opposed to a variable, a call, a path or a stand-in word."""
    sign, value, following = match["sign"], match["value"], match["next"]
    lead = match.string[max(0, match.start() - 30) : match.start()]
    name = re.split(r"[^\w-]", lead)[-1] + match[0]
    is_option = sign in ("=", " ") and name.startswith("--")
    is_scheme = sign == " " and name.lower() in ("bearer", "basic")
    in_shell = sign == "=" and (is_option or name.isupper()) and following not in (",", ")")
    if sign == " " and not (is_option or is_scheme):
        return False
    if following in ("(", "[") or value[0] in "/~-" or value.lower() in _STAND_INS:
        return False
    if re.search(r"://|\{.*\}|\$\(", value) or (" " in value and not in_shell):
        return False
    has_digit = re.search(r"\d", value) is not None
    if not re.search("[A-Za-z]", value):
        return in_shell and "PASS" in name.upper() and _names_secret(name)
    is_random = len(value) >= 16 and bool(
        re.search("[A-Z]{16}", value)
        or (has_digit and (re.fullmatch("[0-9a-f-]+", value) or _is_random(value, 3.0)))
    )
    if (is_random or (in_shell and has_digit and len(value) >= 8)) and _VAGUE_NAME.search(name):
        return True
    if in_shell:
        is_written = has_digit or len(value) >= 12 or "PASS" in name.upper()
    elif is_option or match["quote"]:
        is_written = (has_digit and len(value) >= 8) or bool(re.search("[a-z]{20}", value))
    else:
        is_variable = " =" in sign and value.isidentifier() and "pass" not in name.lower()
        is_code = is_variable or following in (",", ")", ";", "]") or _VARIABLE.fullmatch(value)
        is_written = has_digit and len(value) >= 8 and not is_code
    if not (is_random or is_written):
        return False
    return is_scheme or _names_secret(name) or (has_digit and _names_secret(_SUFFIX.sub("", name)))


@lru_cache(maxsize=4096)
def _names_secret(name: str) -> bool:
    from detect_secrets.plugins.keyword import DENYLIST  # slow to import, so it is asked last

    names = "|".join([*DENYLIST, *_MORE_NAMES]).replace("_?", "[_-]?")
    return re.search(f"(?:{names})$", name, re.IGNORECASE) is not None


def _placed_values(text: str) -> Iterator[Span]:
    for match in (match for place in _PLACES for match in re.finditer(place, text)):
        if match["value"].lower() not in _STAND_INS:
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
    _placed_values,
    lambda text: _within(text, _KEY_BODY, _KEY_LINE),
    lambda text: _within(text, _SECRET_FILE, _SETTING),
)
