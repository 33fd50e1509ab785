import pytest

from pytest_patchverdict.arms import Checkout, Context, Subject, load_weights
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.replay import Replay
from pytest_patchverdict.replay._settings import Limits, ReplaySettings
from tests.making import BUGGY, ISSUE, diff, repository

OLD_TESTS = "from shop.basket import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"
NEW_TESTS = OLD_TESTS + "\n\ndef test_last():\n    assert total([1, 2]) == 3\n"
WITH_TEST = diff("tests/test_basket.py", OLD_TESTS, NEW_TESTS)
FILES = {"shop/__init__.py": "", "shop/basket.py": BUGGY, "tests/test_basket.py": OLD_TESTS}


def rewrite(body):
    """A patch that gives total() this body."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return diff("shop/basket.py", BUGGY, f"def total(prices):\n{lines}")


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkouts" / "acme__shop"
    return Checkout(folder, repository(folder, FILES))


@pytest.fixture
def replay(checkout):
    """Judges attempts, or bare patches, as the attempts at one issue."""

    def run(*attempts, issue=ISSUE, limits=None, at=checkout, **settings):
        settings.setdefault("env", ["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"])
        arm = Replay(load_weights(), ReplaySettings(limits=limits or Limits(), **settings))
        subjects = [
            Subject(x if isinstance(x, Attempt) else Attempt(issue=issue, patch=x))
            for x in attempts
        ]
        return [
            arm.judge(each, Context(peers=[x for x in subjects if x is not each], checkout=at))
            for each in subjects
        ]

    return run
