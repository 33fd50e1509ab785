"""What every sandbox promises, tried on files, servers and processes that the test makes."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from pytest_patchverdict._files import MIB
from pytest_patchverdict._secrets import mask
from pytest_patchverdict.proof.sandboxes import TIMED_OUT, Access, Ended, Limits, _sandbox
from tests.proof.sandboxes.conftest import CONFINED, EVERY
from tests.proof.sandboxes.engine import podman

every = pytest.mark.parametrize("name", EVERY)
confined = pytest.mark.parametrize("name", CONFINED)


def unique_seconds():
    return f"90.{uuid.uuid4().int % 10**9}"


def holding(word):
    """The live processes with that word in their command lines."""
    processes = psutil.process_iter(["cmdline"])
    return [each for each in processes if word in " ".join(each.info["cmdline"] or ())]


def eventually(condition):
    end = time.monotonic() + 30
    while not condition() and time.monotonic() < end:
        time.sleep(0.1)
    return condition()


def files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n")
    return " ".join(str(folder / name) for name in names)


@every
def test_a_command_runs_in_the_copy_with_its_words_output_and_signals(opened, name):
    run = opened(name)
    (run.copy / "a b").mkdir()
    script = 'pwd; printf "%s\\n" "$1" >&2; touch made ~/made "$TMPDIR/made"; cat; kill -INT $$'
    odd = "it's $HOME `é`\n*"
    words = ["sh", "-c", script, "sh", odd]
    ended = run.sandbox.run(words, folder="a b", access=Access(), seconds=30)
    assert ended == Ended(130, f"{run.sandbox.copy}/a b\n{odd}\n")
    made = {path.relative_to(run.work).as_posix() for path in run.work.rglob("made")}
    assert made == {"copy/a b/made", "home/made", "tmp/made"}
    assert sorted(path.name for path in run.work.iterdir()) == ["copy", "home", "tmp"]


@every
def test_only_the_variables_asked_for_are_passed_and_never_as_words(opened, name, monkeypatch):
    token = f"tok-{uuid.uuid4().hex}"
    monkeypatch.setenv("GIVEN", token)
    monkeypatch.setenv("OTHER_KEY", "not-given")
    monkeypatch.setenv("https_proxy", "not-given")
    run = opened(name, env=("GIVEN", "ODD=a 'b' $c"))
    script = 'echo "$GIVEN $ODD $TOOL"; env; cat /proc/[0-9]*/cmdline ../run-*/script'
    output = run(script, access=Access(variables={"TOOL": "t", "ODD": "loses"})).output
    first, rest = output.split("\n", 1)
    assert first == f"{token} a 'b' $c t"
    assert "not-given" not in rest
    assert rest.count(token) == 1  # from env
    assert token not in mask(output)


@pytest.mark.parametrize("name", ["bwrap", "podman"])
def test_a_toolchain_is_first_on_the_path(opened, name, tmp_path):
    tool = tmp_path / "tools" / "ls"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\necho ours\n")
    tool.chmod(0o755)
    assert opened(name)("ls", access=Access([tool.parent], [tool.parent])).output == "ours\n"


@every
def test_no_process_outlives_a_run_that_ends_or_times_out(opened, name):
    run, seconds = opened(name), unique_seconds()
    script = f"sleep {seconds} & (setsid sh -c 'touch up; exec sleep {seconds}' &)"
    script += "; until [ -e up ]; do sleep 0.01; done; rm up; echo begun"
    assert run(script) == Ended(0, "begun\n")
    assert not holding(seconds)
    assert run(f"{script}; sleep 60", seconds=1) == Ended(137, "begun\n", TIMED_OUT)
    assert not holding(seconds)


@every
def test_nothing_is_left_when_we_are_killed(request, name, tmp_path):
    image = request.getfixturevalue("image") if name == "podman" else None
    seconds = unique_seconds()
    program = f"""
from pathlib import Path
from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof.sandboxes import Access, open_sandbox
sandbox = open_sandbox(Settings(sandbox={name!r}), Path("work"), hidden=[], image={image!r})
sandbox.run(["sleep", {seconds!r}], folder="", access=Access(), seconds=90)
"""
    with subprocess.Popen([sys.executable, "-"], stdin=subprocess.PIPE, cwd=tmp_path) as ours:
        ours.stdin.write(program.encode())
        ours.stdin.close()
        began = eventually(lambda: holding(seconds))
        ours.kill()
    assert began
    assert eventually(lambda: not holding(seconds) and not holding(str(tmp_path / "work")))
    assert not image or eventually(lambda: not podman("ps", "--all", "--quiet"))


LIMITS = {
    _sandbox.TOO_MUCH_OUTPUT: "head -c {}0000 /dev/zero; sleep $wait",
    _sandbox.TOO_LARGE_A_FILE: "head -c {}00000 /dev/zero >big",
    _sandbox.TOO_MUCH_MEMORY: "bash -c 'dd if=/dev/zero bs={}M count=1 2>&- > >(sleep $wait)'",
    _sandbox.TOO_MANY_PROCESSES: "until [ $((n += 1)) = $(({} * 3)) ]; do sleep $wait & done; wait",
}


@pytest.mark.parametrize("name", [*CONFINED, "none"])
def test_each_limit_stops_what_passes_it_and_nothing_else(opened, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limits = Limits(memory=80 * MIB, processes=30, output=MIB // 2, file_size=4 * MIB)
    run = opened(name, limits=limits)
    for limit, script in LIMITS.items():
        ended = run("export wait=20; " + script.format(100))
        assert ended.limit == limit and ended.status
        assert len(ended.output) <= limits.output
    modest = run("export wait=0.2; " + "; ".join(script.format(1) for script in LIMITS.values()))
    assert (modest.status, modest.limit, len(modest.output)) == (0, None, 10_000)
    assert not [path for path in tmp_path.iterdir() if path.is_file()]


def test_memory_that_processes_share_is_counted_once(opened):
    program = "import os, time; data = b'a' * (30 << 20); os.fork(); os.fork(); time.sleep(0.8)"
    run = opened("bwrap", limits=Limits(memory=100 * MIB))
    access = Access([Path(sys.prefix), Path(sys.base_prefix)])
    assert run(f'{sys.executable} -S -c "{program}"', access=access) == Ended(0, "")


@pytest.mark.parametrize("name", [*CONFINED, "none"])
def test_a_server_outside_is_out_of_reach_and_the_refusal_is_counted(opened, name, listener):
    run = opened(name)
    ended = run(f"socat -u /dev/null TCP:127.0.0.1:{listener}")
    assert (ended.status, ended.refused) == ((0, 0) if name == "none" else (1, 1))
    # A device that is up has a route. Some kernels put idle tunnel devices in every namespace.
    routes = run("tail -qn +2 /proc/net/route; grep -sv ' lo$' /proc/net/ipv6_route; true")
    assert name == "none" or routes == Ended(0, "")


def test_a_refusal_is_counted_when_the_command_then_hangs(opened, listener):
    ended = opened("bwrap")(f"echo a | socat -u - UDP:127.0.0.1:{listener}; sleep 60", seconds=1.5)
    assert (ended.limit, ended.refused) == (TIMED_OUT, 1)


@confined
def test_no_mount_shows_a_checkout_or_home_but_one_inside_them_is_shown(
    opened, name, tmp_path, monkeypatch
):
    top = tmp_path / 'a,"top"' if name != "srt" else tmp_path / "top"
    shown = ["data", "repo/.venv/tool", "home/.cargo/tool"]
    unseen = ["repo/code", "home/key", "home/.cargo/repo/code", "repo/.venv/../code"]
    files(top, *shown, *unseen)
    files(tmp_path, "unmounted")
    (tmp_path / "alias").symlink_to(top / "repo")
    monkeypatch.setenv("HOME", str(top / "home"))
    mounts = (top, top / "repo", tmp_path / "alias", top / "home", top / "home/.cargo")
    run = opened(name, hidden=[top / "repo", top / "home/.cargo/repo"], mount=mounts)
    paths = [top / each for each in shown + unseen]
    paths += [tmp_path / "alias/code", tmp_path / "unmounted"]
    words = ["sh", "-c", 'cat "$@" 2>/dev/null', "sh", *map(str, paths)]
    ended = run.sandbox.run(words, folder="", access=Access([top / "repo/.venv"]), seconds=30)
    assert ended.output.split() == shown


@confined
def test_nothing_outside_the_work_folder_is_changed(opened, name, tmp_path):
    paths = files(tmp_path, "mounted/file", "other/file")
    run = opened(name, mount=(tmp_path / "mounted",))
    script = f"for path in {paths}; do echo new >$path; touch $path.new; done 2>/dev/null"
    script += f"; [ -w /bin/sh ] && echo writable; cat {tmp_path}/mounted/file"
    assert run(script).output == "mounted/file\n"
    assert (tmp_path / "other/file").read_text() == "other/file\n"
    assert not list(tmp_path.glob("[mo]*/*.new"))


@every
def test_a_link_in_place_of_the_copy_does_not_stay(opened, name, tmp_path):
    files(tmp_path, "outside/file")
    run = opened(name)
    run(f"cd {run.sandbox.inside}; rm -rf copy; ln -s {tmp_path}/outside copy")
    assert run.copy.is_dir() and not run.copy.is_symlink()
    assert os.listdir(tmp_path / "outside") == ["file"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["bwrap", "podman"])
def test_every_copy_has_the_same_path_and_may_be_made_again(opened, name):
    run = opened(name)
    assert run("pwd; touch old").output == "/patchverdict/copy\n"
    assert run.sandbox.inside == Path("/patchverdict")
    shutil.rmtree(run.copy)
    files(run.copy, "new")
    assert run("ls").output == "new\n"
