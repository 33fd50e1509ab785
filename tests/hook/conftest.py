import io
import json
import sys

import pytest

from pytest_patchverdict.cli._main import main
from tests.hook.agents import Claude
from tests.hook.shop import SOURCE, TEST, TESTS
from tests.making import BUGGY, repository


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Installing for Codex or Gemini CLI writes to the user's settings."""
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "home/.codex"))
    monkeypatch.delenv("CLAUDE_CODE_ENTRYPOINT", raising=False)
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path, monkeypatch):
    files = {SOURCE: BUGGY, "shop/__init__.py": "", TESTS: TEST, "README.md": "A shop.\n"}
    repository(tmp_path / "shop", files)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return tmp_path / "shop"


@pytest.fixture
def hook(monkeypatch, capsysbinary):
    def call(payload, *options):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert main(["hook", *options]) == 0
        return json.loads(capsysbinary.readouterr().out or "{}")

    return call


@pytest.fixture
def agent(project):
    return Claude(project, project.parent / "session.jsonl")


@pytest.fixture(params=["snapshot", "transcript"])
def ask(request, agent, hook):
    """Starts a task, with and without the hook that notes how the files stand."""

    def start(*prompt):
        payload = agent.ask(*prompt)
        if request.param == "snapshot":
            assert hook(payload) == {}

    return start
