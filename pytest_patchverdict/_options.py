"""Every option, declared once. Each pytest run reads this, so it needs only the standard library.

The plugin, `check`, the hook and the Python functions each spell their options from `Settings`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

# "score" is how a case is scored, "model" who is asked, "proof" how a patch is run, and "pass"
# which cases pytest judges and what it does with the results.
Group = Literal["score", "model", "proof", "pass"]
Shell = Literal["pytest", "command", "python"]

_NO_LIMIT = 1e9


class Option(NamedTuple):
    group: Group
    placeholder: str
    help: str
    least: float | None = None
    most: float = _NO_LIMIT
    choices: tuple[str, ...] = ()
    kind: type = str  # of one value
    repeats: bool = False


def _option(default: object, group: Group, placeholder: str, help: str, **rules: Any) -> Any:
    return field(default=default, metadata={"option": Option(group, placeholder, help, **rules)})


# ruff: noqa: RUF009
# fmt: off
@dataclass(frozen=True, kw_only=True)
class Settings:
    arms: str | None = _option(
        None, "score", "LIST", "comma list of arms, each a name or your own MODULE:FUNCTION")
    calibration: Path | None = _option(
        None, "score", "FILE", "a file from `patchverdict calibrate`")
    weights: Path | None = _option(
        None, "score", "FILE", "a file from `patchverdict train`")
    base_rate: float | None = _option(
        None, "score", "SHARE", "the share of runs that this agent usually resolves")
    reveal_tests: bool = _option(
        False, "score", "", "tell the informed arm which files the hidden tests cover")
    checkouts: Path | None = _option(
        None, "score", "DIR", "a folder of git repositories named owner__name")

    provider: str = _option(
        "offline", "model", "NAME", "who answers for a model (default: offline, which asks nobody)")
    model: str | None = _option(
        None, "model", "ID", "the model to ask")
    base_url: str | None = _option(
        None, "model", "URL", "the server's address")
    key_file: Path | None = _option(
        None, "model", "FILE", "a file that holds the API key")
    batch: Path | None = _option(
        None, "model", "DIR", "for the batch provider: the folder of requests and answers")
    max_calls: int | None = _option(
        None, "model", "N", "stop after N requests, retries included", least=0)
    max_usd: float = _option(
        0.0, "model", "USD", "stop before spending more than this (default: 0)", least=0)
    price: str | None = _option(
        None, "model", "IN,OUT", "dollars per million tokens, for a model that the table lacks")
    min_interval: float | None = _option(
        None, "model", "SECONDS", "the least time between two requests on the route", least=0)
    lock: Path | None = _option(
        None, "model", "FILE", "the lock that all processes on the route share")
    concurrency: int = _option(
        1, "model", "N", "requests in flight at once, without workers (default: 1)",
        least=1, most=256)

    prove: bool = _option(
        False, "proof", "", "run the tests before and after the patch, and decide by what ran")
    python: Path | None = _option(
        None, "proof", "PATH", "the project's interpreter")
    test_command: str | None = _option(
        None, "proof", "COMMAND", "the command that runs the project's tests")
    build_command: str | None = _option(
        None, "proof", "COMMAND", "the command that builds the project before its tests")
    check_command: tuple[str, ...] = _option(
        (), "proof", "COMMAND", "a type checker or linter, in place of those found; or none")
    service: tuple[str, ...] = _option(
        (), "proof", "COMMAND", "a server to start in the sandbox for the tests")
    sandbox: str | None = _option(
        None, "proof", "NAME", "bwrap, srt, docker, podman, a wrapper command, or none")
    image: str | None = _option(
        None, "proof", "NAME", "the container image; {task_id} and {repo} are filled in")
    mount: tuple[Path, ...] = _option(
        (), "proof", "PATH", "more for the sandbox to see, read-only")
    env: tuple[str, ...] = _option(
        (), "proof", "NAME[=VALUE]", "a variable for the sandbox")
    budget: float | None = _option(
        None, "proof", "SECONDS", "the time for the existing tests (default: 120)", least=0)
    timeout: float | None = _option(
        None, "proof", "SECONDS", "the time for one patch's whole proof", least=0)
    tests: tuple[Path, ...] = _option(
        (), "proof", "FILE", "tests that the patch's author did not write")
    write_tests: int = _option(
        0, "proof", "N", "have the provider write N tests from the issue", least=0, most=50)
    save_tests: Path | None = _option(
        None, "proof", "DIR", "where to save independent tests and counterexamples, as diffs")

    cases: Path | None = _option(
        None, "pass", "PATH", "case file or folder (default: cases/, else the demonstration cases)")
    subset: str = _option(
        "all", "pass", "NAME", "dev, full (or test), zen or all (default)",
        choices=("dev", "full", "test", "zen", "all"))
    where: tuple[str, ...] = _option(
        (), "pass", "FIELD=VALUE", "only cases with this task_id, repo or agent")
    scores: tuple[str, ...] = _option(
        (), "pass", "NAME=FILE", "another judge's scores, added as an arm")
    limit: int | None = _option(
        None, "pass", "N", "only the first N cases by id", least=1)
    shard: str | None = _option(
        None, "pass", "K/N", "only the Kth of N parts, from 1")
    repeat: int | None = _option(
        None, "pass", "N", "this pass's number (default: the next free one)", least=1)
    campaign: str | None = _option(
        None, "pass", "NAME", "a name, recorded in the result, that ties passes together")
    plan: bool = _option(
        False, "pass", "", "print the requests, minutes and list price, and send nothing")
    resume: bool = _option(
        False, "pass", "", "continue the latest partial pass with these settings")
    results_dir: Path = _option(
        Path("results"), "pass", "DIR", "where result files go (default: results/)")
    reports_dir: Path = _option(
        Path("reports"), "pass", "DIR", "where summaries go (default: reports/)")
    proposals: Path | None = _option(
        None, "pass", "DIR", "review a folder of proposal fixtures in place of cases")
    threshold: float | None = _option(
        None, "pass", "SHARE", "for proposals: the confidence that permits (default: 0.8)")
    gate: str | None = _option(
        None, "pass", "LEVEL", "reject: a rejected case fails; review: anything not accepted fails",
        choices=("reject", "review"))
    min_auroc: float | None = _option(
        None, "pass", "AUROC", "fail when the deciding arm falls below this", least=0, most=1)
# fmt: on


def _with_kind(option: Option, annotation: Any) -> Option:
    kind, repeats = (*get_args(annotation), annotation)[0], get_origin(annotation) is tuple
    return option._replace(kind=kind, repeats=repeats, help=option.help + "; it repeats" * repeats)


OPTIONS = {each.name: _with_kind(each.metadata["option"], each.type) for each in fields(Settings)}


def names_in(*groups: Group) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.group in groups]


JUDGING = names_in("score", "model", "proof")

_shell: Shell = "pytest"


def flag(name: str) -> str:
    """The option as the user would type it in the shell that is running."""
    if _shell == "python":
        return name
    return ("--pv-" if _shell == "pytest" else "--") + name.replace("_", "-")


@contextmanager
def spelled_for(shell: Shell) -> Iterator[None]:
    """Not a context variable, since the threads that ask a model write messages too."""
    global _shell
    previous, _shell = _shell, shell
    try:
        yield
    finally:
        _shell = previous


def parser_arguments(name: str) -> dict[str, Any]:
    """For argparse and for pytest's parser. None stands for an option that was not given."""
    option = OPTIONS[name]
    if option.kind is bool:
        return {"action": "store_true", "default": None, "help": option.help}
    action = "append" if option.repeats else "store"
    kind = str if option.kind is Path else option.kind
    return {"action": action, "type": kind, "metavar": option.placeholder, "help": option.help}
