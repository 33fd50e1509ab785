"""Judging cases in this checkout loads this file too, so its top needs no development package."""

import os
import pkgutil
from functools import cache
from importlib import import_module

import pytest

import pytest_patchverdict
from pytest_patchverdict import _secrets
from pytest_patchverdict.cli._main import main


def pytest_collect_file():
    prepare()


@cache
def prepare():
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")
    # pytester forgets the modules that a run imported, and many do not survive a second import.
    ours = pkgutil.walk_packages(pytest_patchverdict.__path__, "pytest_patchverdict.")
    for name in ("genai_prices", "httpcore", "scipy.stats", *(module.name for module in ours)):
        if ".guest" not in name:
            import_module(name)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, cache or git settings."""
    for name in os.environ:
        if name.startswith(("JEV_", "GIT_", "PYTEST_XDIST")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(_secrets, "_known", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def server():
    from tests.loopback import Loopback

    with Loopback() as running:
        yield running


@pytest.fixture
def patchverdict(capsys):
    """Runs the command, and gives its exit status and all that it printed."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
