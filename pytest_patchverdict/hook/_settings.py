"""An agent's settings file, in which we change our own commands and keep all else."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text, write_text

Entry = dict[str, Any]

_WORD = r"""(?:\$\([^()]*\)|`[^`]*`|[^\s'"\\;&|<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")++"""
_REDIRECT = rf"[ \t]*(?:[\d&]?>>?|<)[&|]?[ \t]*{_WORD}"
_ARGUMENT = re.compile(rf"(?P<redirect>{_REDIRECT})|[ \t]+(?!#){_WORD}")
_COMMAND = re.compile(
    rf"(?P<program>{_WORD})(?:[ \t]+hook(?![\w-])(?P<arguments>(?:{_ARGUMENT.pattern})*))?"
)
_PROGRAM = re.compile(r"""patchverdict(?:\.exe)?['"]?$""")
_BEFORE_PROGRAM = re.compile(r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*$")


class Settings:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = read_text(path) if path.exists() else ""
        self.values = self._parsed()

    @property
    def is_changed(self) -> bool:
        return self.values != self._parsed()

    def put(self, event: str, entry: Entry, *, is_flat: bool, marker: str = "") -> Entry:
        """Adds the entry, or renews the one that runs us with `marker`. Returns it as it stands."""
        try:
            listed = self.values.setdefault("hooks", {}).setdefault(event, [])
            hooks = listed if is_flat else [x for group in listed for x in group.get("hooks", ())]
            found = [(x, _our_part(x.get("command", ""), marker)) for x in hooks]
            ours = [(hook, part) for hook, part in found if part]
            if not ours:
                listed.append(entry if is_flat else {"hooks": [entry]})
        except (AttributeError, TypeError):
            raise InputError(f"{self.path}: hooks.{event} is not a list of hooks") from None
        for hook, part in ours:
            hook.update(entry, command=_renewed(part, entry["command"]))
        return dict(ours[0][0] if ours else entry)

    def save(self) -> None:
        """With the file's own indent and line ends."""
        indent = re.search(r"^[ \t]+(?=\")", self._text, re.MULTILINE)
        text = json.dumps(self.values, indent=indent[0] if indent else 2, ensure_ascii=False)
        end = "\r\n" if "\r\n" in self._text else "\n"
        write_text(self.path.resolve(), f"{text}\n".replace("\n", end))

    def _parsed(self) -> Entry:
        try:
            values = json.loads(self._text) if self._text.strip() else {}
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self.path}:{error.lineno}: not plain JSON ({error.msg}), so it is left as it "
                "is. Take out any comment or trailing comma while you install."
            ) from None
        if not isinstance(values, dict):
            raise InputError(f"{self.path}: not a JSON object, so it is left as it is")
        return values


def has_hook(path: Path) -> bool:
    """By the text, since Gemini CLI allows comments in it."""
    return path.is_file() and bool(re.search(r"patchverdict\S* hook\b", read_text(path)))


def _our_part(command: str, marker: str = "") -> re.Match[str] | None:
    for part in _COMMAND.finditer(command):
        is_ours = part["arguments"] is not None and _PROGRAM.search(part["program"])
        if is_ours and (not marker or marker in shlex.split(part["arguments"])):
            return part
    return None


def _renewed(old: re.Match[str], command: str) -> str:
    """What the user put round our words stays: a redirect, a variable, `uv run`, a second step."""
    new = _our_part(command)
    assert new is not None
    before, after = old.string[: old.start()], old.string[old.end() :]
    program = (new if _BEFORE_PROGRAM.search(before) else old)["program"]
    options = _ARGUMENT.sub(lambda x: "" if x["redirect"] else x[0], new["arguments"])
    redirects = "".join(x["redirect"] or "" for x in _ARGUMENT.finditer(old["arguments"]))
    return f"{before}{program} hook{options}{redirects}{after}"
