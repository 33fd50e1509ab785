"""Files that the user seems to have changed while the agent worked.

To send the agent back for those would have it undo the user's work.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from pytest_patchverdict.cases import Step
from pytest_patchverdict.timeline import kind_of_run, parse_commands

_ONLY_LOOKS = {"cat", "cd", "grep", "head", "ls", "rg", "tail", "wc"}
# A redirect, a background job, or a runner that renews its snapshots.
_MAY_WRITE = re.compile(r">(?!&\d)|(?<![&>])&(?!&)| -u\b|snap|update|regen|accept|bless", re.I)


def is_users_edit(path: str, steps: Sequence[Step], changed_in: int) -> bool:
    """No step edits or names the file, and those around its last change could write nothing."""
    name = PurePosixPath(path).name
    if any(name in (x.edit or "") or (name in (x.command or "") and _may_write(x)) for x in steps):
        return False
    if any(step.tool for step in steps):  # such as a subagent, which works on beside it
        return False
    return bool(steps) and not any(map(_may_write, steps[max(changed_in - 1, 0) : changed_in + 2]))


def _may_write(step: Step) -> bool:
    """Anything but the one file that an edit names."""
    command = step.command or ""
    return bool(_MAY_WRITE.search(command)) or not all(
        each.program in _ONLY_LOOKS or kind_of_run(each.words) == "runner"
        for each in parse_commands(command)
    )
