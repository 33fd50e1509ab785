"""Every invocation that stopped early, from the passes' own records and from the archive."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.report._document import Block, Heading, Paragraph, Table
from pytest_patchverdict.report._excerpts import clip
from pytest_patchverdict.report._numbers import UNKNOWN, number
from pytest_patchverdict.report._passes import Pass
from pytest_patchverdict.results import ARCHIVE, Result, Stop, pass_name, read_result


def read_archives(passes: Sequence[Pass], warn: Callable[[str], None]) -> list[Result]:
    """The archived stops beside the passes, of the same provider and subset as one of them."""
    reported = {(each.result.provider, each.result.subset) for each in passes}
    folders: set[Path] = {each.path.resolve().parent / ARCHIVE for each in passes}
    archived = []
    for path in sorted(path for folder in folders for path in folder.glob("*.json")):
        try:
            archived.append(read_result(path))
        except InputError as error:
            warn(f"{error}; left out of the stop history")
    return [result for result in archived if (result.provider, result.subset) in reported]


def stop_history(passes: Sequence[Pass], archived: Sequence[Result]) -> Iterator[Block]:
    yield Heading("Stop history")
    stops = [(each.title, stop) for each in passes for stop in _stops(each.result)]
    for result in archived:
        known = [stop for _, stop in stops]
        name = f"{pass_name(result)}, archived"
        stops += [(name, stop) for stop in _stops(result) if stop not in known]
    if not stops:
        yield Paragraph("No stop is on record.")
        return
    yield Paragraph(
        "A stop is no repeat, and adds nothing to the request totals. A dash was not recorded."
    )
    stops.sort(key=lambda pair: pair[1].stopped or "")
    header = ["Pass", "Started", "Stopped", "Class", "Message", "HTTP", "Pairs done"]
    yield Table([*header, "Requests ok"], [[name, *_cells(stop)] for name, stop in stops], 5)


def _stops(result: Result) -> list[Stop]:
    if result.stops:
        return result.stops
    stops = [stop for stop in (result.resumed_after, result.stop) if stop]
    if result.status == "partial" and not result.stop:  # killed, or one of the study's own files
        metrics = result.metrics
        counts = (metrics.requests, metrics.completed_requests) if metrics else (None, None)
        stops.append(Stop(requests=counts[0], completed_requests=counts[1]))
    return stops


def _cells(stop: Stop) -> list[str]:
    words = (stop.started, stop.stopped, stop.failure_class, stop.message)
    return [
        *(clip(text) if text else UNKNOWN for text in words),
        number(stop.http_status, "d"),
        number(stop.completed_pairs, ","),
        f"{number(stop.completed_requests, ',')}/{number(stop.requests, ',')}",
    ]
