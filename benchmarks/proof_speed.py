"""Times a proof against running the whole suite by hand, before and after the patch."""

import argparse
import os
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
    parser.add_argument("command", nargs="?", help="runs the tests; without it, only replay")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    start = git(arguments.checkout, "rev-parse", "HEAD").strip()
    try:
        rounds = [
            one_round(arguments.checkout, arguments.commit, arguments.command)
            for _ in range(arguments.rounds)
        ]
    finally:
        git(arguments.checkout, "checkout", "-q", start)
    rows = [
        [
            name,
            f"{median(each[name] for each in rounds):.1f}",
            f"{median(each[name] / each['By hand'] for each in rounds):.2f}"
            if arguments.command
            else "",
        ]
        for name in rounds[0]
    ]
    show(arguments.checkout.name, ["Run", "Seconds", "Times as long as by hand"], rows)


def one_round(checkout: Path, commit: str, command: str | None) -> dict[str, float]:
    """The second patch is the first with one more file, so only the base commit is cached."""
    seconds: dict[str, float] = {}
    if command:
        seconds["By hand"] = sum(by_hand(checkout, x, command) for x in (f"{commit}^", commit))
    first = git(checkout, "diff", "--binary", f"{commit}^", commit)
    second = f"{first}--- /dev/null\n+++ b/docs/second.md\n@@ -0,0 +1 @@\n+Another patch.\n"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "issue").write_text(git(checkout, "log", "-1", "--format=%B", commit))
        words = [*_CHECK, f"--issue={name}/issue", f"--patch={name}/patch", f"--base={commit}^"]
        for label, patch, option, cache in (
            ("First proof", first, "--prove", "proof"),
            ("Second proof", second, "--prove", "proof"),
            ("First plain replay", first, "--replay", "replay"),
            ("Second plain replay", second, "--replay", "replay"),
        )[0 if command else 2 :]:
            (folder / "patch").write_text(patch)
            seconds[label] = timed([*words, option], checkout, XDG_CACHE_HOME=f"{name}/{cache}")
    return seconds


def by_hand(checkout: Path, revision: str, command: str) -> float:
    git(checkout, "checkout", "-q", revision)
    return timed(["sh", "-c", command], checkout)


def timed(words: list[str], folder: Path, **variables: str) -> float:
    start = time.monotonic()
    done = subprocess.run(
        words, cwd=folder, env=os.environ | variables, capture_output=True, start_new_session=True
    )
    if done.returncode not in (0, 1, 3):
        raise SystemExit(f"{words[0]} failed: {done.stderr.decode(errors='replace')}")
    return time.monotonic() - start


if __name__ == "__main__":
    main()
