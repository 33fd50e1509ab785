import itertools
import sys
import venv

import pytest

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.proof import Replay
from pytest_patchverdict.proof._settings import Limits, ReplaySettings
from pytest_patchverdict.study.arms import Checkout, Context, Subject, load_weights
from tests.making import BUGGY, ISSUE, diff, repository

OLD_TESTS = "from shop.basket import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"
NEW_TESTS = OLD_TESTS + "\n\ndef test_last():\n    assert total([1, 2]) == 3\n"
WITH_TEST = diff("tests/test_basket.py", OLD_TESTS, NEW_TESTS)
FILES = {"shop/__init__.py": "", "shop/basket.py": BUGGY, "tests/test_basket.py": OLD_TESTS}
WITH_PYTEST = {"python": sys.executable, "env": ["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]}


def rewrite(body):
    """A patch that gives total() this body."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return diff("shop/basket.py", BUGGY, f"def total(prices):\n{lines}")


def changing(files, changes):
    """A patch that leaves these texts in place of the project's."""
    return "".join(diff(path, files.get(path), text) for path, text in changes.items())


def said(judgement):
    return " ".join(judgement.reasons)


class Proven:
    def __init__(self, judgement):
        self.verdict = judgement.fields["proof_verdict"]
        self.reason = judgement.fields["proof_reason"]
        self.checks = {check["name"]: check for check in judgement.fields["proof"]}
        self.findings = judgement.findings
        self.codes = [finding.code for finding in judgement.findings]
        self.text = "\n".join(check["detail"] for check in self.checks.values())

    def __repr__(self):
        return f"{self.verdict}: {self.reason}\n{self.text}"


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

    def run(*attempts, issue=ISSUE, limits=None, at=None, python=bare_python, **settings):
        at = at or request.getfixturevalue("checkout")
        chosen = ReplaySettings(python=python, limits=limits or Limits(), **settings)
        arm = Replay(load_weights(), chosen)
        subjects = [
            Subject(x if isinstance(x, Attempt) else Attempt(issue=issue, patch=x))
            for x in attempts
        ]
        return [
            arm.judge(each, Context(peers=[x for x in subjects if x is not each], checkout=at))
            for each in subjects
        ]

    return run


@pytest.fixture
def prove(replay):
    return lambda patch, **settings: Proven(replay(patch, prove=True, **settings)[0])
