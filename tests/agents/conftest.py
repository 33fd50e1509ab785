"""These tests start the real agent programs, so they run only in scripts/test-agents' sandbox."""

import os
import socket

import pytest

collect_ignore_glob = [] if os.environ.get("PATCHVERDICT_AGENTS_ISOLATED") else ["test_*.py"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty one for each test."""
    assert os.environ.get("PATCHVERDICT_AGENTS_ISOLATED"), "run these with scripts/test-agents"
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def model():
    from tests.agents.model import Model

    with Model() as running:
        yield running
