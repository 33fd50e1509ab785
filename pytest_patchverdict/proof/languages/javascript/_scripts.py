"""Reads a package's manifest, and the commands in its scripts."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any, NamedTuple

import msgspec

from pytest_patchverdict.proof._tree import Tree

_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'&|;])+|[&|;]+""")
_REDIRECTION = re.compile(r"\d*>&\d|\d*>>? *[\w/.-]+(?=\s*(?:$|[&|;]|\d>))")
_ASSIGNMENT = re.compile(r"\w+=")
_RUN_SCRIPT = {"npm", "pnpm", "yarn", "run-s", "run-p", "npm-run-all"}
_NEEDLESS = {"npm", "npx", "pnpm", "yarn", "c8", "nyc", "istanbul"}  # before a runner's name
# Any other option is taken to own the word after it, which at worst runs more tests.
_FLAG = re.compile(
    r"-[bci]|--(?:(?:no|allow|disable|enable|expose|trace|experimental(?!-loader))-.*|test|run"
    r"|test-force-exit|recursive|exit|bail|check-leaks|colou?rs?|coverage|verbose|silent|serial"
    r"|globals|runInBand|forceExit|ci|passWithNoTests|detectOpenHandles|watch(?:All)?|cache|fix"
    r"|quiet|parallel|forbid-only|sort)"
)
_MAX_DEPTH = 4


class Command(NamedTuple):
    """Its words are as the script has them, for a shell to expand."""

    program: list[str]  # with the variables and programs that come before it
    options: list[list[str]]  # each with its value
    paths: list[str]

    def has(self, option: str) -> bool:
        return any(re.fullmatch(option, _name(words[0])) for words in self.options)

    def without(self, option: str) -> "Command":
        kept = [words for words in self.options if not re.fullmatch(option, _name(words[0]))]
        return self._replace(options=kept)

    @property
    def values(self) -> list[str]:
        return [unquoted(words[-1]).rpartition("=")[2] for words in self.options]

    def covers(self, path: str) -> bool:
        """Whether its paths may take that file in. Brackets of any kind match anything."""
        globs = (posixpath.normpath(unquoted(x)).replace("**/", "") for x in self.paths)
        loose = [re.sub(r"\{.*?\}|[@+!?*]?\(.*?\)|\$\w+|^\.$", "*", x) for x in globs]
        return not loose or any(fnmatch(path, x + end) for x in loose for end in ("", "/*", ".*"))


def read_manifest(tree: Tree, folder: str) -> dict[str, Any]:
    with suppress(msgspec.DecodeError):
        text = tree.text(posixpath.join(folder, "package.json"))
        return msgspec.json.decode(text, type=dict[str, Any])
    return {}


def table(manifest: Mapping[str, Any], *keys: str) -> dict[str, str]:
    tables = (x for key in keys if isinstance(x := manifest.get(key), dict))
    return {name: str(value) for each in tables for name, value in each.items()}


def unquoted(word: str) -> str:
    return "".join(shlex.split(word))


def steps(scripts: Mapping[str, str], script: str, depth: int = 0) -> Iterator[list[str]]:
    """The simple commands of a script, and of the scripts that it runs."""
    commands: list[list[str]] = [[]]
    for word in _WORD.findall(_REDIRECTION.sub("", scripts.get(script, "")).rstrip("\\")):
        if word[0] in "&|;":
            commands.append([])
        else:
            commands[-1].append(word)
    for words in filter(None, commands):
        called = map(unquoted, words) if _RUN_SCRIPT.intersection(words) else ()
        inner = [x for name in called for x in scripts if fnmatch(x, name) and x != script]
        if not inner or depth == _MAX_DEPTH:
            yield words
            continue
        variables = list(filter(_ASSIGNMENT.match, words))
        for name in inner:
            yield from ([*variables, *step] for step in steps(scripts, name, depth + 1))


def command_of(words: list[str], programs: Collection[str]) -> Command | None:
    """None unless it starts one of these programs, whose names may be of two words."""
    names = [re.sub(r".*/|\.[cm]?js$", "", x) if "=" not in x else "" for x in words]
    ends = (
        (start, start + size)
        for start in range(len(words))
        for size in (2, 1)
        if " ".join(names[start : start + size]) in programs
    )
    start, end = next(ends, (0, 0))
    if not end:
        return None
    before = words[:start]
    if _NEEDLESS.intersection(before):
        before = ["env", *filter(_ASSIGNMENT.match, before)]
        before += ["node"] if "/" in words[start] else []
    command, is_open = Command([*before, *words[start:end]], [], []), False
    for word in (x for x in words[end:] if x != "--"):
        if word.startswith("-"):
            command.options.append([word])
            is_config = word == "-c" and not {"mocha", "_mocha"} & set(names)
            is_open = "=" not in word and (is_config or not _FLAG.fullmatch(word))
        elif is_open or (command.options and re.fullmatch(r"true|false|\d+", word)):
            command.options[-1].append(word)
            is_open = False
        else:
            command.paths.append(word)
    return command


def _name(option: str) -> str:
    return option.partition("=")[0]
