import pytest

from tests.making import write_lines


@pytest.fixture
def give(pytester):
    """Writes the cases where the plugin looks by default."""
    return lambda cases: write_lines(pytester.path / "cases" / "cases.jsonl", cases)


@pytest.fixture
def live(server):
    return [
        "--pv-provider=systemone",
        "--pv-price=0,0",
        f"--pv-base-url={server.url}",
        "--pv-arms=one_call",
    ]


@pytest.fixture(params=[[], ["-n2"]], ids=["alone", "workers"])
def workers(request):
    return request.param
