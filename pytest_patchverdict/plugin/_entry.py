"""The entry point. It adds options, and loads the rest only when one of them is given."""

import pytest

from pytest_patchverdict._options import OPTIONS, flag, parser_arguments

_INI_TYPES: dict[type, str] = {bool: "bool", int: "int", float: "float"}


class _Hooks:
    @pytest.hookspec
    def pytest_patchverdict_arms(self, config: pytest.Config) -> object:
        """Return arms of your own: a function, a list of them, or a mapping from names to them.

        Each takes an attempt, and gives the probability that it resolves its issue, or None.
        """

    @pytest.hookspec
    def pytest_patchverdict_row(self, row: dict[str, object]) -> None:
        """Called on the controller with each case's final row, as it is in the result file."""

    @pytest.hookspec
    def pytest_patchverdict_finished(self, result: dict[str, object]) -> None:
        """Called on the controller after the rows, with all that the result file holds."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(_Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("patchverdict", "Patch Verdict: judge coding agents' patches")
    for name, option in OPTIONS.items():
        group.addoption(flag(name), **parser_arguments(name))
        ini_type = "linelist" if option.repeats else _INI_TYPES.get(option.kind, "string")
        parser.addini(f"pv_{name}", f"default for {flag(name)}", ini_type, None)  # type: ignore[arg-type]


def pytest_configure(config: pytest.Config) -> None:
    # A worker on another machine lacks the ini file, whose `addopts` may hold the options.
    is_asked = "patchverdict" in getattr(config, "workerinput", ())
    if is_asked or any(config.getoption(f"pv_{name}") is not None for name in OPTIONS):
        from pytest_patchverdict.plugin._start import start

        start(config)
