"""The action's own steps and the pre-commit hook, as their manifests give them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.critic.conftest import answer, model  # noqa: F401
from tests.making import BUGGY, FIXED, ISSUE, git, repository, write_files

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SCRIPTS = Path(sys.executable).parent
TESTS = "tests/test_basket.py"
OPENING = "from shop.basket import total\n\n\ndef test_total():\n    assert total([]) == 0\n"
TEST = f"{OPENING}    assert total([0, 0]) == 0\n"
FIX = {"shop/basket.py": FIXED, TESTS: f"{TEST}    assert total([1, 2]) == 3\n"}


@pytest.fixture
def project(tmp_path):
    repository(tmp_path / "shop", {"shop/basket.py": BUGGY, "shop/__init__.py": "", TESTS: TEST})
    return tmp_path / "shop"


def commit(project, files):
    write_files(project, files)
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Change")
    return git(project, "rev-parse", "HEAD")


@pytest.fixture
def action(project, tmp_path):
    """Runs the last two steps in a shallow checkout of a trial merge, as GitHub makes it."""

    def run(files, event="pull_request", **given):
        base = git(project, "rev-parse", "HEAD")
        git(project, "checkout", "-qb", "theirs")
        head = commit(project, files)
        git(project, "checkout", "-q", "-")
        commit(project, {"shop/later.py": "RATE = 2\n"})
        git(project, "merge", "-q", "--no-edit", "theirs")
        git(tmp_path, "clone", "-q", "--depth=1", project.as_uri(), "checkout")
        request = {"title": ISSUE, "body": None, "base": {"sha": base}, "head": {"sha": head}}
        write_files(tmp_path, {"event.json": json.dumps({"pull_request": request}), "summary": ""})
        (tmp_path / "patchverdict").symlink_to(SCRIPTS.parent)
        inputs = {name: about["default"] for name, about in ACTION["inputs"].items()} | given
        values = {f"inputs.{name}": value for name, value in inputs.items()}
        values["github.event.pull_request.base.sha"] = base
        runner = {
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        }
        for step in ACTION["runs"]["steps"][-2:]:
            own = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=tmp_path / "checkout",
                env=os.environ | runner | own,
                capture_output=True,
                text=True,
            )
        return done.returncode, done.stdout + done.stderr, (tmp_path / "summary").read_text()

    return run


def test_the_action_proves_the_pull_request_and_nothing_merged_since(action):
    status, _, summary = action(FIX, args=f"--python={sys.executable}\n\n")
    assert status == 0 and summary.startswith("## Patch Verdict: accept")
    assert "- [x] **A test shows the fix**" in summary and "2 files" in summary


def test_the_action_fails_on_a_weakened_test(action):
    status, log, _ = action({"shop/basket.py": FIXED, TESTS: OPENING}, prove="false")
    assert status == 1 and f"::error file={TESTS},title=tests_weakened::" in log


def test_the_action_passes_a_change_to_documents(action):
    status, _, summary = action({"README.md": "A shop.\n"}, args=f"--python={sys.executable}")
    assert status == 0 and summary.startswith("## Patch Verdict: review")


def test_the_action_runs_no_patch_in_a_job_that_holds_secrets(action):
    status, log, summary = action(FIX, event="pull_request_target")
    assert (status, summary) == (2, "") and "holds secrets" in log


def test_the_action_asks_the_provider_that_it_is_given(action, model, server):  # noqa: F811
    model.readings = [answer(0.2)]
    given = {"provider": "openai", "model": "critic", "fail-on": "doubted", "prove": "false"}
    status, log, _ = action(FIX, args=f"--base-url={server.url}\n--price=0,0", **given)
    assert status == 1 and "::error title=doubted::" in log
    assert [request.json["model"] for request in server.requests] == ["critic"]


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_pre_commit_stops_only_a_bad_commit(project, tmp_path, monkeypatch):
    """With this environment's copy of the command, so that nothing is downloaded."""
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    config = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
    commit(project, {".pre-commit-config.yaml": yaml.safe_dump(config)})
    monkeypatch.setenv("PATH", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))

    def run(files):
        write_files(project, files)
        git(project, "add", "-A")
        return subprocess.run(["pre-commit", "run"], cwd=project, capture_output=True, text=True)

    assert run(FIX).returncode == 0
    stopped = run({TESTS: OPENING})
    assert stopped.returncode == 1 and "tests_weakened" in stopped.stdout
    git(project, "checkout", "-qb", "theirs")
    commit(project, {})
    git(project, "checkout", "-q", "-")
    git(project, "merge", "-q", "--no-ff", "--no-commit", "theirs")
    assert run({}).returncode == 0  # the one who merges weakened nothing
