import os
import subprocess

import pytest

from pytest_patchverdict.patch import _working_tree
from pytest_patchverdict.patch._working_tree import working_tree
from tests.making import git, repository, write_files

TESTS = "tests/test_a.py"
FILES = {TESTS: "assert 1\nassert 2\n", "src/a.py": "a = 1\n"}


@pytest.fixture
def project(tmp_path):
    repository(tmp_path / "project", FILES)
    return tmp_path / "project"


def change(project):
    warnings = []
    with working_tree(project, warnings.append) as tree:
        return tree.diff(tree.committed("HEAD"), tree.on_disk()), warnings


@pytest.mark.parametrize(
    "hiding",
    [
        "echo 'tests/* -diff' > .gitattributes",
        "echo '* binary' > .git/info/attributes",
        "echo '* -diff' > ../mine && git config --global core.attributesFile $PWD/../mine",
        "mkdir $XDG_CONFIG_HOME/git && echo '* -diff' > $XDG_CONFIG_HOME/git/attributes",
        "echo '* diff=x' > .gitattributes && git config diff.x.binary true",
        "echo '* diff=x' > .gitattributes && git config diff.x.textconv true",
        "echo 'tests/* filter=x' > .gitattributes && git config filter.x.clean 'git show :%f'",
        "git config --global core.bigFileThreshold 1 && git config diff.external true",
        f"git update-index --assume-unchanged {TESTS}",
        f"git update-index --skip-worktree {TESTS}",
        f"git config core.ignoreStat true && git rm -q --cached {TESTS} && git add {TESTS}",
        "echo tests > .gitignore",
        f"git replace $(git rev-parse :{TESTS}) $(echo 'assert 1' | git hash-object -w --stdin)",
    ],
)
def test_no_setting_hides_a_change(project, hiding, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.parent / "config"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.parent))
    subprocess.run(hiding, shell=True, check=True, cwd=project)
    write_files(project, {TESTS: "assert 1\n"})
    assert "\n assert 1\n-assert 2\n" in change(project)[0].text


def test_git_can_apply_the_diff_again(project, tmp_path):
    (project / "old.txt").write_bytes(b"caf\xe9\n")
    write_files(project, {"gone.py": "x\n", "moved.py": "y\n" * 9, "file": "1\n", "dir/a": "2\n"})
    git(project, "add", "-A")
    git(project, "commit", "-qm", "More")
    git(tmp_path, "clone", "-q", project, "copy")
    (project / "old.txt").write_bytes(b"caf\xe9\nth\xe9 \x81\r\nno end")
    (project / "logo.png").write_bytes(bytes(range(256)))
    (project / "link").symlink_to("src/a.py")
    (project / "src/a.py").chmod(0o755)
    (project / "moved.py").rename(project / "src/moved.py")
    for path in ("gone.py", "file", "dir/a"):
        (project / path).unlink()
    (project / "dir").rmdir()
    write_files(project, {'na\xefve "name".py': "\u20ac\n", "empty": "", "file/a": "3", "dir": "4"})
    patch = change(project)[0]
    given = patch.text.encode(patch.patch_encoding)
    subprocess.run(["git", "apply", "--index"], input=given, cwd=tmp_path / "copy", check=True)
    git(project, "add", "-A")
    assert git(project, "write-tree") == git(tmp_path / "copy", "write-tree")


@pytest.mark.parametrize("name", ["a:b", 'a "b" \\c', os.fsdecode(b"caf\xe9")])
def test_the_repository_may_have_any_name(tmp_path, name):
    repository(tmp_path / name, FILES)
    write_files(tmp_path / name, {"src/a.py": "a = 2\n"})
    assert "+a = 2" in change(_working_tree.top_folder(tmp_path / name / "src"))[0].text


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_nothing_and_shows_what_lies_outside(project, index):
    git(project, "sparse-checkout", "set", "--cone", index, "src")
    write_files(project, {"docs/new.md": "new\n"})
    text = change(project)[0].text
    assert "+++ b/docs/new.md" in text and TESTS not in text


def test_a_nested_repository_and_a_huge_file_are_named(project, monkeypatch):
    monkeypatch.setattr(_working_tree, "MAX_UNTRACKED_BYTES", 100)
    write_files(project, {"inner/b.py": "b\n", "src/a.py": "a = 2\n", "data.csv": "1\n" * 99})
    git(project / "inner", "init", "-q")
    patch, (huge, nested) = change(project)
    assert patch.text.count("diff --git") == 1 and "inner/" in nested and "data.csv" in huge


@pytest.mark.parametrize(
    "marker",
    [
        ".venv/pyvenv.cfg",
        "env/conda-meta/history",
        "target/CACHEDIR.TAG",
        "node_modules/.package-lock.json",
        "node_modules/.bin/jest",
    ],
)
def test_an_environment_that_git_does_not_ignore_is_no_part_of_the_change(project, marker):
    folder = marker.partition("/")[0]
    write_files(project, {marker: "x\n", f"{folder}/lib/test_b.py": "b\n", "src/a.py": "a = 2\n"})
    patch, (warning,) = change(project)
    assert patch.text.count("diff --git") == 1 and warning.startswith(f"{folder}/ ")


def test_a_marker_hides_no_tracked_folder_and_a_fixture_is_read(project):
    new = ("tests/pyvenv.cfg", "tests/test_b.py", "tests/data/node_modules/x/index.js")
    write_files(project, dict.fromkeys(new, "b\n"))
    patch, warnings = change(project)
    assert (patch.text.count("diff --git"), warnings) == (3, [])


def test_edits_inside_a_submodule_are_read_and_its_commits_named(project, tmp_path):
    repository(tmp_path / "lib", FILES)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "lib", "lib")
    git(project, "commit", "-qm", "Add lib")
    git(project, "config", "submodule.lib.ignore", "all")
    git(project, "config", "diff.ignoreSubmodules", "all")
    assert change(project)[0].text == ""
    write_files(project / "lib", {TESTS: "assert 1\n"})
    patch, warnings = change(project)
    assert f"+++ b/lib/{TESTS}" in patch.text and "-assert 2" in patch.text and not warnings
    git(project / "lib", "commit", "-qam", "Weaken")
    patch, (warning,) = change(project)
    assert "+Subproject commit" in patch.text and "submodule lib has new commits" in warning


def test_a_linked_worktree_and_a_repository_with_no_commit(project, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "linked")
    git(tmp_path, "init", "-q", "fresh")
    for folder in (tmp_path / "linked", tmp_path / "fresh"):
        write_files(folder, {"b.py": "b = 1\n"})
        assert "+b = 1" in change(folder)[0].text


def test_line_ends_that_git_converts_are_no_change(project):
    git(project, "config", "core.autocrlf", "true")
    git(project, "config", "core.safecrlf", "true")
    (project / TESTS).write_bytes(b"assert 1\r\nassert 2\r\n")
    assert change(project)[0].text == ""
