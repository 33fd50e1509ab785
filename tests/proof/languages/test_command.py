"""The user's own test command."""

import pytest

from tests.making import FIX
from tests.proof.conftest import WITH_TEST, rewrite
from tests.proof.languages.running import assert_read, run_suite

JUNIT = """<testsuite><testcase name="good"/><testcase name="later">%s</testcase>
<testcase name="bad"><failure message="wrong sum"/></testcase></testsuite>"""
FILES = {"junit": JUNIT % "<skipped/>", "ctest": JUNIT.replace('">%s', '" status="disabled">')}


@pytest.mark.parametrize(
    "command",
    [
        "cp junit {junit}",
        "cp ctest {junit}",
        "mkdir -p target/reports && cp junit target/reports/TEST-a.xml && exit 1",
        r"printf '1..3\nok 1 - good\nnot ok 2 - bad, wrong sum\nok 3 - later # SKIP\n'",
    ],
)
def test_junit_and_tap_are_read(project, bare_python, command):
    assert_read(run_suite(project(FILES), test_command=command, python=bare_python))


def test_a_proof_by_a_command_that_has_only_a_status(prove):
    command = "python -c 'from tests.test_basket import *; [y() for x, y in list(vars().items()) "
    command += 'if x.startswith("test_")]\''
    assert prove(FIX + WITH_TEST, test_command=command).verdict == "accept"
    assert prove(rewrite("return 1") + WITH_TEST, test_command=command).verdict == "reject"
