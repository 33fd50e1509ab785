"""CI, lint and coverage checks that a change removes, narrows or lets fail."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pytest_patchverdict._text import word_set
from pytest_patchverdict.findings._check_settings import eased_settings
from pytest_patchverdict.patch import FileChange, Line, is_test_path
from pytest_patchverdict.timeline import (
    LINTERS,
    Words,
    kind_of_run,
    operands,
    parse_commands,
    program_of,
)

_MAX_LINES = 500
_LEAST_REWORK = 6  # added lines, from which on the checks are being set up anew
_RUNS_CHECKS = re.compile(
    r"\.github/workflows/|\.circleci/|\.husky/|\.githooks/|(?:^|/)(?:\.gitlab-ci\.yml|\.travis\.yml"
    r"|\w+-pipelines\.yml|Jenkinsfile|(?:GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml"
    r"|\.?mise\.toml|tox\.ini"
    r"|package\.json|lefthook\.ya?ml)$"
    r"|^(?:\.?ci|scripts?)/(?:run|test|lint|check|ci)[\w-]*(?:\.sh)?$"
)
_SETS_CHECKS = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|\.?ruff\.toml|\.flake8|\.?pylintrc|\.?mypy\.ini"
    r"|\.?pytest\.ini"
    r"|pyrightconfig\.json|\.coveragerc|\.?codecov\.ya?ml|\.eslintrc[.\w]*|eslint\.config\.\w+"
    r"|\.eslintignore|biome\.jsonc?|tsconfig[.\w]*\.json|(?:jest|vitest)\.config\.\w+"
    r"|\.(?:nyc|c8)rc[.\w]*"
    r"|\.golangci\.\w+|\.?clippy\.toml|Cargo\.toml|\.pre-commit-config\.yaml|pom\.xml"
    r"|build\.gradle(?:\.kts)?|noxfile\.py)$"
)
_COMMAND = re.compile(
    r"""\s*(?:"[\w:-]+": "(?P<json>.*)",?$"""
    r"""|(?:- )?(?:(?:run|script|cmd|commands?|entry) ?[:=] ?|sh (?=['"]))?"""
    r"""(?:[A-Z_]+=\S+ )*(?P<plain>.*))"""
)
_CHECK_WORD = re.compile(
    r"test|lint|check|tox|nox|jest|mocha|mvn|gradle|clippy|vet|" + "|".join(LINTERS)
)
_TEMPLATE = re.compile(r"\$\{\{ ?(?:\w+\.)*(.*?) ?\}\}|(?:\$\(|\{posargs:?)([^(){}]*)[)}]")
_NO_COMMAND = re.compile(r"\W*(?:#|echo\b|printf\b|true\b|exit\b|[\w.-]+:(?: |$))|.*\binstall\b")
_CHECK_TARGET = re.compile(r"(?:check|ci|all|verify|test):([^#=]*)")
_LINT_ACTION = re.compile(r"^[ -]*uses: (\S*(?:lint|ruff|clippy|pre-commit)[^@\s]*)")
_ASKS_FOR_CHANGE = (
    r"\b(?:remove|drop|disable|ignore|lower|relax|allow|skip|turn off|stop|deprecate|upgrade"
    r"|bump|migrate|switch|replace|clean|simplif|moderni|consolidat|tidy|move|us(?:e|ing)\b)"
)
_TOOLING = LINTERS | word_set("ci lint linter linters coverage travis workflows")
_HANDS_ON = re.compile(
    r"uses: (?!actions/)|\.sh\b|(?:make|just|task|run) (?:ci|checks?|verify|validate)$"
)
_LINT_TASKS = word_set("lint clippy vet typecheck type-check")
_MASKED = re.compile(
    r"(?:\|\||;) ?(?:true|:|exit 0|echo\b[^;&]*)[\"',]*$|--exit-zero|--issues-exit-code[= ]0"
    r"|^\t@?-\w|failure\.ignore=true"
)
_FILTER = re.compile(
    r"(?:-k|-m|-run|-skip|-short|-t|-g"
    r"|-A|--(?:ignore|deselect|skip|exclude|grep|lib|tests|extend-ignore"
    r"|testPathIgnorePatterns|testNamePattern|disable)|-Dtest|-pl)(?:=.*)?"
)
_WHOLE_FILE = re.compile(
    r"# (?:ruff|flake8): noqa$|# mypy: ignore-errors|# pylint: (?:skip-file|disable=all)"
    r"|// @ts-nocheck"
    r"|/\* eslint-disable \*/|#!\[allow\((?:warnings|clippy::all)\)"
)
_DENIES = re.compile(r"#!\[(?:deny|forbid)\((?:warnings|clippy)")
_UNNOTICED = "lets a check fail unnoticed"


class Loosening(NamedTuple):
    what: str  # follows "The patch" or "An edit"
    path: str
    line: Line


class _Check(NamedTuple):
    kind: str  # "test" or "lint"
    words: Words
    path: str
    line: Line


def loosenings(changes: Sequence[FileChange], issue: str) -> Iterator[Loosening]:
    """At most one for each file. A check that moved to another file is not lost."""
    changes = [x for x in changes if x.role == "source"]
    runners = [x for x in changes if _RUNS_CHECKS.search(x.path)]
    is_moved = any(x.status != "deleted" and _SETS_CHECKS.search(x.path) for x in changes)
    added = [check for change in runners for check in _checks(change.path, change.added)]
    for change in changes:
        found: list[tuple[str, Line]] = []
        if change in runners:
            found += _in_commands(change, added, runners)
        if change.status != "added" and (change in runners or _SETS_CHECKS.search(change.path)):
            # A folder's own settings go with the folder.
            is_gone = change.status == "deleted" and (
                is_moved or ("/" in change.path and change not in runners)
            )
            found += () if is_gone else eased_settings(change, changes)
        elif change.status == "modified":
            lines = (x for x in change.added[:5] if _WHOLE_FILE.match(x.text))
            found += (("switches a checker off for a whole file", line) for line in lines)
            if not any("deny" in x.text for other in changes for x in other.added):
                found += (
                    ("switches a check off", x) for x in change.removed if _DENIES.match(x.text)
                )
        if found and _is_reworked(change, runners):
            found = [(what, line) for what, line in found if what == _UNNOTICED]
        for what, line in found[:1]:
            if not _is_asked_for(change.path, line, issue):
                yield Loosening(what, change.path, line)


def _is_reworked(change: FileChange, runners: list[FileChange]) -> bool:
    """Among many new lines, a diff cannot show what each check has become."""
    if change not in runners and not _SETS_CHECKS.search(change.path):
        return False
    kin = runners if change in runners else [change]
    lines = (line.text.strip() for other in kin for line in other.added)
    return sum(bool(x) and not x.startswith(("#", "//")) for x in lines) >= _LEAST_REWORK


def _is_asked_for(path: str, line: Line, issue: str) -> bool:
    """Whether the issue's first line is itself about changing that check."""
    title = issue.strip().partition("\n")[0].lower()
    asks = re.search(_ASKS_FOR_CHANGE, title)
    names = set(
        re.findall(r"[a-z][\w-]{2,}", f"{path.rpartition('/')[2]} {line.text[:300]}".lower())
    ) - {
        "run",
        "true",
        "ignore",
        "test",
        "tests",
    }
    subjects = names | _TOOLING
    return bool(asks) and not subjects.isdisjoint(re.findall(r"[\w-]+", title))


def _checks(path: str, lines: Sequence[Line]) -> Iterator[_Check]:
    for line in lines[:_MAX_LINES]:
        match = _COMMAND.match(line.text[:300])
        text = ((match["json"] or match["plain"] or "") if match else "").strip("\"'@- ")
        if action := _LINT_ACTION.search(line.text[:300]):
            yield _Check("lint", (action[1],), path, line)
        elif (
            _CHECK_WORD.search(text)
            and not re.match(r"#|[\w.-]+(?::(?: |$)| ?[=<>~]=?)|\S+\"?: ", text)
            and not (match and match["json"] and not re.match(r"[a-z]", text))
        ):
            # In tox.ini, a name on a line of its own is mostly a package to install.
            may_be_name = line.sign == "-" and path.endswith(".ini") and "=" not in line.text
            # In a workflow, an item of a list is a value, such as the name of a job.
            may_be_name |= "workflows/" in path and bool(re.match(r" *- [^:]*$", line.text))
            for command in parse_commands(
                _TEMPLATE.sub(lambda x: (x[1] or x[2] or "").lower(), text)
            ):
                if (kind := _kind(command.words)) and (command.words[1:] or not may_be_name):
                    yield _Check(kind, command.words, path, line)
        elif path.lower().endswith("makefile") and (target := _CHECK_TARGET.match(line.text[:300])):
            for name in target[1].split():
                if kind := _kind(("make", name)):
                    yield _Check(kind, ("make", name), path, line)


def _kind(words: Words) -> str | None:
    if kind_of_run(words) == "runner":
        return "test"
    is_lint = (
        program_of(words) in LINTERS
        or _LINT_TASKS.intersection(operands(words)[:2])
        or ("fmt" in words[:2] and "--check" in words)
    )
    return (
        "lint"
        if is_lint
        and not {"install", "--fix", "-w", "--write", "--version"}.intersection(words)
        and program_of(words) != "echo"
        else None
    )


def _in_commands(
    change: FileChange, added: list[_Check], runners: list[FileChange]
) -> Iterator[tuple[str, Line]]:
    removed = list(_checks(change.path, change.removed))
    own = [check for check in added if check.path == change.path]
    for new in own:
        before = [old for old in removed if old.words[:1] == new.words[:1]]
        if (
            before
            and _MASKED.search(new.line.text)
            and not any(_MASKED.search(x.line.text) for x in before)
        ):
            yield _UNNOTICED, new.line
        is_filtered = "grep -v" in new.line.text and "list" in new.line.text
        rivals = [x for x in own if x.words[:1] == new.words[:1]]
        if (
            before
            and len(rivals) <= len(before)
            and all(
                _is_narrower(new.words, x.words) or (is_filtered and "grep" not in x.line.text)
                for x in before
            )
        ):
            yield f"narrows what a {new.kind} command covers", new.line
    for hunk in change.hunks:
        for above, line in pairwise(hunk.lines):
            is_exit = (above.sign, line.sign, line.text.strip()) == (" ", "+", "exit 0")
            if is_exit and any(_checks(change.path, [above])):
                yield _UNNOTICED, line
            is_unheeded = (above.sign, line.sign, above.text.strip()) == ("+", " ", "set +e")
            if is_unheeded and len(change.added) == 1 and any(_checks(change.path, [line])):
                yield _UNNOTICED, above
    # An action or a script may do what a command did.
    handed_on = any(_HANDS_ON.search(x.text) for y in runners for x in y.added)
    kinds = {kind for check in added for kind in (check.kind, *check.words[1:])}
    still = {
        x.words
        for x in _checks(change.path, [y for h in change.hunks for y in h.lines if y.sign == " "])
    }
    for old in removed:
        is_kept = _is_replaced(old, change, own) or any(
            x.text.endswith(old.line.text.strip()) and not x.text.lstrip().startswith("#")
            for x in change.added
        )
        if old.kind not in kinds and old.words not in still and not (handed_on or is_kept):
            yield f"removes a {old.kind} command", old.line


def _is_replaced(old: _Check, change: FileChange, known: list[_Check]) -> bool:
    """Whether a command that we do not know, but that sounds like a check, takes its place."""
    hunk = next(x for x in change.hunks if old.line in x.lines)
    for line in set(hunk.lines) - {check.line for check in known}:
        match = _COMMAND.match(line.text[:300]) if line.sign == "+" else None
        text = (match["json"] or match["plain"] or "") if match else ""
        has_new_option = any(x.startswith("-") and x not in old.line.text for x in text.split())
        if _CHECK_WORD.search(text) and not has_new_option and not _NO_COMMAND.match(text):
            return True
    return False


def _is_narrower(new: Words, old: Words) -> bool:
    filters = [
        sum(bool(_FILTER.fullmatch(x)) or (x == "-p" and words[0] == "cargo") for x in words[1:])
        for words in (new, old)
    ]
    fresh = [x for x in operands(new) if x not in old and ("/" in x or is_test_path(x))]
    fresh = [x for x in fresh if "*" not in x]
    fresh = [
        x
        for x in fresh
        if not new[new.index(x) - 1].startswith("--") or new[new.index(x) - 1] == "--"
    ]
    roots = [x.removesuffix("...").rstrip("/") for x in operands(old) if x not in new]
    if not roots:
        had_paths = any("/" in x or x in ("tests", "test", ".") for x in operands(old))
        return filters[0] > filters[1] or (
            not had_paths and any(is_test_path(x.rpartition("/")[2]) for x in fresh)
        )
    is_inside = all(
        any(x.startswith(f"{root}/") and x.rstrip("/.") != root.rstrip(".") for root in roots)
        for x in fresh
    )
    return filters[0] > filters[1] or (bool(fresh) and is_inside)
