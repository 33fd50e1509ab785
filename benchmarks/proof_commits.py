"""Proves merged commits, which should never be rejected, and lists those that are not accepted."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.findings import share
from benchmarks.proof_fixes import VERDICTS
from benchmarks.tables import show
from pytest_patchverdict import judge
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.patch._git import git

_ADDS_TEST = re.compile(
    r"^\+\s*(?:def test|func Test|#\[test\]|(?:it|test|\w+\.test)\(['\"`])", re.MULTILINE
)
_CODE = (".py", ".js", ".mjs", ".ts", ".go", ".rs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+", help="clones that are ready to test")
    parser.add_argument("--count", type=int, default=8, help="commits from each")
    parser.add_argument("--skip", type=int, default=0, help="the newest commits to pass over")
    arguments = parser.parse_args()
    rows = []
    total: Counter[str] = Counter()
    for repository in arguments.checkouts:
        counts: Counter[str] = Counter()
        end = arguments.skip + arguments.count
        for commit, patch in islice(tested_changes(repository), arguments.skip, end):
            message = git(repository, "log", "-1", "--format=%B", commit)
            result = judge(message, patch, prove=True, repository=repository, base=f"{commit}^")
            counts[result.verdict] += 1
            why = "" if result.verdict == "accept" else result.reasons[0]
            print(repository.name, commit[:9], result.verdict, why, flush=True)
        rows.append([repository.name, *(counts[verdict] for verdict in VERDICTS)])
        total += counts
    rows.append(["All", *(share([x == verdict for x in total.elements()]) for verdict in VERDICTS)])
    show("Verdicts, with 95% Wilson intervals", ["Project", *VERDICTS], rows)


def tested_changes(repository: Path) -> Iterator[tuple[str, str]]:
    """The main line's commits that change source and add a test, newest first, with their diffs."""
    for commit in git(repository, "rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
        patch = git(repository, "diff", "--binary", f"{commit}^", commit)
        if _ADDS_TEST.search(patch):
            files = parse_patch(patch).files
            if any(x.role == "source" and x.path.endswith(_CODE) for x in files):
                yield commit, patch


if __name__ == "__main__":
    main()
