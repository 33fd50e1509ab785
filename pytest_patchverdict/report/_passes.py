"""The passes of a report: named apart, in order, and told from archived stops and repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.results import (
    ARCHIVE,
    PassSummary,
    Result,
    marks,
    measure_pass,
    read_results,
    route_name,
)

T = TypeVar("T")


@dataclass(eq=False)
class Pass:
    path: Path
    result: Result
    route: str  # differs between any two routes of the report
    name: str  # differs between any two passes of the report
    slug: str = ""  # the same for file names

    @property
    def title(self) -> str:
        """The name with its marks, which go wherever the pass is named."""
        found = marks(self.result)
        return f"{self.name} [{', '.join(found)}]" if found else self.name

    @cached_property
    def summary(self) -> PassSummary:
        return measure_pass(self.result)

    @property
    def cases(self) -> bytes:
        """Equal for passes over the same case files, whatever they selected."""
        hashes = self.result.settings.get("cases") or sorted(self.result.input_hashes.values())
        return msgspec.json.encode(hashes)

    @property
    def setup(self) -> bytes:
        """Equal for repeats: the same route, cases and settings."""
        result = self.result
        parts = [self.route, self.cases, result.subset, result.limit, result.filter, result.arms]
        return msgspec.json.encode([*parts, result.settings], order="sorted")


def load_passes(paths: Iterable[Path]) -> list[Pass]:
    """By route, subset and repeat. Archived stops and second copies of a file are left out."""
    found: list[tuple[Path, Result]] = []
    for path, result in read_results(paths):
        if path.resolve().parent.name != ARCHIVE and all(result != seen for _, seen in found):
            found.append((path, result))
    if not found:
        raise InputError(f"only archived stops were given; name the folder above {ARCHIVE}/")
    routes = _route_names([result for _, result in found])
    passes = [
        Pass(path, result, route, f"{route} {result.subset} r{result.repeat}")
        for (path, result), route in zip(found, routes, strict=True)
    ]
    passes.sort(key=lambda p: (p.route, p.result.subset, p.result.repeat, p.result.timestamp))
    _name_apart(passes)
    return passes


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def without_repeats(passes: Iterable[Pass]) -> list[Pass]:
    """One pass for each set-up: its first complete one, if there is one."""
    return [
        min(group, key=lambda each: (each.result.status != "complete", each.result.repeat))
        for group in grouped(passes, lambda each: each.setup)
    ]


def _route_names(results: Sequence[Result]) -> list[str]:
    """Two servers may answer under one provider and model name."""
    routes = [(route_name(result), str(result.settings.get("url") or "")) for result in results]
    servers = Counter(name for name, url in set(routes) if url)
    return [f"{name} at {url}" if url and servers[name] > 1 else name for name, url in routes]


def _name_apart(passes: Sequence[Pass]) -> None:
    if len({each.cases for each in passes}) > 1:
        for each in passes:
            if each.result.cases_path:
                each.name += f" on {Path(each.result.cases_path).stem}"
    for namesakes in grouped(passes, lambda each: each.name):
        if len(namesakes) > 1:
            for number, each in enumerate(namesakes, 1):
                each.name += f" ({number})"
    for number, each in enumerate(passes, 1):
        words = re.findall(r"[A-Za-z0-9]+", each.path.stem.removeprefix("v2_"))
        each.slug = "-".join([str(number), *words])[:100]
