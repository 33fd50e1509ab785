"""The shell around the arms: it alone sees a case's key, and uses it to prepare their context."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.arms import AskingArm, Context, Judgement, Request, Subject
from pytest_patchverdict.cases import AnswerKey, masker
from pytest_patchverdict.facts import parse_patch
from pytest_patchverdict.plugin._setup import GROUP_ARMS, Pair, Setup
from pytest_patchverdict.providers import NoAnswerError, Reply
from pytest_patchverdict.results import Record, answer_record, fact_fields


class Judge:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._entries = {entry.key.id: entry for entry in setup.index.entries}
        # Peers come from all the cases, so that no selection changes a score.
        self._attempts: dict[str | None, list[str]] = defaultdict(list)
        if GROUP_ARMS & setup.arms.keys():
            for key in setup.keys.values():
                if key.task_id is not None:
                    self._attempts[key.task_id].append(key.id)
        largest_group = max(map(len, self._attempts.values()), default=1)
        self._subject = lru_cache(largest_group + 2 * setup.settings.concurrency)(self._load)

    def request(self, pair: Pair) -> Request | None:
        """What the pair asks the model, if anything."""
        arm, key = self._setup.arms[pair.arm], pair.entry.key
        if not isinstance(arm, AskingArm):
            return None
        context = Context(mask=masker(key), hidden_test_files=self._hidden_test_files(key))
        try:
            return arm.request(self._subject(key.id), context)
        except InputError:
            return None

    def judge(self, pair: Pair, reply_to: Callable[[Pair], Reply | None]) -> Record:
        """A bad case or a bad answer gives a record with an error. StopError passes through."""
        arm, key = self._setup.arms[pair.arm], pair.entry.key
        try:
            subject = self._subject(key.id)
        except InputError as error:
            return Record(id=key.id, arm=pair.arm, error=str(error))
        try:
            if isinstance(arm, AskingArm):
                reply = reply_to(pair)
                self._check_model(pair.arm, reply)
                judgement = arm.read(subject, reply.answers if reply else {})
            else:
                judgement = arm.judge(subject, self._context(pair))
        except NoAnswerError as error:
            fields = fact_fields(subject.facts)
            return Record(id=key.id, arm=pair.arm, fields=fields, error=str(error))
        return answer_record(key.id, pair.arm, subject.facts, self._calibrated(pair.arm, judgement))

    def _load(self, case_id: str) -> Subject:
        return Subject(self._entries[case_id].load().attempt)

    def _context(self, pair: Pair) -> Context:
        if pair.arm not in GROUP_ARMS:
            return Context()
        key, peers = pair.entry.key, []
        for case_id in self._attempts.get(key.task_id, ()):
            if case_id != key.id:
                with suppress(InputError):
                    peers.append(self._subject(case_id))
        if pair.arm == "consensus":
            return Context(peers=peers)
        from pytest_patchverdict.replay import find_checkout

        return Context(peers=peers, checkout=find_checkout(self._setup.settings.checkouts, key))

    def _hidden_test_files(self, key: AnswerKey) -> tuple[str, ...]:
        if not self._setup.settings.reveal_tests:
            return ()
        patched = [change.path for change in parse_patch(key.test_patch or "").files]
        named = [test.partition("::")[0] for test in key.fail_to_pass if "::" in test]
        return tuple(dict.fromkeys([*patched, *named]))

    def _check_model(self, arm: str, reply: Reply | None) -> None:
        calibration = self._setup.calibration
        fitted = calibration.answered_by if calibration and calibration.arm == arm else []
        if reply and fitted and reply.model not in fitted:
            raise NoAnswerError(
                f"{reply.model} answered, but the calibration is for {', '.join(fitted)}"
            )

    def _calibrated(self, arm: str, judgement: Judgement) -> Judgement:
        calibration = self._setup.calibration
        return (
            calibration.rescale(judgement) if calibration and calibration.arm == arm else judgement
        )
