"""The replay arm: what running the patch showed, on top of the evidence and the consensus."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof._bench import Bench, open_bench
from pytest_patchverdict.proof._change import split_patch
from pytest_patchverdict.proof._checklist import ProofCheck, check_findings, decide, sentence
from pytest_patchverdict.proof._observe import Observations, attempt_key, observe, state_of
from pytest_patchverdict.proof._proof import Proof
from pytest_patchverdict.proof._sandbox import Sandbox
from pytest_patchverdict.proof._settings import ReplaySettings
from pytest_patchverdict.proof._signals import (
    Signals,
    describe_signals,
    measure_signals,
    read_signals,
)
from pytest_patchverdict.proof._types import ReplayError
from pytest_patchverdict.proof.checks._loading import LOADS
from pytest_patchverdict.proof.independent._check import check_independent
from pytest_patchverdict.proof.independent._saving import save_passed
from pytest_patchverdict.proof.independent._session import leave_out_given, run_independent
from pytest_patchverdict.proof.runners._interpreter import named_interpreter
from pytest_patchverdict.study.arms import (
    Consensus,
    Context,
    Judgement,
    Measures,
    Subject,
    Weights,
    probability,
)


class Replayed(NamedTuple):
    measures: Measures  # empty when nothing that ran says anything
    reasons: list[str]
    applied: bool | None = None
    signals: Signals | None = None


class Observer:
    """Opens a bench for each question. Settings that cannot work are refused at once."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._settings, self._sandbox = settings, Sandbox(settings)
        if settings.write_tests and settings.sandbox == "none":
            raise InputError("tests that a model writes run only in a sandbox, not under `none`")
        if settings.python:
            named_interpreter(settings.python, self._sandbox.wrapper)

    def observe(self, subjects: Sequence[Subject], context: Context) -> Observations:
        checkout = context.checkout
        if isinstance(checkout, str):
            return Observations(problem=checkout)
        try:
            with open_bench(checkout, self._settings, self._sandbox) as bench:
                return observe(subjects, bench, context)
        except (ReplayError, OSError) as error:
            return Observations(problem=str(error))

    def prove(self, subject: Subject, context: Context) -> tuple[list[ProofCheck], Observations]:
        patch, checkout = subject.facts.patch, context.checkout
        roles = {change.role for change in patch.files}
        if patch.state == "empty" or (patch.state == "readable" and roles == {"scratch"}):
            said = f"The patch {'holds only scratch files' if roles else 'is empty'}."
            check = ProofCheck(LOADS, "failed", said, rejects=said)
            return [check], Observations(problem="no source was changed")
        try:
            if isinstance(checkout, str):
                raise ReplayError(checkout)
            with open_bench(checkout, self._settings, self._sandbox) as bench:
                return self._prove(subject, bench, context)
        except (ReplayError, OSError) as error:
            why = f"nothing ran: {error}"
            check = ProofCheck(LOADS, "unknown", sentence(why), holds=why)
            return [check], Observations(problem=str(error))

    def _prove(
        self, subject: Subject, bench: Bench, context: Context
    ) -> tuple[list[ProofCheck], Observations]:
        patch, key = split_patch(subject, bench), subject.derive(attempt_key)
        if patch.applied:
            leave_out_given(patch, bench, context)
            proof = Proof(bench, patch, subject.attempt.issue)
            checks, seen = proof.checks, proof.observations(key)
            if (
                (context.tests or self._settings.write_tests)
                and patch.source
                and not checks[0].rejects
            ):
                issue, tree = subject.attempt.issue, seen.entries[key].tree or ""
                seen.independent = run_independent(bench, issue, context, {tree: patch})
                independent = check_independent(seen.independent, tree, issue, patch.source)
                checks = [*checks[:2], independent, *checks[2:]]
            return checks, seen
        why = patch.notes[0]
        check = ProofCheck(LOADS, "unknown", sentence(why), holds=why)
        if patch.applied is False:
            check = ProofCheck(LOADS, "failed", sentence(why), rejects=sentence(why))
        return [check], Observations(entries={key: state_of(patch)})


class Replay:
    def __init__(self, weights: Weights, settings: ReplaySettings) -> None:
        self._weights, self._settings = weights, settings
        self._consensus = Consensus(weights)
        self._tempered = Consensus(weights.tempered)
        self._observer = Observer(settings)
        self._latest: tuple[object, Observations] = (None, Observations())

    def judge(self, subject: Subject, context: Context) -> Judgement:
        checks: list[ProofCheck] = []
        if self._settings.prove:
            checks, seen = self._observer.prove(subject, context)
            checks = [*checks, check_findings(subject.facts.findings)]
        if context.peers or not self._settings.prove:
            seen = self._observe(subject, context)
        unrun = self._consensus.judge(subject, context)
        replayed = read_replay(seen, subject, is_proof=bool(checks))
        p = unrun.p
        if replayed.measures:
            known = {"own_evidence": self._tempered.log_odds(subject, context.peers)}
            model, shift = self._weights.replay, self._weights.rate_shift
            p = probability(model.log_odds(replayed.measures | known, shift))
        weighed = [reason for reason in unrun.reasons if reason.startswith(("For:", "Against:"))]
        fields: dict[str, Any] = {
            "patch_applied": replayed.applied,
            "replay": msgspec.to_builtins(replayed.signals),
        }
        if replayed.signals and replayed.signals.parses is False:
            fields["source_parses"] = False
        if checks:
            fields["proof"] = [check.as_row() for check in checks]
            fields["proof_verdict"], fields["proof_reason"] = decide(checks)
        return Judgement(
            p=p,
            reasons=(*replayed.reasons, *self._save(seen, subject), *weighed[:2]),
            findings=tuple(finding for check in checks for finding in check.findings),
            fields=fields,
        )

    def _save(self, seen: Observations, subject: Subject) -> list[str]:
        folder, entry = self._settings.save_tests, seen.entries.get(subject.derive(attempt_key))
        if not folder:
            return []
        tree = (entry and entry.tree) or ""
        saved = [str(path) for path in save_passed(folder, seen.independent, tree)]
        if not saved:
            return ["Saved no tests: none of the files both shows the fix and passes whole."]
        return [f"Saved the tests that it passes: {', '.join(saved)}."]

    def _observe(self, subject: Subject, context: Context) -> Observations:
        subjects = [subject, *context.peers]
        # The attempts at an issue come one after another, and all need the same observations.
        group = (
            context.checkout,
            context.tests,
            sorted(each.derive(attempt_key) for each in subjects),
        )
        if self._latest[0] != group:
            self._latest = group, self._observer.observe(subjects, context)
        return self._latest[1]


def read_replay(seen: Observations, subject: Subject, is_proof: bool = False) -> Replayed:
    key = subject.derive(attempt_key)
    entry = seen.entries.get(key)
    if entry and entry.applied is False:
        return Replayed({"cannot_run": 1}, [f"Nothing ran: {entry.note}."], applied=False)
    if seen.problem or not entry or not entry.applied or not seen.experiments:
        why = (
            seen.problem or (entry and not entry.applied and entry.note) or "no source was changed"
        )
        return Replayed({}, [f"Nothing ran: {why}."], entry.applied if entry else None)
    signals = read_signals(seen, subject)
    reasons = list(describe_signals(signals, is_proof))
    if not reasons and not is_proof:
        reasons = ["Nothing ran: no test or snippet was found."]
    reasons += [f"Note: {entry.note}."] if entry.note else []
    return Replayed(measure_signals(signals), reasons, entry.applied, signals)
