import os
import select
import shutil
import socket

import pytest

from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof.sandboxes import Access, SandboxError, repository_in
from tests.making import git, repository
from tests.proof.sandboxes.engine import make_image, podman

PODMAN = Settings(sandbox="podman")


@pytest.fixture(scope="module")
def benchmark_image(engine):
    """Shaped like a benchmark's: a repository at /testbed, and an environment in .bashrc."""
    root = engine / "benchmark"
    repository(root / "testbed", {"code": "original\n", ".gitignore": "built\n"})
    git(root / "testbed", "config", "core.fsmonitor", "a-program")
    files = {
        "testbed/built": "built\n",
        "root/.bashrc": '[ -z "$PS1" ] && return\necho hello\nPATH=/opt/env:$PATH\n',
        "root/.m2/settings": "kept\n",
        "etc/profile": "PATH=/bin\n",
        "opt/env/tool": "#!/bin/sh\ncat /testbed/code ~/.m2/settings\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "opt/env/tool").chmod(0o755)
    return make_image("localhost/benchmark", root, "ENV PATH=/opt/go:/bin", "ENV MODE=image")


def test_the_repository_is_copied_once_with_its_build_products(benchmark_image, image, tmp_path):
    copy = repository_in(PODMAN, benchmark_image, tmp_path)
    assert (copy / "built").read_text() == "built\n"
    assert git(copy, "show", "HEAD:code").strip() == "original"
    assert "a-program" not in git(copy, "config", "--list")
    (copy / "mark").touch()
    assert (repository_in(PODMAN, benchmark_image, tmp_path) / "mark").exists()
    assert repository_in(PODMAN, image, tmp_path) is None


def test_the_copy_covers_the_repository_in_the_images_own_environment(opened, benchmark_image):
    run = opened("podman", image=benchmark_image)
    (run.copy / "code").write_text("patched\n")
    assert str(run.sandbox.copy) == "/testbed"
    lines = run('pwd; ls; tool; echo "$MODE $PATH"').output.splitlines()
    assert lines[:4] == ["/testbed", "code", "patched", "kept"]
    assert lines[4].startswith("image /opt/env:") and lines[4].endswith(":/opt/go:/bin")


def test_one_container_serves_every_run_and_leaves_the_files_to_the_user(opened, tmp_path):
    run = opened("podman")
    run("mkdir theirs; touch theirs/file; chown -R 999:999 theirs")
    first = podman("ps", "--quiet")
    assert run("sleep 9", seconds=0.1).limit and run("true").status == 0
    assert len(first.split()) == 1 and podman("ps", "--quiet") == first
    assert (run.copy / "theirs/file").stat().st_uid == os.getuid()
    run.sandbox.close()
    assert not podman("ps", "--all", "--quiet")


def test_a_mount_is_still_there_after_the_temporary_folder_is_emptied(opened, tmp_path):
    (tmp_path / "data").write_text("here")
    run, access = opened("podman"), Access([tmp_path / "data"])
    for _ in range(2):
        assert run(f"cat {tmp_path}/data", access=access).output == "here"
        for entry in (run.work / "tmp").iterdir():
            shutil.rmtree(entry)


def test_a_missing_image_is_an_error_and_its_registry_is_not_asked(opened, engine, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as registry:
        name = f"127.0.0.1:{registry.getsockname()[1]}/missing"
        with pytest.raises(SandboxError, match=name):
            opened("podman", image=name)
        with pytest.raises(SandboxError, match=name):
            repository_in(PODMAN, name, tmp_path)
        assert not select.select([registry], [], [], 0)[0]
