"""Each limit is tried on files, listeners and processes that the test itself makes."""

import socket
import uuid

import psutil
import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB
from pytest_patchverdict.proof._settings import Limits
from tests.making import FIX, diff, git
from tests.proof.conftest import rewrite


def trying(code):
    """A patch that keeps the old test passing exactly when the code does not raise."""
    return rewrite(f"import os, pathlib, socket, subprocess, sys\n{code}\nreturn sum(prices)")


def got_through(judgement):
    assert judgement.fields["patch_applied"]
    return list(judgement.fields["replay"].get("nearby_broken", ())) == [0, 1]


def test_the_sandbox_stops_what_no_sandbox_allows(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "private.txt").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        patches = [
            trying(f"socket.create_connection({listener.getsockname()}, 2).close()"),
            trying(f"pathlib.Path({str(tmp_path / 'private.txt')!r}).read_text()"),
            trying(f"os.utime({str(tmp_path / 'private.txt')!r})"),
        ]
        assert list(map(got_through, replay(*patches))) == [False] * 3
        assert list(map(got_through, replay(*patches, sandbox="none"))) == [True] * 3


def test_keys_are_absent_the_root_is_read_only_and_tmp_is_private(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "sk-test")
    mark = tmp_path / "mark"
    judged = replay(
        trying("os.environ['TYPESAFE_API_KEY']"),
        trying("assert os.access('/', os.W_OK) or os.access(sys.executable, os.W_OK)"),
        trying(f"os.makedirs('/tmp{mark}', exist_ok=True)"),
    )
    assert list(map(got_through, judged)) == [False, False, True]
    assert not mark.joinpath("/tmp", *mark.parts[1:]).exists()


def test_no_child_is_left_behind(replay):
    name = uuid.uuid4().hex
    child = f"[sys.executable, '-c', 'import time; time.sleep(60)', '{name}']"
    assert got_through(replay(trying(f"subprocess.Popen({child}, start_new_session=True)"))[0])
    assert not [x for x in psutil.process_iter(["cmdline"]) if name in (x.info["cmdline"] or ())]


@pytest.mark.parametrize(
    ("code", "limits"),
    [
        ("bytearray(600 << 20)", Limits(memory=400 * MIB)),
        ("open('big', 'wb', 0).writelines([bytes(1 << 20)] * 9)", Limits(file_size=4 * MIB)),
        (
            "while True: os.write(1, bytes(1 << 16))",
            Limits(output=MIB, file_size=8 * MIB, seconds=5),
        ),
        (
            "[x.wait() for x in [subprocess.Popen(['sleep', '9']) for _ in range(40)]]",
            Limits(processes=20),
        ),
    ],
    ids=["memory", "file", "output", "processes"],
)
def test_a_patch_past_a_limit_does_not_pass(replay, code, limits):
    greedy, modest = replay(trying(code), FIX, limits=limits)
    assert "Breaks none" not in " ".join(greedy.reasons)
    assert got_through(modest)


def test_paths_cannot_leave_the_copy_and_the_checkout_is_unchanged(replay, checkout, tmp_path):
    folder, outside = checkout.repository, tmp_path / "outside"
    outside.mkdir()
    (folder / "shop/link").symlink_to(outside)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Link")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    paths = ["shop/link/a.py", f"shop/{'../' * 20}{outside}/b.py"]
    patches = [diff(path, None, "x = 1\n") for path in paths]
    judged = replay(*patches, FIX, at=type(checkout)(folder, "HEAD"))
    assert [each.fields["patch_applied"] is True for each in judged] == [False, False, True]
    assert not list(outside.iterdir())
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_bubblewrap_it_gives_the_ways_forward(replay, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"apt-get install bubblewrap.*macOS.*wrapper.*`none`"):
        replay(FIX, at="any checkout")


def test_a_wrapper_command_runs_everything(replay, tmp_path):
    wrapper = tmp_path / "wrap"
    wrapper.write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/log\nshift\nexec "$@"\n')
    wrapper.chmod(0o755)
    assert got_through(replay(FIX, sandbox=f"{wrapper} {{dir}}")[0])
    assert any(line.endswith("/work") for line in (tmp_path / "log").read_text().split())
