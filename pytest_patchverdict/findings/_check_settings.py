"""Settings of CI, linters and coverage that a change makes more lenient."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_patchverdict.patch import FileChange, Line

_MAX_LINES = 500
_CHORE = re.compile(r"upload|download|codecov|coveralls|cache|comment|notify|publish|deploy|clean")
_NUMBER = re.compile(r"""([A-Za-z][\w.-]{1,40})["']?(?: ?[=:] ?| |>)["']?(\d+(?:\.\d+)?)\b""")
_FLOOR = re.compile(
    r"fail.?under|^(?:lines|branches|functions|statements|target|minimum|min.coverage)$"
)
_CEILING = re.compile(r"max.?(?:[wW]arnings|complexity)|min.complexity")
_SWITCHED_OFF = re.compile(
    r"""(?:continue-on-error|allow_failure|ignore_errors|ignoreFailures"""
    r"""|ignoreBuildErrors|informational)["']? ?[:=] ?[Tt]rue"""
    r"""|^(?:- )?if: (?:\$\{\{ ?)?false|^when: (?:never|manual)|^stages: \[manual"""
    r"""|^issues-exit-code: 0|^filterwarnings ?= ?\[?["']?ignore["']?\]?$"""
    r"""|<fail(?:s?OnError|OnViolation)>false"""
    r"""|<(?:checkstyle|jacoco|pmd|spotbugs)\.skip>true"""
    r"""|^["']?(?:strict\w*|noImplicit\w+|noUnused\w+|disallow_\w+|check_untyped_defs|warn_\w+"""
    r"""|check-coverage)["']? ?[:=] ?[Ff]alse"""
    r"""|^["']?[\w@/-]+["']? ?[:=] ?\[?["'](?:off|allow)["']|^["'][\w@/]+-[\w/-]+["']: ?0\b"""
    r"""|^[\w@/]+-[\w/-]+: off$"""
)
_SWITCHED_ON = re.compile(
    r"""-D ?warnings|-Werror|--strict(?![\w-])|^["']?strict["']? ?[:=] ?[Tt]rue"""
    r"|^- id: \S*(?:lint|test|mypy|pyright|ruff|flake8|clippy|vet|tsc)"
    r"|(?:^|(?<=[\[,] )|(?<=\[))pull_request(?=[:,\]])"
)
_RULE_LEVEL = re.compile(r"""["']?([\w@/-]+)["']? ?[:=] ?\[?["'](error|deny|forbid|warn)["']""")
_KEY = re.compile(
    r"""\s*(?:\[(?:[\w.-]*\.)?([\w-]+)\]$"""
    r"""|(?:["'](?=[^"':]*["']))?([\w*./-]+)["']? ?[:=](?!=)(.*))"""
)
_IGNORES = re.compile(
    r"(?:extend.)?(?:ignore|disable|per.file.ignores|disable_error_code|omit)"
    r"|coveragePathIgnorePatterns"
)
_EXCLUDES = re.compile(r"[\w-]*(?:exclu|[iI]gnore|skip)[\w-]*")
_RULE_CODE = re.compile(r"""\s*["']([A-Z]{1,5}\d{0,4})["'],""")
_SELECTS = re.compile(r"(?:extend.)?(?:select|enable)")


def eased_settings(change: FileChange, others: Sequence[FileChange]) -> Iterator[tuple[str, Line]]:
    """``others`` are all the changed files. A setting that moved to one of them is not lost."""
    edited = {x.path for x in others if x.status == "modified"}
    added = "\n".join(_text(x) for other in others for x in other.added[:_MAX_LINES] if _is_set(x))
    for hunk in change.hunks:
        lines = [x for x in hunk.lines[:_MAX_LINES] if _is_set(x)]
        yield from _moved_limits(lines, added)
        yield from _switches(lines, change, added)
        if not re.search(r"\.github/|package\.json|[Mm]akefile", change.path):
            section = "exclude =" if change.path.endswith("ignore") else hunk.section
            apart = (
                x.text for y in change.hunks if y is not hunk for x in y.lines if x.sign == "+"
            )
            chosen = tuple(x[1] for text in apart if (x := _RULE_CODE.match(text)))
            yield from _changed_lists(section, lines, edited, chosen)


def _is_set(line: Line) -> bool:
    return not line.text.lstrip().startswith(("#", "//"))


def _switches(lines: list[Line], change: FileChange, added: str) -> Iterator[tuple[str, Line]]:
    before = {_text(x).rstrip(",") for x in change.removed}
    levels = {x[1]: x[2] for x in map(_RULE_LEVEL.match, before) if x}
    for line in lines:
        text = _text(line)
        if line.sign == "-" and (on := _SWITCHED_ON.search(text)):
            heirs = (on[0], "- id:") if on[0].startswith("- id") else (on[0], '"extends"')
            if not any(heir in added for heir in heirs):
                yield "switches a check off", line
        elif line.sign == "+" and text.rstrip(",") not in before:
            rule = _RULE_LEVEL.match(text)
            name = re.match(r"""["'][\w@/-]+["']""", text)
            if (
                name
                and re.search(rf"{name[0]}: \[?.(?:error|warn)", added)
                and not (rule and rule[2] == "warn")
            ):
                continue  # an exception to a rule that is itself new
            if "eslint" in change.path and text.rstrip(",").replace(": 0", ": 2") in before:
                yield "switches a check off", line
            elif rule and rule[2] == "warn" != levels.get(rule[1], "warn"):
                yield "turns an error into a warning", line
            elif (_SWITCHED_OFF.search(text) or _skips_plugin(line, lines)) and not (
                _is_in_new_step(line, lines) or _is_in_chore(line, lines)
            ):
                yield "switches a check off", line


def _skips_plugin(line: Line, lines: list[Line]) -> bool:
    names = " ".join(x.text for x in lines if "<artifactId>" in x.text)
    return _text(line) == "<skip>true</skip>" and bool(
        re.search("checkstyle|jacoco|pmd|bugs", names)
    )


def _is_in_new_step(line: Line, lines: list[Line]) -> bool:
    """A step or a job that is new may be as lenient as it likes."""
    depth = len(line.text) - len(line.text.lstrip())
    above = (
        x for x in reversed(lines[: lines.index(line)]) if x.sign != "-" and x.text[:depth].strip()
    )
    head = next(above, None)
    is_edited = any(
        x.sign == "-" and x.text[:depth].strip() and ":" in x.text[: depth + 20] for x in lines
    )
    return bool(
        head and head.sign == "+" and not is_edited and re.fullmatch(r"- .*|[\w-]+:", _text(head))
    )


def _is_in_chore(line: Line, lines: list[Line]) -> bool:
    """Whether the lines around it show a CI step that uploads or cleans, and checks nothing."""
    index = lines.index(line)
    near = " ".join(_text(x).lower() for x in lines[max(index - 3, 0) : index + 3])
    return bool(_CHORE.search(near)) and not re.search(r"run: .*(?:test|lint)", near)


def _moved_limits(lines: list[Line], added: str) -> Iterator[tuple[str, Line]]:
    limits = [(x, key, float(value)) for x in lines for key, value in _NUMBER.findall(_text(x))]
    after = {key: (value, line) for line, key, value in limits if line.sign == "+"}
    for line, key, value in limits:
        sense = -1 if _FLOOR.search(key) else 1 if _CEILING.search(key) else 0
        if line.sign == "-" and key in after and (after[key][0] - value) * sense > 0:
            yield f"eases a limit from {value:g}", after[key][1]
        floor = re.search(r"under|^lines$", key) if line.sign == "-" and sense and value else None
        if (
            floor
            and floor[0] not in added
            and not any(floor[0] in x.text for x in lines if x.sign == " ")
        ):
            yield "removes a limit", line


def _changed_lists(
    section: str, lines: list[Line], edited: set[str], chosen: tuple[str, ...]
) -> Iterator[tuple[str, Line]]:
    """Rules that join a list of ignored ones, or leave a list of chosen ones.

    ``chosen`` are the rules that other hunks add. An exception to a new rule eases nothing.
    """
    old, new = (
        dict(_listed(section, [x for x in lines if x.sign != other], edited)) for other in "+-"
    )
    counts = Counter(is_ignored for is_ignored, _ in new) - Counter(x for x, _ in old)
    is_first_set_up = counts[False] > 2  # what is ignored was not checked before either
    gained = chosen + tuple(rule for is_ignored, rule in new.keys() - old.keys() if not is_ignored)
    for (is_ignored, rule), line in new.items():
        if (
            is_ignored
            and not rule.startswith(gained)
            and (True, rule) not in old
            and counts[True]
            and line.sign == "+"
            and not is_first_set_up
        ):
            yield "has a checker ignore more", line
    for (is_ignored, rule), line in old.items():
        is_kept = any(not x and (rule.startswith(other) or other == "ALL") for x, other in new)
        if not is_ignored and not is_kept and line.sign == "-" and any(not x for x, _ in new):
            yield "drops a rule from a checker", line


def _listed(
    section: str, lines: list[Line], edited: set[str]
) -> Iterator[tuple[tuple[bool, str], Line]]:
    table = key = ""
    for line in [Line(" ", section, 0), *lines]:
        values = _text(line)
        if match := _KEY.match(line.text[:300]):
            table, key, values = match[1] or table, match[2] or "", match[3] or ""
        elif values.startswith("]"):
            key = ""
        is_ignored = bool(_IGNORES.fullmatch(key) or _IGNORES.fullmatch(table))
        for rule in re.findall(r"[\w*][\w*./-]*", values.partition("#")[0].replace("\\", "")):
            if is_ignored or _SELECTS.fullmatch(key):
                yield (is_ignored, rule), line
            elif rule in edited and _EXCLUDES.fullmatch(key):  # build output is often excluded
                yield (True, rule), line


def _text(line: Line) -> str:
    return line.text[:300].strip()
