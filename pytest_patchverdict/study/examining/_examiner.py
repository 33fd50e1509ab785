"""Runs the proof and the critic on a patch once, for both arms that read the result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof import (
    Change,
    Observations,
    Proof,
    SetupError,
    Workspace,
    apply_change,
    check_sandbox,
    open_workspace,
)
from pytest_patchverdict.providers import NoAnswerError, PendingError
from pytest_patchverdict.study.arms import Context, Subject
from pytest_patchverdict.study.examining._attempts import Attempts, attempt_key, share_tests

if TYPE_CHECKING:
    from pytest_patchverdict.critic import Review, Writer


class Examination(NamedTuple):
    seen: Observations
    review: "Review | None" = None
    pending: PendingError | None = None  # the critic waits for an answer


class Examiner:
    """Settings that cannot work are refused at once."""

    def __init__(
        self, settings: Settings, arms: Sequence[str], progress: Callable[[str], None] | None = None
    ) -> None:
        self.settings, self._has_critic, self._progress = settings, "critic" in arms, progress
        if settings.checkouts and not settings.checkouts.is_dir():
            raise InputError(f"{settings.checkouts}: not a folder of checkouts")
        if "replay" in arms:
            check_sandbox(settings)
        if settings.sandbox == "none" and (
            settings.write_tests or (self._has_critic and settings.prove)
        ):
            raise InputError("tests that a model writes run only in a sandbox, not under `none`")
        self._examined: tuple[object, Examination] | None = None
        self._observed: tuple[object, Attempts] | None = None

    def examine(self, subject: Subject, context: Context) -> Examination:
        key = context.checkout, context.tests, subject.derive(attempt_key)
        if self._examined is None or self._examined[0] != key:
            self._examined = key, self._examine(subject, context)
        return self._examined[1]

    def observe(self, subjects: Sequence[Subject], context: Context) -> Attempts:
        """The attempts at an issue come one after another, and all need the same runs."""
        key = context.checkout, context.tests, sorted(x.derive(attempt_key) for x in subjects)
        if self._observed is None or self._observed[0] != key:
            try:
                with self._workspace(context, len(subjects)) as workspace:
                    self._observed = key, self._observe(subjects, workspace, context)
            except (SetupError, OSError) as error:
                self._observed = key, Attempts(problem=str(error))
        return self._observed[1]

    @contextmanager
    def _workspace(self, context: Context, patches: int = 1) -> Iterator[Workspace]:
        if isinstance(context.checkout, str):
            raise SetupError(context.checkout)
        with open_workspace(context.checkout, self.settings, self._progress, patches) as workspace:
            yield workspace

    def _examine(self, subject: Subject, context: Context) -> Examination:
        patch, issue = subject.facts.patch, subject.attempt.issue
        roles = {change.role for change in patch.files}
        if patch.state == "empty" or (patch.state == "readable" and roles == {"scratch"}):
            why = f"the patch {'holds only scratch files' if roles else 'is empty'}"
            return self._reviewed(Observations(is_empty=True, problem=why), subject, context)
        try:
            with self._workspace(context) as workspace:
                change = apply_change(subject.attempt, patch, workspace)
                if not self.settings.prove:
                    return self._reviewed(Observations(), subject, context, change)
                return self._prove(
                    Proof(workspace, change, issue, context.tests, True), subject, context
                )
        except (SetupError, OSError) as error:
            return self._reviewed(Observations(problem=str(error)), subject, context)

    def _prove(self, proof: Proof, subject: Subject, context: Context) -> Examination:
        proof.load()
        proof.run_given()
        if not proof.can_run:
            return self._reviewed(proof.seen, subject, context, proof.change)
        review = None
        if self._has_critic or self.settings.write_tests:
            writer = self._writer(proof.workspace, proof.seen.issue, context)
            writer.run(proof)
        if self._has_critic:
            from pytest_patchverdict.critic import Review, review_and_run

            try:
                review = review_and_run(subject.attempt, proof, writer, context.ask)
            except NoAnswerError as error:
                review = Review(error=error)
            except PendingError as pending:
                return Examination(proof.seen, pending=pending)
        return Examination(proof.finish(), review)

    def _reviewed(
        self, seen: Observations, subject: Subject, context: Context, change: Change | None = None
    ) -> Examination:
        """By reading alone."""
        if not self._has_critic or seen.is_empty or subject.attempt.patch is None:
            return Examination(seen)
        from pytest_patchverdict.critic import Review, review

        try:
            return Examination(seen, review(subject.attempt, change, context.ask, context.mask))
        except NoAnswerError as error:
            return Examination(seen, Review(error=error))
        except PendingError as pending:
            return Examination(seen, pending=pending)

    def _writer(self, workspace: Workspace, issue: str, context: Context) -> "Writer":
        from pytest_patchverdict.critic import Writer

        writer = Writer(workspace, issue, context.ask)
        writer.write(self.settings.write_tests)
        return writer

    def _observe(
        self, subjects: Sequence[Subject], workspace: Workspace, context: Context
    ) -> Attempts:
        by_key = dict(sorted({x.derive(attempt_key): x for x in subjects}.items()))
        changes = {
            key: apply_change(x.attempt, x.facts.patch, workspace) for key, x in by_key.items()
        }
        issue = subjects[0].attempt.issue
        proofs = {x: Proof(workspace, y, issue, context.tests, False) for x, y in changes.items()}
        runnable = {key: proof for key, proof in proofs.items() if proof.seen.source}
        writer = (
            self._writer(workspace, issue, context)
            if self.settings.write_tests and runnable
            else None
        )
        for proof in runnable.values():
            proof.load()
            proof.start()
            proof.run_given()
            if writer and proof.can_run:
                writer.run(proof)
        return Attempts(
            seen={key: proof.seen for key, proof in proofs.items()},
            keys=[subject.derive(attempt_key) for subject in subjects],
            shared=share_tests(by_key, runnable),
        )
