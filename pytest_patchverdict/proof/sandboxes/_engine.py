"""What we ask of Docker's or Podman's command: about an image, and for the repository in it."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_patchverdict.proof.sandboxes._base import failure
from pytest_patchverdict.proof.sandboxes._leftovers import remove
from pytest_patchverdict.proof.sandboxes._sandbox import SandboxError

_ANSWER_SECONDS = 120
_COPY_SECONDS = 1800
# Root keeps what it needs to use the user's files, and to run a service as another user.
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")
# Both engines pass the user's proxy settings in, which may hold a password.
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
_CONFINEMENT = (
    "--rm --pull never --network none --read-only --user 0:0 --workdir / --init=false "
    "--hostname localhost --no-healthcheck --log-driver none --security-opt no-new-privileges "
    "--security-opt label=disable --cap-drop ALL --entrypoint /bin/sh"
)
_FIND = (
    'for each; do [ "$each" != / ] && [ -d "$each/.git" ] && cd -P "$each" && pwd && break; done; :'
)
_COPY = 'owner=$(stat -c %u:%g /out); cp -a "$1" /out/copy; s=$?; chown -Rh $owner /out; exit $s'


@dataclass(frozen=True)
class Image:
    engine: str
    id: str
    user: str  # the name of its own user, if it has one
    working_folder: str

    def command(self, options: list[str], script: str, *arguments: str) -> list[str]:
        """The words that run a script in a new container."""
        words = [self.engine, "run", *_CONFINEMENT.split()]
        words += [f"--cap-add={name}" for name in _CAPABILITIES]
        words += [f"--env={each}=" for name in _PROXIES for each in (name, name.upper())]
        return [*words, *options, self.id, "-c", script, "sh", *arguments]


def ask(words: list[str], problem: str, seconds: float = _ANSWER_SECONDS) -> str:
    try:
        done = subprocess.run(
            words, input="", capture_output=True, text=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise SandboxError(f"{problem}: there was no answer in {seconds:g} s") from None
    except OSError as error:
        raise SandboxError(f"{problem}: {error}") from None
    if done.returncode:
        raise failure(problem, done.stderr)
    return done.stdout


def find_image(engine: str, name: str) -> Image:
    problem = f"{engine} has no image {name}, and none is pulled; pull or build it first"
    found = json.loads(ask([engine, "image", "inspect", "--", name], problem))[0]
    config = found.get("Config") or {}
    user = re.match(r"[a-z_][\w-]*", config.get("User") or "", re.ASCII)
    return Image(engine, found["Id"], user[0] if user else "", config.get("WorkingDir") or "/")


@cache
def repository_path(image: Image) -> Path | None:
    command = image.command([], _FIND, image.working_folder, "/testbed")
    found = ask(command, "the container did not start").rstrip("\n")
    return Path(found) if found else None


def copy_repository(image: Image, folder: Path) -> Path | None:
    from filelock import FileLock

    copy = folder.absolute() / image.id.removeprefix("sha256:")[:16]
    if copy.is_dir():
        return copy
    if (path := repository_path(image)) is None:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(copy.with_suffix(".lock")):
        if not copy.is_dir():
            draft = copy.with_suffix(".draft")
            remove(draft)
            draft.mkdir(mode=0o700)
            command = image.command([bind(draft, Path("/out"))], _COPY, str(path))
            ask(command, f"{path} could not be copied from the image", _COPY_SECONDS)
            _disarm(draft / "copy" / ".git")
            (draft / "copy").rename(copy)
            remove(draft)
    return copy


def _disarm(git: Path) -> None:
    """Our git runs outside the sandbox, and would run the programs that these files name."""
    if git.is_symlink():
        raise SandboxError("the repository in the image has a link in place of its .git folder")
    is_sha256 = (git / "config").is_file() and b"= sha256" in (git / "config").read_bytes()
    for name in ("hooks", "config", "commondir"):
        remove(git / name)
    extension = "[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    (git / "config").write_text(f"[core]\nrepositoryformatversion = {is_sha256:d}\n{extension}")


def bind(source: Path, target: Path, *options: str) -> str:
    return mount("type=bind", f"source={source}", f"target={target}", *options)


def mount(*fields: str) -> str:
    """The engines read this option as a line of CSV."""
    return "--mount=" + ",".join('"' + field.replace('"', '""') + '"' for field in fields)
