"""The critic arm: a model's review, with its objections run under `--prove`."""

from pytest_patchverdict.study.arms import Context, Judgement, Subject
from pytest_patchverdict.study.examining._examiner import Examiner
from pytest_patchverdict.study.examining._fields import fields_of


class Critic:
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner

    def judge(self, subject: Subject, context: Context) -> Judgement:
        seen, review, pending = examined = self._examiner.examine(subject, context)
        if pending:
            raise pending
        if review is None:
            why = seen.problem if seen.is_empty else "the patch is not on record"
            return Judgement(p=0.0 if seen.is_empty else None, reasons=(f"Not asked: {why}.",))
        if review.error:
            raise review.error
        fields, findings = fields_of(examined, subject, self._examiner.settings)
        fields["critic"] = {"after_reading": review.after_reading, "recalled": review.recalled}
        partial = ["The patch is too large to show whole, so it read a part."] * review.is_partial
        made_up = ["A mock made this up, so it is no result."] * (
            self._examiner.settings.provider == "mock"
        )
        return Judgement(
            p=review.probability,
            reasons=tuple(filter(None, (review.summary, *partial, *made_up))),
            findings=tuple(findings),
            fields=fields,
        )
