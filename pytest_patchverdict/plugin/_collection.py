"""Puts our items into pytest's collection, though no test file holds them."""

import string
from collections.abc import Callable, Generator
from types import ModuleType
from urllib.parse import quote, unquote

import pytest

ROOT = "patchverdict"
OUTCOME = "patchverdict"  # the attribute of a test report that carries our data
# Anything else is escaped by pytest in a way that the controller could not undo.
_KEPT_IN_IDS = " " + string.punctuation.replace("%", "").replace("\\", "")


def item_id(name: str) -> str:
    return quote(name, safe=_KEPT_IN_IDS)


def name_in(nodeid: str) -> str | None:
    """The name that `item_id` was given, if the item is ours."""
    if not nodeid.startswith(f"{ROOT}::"):
        return None
    return unquote(nodeid[nodeid.find("[") + 1 : nodeid.rfind("]")])


def describe_selection(config: pytest.Config) -> str | None:
    """The options that leave items out, or None for a whole pass."""
    option = config.option
    parts = [f"-k {option.keyword}"] if option.keyword else []
    parts += [f"-m {option.markexpr}"] if option.markexpr else []
    parts += [f"--deselect {prefix}" for prefix in option.deselect or ()]
    parts += [f"--{name}" for name in ("lf", "stepwise") if getattr(option, name, False)]
    return " ".join([*parts, *_named_items(config)]) or None


def _named_items(config: pytest.Config) -> list[str]:
    return [argument for argument in config.args if name_in(argument)]


class _Items(pytest.Module):
    source: ModuleType

    def _getobj(self) -> ModuleType:
        return self.source


class _Folder(pytest.Directory):
    """Under this, the items get the hooks and fixtures of the folder's conftest.py."""

    source: ModuleType

    def collect(self) -> list[pytest.Collector]:
        items = _Items.from_parent(self, path=self.path, nodeid=ROOT)
        items.name, items.source = ROOT, self.source
        return [items]


class Collection:
    """Collects one function. With a typed option, the project's own tests need a path to run."""

    def __init__(self, config: pytest.Config, function: Callable[..., None]) -> None:
        self._module = ModuleType(ROOT)
        setattr(self._module, function.__name__, function)
        vars(function)["__test__"] = True
        self._named = set(_named_items(config))
        paths_given = config.args_source == pytest.Config.ArgsSource.ARGS
        # An option in `addopts` is there on every run, and must not drop the project's tests.
        is_typed = any(str(word).startswith("--pv-") for word in config.invocation_params.args)
        kept = config.args if paths_given or not is_typed else []
        config.args = [path for path in kept if path not in self._named]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            folder = _Folder.from_parent(collector, path=collector.config.invocation_params.dir)
            # The folder's own name must not match -k.
            folder.name, folder.source = ROOT, self._module
            report.result.append(folder)
        return report

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # pytest puts a skipped item in the place of an empty list of parameters.
        items[:] = [item for item in items if name_in(item.nodeid) != "NOTSET"]
        if self._named:
            items[:] = [it for it in items if it.nodeid in self._named or not name_in(it.nodeid)]
        ours = [item for item in items if item.nodeid.startswith(f"{ROOT}::")]
        for item in ours[1:]:  # pytest would look for their one function's source each time
            vars(item)["location"] = (*ours[0].location[:2], item.name)
