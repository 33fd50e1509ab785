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
from pytest_patchverdict._git import git

_CHECK = [str(Path(sys.executable).with_name("patchverdict")), "check"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a spare clone, ready to test; its HEAD moves")
    parser.add_argument("commit", help="the fix")
    parser.add_argument("command", help="how the project's tests are run by hand")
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
            f"{median(each[name] / each['By hand'] for each in rounds):.2f}",
        ]
        for name in rounds[0]
    ]
    show(arguments.checkout.name, ["Run", "Seconds", "Times as long as by hand"], rows)


def one_round(checkout: Path, commit: str, command: str) -> dict[str, float]:
    """The second patch is the first with one more file, so only the base commit is cached."""
    seconds = {"By hand": 0.0}
    for revision in (f"{commit}^", commit):
        git(checkout, "checkout", "-q", revision)
        seconds["By hand"] += timed(["sh", "-c", command], checkout)
    first = git(checkout, "diff", "--binary", f"{commit}^", commit)
    second = f"{first}--- /dev/null\n+++ b/docs/second.md\n@@ -0,0 +1 @@\n+Another patch.\n"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "issue").write_text(git(checkout, "log", "-1", "--format=%B", commit))
        words = [*_CHECK, f"--issue={name}/issue", f"--patch={name}/patch", f"--base={commit}^"]
        for label, patch, option, cache in (
            ("First proof", first, "--prove", "proof"),
            ("Second proof", second, "--prove", "proof"),
            ("Plain replay", first, "--replay", "replay"),
        ):
            (folder / "patch").write_text(patch)
            seconds[label] = timed([*words, option], checkout, XDG_CACHE_HOME=f"{name}/{cache}")
    return seconds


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
