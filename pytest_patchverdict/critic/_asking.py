"""How the critic speaks to a model, and how the model's edits to code are made."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof import Blob, Edits, Workspace, digest
from pytest_patchverdict.providers import Message, Schema


class Ask(Protocol):
    def __call__(
        self,
        system: str,
        messages: Sequence[Message],
        schema: Schema | None = None,
        *,
        item: str = "",
    ) -> str:
        """`item` names a request that several cases share."""


class Replacement(Struct):
    path: str
    old: str
    new: str


class EditError(Exception):
    """A model's edit cannot be made. The message is for the model."""


def prompt(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.md").read_text("utf-8") + "\n"


def quoted(tag: str, text: str, about: str = "") -> str:
    """The tag's ending depends on the text, so the text cannot close it."""
    name = f"{tag}-{digest(text.encode(errors='replace'))[:16]}"
    return f"<{name}{f' {about}' if about else ''}>\n{text.rstrip()}\n</{name}>"


def shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    start, end = text[: most * 2 // 3], text[-(most // 3) :]
    return f"{start}\n[{len(text) - most:,} characters are left out]\n{end}"


def edited(workspace: Workspace, source: Edits, replacements: Sequence[Replacement]) -> Edits:
    """`source` with these made too. They may not touch tests, or what steers them."""
    edits = dict(source)
    for each in replacements:
        tree, path = workspace.base.edited(edits), each.path.removeprefix("./")
        is_plain = path.isprintable() and not {"", ".", "..", ".git"} & set(path.lower().split("/"))
        if not is_plain or is_test_path(path) or workspace.projects.is_harness(path):
            raise EditError(f"{path} is not a source file")
        blob = tree.blob(path) or Blob(b"")
        ending = b"\r\n" if b"\r\n" in blob.content else b"\n"
        old, new = (x.encode(errors="replace").replace(b"\n", ending) for x in (each.old, each.new))
        if old and (count := blob.content.count(old)) != 1:
            raise EditError(
                f"this text occurs {count} times in {path}, not once:\n{each.old[:300]}"
            )
        edits[path] = Blob(blob.content.replace(old, new) if old else blob.content + new, blob.mode)
    return edits
