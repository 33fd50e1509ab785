"""Every setting as an option. Each pytest run reads this, so it imports nothing."""

PATHS = ("PATH", "FILE", "DIR")

# Each option's placeholder, type and help. A list is an option that can be given many times.
Options = dict[str, tuple[str, type, str]]

# How a case is judged. The plugin, `check` and the Python functions all take these.
JUDGING: Options = {
    "arms": ("LIST", str, "comma list of arms, each a name or your own MODULE:FUNCTION"),
    "provider": ("NAME", str, "who answers the model arms (default: offline, which asks nobody)"),
    "model": ("ID", str, "the model to ask"),
    "base_url": ("URL", str, "the server's address"),
    "key_file": ("FILE", str, "a file that holds the API key"),
    "max_calls": ("N", int, "stop after N requests, retries included"),
    "max_usd": ("USD", float, "stop before spending more than this (default: 0)"),
    "price": ("IN,OUT", str, "dollars per million tokens, for a model that the price table lacks"),
    "min_interval": ("SECONDS", float, "the least time between two requests on the route"),
    "lock": ("FILE", str, "the lock that all processes on the route share"),
    "concurrency": ("N", int, "requests in flight at once, without workers (default: 1)"),
    "calibration": ("FILE", str, "a file from `patchverdict calibrate`"),
    "weights": ("FILE", str, "a file from `patchverdict train`"),
    "base_rate": ("SHARE", float, "the share of runs that this agent usually resolves"),
    "reveal_tests": ("", bool, "tell the informed arm which files the hidden tests cover"),
    "prove": ("", bool, "run the tests before and after the patch, and decide by what ran"),
    "checkouts": ("DIR", str, "for replay: a folder of git repositories named owner__name"),
    "python": ("PATH", str, "for replay: the project's interpreter"),
    "test_command": ("COMMAND", str, "for replay: the command that runs the project's tests"),
    "sandbox": ("COMMAND", str, "for replay: bwrap (default), a wrapper command, or none"),
    "mount": ("PATH", list, "for replay: more for the sandbox to see, read-only; it repeats"),
    "env": ("NAME[=VALUE]", list, "for replay: a variable for the sandbox; it repeats"),
    "budget": ("SECONDS", float, "for the proof: the time for the existing tests (default: 120)"),
    "tests": ("FILE", str, "for replay: tests that the patch's author did not write"),
    "write_tests": ("N", int, "for replay: have the provider write N tests from the issue"),
    "save_tests": (
        "DIR",
        str,
        "where to save, as diffs, the independent tests that a patch passes",
    ),
}
# Which cases a pytest pass judges, and what it does with the results.
PASS: Options = {
    "cases": ("PATH", str, "case file or folder (default: cases/, else the demonstration cases)"),
    "subset": ("NAME", str, "dev, full (or test), zen or all (default)"),
    "where": ("FIELD=VALUE", list, "only cases with this task_id, repo or agent; it repeats"),
    "scores": ("NAME=FILE", list, "another judge's scores, added as an arm; it repeats"),
    "limit": ("N", int, "only the first N cases by id"),
    "repeat": ("N", int, "this pass's number (default: the next free one)"),
    "campaign": ("NAME", str, "a name, recorded in the result, that ties passes together"),
    "plan": ("", bool, "print the requests, minutes and list price, and send nothing"),
    "resume": ("", bool, "continue the latest partial pass with these settings"),
    "results_dir": ("DIR", str, "where result files go (default: results/)"),
    "reports_dir": ("DIR", str, "where summaries go (default: reports/)"),
    "proposals": ("DIR", str, "review a folder of proposal fixtures in place of cases"),
    "threshold": ("SHARE", float, "for proposals: the confidence that permits (default: 0.8)"),
    "gate": ("LEVEL", str, "reject: a rejected case fails; review: anything not accepted fails"),
    "min_auroc": ("AUROC", float, "fail when the deciding arm falls below this"),
}
OPTIONS = JUDGING | PASS


def flag(name: str, prefix: str = "--pv-") -> str:
    return prefix + name.replace("_", "-")
