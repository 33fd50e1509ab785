"""The user's own command, put in front of each run. `{dir}` is the folder that it must share."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.proof.sandboxes._base import BaseSandbox
from pytest_patchverdict.proof.sandboxes._process import LooseProcess


class Wrapper(BaseSandbox):
    shares_host = False
    is_private = False

    @staticmethod
    def check(name: str) -> None:
        try:
            words = shlex.split(name)
        except ValueError as error:
            raise InputError(f"{flag('sandbox')} cannot be read: {error}") from None
        if not words or shutil.which(words[0]) is None:
            raise InputError(
                f"{flag('sandbox')} takes bwrap, srt, docker, podman, none or a wrapper command, "
                f"and there is no program named {''.join(words[:1])!r}"
            )

    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> LooseProcess:
        setup = self._setup
        words = [word.replace("{dir}", str(setup.work)) for word in shlex.split(setup.name)]
        # The wrapper may need the user's variables. They are cleared before the code runs.
        return LooseProcess(words, script, os.environ, setup.limits)
