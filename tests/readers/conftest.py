import pytest

from pytest_patchverdict.cases import read_cases
from pytest_patchverdict.readers import read_run
from tests.making import write_lines


@pytest.fixture
def load(patchverdict, tmp_path):
    """Runs `import`, and gives the cases. What it printed is in `load.printed`."""

    def run(*words):
        status, run.printed = patchverdict("import", *words, "-o", tmp_path / "out/cases.jsonl")
        assert status == 0, run.printed
        return list(read_cases([tmp_path / "out"], pytest.fail))

    return run


@pytest.fixture
def read(tmp_path):
    """Reads a file of these lines. The warnings are in `read.warnings`."""

    def run(lines, name="run.jsonl"):
        run.warnings = []
        return read_run(write_lines(tmp_path / name, lines), run.warnings.append)

    return run
