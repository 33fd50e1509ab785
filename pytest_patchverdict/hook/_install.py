"""Adds the hook to a project's settings for one agent, and keeps all else that they hold."""

import json
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text, write_text
from pytest_patchverdict.hook._agents import AGENTS
from pytest_patchverdict.patch import top_folder

_PROGRAM = "patchverdict"
_QUICK_TIMEOUT, _PROOF_TIMEOUT = 60, 600
# Gemini CLI takes "command not found" for a block, which would trap a colleague who lacks ours.
_NEVER_FAIL = " || true"
_OURS = re.compile(
    rf"(?:\S*|'[^']*|\"[^\"]*){_PROGRAM}(?:\.exe)?['\"]? hook(?:[^;&|']|'[^']*')*"
    rf"(?:{re.escape(_NEVER_FAIL)})?"
)

Entry = dict[str, Any]


def install(name: str, options: list[str], timeout: int | None, *, is_slow: bool) -> str:
    """Returns what to tell the user."""
    agent = AGENTS[name]
    path = top_folder(Path.cwd()) / agent.settings
    text = read_text(path) if path.exists() else ""
    settings = _parsed(text, path)
    program = _program()
    start = [program, "hook", "--agent", name]
    stop = [*start, *options]
    timeout = timeout or (_PROOF_TIMEOUT if is_slow else _QUICK_TIMEOUT)
    if timeout != agent.default_timeout:
        stop += ["--timeout", str(timeout)]
    if name == "cursor":
        settings.setdefault("version", 1)
    for event, entry in (
        (agent.start_event, _entry(name, start, _QUICK_TIMEOUT)),
        (agent.stop_event, _entry(name, stop, timeout)),
    ):
        try:
            _merge(settings.setdefault("hooks", {}).setdefault(event, []), entry, name)
        except (AttributeError, TypeError):
            raise InputError(f"{path}: hooks.{event} is not a list of hooks") from None
    if settings == _parsed(text, path):
        return f"{agent.settings} already has the hook."
    _save(path.resolve(), settings, text)
    lines = [
        f"Added the hook to {agent.settings}. When {agent.title} stops, it will run:",
        f"  {shlex.join(stop)}",
        agent.after_install,
    ]
    if program != _PROGRAM:
        lines.append(
            "That path is this machine's. To share the file, put patchverdict on PATH with pipx "
            "or `uv tool`, and install again."
        )
    return "\n".join(lines)


def _program() -> str:
    """Its bare name only if the agent will find that with no virtual environment active."""
    scripts = sysconfig.get_path("scripts")
    found = shutil.which(_PROGRAM)
    if found and (Path(found).parent != Path(scripts) or sys.prefix == sys.base_prefix):
        return _PROGRAM
    return Path(shutil.which(_PROGRAM, path=scripts) or sys.argv[0]).absolute().as_posix()


def _entry(agent: str, words: list[str], timeout: int) -> Entry:
    command = shlex.join(words)
    if agent == "cursor":
        return {"command": command, "timeout": timeout}
    if agent == "gemini":
        command += _NEVER_FAIL * (sys.platform != "win32")
        timeout *= 1000  # it counts milliseconds
    return {"type": "command", "command": command, "timeout": timeout}


def _merge(listed: list[Entry], entry: Entry, agent: str) -> None:
    """Cursor lists hooks, and the others list groups of hooks."""
    is_flat = agent == "cursor"
    hooks = listed if is_flat else [hook for group in listed for hook in group.get("hooks", ())]
    ours = [hook for hook in hooks if _OURS.fullmatch(hook.get("command", ""))]
    for hook in ours:
        hook.update(entry)
    if not ours:
        listed.append(entry if is_flat else {"hooks": [entry]})


def _parsed(text: str, path: Path) -> Entry:
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: not plain JSON ({error.msg}), so it is left as it is. "
            "Take out any comment or trailing comma while you install."
        ) from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: not a JSON object, so it is left as it is")
    return settings


def _save(path: Path, settings: Entry, before: str) -> None:
    """With the file's own indent, line ends and permissions, since it may hold keys."""
    indent = re.search(r"^[ \t]+(?=\")", before, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    mode = path.stat().st_mode if path.exists() else None
    write_text(path, text.replace("\n", "\r\n") if "\r\n" in before else text)
    if mode is not None:
        path.chmod(mode)
