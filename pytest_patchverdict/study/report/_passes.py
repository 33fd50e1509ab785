"""The passes of a report: named apart, in order, and told from archived stops and repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TypeVar

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.study.results import (
    ARCHIVE,
    Comparison,
    PassSummary,
    Result,
    compare_arms,
    flaws,
    marks,
    measure_pass,
    read_results,
    route_name,
)
from pytest_patchverdict.study.stats import Estimate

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

    @cached_property
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """Each pair of arms that answered a labelled case in common, the later arm first."""
        pairs = ((first, second) for second, first in combinations(self.summary.arms, 2))
        return {pair: found for pair in pairs if (found := compare_arms(self.result.rows, *pair))}

    def lead(self, arm: str, over: str) -> Estimate | None:
        """The difference in AUROC, on the cases that both answered."""
        pair = self.comparisons.get((arm, over)) or self.comparisons.get((over, arm))
        if pair is None or pair.auroc_difference is None:
            return None
        value, ends = pair.auroc_difference, pair.auroc_difference_ci
        if pair.first == arm:
            return Estimate(value, ends)
        return Estimate(0 - value, ends and (0 - ends[1], 0 - ends[0]))

    @property
    def is_real(self) -> bool:
        """Mocks and demonstration cases are never a result."""
        return self.result.mode != "mock" and not self.result.demonstration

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


def repeated(passes: Iterable[Pass]) -> list[list[Pass]]:
    """The complete passes of each set-up that has several."""
    complete = (each for each in passes if each.result.status == "complete")
    return [group for group in grouped(complete, lambda each: each.setup) if len(group) > 1]


def fullest(passes: Iterable[Pass]) -> list[Pass]:
    """The pass that judged the most of each subset of each set of cases."""
    return [
        max(group, key=lambda each: sum(not row.errors for row in each.result.rows))
        for group in grouped(passes, lambda each: (each.cases, each.result.subset))
    ]


def main_pass(passes: Iterable[Pass]) -> Pass:
    """The one behind triage.html and summary.md. Like the headlines, it is a first repeat."""
    return max(
        without_repeats(passes),
        key=lambda each: (-len(flaws(each.result)), len(each.result.rows), each.result.timestamp),
    )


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
