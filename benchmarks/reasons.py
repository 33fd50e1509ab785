"""Holds the reasons for a score against the diffs and runs themselves; fails if one is false.

Every phrase that could be said is checked, not only the strongest few that are printed. The checks
read the raw lines and share no code with the features. A phrase that only compares with the usual
has no check beyond its number, and is counted apart. As a control, the phrases are also chosen from
the weighed values alone, which must give false ones.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import dataset
from pytest_patchverdict.cases import Case
from pytest_patchverdict.readers import Known, find_sources, read_runs, read_tasks
from pytest_patchverdict.study.arms import Subject, load_weights
from pytest_patchverdict.study.arms.features._agreement import footprint, measure_agreement
from pytest_patchverdict.study.arms.features._catalogue import FEATURES, measure


class Seen:
    """An attempt's source files, line by line."""

    def __init__(self, case: Case) -> None:
        self.subject = Subject(case.attempt)
        self.issue, self.steps = case.attempt.issue, case.attempt.steps or ()
        self.patch = self.subject.facts.patch
        self.files = self.patch.with_role("source")
        self.paths = {file.path for file in self.files}
        self.added = [line.text for file in self.files for line in file.added]
        self.removed = [line.text for file in self.files for line in file.removed]
        self.hunks = [hunk for file in self.files for hunk in file.hunks]
        self.old = [line.text for hunk in self.hunks for line in hunk.lines if line.sign != "+"]
        self.edit = [(x.path, x.hunks) for x in self.files]
        self.peers: list[Seen] = []

    def removed_code(self) -> set[tuple[str, str]]:
        lines = ((file.path, line.text.strip()) for file in self.files for line in file.removed)
        return {x for x in lines if x[0].endswith(".py") and re.fullmatch(r"[\w.]+ = [^#]+", x[1])}

    def has_only_twins(self) -> bool:
        return all(peer.edit == self.edit for peer in self.peers)


def words(lines: Sequence[str]) -> Counter[str]:
    return Counter(re.findall(r"\w+", "\n".join(lines)))


def squeezed(text: str) -> str:
    return re.sub(r"\s", "", text).replace("'", '"')


def statements(seen: Seen) -> list[str]:
    """Added lines that are surely code, without comments."""
    lines = (line.text for file in seen.files if file.path.endswith(".py") for line in file.added)
    code = (x.split("#")[0] for x in lines if re.match(r"\s*(return\b|[\w.]+ = |if .*:$)", x))
    return list(map(squeezed, code))


def example(said: str) -> str:
    return said.rpartition(" (")[2].removesuffix(")")


def number(said: str) -> int:
    return int(re.findall(r"\d+", said.replace(",", ""))[-1])


def is_size(seen: Seen, said: str) -> bool:
    return number(said) == len(seen.added) + len(seen.removed)


def differs_from_peers(seen: Seen, said: str) -> bool:
    return not seen.has_only_twins()


def shares_a_file(seen: Seen, said: str) -> bool:
    return any(seen.paths & peer.paths for peer in seen.peers)


def has_result(seen: Seen, said: str) -> bool:
    step = seen.steps[number(said) - 1]
    return step.command is not None and (step.output is not None or step.exit_code is not None)


def has_edited(seen: Seen, said: str) -> bool:
    return bool(seen.subject.facts.run and any(x.edits for x in seen.subject.facts.run.actions))


CHECKS: dict[str, Callable[[Seen, str], object]] = {
    "no_source_change high": lambda x, _: not x.files,
    "no_code_change high": lambda x, _: x.files and not statements(x),
    "new_source_file high": lambda x, _: any(file.status == "added" for file in x.files),
    "lines_changed high": is_size,
    "lines_changed low": is_size,
    "tokens_added low": lambda x, _: len({*statements(x)} - {*map(squeezed, x.old)}) < 25,
    "warnings_changed high": lambda x, _: re.search(
        "(?i)warn|deprecat", "".join(x.added + x.removed)
    ),
    "repeated_lines high": lambda x, _: (
        len({squeezed(line.split("#")[0]) for line in x.added}) < len(x.added)
    ),
    "file_named high": lambda x, _: any(Path(path).name in x.issue for path in x.paths),
    "definition_named high": lambda x, said: example(said) in words([x.issue]),
    "removed_in_issue high": lambda x, _: words(x.removed) & words([x.issue]),
    "removed_line_quoted high": lambda x, _: any(
        squeezed(line.split("#")[0])[:12] in squeezed(x.issue) for line in x.removed if line.strip()
    ),
    "names_introduced high": lambda x, said: (
        example(said) in words(x.added) and example(said) not in words([x.issue[:20_000], *x.old])
    ),
    "names_introduced none": lambda x, _: all(
        name in words([x.issue, *x.old])
        for name in re.findall(r"(?m)^\s*([a-z]\w{3,}) = ", "\n".join(x.added))
    ),
    "names_dropped high": lambda x, said: (
        example(said) in words(x.removed) and example(said) not in words(x.added)
    ),
    "definition_unused high": lambda x, said: (
        words([line.text for file in x.patch.files for line in file.added])[example(said)] == 1
    ),
    "edit_overlap low": differs_from_peers,
    "edit_covered low": differs_from_peers,
    "lone_tokens high": lambda x, _: all(peer.edit != x.edit for peer in x.peers),
    "same_edit high": lambda x, _: any(statements(peer) == statements(x) for peer in x.peers),
    "context_covered high": shares_a_file,
    "context_covered low": differs_from_peers,
    "sections_covered high": shares_a_file,
    "sections_covered low": lambda x, _: any(peer.paths - x.paths for peer in x.peers),
    "nearest_place high": shares_a_file,
    "nearest_place none": lambda x, _: (
        not any(x.removed_code() & peer.removed_code() for peer in x.peers)
        and not x.has_only_twins()
    ),
    "steps high": lambda x, said: number(said) == len(x.steps),
    "steps low": lambda x, said: number(said) == len(x.steps),
    "failure_turned high": has_result,
    "output_changed high": has_result,
    "exception_reproduced high": has_result,
    "last_trial_passed high": lambda x, said: has_result(x, said) and has_edited(x, said),
    "last_trial_passed none": has_edited,
    "doubts high": has_edited,
    "doubts low": has_edited,
}
_WITHOUT_CONTROL = ("definition_", "names_", "failure_", "output_", "exception_", "last_trial")


def attempts(data: Path, share: float) -> Iterator[list[Seen]]:
    """Each run alone. Each issue's patches in groups of four, and one as three copies of itself."""
    chance, known = random.Random(0), Known(tasks=read_tasks(data / "tasks.jsonl", print))
    for path in (file for x in sorted(data.glob("runs/*/trajs")) for file in find_sources(x)):
        if chance.random() < share:
            yield from ([Seen(case)] for case in read_runs(path, lambda _: None, known))
    issues: dict[str | None, list[Case]] = {x: [] for x in known.tasks if chance.random() < share}
    for path in sorted(data.glob("patches/*/predictions.jsonl")):
        for case in read_runs(path, lambda _: None, known):
            issues.get(case.key.task_id, []).append(case)
    for cases in issues.values():
        chance.shuffle(cases)
        yield from (list(map(Seen, cases[at : at + 4])) for at in range(0, len(cases), 4))
        yield list(map(Seen, cases[:1] * 3))


def main() -> int:
    parser = dataset.parser(__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of the runs and issues")
    arguments = parser.parse_args()
    weights = load_weights()
    terms = weights.patch.terms | weights.run.terms | weights.consensus.terms
    counts: Counter[str] = Counter()
    for group in attempts(arguments.data, arguments.share):
        for seen in group:
            measures = measure(seen.subject)
            seen.peers = [x for x in group if x is not seen and x.patch.state == "readable"]
            if seen.peers:
                prints = [x.subject.derive(footprint) for x in (seen, *seen.peers)]
                measures |= measure_agreement(prints[0], prints[1:])
            counts["attempts"] += 1
            for name, value in measures.items():
                holds, said = verdict(seen, name, value, terms[name].usual)
                if said:
                    counts[{True: "true", False: "false", None: "with no check"}[holds]] += 1
                if holds is False:
                    print(f"false: {said}: {seen.issue[:50]!r} {sorted(seen.paths)[:3]}")
                if not name.startswith(_WITHOUT_CONTROL):  # whose checks need an example
                    holds, _ = verdict(seen, name, float(value), terms[name].usual)
                    counts["false in the control"] += holds is False
    print(", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))
    return int(counts["false"] > 0 or not counts["false in the control"])


def verdict(seen: Seen, name: str, value: float, usual: float) -> tuple[bool | None, str | None]:
    said = FEATURES[name].describe(value, usual)
    check = CHECKS.get(f"{name} {FEATURES[name].level(value, usual)}")
    return bool(check(seen, said)) if check and said else None, said


if __name__ == "__main__":
    raise SystemExit(main())
