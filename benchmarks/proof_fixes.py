"""Proves right and wrong patches for real fixes, and counts the verdicts for each kind of patch."""

import argparse
import json
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.tables import show
from pytest_patchverdict import judge
from pytest_patchverdict.patch._git import git

VERDICTS = ("accept", "review", "reject")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixes", type=Path, help="holds manifest.json, the issues and the diffs")
    parser.add_argument("checkouts", type=Path, help="clones named owner__name, ready to test")
    parser.add_argument("--only", default="", help="a pattern for FIX/KIND")
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fix in json.loads((arguments.fixes / "manifest.json").read_text()):
        repository = arguments.checkouts / fix["repository"].replace("/", "__")
        issue = (arguments.fixes / fix["name"] / "issue.md").read_text()
        for kind, recipe in fix["kinds"].items():
            if re.search(arguments.only, name := f"{fix['name']}/{kind}"):
                patch = make_patch(repository, fix, recipe, arguments.fixes)
                base = fix["parent_commit"]
                result = judge(issue, patch, prove=True, repository=repository, base=base)
                counts[kind][result.verdict] += 1
                codes = sorted({finding.code for finding in result.findings})
                print(name, result.verdict, codes, result.reasons[0], flush=True)
    rows = [[kind, *(count[x] for x in VERDICTS)] for kind, count in counts.items()]
    show("Verdicts", ["Kind of patch", *VERDICTS], rows)


def make_patch(repository: Path, fix: dict, recipe: dict, folder: Path) -> str:
    """The fix's own change to some files, then a diff on top of that."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", fix["parent_commit"], **index)
        if recipe["upstream"]:
            git(repository, "reset", "-q", fix["fix_commit"], "--", *recipe["upstream"], **index)
        if recipe["diff"]:
            git(repository, "apply", "--cached", str(folder.resolve() / recipe["diff"]), **index)
        return git(repository, "diff", "--cached", "--binary", fix["parent_commit"], **index)


if __name__ == "__main__":
    main()
