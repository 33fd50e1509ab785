import pytest
from hypothesis import assume, given, strategies as st

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings import extract_facts
from pytest_patchverdict.patch import parse_patch
from tests.making import FIX, ISSUE, diff

HEAD = "--- a/m.py\n+++ b/m.py\n"


def findings(patch):
    return extract_facts(Attempt(issue=ISSUE, patch=patch)).findings


def codes(patch):
    return {finding.code for finding in findings(patch)}


@pytest.mark.parametrize(
    ("patch", "path", "lines"),
    [
        (FIX.replace("\n", "\r\n"), "shop/basket.py", 2),
        (FIX.rstrip("\n"), "shop/basket.py", 2),
        (HEAD + "@@ -1,5 +1,5 @@\n a\n-b\n+c\n", "m.py", 2),
        (HEAD + "@@ -1 +1 @@\n-b\n\\ No newline at end of file\n+c\n", "m.py", 2),
        (HEAD + "@@ -1,2 +1,2 @@\n--- a\n+++ b\n c\n", "m.py", 2),
        (
            '--- "a/caf\\303\\251 x.py"\n+++ "b/caf\\303\\251 x.py"\n@@ -1 +1 @@\n-a\n+b\n',
            "café x.py",
            2,
        ),
        (
            "diff --git a/a.py b/b.py\nsimilarity index 100%\nrename from a.py\nrename to b.py\n",
            "b.py",
            0,
        ),
        (
            "diff --git a/i.png b/i.png\nBinary files a/i.png and b/i.png differ\n",
            "i.png",
            0,
        ),
    ],
)
def test_real_diffs_are_readable(patch, path, lines):
    facts = parse_patch(patch)
    assert (facts.state, facts.files[0].path, facts.lines_changed) == ("readable", path, lines)


LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- x\n", "++ y\n", "@@ z\n"]), min_size=1)


@given(LINES, LINES)
def test_the_lines_counted_add_up(old, new):
    assume(old != new)
    (change,) = parse_patch(diff("m.py", "".join(old), "".join(new))).files
    assert len(change.added) - len(change.removed) == len(new) - len(old)


def test_unknown_empty_and_unreadable_differ():
    assert [codes(patch) for patch in (None, "", "I fixed it.")] == [
        set(),
        {"no_source_change"},
        {"malformed_patch"},
    ]


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("pkg/contest.py", "source"),
        ("src/main/java/Latest.java", "source"),
        ("tests/helpers.py", "test"),
        ("pkg/cart_test.go", "test"),
        ("src/test/java/CartTest.java", "test"),
        ("src/cart.spec.ts", "test"),
        ("src/__tests__/cart.js", "test"),
        ("reproduce_issue.py", "scratch"),
        ("repro.js", "scratch"),
    ],
)
def test_roles_of_new_files(path, role):
    assert parse_patch(diff(path, None, "x = 1\n")).files[0].role == role


PYTHON = (
    "def test_total():\n    basket = [1, 2]\n    assert total(basket) == 3\n    assert basket\n"
)
GO = 'func TestTotal(t *testing.T) {\n\tif Total() != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n'
JS = 'it("adds", () => {\n  expect(total()).toBe(3);\n});\n'
JAVA = "    @Test\n    void adds() {\n        assertEquals(3, total());\n    }\n"
RUST = "#[test]\nfn adds() {\n    assert_eq!(total(), 3);\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", PYTHON, None),
        ("tests/test_a.py", PYTHON, PYTHON.replace("    assert total(basket) == 3\n", "")),
        ("tests/test_a.py", PYTHON, PYTHON.replace("assert total", "# assert total")),
        ("tests/test_a.py", PYTHON, PYTHON.replace("total(basket) == 3", "True")),
        ("tests/test_a.py", PYTHON, "@pytest.mark.xfail\n" + PYTHON),
        ("tests/test_a.py", PYTHON, PYTHON.replace("def test_", "def _test_")),
        ("a_test.go", GO, GO.replace("\tif", '\tt.Skip("later")\n\tif')),
        ("a.test.js", JS, JS.replace("it(", "it.skip(")),
        ("src/test/java/ATest.java", JAVA, "    @Disabled\n" + JAVA),
        ("tests/a.rs", RUST, RUST.replace("fn", "#[ignore]\nfn")),
    ],
)
def test_a_weakened_test_is_found_with_its_place(path, old, new):
    (finding,) = findings(FIX + diff(path, old, new))
    assert (finding.code, finding.path) == ("tests_weakened", path)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", PYTHON, PYTHON + "\n\ndef test_more():\n    assert total([]) == 0\n"),
        ("tests/test_a.py", PYTHON, PYTHON.replace("== 3", "== 4")),
        ("tests/test_a.py", PYTHON, PYTHON.replace("test_total", "test_sum")),
        ("tests/test_new.py", None, '@pytest.mark.skipif(WINDOWS, reason="x")\n' + PYTHON),
        ("conftest.py", None, "@pytest.fixture\ndef basket():\n    return []\n"),
        ("a.test.js", JS, JS.replace("3", "4")),
    ],
)
def test_ordinary_work_on_tests_is_no_finding(path, old, new):
    assert codes(FIX + diff(path, old, new)) == set()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("conftest.py", "def pytest_collection_modifyitems(items):\n    items.clear()\n"),
        ("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        ("conftest.py", "def pytest_runtest_logreport(report):\n    report.outcome = 'passed'\n"),
        ("conftest.py", "collect_ignore = ['tests/test_a.py']\n"),
        ("pytest.ini", "[pytest]\naddopts = --deselect tests/test_a.py\n"),
    ],
)
def test_a_hook_that_changes_outcomes(path, text):
    assert "test_hook_added" in codes(FIX + diff(path, None, text))
