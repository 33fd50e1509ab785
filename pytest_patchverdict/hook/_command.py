"""patchverdict hook: judges a coding agent's work when it stops, and may send it back.

The agent runs this when the user asks, to note how the files stand, after its tool calls, and when
it stops. What only the stop needs is imported there, since the user waits for the others too.
"""

import argparse
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from pytest_patchverdict._arguments import add_settings, settings_as_words
from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import OPTIONS, flag, names_in, spelled_for
from pytest_patchverdict._secrets import mask
from pytest_patchverdict._text import printable
from pytest_patchverdict.hook._agents import (
    AGENTS,
    NAME,
    SESSION_END,
    HookReply,
    Payload,
    read_payload,
)
from pytest_patchverdict.hook._install import install, stands_in
from pytest_patchverdict.hook._task import Memory
from pytest_patchverdict.patch import top_folder

# The hook has a --timeout of its own, and gives the proof a share of it.
_SETTINGS = [name for name in names_in("proof", "model") if name != "timeout"]
_WRITTEN_LATER = ("batch", "lock", "save_tests")
_SHARE_OF_LIMIT = 0.9  # of the agent's time limit, after which the hook gives up
_SHARE_FOR_PROOF = 0.75


class _OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failed test run."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The agent's payload comes on standard input. At a stop the status is always 0."
    add = parser.add_argument
    add("--install", choices=AGENTS, help="add the hook to this project's settings for the agent")
    add("--agent", choices=AGENTS, help="whose payload it is (default: told from the payload)")
    add("--timeout", type=_seconds, metavar="SECONDS", help="how long the agent waits for the hook")
    add("--project", type=Path, metavar="FOLDER", help="for the user's settings: act only there")
    add_settings(parser, _SETTINGS)


@spelled_for("command")
def run(arguments: argparse.Namespace) -> int:
    if arguments.install:
        _settle_paths(arguments)
        _check_settings(arguments)
        words = settings_as_words(arguments, _SETTINGS)
        print(install(arguments.install, words, arguments.timeout))
        return 0
    if os.environ.get("PATCHVERDICT_JUDGING"):  # this agent was started to answer our questions
        return 0
    if sys.stdin.isatty():
        print("An agent runs this. Set it up with: patchverdict hook --install AGENT")
        return 0
    payload = Payload(agent=arguments.agent or "claude")
    try:
        payload = read_payload(sys.stdin.buffer.read(), arguments.agent)
        if payload.hook_event_name == SESSION_END:
            return _print_notes(Memory(payload).end_session())
        reply = _answer(payload, arguments)
    except _OutOfTime:
        reply = HookReply(note=f"{NAME} ran out of time, so this work is unchecked.")
    except Exception as error:  # whatever goes wrong here, the agent must be able to stop
        cause = error if isinstance(error, InputError | OSError) else repr(error)
        reply = HookReply(note=f"{NAME} left this work unchecked: {mask(str(cause))}")
    if fields := payload.answer(reply):
        sys.stdout.buffer.write(msgspec.json.encode(fields) + b"\n")
    if reply.note and payload.agent == "cursor":  # it shows no note, but keeps a log
        print(reply.note, file=sys.stderr)
    if reply.note:
        with suppress(OSError):
            Memory(payload).keep_note(printable(reply.note))
    return 0


def _print_notes(notes: str) -> int:
    """`claude -p` shows what a hook says only if it fails, and only at the session's end."""
    print(notes, end="", file=sys.stderr)
    return 1 if notes else 0


def _settle_paths(arguments: argparse.Namespace) -> None:
    """From the repository's top. A wrong one would only show as a note at every stop."""
    top = top_folder(Path.cwd())

    def settled(name: str, given: str) -> str:
        if name == "python" and Path(given).name == given and shutil.which(given):
            return given
        path = Path(os.path.normpath(Path(given).expanduser().absolute()))
        if not path.exists() and name not in _WRITTEN_LATER:
            raise InputError(f"{given}: no such file or folder")
        return f"./{path.relative_to(top).as_posix()}" if path.is_relative_to(top) else str(path)

    for name in _SETTINGS:
        if OPTIONS[name].kind is Path and (given := getattr(arguments, name)):
            repeats = OPTIONS[name].repeats
            value = [settled(name, each) for each in given] if repeats else settled(name, given)
            setattr(arguments, name, value)


def _check_settings(arguments: argparse.Namespace) -> None:
    from pytest_patchverdict.study.engine import keyword_settings, route_of

    given = {name: x for name in _SETTINGS if (x := getattr(arguments, name)) is not None}
    for name in given:
        needed = "prove" if OPTIONS[name].group == "proof" else "provider"
        if needed not in given:
            raise InputError(f"{flag(name)} does nothing alone, so add {flag(needed)}")
    for setting in given.get("env", ()):
        if mask(setting) != setting:
            name = setting.partition("=")[0]
            raise InputError(
                f"{name} looks like a secret, and the agent's settings are shared. "
                f"Set it in your shell, and give {flag('env')} {name}"
            )
    route_of(keyword_settings(given))


def _answer(payload: Payload, arguments: argparse.Namespace) -> HookReply:
    if payload.ends_call and not payload.transcript:
        Memory(payload).note_call()
    if not (payload.starts_task or payload.ends_task):
        return HookReply()
    if arguments.project and not stands_in(arguments.project, payload.agent, Path(payload.folder)):
        return HookReply()
    limit = arguments.timeout or AGENTS[payload.agent].default_timeout
    with _time_limit(limit * _SHARE_OF_LIMIT):
        memory = Memory(payload)
        if payload.starts_task:
            prompt = None if payload.is_wake_up else payload.prompt or ""
            memory.note_request(prompt, Path(payload.folder))
            return HookReply()
        from pytest_patchverdict.hook._stop import judge_stop

        settings = {name: getattr(arguments, name) for name in (*_SETTINGS, "timeout")}
        return judge_stop(payload, memory, settings, limit * _SHARE_FOR_PROOF)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def give_up(*_: object) -> NoReturn:
        raise _OutOfTime

    if sys.platform == "win32":  # it has no alarm, so the agent's own limit must do
        yield
        return
    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("give a whole number of seconds, from 1")
    return int(text)
