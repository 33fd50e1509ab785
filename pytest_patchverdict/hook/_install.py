"""Sets the hook up for one agent in a project, wherever in it the agent is started."""

import os
import shlex
import shutil
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.hook._agents import AGENTS, SESSION_END
from pytest_patchverdict.hook._settings import Entry, Settings, has_hook
from pytest_patchverdict.hook._task import common_folder
from pytest_patchverdict.patch import GitError, git, top_folder

_PROGRAM = "patchverdict"
_QUICK_TIMEOUT, _PROOF_TIMEOUT = 60, 600
# Claude Code reads this file from the main checkout, even in a subfolder or a worktree.
_CLAUDE_LOCAL = ".claude/settings.local.json"
# At a terminal it saves a transcript and shows our notes, so the user need not wait for these.
_UNLESS_AT_TERMINAL = '[ "$CLAUDE_CODE_ENTRYPOINT" = cli ] || '


def install(name: str, options: list[str], timeout: int | None) -> str:
    """Returns what to tell the user."""
    agent, top, program = AGENTS[name], top_folder(Path.cwd()), _program()
    timeout = timeout or (_PROOF_TIMEOUT if options else _QUICK_TIMEOUT)
    if timeout != agent.default_timeout:
        options = [*options, "--timeout", str(timeout)]
    words, project = [program, "hook", "--agent", name], Settings(top / agent.settings)
    if name == "cursor":
        project.values.setdefault("version", 1)
    entries = _put(project, _entries(name, words, options, timeout), is_flat=name == "cursor")
    files, lines = [project], [agent.after_install]
    try:
        if name == "claude":
            files.append(_for_claude_anywhere(top, entries))
        elif (users := _users_settings(name)) and users != project.path:
            marker = f"--project={top}"
            anywhere = _entries(name, [*words, marker], options, timeout, for_user=True)
            _put(settings := Settings(users), anywhere, marker=marker)
            files.append(settings)
    except InputError as error:
        lines.append(f"It may be off in a subfolder or a worktree. {error}")
    changed = [file for file in files if file.is_changed]
    if not changed:
        return "\n".join([f"{agent.settings} already has the hook.", *lines[1:]])
    for file in changed:
        file.save()
    if program != _PROGRAM:
        lines.append(
            "That path is this machine's. To share the file, put patchverdict on PATH with pipx "
            "or `uv tool`, and install again."
        )
    names = " and ".join(str(file.path).removeprefix(f"{top}{os.sep}") for file in changed)
    added = f"Added the hook to {names}. When {agent.title} stops, it will run:"
    return "\n".join([added, f"  {entries[agent.stop_event]['command']}", *lines])


def stands_in(project: Path, name: str, folder: Path) -> bool:
    """Whether the agent started in the project, but where it reads no settings with the hook."""
    settings = AGENTS[name].settings
    with suppress(GitError):
        read = top_folder(folder) if name == "codex" else folder  # only Codex looks upwards
        if has_hook(read / settings) or not has_hook(project / settings):
            return False
        is_below = folder.resolve().is_relative_to(project)
        return is_below or common_folder(folder) == common_folder(project)
    return False


def _put(
    settings: Settings, entries: dict[str, Entry], *, is_flat: bool = False, marker: str = ""
) -> dict[str, Entry]:
    return {x: settings.put(x, entries[x], is_flat=is_flat, marker=marker) for x in entries}


def _for_claude_anywhere(top: Path, entries: dict[str, Entry]) -> Settings:
    """With the very same commands, which Claude Code then runs only once."""
    common = common_folder(top)
    top = common.parent if common.name == ".git" else top
    local = Settings(top / _CLAUDE_LOCAL)
    _put(local, entries)
    try:
        git(top, "check-ignore", "--no-index", _CLAUDE_LOCAL)
    except GitError:
        (common / "info").mkdir(exist_ok=True)
        with (common / "info/exclude").open("a") as excluded:
            excluded.write(f"\n/{_CLAUDE_LOCAL}\n")
    return local


def _users_settings(name: str) -> Path | None:
    """All that Gemini CLI reads in a subfolder, or Codex in a worktree that lacks our file."""
    if name == "codex":
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "hooks.json")
    if name == "gemini":
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), AGENTS[name].settings)
    return None


def _program() -> str:
    """Its bare name only if the agent will find that with no virtual environment active."""
    scripts = sysconfig.get_path("scripts")
    found = shutil.which(_PROGRAM)
    if found and (Path(found).parent != Path(scripts) or sys.prefix == sys.base_prefix):
        return _PROGRAM
    return Path(shutil.which(_PROGRAM, path=scripts) or sys.argv[0]).absolute().as_posix()


def _entries(
    name: str, words: list[str], options: list[str], timeout: int, *, for_user: bool = False
) -> dict[str, Entry]:
    """By event. Those `for_user` run in every project, so they are few and cannot fail."""
    agent, has_shell = AGENTS[name], sys.platform != "win32"

    def entry(command: str, seconds: int = _QUICK_TIMEOUT) -> Entry:
        # Gemini CLI takes "command not found" for a block, which would trap whoever lacks ours.
        if has_shell and (for_user or name == "gemini"):
            command += " 2>/dev/null" * for_user + " || true"
        if name == "gemini":
            seconds *= 1000  # it counts milliseconds
        kind = {} if name == "cursor" else {"type": "command"}
        return {**kind, "command": command, "timeout": seconds}

    start, stop = shlex.join(words), shlex.join([*words, *options])
    entries = {agent.start_event: entry(start), agent.stop_event: entry(stop, timeout)}
    guard = _UNLESS_AT_TERMINAL * (name == "claude" and has_shell)
    others = (*agent.call_events, *[SESSION_END] * (name == "claude"))
    return entries | {event: entry(guard + start) for event in others if not for_user}
