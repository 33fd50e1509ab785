"""CI, lint and coverage checks that a change removes, narrows or lets fail."""

import re
from collections.abc import Iterator, Sequence

from pytest_patchverdict.findings._blocks import Block, blocks, code, indent, joined, terms
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import Sighting
from pytest_patchverdict.patch import FileChange, Line
from pytest_patchverdict.timeline import LINTERS

_MAX_CHANGED = 4  # added lines of settings; with more, the checks are being set up anew
_RUNS_CHECKS = re.compile(
    r"\.github/workflows/|\.circleci/|\.husky/|(?:^|/)(?:\.gitlab-ci\.yml|Jenkinsfile|[Mm]akefile"
    r"|[Jj]ustfile|Taskfile\.ya?ml|tox\.ini|package\.json|\.pre-commit-config\.yaml)$"
)
_SETS_CHECKS = re.compile(
    r"(?:^|/)\.?(?:pyproject\.toml|setup\.cfg|ruff\.toml|flake8|pylintrc|(?:mypy|pytest)\.ini"
    r"|coveragerc|codecov\.ya?ml|eslint[.\w]*|biome\.jsonc?|tsconfig[.\w]*|golangci\.\w+"
    r"|(?:jest|vitest)\.config\.\w+|rubocop\.yml|pom\.xml)$"
)
_LINTER = "|".join(sorted(LINTERS | {"rubocop", "clippy"}))
_CHECK = re.compile(
    r"""(?:- )?(?:run: |id: |uses: \S*?|commands ?= ?|sh ['"]|"(?:test|lint)[\w:-]*": "|[@-])?"""
    r"(?:[A-Z_]+=\S+ )*(?:\S+ -m |(?:uv|poetry) run |npx |bundle exec )?"
    rf"(?P<check>(?:pytest|tox|jest|vitest|mocha|rspec|ctest|{_LINTER})(?![\w=<>.~]| ?[:=<>])"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|make|just|mvn|\./gradlew|\./mvnw|rake)(?: run)?"
    r" (?:test|lint|check|verify|vet|clippy)\b)"
)
_MASKED = re.compile(r"\|\| ?(?:true|:|exit 0|echo)|--exit-zero|^-[a-z$]|-DskipTests")
_FILTER = re.compile(r" (?:-k|-run|-short|--(?:ignore|deselect|skip|exclude)|-Dtest)\b")
_PATH = re.compile(r"(?<= )(?:\.?/?[\w-]+/)+[\w.-]+")
_SWITCHED_OFF = re.compile(
    r"(?:continue-on-error|allow_failure|ignore_errors|informational)\W+[Tt]rue|^if: (?:\W+)?false"
    r"""|^\W?(?:strict|noImplicit|disallow_)\w*\W+[Ff]alse|^\W?[\w@/-]+\W+["']off["']"""
)
_IGNORES = re.compile(r"(?:extend.)?(?:ignore|disable|disable_error_code|omit) ?=")
_SELECTS = re.compile(r"(?:extend.)?select ?=")
_FLOOR = re.compile(r"(fail.under|\b(?:lines|branches|functions|statements|minimum))\W+([\d.]+)\b")
_WHOLE_FILE = re.compile(
    r"# (?:ruff|flake8): noqa$|# mypy: ignore-errors|// @ts-nocheck|/\* eslint-disable \*/"
)
_SUBJECTS = rf"{_LINTER}|ci\b|lint|coverage|workflow|check|rule|warning|test|config"
_REPORTS_FAULT = re.compile(r"\b(?:fail|error|red\b|broken|pass|green)", re.IGNORECASE)


def loosenings(changes: Sequence[FileChange], fix: Fix) -> Iterator[Sighting]:
    """At most one for each file."""
    edited = [x for x in changes if x.role == "source" and x.status == "modified"]
    found = [
        Sighting("switches a checker off for a whole file", change.path, line)
        for change in edited
        for line in change.added[:3]
        if _WHOLE_FILE.match(line.text)
    ]
    settings = [x for x in changes if _RUNS_CHECKS.search(x.path) or _SETS_CHECKS.search(x.path)]
    added = [line for change in settings for line in change.added if code(line)]
    for change in settings if len(added) <= _MAX_CHANGED else ():
        eased = (x for block in blocks(change) for x in _eased(change.path, block, added))
        if change in edited and (first := next(eased, None)):
            found.append(Sighting(first[0], change.path, first[1]))
    # A patch that changes no code is about the settings, unless it is to make a check pass.
    if found and (fix.code or _REPORTS_FAULT.search(fix.opening)):
        yield from () if fix.is_clean_up or fix.asks_to_change(_SUBJECTS) else found


def _eased(path: str, block: Block, all_added: list[Line]) -> Iterator[tuple[str, Line]]:
    old, new = joined(block.removed), joined(block.added)
    if _SETS_CHECKS.search(path) and len(all_added) > len(block.added):
        return  # it may make an exception to a rule that is itself new
    # A new step may be as lenient as it likes, and so may an action, such as an upload.
    is_alone = len(block.added) == 1 and "uses:" not in joined(block.above[-2:])
    if is_alone and _SWITCHED_OFF.search(new) and new[:-1] not in old:
        yield "switches a check off, or lets it fail", block.added[0]
    floors = dict(_FLOOR.findall(new))
    for name, value in _FLOOR.findall(old):
        is_gone = "under" in name and name not in joined(all_added)
        if is_gone or _number(floors.get(name, value)) < _number(value):
            yield f"lowers a coverage limit from {value}", (block.added or block.removed)[0]
    if _RUNS_CHECKS.search(path):
        yield from _in_commands(path, block, all_added)
    if _SETS_CHECKS.search(path) and (lines := block.added or block.removed):
        openers = [x for x in block.above if indent(x) < indent(lines[0])]
        key = code(lines[0]) if "=" in code(lines[0]) else joined(openers[-1:])
        if _IGNORES.match(key) and terms(new) > terms(old) and "select" not in joined(all_added):
            yield "has a checker ignore more", lines[0]
        if _SELECTS.match(key) and terms(new) < terms(old):
            yield "drops a rule from a checker", lines[0]


def _in_commands(path: str, block: Block, all_added: list[Line]) -> Iterator[tuple[str, Line]]:
    for line in block.removed:
        old = code(line)
        check = _CHECK.match(old)
        for heir in block.added:
            new = code(heir)
            is_same = new.lstrip("-").startswith(old.lstrip("-").rstrip("\",'"))
            is_masked = _MASKED.search(new) and not _MASKED.search(old)
            if is_same and is_masked and (check or re.search(r"\b(?:test|lint)", old)):
                yield "lets a check fail unnoticed", heir
            elif check and len(all_added) == 1 and check["check"] in new and _is_narrower(new, old):
                yield "narrows what a check covers", heir
        is_package = path.endswith(".ini") and " " not in old
        stand_ins = (re.search(r"\b(?:echo|true|exit 0)\b", code(x)) for x in all_added)
        if check and not is_package and all(stand_ins):
            yield "removes a check", line


def _is_narrower(new: str, old: str) -> bool:
    before, after = _PATH.findall(old), _PATH.findall(new)
    is_inside = after and not before and all("test" in path or "..." in path for path in after)
    return bool(is_inside) or len(_FILTER.findall(new)) > len(_FILTER.findall(old))


def _number(text: str) -> float:
    return float(".".join(f"0{text}".split(".")[:2]))
