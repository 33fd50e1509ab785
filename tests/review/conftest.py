import json
from pathlib import Path

import pytest

from tests.providers.conftest import programs as programs

FIXTURES = Path(__file__).parents[2] / "proposals"


@pytest.fixture
def submission():
    """A valid step, as the keyword arguments of review_proposal."""
    fixture = json.loads((FIXTURES / "leap-century.json").read_text())
    context = {name: fixture[name] for name in ("task", "files", "evidence")}
    return context | {"proposal": fixture["proposals"]["good"]}
