"""The caps, the spacing and the keys."""

import logging
import os
import shutil
import sqlite3
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._secrets import mask
from pytest_patchverdict.providers import (
    Call,
    Message,
    RateGuard,
    Reply,
    StopError,
    _spend,
    load_key,
    resolve_route,
)
from pytest_patchverdict.providers._keys import ApiKey
from tests.loopback import Send, answer, written
from tests.providers.conftest import KEY, YES_NO


@pytest.fixture
def ledger(tmp_path):
    """Opens the one ledger file again, as another process would."""
    opened = []

    def ledger(invocation="first", max_calls=None, max_usd=1.0):
        opened.append(_spend.SpendGuard(tmp_path / "a/b/ledger", invocation, max_calls, max_usd))
        return opened[-1]

    yield ledger
    for each in opened:
        each.close()


def spend(guard, reserved, **outcome):
    guard.settle(guard.reserve("request", Call(), reserved), Call(**outcome), None)


def stop_of(guard, usd=0):
    try:
        guard.check(usd)
    except StopError as stop:
        return stop.kind
    return None


class TestCaps:
    def test_calls_are_counted_across_processes_and_afresh_in_each_invocation(self, ledger):
        spend(ledger(max_calls=2), 0)
        ledger(max_calls=2).reserve("request", Call(), 0)
        with pytest.raises(StopError, match="cap of 2 requests") as stop:
            spend(ledger(max_calls=2), 0)
        assert stop.value.kind == "call_cap"
        assert stop_of(ledger("second", max_calls=2)) is None

    @pytest.mark.parametrize(
        ("outcome", "counted"),
        [
            ({"cost_usd": 0.125}, 0.125),
            ({"cost_usd": 0.0}, 0),
            ({"cost_usd": 0.125, "reported_cost_usd": 0.375}, 0.375),
            ({"cost_usd": 0.125, "reported_cost_usd": 0.0}, 0.125),
            *(({"http_status": status}, 0.25) for status in (None, 200, 399, 500)),
            *(({"http_status": status}, 0) for status in (400, 429, 499)),
        ],
    )
    def test_what_a_request_counts_for_once_it_is_settled(self, ledger, outcome, counted):
        guard = ledger()
        spend(guard, 0.25, **outcome)
        assert stop_of(guard, 1 - counted) is None
        assert stop_of(guard, 1.01 - counted) == "spend_cap"
        assert stop_of(ledger("second"), 1) is None

    def test_the_cap_can_be_met_exactly(self, ledger):
        guard = ledger()
        for _ in range(2):
            spend(guard, 0.5)
        with pytest.raises(StopError, match=r"\$0\.500000, and \$1\.000000 of the cap of \$1 "):
            spend(guard, 0.5)

    def test_a_server_that_overcharged_is_expected_to_do_so_again(self, ledger):
        guard = ledger()
        spend(guard, 0, reported_cost_usd=0.4)
        spend(guard, 0, reported_cost_usd=0.3)
        assert stop_of(guard) == "spend_cap"

    def test_a_free_route_needs_no_cap(self, ledger):
        guard = ledger(max_usd=0)
        for _ in range(2):
            spend(guard, 0, reported_cost_usd=0.4)
        assert (stop_of(guard), stop_of(guard, 1e-9)) == (None, "spend_cap")

    def test_a_request_waits_for_those_in_flight_to_cost_less_than_was_reserved(self, ledger):
        guard = ledger()
        first = guard.reserve("request", Call(), 0.75)
        with ThreadPoolExecutor() as pool:
            second = pool.submit(ledger().reserve, "request", Call(), 1.0)
            time.sleep(0.1)
            was_waiting = not second.done()
            guard.settle(first, Call(cost_usd=0.0), None)
            assert second.result(10).usd == 1.0 and was_waiting

    def test_a_dead_processs_reservation_stays_spent(self, ledger, monkeypatch):
        ledger().reserve("request", Call(), 0.75)
        assert stop_of(ledger(), 0.5) is None
        monkeypatch.setattr(_spend, "_SETTLING_SECONDS", -1)
        assert stop_of(ledger(), 0.5) == "spend_cap"

    def test_the_first_stop_reaches_every_process_of_its_invocation(self, ledger):
        ledger().halt(StopError("auth", "no entry", 401))
        ledger().halt()
        with pytest.raises(StopError, match="no entry") as stop:
            ledger().check(0)
        assert (stop.value.kind, stop.value.http_status) == ("auth", 401)
        assert stop_of(ledger("second")) is None
        ledger("second").halt()
        assert stop_of(ledger("second")) == "interrupted"

    def test_a_new_invocation_stops_the_workers_of_an_old_one(self, ledger):
        old, new = ledger(), ledger("second")
        new.supersede()
        assert (stop_of(old), stop_of(new)) == ("interrupted", None)

    def test_the_ledger_keeps_calls_replies_and_notes(self, ledger):
        guard, reply = ledger(), Reply(model="m", text="t", stated=True)
        guard.settle(guard.reserve("one", Call(item="a"), 0), Call(item="a", ok=True), reply)
        guard.reserve("two", Call(item="b"), 0)
        guard.reuse("c", "three", Reply(model="k"))
        for value in ("first", "second"):
            guard.note("name", value)
        later = ledger("second")
        assert [(call.item, call.ok) for call in later.calls()] == [("a", True), ("b", False)]
        assert [call.item for call in later.calls("b")] == ["b"]
        asked = [("a", "one"), ("a", "two"), ("b", "two"), ("c", "three")]
        assert [later.recall(*each) for each in asked] == [reply, None, None, Reply(model="k")]
        origin = later.provenance()
        assert (origin.models, origin.stated, origin.cached) == (["k", "m"], True, 1)
        assert (later.noted("name"), later.noted("other")) == ("first", None)

    def test_a_ledger_that_cannot_be_written_stops_the_next_request(self, ledger, tmp_path):
        guard = ledger()
        reservation = guard.reserve("request", Call(), 0)
        with closing(sqlite3.connect(tmp_path / "a/b/ledger")) as other:
            other.execute("DROP TABLE calls")
        guard.settle(reservation, Call(), None)
        with pytest.raises(StopError, match="cannot record requests") as stop:
            guard.check(0)
        assert stop.value.kind == "storage"

    def test_a_broken_ledger_does_not_hide_the_cause_of_a_stop(self, server, connect, tmp_path):
        def refuse(request):
            with closing(sqlite3.connect(tmp_path / "ledger")) as other:
                other.executescript("DROP TABLE sittings; DROP TABLE notes")
            return 401

        server.script = [refuse]
        guard = connect.ledger(tmp_path / "ledger")
        with pytest.raises(StopError, match="check the key"):
            connect(spend=guard).ask({}, YES_NO, item="a")
        guard.note("name", "value")

    def test_a_process_waits_while_another_creates_the_ledger(self, ledger, tmp_path):
        (tmp_path / "a/b").mkdir(parents=True)
        with ThreadPoolExecutor() as pool:
            with closing(sqlite3.connect(tmp_path / "a/b/ledger")) as other:
                other.execute("BEGIN IMMEDIATE")
                opening = pool.submit(ledger)
                time.sleep(0.2)
            assert stop_of(opening.result(30)) is None

    def test_a_newer_or_damaged_ledger_is_refused(self, ledger, tmp_path):
        ledger().close()
        with closing(sqlite3.connect(tmp_path / "a/b/ledger")) as other:
            other.execute("PRAGMA user_version = 2")
        with pytest.raises(InputError, match="newer version"):
            ledger()
        (tmp_path / "junk").write_text("junk" * 100)
        with pytest.raises(InputError, match="cannot open the ledger"):
            _spend.SpendGuard(tmp_path / "junk", "first", None, 0)

    @pytest.mark.parametrize("provider", ["typesafe", "chat", "openai", "anthropic"])
    def test_the_dearest_replies_at_once_cannot_pass_the_cap(self, server, connect, provider):
        def dearest(request):
            limit = request.json.get("max_tokens") or request.json.get("max_completion_tokens", 1)
            return answer(
                request, usage={"input_tokens": len(request.body), "output_tokens": limit}
            )

        server.default, server.delay = dearest, 0.01
        cap = 0.4 if provider in ("openai", "anthropic") else 0.004
        guard = connect.ledger(max_usd=cap)
        client = connect(provider, price="1,5", spend=guard)

        def ask(item):
            with suppress(StopError):
                client.ask({"text": "x" * 200}, YES_NO, item=str(item))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(ask, range(40)))
        assert cap / 2 < sum(call.cost_usd for call in guard.calls()) <= cap
        assert stop_of(guard) == "spend_cap"


def spaced(lock=None, url="http://127.0.0.1:1", **spacing):
    return RateGuard(replace(resolve_route("systemone", base_url=url), **spacing), lock)


def go(guard, clock, *, connecting=0, answering=0):
    """When the request went out."""
    with guard.turn(lambda: None) as sent:
        clock.slept += connecting
        sent()
        at = clock.slept
        clock.slept += answering
    return round(at, 1)


def giving_up(after):
    checks = iter(range(after))

    def check():
        if next(checks, None) is None:
            raise StopError("interrupted", "gave up")

    return check


class TestSpacing:
    def test_the_interval_runs_from_when_the_server_got_the_last_request(self, clock):
        times = [go(spaced(min_interval=20), clock, connecting=1, answering=7) for _ in range(3)]
        assert times == [1, 22, 43]

    @pytest.mark.parametrize(("answering", "second"), [(1, 20), (9, 24)])
    def test_the_cooldown_runs_from_the_last_reply(self, clock, answering, second):
        guard = spaced(min_interval=20, cooldown=15)
        assert [go(guard, clock, answering=answering) for _ in range(2)] == [0, second]

    def test_a_request_that_never_got_out_counts_too(self, clock):
        with spaced(min_interval=20).turn(lambda: None):
            pass
        assert go(spaced(min_interval=20), clock) == 20

    def test_each_server_or_lock_file_has_its_own_spacing(self, clock, tmp_path):
        places = [
            {},
            {"url": "http://Other"},
            {"lock": tmp_path / "a/b/lock"},
            {"url": "http://other/x"},
        ]
        assert [go(spaced(min_interval=5, **place), clock) for place in places] == [0, 0, 0, 5]
        programs = [
            resolve_route(name, min_interval=5, price="0,0") for name in ("claude-cli", "codex-cli")
        ]
        assert [go(RateGuard(route), clock) for route in programs] == [5, 5]

    @pytest.mark.parametrize("interval", [0, 1])
    def test_the_longest_pause_that_a_server_asked_for_holds_everyone(self, clock, interval):
        for seconds in (3, 90, 10):
            spaced().hold(seconds)
        assert go(spaced(min_interval=interval), clock) == 90

    def test_a_clock_that_was_set_back_holds_nobody(self, clock):
        clock.slept = 3_600
        go(spaced(min_interval=20), clock)
        clock.slept = 0
        assert go(spaced(min_interval=20), clock) == 0

    @pytest.mark.parametrize("guard", ["the same", "another"])
    @pytest.mark.parametrize("cooldown", [0, 1])
    def test_only_a_cooldown_keeps_others_out_until_the_reply(self, clock, guard, cooldown):
        first = spaced(min_interval=0.1, cooldown=cooldown)
        got_in = threading.Event()
        with first.turn(lambda: None) as sent:
            sent()
            clock.slept += 0.5  # so that only the lock can be in the way
            second = first if guard == "the same" else spaced(min_interval=0.1)
            with suppress(StopError), second.turn(giving_up(after=2)):
                got_in.set()
        assert got_in.is_set() is not bool(cooldown)
        assert go(second, clock) < 2

    def test_a_stop_ends_the_wait(self, clock):
        go(spaced(min_interval=20), clock)
        with pytest.raises(StopError), spaced(min_interval=20).turn(giving_up(after=3)):
            pass
        assert clock.slept < 1

    def test_a_lock_that_cannot_be_used_is_named(self, tmp_path, clock):
        (tmp_path / "file").touch()
        with pytest.raises(InputError, match=r"file/lock: cannot use.*--pv-lock"):
            spaced(tmp_path / "file/lock", min_interval=1)
        spaced(tmp_path / "file/lock").hold(5)
        (tmp_path / "lock.started").mkdir()
        os.utime(tmp_path / "lock.started", (0, 0))
        with pytest.raises(StopError, match="cannot use") as stop:
            go(spaced(tmp_path / "lock", min_interval=1), clock)
        assert stop.value.kind == "storage"

    def test_a_lock_that_breaks_during_a_pass_stops_it(self, tmp_path, clock):
        guard = spaced(tmp_path / "folder/lock", min_interval=1)
        shutil.rmtree(tmp_path / "folder")
        (tmp_path / "folder").touch()
        with pytest.raises(StopError, match="folder/lock: cannot use") as stop:
            go(guard, clock)
        assert stop.value.kind == "storage"


class TestKeys:
    @pytest.mark.parametrize("saved", [KEY, f"\ufeff{KEY}\r\n", f"\n  {KEY}\n\n"])
    def test_a_key_file_as_people_save_it_beats_the_variable(self, tmp_path, monkeypatch, saved):
        monkeypatch.setenv("TYPESAFE_API_KEY", " other\n")
        (tmp_path / "key").write_text(saved, encoding="utf-8")
        route = resolve_route("typesafe")
        assert load_key(route, tmp_path / "key").headers("Authorization") == {
            "Authorization": f"Bearer {KEY}"
        }
        assert load_key(route, None).headers("x-api-key") == {"x-api-key": "other"}

    @pytest.mark.parametrize(
        "saved",
        [
            b"",
            f"KEY = {KEY}".encode(),
            f"{KEY}\nmore".encode(),
            f"{KEY}é".encode(),
            KEY.encode() * 400,
        ],
        ids=len,
    )
    def test_a_file_with_more_or_less_than_a_key_is_refused(self, tmp_path, saved):
        (tmp_path / "key").write_bytes(saved)
        with pytest.raises(InputError, match="/key must hold the key alone") as refusal:
            load_key(resolve_route("typesafe"), tmp_path / "key")
        assert KEY not in str(refusal.value)

    def test_a_key_given_in_place_of_its_file_is_not_repeated(self, tmp_path):
        with pytest.raises(InputError, match="check its path") as refusal:
            load_key(resolve_route("typesafe"), tmp_path / KEY)
        assert KEY not in "".join(traceback.format_exception(refusal.value))

    @pytest.mark.parametrize("provider", ["typesafe", "openai", "anthropic"])
    def test_a_missing_key_names_its_variable(self, provider):
        with pytest.raises(InputError, match=f"set {provider.upper()}_API_KEY"):
            load_key(resolve_route(provider, price="1,1"), None)

    @pytest.mark.parametrize("provider", ["mock", "zen", "chat", "openai", "anthropic"])
    def test_some_routes_need_no_key(self, provider):
        key = load_key(resolve_route(provider, base_url="http://127.0.0.1:1", price="0,0"), None)
        assert not key and key.headers("Authorization") == {}

    def test_a_program_needs_only_itself(self, programs, monkeypatch, tmp_path):
        route = resolve_route("codex-cli", price="0,0")
        assert not load_key(route, tmp_path / "unread")
        monkeypatch.setenv("CODEX_API_KEY", KEY)
        assert repr(load_key(route, None)) == "[key]" and mask(KEY) == "$CODEX_API_KEY"

    def test_a_stand_in_key_takes_no_word_out_of_a_prompt(self):
        ApiKey("anything")
        assert mask("return anything") == "return anything"

    @pytest.mark.parametrize("provider", ["typesafe", "openai", "anthropic"])
    def test_a_server_that_repeats_the_key_gets_it_nowhere(
        self, server, connect, caplog, tmp_path, provider
    ):
        caplog.set_level(logging.DEBUG)
        guard = connect.ledger(tmp_path / "ledger")
        client = connect(provider, spend=guard)
        refusal = Send(401, {"error": f"bad key {KEY}"}, {"X-Key": KEY}, reason=KEY)
        server.script = [lambda request: answer(request, model=KEY), refusal]
        seen = [client.ask({}, YES_NO, item="a")]
        with pytest.raises(StopError, match="bad key") as stop:
            client.ask({}, YES_NO, item="b")
        frames = traceback.TracebackException.from_exception(stop.value, capture_locals=True)
        seen += [stop.value, frames.stack.format()[1:], caplog.text]
        seen += [path.read_bytes() for path in tmp_path.glob("ledger*")]
        assert KEY[-10:] not in str(seen)

    def test_written_text_loses_the_key_and_nothing_else(self, server, connect):
        server.script = [lambda request: written(request, f"{KEY} 0123456789")]
        assert connect("chat").complete([Message("user", "x")], item="a") == "[key] 0123456789"
