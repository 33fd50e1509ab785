"""Which of this machine's folders a sandbox shows, and which it hides within them."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

NOT_MOUNTABLE = tuple(map(Path, ("/", "/dev", "/proc", "/tmp")))
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# /etc also holds passwords and private keys, so only what programs need is shown.
_SYSTEM_SETTINGS = (
    "alternatives fonts group hosts java* ld.so.* localtime maven mime.types nsswitch.conf "
    "os-release passwd protocols python3* services ssl/certs ssl/openssl.cnf timezone"
)


@cache
def system_folders() -> list[Path]:
    settings = (path for name in _SYSTEM_SETTINGS.split() for path in Path("/etc").glob(name))
    return [*map(Path, _SYSTEM), *settings]


def private_folders(checkouts: Iterable[Path]) -> set[Path]:
    folders = {path.resolve() for path in (Path.home(), *checkouts) if path.is_dir()}
    return folders - {Path("/")}  # the home of a user who has none


def layers(mounts: Iterable[Path], checkouts: Iterable[Path]) -> dict[Path, bool]:
    """Whether each path is shown or hidden, outermost first, each undoing the one around it."""
    real = {path: Path(os.path.realpath(path)) for path in mounts if path.exists()}
    real |= {target: target for target in real.values()}
    real = {path: target for path, target in real.items() if target not in NOT_MOUNTABLE}
    wanted = dict.fromkeys(real, True)
    for folder in private_folders(checkouts):
        for path, target in real.items():
            if folder.is_relative_to(target):
                wanted[path / folder.relative_to(target)] = False
    found: dict[Path, bool] = {}
    for path in sorted(wanted):
        around = next((found[parent] for parent in path.parents if parent in found), False)
        if wanted[path] != around:
            found[path] = wanted[path]
    return found
