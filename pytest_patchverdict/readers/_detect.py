"""Finds the files that hold runs, and each file's format by its content."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import STANDARD_INPUT, open_text
from pytest_patchverdict._text import printable
from pytest_patchverdict.cases import AnswerKey, Case, opaque_id
from pytest_patchverdict.readers import (
    _aider,
    _atif1,
    _atif2,
    _chat,
    _claude_code,
    _cline,
    _codex,
    _cursor,
    _gemini,
    _harbor,
    _inspect,
    _mini,
    _nebius,
    _opencode,
    _openhands,
    _predictions,
    _r2e_gym,
    _swe_agent,
)
from pytest_patchverdict.readers._join import (
    FURTHER_GRADING_FIELDS,
    Known,
    fingerprint,
    is_task,
    make_case,
)
from pytest_patchverdict.readers._json import Record, records, string
from pytest_patchverdict.readers._labels import is_report
from pytest_patchverdict.readers._records import Warn, read_lines, read_records, records_in
from pytest_patchverdict.readers._run import Run
from pytest_patchverdict.readers._tools import with_unread_calls

# One record is one run. The loosest tests come last.
_ROW_FORMATS = (
    _atif1,
    _r2e_gym,
    _inspect,
    _mini,
    _nebius,
    _openhands,
    _swe_agent,
    _cline,
    _chat,
    _predictions,
)
# A whole file of lines is one run, or a few.
_LOG_FORMATS = (_gemini, _claude_code, _codex, _atif2, _cursor, _opencode)
_INSPECT_LOG = ".eval"
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".gz", ".zst", _INSPECT_LOG)
_OPENING_RECORDS = 10
_MAX_COPIES = 100  # of one run, when looking for a case's original
_CONVERSATION = "base_state.json"  # of the OpenHands SDK, beside its folder of events
_NAMED_BY_FOLDER = (_CONVERSATION, _cline.HISTORY, _aider.HISTORY)
_OPENING_LINES = 5

Found = Iterator[tuple[Run, list[Record]]]


def find_sources(path: Path) -> list[Path]:
    """The files to read under a path, leaving out those that repeat or belong to another."""
    if not path.exists() and path != STANDARD_INPUT:
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    if _harbor.is_trial(path):
        return [_harbor.record_of(path) or path / "agent/trajectory.json"]
    if (path / _CONVERSATION).is_file():
        return [path / _CONVERSATION]
    children = sorted(child for child in path.iterdir() if not child.name.startswith("."))
    folders = [child for child in children if child.is_dir() and not child.is_symlink()]
    files = [child for child in children if child.suffix.lower() in _SUFFIXES and child.is_file()]
    if any(map(_harbor.is_trial, folders)):  # a job's own files describe the job
        files = []
    elif path / _cline.HISTORY in files:
        files = [file for file in files if file.name not in _cline.OTHER_FILES]
    elif path.parent.name == "llm_completions":  # each file repeats those before it
        files = files[-1:]
    elif any(not file.name.startswith("agent-") for file in files):
        files = [file for file in files if not _is_subagent_log(file)]
    files += filter(_is_aider_history, [path / _aider.HISTORY, *children])
    return files + [
        file for each in folders if each.name != "subagents" for file in find_sources(each)
    ]


def read_runs(path: Path, warn: Warn, known: Known) -> Iterator[Case]:
    """The runs in one file. Raises InputError if it holds none that we can read."""

    warn_here = _naming(path, warn)
    trial = path.absolute().parent.parent
    source = None if path == STANDARD_INPUT else printable(str(path.resolve()))
    in_trial = path.absolute().parent.name == "agent" and _harbor.is_trial(trial)
    try:
        for run, rows in _runs(path, warn_here):
            run = _harbor.graded(run, trial, warn_here) if in_trial else run
            named_by = path.absolute().parent if path.name in _NAMED_BY_FOLDER else path
            case = make_case(run, _fingerprint(rows), named_by, known)
            if _is_blank(case) and case.key.task_id not in known.labelled:
                warn_here("skipped a record that holds no task, no step and no patch")
            else:
                yield replace(case, key=replace(case.key, source_file=source))
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def read_run(path: Path, warn: Warn, *, last_task: bool = False) -> Run:
    """The last run in one file, such as an agent's transcript, without making a case of it.

    With `last_task`, the steps of earlier tasks may be left out to save time.
    """
    try:
        runs = [run for run, _ in _runs(path, _naming(path, warn), last_task)]
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    if not runs:
        raise InputError(f"{path}: holds no run")
    return runs[-1]


def holds_cases(path: Path) -> bool:
    """Whether the file is one of our own, as `import` writes them."""
    with suppress(InputError):
        if path.is_file() and path.suffix.lower() in (".jsonl", ".ndjson"):
            return any(_is_case(row) for _, row in islice(read_records(path, lambda _: None), 1))
    return False


def copy_id(case_id: str, copy: int) -> str:
    """The id for a run that was imported before, as the first copy."""
    return case_id if copy == 1 else opaque_id(case_id, str(copy))


def original_rows(path: Path, keys: Collection[AnswerKey]) -> list[Record] | None:
    """The rows from which these cases were made, or None where they take the whole file."""
    # An id is made from the run's content, so making it again finds the run and proves it intact.
    wanted = {key.id for key in keys}
    names: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for key in keys:
        for task_id in (key.task_id or "", ""):
            names[task_id].add((key.task_id or "", key.agent or ""))
    chosen, is_whole = [], True
    for run, rows in _runs(path, lambda warning: None):
        content = _fingerprint(rows)
        firsts = [opaque_id(*name, content) for name in names.get(run.task_id, ())]
        ids = (copy_id(first, copy) for copy in range(1, _MAX_COPIES) for first in firsts)
        if found := next(filter(wanted.__contains__, ids), None):
            wanted.remove(found)
            chosen += rows
        else:
            is_whole = False
    if wanted:
        raise InputError(f"{path}: has changed since {min(wanted)} was imported from it")
    return None if is_whole or len(chosen) > len(keys) else chosen


def companions_of(path: Path) -> list[Path]:
    """The folders beside a run's file that hold more of the same run."""
    folder = path.with_name("events" if path.name == _CONVERSATION else path.stem)
    return [folder] if folder.is_dir() else []


def _is_blank(case: Case) -> bool:
    attempt = case.attempt
    said = attempt.issue.strip() or attempt.steps or attempt.final_message
    return not said and attempt.patch is None and case.key.resolved is None


def _fingerprint(rows: list[Record]) -> str:
    tests = (_r2e_gym.recognises, _inspect.recognises, _atif1.is_wrapped)
    is_further = any(test(row) for row in rows[:1] for test in tests)
    return fingerprint(rows, FURTHER_GRADING_FIELDS if is_further else frozenset())


def _naming(path: Path, warn: Warn) -> Warn:
    return lambda message: warn(message if message.startswith(str(path)) else f"{path}: {message}")


def _is_subagent_log(file: Path) -> bool:
    if not file.name.startswith("agent-"):
        return False
    with file.open("rb") as stream:
        return b'"isSidechain":true' in stream.read(1000).replace(b" ", b"")


def _is_aider_history(file: Path) -> bool:
    if file.suffix.lower() == ".md" and file.is_file():
        with suppress(InputError, EOFError), open_text(file) as text:
            return _opens_aider(text.read(1000).splitlines()[:_OPENING_LINES])
    return False


def _opens_aider(lines: Iterable[str]) -> bool:
    return any(line.startswith(_aider.START) for line in lines)


def _runs(path: Path, warn: Warn, last_task: bool = False) -> Found:
    if path.name == _CONVERSATION:
        files = sorted(path.parent.glob("events/event-*.json"))
        yield from _events(chain.from_iterable(_readable(file, warn) for file in files), warn)
        return
    if path.suffix.lower() == _INSPECT_LOG:
        yield from _rows(path, _inspect.samples_in_archive(path, warn), warn)
        return
    text = read_lines(path, warn)
    head = list(islice(text, _OPENING_LINES))
    if path.name == _aider.HISTORY or _opens_aider(head):
        yield from _aider.read(chain(head, text), warn)
        return
    placed = records_in(path, chain(head, text), warn)
    opening = _opening(placed)
    first_rows = [row for _, row in opening]
    for log_format in _LOG_FORMATS:
        if any(map(log_format.recognises, first_rows)):
            lines = first_rows + [row for _, row in placed]
            options = {"last_task": last_task} if log_format is _codex else {}
            runs = list(log_format.read(lines, path, warn, **options))
            if len(runs) == 1:
                runs = [with_unread_calls(runs[0], lines, warn)]
            yield from ((run, lines) for run in runs)
            return
    if any(map(_openhands.is_event, first_rows)):
        yield from _events(chain(opening, placed), warn)
    elif first_rows and all("role" in row for row in first_rows):  # a bare list of messages
        row: Record = {"messages": first_rows + [row for _, row in placed]}
        yield from _rows(path, [(str(path), row)], warn)
    else:
        yield from _rows(path, chain(opening, placed), warn)


def _opening(placed: Iterator[tuple[str, Record]]) -> list[tuple[str, Record]]:
    """Enough records to tell the format. A log may open with any number of notes to itself."""
    opening = []
    for place, row in placed:
        opening.append((place, row))
        is_note = "type" in row and not any(each.recognises(row) for each in _LOG_FORMATS)
        if len(opening) >= _OPENING_RECORDS and not is_note:
            break
    return opening


def _readable(file: Path, warn: Warn) -> list[tuple[str, Record]]:
    try:
        return list(read_records(file, warn))
    except InputError as error:
        warn(f"{error}; skipped")
        return []


def _events(placed: Iterable[tuple[str, Record]], warn: Warn) -> Found:
    row: Record = {"history": [event for _, event in placed]}
    yield _openhands.read(row, warn), [row]


def _rows(path: Path, placed: Iterable[tuple[str, Record]], warn: Warn) -> Found:
    unread, any_read = [], False
    for place, document in placed:
        wrapped = [
            row for entry in records(document, "rows") for row in records([entry.get("row")])
        ]
        inner = wrapped or _inspect.samples_in(document) or _predictions.unkeyed(document)
        for row in inner or [document]:
            reader = next((reader for reader in _ROW_FORMATS if reader.recognises(row)), None)
            if reader is None:
                unread.append((place, _what_it_is(row)))
                continue
            any_read = True
            row = _with_continuations(row, path, warn) if reader is _atif1 else row
            yield with_unread_calls(reader.read(row, warn), [row], warn), [row]
    if not any_read:
        raise InputError(f"{path}: {unread[0][1] if unread else 'holds no run'}")
    for place, what in unread:
        warn(f"{place}: skipped: {what}")


def _with_continuations(document: Record, path: Path, warn: Warn) -> Record:
    seen = {path.name}
    while (name := Path(string(document, "continued_trajectory_ref")).name) not in seen:
        seen.add(name)
        if not name or not (path.parent / name).is_file():
            break
        for _, rest in _readable(path.parent / name, warn):
            steps = records(document, "steps") + records(rest, "steps")
            onward = rest.get("continued_trajectory_ref")
            document = document | {"steps": steps, "continued_trajectory_ref": onward}
    return document


def _is_case(row: Record) -> bool:
    return row.keys() >= {"id", "issue", "patch"}


def _what_it_is(row: Record) -> str:
    if is_report(row):
        return "labels, not a run; give it with --labels"
    if _is_case(row):
        return "cases, not a run; to give them labels, name the file itself"
    if is_task(row):
        return "tasks, not a run; give it with --tasks"
    if any("sessionID" in each for each in [row, *records(row, "messages")[:1]]):
        return "a piece of OpenCode's store, not a run; save the run with `opencode export`"
    if "messages" in row:
        return "messages with no tool call in any known format, not a run"
    return "not a run in any known format"
