import itertools
import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from pytest_patchverdict.providers import (
    Choice,
    Client,
    RateGuard,
    Score,
    SpendGuard,
    YesNo,
    _rate,
    resolve_route,
)
from tests.loopback import Send

KEY = "sk-test-0123456789abcdef"
YES_NO = {"q": YesNo("Is it so?")}
ALL_KINDS = YES_NO | {
    "pick": Choice("Which?", {"a": "The first.", "b": "The second."}),
    "level": Score("How much?", ("Little.", "Some.", "Much.")),
}
NOW = {"Retry-After": "0"}


def error(status, message, **fields):
    return Send(status, {"error": {"message": message, **fields}})


@pytest.fixture
def connect(server, tmp_path):
    """Makes clients of the loopback server. They share one ledger unless given another."""
    (tmp_path / "key").write_text(KEY)

    def connect(
        provider="systemone", *, model=None, price=None, deadline=30, spend=None, **options
    ):
        batch = tmp_path / "batch" if provider == "batch" else None
        url = None if batch or provider.endswith("-cli") else server.url
        route = resolve_route(
            provider, model=model, base_url=url, min_interval=0, price=price, batch=batch
        )
        route = replace(route, deadline=deadline)
        client = Client(
            route, spend or connect.spend, RateGuard(route), key_file=tmp_path / "key", **options
        )
        return stack.enter_context(closing(client))

    def ledger(path=None, invocation="first", max_calls=None, max_usd=10.0):
        return stack.enter_context(closing(SpendGuard(path, invocation, max_calls, max_usd)))

    with ExitStack() as stack:
        connect.ledger, connect.spend = ledger, ledger()
        yield connect


@pytest.fixture
def ask(connect):
    """Asks about a new item each time, within one pass."""
    items = itertools.count()

    def ask(questions=YES_NO, provider="systemone", text="x", **options):
        return connect(provider, **options).ask({"text": text}, questions, item=str(next(items)))

    ask.spend = connect.spend
    return ask


class Clock:
    """Time as the rate guard sees it, which passes at once when it sleeps."""

    def __init__(self):
        self.slept = 0.0

    def time(self):
        return 2_000_000_000 + self.slept

    def monotonic(self):
        self.slept += 1e-6  # so that a wait of less than the clock's precision ends
        return self.time()

    def sleep(self, seconds):
        self.slept += max(seconds, 0.001)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(_rate, "time", Clock())
    return _rate.time


class Programs:
    """Stand-ins for `claude` and `codex`, on a PATH that holds nothing else."""

    def __init__(self, folder):
        self.folder = folder
        source = Path(__file__).with_name("stand_in.py").read_text()
        for name in ("claude", "codex"):
            (folder / name).write_text(f"#!{sys.executable} -IS\n{source}")
            (folder / name).chmod(0o755)

    def behave(self, *stdout, **more):
        lines = [line if isinstance(line, str) else json.dumps(line) for line in stdout]
        (self.folder / "behaviour").write_text(json.dumps({"stdout": "\n".join(lines), **more}))

    @property
    def runs(self):
        log = self.folder / "runs"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def programs(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("programs")
    monkeypatch.setenv("PATH", str(folder))
    return Programs(folder)


def claude_result(**fields):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
    models = {"claude-haiku-5-5": {"outputTokens": 90}, "claude-sonnet-5-5": {"outputTokens": 50}}
    result = {"type": "result", "subtype": "success", "is_error": False, "result": ""}
    return result | {"usage": usage, "modelUsage": models, "total_cost_usd": 0.004} | fields


def codex_events(text, *earlier):
    usage = {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 50}
    return [
        {"type": "turn.started"},
        *earlier,
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        {"type": "turn.completed", "usage": usage},
    ]
