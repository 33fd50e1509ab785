"""From what was observed to what it says about one attempt. What did not finish says nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from statistics import fmean

from msgspec import Struct, field

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof import (
    OFFLINE,
    Comparison,
    Observations,
    Run,
    Standing,
    TestResult,
    group_of,
    independent_tests,
    is_reported,
    listed,
    load_verdict,
    name_of,
    steady,
)
from pytest_patchverdict.study.arms import Measures, Subject
from pytest_patchverdict.study.examining._attempts import Attempts, Shared, attempt_key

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


def read_signals(attempts: Attempts, subject: Subject) -> Signals:
    key = subject.derive(attempt_key)
    seen, others = attempts.seen[key], [x for x in attempts.keys if attempts.seen[x].source]
    others.remove(key)
    signals = Signals(
        unrun=[group for group in seen.near if group not in _old_tests(seen).finished]
    )
    signals.unfinished = list(
        _unknowns(seen, [x.runs[key] for x in attempts.shared if key in x.authors])
    )
    _read_imports(signals, seen.loads)
    _read_nearby(signals, seen, [attempts.seen[other] for other in others])
    snippets = [
        Shared(
            set(), {x: z for x, y in attempts.seen.items() for z in y.snippets if z.job == own.job}
        )
        for own in seen.snippets
    ]
    for snippet in snippets:
        _read_issue(signals, snippet, key, seen.issue)
    ran = [shared for shared in attempts.shared if key in shared.runs]
    _read_written(signals, ran, key)
    _read_outputs(signals, [*snippets, *ran], key, others)
    rows = (row for each in attempts.seen.values() for row in each.independent or ())
    tests = list(
        independent_tests(seen, {(x.name, y) for x in rows for y in x.after.having("passed")})
    )
    signals.independent_error = next((x.after.error for x in tests if x.newly_raises), None)
    signals.independent = dict(Counter(test.standing for test in tests))
    return signals


def _unknowns(seen: Observations, own: Iterable[Comparison]) -> Iterator[str]:
    """Why the runs say less than they might."""
    nearby = [
        seen.unedited.problem,
        *(x.error for x in seen.unedited.tests.values() if x.status == "unknown"),
    ]
    if not seen.unedited.having("passed") and not seen.base.having("passed"):
        nearby += [f"none passes at the base commit ({x.error})" for x in seen.base.tests.values()]
    causes = [
        ("loading", load_verdict(seen.loads).doubt),
        ("nearby tests", next(filter(None, nearby), None)),
    ]
    causes += [(x.name, x.after.problem or x.before.problem) for x in (*seen.snippets, *own)]
    causes += [(x.name, x.problem) for x in seen.independent or ()]
    return (f"{label}: {cause}" for label, cause in causes if cause)


def _read_imports(signals: Signals, loads: Comparison) -> None:
    verdict = load_verdict(loads)
    undefined = [
        f"{group_of(name)}: {test.error}"
        for name, test in loads.after.tests.items()
        if name_of(name).startswith("uses ") and name not in loads.before.tests
        if loads.before.of(f"{group_of(name)}::loads").status == "passed"
    ]
    signals.import_error = verdict.failure or next(iter(undefined), None)
    signals.parses = False if verdict.is_syntax else None
    if signals.import_error or (verdict.loaded and not verdict.doubt):
        signals.imports = not signals.import_error


def _old_tests(seen: Observations) -> Run:
    """With the new source. A proof runs those that the patch leaves alone with the whole patch."""
    near = set(seen.near) - set(seen.own)
    tests = {name: test for name, test in seen.patched.tests.items() if group_of(name) in near}
    return Run(tests=tests, finished=near & seen.patched.finished).add(seen.unedited)


def _read_nearby(signals: Signals, seen: Observations, others: Sequence[Observations]) -> None:
    """As the base commit has them. One that passes with the patch did not have to run there."""

    def statuses_of(each: Observations) -> Callable[[str], str]:
        run = _old_tests(each)
        return lambda x: (
            "unknown"
            if run.of(x).is_red and each.base.of(x).status != "passed"
            else run.of(x).status
        )

    run, (own, *theirs) = _old_tests(seen), map(statuses_of, [seen, *others])
    for name in dict.fromkeys([*run.having("passed"), *seen.base.having("passed")]):
        now = own(name)
        if now not in ("passed", "failed") or seen.base.of(name).is_red:
            continue
        signals.nearby_broken.count(now == "failed")
        statuses = [status(name) for status in theirs]
        broken, kept = statuses.count("failed"), statuses.count("passed")
        if now == "failed":
            signals.broken_by_error += run.of(name).cause not in ("assertion", "")
            signals.broken_alone += kept > broken
            signals.broken_by_most += broken > kept
            signals.first_broken = signals.first_broken or name
        else:
            signals.kept_alone += broken > kept


def _read_issue(signals: Signals, snippet: Shared, key: str, issue: str) -> None:
    # What none of several attempts gets to pass is more likely a snippet that we failed to repair.
    ran, ignored = snippet.runs[key], _unproven(snippet) if len(snippet.runs) >= _SEVERAL else set()
    for was, now in _failing_before(ran, ignored, is_snippet=True):
        if not _is_environment(was, now):
            signals.issue_fixed.count(now.status != "failed")
            signals.issue_raises |= now.status == "failed" and is_reported(now, issue)
    before, after = _behaviour(ran, ran.before), _behaviour(ran, ran.after)
    if before and after and ran.before.having("passed"):
        signals.issue_changed = signals.issue_changed or before != after
    errors = ((ran.before.of(x).error, ran.after.of(x).error) for x in ran.after.having("failed"))
    is_worse = any(steady(was) != steady(now) for was, now in errors)
    signals.issue_mended |= bool(before and after) and before != after and not is_worse


def _read_written(signals: Signals, ran: Iterable[Shared], key: str) -> None:
    shares = []
    for shared in ran:
        if key in shared.authors:
            for was, now in _failing_before(shared.runs[key]):
                if not _is_environment(was, now):
                    signals.own_fixed.count(now.status == "passed")
            continue
        # A test that no attempt passes is more likely wrong than all of them are.
        results = [now for _, now in _failing_before(shared.runs[key], _unproven(shared))]
        for now in results:
            signals.others_fixed.count(now.status == "passed")
        shares += [fmean(now.status == "passed" for now in results)] if results else []
    signals.others_share = fmean(shares) if shares else None


def _read_outputs(signals: Signals, ran: Iterable[Shared], key: str, others: list[str]) -> None:
    shares = []
    for shared in ran:
        afters = {name: _behaviour(each, each.after) for name, each in shared.runs.items()}
        before, own = _behaviour(shared.runs[key], shared.runs[key].before), afters[key]
        theirs = [x for other in others if (x := afters.get(other))]
        if before and own and any(behaviour != before for behaviour in theirs):
            signals.changed.count(own != before)
            shares.append(theirs.count(own) / len(theirs) if own != before else 0.0)
    signals.agreement = fmean(shares) if shares else None


def _unproven(shared: Shared) -> set[str]:
    runs = shared.runs.values()
    names = {name for ran in runs for name in ran.tests}
    return {name for name in names if all(ran.after.of(name).status != "passed" for ran in runs)}


def _failing_before(
    ran: Comparison, ignored: Set[str] = frozenset(), is_snippet: bool = False
) -> Iterator[tuple[TestResult, TestResult]]:
    for name in ran.tests:
        was, now = ran.before.of(name), ran.after.of(name)
        # Getting as far as the network, which the sandbox lacks, is getting past the fault.
        is_known = (is_snippet and OFFLINE.search(now.error)) or now.status in ("passed", "failed")
        if name not in ignored and was.status == "failed" and is_known:
            yield was, now


def _is_environment(was: TestResult, now: TestResult) -> bool:
    return was.error == now.error and bool(_ENVIRONMENT_ERROR.match(now.error))


def _behaviour(ran: Comparison, run: Run) -> tuple[str, ...] | None:
    """What a run showed, without what differs from run to run. None if it is not known."""
    if run.problem or not run.tests:
        return None
    texts = [
        f"{name} {test.status} {test.error.partition(':')[0]} {test.output}"
        for name, test in run.tests.items()
        if ran.before.of(name).status != "unknown"
    ]
    return tuple(map(steady, texts + [run.output] * (ran.job.kind != "tests")))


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


def describe_signals(signals: Signals) -> Iterator[str]:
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
