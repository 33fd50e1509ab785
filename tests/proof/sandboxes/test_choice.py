"""The programs here are stand-ins, on a PATH that holds nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof.sandboxes import SandboxError, check_sandbox, uses_images


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts programs with these statuses on the PATH. Returns the file that lists their calls."""

    def make(**statuses):
        for name, status in statuses.items():
            script = f"#!/bin/sh\necho {name} >>{tmp_path}/calls\necho its words >&2\nexit {status}"
            (tmp_path / name).write_text(script)
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return tmp_path / "calls"

    return make


@pytest.mark.parametrize("name", [None, "bwrap", "srt", "none", "env A={dir}"])
def test_a_sandbox_that_works_passes(name):
    check_sandbox(Settings(sandbox=name))


@pytest.mark.parametrize(
    ("there", "settings", "cause"),
    [
        ({}, {}, "apt-get install bubblewrap.*sandbox-runtime"),
        ({"srt": 1}, {}, "its words\nsrt needs"),
        ({"bwrap": 1, "srt": 0}, {}, "its words.*\n.*user namespaces"),
        ({"bwrap": 0}, {"sandbox": "srt"}, "npm install"),
        ({"bwrap": 0}, {"image": "a"}, "Docker or Podman"),
        ({"docker": 1, "podman": 0}, {"sandbox": "docker"}, "its words"),
        ({"bwrap": 0}, {"sandbox": "bwrap", "image": "a"}, "image"),
        ({}, {"sandbox": "jail {dir}"}, "'jail'"),
        ({}, {"sandbox": ""}, "''"),
        ({}, {"sandbox": "a 'b"}, "quotation"),
        ({"bwrap": 0}, {"mount": (Path("no-such-folder"),)}, "no-such-folder"),
        ({"bwrap": 0}, {"mount": (Path("/tmp"),)}, "mount /tmp"),
        ({"bwrap": 0}, {"env": ("NOT_SET_HERE",)}, "NOT_SET_HERE"),
        ({"bwrap": 0}, {"env": ("a;b=1",)}, "NAME=VALUE"),
    ],
)
def test_what_cannot_be_had_is_bad_input_and_nothing_weaker_is_used(
    programs, there, settings, cause
):
    programs(**there)
    with pytest.raises(InputError, match=cause):
        check_sandbox(Settings(**settings))


@pytest.mark.parametrize(("status", "chosen"), [(0, "docker"), (1, "podman")])
def test_an_image_goes_to_the_engine_that_answers(programs, status, chosen):
    calls = programs(docker=status, podman=0, bwrap=0)
    check_sandbox(Settings(image="a"))
    assert calls.read_text().split()[-1] == chosen


def test_only_an_engine_uses_images():
    names = [None, "bwrap", "srt", "none", "jail {dir}", "docker", "podman"]
    assert [name for name in names if uses_images(Settings(sandbox=name))] == ["docker", "podman"]
    assert uses_images(Settings(image="a"))


@pytest.mark.parametrize("status", [0, 125])
def test_a_wrapper_that_never_runs_the_command_is_no_result(programs, opened, status):
    programs(jail=status)
    with pytest.raises(SandboxError, match="its words"):
        opened("jail")("true")


def test_a_wrapper_is_told_the_folder_and_keeps_the_users_variables(opened, tmp_path, monkeypatch):
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    run = opened("""sh -c 'echo "$0" >"$LOG"; exec "$@"' {dir}""")
    assert run('echo "[$LOG]"').output == "[]\n"
    assert (tmp_path / "log").read_text() == f"{run.work}\n"


def test_importing_the_sandboxes_loads_no_heavy_module():
    program = "import sys, pytest_patchverdict.proof.sandboxes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"psutil", "filelock"} & set(loaded)
