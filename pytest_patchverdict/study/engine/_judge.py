"""The one path from a case to its row.

Only this sees a case's answer key. It uses the key to prepare each arm's context.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict._text import counted
from pytest_patchverdict.cases import AnswerKey, CaseEntry, masker
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.proof import Checkout, find_checkout
from pytest_patchverdict.providers import (
    AnswerCache,
    Client,
    Message,
    NoAnswerError,
    PendingError,
    RateGuard,
    Reply,
    Schema,
    SpendGuard,
)
from pytest_patchverdict.study.arms import (
    AskingArm,
    Context,
    Judgement,
    Request,
    Subject,
)
from pytest_patchverdict.study.engine._ahead import Asker, Batches, Pair
from pytest_patchverdict.study.engine._calibration import conditions_of
from pytest_patchverdict.study.engine._panel import Panel
from pytest_patchverdict.study.engine._row import (
    Record,
    Row,
    answer_record,
    blank_row,
    fact_fields,
    mark_best,
)
from pytest_patchverdict.study.engine._scores import ScoreFile

if TYPE_CHECKING:
    from pytest_patchverdict.proof import GivenTests

Guards = Callable[[], tuple[SpendGuard, RateGuard, AnswerCache | None]]

LONE_TASK = "lone"  # the task_id of an attempt whose issue has none

_MADE_UP = "a mock made these answers up, so they are no result"
_STATED = "this probability is only what the model stated, not a measured one"


class Judge:
    """`entries` are all the cases, selected or not, so that no selection changes a score."""

    def __init__(
        self,
        panel: Panel,
        entries: Sequence[CaseEntry],
        *,
        checkout: Checkout | None = None,
        guards: Guards | None = None,
        client: Client | None = None,
    ) -> None:
        self._given_client = client
        self.panel = panel
        self._checkout = checkout
        self._guards = guards or self._own_guards
        self._entries = {entry.key.id: entry for entry in entries}
        self._attempts: dict[str | None, list[CaseEntry]] = defaultdict(list)
        for entry in entries:
            if entry.key.task_id is not None:
                self._attempts[entry.key.task_id].append(entry)
        peers = max(map(len, self._attempts.values()), default=1) if panel.needs_peers else 1
        self._subject = lru_cache(peers + 2 * panel.settings.concurrency)(self._load)
        self._is_one_issue = len({_issue_of(entry.key) for entry in entries}) == 1
        for entry in entries[:1]:  # a file that cannot serve is refused before anything runs
            self._tests_for(entry.key)
        self._score_files = [arm for arm in panel.arms.values() if isinstance(arm, ScoreFile)]
        for scores in self._score_files:
            scores.match(entry.key for entry in entries)
        self._opened = ExitStack()
        self._asker: Asker | None = None
        self._pending: PendingError | None = None
        self.expect(())

    def pairs(self, entries: Iterable[CaseEntry]) -> list[Pair]:
        # Together, an issue and its attempts are read once. But a cap on a model's requests
        # should leave a sample of all the issues.
        if self.panel.needs_peers or not self.panel.needs_model:
            entries = sorted(entries, key=lambda entry: entry.key.task_id or "")
        return [Pair(entry, arm) for entry in entries for arm in self.panel.arms]

    def expect(self, upcoming: Sequence[Pair]) -> None:
        """Say which records will be asked for, in order, so that work can be done ahead."""
        self._upcoming = upcoming
        # Judging ahead of a slower arm would make that arm work out the case's facts again.
        are_quick = all(self.panel.specs[pair.arm].is_quick for pair in upcoming)
        self._batches = Batches(upcoming if are_quick else (), self._judge)

    def record(self, pair: Pair) -> Record:
        """A bad case or a bad answer gives a record with an error. StopError passes through."""
        return self._batches.take(pair) or self._judge(pair)

    def rows(self, entries: Sequence[CaseEntry]) -> Iterator[Row]:
        """Each case's whole row, in the order given. An issue's attempts are judged together."""
        groups = defaultdict(list)
        for entry in entries:
            groups[_issue_of(entry.key)].append(entry)
        self.expect([pair for group in groups.values() for pair in self.pairs(group)])
        attempts = Counter({task or "": len(group) for task, group in self._attempts.items()})
        ready: dict[str, Row] = {}
        for entry in entries:
            if entry.key.id not in ready:
                rows = list(map(self._row, groups[_issue_of(entry.key)]))
                mark_best(rows, attempts)
                ready |= {row.id: row for row in rows}
            row = ready.pop(entry.key.id)
            if not self._pending:
                yield row
        if self.panel.route and self.panel.route.batch and self.panel.needs_model:
            self._client.end_round([ascii(self._subject(x.key.id).attempt) for x in entries[:1]])
        if self._pending:
            raise self._pending

    def request(self, pair: Pair) -> Request | None:
        """What the pair asks the model, if anything."""
        arm, key = self.panel.arms[pair.arm], pair.entry.key
        if not isinstance(arm, AskingArm):
            return None
        context = Context(mask=masker(key), hidden_test_files=self._hidden_test_files(key))
        try:
            return arm.request(self._subject(key.id), context)
        except InputError:
            return None

    def notices(self, entries: Sequence[CaseEntry]) -> Iterator[str]:
        """What someone who judges these cases should know before trusting the verdicts."""
        panel, calibration = self.panel, self.panel.calibration
        yield from panel.route.notices if panel.route and panel.needs_model else ()
        if not panel.route and (panel.settings.model or panel.settings.base_url):
            yield f"no model is asked without {flag('provider')}."
        for scores in self._score_files:
            yield from scores.notices(entry.key for entry in entries)
        can_run = bool(self._checkout or panel.settings.checkouts or panel.settings.image)
        can_run |= any(entry.key.image for entry in entries)
        if panel.needs_checkout and not can_run:
            yield f"replay can run nothing without {flag('checkouts')}."
        if panel.tests and (bare := sum(not self._tests_for(entry.key) for entry in entries)):
            files = ", ".join(str(each.path) for each in panel.tests)
            yield f"{files} has no test for {bare:,} of {counted(len(entries), 'case')}."
        decider = panel.decider(panel.arms)
        asking = [name for name, arm in panel.specs.items() if arm.needs_model]
        if asking and decider.arm not in (None, *asking) and not decider.by_proof:
            yield (
                f"{decider.arm} decides the verdicts, and the model's answers "
                f"({', '.join(asking)}) are only recorded. To let the model decide, run "
                f"{flag('arms')}={asking[-1]} or calibrate that arm."
            )
        if calibration and calibration.marks:
            yield f"the calibration's own pass is marked {', '.join(calibration.marks)}."
        if calibration:
            attempts = [len(self._attempts.get(entry.key.task_id, [entry])) for entry in entries]
            ran = panel.identity if can_run else None
            now = conditions_of(calibration.arm, panel.source_hashes, attempts=attempts, replay=ran)
            yield from calibration.doubts(now)

    @property
    def holds_answers(self) -> bool:
        """Whether answers that were bought ahead still wait for their turn."""
        return self._asker is not None and not self._asker.is_idle

    def close(self) -> None:
        self._opened.close()

    def _row(self, entry: CaseEntry) -> Row:
        row = blank_row(entry.key)
        for pair in self.pairs([entry]):
            try:
                self.record(pair).add_to(row)
            except PendingError as pending:  # the other pairs have requests to write too
                self._pending = pending
        self.panel.decider(self.panel.arms).decide(row)
        return row

    def _judge(self, pair: Pair) -> Record:
        arm, key = self.panel.arms[pair.arm], pair.entry.key
        try:
            subject = self._subject(key.id)
        except InputError as error:
            return Record(id=key.id, arm=pair.arm, error=str(error))
        try:
            if isinstance(arm, AskingArm):
                reply = self._reply_to(pair)
                judgement = arm.read(subject, reply.answers if reply else {})
                if reply and self.panel.settings.provider == "mock":
                    judgement = replace(judgement, reasons=(*judgement.reasons, _MADE_UP))
                elif reply and reply.stated:
                    judgement = replace(judgement, reasons=(*judgement.reasons, _STATED))
            elif isinstance(arm, ScoreFile):
                judgement = arm.look_up(key)
            else:
                judgement = arm.judge(subject, self._context(pair))
        except NoAnswerError as error:
            fields = fact_fields(subject.facts)
            return Record(id=key.id, arm=pair.arm, fields=fields, error=str(error))
        record = answer_record(
            key.id, pair.arm, subject.facts, self._calibrated(pair.arm, judgement)
        )
        is_learned = "weights" in self.panel.specs[pair.arm].depends_on
        if is_learned and self.panel.weights.has_seen(subject.attempt.issue):
            record.fields["seen_in_training"] = True
        return record

    def _load(self, case_id: str) -> Subject:
        return Subject(self._entries[case_id].load().attempt)

    def _context(self, pair: Pair) -> Context:
        spec, key, peers = self.panel.specs[pair.arm], pair.entry.key, []
        for other in self._attempts.get(key.task_id, ()) if spec.needs_peers else ():
            if other.key.id != key.id:
                with suppress(InputError):
                    peers.append(self._subject(other.key.id))
        if not (spec.needs_checkout or spec.reads_checkout):
            return Context(peers=peers)

        def ask(
            system: str,
            messages: Sequence[Message],
            schema: Schema | None = None,
            *,
            item: str = "",
        ) -> str:
            item = item or Pair(pair.entry, "critic").name
            return self._client.complete(messages, item=item, system=system, schema=schema)

        checkout = find_checkout(self.panel.settings, key, self._checkout)
        tests, mask = self._tests_for(key), masker(key)
        return Context(peers=peers, checkout=checkout, tests=tests, mask=mask, ask=ask)

    def _tests_for(self, key: AnswerKey) -> "Sequence[GivenTests]":
        task_id = None if key.task_id == LONE_TASK else key.task_id
        found = (x.for_task(task_id, is_only_issue=self._is_one_issue) for x in self.panel.tests)
        return [tests for in_file in found for tests in in_file]

    def _hidden_test_files(self, key: AnswerKey) -> tuple[str, ...]:
        if not self.panel.settings.reveal_tests:
            return ()
        patched = [change.path for change in parse_patch(key.test_patch or "").files]
        named = [test.partition("::")[0] for test in key.fail_to_pass if "::" in test]
        return tuple(dict.fromkeys([*patched, *named]))

    def _reply_to(self, pair: Pair) -> Reply | None:
        if self._asker is None:
            concurrency = self.panel.settings.concurrency
            self._asker = Asker(self._client, self.request, self._upcoming, concurrency)
            self._opened.callback(self._asker.close)
        reply, calibration = self._asker.reply_to(pair), self.panel.calibration
        fitted = calibration.answered_by if calibration and calibration.arm == pair.arm else []
        if reply and fitted and reply.model not in fitted:
            raise NoAnswerError(
                f"{reply.model} answered, but the calibration is for {', '.join(fitted)}"
            )
        return reply

    @cached_property
    def _client(self) -> Client:
        if self._given_client is not None:
            return self._given_client
        assert self.panel.route is not None
        (spend, rate, cache), key_file = self._guards(), self.panel.settings.key_file
        client = Client(self.panel.route, spend, rate, key_file=key_file, cache=cache)
        return self._opened.enter_context(closing(client))

    def _own_guards(self) -> tuple[SpendGuard, RateGuard, AnswerCache]:
        """Outside a pass the caps need no file, since only this process spends."""
        settings, route = self.panel.settings, self.panel.route
        assert route is not None
        spend = SpendGuard(None, "call", settings.max_calls, settings.max_usd)
        self._opened.callback(spend.close)
        return spend, RateGuard(route, settings.lock), AnswerCache()

    def _calibrated(self, arm: str, judgement: Judgement) -> Judgement:
        calibration = self.panel.calibration
        is_fitted = calibration is not None and calibration.arm == arm
        return calibration.rescale(judgement) if calibration and is_fitted else judgement


def _issue_of(key: AnswerKey) -> tuple[str | None, str | None]:
    return key.task_id, key.id if key.task_id is None else None
