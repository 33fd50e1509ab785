"""Which files a shell command, or a script that it runs, writes, deletes or shows."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pytest_patchverdict._text import word_set
from pytest_patchverdict.timeline._shell import Command
from pytest_patchverdict.timeline._words import Words, git_command, operands, option_values

WHOLE_TREE = "."


class Write(NamedTuple):
    path: str  # as typed: perhaps a folder or a pattern
    how: Literal["overwrite", "modify", "delete", "restore"]
    content: str | None = None  # the whole new text
    diff: str | None = None
    copy_of: str | None = None


_VIEWERS = word_set("cat head tail nl less more bat sed awk")
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,6}i.*|--in-place.*")
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z0-9]{0,6}[ef]|--expression|--file")
_FORMATTERS = word_set("black isort pyupgrade rustfmt autopep8 yapf autoflake")
_FIX_OPTIONS = word_set("--fix --write -w -i --in-place")
_FIXERS = word_set("ruff eslint prettier gofmt goimports clang-format biome 2to3")
_CHECK_OPTIONS = word_set("--check --check-only --diff --dry-run --stat --numstat --version --help")
_NOTHING_TO_FORMAT = re.compile(r"files? left unchanged|All checks passed!")
_FORMATTED = re.compile(r"reformatted|[1-9]\d* fixed|Fixed [1-9]")
_PATCHED_FILE = re.compile(
    r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update|(Delete)) File: )([^\t\n]+)", re.MULTILINE
)
_SUBSTITUTION = re.compile(r"[\d,$ ]{0,20}s([/|#@,:])(.*)", re.DOTALL)
_LINE_COMMAND = re.compile(
    r"(?:/((?:[^/\\]|\\.)*+)/|\d+)(?:,\S{1,40}?)? ?([diac])\b\\?(.*)", re.DOTALL
)


def reads_of(command: Command) -> list[str]:
    program = command.program
    if program not in _VIEWERS or (program == "sed" and _is_in_place(command.words)):
        return []
    names = operands(command.words, ("-c",) if program == "sed" else ("-n", "-c"))
    return names[1:] if program in ("sed", "awk") else names


def writes_of(command: Command, written: Mapping[str, str]) -> list[Write]:
    """``written`` has the text of the files that the run made, by file name."""
    writes = list(_by_program(command, written))
    text = command.printed if command.outputs else None
    for path, appends in command.outputs:
        writes.append(_text_written(path, text, appends=appends))
    return writes


def left_unchanged(command: Command, output: str) -> bool:
    """Whether the command is a formatter that says that it changed nothing."""
    reports = command.program in ("black", "ruff") and not command.outputs
    return reports and bool(_NOTHING_TO_FORMAT.search(output)) and not _FORMATTED.search(output)


def _text_written(path: str, text: str | None, *, appends: bool) -> Write:
    if appends:
        return Write(path, "modify", diff=_hunk("", text) if text else None)
    return Write(path, "overwrite", content=text)


def _by_program(command: Command, written: Mapping[str, str]) -> Iterator[Write]:
    words = command.words
    match command.program:
        case "sed" | "gsed" | "perl" | "ruby" if _is_in_place(words):
            yield from _stream_edits(words)
        case "awk" | "gawk" if "inplace" in words:
            yield Write(words[-1], "modify")
        case "ed" | "ex" | "vi" | "vim" | "nano" | "dos2unix" | "truncate":
            yield from (
                Write(path, "modify") for path in operands(words, ("-c", "-s"))[-1:] or words[-1:]
            )
        case "tee" | "sponge":
            appends = "-a" in words or "--append" in words
            yield from (_text_written(x, command.stdin, appends=appends) for x in operands(words))
        case "rm" | "unlink":
            yield from (Write(path, "delete") for path in operands(words))
        case "cp" | "mv" | "install" | "rsync" | "ln":
            yield from _copies(words)
        case "dd":
            yield from (Write(path, "overwrite") for path in option_values(words, "of"))
        case "patch" | "apply_patch" | "applypatch":
            yield from _patched(command, words, written)
        case "git":
            yield from _by_git(command, git_command(words), written)
        case _:
            yield from _formatted(command)
            script = script_of(command, written)
            yield from (Write(path, "modify") for path in targets_of_script(script))


def _is_in_place(words: Words) -> bool:
    return any(_IN_PLACE.fullmatch(word) and not word.startswith("-M") for word in words[1:])


def _stream_edits(words: Words) -> Iterator[Write]:
    scripts, paths = [], []
    for previous, word in itertools.pairwise(words):
        if _SCRIPT_OPTION.fullmatch(previous):
            scripts.append(word)
        elif word and not word.startswith("-"):
            paths.append(word)
    if not scripts:
        scripts, paths = paths[:1], paths[1:]
    diff = "".join(map(_hunk_of_sed, scripts)) or None
    for path in paths or [WHOLE_TREE]:
        yield Write(WHOLE_TREE if path == "{}" else path, "modify", diff=diff)


def _hunk_of_sed(script: str) -> str:
    """The gist of a sed script as a hunk: what it looks for goes, and what it writes comes."""
    if swap := _SUBSTITUTION.match(script):
        old, new, *_ = *re.split(rf"(?<!\\){re.escape(swap[1])}", swap[2], maxsplit=2), ""
        new = re.sub(r"(?<!\\)&|\\1", lambda _: old[:200], new, count=1)
        return _hunk(_literal(old), _literal(new))
    if line := _LINE_COMMAND.match(script):
        pattern, verb, text = line.groups()
        return _hunk(_literal(pattern or "") if verb in "dc" else "", _literal(text))
    return ""


def _literal(pattern: str) -> str:
    return re.sub(r"\\s[*+]?|\.\*|^\^|\\[()]|\\", "", pattern.replace("\\n", "\n"))


def _hunk(old: str, new: str) -> str:
    rows = [f"-{row}\n" for row in old.splitlines()] + [f"+{row}\n" for row in new.splitlines()]
    return f"@@ -1,{len(old.splitlines())} +1,{len(new.splitlines())} @@\n" + "".join(rows)


def _copies(words: Words) -> Iterator[Write]:
    *sources, target = operands(words, ("-m",)) or [""]
    for source in sources:
        is_folder = target.endswith(("/", ".")) or len(sources) > 1
        is_folder |= "." in posixpath.basename(source) and "." not in posixpath.basename(target)
        path = posixpath.join(target, posixpath.basename(source)) if is_folder else target
        yield Write(path, "overwrite", copy_of=source)
        if words[0].endswith("mv"):
            yield Write(source, "delete")


def _patched(command: Command, words: Words, written: Mapping[str, str]) -> Iterator[Write]:
    if _CHECK_OPTIONS.intersection(words) or "--cached" in words:
        return
    names = [posixpath.basename(name) for name in (*words[1:], command.stdin_file or "")]
    text = command.stdin or next((written[x] for x in names if x in written), "\n".join(words))
    marks = list(_PATCHED_FILE.finditer(text))
    for mark, end in zip(marks, [*(x.start() for x in marks[1:]), len(text)], strict=False):
        if mark[2] != "/dev/null":
            yield Write(mark[2], "delete" if mark[1] else "modify", diff=text[mark.end() : end])
    if not marks:
        yield Write(WHOLE_TREE, "modify")


def _by_git(command: Command, words: Words, written: Mapping[str, str]) -> Iterator[Write]:
    verb, paths = words[0] if words else "", operands(words, ("-s", "--source"))
    if verb in ("apply", "am"):
        yield from _patched(command, words, written)
    elif verb == "mv":
        yield from _copies(words)
    elif verb == "rm" and "--cached" not in words:
        yield from (Write(path, "delete") for path in paths)
    elif verb == "restore" and ("--staged" not in words or "--worktree" in words):
        yield from (Write(path, "restore") for path in paths)
    elif verb == "checkout" and not {"-b", "-B", "--orphan"}.intersection(words):
        named = words[words.index("--") + 1 :] if "--" in words else paths[-1:] + paths[1:-1]
        yield from (Write(path, "restore") for path in named if "." in path or "/" in path)
    elif "--continue" in words:
        return  # it commits what the tree already holds
    elif verb in ("revert", "cherry-pick", "merge", "rebase", "pull") or "--hard" in words:
        yield Write(WHOLE_TREE, "modify")


def _formatted(command: Command) -> Iterator[Write]:
    program, words = command.program, command.words
    formats = program in _FORMATTERS or (program in _FIXERS and _FIX_OPTIONS.intersection(words))
    if (program, *words[1:2]) in (("ruff", "format"), ("go", "fmt"), ("cargo", "fmt")):
        formats = True
    if formats and not _CHECK_OPTIONS.intersection(words):
        paths = [x for x in operands(words) if ("." in x or "/" in x) and not x.endswith("...")]
        yield from (Write(path, "modify") for path in paths or [WHOLE_TREE])


_OPERAND = r"""(?:(?:pathlib\.)?Path\( ?)?(?:r?["']([^"'\n]{1,300})["']|(\w{1,60}))"""
_WRITES = [
    re.compile(rf"""open\( ?{_OPERAND}\)?, ?(?:mode ?= ?)?["'](?:[wa]|rb?\+)"""),
    re.compile(rf"""(?<![\w"']){_OPERAND}\)?\.(?:write_text\(|write_bytes\(|open\(["'][wa])"""),
    re.compile(rf"(?:write|append)File(?:Sync)?\( ?{_OPERAND}"),
    re.compile(rf"(?:fileinput\.input|FileInput)\( ?{_OPERAND}, ?inplace"),
]
_ASSIGNED = re.compile(
    r"""\b(\w{1,60}) ?= ?(?:(?:pathlib\.)?Path\( ?)?r?["']([^"'\s]{1,300})["']"""
)
_SOURCE_PATH = re.compile(r"""["']([\w.-]{0,100}/[\w./-]{1,200}\.(?:py|go|rs|java|[jt]sx?))["']""")


def script_of(command: Command, written: Mapping[str, str]) -> str:
    """The text of the script that the command runs, or "" if the run does not show it."""
    if command.program in ("python", "node"):
        if inline := option_values(command.words[:4], "-c", "-e"):
            return inline[0]
        names = operands(command.words, ("-W", "-X"))
        if not names or command.words[1] == "-":
            return command.stdin or ""
        return written.get(posixpath.basename(names[0]), "")
    return written.get(command.program, "") if command.program.endswith(".py") else ""


def targets_of_script(script: str) -> list[str]:
    if "write" not in script and "inplace" not in script:
        return []
    found = [match for pattern in _WRITES for match in pattern.finditer(script)]
    targets = [match[1] for match in found if match[1]]
    if names := {match[2] for match in found if match[2]}:
        assigned = [(name, value) for name, value in _ASSIGNED.findall(script) if name in names]
        targets += [value for _, value in assigned]
        if not assigned and ".read" in script and "tempfile" not in script:
            targets += _SOURCE_PATH.findall(script)  # passed to a function, or taken from a list
    return list(dict.fromkeys(targets))
