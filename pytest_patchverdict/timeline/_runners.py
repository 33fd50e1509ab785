"""Tells a command that runs tests from one that mentions, installs or lists them."""

import re
from typing import Literal

from pytest_patchverdict._text import word_set
from pytest_patchverdict.patch import CODE_SUFFIXES, is_test_path, suffix
from pytest_patchverdict.timeline._words import (
    Words,
    operands,
    option_values,
    program_of,
    skip_options,
)

# A script is a test run only if it turns out to print a runner's summary.
Kind = Literal["runner", "test_file", "script"]

_RUNNERS = word_set(
    "pytest py.test pytest-3 unittest unittest2 nose nose2 nosetests trial doctest green "
    "jest vitest mocha _mocha jasmine ava tap gotestsum ginkgo rspec phpunit ctest"
)
_RUNNER_SCRIPT = re.compile(r"(?:^|/)(?:run[-_]?(?:all[-_])?tests?(?:\.\w+)?|test\.sh)$")
_RUNNER_IN_BIN = re.compile(r"(?:^|/)(?:bin|scripts?)/(?:doc)?test$")
_NO_RUN_OPTIONS = word_set(
    "--help -h --version --collect-only --collectonly --co --fixtures --fixtures-per-test "
    "--markers --setup-plan --setup-only --cache-show --listTests --showConfig --clearCache "
    "--init --list --list-tests -list --no-run --dry-run --test-dry-run --notest --listenvs "
    "--showconfig"
)
_NO_RUN_WORDS = {
    "pytest": {"-V"},
    "vitest": {"list", "init", "-v"},
    "jest": {"-v"},
    "mocha": {"-V", "init"},
    "go": {"-c", "-n"},
    "tox": {"-l", "-a", "-av", "-lv", "list", "config", "devenv"},
    "nox": {"-l"},
    "make": {"-n", "--just-print"},
    "gradle": {"-m"},
}
_ALIASES = {"mvnw": "mvn", "gradlew": "gradle", "gmake": "make", "py.test": "pytest"}
_TEST_TARGET = re.compile(r"(?:(?:unit|integration|e2e)[-_:]?|py|run[-_])?tests?(?:[-_:].*)?")
_NOT_TESTS = re.compile(
    r"lint|flake8|mypy|docs?\b|format|style|type|pre-commit|black|ruff|build|clean|deps|install"
)
_GRADLE_TASK = re.compile(r"(?:.*:)?(?:test|check|build|\w*Test|test\w*UnitTest)")
_INTERPRETERS = frozenset({"python", "node", "bash", "sh", "ts-node", "tsx", "ruby", "php"})
LINTERS = word_set(
    "ruff flake8 pylint mypy pyright black isort bandit pre-commit eslint prettier biome tsc "
    "oxlint golangci-lint staticcheck gofmt goimports rustfmt shellcheck"
)
# These show or move text, so a runner's summary in their output is an old one, or made up.
_UTILITIES = LINTERS | word_set(
    "cat head tail less more nl bat zcat grep egrep rg ag ack sed awk cut sort uniq tr wc jq yq "
    "tee diff cmp strings xxd od column echo printf print type ls tree find fd stat file du pwd cd "
    "pushd popd mkdir rmdir touch rm mv cp ln chmod tar unzip patch which whereis man sleep wait "
    "kill ps true false test [ { : set export source . exit read date git gh glab hg curl wget pip "
    "pip3 conda apt apt-get brew open goto create edit insert submit search_dir search_file "
    "find_file scroll_up scroll_down str_replace_editor Get-Content Select-String Write-Output"
)
_PACKAGE_OPTIONS = ("--prefix", "-C", "--cwd", "--dir", "--filter", "-F", "-w", "--workspace")


def kind_of_run(words: Words) -> Kind | None:
    program = program_of(words)
    program = _ALIASES.get(program, program)
    if any(word.partition("=")[0] in _NO_RUN_OPTIONS for word in words):
        return None
    if _NO_RUN_WORDS.get(program, set()).intersection(words[1:]):
        return None
    if program in _RUNNERS or _tool_runs_tests(program, words):
        return "runner"
    if program in _INTERPRETERS:
        script = skip_options(words[1:], ("-W", "-X", "-r", "--require"))
        if not script or "-c" in words[: -len(script)] or "-e" in words[: -len(script)]:
            return "script"
        return _kind_of_script(script)
    if program and ("/" in words[0] or suffix(program) in CODE_SUFFIXES):
        return None if words[0].startswith(("/bin/", "/usr/")) else _kind_of_script(words)
    return "script" if program in ("make", "just", "npm", "yarn", "pnpm", "rake") else None


def may_run_tests(words: Words) -> bool:
    """Whether a runner's summary in the command's output would mean that it ran tests."""
    only_lists = any(word.partition("=")[0] in _NO_RUN_OPTIONS for word in words)
    return (
        bool(words)
        and (program_of(words) not in _UTILITIES or words[:2] == ("git", "commit"))  # by its hook
        and not only_lists
        and "logs" not in words[1:3]
    )


def _kind_of_script(words: Words) -> Kind:
    path = words[0]
    name = path.rpartition("/")[2]
    if _RUNNER_SCRIPT.search(path) or _RUNNER_IN_BIN.search(path):
        return "runner"
    if name.removesuffix(".js") in _RUNNERS:
        return "runner"
    if name in ("manage.py", "setup.py", "django-admin.py") and "test" in words[1:3]:
        return "runner"
    in_test_folder = is_test_path(f"{path.rpartition('/')[0]}/file")
    return "test_file" if in_test_folder and is_test_path(name) else "script"


def _tool_runs_tests(program: str, words: Words) -> bool:
    match program:
        case "go" | "deno" | "dotnet" | "swift" | "mix" | "bazel" | "playwright":
            return operands(words, ("-C",))[:1] == ["test"]
        case "django" | "django-admin" | "react-scripts" | "ng":
            return operands(words)[:1] == ["test"]
        case "cargo":
            task = [word for word in operands(words) if not word.startswith("+")]
            return task[:1] in (["test"], ["t"]) or task[:2] == ["nextest", "run"]
        case "node":
            return "--test" in words
        case "tox" | "nox":
            chosen = ",".join(option_values(words, "-e", "-s", "--session"))
            return not all(_NOT_TESTS.search(name) for name in chosen.split(","))
        case "npm" | "yarn" | "pnpm" | "bun":
            return _script_runs_tests(operands(words, _PACKAGE_OPTIONS))
        case "make" | "just" | "task" | "rake":
            targets = operands(words, ("-C", "-f"))
            return any(target == "check" or _is_test_target(target) for target in targets)
        case "mvn" | "gradle":
            return _build_runs_tests(program, words)
    # A program named by its path is often the project's own, and "test" is only its input.
    is_tool = program not in _UTILITIES and program not in _INTERPRETERS and words[:1] == (program,)
    return is_tool and _names_a_test_task(operands(words))


def _names_a_test_task(arguments: list[str]) -> bool:
    """Whatever the task runner, its tests are started by `run test`, `test` or `test:unit`."""
    if arguments[:1] == ["run"]:
        return any(map(_is_test_task, arguments[1:2]))
    return arguments[:1] != ["tests"] and any(map(_is_test_task, arguments[:1]))


def _is_test_task(name: str) -> bool:
    return _is_test_target(name) and "." not in name and "/" not in name and "_" not in name


def _is_test_target(name: str) -> bool:
    return bool(_TEST_TARGET.fullmatch(name)) and not _NOT_TESTS.search(name)


def _script_runs_tests(arguments: list[str]) -> bool:
    if arguments[:1] == ["workspace"]:
        arguments = arguments[2:]
    if arguments[:1] in (["run"], ["run-script"]):
        arguments = arguments[1:]
    name = arguments[0] if arguments else ""
    return name == "t" or name in _RUNNERS or _is_test_target(name)


def _build_runs_tests(program: str, words: Words) -> bool:
    if program == "mvn":
        skipped = {"-DskipTests", "-Dmaven.test.skip"} & {x.removesuffix("=true") for x in words}
        goals = {"test", "verify", "integration-test", "package", "install", "surefire:test"}
        return not skipped and not goals.isdisjoint(operands(words, ("-pl", "-f", "-P")))
    excluded = option_values(words, "-x", "--exclude-task")
    tasks = operands(words, ("-x", "--exclude-task", "--tests", "-p"))
    return "test" not in excluded and any(_GRADLE_TASK.fullmatch(task) for task in tasks)
