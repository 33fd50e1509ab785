"""No sandbox. The code has the user's rights, and only its variables and limits are ours."""

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_patchverdict.proof.sandboxes._base import BaseSandbox
from pytest_patchverdict.proof.sandboxes._process import LooseProcess


class Unconfined(BaseSandbox):
    is_confined = False
    is_private = False

    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> LooseProcess:
        return LooseProcess([], script, {"PATH": os.defpath}, self._setup.limits)
