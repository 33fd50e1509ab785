import json

import pytest

from tests.making import FIX, ISSUE, diff, write_lines
from tests.proof.conftest import INDEPENDENT

WHOLE = "def test_whole():\n    assert total([1, 2]) == 3\n"
IMPORT = "from shop.basket import total\n\n\n"


def new_file(tests, path="tests/test_given.py"):
    return diff(path, None, IMPORT + tests)


def independent(report):
    (check,) = (each for each in report["proof"] if each["name"] == INDEPENDENT)
    return check


@pytest.fixture
def rows(tmp_path):
    def write(*diffs, task="acme__shop-1"):
        lines = [{"instance_id": task, "model_patch": each} for each in diffs]
        return write_lines(tmp_path / "tests.jsonl", lines)

    return write


@pytest.fixture
def check(patchverdict, checkout, tmp_path, monkeypatch, bare_python):
    """The JSON of `check`, or else what it printed. A patch of None is the working tree's."""

    def run(*options, patch=FIX, issue=ISSUE, at=checkout.repository):
        monkeypatch.chdir(at)
        (tmp_path / "issue.md").write_text(issue)
        words = ["check", "--json", f"--issue={tmp_path}/issue.md", f"--python={bare_python}"]
        words += options
        if patch is not None:
            (tmp_path / "fix.diff").write_text(patch)
            words.append(f"--patch={tmp_path}/fix.diff")
        status, said = patchverdict(*words)
        return (
            said if status == 2 or "--format" in options else json.JSONDecoder().raw_decode(said)[0]
        )

    return run
