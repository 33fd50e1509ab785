"""The attempts at one issue: each one's tests and scripts, run on the others' patches too."""

import posixpath
from collections.abc import Iterator, Mapping

from msgspec import Struct

from pytest_patchverdict.patch import is_test_path, parse_hunks
from pytest_patchverdict.proof import (
    Blob,
    Comparison,
    Edits,
    Experiment,
    Job,
    Observations,
    Proof,
    Run,
    Tree,
    changed_tests,
    compare,
    digest,
    edits_digest,
    group_of,
    language_of,
    with_tests_of,
)
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.timeline import Edit

_MAX_JOBS = 4  # of one attempt
_MAX_SHARED_JOBS = 12  # each runs on every tree, so the cost would grow with the square
_MAX_SHARED_SCRIPT_SECONDS = 3
_USUAL_ROOT = b"/testbed"  # where SWE-bench's containers keep the repository


class Shared(Struct):
    """Tests or a script that some attempts wrote."""

    authors: set[str]
    runs: dict[str, Comparison] = {}  # by attempt


class Attempts(Struct, kw_only=True):
    seen: dict[str, Observations] = {}  # by attempt
    keys: list[str] = []  # once for each copy of an attempt
    shared: list[Shared] = []
    problem: str | None = None  # with the environment, which is no fact about any patch


def attempt_key(subject: Subject) -> str:
    return digest(ascii(subject.attempt))


def alone(key: str, seen: Observations) -> Attempts:
    """A proof has run the patch's own tests already."""

    def written(run: Run) -> Run:
        groups = set(map(group_of, seen.written)) | set(seen.new)
        return Run(tests={x: y for x, y in run.tests.items() if x in seen.written or x in groups})

    own = Comparison(
        name="its own tests", before=written(seen.without_fix), after=written(seen.patched)
    )
    return Attempts(seen={key: seen}, keys=[key], shared=[Shared({key}, {key: own})])


def share_tests(subjects: Mapping[str, Subject], proofs: Mapping[str, Proof]) -> list[Shared]:
    """Those that a run later deleted count too."""
    found: dict[str, tuple[Experiment, Shared]] = {}
    for key, proof in proofs.items():
        change = proof.change
        files = _written_in_run(subjects[key], change.base) | change.scratch | change.tests
        files = {
            x: y and y._replace(content=y.content.replace(_USUAL_ROOT, b"."))
            for x, y in files.items()
        }
        for job in sorted(_jobs(proof, files), key=lambda job: job.kind == "script")[:_MAX_JOBS]:
            new = Experiment(job.targets[0], job, files), Shared(set())
            experiment, shared = found.setdefault(digest(job, edits_digest(files)), new)
            shared.authors.add(key)
            shared.runs[key] = _run(experiment, proof)
    befores = {name: next(iter(shared.runs.values())).before for name, (_, shared) in found.items()}

    def is_useful(name: str) -> bool:
        if found[name][0].job.kind == "script":
            return not befores[name].problem and befores[name].seconds < _MAX_SHARED_SCRIPT_SECONDS
        return not befores[name].problem and bool(befores[name].having("failed"))

    def order(name: str) -> tuple[bool, bool]:
        return found[name][0].job.kind == "script", not befores[name].having("failed")

    for experiment, shared in map(
        found.__getitem__, sorted(filter(is_useful, found), key=order)[:_MAX_SHARED_JOBS]
    ):
        shared.runs |= {x: _run(experiment, y) for x, y in proofs.items() if x not in shared.runs}
    return [shared for _, shared in found.values()]


def _run(experiment: Experiment, proof: Proof) -> Comparison:
    proof.workspace.progress("Running the attempts' own tests")
    source, edits = proof.change.source, proof.change.source | experiment.files
    for path, tests in experiment.files.items():  # a file may hold both source and tests
        if tests and (code := source.get(path)):
            edits[path] = Blob(
                with_tests_of(path, code.content, tests.content) or code.content, code.mode
            )
    return compare(proof.workspace, experiment, edits, proof.suite.seconds)


def _jobs(proof: Proof, files: Edits) -> Iterator[Job]:
    base, projects = proof.change.base, proof.workspace.projects
    tree, own = base.edited(files), [x for x in proof.seen.own if x in proof.nearby.now]
    yield from (Job(targets=(group,)) for group in own if group not in tree)
    for path in (path for path in files if path in tree):
        text, project = tree.text(path), projects.of(path)
        only = changed_tests(path, base.text(path), text)
        if not (project and project.is_script(path)):
            yield from [Job(targets=(path,), only=only)] if path in own else []
        elif "/" not in path and path not in base and (not only or _starts_itself(text)):
            yield Job(kind="script", targets=(path,))
        elif only and not (proof.workspace.settings.test_command and is_test_path(path)):
            yield Job(targets=(path,), only=only)


def _starts_itself(text: str) -> bool:
    _, guard, body = text.rpartition("__main__")
    return bool(guard) and "unittest.main" not in body and "pytest.main" not in body


def _written_in_run(subject: Subject, base: Tree) -> Edits:
    """The last text of each test and script that the run wrote."""
    texts: dict[str, str] = {}
    run = subject.facts.run
    for edit in (edit for action in run.actions for edit in action.edits) if run else ():
        path = posixpath.basename(edit.path) if edit.path.startswith("/tmp/") else edit.path
        parts = path.split("/")
        is_plain = path.isprintable() and not {"", ".", "..", ".git"} & set(parts)
        if edit.role != "source" and is_plain and language_of(path):
            text = _text_after(edit, texts.get(path) or base.text(path))
            texts |= {} if text is None else {path: text}
    return {path: Blob(text.encode(errors="replace")) for path, text in reversed(texts.items())}


def _text_after(edit: Edit, text: str) -> str | None:
    """An editor tool's record of a change: each piece replaces text that occurs once."""
    if edit.content is not None or not edit.diff:
        return edit.content
    for hunk in parse_hunks(edit.diff):
        old, new = ("\n".join(x.text for x in hunk.lines if x.sign != sign) for sign in "+-")
        if text.count(old) != 1:
            return None
        text = text.replace(old, new)
    return text
