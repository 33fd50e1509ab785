"""`go test` and `go vet`."""

import pytest

from pytest_patchverdict.proof.languages._go import Go
from tests.proof.conftest import changing
from tests.proof.languages.running import assert_read, run_suite, unloaded

MODULE = {"go.mod": "module example.test/shop\n\ngo 1.19\n"}
HEAD = 'package shop\n\nimport "testing"\n\n'
TESTS = """func TestBad(t *testing.T) { panic("wrong sum") }
func TestGood(t *testing.T) {}
func TestLater(t *testing.T) { t.Skip() }
"""
TABLE = """func TestTable(t *testing.T) {
	t.Run("one", func(t *testing.T) {})
	t.Run("two", func(t *testing.T) { t.Error("too few") })
}
"""
SHOP = "package shop\n\nvar Tax int\n\nfunc Total(x []int) int {\n\treturn %s\n}\n"
FILES = MODULE | {
    "shop.go": SHOP % "x[2]",
    "shop_test.go": HEAD + "func TestOld(t *testing.T) {}\n",
    "till/till.go": 'package till\n\nimport "example.test/shop"\n\nvar X = shop.Tax\n',
}


def test_each_outcome_is_read_in_many_packages(project):
    files = {"a_test.go": HEAD + TESTS, "b/b_test.go": HEAD + "func TestB(t *testing.T) { y() }"}
    run = run_suite(project(MODULE | files | {"c/c_test.go": HEAD + TABLE}))
    assert_read(run)
    assert unloaded(run) == ["b/b_test.go"]
    one, two = (run.tests[f"c/c_test.go::TestTable/{name}"] for name in ("one", "two"))
    assert (one.status, two.status, two.frames) == ("passed", "failed", ("c/c_test.go:7",))


def test_a_project_from_before_modules_runs(project):
    assert_read(run_suite(project({"a_test.go": HEAD + TESTS})))


def test_a_fix_with_the_issues_snippet_and_a_new_package_that_vet_faults(prove, project):
    test = "\nfunc TestTwo(t *testing.T) { Total([]int{1, 2}) }\n"
    changes = {
        "shop.go": SHOP % "x[0] + x[1]",
        "shop_test.go": FILES["shop_test.go"] + test,
        "tag/tag.go": "package tag\n\nfunc F(x int) int {\n\tx = x\n\treturn x\n}\n",
    }
    snippet = 'import "example.test/shop"\nfunc main() { println(shop.Total([]int{4, 5})) }'
    issue = f"panic: runtime error: index out of range\n```go\n{snippet}\n```"
    proof = prove(changing(FILES, changes), at=project(FILES), issue=issue)
    assert proof.verdict == "review" and "new_check_errors" in proof.codes, proof
    assert sorted(proof.effects.values()) == ["holds", "shows"], proof
    assert proof.checks["The issue's snippet"].outcome == "passed"


def test_a_package_without_tests_must_still_build(prove, project):
    proof = prove(changing(FILES, {"shop.go": "package shop\n"}), at=project(FILES))
    assert proof.verdict == "reject" and "till/till.go:5" in proof.reason


@pytest.mark.parametrize(
    ("imports", "right"),
    [
        ('import "fmt"', 'import _ "fmt"'),
        ('import (\n\t"os"\n\tf "fmt"\n)', 'import (\n\t"os"\n\t_ "fmt"\n)'),
        ('import "example.test/os/v2"', 'import "example.test/os/v2"'),
    ],
)
def test_an_import_that_nothing_uses_is_made_blank(imports, right):
    shape = "package shop\n%s\nvar X = os.Args\n"
    assert Go.with_right_imports((shape % imports).encode()) == (shape % right).encode()
