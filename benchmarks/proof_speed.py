"""Times a proof against running the whole suite by hand, before and after the patch."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.tables import show
from pytest_patchverdict.patch._git import git

_CHECK = [str(Path(sys.executable).with_name("patchverdict")), "check"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a spare clone, ready to test; its HEAD moves")
    parser.add_argument("commit", help="the fix")
    parser.add_argument("command", help="runs the suite by hand")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    checkout, commit = arguments.checkout, arguments.commit
    start = git(checkout, "rev-parse", "HEAD").strip()
    try:
        rounds = [
            (
                sum(by_hand(checkout, x, arguments.command) for x in (f"{commit}^", commit)),
                proof(checkout, commit),
            )
            for _ in range(arguments.rounds)
        ]
    finally:
        git(checkout, "checkout", "-q", start)
    hand, ours = map(median, zip(*rounds, strict=True))
    row = [checkout.name, f"{hand:.1f}", f"{ours:.1f}", f"{ours / hand:.2f}"]
    show("Median seconds", ["Project", "By hand, twice", "Proof", "Ratio"], [row])


def proof(checkout: Path, commit: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "issue").write_text(git(checkout, "log", "-1", "--format=%B", commit))
        Path(name, "patch").write_text(git(checkout, "diff", "--binary", f"{commit}^", commit))
        words = [*_CHECK, f"--issue={name}/issue", f"--patch={name}/patch", f"--base={commit}^"]
        return timed([*words, "--prove"], checkout)


def by_hand(checkout: Path, revision: str, command: str) -> float:
    git(checkout, "checkout", "-q", revision)
    return timed(["sh", "-c", command], checkout)


def timed(words: list[str], folder: Path) -> float:
    start = time.monotonic()
    done = subprocess.run(words, cwd=folder, capture_output=True)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(f"{words[0]} failed: {done.stderr.decode(errors='replace')}")
    return time.monotonic() - start


if __name__ == "__main__":
    main()
