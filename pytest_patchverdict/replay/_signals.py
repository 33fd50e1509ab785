"""From what was observed to what it says about one attempt. What did not finish says nothing."""

import re
from collections.abc import Iterator, Set
from statistics import fmean

from msgspec import Struct, field

from pytest_patchverdict.replay._types import WHOLE, Check, Experiment, Observations, Outcome

_ENVIRONMENT_ERROR = re.compile(
    r"ModuleNotFound|ImportError|FixtureLookup|FileNotFound|PermissionError|\w*ConnectionError"
    r"|ImproperlyConfigured|NameError"
)
_OFFLINE = re.compile(r"ConnectionError|URLError|gaierror|ProxyError")
_SEVERAL = 3  # patched trees
_INCIDENTAL = re.compile(
    r"0x[0-9a-f]{4,}|\btmp\w{6,}|<workspace>\S*|\d+\.\d+ ?(?:s|ms|seconds)\b|line \d+|\.py:\d+"
    r"|\d{4}-\d\d-\d\d[ T][\d:.]+"
)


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
    own_fixed: Tally = field(default_factory=Tally)  # of its tests that fail before
    others_fixed: Tally = field(default_factory=Tally)  # that some attempt gets to pass
    others_share: float | None = None  # the same, with each file of tests weighing alike
    issue_fixed: Tally = field(default_factory=Tally)  # statements that raised before
    issue_changed: bool | None = None
    changed: Tally = field(default_factory=Tally)  # of the outputs that any attempt changes
    agreement: float | None = None  # the share of other attempts with the same new outputs
    nearby_broken: Tally = field(default_factory=Tally)
    broken_alone: int = 0  # of those, the ones that most other attempts keep
    kept_alone: int = 0  # tests that it keeps and most other attempts break
    first_broken: str | None = None
    unfinished: list[str] = []


def read_signals(seen: Observations, attempt: str) -> Signals:
    tree = seen.entries[attempt].tree or ""
    # The trees of the other attempts, once for each attempt.
    others = [
        entry.tree
        for key, entry in seen.entries.items()
        for _ in range(entry.copies - (key == attempt))
        if entry.tree
    ]
    ran = [experiment for experiment in seen.experiments if tree in experiment.after]
    signals = Signals()
    for experiment in ran:
        if problem := experiment.after[tree].problem:
            signals.unfinished.append(f"{_label(experiment)}: {problem}")
        if experiment.origin == "imports":
            _read_imports(signals, experiment, tree)
        elif experiment.origin == "nearby":
            _read_nearby(signals, experiment, tree, others)
        elif experiment.origin == "issue":
            _read_issue(signals, experiment, tree)
    _read_written(signals, ran, attempt, tree)
    _read_outputs(signals, ran, tree, others)
    return signals


def _label(experiment: Experiment) -> str:
    return experiment.job.target or {"imports": "importing"}.get(experiment.origin, "the snippet")


def _read_imports(signals: Signals, experiment: Experiment, tree: str) -> None:
    before, after = experiment.before, experiment.after[tree]
    if before.problem:
        return
    for name, check in after.checks.items():
        was = before.checks.get(name, Check("passed")).status
        # A module that does not import on the base hides its undefined names there.
        module = before.checks.get(f"import {name.rpartition(' in ')[2]}", Check("passed"))
        is_comparable = was == module.status == "passed"
        if is_comparable and check.status == "failed" and not _is_new_script(name, before):
            signals.imports = False
            signals.import_error = f"{name}: {check.error or 'it is not defined'}"
            return
        if is_comparable and check.status == "passed":
            signals.imports = True


def _is_new_script(name: str, before: Outcome) -> bool:
    return name.startswith("compile ") and name not in before.checks and "/" not in name


def _read_nearby(signals: Signals, experiment: Experiment, tree: str, others: list[str]) -> None:
    for name, was in experiment.before.checks.items():
        now = experiment.after[tree].check(name).status
        if was.status != "passed" or now not in ("passed", "failed"):
            continue
        signals.nearby_broken.count(now == "failed")
        statuses = [experiment.after[other].check(name).status for other in others]
        broken, kept = statuses.count("failed"), statuses.count("passed")
        if now == "failed":
            signals.broken_alone += kept > broken
            signals.first_broken = signals.first_broken or _test_name(experiment, name)
        else:
            signals.kept_alone += broken > kept


def _test_name(experiment: Experiment, name: str) -> str:
    if experiment.job.kind == "command" and name != WHOLE:
        return name
    return experiment.job.target + ("" if name == WHOLE else f"::{name}")


def _read_issue(signals: Signals, experiment: Experiment, tree: str) -> None:
    # What none of several attempts gets to pass is more likely a snippet that we failed to repair.
    ignored = _unproven(experiment) if len(experiment.after) >= _SEVERAL else set()
    for was, now in _failing_before(experiment, tree, ignored):
        if not _is_environment(was, now):
            # Getting as far as the network, which the sandbox lacks, is getting past the fault.
            signals.issue_fixed.count(now.status == "passed" or bool(_OFFLINE.match(now.error)))
    before, after = _behaviour(experiment, None), _behaviour(experiment, tree)
    if before and after and any(x.status == "passed" for x in experiment.before.checks.values()):
        signals.issue_changed = signals.issue_changed or before != after


def _read_written(signals: Signals, ran: list[Experiment], attempt: str, tree: str) -> None:
    shares = []
    failing_anyway = {
        name
        for experiment in ran
        if experiment.origin == "nearby" and experiment.job.kind == "command"
        for name, check in experiment.before.checks.items()
        if check.status != "passed"
    }
    for experiment in (experiment for experiment in ran if experiment.origin == "attempt"):
        ignored = failing_anyway if experiment.job.kind == "command" else set()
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
    names = {name for x in (experiment.before, *experiment.after.values()) for name in x.checks}
    return sorted(names - {WHOLE} or names)


def _unproven(experiment: Experiment) -> set[str]:
    return {
        name
        for name in _names(experiment)
        if all(x.check(name).status != "passed" for x in experiment.after.values())
    }


def _failing_before(
    experiment: Experiment, tree: str, ignored: Set[str] = frozenset()
) -> Iterator[tuple[Check, Check]]:
    for name in _names(experiment):
        was, now = experiment.before.check(name), experiment.after[tree].check(name)
        if name not in ignored and was.status == "failed" and now.status in ("passed", "failed"):
            yield was, now


def _is_environment(was: Check, now: Check) -> bool:
    same = was.error == now.error and _ENVIRONMENT_ERROR.match(now.error)
    return bool(same or _OFFLINE.match(was.error))


def _behaviour(experiment: Experiment, tree: str | None) -> tuple[str, ...] | None:
    """What a run showed, without what differs from run to run. None if it is not known."""
    before = experiment.before
    outcome = before if tree is None else experiment.after.get(tree)
    if outcome is None or outcome.problem or not outcome.checks:
        return None
    texts = [
        f"{name} {check.status} {check.error.partition(':')[0]} {check.output}"
        for name, check in outcome.checks.items()
        if before.check(name).status != "flaky"
    ]
    is_steady = len({_INCIDENTAL.sub("", x) for x in (before.output, *before.other_outputs)}) == 1
    if is_steady and (experiment.job.kind == "script" or experiment.origin == "issue"):
        texts.append(outcome.output)
    return tuple(_INCIDENTAL.sub("", text) for text in texts)
