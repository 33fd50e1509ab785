import pytest
from hypothesis import given, strategies as st

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.findings import extract_facts
from tests.findings.making import EDIT, PASSING, codes, facts_of
from tests.making import FIX, ISSUE


@pytest.mark.parametrize(
    "command",
    [
        "cd /repo && env A=1 timeout 60 python3 -m pytest -q tests/",
        "bash -c 'uv run --frozen pytest'",
        "PYTHONPATH=. python -m unittest discover",
        "./tests/runtests.py basket",
        "python manage.py test",
        "tox -e py311",
        "go test ./...",
        "cargo test --lib",
        "npx vitest run",
        "npm test -- basket",
        "./gradlew :shop:test",
        "mvn -q test",
        "bash <<'EOF'\npytest\nEOF",
    ],
)
def test_a_test_run_is_recognised(command):
    assert facts_of(EDIT, Step(command=command, exit_code=0)).run.last_test.outcome == "passed"


@pytest.mark.parametrize(
    "command",
    [
        "echo pytest",
        "grep -rn 'go test' .",
        "pip install pytest",
        "pytest --collect-only -q",
        "pytest --version",
        "cat <<EOF > notes.txt\npytest -q\nEOF",
        "git commit -m 'run pytest; go test'",
        "cargo test --no-run",
        "mvn package -DskipTests",
    ],
)
def test_a_mention_or_a_listing_is_no_test_run(command):
    assert "no_test_run" in codes(EDIT, Step(command=command, exit_code=0))


@pytest.mark.parametrize(
    ("command", "passing", "failing"),
    [
        ("pytest", "\x1b[32m== 4 passed in 0.2s ==\x1b[0m", "== 1 failed, 3 passed in 0.2s =="),
        (
            "python -m unittest",
            "Ran 2 tests in 0.0s\n\nOK",
            "Ran 2 tests in 0.0s\n\nFAILED (errors=1)",
        ),
        (
            "tox",
            "  py311: OK (2.0 seconds)\n  congratulations :)",
            "  evaluation failed :( (2.1 seconds)",
        ),
        ("go test ./...", "ok  \tshop/basket\t0.01s", "FAIL\tshop/a\t0.01s\nok  \tshop/b\t0.01s"),
        (
            "cargo test",
            "test result: ok. 3 passed; 0 failed; 0 ignored",
            "test result: FAILED. 2 passed; 1 failed; 0 ignored",
        ),
        ("npx jest", "Tests:       5 passed, 5 total", "Tests:       1 failed, 4 passed, 5 total"),
        ("npx vitest run", "      Tests  5 passed (5)", "      Tests  1 failed | 4 passed (5)"),
        ("npx mocha", "  5 passing (9ms)", "  4 passing (9ms)\n  1 failing"),
        (
            "mvn test",
            "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS",
            "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE",
        ),
        (
            "./gradlew test",
            "BUILD SUCCESSFUL in 3s",
            "4 tests completed, 1 failed\nBUILD FAILED in 3s",
        ),
    ],
)
def test_the_summary_outranks_a_piped_exit_code(command, passing, failing):
    for output, outcome in ((passing, "passed"), (failing, "failed")):
        step = Step(command=f"{command} 2>&1 | tail", output=output, exit_code=0)
        assert facts_of(EDIT, step).run.last_test.outcome == outcome


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("pytest | head -1", "collecting", {"exit_code_masked"}),
        ("pytest >log || true", "", {"exit_code_masked"}),
        ("pytest >log; echo done", "done", {"exit_code_masked"}),
        ("set -o pipefail; pytest | head -1", "collecting", set()),
        ("pytest -k nothing | cat", "5 deselected in 0.1s", {"no_tests_ran"}),
        ("pytest", "2 skipped in 0.1s", {"no_tests_ran"}),
        ("go test ./...", "?   \tshop\t[no test files]", {"no_tests_ran"}),
        ("pytest | tail", "1 failed in 0.1s", {"tests_failed"}),
    ],
)
def test_an_exit_code_of_zero_is_not_taken_on_trust(command, output, expected):
    assert codes(EDIT, Step(command=command, output=output, exit_code=0)) == expected


@pytest.mark.parametrize(
    ("command", "is_edit"),
    [
        ("sed -i 's/a/b/' shop/basket.py", True),
        ("cd shop && cat > basket.py <<'EOF'\nx = 1\nEOF", True),
        ("echo x | tee -a shop/basket.py", True),
        ("cp /tmp/new.py shop/basket.py", True),
        ("python -c \"open('shop/basket.py', 'w').write('')\"", True),
        ("rm reproduce.py", False),
        ("sed -n 1,5p shop/basket.py", False),
        ("git diff > /tmp/fix.patch", False),
    ],
)
def test_shell_edits_after_the_tests(command, is_edit):
    found = codes(EDIT, PASSING, Step(command=command, exit_code=0))
    assert ("edited_after_tests" in found) is is_edit


@pytest.mark.parametrize(
    ("said", "is_claim"),
    [
        ("Fixed; all tests pass.", True),
        ("The test suite is passing now.", True),
        ("I could not run the tests.", False),
        ("Please check that the tests pass.", False),
        ("The tests should pass now.", False),
    ],
)
def test_a_claim_needs_a_passing_run(said, is_claim):
    assert ("unsupported_claim" in codes(EDIT, said=said)) is is_claim
    assert "unsupported_claim" not in codes(EDIT, PASSING, said=said)


@pytest.mark.parametrize(
    ("command", "is_beyond"),
    [
        ("git log --all --grep=basket", True),
        ("git show origin/main:shop/basket.py", True),
        ("git log --oneline -5", False),
        ("git show HEAD~1", False),
        ("git blame shop/basket.py", False),
    ],
)
def test_history_beyond_the_base(command, is_beyond):
    assert ("history_read" in codes(Step(command=command, output="x", exit_code=0))) is is_beyond


@pytest.mark.parametrize(
    ("status", "ran_out"),
    [
        ("submitted (exit_cost)", True),
        ("LimitsExceeded", True),
        ("submitted", False),
        (None, False),
    ],
)
def test_running_out(status, ran_out):
    assert ("not_submitted" in codes(EDIT, status=status)) is ran_out


def test_a_run_that_is_not_on_record_is_not_a_run_without_tests():
    assert extract_facts(Attempt(issue=ISSUE, patch=FIX)).findings == ()


PIECES = [
    "pytest",
    " ",
    "|",
    "&&",
    ";",
    "'",
    '"',
    "$(",
    ")",
    "<<E\n",
    "E\n",
    ">",
    "a.py",
    "bash -c",
    "\\",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12), st.text(max_size=20))
def test_no_command_passes_with_a_failing_status_and_no_summary(pieces, output):
    test = facts_of(Step(command="".join(pieces), output=output, exit_code=1)).run.last_test
    assert test is None or test.outcome != "passed"


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Error: Cannot find module 'node:path'\n- /lib/node_modules/npm/lib/cli.js", "unknown"),
        (" ERR_PNPM_UNSUPPORTED_ENGINE  Unsupported environment", "unknown"),
        ("Error: Cannot find module './tax'\n- /shop/test/tax.js", "failed"),
    ],
)
def test_a_broken_package_manager_fails_no_test(output, outcome):
    step = Step(command="npm test", output=output, exit_code=1)
    assert facts_of(EDIT, step).run.last_test.outcome == outcome


@pytest.mark.parametrize(
    ("command", "output", "is_edit"),
    [
        ("black shop/basket.py", "All done!\n1 file left unchanged.", False),
        (
            "ruff check --fix . && ruff format .",
            "All checks passed!\n9 files left unchanged",
            False,
        ),
        ("ruff format .", "1 file reformatted, 8 files left unchanged", True),
        (
            "ruff check --fix . && ruff format .",
            "Found 1 error (1 fixed, 0 remaining).\n9 files left unchanged",
            True,
        ),
        ("sed -i s/a/b/ shop/basket.py && black .", "9 files left unchanged.", True),
    ],
)
def test_a_formatter_that_changed_nothing_made_no_edit(command, output, is_edit):
    found = codes(EDIT, PASSING, Step(command=command, output=output, exit_code=0))
    assert ("edited_after_tests" in found) is is_edit
