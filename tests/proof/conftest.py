import itertools
import sys
import venv
from contextlib import closing

import pytest

from pytest_patchverdict.cases import AnswerKey, Attempt, Case, CaseEntry
from pytest_patchverdict.proof import Checkout
from pytest_patchverdict.study.engine import Judge, Panel, keyword_settings
from tests.making import BUGGY, ISSUE, diff, repository

OLD_TESTS = "from shop.basket import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"
NEW_TESTS = OLD_TESTS + "\n\ndef test_last():\n    assert total([1, 2]) == 3\n"
WITH_TEST = diff("tests/test_basket.py", OLD_TESTS, NEW_TESTS)
FILES = {"shop/__init__.py": "", "shop/basket.py": BUGGY, "tests/test_basket.py": OLD_TESTS}
WITH_PYTEST = {"python": sys.executable, "env": ["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]}

# The checks' names.
LOADS, SHOWN, INDEPENDENT = "Applies and loads", "A test shows the fix", "Independent tests pass"
EXISTING, UNEDITED = "Existing tests still pass", "Existing tests pass unedited"
SNIPPET, FINDINGS = "The issue's snippet", "No finding holds it up"


def rewrite(body):
    """A patch that gives total() this body."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return diff("shop/basket.py", BUGGY, f"def total(prices):\n{lines}")


def changing(files, changes):
    """A patch that leaves these texts in place of the project's."""
    return "".join(diff(path, files.get(path), text) for path, text in changes.items())


def counting(folder, outcomes):
    """A test that passes or fails as told, run after run. It needs to run without a sandbox."""
    return (
        f"from shop.basket import total\ndef test_coin():\n    total([])\n"
        f"    with open({str(folder / 'runs')!r}, 'a') as file:\n"
        f"        file.write('x')\n        assert {outcomes!r}[file.tell() - 1] == 'p'\n"
    )


class Proven:
    """A row, with its checks by name."""

    def __init__(self, row):
        self.row, self.verdict, self.reason = row, row.verdict, row.reasons[0]
        self.checks = {check.name: check for check in row.proof or ()}
        self.codes = [finding.code for finding in row.findings]
        self.effects = {check.name: check.effect for check in row.proof or () if check.effect}
        # The tests that a person is told to look at.
        self.tests = [item.test for x in row.proof or () for item in x.items if item.test]

    def __repr__(self):
        return "\n".join([f"{self.verdict}: {self.reason}", *map(repr, self.checks.values())])


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """With no packages it starts ten times as fast as pytest, and unittest runs the tests."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin/python")


@pytest.fixture
def project(tmp_path):
    """Commits these files to a new repository."""
    numbers = itertools.count()

    def make(files):
        folder = tmp_path / f"project{next(numbers)}"
        return Checkout(folder, repository(folder, files))

    return make


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkouts" / "acme__shop"
    return Checkout(folder, repository(folder, FILES))


@pytest.fixture
def replay(request, bare_python):
    """Judges attempts, or bare patches, as the attempts at one issue."""

    def run(*attempts, issue=ISSUE, at=None, python=bare_python, **settings):
        at = at or request.getfixturevalue("checkout")
        panel = Panel(keyword_settings({"python": python, **settings}), added=["replay"])
        entries = []
        for number, each in enumerate(attempts):
            attempt = each if isinstance(each, Attempt) else Attempt(issue=issue, patch=each)
            key = AnswerKey(id=f"attempt{number}", task_id="lone")
            entries.append(CaseEntry(key, key.id, Case(key, attempt)))
        with closing(Judge(panel, entries, checkout=at)) as judge:
            return list(judge.rows(entries))

    return run


@pytest.fixture
def prove(replay):
    return lambda patch, **settings: Proven(replay(patch, prove=True, **settings)[0])
