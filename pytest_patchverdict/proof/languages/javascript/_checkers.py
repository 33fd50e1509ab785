"""tsc and ESLint, where the base commit configures them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec

from pytest_patchverdict.proof.languages._language import Checker, Language
from pytest_patchverdict.proof.languages.javascript._scripts import (
    Command,
    command_of,
    read_manifest,
    steps,
    table,
    unquoted,
)

_ESLINT_SETTINGS = re.compile(r"eslint\.config\.\w+|\.eslintrc(?:\.\w+)?")
_NOT_CHECKING = r"--fix.*|--cache.*|-f|--format|-o|--output-file|--max-warnings|--quiet"


def type_checkers(
    project: Language, paths: Sequence[str], users: Sequence[str], program: str
) -> Iterator[Checker]:
    """One for each `tsconfig.json` that is the nearest to a changed file, or is a user's own."""
    base, found = project.repository.base, set()
    for path in paths:
        above = (str(folder / "tsconfig.json") for folder in PurePosixPath(path).parents)
        settings = next((x for x in above if x in base), None)
        is_typed = re.search(r"\.(?:[cm]?tsx?|vue)$", path)
        if settings and (is_typed or re.search(r'"checkJs":\s*true', base.text(settings))):
            found.add(settings)
    if found:
        found |= {x for user in users if (x := posixpath.join(user, "tsconfig.json")) in base}
    for settings in sorted(found):
        # Only a build follows references, and their own settings may hold all the files.
        is_built = re.search(r'"references":\s*\[\s*\{', base.text(settings))
        words = ["--build"] if is_built else ["--noEmit", "--project"]
        words = [program, *words, project.local(settings), "--pretty", "false"]
        yield Checker(program, words, settings=("tsconfig*.json",))


def linters(project: Language, paths: Sequence[str]) -> Iterator[Checker]:
    """On those of the changed files that the package's own script would give to ESLint."""
    base = project.repository.base
    manifest = read_manifest(base, project.root)
    scripts = table(manifest, "scripts")
    named = (command_of(x, ["eslint"]) for y in sorted(scripts, key=len) for x in steps(scripts, y))
    command = next(filter(None, named), Command(["eslint"], [], [])).without(_NOT_CHECKING)
    above = {project.root, *(str(x).strip(".") for x in PurePosixPath(project.root).parents)}
    settings = [
        name
        for folder, name in map(posixpath.split, base)
        if folder in above and _ESLINT_SETTINGS.fullmatch(name)
    ]
    if not (settings or "eslintConfig" in manifest or command.has("-c|--config")):
        return
    # Under the older settings, ESLint takes any file that it is given for plain JavaScript.
    is_flat = any(name.startswith("eslint.config") for name in settings)
    named_endings = re.findall(r"\w+", " ".join([*command.values, *command.paths]))
    files = [
        path
        for path in paths
        if command.covers(project.local(path))
        if is_flat or path.rpartition(".")[2] in ("js", *named_endings)
    ]
    options = [unquoted(word) for option in command.options for word in option]
    variables = [unquoted(word) for word in command.program if re.match(r"\w+=", word)]
    words = ["env", *variables, "eslint", *options, "--quiet", "--format", "json", "--"]
    if files:
        patterns = ("eslint.config.*", ".eslintrc*", ".eslintignore", "eslint-suppressions.json")
        yield Checker("ESLint", words, files, patterns, _eslint_lines)


class _Linted(msgspec.Struct, rename="camel"):
    file_path: str
    messages: list[dict[str, Any]]


def _eslint_lines(output: str) -> str:
    try:
        report = next((x for x in output.split("\n") if x.startswith('[{"filePath"')), "")
        files = msgspec.json.decode(report, type=list[_Linted])
    except msgspec.DecodeError:
        return ""
    return "\n".join(
        f"{file.file_path}:{said.get('line') or 1}: {' '.join(str(said.get('message')).split())}"
        f" ({said.get('ruleId') or 'parser'})"
        for file in files
        for said in file.messages
    )
