import os
import subprocess
import sys

import pytest

from tests.results.saved import save, separable

COMMAND = "import sys; from pytest_patchverdict.cli._main import main; sys.exit(main())"


@pytest.fixture
def unread():
    """A pipe whose reader has left, as `head` does."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run(folder, *words, **streams):
    return subprocess.run([sys.executable, "-c", COMMAND, *words], cwd=folder, **streams)


def test_a_reader_that_leaves_is_no_error(tmp_path, unread):
    words = "calibrate", save(tmp_path, separable(20)), "-o", "c.json"
    done = run(tmp_path, *words, stdout=unread, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "c.json").exists()


def test_a_gate_keeps_its_status_when_nobody_reads(tmp_path, unread):
    (tmp_path / "issue.md").write_text("It crashes.")
    (tmp_path / "empty.diff").write_text("")
    words = "check", "--issue=issue.md", "--patch=empty.diff", "--fail-on=reject"
    assert run(tmp_path, *words, stdout=unread, stderr=unread).returncode == 1
