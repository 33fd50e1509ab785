"""From what was observed to what it says about one attempt. What did not finish says nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Set
from statistics import fmean

from msgspec import Struct, field

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._failures import OFFLINE, listed, load_verdict
from pytest_patchverdict.proof._observe import Experiment, Observations, attempt_key
from pytest_patchverdict.proof._types import SUITE, TestResult, file_of, name_of, shown, steady
from pytest_patchverdict.proof.checks._snippet import is_reported
from pytest_patchverdict.proof.independent._soundness import Standing, outcomes
from pytest_patchverdict.study.arms import Measures, Subject

_ENVIRONMENT_ERROR = re.compile(
    r"ModuleNotFound|ImportError|FileNotFound|PermissionError|ImproperlyConfigured|NameError"
    r"|ReferenceError"
)
_SEVERAL = 3  # patched trees
_MAX_UNFINISHED = 3


class Tally(Struct, array_like=True):
    yes: int = 0
    of: int = 0

    def count(self, holds: bool) -> None:
        self.yes += holds
        self.of += 1

    def __bool__(self) -> bool:
        return self.of > 0


class Signals(Struct, kw_only=True, omit_defaults=True):
    imports: bool | None = None
    import_error: str | None = None
    parses: bool | None = None  # False when a file that parsed no longer does
    own_fixed: Tally = field(default_factory=Tally)  # of its tests that fail before
    others_fixed: Tally = field(default_factory=Tally)  # that some attempt gets to pass
    others_share: float | None = None  # the same, with each file of tests weighing alike
    issue_fixed: Tally = field(default_factory=Tally)  # statements that raised before
    issue_changed: bool | None = None
    issue_mended: bool = False  # its behaviour changes, and not to a new error
    issue_raises: bool = False  # it still raises the error that the issue names
    changed: Tally = field(default_factory=Tally)  # of the outputs that any attempt changes
    agreement: float | None = None  # the share of other attempts with the same new outputs
    independent: dict[Standing, int] = {}  # how many tests have each standing
    independent_error: str | None = None  # that the patch brings a sound one to
    nearby_broken: Tally = field(default_factory=Tally)
    broken_by_error: int = 0  # of those, the ones that do not get as far as an assertion
    broken_alone: int = 0  # the ones that most other attempts keep
    broken_by_most: int = 0  # and the ones that most others break too
    kept_alone: int = 0  # tests that it keeps and most other attempts break
    first_broken: str | None = None
    unfinished: list[str] = []
    unrun: list[str] = []  # files that test the changed modules


def read_signals(seen: Observations, subject: Subject) -> Signals:
    attempt = subject.derive(attempt_key)
    tree = seen.entries[attempt].tree or ""
    # The trees of the other attempts, once for each attempt.
    others = [
        entry.tree
        for key, entry in seen.entries.items()
        for _ in range(entry.copies - (key == attempt))
        if entry.tree
    ]
    ran = [experiment for experiment in seen.experiments if tree in experiment.after]
    signals = Signals(unrun=seen.entries[attempt].unrun)
    for experiment in seen.experiments:
        if experiment.origin != "attempt" or attempt in experiment.authors:
            signals.unfinished += _unknowns(experiment, tree)[:1]
    for experiment in ran:
        if experiment.origin == "imports":
            _read_imports(signals, experiment, tree)
        elif experiment.origin == "nearby":
            _read_nearby(signals, experiment, tree, others)
        elif experiment.origin == "issue":
            _read_issue(signals, experiment, tree, subject.attempt.issue)
    _read_written(signals, ran, attempt, tree)
    _read_outputs(signals, ran, tree, others)
    changed = [change.path for change in subject.facts.patch.files]
    tests = list(outcomes(seen.independent, tree, subject.attempt.issue, changed))
    signals.independent_error = next((x.after.error for x in tests if x.newly_raises), None)
    signals.independent = dict(Counter(test.standing for test in tests))
    signals.unfinished += [f"{x.name}: {x.problem}" for x in seen.independent if x.problem]
    return signals


def _unknowns(experiment: Experiment, tree: str) -> list[str]:
    """Why an experiment says less than it might."""
    labels = {"imports": "loading", "issue": "the snippet", "nearby": "nearby tests"}
    label = labels.get(experiment.origin) or experiment.job.files[0]
    before, after = experiment.before, experiment.after.get(tree, experiment.before)
    causes = [after.problem, before.problem]
    if experiment.origin == "nearby" and not before.having("passed"):
        causes += [f"none passes at the base commit ({x.error})" for x in before.tests.values()]
    elif experiment.origin == "nearby":
        passed = before.having("passed")
        causes += [after.of(x).error for x in passed if after.of(x).status == "unknown"]
    elif experiment.origin == "imports":
        causes += [load_verdict(before, after).doubt]
    return [f"{label}: {cause}" for cause in causes if cause]


def _read_imports(signals: Signals, experiment: Experiment, tree: str) -> None:
    before, after = experiment.before, experiment.after[tree]
    verdict = load_verdict(before, after)
    undefined = [
        f"{file_of(name)}: {test.error}"
        for name, test in after.tests.items()
        if name_of(name).startswith("uses ") and name not in before.tests
        if before.of(f"{file_of(name)}::loads").status == "passed"
    ]
    signals.import_error = verdict.failure or next(iter(undefined), None)
    signals.parses = False if verdict.is_syntax else None
    if signals.import_error or (verdict.loaded and not verdict.doubt):
        signals.imports = not signals.import_error


def _read_nearby(signals: Signals, experiment: Experiment, tree: str, others: list[str]) -> None:
    passed, after = experiment.before.having("passed"), experiment.after[tree]
    for name in passed:
        now = after.of(name).status
        is_implied = name == SUITE and len(passed) > 1 and SUITE not in after.having("failed")
        if now not in ("passed", "failed") or is_implied:
            continue
        signals.nearby_broken.count(now == "failed")
        statuses = [experiment.after[other].of(name).status for other in others]
        broken, kept = statuses.count("failed"), statuses.count("passed")
        if now == "failed":
            signals.broken_by_error += after.of(name).cause not in ("assertion", "")
            signals.broken_alone += kept > broken
            signals.broken_by_most += broken > kept
            signals.first_broken = signals.first_broken or shown(name)
        else:
            signals.kept_alone += broken > kept


def _read_issue(signals: Signals, experiment: Experiment, tree: str, issue: str) -> None:
    # What none of several attempts gets to pass is more likely a snippet that we failed to repair.
    ignored = _unproven(experiment) if len(experiment.after) >= _SEVERAL else set()
    for was, now in _failing_before(experiment, tree, ignored):
        if not _is_environment(was, now):
            signals.issue_fixed.count(now.status != "failed")
            signals.issue_raises |= now.status == "failed" and is_reported(now, issue)
    before, after = _behaviour(experiment, None), _behaviour(experiment, tree)
    if before and after and any(x.status == "passed" for x in experiment.before.tests.values()):
        signals.issue_changed = signals.issue_changed or before != after
    results = experiment.after[tree].tests.items()
    errors = ((experiment.before.of(x).error, y.error) for x, y in results if y.status == "failed")
    is_worse = any(steady(was) != steady(now) for was, now in errors)
    signals.issue_mended |= bool(before and after) and before != after and not is_worse


def _read_written(signals: Signals, ran: list[Experiment], attempt: str, tree: str) -> None:
    shares = []
    failing_anyway = {
        name
        for experiment in ran
        if experiment.origin == "nearby" and SUITE in experiment.job.files
        for name, check in experiment.before.tests.items()
        if check.status != "passed"
    }
    for experiment in (experiment for experiment in ran if experiment.origin == "attempt"):
        ignored = failing_anyway if SUITE in experiment.job.files else set()
        if attempt in experiment.authors:
            for was, now in _failing_before(experiment, tree, ignored):
                if not _is_environment(was, now):
                    signals.own_fixed.count(now.status == "passed")
            continue
        # A test that no attempt passes is more likely wrong than all of them are.
        ignored = ignored | _unproven(experiment)
        results = [now for _, now in _failing_before(experiment, tree, ignored)]
        for now in results:
            signals.others_fixed.count(now.status == "passed")
        shares += [fmean(now.status == "passed" for now in results)] if results else []
    signals.others_share = fmean(shares) if shares else None


def _read_outputs(signals: Signals, ran: list[Experiment], tree: str, others: list[str]) -> None:
    shares = []
    for experiment in (x for x in ran if x.origin in ("issue", "attempt")):
        before, own = _behaviour(experiment, None), _behaviour(experiment, tree)
        theirs = [x for other in others if (x := _behaviour(experiment, other))]
        if before and own and any(behaviour != before for behaviour in theirs):
            signals.changed.count(own != before)
            shares.append(theirs.count(own) / len(theirs) if own != before else 0.0)
    signals.agreement = fmean(shares) if shares else None


def _names(experiment: Experiment) -> list[str]:
    names = {name for x in (experiment.before, *experiment.after.values()) for name in x.tests}
    return sorted({name for name in names if name_of(name)} or names)


def _unproven(experiment: Experiment) -> set[str]:
    return {
        name
        for name in _names(experiment)
        if all(x.of(name).status != "passed" for x in experiment.after.values())
    }


def _failing_before(
    experiment: Experiment, tree: str, ignored: Set[str] = frozenset()
) -> Iterator[tuple[TestResult, TestResult]]:
    for name in _names(experiment):
        was, now = experiment.before.of(name), experiment.after[tree].of(name)
        # Getting as far as the network, which the sandbox lacks, is getting past the fault.
        got_past = experiment.origin == "issue" and OFFLINE.search(now.error)
        is_known = got_past or now.status in ("passed", "failed")
        if name not in ignored and was.status == "failed" and is_known:
            yield was, now


def _is_environment(was: TestResult, now: TestResult) -> bool:
    return was.error == now.error and bool(_ENVIRONMENT_ERROR.match(now.error))


def _behaviour(experiment: Experiment, tree: str | None) -> tuple[str, ...] | None:
    """What a run showed, without what differs from run to run. None if it is not known."""
    before = experiment.before
    outcome = before if tree is None else experiment.after.get(tree)
    if outcome is None or outcome.problem or not outcome.tests:
        return None
    texts = [
        f"{name} {check.status} {check.error.partition(':')[0]} {check.output}"
        for name, check in outcome.tests.items()
        if before.of(name).status != "unknown"
    ]
    if experiment.is_steady and experiment.job.kind != "tests":
        texts.append(outcome.output)
    return tuple(map(steady, texts))


def measure_signals(signals: Signals) -> Measures:
    """Only the signals that applied."""
    shares = {
        "own_tests_fixed": _share(signals.own_fixed),
        "other_tests_fixed": signals.others_share,
        "all_other_tests_fixed": signals.others_share and signals.others_share == 1,
        "snippet_fixed": _share(signals.issue_fixed),
        "snippet_changed": signals.issue_changed,
        "outputs_changed": _share(signals.changed),
    }
    measures = {name: 2.0 * share - 1 for name, share in shares.items() if share is not None}
    if signals.independent_error:
        measures["independent_raises"] = 1
    if signals.broken_by_error:
        measures["breaks_by_error"] = 1
    if signals.issue_mended:
        measures["snippet_mended"] = 1
    if signals.issue_raises:
        measures["snippet_raises"] = 1
    if signals.imports is False:
        measures["cannot_run"] = 1
    if signals.agreement is not None:
        measures["outputs_agree"] = signals.agreement
    if signals.nearby_broken:
        measures["breaks_nearby"] = signals.nearby_broken.yes
        measures["breaks_any"] = signals.nearby_broken.yes > signals.broken_by_most
        measures["breaks_alone"] = signals.broken_alone
        measures["keeps_alone"] = signals.kept_alone
    return measures | _measure_independent(signals.independent)


def _measure_independent(counts: dict[Standing, int]) -> Measures:
    fixed, failing = counts.get("fixed", 0), counts.get("failing", 0)
    if fixed:
        return {"independent_fixed": 1, "independent_left": failing / (fixed + failing)}
    return {"independent_failing": 1} if failing else {}


def describe_signals(signals: Signals, is_proof: bool) -> Iterator[str]:
    if signals.imports is False:
        yield f"The patched code does not load ({signals.import_error})."
    yield from _describe_independent(signals.independent)
    if error := signals.independent_error:
        yield f"With the patch, an independent test meets a new error ({error[:160]})."
    if tally := signals.others_fixed:
        yield f"Passes {_of(tally, 'test')} from other attempts that fail without a fix."
    if tally := signals.own_fixed:
        yield f"Passes {_of(tally, 'test')} of its own that failed without the patch."
    if tally := signals.issue_fixed:
        yield f"In the issue's snippet, {_of(tally, 'statement')} that raised no longer do."
    elif signals.issue_changed is not None:
        behaves = "differently" if signals.issue_changed else "as it did before"
        yield f"The issue's snippet behaves {behaves}."
    if tally := signals.changed:
        yield (
            f"Changes {_of(tally, 'output')} that other attempts change; on average "
            f"{signals.agreement:.0%} of them get the same new output."
        )
    if not is_proof:  # which runs more tests than the score uses, and gives its own count
        yield from _describe_nearby(signals)
    if signals.imports and not measure_signals(signals) and not signals.unfinished:
        yield "The changed code loads, but no test or snippet was found to try it with."
    for problem in signals.unfinished[:_MAX_UNFINISHED]:
        yield f"Unknown: {problem}."


def _describe_independent(counts: dict[Standing, int]) -> Iterator[str]:
    fixed = counts.get("fixed", 0)
    if tally := Tally(fixed, fixed + counts.get("failing", 0)):
        yield f"Passes {_of(tally, 'sound independent test')} that failed without the patch."
    if turned := counts.get("turned"):
        yield f"Fails {counted(turned, 'independent test')} that passed without the patch."
    if ignored := counts.get("broken", 0) + counts.get("idle", 0):
        yield f"Not counted: {counted(ignored, 'independent test')}, broken or passing either way."


def _describe_nearby(signals: Signals) -> Iterator[str]:
    tally = signals.nearby_broken
    if tally.yes:
        alone = signals.broken_alone
        others = f"; most other attempts keep {alone} of those passing" if alone else ""
        yield f"Breaks {_of(tally, 'nearby test')}, such as {signals.first_broken}{others}."
    elif tally:
        which = " that ran" if signals.unrun else ""
        yield f"Breaks none of {counted(tally.of, 'nearby test')}{which}."
    if signals.unrun:
        yield f"Not run to the end, though they test the changed code: {listed(signals.unrun)}."


def _share(tally: Tally) -> float | None:
    return tally.yes / tally.of if tally else None


def _of(tally: Tally, noun: str) -> str:
    return f"{tally.yes:,} of {counted(tally.of, noun)}"
