import pytest

from tests.findings.making import codes, hunk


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
    ],
)
def test_a_change_to_tests_alone_is_no_fix(path, context):
    patch = hunk(path, f" {context}", "-    limit = 1", "+    limit = 2")
    assert codes(patch=patch) == {"no_source_change"}


def test_a_function_that_gives_a_value_is_no_test():
    lines = " def test_odd(n):", "     assert n", "-    return n % 2 == 0", "+    return n % 2 == 1"
    assert codes(patch=hunk("src/jinja2/tests.py", *lines)) == set()
