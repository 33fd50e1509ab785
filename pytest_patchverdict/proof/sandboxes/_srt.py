"""Anthropic's sandbox runtime, which uses Seatbelt on macOS and bubblewrap on Linux."""

import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof.sandboxes._base import BaseSandbox
from pytest_patchverdict.proof.sandboxes._process import LooseProcess
from pytest_patchverdict.proof.sandboxes._sandbox import Access, Limits, SandboxError, Setup
from pytest_patchverdict.proof.sandboxes._view import layers, private_folders, system_folders

_IS_MAC = sys.platform == "darwin"
# macOS has no short list of what its programs read, so there it is users' files that are denied.
_DENIED = ("/Users", "/Volumes", "/private/tmp", "/private/var/folders") if _IS_MAC else ("/",)
_SRT_FOLDERS = ("/tmp/claude", "/private/tmp/claude")  # writable unless they are denied


class Srt(BaseSandbox):
    is_private = not _IS_MAC  # Seatbelt filters the machine's own loopback

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.work.resolve())
        # For srt's settings and sockets. It guards the folder that it starts in with empty files.
        self._own = tempfile.TemporaryDirectory(prefix="srt-")

    @staticmethod
    def check(name: str) -> None:
        if shutil.which("srt") is None:
            raise InputError(
                "srt is not on the PATH. Install it with "
                "`npm install -g @anthropic-ai/sandbox-runtime`."
            )
        with tempfile.TemporaryDirectory() as work:
            sandbox = Srt(Setup(name, Path(work), [], Access(), Limits()))
            try:
                sandbox.run(["true"], folder="", access=Access(), seconds=10)
            except SandboxError as error:
                needs = "ripgrep" if _IS_MAC else "bubblewrap, socat and ripgrep"
                raise InputError(f"{error}\nsrt needs Node 20.11 or later, and {needs}.") from None
            finally:
                sandbox.close()

    def close(self) -> None:
        self._own.cleanup()

    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> LooseProcess:
        own, work = self._own.name, str(self.inside)
        view = layers([*system_folders(), *mounts], self._setup.hidden)
        hidden = private_folders(self._setup.hidden) | {path for path in view if not view[path]}
        settings = {
            "network": {
                "allowedDomains": [],
                "deniedDomains": [],
                "allowLocalBinding": True,
                "allowUnixSockets": [work],
                "allowAllUnixSockets": not _IS_MAC,  # on Linux, those that cannot be seen are safe
            },
            "filesystem": {
                "denyRead": [*_DENIED, *_SRT_FOLDERS, *map(str, sorted(hidden))],
                "allowRead": [work, *(str(path) for path in view if view[path])],
                "allowWrite": [work],
                "denyWrite": _SRT_FOLDERS,
            },
            "allowPty": True,
        }
        file = Path(own, "settings.json")
        file.write_text(json.dumps(settings))
        variables = {"PATH": self._host_path(), "HOME": own, "TMPDIR": own}
        wrapper = ["srt", "--settings", str(file), "--"]
        return LooseProcess(wrapper, script, variables, self._setup.limits, cwd=own)
