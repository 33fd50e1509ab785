"""The caps on calls and dollars, kept in a ledger that all of a pass's processes share."""

import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict._text import counted
from pytest_patchverdict.providers._types import Call, Provenance, Reply, StopError

LEDGER_VERSION = 1
_BUSY_SECONDS = 30
_SETTLING_SECONDS = 610  # past every route's deadline, so an older request's process has died
_POLL_SECONDS = 0.02
# A "sitting" is one invocation. Released ledgers have the word, so it stays.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sittings (
    name TEXT PRIMARY KEY, calls INTEGER DEFAULT 0, usd REAL DEFAULT 0, dearest REAL DEFAULT 0,
    stop_kind TEXT, stop_message TEXT, stop_status INTEGER
);
CREATE TABLE IF NOT EXISTS calls (
    id INTEGER PRIMARY KEY, item TEXT, request BLOB, call BLOB, reply BLOB
);
CREATE INDEX IF NOT EXISTS calls_by_item ON calls (item);
CREATE TABLE IF NOT EXISTS unsettled (id INTEGER PRIMARY KEY, sitting TEXT, usd REAL, since REAL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS reused (item TEXT, request BLOB, reply BLOB);
CREATE INDEX IF NOT EXISTS reused_by_item ON reused (item);
CREATE TABLE IF NOT EXISTS deferred (sitting TEXT, id TEXT, body BLOB, PRIMARY KEY (sitting, id));
PRAGMA user_version = {LEDGER_VERSION};
COMMIT;
"""


class Reservation(msgspec.Struct, frozen=True):
    row: int
    usd: float
    if_refused: float  # a refusal is short, however long a reply might have been


class SpendGuard:
    """Reserve before sending, settle after. A request that is never settled stays counted.

    The ledger belongs to one pass and outlives a kill; None keeps it in memory. The caps count
    within one invocation.
    """

    def __init__(
        self, ledger: Path | None, invocation: str, max_calls: int | None, max_usd: float
    ) -> None:
        self._ledger = ledger
        self._invocation = invocation
        self._max_calls = max_calls
        self._max_usd = max_usd
        self._threads = threading.Lock()
        self._stop: StopError | None = None  # for when the ledger itself cannot be written
        try:
            self._database = _open(ledger)
            self._database.execute(
                "INSERT OR IGNORE INTO sittings (name) VALUES (?)", (invocation,)
            )
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{ledger}: cannot open the ledger of requests: {error}") from None

    def recall(self, item: str, request: str, questions: Collection[str] = ()) -> Reply | None:
        """The reply that this pass already has for the item's request with this fingerprint.

        Version 0.1.0 stored a digest of the bytes sent, as a blob, and those bytes have changed
        since. It had one state for each item, so there the same questions are the same request.
        """
        with self._access() as database:
            rows = database.execute(
                "SELECT request, reply FROM calls WHERE item = :item AND reply NOT NULL"
                " UNION ALL SELECT request, reply FROM reused WHERE item = :item",
                {"item": item},
            ).fetchall()
        for stored, text in rows:
            reply = msgspec.json.decode(text, type=Reply)
            same_questions = isinstance(stored, bytes) and reply.answers.keys() == set(questions)
            if stored == request or same_questions:
                return reply
        return None

    def reuse(self, item: str, request: str, reply: Reply) -> None:
        """Record a reply that came from the cache. It counts against no cap."""
        with self._access() as database:
            values = (item, request, msgspec.json.encode(reply))
            database.execute("INSERT INTO reused VALUES (?, ?, ?)", values)

    def defer(self, name: str, body: bytes) -> None:
        """Keep a request that has to wait for a later invocation."""
        with self._access() as database:
            values = (self._invocation, name, body)
            database.execute("INSERT OR IGNORE INTO deferred VALUES (?, ?, ?)", values)

    def deferred(self) -> Iterator[tuple[str, bytes]]:
        with self._access() as database:
            query = "SELECT id, body FROM deferred WHERE sitting = ? ORDER BY id"
            yield from database.execute(query, (self._invocation,))

    def check(self, usd: float) -> None:
        """Raise StopError if a request of this price could not be sent."""
        with self._access() as database, database:
            database.execute("BEGIN")
            self._admit(database, usd)

    def reserve(self, request: str, call: Call, usd: float, worst: float = 0.0) -> Reservation:
        """Waits while only the requests in flight stand in the way: most will cost far less.

        `worst` is for a reply that nothing limits. Such a request goes beside others only if the
        cap can bear the worst of them all, and else alone.
        """
        while (reservation := self._reserve_now(request, call, usd, worst)) is None:
            time.sleep(_POLL_SECONDS)
        return reservation

    def _reserve_now(
        self, request: str, call: Call, usd: float, worst: float
    ) -> Reservation | None:
        with self._access() as database, database:
            database.execute("BEGIN IMMEDIATE")
            reserved, fits_now = self._admit(database, usd, worst)
            if not fits_now:
                return None
            database.execute(
                "UPDATE sittings SET calls = calls + 1, usd = usd + ? WHERE name = ?",
                (reserved, self._invocation),
            )
            (row,) = database.execute(
                "INSERT INTO calls (item, request, call) VALUES (?, ?, ?) RETURNING id",
                (call.item, request, msgspec.json.encode(call)),
            ).fetchone()
            database.execute(
                "INSERT INTO unsettled VALUES (?, ?, ?, ?)",
                (row, self._invocation, reserved, time.time()),
            )
        return Reservation(row, reserved, usd)

    def settle(self, reservation: Reservation, call: Call, reply: Reply | None) -> None:
        """Replace the reservation by the reported usage, or keep it if there is none."""
        costs = [cost for cost in (call.cost_usd, call.reported_cost_usd) if cost is not None]
        turned_away = 400 <= (call.http_status or 0) < 500  # before the model did any work
        unknown = reservation.if_refused if call.failure == "refused" else reservation.usd
        usd = max(costs, default=0.0 if turned_away else unknown)
        # If the disk is full, the caller still gets the answer in hand; the next request stops.
        with suppress(StopError), self._access() as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(
                "UPDATE sittings SET usd = usd + ?, dearest = max(dearest, ?) WHERE name = ?",
                (usd - reservation.usd, max(costs, default=0), self._invocation),
            )
            database.execute(
                "UPDATE calls SET call = ?, reply = ? WHERE id = ?",
                (msgspec.json.encode(call), reply and msgspec.json.encode(reply), reservation.row),
            )
            if call.failure == "pending":  # it is recorded in the round that reads its answer
                database.execute("DELETE FROM calls WHERE id = ?", (reservation.row,))
            database.execute("DELETE FROM unsettled WHERE id = ?", (reservation.row,))

    def halt(self, stop: StopError | None = None) -> None:
        """Let no process of this invocation send anything more. The first stop is the one kept."""
        stop = stop or StopError("interrupted", "interrupted")
        with suppress(StopError), self._access() as database:
            database.execute(
                "UPDATE sittings SET stop_kind = ?, stop_message = ?, stop_status = ?"
                " WHERE name = ? AND stop_kind IS NULL",
                (stop.kind, str(stop), stop.http_status, self._invocation),
            )

    def halted_by(self) -> StopError | None:
        with self._access() as database:
            return self._recorded_stop(database)

    def supersede(self) -> None:
        """Stop any worker that outlived the controller of an earlier invocation."""
        with self._access() as database:
            database.execute(
                "UPDATE sittings SET stop_kind = 'interrupted', stop_message = 'superseded'"
                " WHERE name != ? AND stop_kind IS NULL",
                (self._invocation,),
            )

    def calls(self, item: str | None = None) -> list[Call]:
        """Every attempt of the pass, or of one item, in the order of sending."""
        where, values = ("", ()) if item is None else ("WHERE item = ?", (item,))
        with self._access() as database:
            query = f"SELECT call FROM calls {where} ORDER BY id"
            rows = database.execute(query, values).fetchall()
        return [msgspec.json.decode(call, type=Call) for (call,) in rows]

    def provenance(self) -> Provenance:
        with self._access() as database:
            bought = database.execute("SELECT reply FROM calls WHERE reply NOT NULL").fetchall()
            reused = database.execute("SELECT reply FROM reused").fetchall()
        replies = [msgspec.json.decode(reply, type=Reply) for (reply,) in bought + reused]
        return Provenance(
            models=sorted({reply.model for reply in replies}),
            stated=any(reply.stated for reply in replies),
            cached=len(reused),
        )

    def noted(self, name: str) -> str | None:
        with self._access() as database:
            found = database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return found[0] if found else None

    def note(self, name: str, value: str) -> None:
        """Tell all of the pass's processes something. The first value for a name is final."""
        with suppress(StopError), self._access() as database:
            database.execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", (name, value))

    def close(self) -> None:
        with self._threads:
            self._database.close()

    def _recorded_stop(self, database: sqlite3.Connection) -> StopError | None:
        query = "SELECT stop_kind, stop_message, stop_status FROM sittings WHERE name = ?"
        kind, message, status = database.execute(query, (self._invocation,)).fetchone()
        return StopError(kind, message, status) if kind else self._stop

    def _admit(
        self, database: sqlite3.Connection, usd: float, worst: float = 0.0
    ) -> tuple[float, bool]:
        """The amount to reserve, and whether it fits before the requests in flight are settled."""
        if stop := self._recorded_stop(database):
            raise stop
        query = "SELECT calls, usd, dearest FROM sittings WHERE name = ?"
        calls, spent, dearest = database.execute(query, (self._invocation,)).fetchone()
        if self._max_calls is not None and calls >= self._max_calls:
            cap = counted(self._max_calls, "request")
            raise StopError("call_cap", f"the cap of {cap} is reached; raise {flag('max_calls')}")
        if not usd and not self._max_usd:
            return 0.0, True
        # A server that has charged more than we expected may do so again.
        usd = max(usd, dearest)
        worst = max(usd, worst)
        if spent + worst <= self._max_usd:
            return worst, True
        query = "SELECT total(usd) FROM unsettled WHERE sitting = ? AND since > ?"
        recent = time.time() - _SETTLING_SECONDS
        (unsettled,) = database.execute(query, (self._invocation, recent)).fetchone()
        if spent - unsettled + usd > self._max_usd:
            raise StopError(
                "spend_cap",
                f"the next request may cost ${usd:.6f}, and ${spent:.6f} of the cap of "
                f"${self._max_usd:g} is spent or reserved; raise {flag('max_usd')}",
            )
        return worst, not unsettled

    @contextmanager
    def _access(self) -> Iterator[sqlite3.Connection]:
        with self._threads:
            try:
                yield self._database
            except sqlite3.Error as error:
                self._stop = StopError(
                    "storage", f"{self._ledger}: cannot record requests: {error}"
                )
                raise self._stop from None


def _open(ledger: Path | None) -> sqlite3.Connection:
    if ledger:
        ledger.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(
        ledger or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            if database.execute("PRAGMA user_version").fetchone()[0] > LEDGER_VERSION:
                raise InputError(f"{ledger}: written by a newer version of Patch Verdict")
            database.executescript(_SCHEMA)
            return database
        except sqlite3.OperationalError as error:
            # SQLite does not wait when two processes turn on WAL at the same moment.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
