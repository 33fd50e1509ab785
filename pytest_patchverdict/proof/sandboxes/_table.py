"""The table of sandboxes, and the choice among them, which never falls back to a weaker one."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings, flag
from pytest_patchverdict._secrets import hide
from pytest_patchverdict.proof.sandboxes._base import BaseSandbox
from pytest_patchverdict.proof.sandboxes._bubblewrap import Bubblewrap
from pytest_patchverdict.proof.sandboxes._container import Docker, Podman
from pytest_patchverdict.proof.sandboxes._none import Unconfined
from pytest_patchverdict.proof.sandboxes._sandbox import Access, Limits, Sandbox, Setup
from pytest_patchverdict.proof.sandboxes._srt import Srt
from pytest_patchverdict.proof.sandboxes._view import NOT_MOUNTABLE
from pytest_patchverdict.proof.sandboxes._wrapper import Wrapper

# Any other name is a wrapper command.
_SANDBOXES: dict[str, type[BaseSandbox]] = {
    "bwrap": Bubblewrap,
    "srt": Srt,
    "docker": Docker,
    "podman": Podman,
    "none": Unconfined,
}


def check_sandbox(settings: Settings) -> None:
    """Raises InputError, with the remedy, when what the settings ask for cannot be had."""
    name, kind = _choose(settings, settings.image)
    _asked_for(settings)
    kind.check(name)


def open_sandbox(
    settings: Settings,
    work: Path,
    *,
    hidden: Sequence[Path],
    image: str | None = None,
    limits: Limits = Limits(),  # noqa: B008
) -> Sandbox:
    """`hidden` are the user's checkouts. No mount shows them, or the home folder, whole."""
    image = image or settings.image
    name, kind = _choose(settings, image)
    return kind(Setup(name, work.absolute(), hidden, _asked_for(settings), limits, image))


def repository_in(settings: Settings, image: str | None, folder: Path) -> Path | None:
    """A copy, under that folder, of the repository that the image holds, if it holds one."""
    name, kind = _choose(settings, image)
    return kind.repository_in(name, image, folder) if image else None


def uses_images(settings: Settings) -> bool:
    """Whether the chosen sandbox runs container images. No engine is asked."""
    if settings.sandbox is None:
        return bool(settings.image)
    return _SANDBOXES.get(settings.sandbox, Wrapper).takes_image


def _choose(settings: Settings, image: str | None) -> tuple[str, type[BaseSandbox]]:
    name = settings.sandbox
    if name is None:
        name = _engine(os.environ.get("PATH")) if image or settings.image else _native()
    kind = _SANDBOXES.get(name, Wrapper)
    if settings.image and not kind.takes_image:
        raise InputError(f"{flag('image')} needs {flag('sandbox')} to be docker or podman")
    return name, kind


def _native() -> str:
    return "srt" if shutil.which("srt") and not shutil.which("bwrap") else "bwrap"


@cache
def _engine(path: str | None) -> str:
    """Docker's command is often there with no engine behind it."""
    if shutil.which("podman", path=path):
        try:
            Docker.check("docker")
        except InputError:
            return "podman"
    return "docker"


def _asked_for(settings: Settings) -> Access:
    access = Access([Path(os.path.abspath(Path(path).expanduser())) for path in settings.mount])  # noqa: PTH100
    for path in access.mounts:
        if not path.exists():
            raise InputError(f"{flag('mount')} {path}: there is no such file or folder")
        if path in NOT_MOUNTABLE:
            raise InputError(f"{flag('mount')} {path}: the sandbox has its own; name a part of it")
    for entry in settings.env:
        name, has_value, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise InputError(f"{flag('env')} takes NAME or NAME=VALUE, named as in a shell")
        if not has_value and name not in os.environ:
            raise InputError(f"{flag('env')} {name}: it is not set; give it as {name}=VALUE")
        access.variables[name] = value if has_value else os.environ[name]
        hide(name, access.variables[name])
    return access
