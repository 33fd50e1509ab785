"""The entry point. It adds options, and loads the rest only when one of them is given."""

import pytest

# Each option's placeholder, type and help. The same names, as pv_*, can stand in the ini section.
OPTIONS: dict[str, tuple[str, type, str]] = {
    "provider": (
        "NAME",
        str,
        "offline (default), mock, typesafe, zen, codiv, openrouter, systemone or chat",
    ),
    "cases": ("PATH", str, "case file or folder (default: cases/, else the demonstration cases)"),
    "subset": ("NAME", str, "dev, full (or test), zen or all (default)"),
    "arms": (
        "LIST",
        str,
        "comma list of code, one_call, staged, evidence, informed, consensus and replay",
    ),
    "limit": ("N", int, "only the first N cases by id"),
    "repeat": ("N", int, "this pass's number (default: the next free one)"),
    "campaign": ("NAME", str, "a name that ties invocations together"),
    "plan": ("", bool, "print the requests, minutes and list price, and send nothing"),
    "resume": ("", bool, "continue the latest partial pass with these settings"),
    "model": ("ID", str, "the model to ask"),
    "base_url": ("URL", str, "the server's address"),
    "key_file": ("FILE", str, "a file that holds the API key"),
    "max_calls": ("N", int, "stop after N requests, retries included"),
    "max_usd": ("USD", float, "stop before spending more than this (default: 0)"),
    "min_interval": ("SECONDS", float, "the least time between two requests on the route"),
    "lock": ("FILE", str, "the lock that all processes on the route share"),
    "concurrency": ("N", int, "requests in flight at once, without workers (default: 1)"),
    "results_dir": ("DIR", str, "where result files go (default: results/)"),
    "reports_dir": ("DIR", str, "where summaries go (default: reports/)"),
    "calibration": ("FILE", str, "a file from `patchverdict calibrate`"),
    "weights": ("FILE", str, "a file from `patchverdict train`"),
    "base_rate": ("SHARE", float, "the share of runs that this agent usually resolves"),
    "reveal_tests": ("", bool, "tell the informed arm which files the hidden tests cover"),
    "checkouts": ("DIR", str, "for replay: a folder of git repositories named owner__name"),
    "python": ("PATH", str, "for replay: the project's interpreter"),
    "test_command": ("COMMAND", str, "for replay: a runner other than pytest"),
    "sandbox": ("COMMAND", str, "for replay: bwrap (default), a wrapper command, or none"),
    "proposals": ("DIR", str, "review a folder of proposal fixtures in place of cases"),
    "threshold": ("SHARE", float, "for proposals: the confidence that permits (default: 0.8)"),
    "gate": ("LEVEL", str, "reject: a rejected case fails; review: anything not accepted fails"),
    "min_auroc": ("AUROC", float, "fail when the deciding arm falls below this"),
}


def flag(name: str) -> str:
    return f"--pv-{name.replace('_', '-')}"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("patchverdict", "Patch Verdict: judge coding agents' patches")
    for name, (placeholder, kind, purpose) in OPTIONS.items():
        if kind is bool:
            group.addoption(flag(name), action="store_true", default=None, help=purpose)
        else:
            group.addoption(flag(name), metavar=placeholder, type=kind, help=purpose)
        ini_type = "string" if kind is str else kind.__name__
        parser.addini(f"pv_{name}", f"default for {flag(name)}", ini_type, None)  # type: ignore[arg-type]


def pytest_configure(config: pytest.Config) -> None:
    if any(config.getoption(f"pv_{name}") is not None for name in OPTIONS):
        from pytest_patchverdict.plugin._start import start

        start(config)
