"""One invocation's work on a pass: begun or resumed, journalled, then written whole."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now, write_json
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.providers import Call, Provenance
from pytest_patchverdict.study.engine import MODEL_ARMS, Decider, Record, Row, blank_row, mark_best
from pytest_patchverdict.study.results._journal import Journal, read_journal
from pytest_patchverdict.study.results._read import read_result
from pytest_patchverdict.study.results._store import Claim, claim_new, work_folder
from pytest_patchverdict.study.results._summary import summarise
from pytest_patchverdict.study.results._types import Result, Stop
from pytest_patchverdict.study.results._usage import total_metrics

_KILLED = "killed, or still running; --pv-resume continues it"


class PassWriter:
    def __init__(
        self, claim: Claim, result: Result, rows: dict[str, Row], keys: Mapping[str, AnswerKey]
    ) -> None:
        self.claim = claim
        self.result = result
        self.rows = rows
        self._keys = keys
        self._journal = Journal(claim.work)
        self._started = result.timestamp
        self._clock = time.perf_counter()
        self._earlier: Result | None = None

    @classmethod
    def begin(cls, folder: Path, result: Result, keys: Mapping[str, AnswerKey]) -> "PassWriter":
        _mark_unfinished(result)
        return cls(claim_new(folder, result), result, {}, keys)

    @classmethod
    def resume(cls, path: Path, result: Result, keys: Mapping[str, AnswerKey]) -> "PassWriter":
        claim = Claim(path)
        earlier = read_result(path)
        if earlier.status == "complete":
            raise InputError(f"{path}: another process has just finished this pass")
        result = replace(
            result,
            repeat=earlier.repeat,
            campaign=result.campaign or earlier.campaign,
            original_source_hashes=earlier.original_source_hashes or earlier.source_hashes,
            resumed_after=earlier.stop,
            stops=earlier.stops,
            calls=earlier.calls,
            wall_s=earlier.wall_s,
            stated_probabilities=earlier.stated_probabilities,
        )
        writer = cls(claim, result, restore_rows(path, earlier, keys), keys)
        writer._earlier = earlier
        _mark_unfinished(result)
        write_json(path, replace(result, rows=list(writer.rows.values())).as_saved())
        return writer

    def add(self, record: Record) -> None:
        self._journal.append(record)
        _merge(self.rows, record, self._keys)

    def abandon(self) -> None:
        """Nothing ran, so leave the folder as it was."""
        self._journal.close()
        with suppress(OSError):
            if self._earlier:
                write_json(self.claim.path, self._earlier.as_saved())
            else:
                self.claim.path.unlink()
        self.claim.release(keep_work=self._earlier is not None)

    def conclude(
        self, decider: Decider, calls: Sequence[Call], origin: Provenance, stop: Stop | None
    ) -> Result:
        """Fill in the verdicts, the usage and the summary."""
        result = self.result
        in_ledger = {(call.item, call.started) for call in calls}
        kept = [call for call in result.calls if (call.item, call.started) not in in_ledger]
        result.calls = [*kept, *calls]
        if result.provider == "batch":
            result.calls = _without_rereadings(result.calls)
        result.answered_by = sorted({*origin.models, *(x.model for x in result.calls if x.model)})
        result.stated_probabilities |= origin.stated
        result.cached_answers = origin.cached
        result.rows = [self.rows[case_id] for case_id in sorted(self.rows)]
        result.deciding_arm, result.bands = decider.arm, decider.bands
        for row in result.rows:
            row.repeat = result.repeat
            row.arm_reasons = dict(sorted(row.arm_reasons.items()))
            decider.decide(row)
        mark_best(result.rows, Counter(key.task_id or "" for key in self._keys.values()))
        _add_usage(result.rows, result.calls, set(result.arms) & set(MODEL_ARMS))
        result.wall_s = round((result.wall_s or 0) + time.perf_counter() - self._clock, 3)
        result.metrics = total_metrics(result.calls, result.wall_s)
        result.timestamp = utc_now()
        result.status = "partial" if stop else "complete"
        result.stop = stop and self._detailed(stop)
        result.stops = [*result.stops[:-1], *filter(None, [result.stop])]
        result.summary = summarise(result)
        return result

    def save(self) -> None:
        """If this fails, the journal and the ledger stay for a resume."""
        self._journal.close()
        finished = False
        try:
            write_json(self.claim.path, self.result.as_saved())
            finished = self.result.status == "complete"
            if not finished:
                self.claim.archive(self.result)
        finally:
            self.claim.release(keep_work=not finished)

    def _detailed(self, stop: Stop) -> Stop:
        sent = [call for call in self.result.calls if (call.started or "") >= self._started]
        return replace(
            stop,
            started=self._started,
            stopped=self.result.timestamp,
            completed_pairs=sum(len(row.arm_reasons) for row in self.result.rows),
            requests=len(sent),
            completed_requests=sum(call.ok for call in sent),
        )


def restore_rows(path: Path, earlier: Result, keys: Mapping[str, AnswerKey]) -> dict[str, Row]:
    """The rows of a partial pass, with whatever a killed invocation left in its journal."""
    rows = {row.id: row for row in earlier.rows}
    for record in read_journal(work_folder(path)):
        _merge(rows, record, keys)
    return rows


def _merge(rows: dict[str, Row], record: Record, keys: Mapping[str, AnswerKey]) -> None:
    rows[record.id] = record.add_to(rows.get(record.id) or blank_row(keys[record.id]))


def _mark_unfinished(result: Result) -> None:
    """What the file says if this process never gets to replace it."""
    result.status = "partial"
    result.stop = Stop(failure_class="killed", message=_KILLED, started=result.timestamp)
    result.stops = [*result.stops, result.stop]


def _without_rereadings(calls: Sequence[Call]) -> list[Call]:
    """Every round reads a failed line of a batch again, though it was one request."""
    firsts: dict[object, Call] = {}
    for number, call in enumerate(calls):
        line = call.item, call.failure, call.http_status, call.input_tokens, call.output_tokens
        firsts.setdefault(number if call.ok else line, call)
    return list(firsts.values())


def _add_usage(rows: Sequence[Row], calls: Sequence[Call], arms: Collection[str]) -> None:
    by_item = defaultdict(list)
    for call in calls:
        by_item[call.item].append(call)
    for row in rows:
        for arm in arms:
            sent = by_item[f"{row.id}-{arm}"]
            if sent or arm in row.arm_reasons:
                seconds = sum(call.latency_ms or 0 for call in sent) / 1000
                row.usage[arm] = total_metrics(sent, round(seconds, 4))
