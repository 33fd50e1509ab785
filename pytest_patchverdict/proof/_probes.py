"""Tells which code some tests run, by running them on a copy in which that code leaves marks.

The marks are written by the source itself, so they survive compilers, bundlers and subprocesses.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from pytest_patchverdict.proof._hunks import Hunk, Site, function_entries
from pytest_patchverdict.proof._results import job_for
from pytest_patchverdict.proof._tree import Blob, Edits
from pytest_patchverdict.proof._workspace import Workspace
from pytest_patchverdict.proof.languages import language_of

_MAX_SITES = 2000


def can_probe(site: Site) -> bool:
    language = language_of(site.path)
    return bool(language and (language.probe if site.end is None else language.probed_expression))


def is_probed(hunk: Hunk) -> bool:
    return any(map(can_probe, hunk.sites))


def sites_reached(
    workspace: Workspace, edits: Edits, sites: Iterable[Site], tests: Sequence[str], seconds: float
) -> set[Site] | None:
    """None if it cannot be told, as when the probes keep passing tests from passing."""
    numbered = dict(enumerate(sorted(set(filter(can_probe, sites)), key=_order)[:_MAX_SITES]))
    if not numbered:
        return None
    run = workspace.run(edits | _probed(workspace, edits, numbered), job_for(tests), seconds)
    is_intact = any(run.of(test).status == "passed" or test in run.tests for test in tests)
    is_intact &= not any(run.of(test).cause in ("load", "syntax") for test in tests)
    if not run.marks and not is_intact:
        return None
    return {site for number, site in numbered.items() if number in run.marks}


def calls_into(
    workspace: Workspace, edits: Edits, paths: Collection[str], tests: Sequence[str], seconds: float
) -> bool | None:
    """Whether the tests call any function in these files."""
    tree = workspace.base.edited(edits)
    sites = [site for path in paths for site in function_entries(path, tree.content(path))]
    reached = sites_reached(workspace, edits, sites, tests, seconds)
    return None if reached is None else bool(reached)


def _order(site: Site) -> tuple[str, int]:
    return site.path, site.start


def _probed(workspace: Workspace, edits: Edits, sites: dict[int, Site]) -> Edits:
    tree, marks = workspace.base.edited(edits), workspace.sandbox.inside / "marks"
    insertions: dict[str, list[tuple[int, bytes]]] = defaultdict(list)
    for number, (path, start, end) in sites.items():
        language, source = language_of(path), tree.content(path)
        assert language is not None
        template = language.probe if end is None else language.probed_expression
        text = template.replace("MARK", f"{marks}/{number}").replace("NUMBER", str(number)).encode()
        if end is None:
            indent = source[source.rfind(b"\n", 0, start) + 1 : start]
            insertions[path].append((start, text + (b" " if indent.strip() else b"\n" + indent)))
        else:
            opening, _, closing = text.partition(b"BODY")
            insertions[path] += [(start, opening), (end, closing)]
    probed: Edits = {}
    for path, pieces in insertions.items():
        blob, language = tree.blob(path), language_of(path)
        assert blob and language
        source = blob.content
        for place, text in sorted(pieces, reverse=True):
            source = source[:place] + text + source[place:]
        probed[path] = Blob(language.with_right_imports(source), blob.mode)
    return probed
