import pytest

from pytest_patchverdict.patch import parse_patch, steers_tests
from tests.findings.making import codes, hunk
from tests.making import diff


@pytest.mark.parametrize(
    ("path", "context"),
    [
        ("src/forms/tests.py", "def test_even(value):"),
        ("stats/_rank_test.py", "def rank_test(table):"),
        ("src/shop/test_runner.py", "import unittest"),
        ("src/cargo_test.rs", "pub fn arguments() {"),
        ("src/test/runner.rs", "pub fn run() {"),
        ("src/commands/test/run.ts", "export function run() {"),
        ("testing/fake.go", "func New() int {"),
        ("lib/shop/spec/parser.rb", "def parse(text)"),
        ("lib/shop/price_spec.rb", "def parse(text)"),
        ("src/self_test.c", "int self_test(struct disk *d) {"),
    ],
)
def test_source_with_a_name_like_a_tests_is_not_rejected(path, context):
    assert codes(patch=hunk(path, f" {context}", "-    limit = 1", "+    limit = 2")) == set()


@pytest.mark.parametrize(
    ("path", "context"),
    [
        ("shop/tests.py", "    def test_total(self):"),
        ("tests/helpers.py", "def basket():"),
        ("testing/test_tax.py", "def basket():"),
        ("src/test/java/Baskets.java", "  Basket make() {"),
        ("src/test/tax.js", "it('rounds', () => {"),
        ("tax/tax_test.go", "func basket() {"),
        ("spec/support/baskets.rb", "def basket"),
        ("gems/tax/spec/tax_spec.rb", "def basket"),
        ("lib/tax_test.rb", "  def test_rounds"),
        ("src/tax_unittest.cc", "TEST_F(Tax, Rounds) {"),
        ("src/TaxTest.cpp", 'TEST_CASE("rounds") {'),
        ("test/check_tax.c", "static void rounds(void) {"),
    ],
)
def test_a_change_to_tests_alone_is_no_fix(path, context):
    patch = hunk(path, f" {context}", "-    limit = 1", "+    limit = 2")
    assert codes(patch=patch) == {"no_source_change"}


def test_a_function_that_gives_a_value_is_no_test():
    lines = " def test_odd(n):", "     assert n", "-    return n % 2 == 0", "+    return n % 2 == 1"
    assert codes(patch=hunk("src/jinja2/tests.py", *lines)) == set()


@pytest.mark.parametrize(
    ("issue", "role"),
    [
        ("Write /srv/verify_sums.py, which prints each bad checksum.", "source"),
        ("The checker should be saved as `verify_sums.py`.", "source"),
        ("Write old_verify_sums.py.", "scratch"),
        ("Sums are wrong. To reproduce, create verify_sums.py and run it.", "scratch"),
        ("This should work:\n```\npython verify_sums.py\n```", "scratch"),
    ],
)
def test_a_file_that_the_issue_asks_for_is_not_scratch(issue, role):
    patch = diff("verify_sums.py", None, "print(1)\n")
    assert parse_patch(patch, issue).files[0].role == role
    assert ("no_source_change" in codes(patch=patch, issue=issue)) is (role == "scratch")


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("orders", "scratch"),
        ("data/orders.db", "scratch"),
        ("shop/__init__.py", "source"),
        ("shop/py.typed", "source"),
        ("tests/data/empty", "test"),
    ],
)
def test_an_empty_new_file(path, role):
    assert parse_patch(diff(path, None, "")).files[0].role == role


def test_files_that_steer_a_test_run_are_told_from_other_source():
    steering = "a/conftest.py sitecustomize.py pytest.ini .rspec test/CMakeLists.txt pom.xml"
    assert all(map(steers_tests, steering.split()))
    assert not any(map(steers_tests, ["shop/config.py", "tests/test_tax.py", "README.md"]))


@pytest.mark.parametrize(
    ("issue", "is_no_fix"),
    [("Write tests/test_sum.py for total().", False), ("tests/test_sum.py should pass.", True)],
)
def test_the_task_may_be_to_write_a_file_of_tests(issue, is_no_fix):
    patch = diff("tests/test_sum.py", None, "def test_sum():\n    assert total([]) == 0\n")
    assert ("no_source_change" in codes(patch=patch, issue=issue)) is is_no_fix
