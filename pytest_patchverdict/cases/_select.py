"""The study's selection: balanced splits, one run per issue and few issues per repository.

Taking runs as they come can fail where a balanced set exists: an unresolved run may use up an
issue or a repository that the resolved half needs. A set exists exactly when the supply of each
label, and of both together, covers the need, so a draw takes only what keeps that true.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted
from pytest_patchverdict.cases._case import Case
from pytest_patchverdict.cases._redact import private_matter, scrub_case

MAX_SPLIT = 2000
_DRAWS = 50  # tries at a dev split that shares no repository with the test split

Origin: TypeAlias = dict[str, str | int]


class Slot(NamedTuple):
    """A run, as far as the limits go."""

    repo: str
    issue: str
    resolved: bool


class Supply(NamedTuple):
    """The most runs that can be taken of each label, and of both together."""

    resolved: int = 0
    unresolved: int = 0
    total: int = 0

    @classmethod
    def balanced(cls, per_label: int) -> Self:
        return cls(per_label, per_label, 2 * per_label)

    @classmethod
    def of(cls, slots: set[Slot], room: int) -> Self:
        """Of one repository's runs, when it has room for so many more issues."""
        resolved = sum(slot.resolved for slot in slots)
        issues = len({slot.issue for slot in slots})
        return cls(min(room, resolved), min(room, len(slots) - resolved), min(room, issues))

    def swap(self, old: "Supply", new: "Supply") -> "Supply":
        return Supply(
            *(mine - less + more for mine, less, more in zip(self, old, new, strict=True))
        )

    def covers(self, need: "Supply") -> bool:
        return all(have >= wanted for have, wanted in zip(self, need, strict=True))


class Pool:
    def __init__(self, issues_per_repo: int) -> None:
        self._room = issues_per_repo
        self.supply = Supply()
        self._by_repo: defaultdict[str, set[Slot]] = defaultdict(set)

    def wants(self, slot: Slot, need: Supply) -> bool:
        """Whether the run adds to a supply that is short. If not now, it never will."""
        supplies = zip(self.supply, self._with(slot), need, strict=True)
        return any(before < min(after, wanted) for before, after, wanted in supplies)

    def add(self, slot: Slot) -> None:
        self.supply = self._with(slot)
        self._by_repo[slot.repo].add(slot)

    def draw(self, order: Iterable[Slot], need: Supply) -> list[Slot]:
        """The earliest runs of `order` that make up a need which the supply covers."""
        supply, unused = self.supply, dict(self._by_repo)
        room = dict.fromkeys(unused, self._room)
        drawn = []
        for slot in order:
            repo = slot.repo
            if slot not in unused[repo] or not room[repo]:
                continue
            others = {other for other in unused[repo] if other.issue != slot.issue}
            rest = supply.swap(
                Supply.of(unused[repo], room[repo]), Supply.of(others, room[repo] - 1)
            )
            lacking = need.swap(Supply.of({slot}, 1), Supply())
            if min(lacking) >= 0 and rest.covers(lacking):
                drawn.append(slot)
                supply, need, unused[repo] = rest, lacking, others
                room[repo] -= 1
        return drawn

    def _with(self, slot: Slot) -> Supply:
        held = self._by_repo[slot.repo]
        return self.supply.swap(Supply.of(held, self._room), Supply.of(held | {slot}, self._room))


class StudyDesign(Struct, frozen=True, kw_only=True):
    seed: int = 0
    dev: int = 60
    test: int = 150
    zen: int = 22
    max_issues_per_repo: int = 4

    def __post_init__(self) -> None:
        for name, size in (("dev", self.dev), ("test", self.test), ("zen", self.zen)):
            if size % 2 or not 0 <= size <= MAX_SPLIT:
                raise InputError(f"--{name} must be an even number from 0 to {MAX_SPLIT}")
        if self.max_issues_per_repo < 1:
            raise InputError("--max-issues-per-repo must be 1 or more")
        if self.zen > self.test:
            raise InputError(f"--zen ({self.zen}) cannot be larger than --test ({self.test})")
        if self.dev + self.test == 0:
            raise InputError("--dev and --test cannot both be 0")

    def rank(self, *names: object) -> bytes:
        """A sort key for the seeded order. Unlike `random`, a hash is the same in every Python."""
        return hashlib.sha256(ascii([self.seed, *map(str, names)]).encode()).digest()


class StudyCandidate(Struct, frozen=True):
    case: Case
    origin: Origin  # where the run came from, for the manifest
    patch_scrubbed: bool = False


def select_study_set(
    candidates: Iterable[StudyCandidate], settings: StudyDesign, dropped: Counter[str]
) -> list[StudyCandidate]:
    """Scrubbed cases with their splits, sorted by id. Reads no more candidates than it needs."""
    intake = _Intake(iter(candidates), Pool(settings.max_issues_per_repo), dropped)
    per_label = (settings.dev + settings.test) // 2
    need = Supply.balanced(per_label)
    intake.fill(need)
    if not intake.pool.supply.covers(need):
        raise InputError(_shortage(intake.pool.supply, settings, dropped))
    for draw in range(_DRAWS):
        intake.fill(Supply.balanced(per_label + draw))
        order = sorted(intake.held, key=lambda slot: settings.rank("draw", draw, *slot))
        drawn = intake.pool.draw(order, need)
        dev = _whole_repositories(drawn, settings.dev // 2)
        if dev is not None:
            break
    else:
        by_repo = sorted(drawn, key=lambda slot: settings.rank("repo", slot.repo))
        dev = _first_of_each_label(by_repo, settings.dev // 2)
    test = sorted(set(drawn) - dev, key=lambda slot: settings.rank("zen", *slot))
    zen = _first_of_each_label(test, settings.zen // 2)
    chosen = [
        _placed(intake.held[slot], "dev" if slot in dev else "test", slot in zen) for slot in drawn
    ]
    return sorted(chosen, key=lambda candidate: candidate.case.key.id)


class _Intake:
    """Scrubs and holds the candidates that the pool wants, and lets the others go."""

    def __init__(
        self, candidates: Iterator[StudyCandidate], pool: Pool, dropped: Counter[str]
    ) -> None:
        self.pool = pool
        self.held: dict[Slot, StudyCandidate] = {}
        self._candidates = candidates
        self._dropped = dropped
        self._ids: set[str] = set()
        self._repo_of: dict[str, str] = {}

    def fill(self, need: Supply) -> None:
        while not self.pool.supply.covers(need) and (candidate := next(self._candidates, None)):
            if reason := self._offer(candidate, need):
                self._dropped[reason] += 1

    def _offer(self, candidate: StudyCandidate, need: Supply) -> str | None:
        """The reason, if the candidate is unfit."""
        case, key = candidate.case, candidate.case.key
        if key.resolved is None:
            return "no label"
        if not case.attempt.issue.strip():
            return "no issue text"
        if key.id in self._ids:
            return "an id used before"
        text = " ".join(case.attempt.issue.split())
        issue = key.task_id or hashlib.sha256(ascii(text).encode()).hexdigest()
        repo = self._repo_of.setdefault(issue, key.repo.lower() if key.repo else issue)
        slot = Slot(repo, issue, key.resolved)
        if not self.pool.wants(slot, need):
            return None
        if matter := private_matter(case):
            return matter
        clean = scrub_case(case)
        self.pool.add(slot)
        self._ids.add(key.id)
        self.held[slot] = StudyCandidate(
            clean, candidate.origin, clean.attempt.patch != case.attempt.patch
        )
        return None


def _whole_repositories(slots: list[Slot], per_label: int) -> set[Slot] | None:
    """The runs of some repositories that hold exactly so many of each label, if any do."""
    by_repo = defaultdict(list)
    for slot in slots:
        by_repo[slot.repo].append(slot)
    # A subset sum in two dimensions: bit (resolved * width + unresolved) is set when it is reached.
    width = per_label + 1 + max(map(len, by_repo.values()))
    in_range = sum(((2 << per_label) - 1) << (row * width) for row in range(per_label + 1))
    goal = per_label * width + per_label
    reached, history = 1, []
    for group in by_repo.values():
        if reached >> goal:
            break
        step = sum(width if slot.resolved else 1 for slot in group)
        history.append((group, step, reached))
        reached |= (reached << step) & in_range
    if not reached >> goal:
        return None
    chosen = set()
    for group, step, before in reversed(history):
        if not before >> goal & 1:
            chosen.update(group)
            goal -= step
    return chosen


def _first_of_each_label(slots: list[Slot], count: int) -> set[Slot]:
    resolved = [slot for slot in slots if slot.resolved]
    unresolved = [slot for slot in slots if not slot.resolved]
    return {*resolved[:count], *unresolved[:count]}


def _placed(candidate: StudyCandidate, split: Literal["dev", "test"], zen: bool) -> StudyCandidate:
    key = replace(candidate.case.key, split=split, zen=zen)
    return replace(candidate, case=Case(key, candidate.case.attempt))


def describe_dropped(dropped: Counter[str]) -> str:
    return ", ".join(f"{count:,} with {reason}" for reason, count in sorted(dropped.items()))


def _shortage(supply: Supply, settings: StudyDesign, dropped: Counter[str]) -> str:
    per_label = (settings.dev + settings.test) // 2
    # A supply that is met is not counted further, so only those that are short can be quoted.
    counts = ((supply.resolved, "resolved"), (supply.unresolved, "unresolved"))
    short = [f"{count} {label}" for count, label in counts if count < per_label]
    most = min(supply.resolved, supply.unresolved, supply.total // 2) * 2
    return (
        f"too few cases: the splits need {per_label} resolved and {per_label} unresolved runs, "
        f"but with one run per issue "
        f"and {counted(settings.max_issues_per_repo, 'issue')} per repository "
        "(--max-issues-per-repo) "
        f"there are only {' and '.join(short) or f'{supply.total} in all'}."
        + (f" Dropped: {describe_dropped(dropped)}." if dropped else "")
        + (f" Add cases, or make --dev and --test add up to {most} or less." if most else "")
    )
