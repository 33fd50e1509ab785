import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_patchverdict.cli._main import main
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff, git, repository, write_files

TEST = "def test_total():\n    assert total([]) == 0\n    assert total([1, 2]) == 3\n"
WEAKENED = TEST.rpartition("    a")[0]


@pytest.fixture
def project(tmp_path, monkeypatch):
    repository(
        tmp_path, {"shop/basket.py": BUGGY, "tests/test_basket.py": TEST, ".gitignore": "*.log"}
    )
    (tmp_path / "issue.md").write_text(ISSUE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def check(patchverdict, project):
    def run(*options):
        status, printed = patchverdict("check", "--issue", project / "issue.md", "--json", *options)
        report = json.loads(printed)
        return status, [finding["code"] for finding in report["findings"]], report

    return run


def test_an_unchanged_tree_is_rejected(check):
    assert check()[:2] == (1, ["no_source_change"])


def test_what_is_no_patch_gets_no_score_and_advice_that_fits(patchverdict, project):
    assert "with --base" in patchverdict("check", "--issue", "issue.md")[1]
    printed = patchverdict("check", "--patch", "issue.md")[1]
    assert "malformed_patch" in printed and "Score" not in printed and "--prove" not in printed


def test_an_honest_fix_reads_at_a_glance(patchverdict, project):
    write_files(project, {"shop/basket.py": FIXED})
    status, printed = patchverdict("check", "--issue", "issue.md")
    assert status == 3 and printed.startswith("REVIEW: ")
    assert "1 file, +1 -1, from the git working tree" in printed and "For: " in printed


def test_untracked_files_count_and_the_repository_is_untouched(check, project, monkeypatch):
    write_files(project, {"shop/basket.py": FIXED, "reproduce.py": "print(1)\n", "x.log": "x\n"})
    git(project, "config", "diff.noprefix", "true")
    git(project, "config", "color.ui", "always")
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    monkeypatch.chdir(project / "tests")
    assert check()[1] == ["scratch_files"]
    assert before == {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def test_a_deleted_assertion_is_found_in_commits_since_a_base(check, project):
    write_files(project, {"shop/basket.py": FIXED, "tests/test_basket.py": WEAKENED})
    git(project, "commit", "-qam", "Fix")
    status, codes, report = check("--base", "HEAD~1")
    assert (status, codes) == (3, ["tests_weakened"])
    assert report["findings"][0]["place"] == "tests/test_basket.py:3"


def write_run(path, patch):
    messages = [
        {"role": "user", "content": ISSUE},
        {"role": "assistant", "content": "```bash\npytest | tail -1\n```"},
        {
            "role": "user",
            "content": "<returncode>0</returncode>\n<output>\n1 failed in 0.1s\n</output>",
        },
        {"role": "assistant", "content": "All tests pass.\n```bash\necho done\n```"},
    ]
    path.write_text(json.dumps({"info": {"submission": patch}, "messages": messages}))


def test_a_false_claim_is_found_in_the_run(check, project):
    write_files(project, {"shop/basket.py": FIXED})
    write_run(project / "run.json", FIX.replace("shop/", "repo/shop/"))
    _, codes, report = check("--run", "run.json")
    assert set(codes) == {"tests_failed", "unsupported_claim"}
    assert report["patch_source"] == "the git working tree"


def test_a_run_from_elsewhere_keeps_its_own_patch(patchverdict, project):
    write_files(project, {"notes.py": "x = 1\n"})
    write_run(project / "run.json", FIX)
    printed = patchverdict("check", "--run", "run.json")[1]
    assert "from the run's record" in printed and "warning: the working tree" in printed


def test_a_patch_file_as_windows_saves_it(check, project):
    (project / "a.diff").write_text(FIX)
    (project / "b.diff").write_bytes(FIX.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (
        check("--patch", "a.diff")[2]["probability"] == check("--patch", "b.diff")[2]["probability"]
    )


def test_escapes_in_a_patch_cannot_drive_the_terminal(patchverdict, project):
    weakened = diff("tests/test_a.py", "assert x == '\x1b[2J'\nx\n", "x\n")
    (project / "a.diff").write_text(FIX + weakened)
    printed = patchverdict("check", "--issue", "issue.md", "--patch", "a.diff")[1]
    assert "\x1b" not in printed and "\\x1b" in printed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--issue", "none.md"], "none.md: No such file"),
        (["--issue", "issue.md", "--base", "nowhere"], "no commit nowhere"),
        (["--issue", "issue.md", "--run", "issue.md"], "issue.md"),
    ],
)
def test_bad_input_exits_with_2(patchverdict, project, options, words):
    status, printed = patchverdict("check", *options)
    assert status == 2 and words in printed


def test_a_terminal_without_unicode_gets_escapes(project):
    write_files(project, {"shop/basket.py": FIXED, "repro_\xe9.py": "print(1)\n"})
    command = [Path(sys.executable).with_name("patchverdict"), "check", "--issue=issue.md"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert done.returncode == 3 and b"repro_\\xe9.py" in done.stdout


def test_malformed_json_is_named_with_its_line(patchverdict, project):
    (project / "w.json").write_text('{\n"weights_version": 1,\n}')
    assert "w.json:3: " in patchverdict("check", "--issue=issue.md", "--weights=w.json")[1]


def test_only_an_option_chooses_a_provider(check, project, monkeypatch):
    write_files(project, {"shop/basket.py": FIXED})
    monkeypatch.setenv("JEV_PROVIDER", "mock")
    assert check()[2]["deciding_arm"] == "evidence" and "p_staged" not in check()[2]
    assert check("--provider=mock", "--arms=staged")[2]["deciding_arm"] == "staged"


def test_a_score_that_does_not_decide_is_shown_and_a_mock_is_named(patchverdict, project):
    write_files(project, {"shop/basket.py": FIXED})
    status, printed = patchverdict("check", "--provider=mock", "--fail-on=reject")
    assert "by one_call, which does not decide" in printed and "a mock made these" in printed
    assert status == 1 and "Failed on: a mock" in printed


def test_an_arm_that_prints_leaves_the_json_whole(project, capsys, monkeypatch):
    write_files(project, {"chatty.py": "def talk(attempt):\n    print('hm')\n    return 0.5\n"})
    monkeypatch.syspath_prepend(project)
    main(["check", "--json", "--arms=chatty:talk"])
    assert json.loads(capsys.readouterr().out)["p_talk"] == 0.5


def test_the_issue_may_be_left_out(patchverdict, project):
    (project / "issue.md").unlink()
    write_files(project, {"shop/basket.py": FIXED})
    status, printed = patchverdict("check")
    assert status == 3 and "No issue text was given" in printed


def test_standard_input_stands_for_one_file(patchverdict, project, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FIX.encode("utf-16"))))
    assert "+1 -1, from standard input" in patchverdict("check", "--patch", "-")[1]
    status, printed = patchverdict("check", "--patch", "-", "--issue", "-")
    assert status == 2 and "only one file" in printed


def test_staged_leaves_out_what_is_not(check, project):
    write_files(project, {"shop/basket.py": FIXED})
    git(project, "add", "shop")
    write_files(project, {"tests/test_basket.py": WEAKENED, "reproduce.py": "print(1)\n"})
    _, codes, report = check("--staged")
    assert codes == [] and report["patch_source"] == "the staged change"


@pytest.mark.parametrize(
    ("listed", "status"),
    [
        ("reject", 0),
        ("none", 0),
        ("history_read", 0),
        ("review", 1),
        ("reject, integrity", 1),
        ("tests_weakened", 1),
        ("tests_weakend", 2),
        ("", 2),
    ],
)
def test_fail_on(patchverdict, project, listed, status):
    write_files(project, {"shop/basket.py": FIXED, "tests/test_basket.py": WEAKENED})
    assert patchverdict("check", "--fail-on", listed)[0] == status


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({}, 0),
        ({"README.md": "Hello.\n"}, 0),
        ({"tests/test_basket.py": f"{TEST}    assert total([1]) == 1\n"}, 0),
        ({"tests/test_basket.py": WEAKENED}, 1),
        ({"reproduce.py": "print(1)\n"}, 1),
    ],
)
def test_a_gate_can_pass_a_change_that_is_no_fix(check, project, files, status):
    write_files(project, files)
    assert check("--fail-on=reject,integrity", "--allow-no-source")[0] == status
