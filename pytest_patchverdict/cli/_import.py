"""patchverdict import: turn agents' own files into cases."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB, read_decoded, replacing
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cases import MAX_CASE_BYTES, AnswerKey, Case, encode_case, read_cases
from pytest_patchverdict.cli._console import progress, warn
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.readers import (
    Known,
    Labels,
    Patches,
    copy_id,
    find_sources,
    holds_cases,
    labels_by_file,
    read_labels,
    read_runs,
    read_tasks,
)
from pytest_patchverdict.timeline import is_pieced, recover_patch

Runs = Iterator[tuple[Case, Labels]]  # each with the labels that were given for its file


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="an agent's file, or a folder of them")
    add("--tasks", type=Path, metavar="FILE", help="the issues, as SWE-bench rows or the like")
    add(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a SWE-bench report, a table, triage decisions or a folder; it repeats",
    )
    add("--agent", metavar="NAME", help="the agent's name, in place of the recorded one")
    add("--patch", type=Path, metavar="FILE", help="the patch of a single run")
    add(
        "--patches",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="SWE-bench predictions, joined to the runs by instance id; it repeats",
    )
    add("--hidden-tests", action="store_true", help="keep the tasks' tests, for --pv-reveal-tests")
    add("-o", "--output", type=Path, required=True, metavar="CASES", help="a .jsonl file or folder")


def run(arguments: argparse.Namespace) -> int:
    output = _output_file(arguments.output)
    tasks = arguments.tasks
    if arguments.patch and arguments.patches:
        raise InputError("give --patch for a single run or --patches for many, not both")
    patches = Patches(arguments.patches, warn)
    known = Known(
        patched=patches.by_instance,
        tasks=read_tasks(tasks, warn, hidden_tests=arguments.hidden_tests) if tasks else {},
        agent=arguments.agent,
    )
    labels = {path: read_labels(path, warn) for path in arguments.labels}
    check_output(output, [*arguments.paths, tasks, *labels, arguments.patch, *arguments.patches])
    others = {path.resolve() for path in (tasks, *labels, *arguments.patches, output) if path}
    found = [file for path in arguments.paths for file in find_sources(path)]
    if output.is_file() and output.stat().st_size and not holds_cases(output):
        check_output(output, found)
    files = {file.resolve(): file for file in found if file.resolve() not in others}
    tally: Counter[str] = Counter()
    # Only a file that is named: a folder may hold both runs and the cases that were made of them.
    made = set(filter(holds_cases, arguments.paths))
    if made and (tasks or arguments.agent):
        raise InputError(
            f"{min(made)}: holds cases, to which only --labels and --patches can be added"
        )
    runs = _read(labels_by_file(files.values(), labels), made, known, tally)
    with TemporaryFile() as spool, replacing(output) as stream:
        # Whose a patch or a named label is depends on which other runs there are.
        needs_all = arguments.patches or any(each.agents for each in labels.values())
        runs, keys = _spooled(runs, spool) if needs_all else (runs, [])
        cases = _with_labels(runs, {key.agent for key in keys})
        cases = _with_predictions(cases, keys, patches, tally) if arguments.patches else cases
        for case in _with_patch(cases, arguments.patch):
            line = encode_case(case)
            if len(line) >= MAX_CASE_BYTES:
                warn(f"{case.key.task_id}: skipped: over the limit of {MAX_CASE_BYTES // MIB} MiB")
                continue
            stream.write(line)
            tally.update(_traits(case))
        if not tally["runs"]:
            raise InputError("no run was found, so nothing was written")
    print(printable("\n".join(_summary(tally, output, has_labels=bool(labels)))))
    return 0


def _output_file(output: Path) -> Path:
    if output.suffix.lower() in (".jsonl", ".ndjson"):
        return output
    if output.suffix.lower() in (".json", ".yaml", ".yml"):
        raise InputError(f"{output}: cases are written as JSON Lines; name the file .jsonl")
    return output / "cases.jsonl"


def _read(files: Mapping[Path, Labels], made: Set[Path], known: Known, tally: Counter[str]) -> Runs:
    copies: Counter[str] = Counter()
    for file, labels in progress(files.items(), "Importing"):
        try:
            runs = read_runs(file, warn, replace(known, labelled=labels))
            for case in read_cases([file], warn) if file in made else runs:
                copies[case.key.id] += 1
                case_id = copy_id(case.key.id, copies[case.key.id])
                yield replace(case, key=replace(case.key, id=case_id)), labels
        except (InputError, OSError) as error:
            warn(f"{error}; skipped")
            tally["skipped"] += 1


def _spooled(runs: Runs, spool: IO[bytes]) -> tuple[Runs, list[AnswerKey]]:
    """The runs again, with the keys of all of them. They may not fit in memory."""
    keys, labels = [], []
    for case, its_labels in runs:
        keys.append(case.key)
        labels.append(its_labels)
        spool.write(msgspec.json.encode(case) + b"\n")
    spool.seek(0)
    return zip(map(msgspec.json.Decoder(Case).decode, spool), labels, strict=True), keys


def _with_labels(runs: Runs, agents: Set[str | None]) -> Iterator[Case]:
    by_agent: dict[int, Mapping[str | None, Labels]] = {}
    takers: Counter[tuple[int, str | None]] = Counter()
    for case, labels in runs:
        key = case.key
        if labels.agents and id(labels) not in by_agent:
            by_agent[id(labels)] = labels.of_agents(agents)
        own = by_agent[id(labels)][key.agent] if labels.agents else labels
        if own.get(key.task_id or "") is not None and key.id not in labels:
            takers[id(own), key.task_id] += 1
        # A label for the case itself outranks one for its instance.
        resolved = labels.get(key.id, own.get(key.task_id or "", key.resolved))
        yield replace(case, key=replace(key, resolved=resolved))
    if shared := sum(times for times in takers.values() if times > 1):
        warn(
            f"{shared:,} runs got the same label as another attempt at their instance, though it "
            "can be about only one; give each agent's runs their own --labels"
        )


def _with_predictions(
    cases: Iterable[Case], keys: Sequence[AnswerKey], patches: Patches, tally: Counter[str]
) -> Iterator[Case]:
    """A prediction is the patch of one run, so one that several could have made goes to none."""
    predictions = list(patches.predictions_for(keys))
    takers = Counter(predictions)
    tally["spare"] = len(patches.texts.keys() - takers.keys())
    for case, prediction in zip(cases, predictions, strict=True):
        if prediction and takers[prediction] == 1:
            given = replace(case.attempt, patch=patches.texts[prediction], patch_encoding=None)
            yield replace(case, attempt=replace(given, patch_source="--patches"))
        else:
            tally["unsettled" if case.key.task_id in patches.by_instance else "unpatched"] += 1
            yield case


def _with_patch(cases: Iterable[Case], patch: Path | None) -> Iterator[Case]:
    for number, case in enumerate(cases):
        if patch is None:
            yield replace(case, attempt=recover_patch(case.attempt))
        elif number:
            raise InputError("--patch is for a single run, and there are several")
        else:
            given = read_decoded(patch)
            attempt = replace(case.attempt, patch=given.text, patch_encoding=given.patch_encoding)
            attempt = replace(attempt, patch_source="--patch")
            yield replace(case, attempt=attempt)


def _traits(case: Case) -> list[str]:
    attempt = case.attempt
    traits = {
        "runs": True,
        "labelled": case.key.resolved is not None,
        "resolved": case.key.resolved,
        "recovered": is_pieced(attempt),
        "unknown": attempt.patch is None,
        "no issue": not attempt.issue.strip(),
    }
    return [name for name, holds in traits.items() if holds]


def _summary(tally: Counter[str], output: Path, *, has_labels: bool) -> Iterator[str]:
    yield (
        f"Wrote {counted(tally['runs'], 'case')} to {output}: "
        f"{tally['labelled']:,} labelled, {tally['resolved']:,} resolved."
    )
    notes = {
        "unpatched": "are at an instance that --patches lacks",
        "unsettled": "got no patch from --patches, since none at their instance is surely theirs; "
        "import one agent's attempt at a time",
        "recovered": "hold no patch; it was pieced together from the recorded edits, and is no "
        "real diff; give --patches if you have them",
        "unknown": "hold no patch, and none could be recovered; it is recorded as unknown",
        "no issue": "have no issue text; give it with --tasks",
    }
    yield from (f"{tally[name]:,} of them {note}." for name, note in notes.items() if tally[name])
    if has_labels and (unlabelled := tally["runs"] - tally["labelled"]):
        yield f"{unlabelled:,} of them got no label from --labels."
    if tally["spare"]:
        yield f"{counted(tally['spare'], 'prediction')} of --patches went to no run."
    if tally["skipped"]:
        yield f"Skipped {counted(tally['skipped'], 'file')}, named above."
    yield f"Next: pytest --pv-cases={output}"
