import os
import shutil
import socket
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof.sandboxes import Access, Limits, open_sandbox
from tests.proof.sandboxes.engine import configure, make_image, podman

CONFINED = ["bwrap", "srt", "podman"]
EVERY = [*CONFINED, "none", "env WRAPPED={dir}"]


class Opened:
    """A sandbox that runs lines of shell."""

    def __init__(self, sandbox, work):
        self.sandbox, self.work, self.copy = sandbox, work, work / "copy"

    def __call__(self, script, *, folder="", access=None, seconds=30, **more):
        words, access = ["sh", "-c", script], access or Access()
        return self.sandbox.run(words, folder=folder, access=access, seconds=seconds, **more)


@pytest.fixture(scope="session")
def engine():
    folder = Path(tempfile.mkdtemp())  # Podman refuses a path as long as pytest's
    with pytest.MonkeyPatch.context() as patch:
        for name, value in configure(folder).items():
            patch.setenv(name, value)
        yield folder
        podman("rmi", "--all", "--force")
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def image(engine):
    return make_image("localhost/plain", engine / "plain", "ENV PATH=/bin")


@pytest.fixture(autouse=True)
def srt_on_path(monkeypatch):
    programs = Path(__file__).with_name("node_modules") / ".bin"
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def opened(request, tmp_path):
    with ExitStack() as stack:

        def make(name, *, hidden=(), limits=None, image=None, **settings):
            if name in ("podman", "docker"):
                image = image or request.getfixturevalue("image")
            work = Path(tempfile.mkdtemp(dir=tmp_path))
            (work / "copy").mkdir()
            chosen, limits = Settings(sandbox=name, **settings), limits or Limits()
            sandbox = open_sandbox(chosen, work, hidden=hidden, image=image, limits=limits)
            return Opened(stack.enter_context(closing(sandbox)), work)

        yield make


@pytest.fixture
def listener():
    """The port of a server of ours, outside the sandbox."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
