"""What loading the changed code before and after the patch says about it."""

import re
from typing import NamedTuple

from pytest_patchverdict.proof._results import Comparison, group_of, name_of


class LoadVerdict(NamedTuple):
    failure: str | None  # of a file that the patch broke
    is_syntax: bool
    doubt: str | None  # why some file could not be tried
    new_doubt: str | None  # one that the base commit did not have
    loaded: bool  # and did not merely parse


def load_verdict(loads: Comparison) -> LoadVerdict:
    before, after = loads.before, loads.after
    broken, doubts, new_doubt = [], [after.problem], None
    for name, test in after.tests.items():
        if test.status == "passed" or name_of(name).startswith("uses "):
            continue
        path, was = group_of(name), before.of(name).status
        # A compiler names the file at fault itself, and it may be another.
        said = test.error if re.search(r"\w\.\w+:\d+:\d", test.error) else f"{path}: {test.error}"
        # A new file may fail to load for the environment's sake, and none can tell. A new script
        # at the top is no part of the project.
        is_new = path not in map(group_of, before.tests) and not before.problem
        is_bad_new = is_new and test.cause == "syntax" and "/" in path
        if test.status == "failed" and (was == "passed" or is_bad_new):
            broken.append((test.cause != "syntax", said))
        elif was == "passed" or is_new:
            new_doubt = new_doubt or said
            doubts.append(said)
        else:
            doubts.append(f"{said}, as at the base commit" if was == "failed" else said)
    is_other, failure = min(broken, default=(True, None))
    loaded = any(name_of(name) == "loads" for name in after.having("passed"))
    return LoadVerdict(failure, not is_other, next(filter(None, doubts), None), new_doubt, loaded)
