"""Where a patch's base commit is to be found."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_patchverdict._options import Settings, flag
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.patch import git

_REPOSITORY_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Checkout:
    repository: Path
    commit: str
    image: str | None = None  # in which its tests run

    @classmethod
    def around(cls, folder: Path, commit: str) -> Self:
        """The repository that holds the folder."""
        return cls(Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")), commit)


def find_checkout(
    settings: Settings, key: AnswerKey, given: Checkout | None = None
) -> Checkout | str:
    """The case's repository, commit and image, or why there is none."""
    name, folder = (key.repo or "").replace("/", "__"), settings.checkouts
    image = _image(settings, key)
    if given:
        return Checkout(given.repository, given.commit, image)
    if folder and key.base_commit and _REPOSITORY_NAME.fullmatch(name):
        for candidate in (folder / name, folder / f"{name}.git"):
            if (candidate / ".git").exists() or (candidate / "HEAD").is_file():
                return Checkout(candidate.resolve(), key.base_commit, image)
    if image:
        return _in_image(settings, image, key.base_commit or "HEAD")
    if folder is None:
        return f"no folder of checkouts was given ({flag('checkouts')})"
    if not key.repo or not key.base_commit:
        return f"the case has no {'base_commit' if key.repo else 'repo'}"
    return f"the folder of checkouts has no git repository named {name}"


def _image(settings: Settings, key: AnswerKey) -> str | None:
    """A case's own image is used only where the user chose containers."""
    from pytest_patchverdict.proof.sandboxes import uses_images

    if not uses_images(settings):
        return None
    fields = {"{task_id}": key.task_id or "", "{repo}": (key.repo or "").replace("/", "__")}
    named = re.sub(r"\{task_id\}|\{repo\}", lambda x: fields[x[0]].lower(), settings.image or "")
    return key.image or named or None


def _in_image(settings: Settings, image: str, commit: str) -> Checkout | str:
    from pytest_patchverdict.proof._copy import cache_root
    from pytest_patchverdict.proof.sandboxes import SandboxError, repository_in

    try:
        repository = repository_in(settings, image, cache_root())
    except SandboxError as error:
        return str(error)
    return Checkout(repository, commit, image) if repository else f"{image} holds no repository"
