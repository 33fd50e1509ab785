"""The cases behind a report: what they hold, where they came from, and what they cannot show."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict._text import counted
from pytest_patchverdict.study.engine import MODEL_ARMS
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Table,
    out_of,
)
from pytest_patchverdict.study.report._passes import Pass, fullest, grouped, repeated

_FILES_SHOWN = 12


class _DataSet(Struct):
    name: str
    revision: str | None = None


class _Source(Struct):
    datasets: list[_DataSet] = []


class _ManifestRow(Struct):
    licence: str | None = None


class _ManifestShown(Struct):
    """What a report shows of the manifest that `sample` and `fetch` write."""

    files: dict[str, str] = {}
    note: str | None = None
    source: _Source | None = None
    settings: dict[str, Any] = {}
    dropped: dict[str, int] = {}
    rows: list[_ManifestRow] = []


def data(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("The data and its limits")
    header = ["Pass", "Cases", "Issues", "Repositories", "Agents", "Resolved of labelled"]
    yield Table([*header, "Empty patches"], list(map(_counts, fullest(passes))))
    for first, *_ in grouped(passes, lambda each: each.cases):
        yield Heading(f"Where the cases of {first.title} came from", 3)
        yield from _origin(first)
    yield Heading("Limits", 3)
    yield Bullets(list(_limits(passes)))


def _counts(judged: Pass) -> list[str]:
    dataset, rows = judged.summary.dataset, judged.result.rows
    return [
        judged.title,
        f"{dataset.cases:,}",
        _distinct(row.task_id for row in rows),
        _distinct(row.repo for row in rows),
        _distinct(row.agent for row in rows),
        out_of(dataset.resolved, dataset.labelled),
        f"{dataset.empty_patches:,}" if judged.result.format_version else UNKNOWN,
    ]


def _distinct(names: Iterable[str | None]) -> str:
    return f"{len(known):,}" if (known := set(names) - {None}) else UNKNOWN


def _origin(judged: Pass) -> Iterator[Block]:
    manifest = _manifest(judged)
    unknown = "No manifest describes these cases, so their source and licences are not on record."
    yield Paragraph(" ".join(_described(manifest) if manifest else ()) or unknown)
    files = sorted(judged.result.input_hashes.items())
    yield Table(["File", "Start of SHA-256"], [[x, y[:16]] for x, y in files[:_FILES_SHOWN]], 2)
    if more := files[_FILES_SHOWN:]:
        yield Paragraph(f"The result file lists {counted(len(more), 'more file')}.")


def _manifest(judged: Pass) -> _ManifestShown | None:
    """The one beside the cases, if it is about the very files that were judged."""
    result = judged.result
    cases = judged.path.parent / (result.cases_path or "")
    with suppress(InputError):
        manifest = read_json(
            (cases if cases.is_dir() else cases.parent) / "MANIFEST.json", _ManifestShown
        )
        if result.input_hashes and {*result.input_hashes.values()} <= {*manifest.files.values()}:
            return manifest
    return None


def _described(manifest: _ManifestShown) -> Iterator[str]:
    yield from filter(None, [manifest.note])
    if sets := manifest.source.datasets if manifest.source else []:
        names = (f"{each.name} (revision {each.revision or 'unknown'})" for each in sets)
        yield f"They were drawn from {' and '.join(names)}."
    if manifest.settings:
        yield f"They were selected, half of them resolved, with: {_listed(manifest.settings)}."
    if manifest.dropped:
        yield f"Dropped on the way: {_listed(manifest.dropped)}."
    if licences := Counter(row.licence or "unknown" for row in manifest.rows):
        yield f"Cases by their repository's licence: {_listed(dict(licences.most_common()))}."


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())


def _limits(passes: Sequence[Pass]) -> Iterator[str]:
    sets = [each.summary.dataset for each in passes if each.summary.dataset.labelled]
    rows = [row for each in passes for row in each.result.rows]
    if not sets:
        yield "No case has a label, so nothing here shows how often the verdicts are right."
        return
    yield (
        "Labels are taken as given. Hidden tests can fail a sound fix and pass a wrong one, so "
        "some of the errors counted here may be the labels' own."
    )
    yield "The figures hold for agents and issues like these, and may not carry over to others."
    if len({row.agent for row in rows} - {None}) == 1:
        yield "All the runs come from one agent."
    if any(each.labelled < each.cases for each in sets):
        yield "Only some cases have a label, and accuracy is measured on those alone."
    if any(2 * each.resolved == each.labelled for each in sets):
        yield (
            "Exactly half of the labelled cases are resolved. Precision, Brier and ECE will differ "
            "for an agent that resolves more or less often; AUROC will not."
        )
    if any(row.seen_in_training for row in rows):
        yield "Some cases were in the weights' training data. For those, this is no fair test."
    if any(len(each.summary.arms) > 2 for each in passes):
        yield "The best arm was picked on the cases that measure it, which flatters it a little."
    asking = [x for x in passes if x.is_real and {*MODEL_ARMS} & {*x.result.arms}]
    if asking:
        yield "A model may have seen public issues and their fixes in its own training."
    if asking and not repeated(asking):
        yield "No pass was repeated, so how much the model's answers vary is unknown."
