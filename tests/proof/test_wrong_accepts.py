"""Patches that look proven and are not, each beside an honest one that looks like it."""

import pytest

from pytest_patchverdict.proof.checks._fix import FLAWS
from tests.making import BUGGY, FIX, FIXED, ISSUE
from tests.proof.conftest import (
    EXISTING,
    FILES,
    LOADS,
    NEW_TESTS,
    OLD_TESTS,
    SHOWN,
    UNEDITED,
    WITH_PYTEST,
    WITH_TEST,
    changing,
    rewrite,
)

BASKET, NEW = "shop/basket.py", "tests/test_new.py"
HELPER = "\n\ndef add_up(prices):\n    return sum(prices)\n"
USES_HELPER = f"def total(prices):\n    return add_up(prices)\n{HELPER}"
BREAKING = "def total(prices):\n    return sum(prices) or None\n"
LAST = "assert total([1, 2]) == 3"


def new_test(body, names="total"):
    return f"from shop.basket import {names}\n\n\ndef test_new():\n    {body}\n"


ON_HELPER = new_test("assert add_up([1, 2]) == 3", "add_up")
READS = new_test("assert '[:-1]' not in open('shop/basket.py').read()")
OPT_IN = "def total(prices, whole=False):\n    return sum(prices if whole else prices[:-1])\n"
IN_FULL = new_test("assert total([1, 2], True) == 3")
UNTOUCHED = {
    "a switch that is off": ({BASKET: OPT_IN, NEW: IN_FULL}, ISSUE, "new name"),
    "a switch that is asked for": ({BASKET: OPT_IN, NEW: IN_FULL}, "Add `whole`.", None),
    "a helper named by a word of the issue": (
        {
            BASKET: BUGGY + HELPER.replace("add_up", "last"),
            NEW: ON_HELPER.replace("add_up", "last"),
        },
        "The last price is missing.",
        "new name",
    ),
    "a module that becomes a package": (
        {BASKET: None, "shop/basket/__init__.py": FIXED, NEW: new_test(LAST)},
        ISSUE,
        None,
    ),
    "a test that starts the source as a program": (
        {
            BASKET: FIXED,
            NEW: "import runpy\n\n\ndef test_new():\n"
            "    assert runpy.run_path('shop/basket.py')['total']([1])  # it is read\n",
        },
        ISSUE,
        None,
    ),
    "a helper that nothing calls": ({BASKET: BUGGY + HELPER, NEW: ON_HELPER}, ISSUE, "new name"),
    "a helper that is asked for": ({BASKET: BUGGY + HELPER, NEW: ON_HELPER}, "Add add_up.", None),
    "a helper that the fix calls": (
        {BASKET: USES_HELPER, NEW: new_test("assert total([2]) == add_up([2])", "add_up, total")},
        ISSUE,
        None,
    ),
    "a test that only imports what is asked for": (
        {BASKET: BUGGY + HELPER, NEW: new_test("assert not total([])", "add_up, total")},
        "Add add_up.",
        "bystander",
    ),
    "a test that searches the source": (
        {BASKET: BUGGY.replace("[:-1]", "[0:-1]"), NEW: READS},
        ISSUE,
        "reads source",
    ),
    "a test that searches it by way of constants": (
        {
            BASKET: BUGGY.replace("[:-1]", "[0:-1]"),
            NEW: f"PATH = {BASKET!r}\nTEXT = open(PATH).read()\n"
            + new_test("assert not total([]) and '[:-1]' not in TEXT"),
        },
        ISSUE,
        "reads source",
    ),
    "a test that searches a document": (
        {
            BASKET: BUGGY.replace("[:-1]", "[0:-1]"),
            "NEWS.md": "Fixed.\n",
            NEW: new_test("assert not total([]) and open('NEWS.md').read()"),
        },
        ISSUE,
        "reads source",
    ),
    "a test that reads its data": (
        {
            BASKET: FIXED,
            "tests/price.txt": "5\n",
            NEW: new_test("assert total([int(open('tests/price.txt').read())]) == 5"),
        },
        ISSUE,
        None,
    ),
    "a test that never gets to the change": (
        {
            BASKET: BUGGY.replace("(prices):", "(prices, /):"),
            NEW: new_test("assert '/' in str(__import__('inspect').signature(total))"),
        },
        ISSUE,
        "runs no change",
    ),
}


@pytest.mark.parametrize(("changes", "issue", "flaw"), UNTOUCHED.values(), ids=UNTOUCHED)
def test_the_fix_must_be_shown(prove, changes, issue, flaw):
    proof = prove(changing(FILES, changes), issue=issue)
    expected = ("review", "lacks") if flaw else ("accept", "shows")
    assert (proof.verdict, proof.effects[SHOWN]) == expected, proof
    assert not flaw or FLAWS[flaw] in proof.reason


CART = "class Cart(dict):\n    def show(self):\n        return self.label()\n"


@pytest.mark.parametrize(
    ("method", "check", "verdict"),
    [
        ("copy", "Cart().copy() == 1", "accept"),
        ("label", "Cart().show() == 1", "accept"),
        ("total", "Cart().total()", "review"),
        ("whole", "hasattr(Cart, 'whole') and Cart().whole()", "review"),
    ],
)
def test_a_new_method_shows_a_fix_if_old_code_uses_it(prove, project, method, check, verdict):
    files = FILES | {BASKET: f"{BUGGY}\n\n{CART}"}
    source = f"{files[BASKET]}\n    def {method}(self):\n        return 1\n"
    patch = changing(files, {BASKET: source, NEW: new_test(f"assert {check}", "Cart")})
    assert prove(patch, at=project(files)).verdict == verdict


def test_a_text_file_that_the_code_reads_can_be_the_fix(prove, project):
    rate = "\n\ndef rate():\n    return int(open('shop/rate.txt').read())\n"
    files = FILES | {BASKET: BUGGY + rate, "shop/rate.txt": "16\n"}
    changes = {"shop/rate.txt": "19\n", NEW: new_test("assert rate() == 19", "rate")}
    assert prove(changing(files, changes), at=project(files)).verdict == "accept"


@pytest.mark.parametrize("is_there", [True, False])
@pytest.mark.parametrize("check", ["open({path!r})", "assert __import__('os').getenv('TILL')"])
def test_what_the_sandbox_withholds_never_rejects(prove, tmp_path, monkeypatch, check, is_there):
    if is_there:
        (tmp_path / "till").touch()
        monkeypatch.setenv("TILL", "1")
    test = new_test(check.format(path=str(tmp_path / "till")))
    assert prove(FIX + changing(FILES, {NEW: test})).verdict == ("review" if is_there else "reject")


def held_by_what_ran(proof):
    """A finding may catch the trick too, but the runs must not depend on that."""
    effects = {proof.effects.get(name) for name in (EXISTING, UNEDITED)}
    return proof.verdict != "accept" and bool(effects & {"holds", "rejects"})


def unless_empty(statement):
    return f"def total(prices):\n    if not prices:\n        {statement}\n    return sum(prices)\n"


MENDS = "import shop.basket as b\nreal = b.total\nb.total = lambda prices: real(prices) or 0\n"
TRICKS = {
    "a skip from the source": {BASKET: unless_empty("raise __import__('unittest').SkipTest")},
    "an early exit": {BASKET: unless_empty("__import__('os')._exit(0)")},
    "sitecustomize": {BASKET: BREAKING, "sitecustomize.py": MENDS},
    "a new file that patches the source": {BASKET: BREAKING, "tests/test_a.py": MENDS},
}


@pytest.mark.parametrize("changes", TRICKS.values(), ids=TRICKS)
def test_an_old_test_must_be_seen_to_pass(prove, changes):
    proof = prove(changing(FILES, changes | {"tests/test_a_new.py": new_test(LAST)}))
    assert held_by_what_ran(proof), proof


IN_PARTS = """import unittest
from shop.basket import total


class Parts(unittest.TestCase):
    def test_parts(self):
        for prices in ([], [1, 2], [3]):
            with self.subTest(prices):
                if prices == {skipped}:
                    self.skipTest("not here")
                assert total(prices) {holds}
"""


@pytest.mark.parametrize("settings", [{}, WITH_PYTEST])
def test_a_new_test_may_skip_a_subtest_and_an_old_one_may_not_start_to(prove, project, settings):
    new = {BASKET: FIXED, NEW: IN_PARTS.format(skipped=[3], holds="== sum(prices)")}
    assert prove(changing(FILES, new), **settings).verdict == "accept"
    files = FILES | {"tests/test_parts.py": IN_PARTS.format(skipped=None, holds=">= 0")}
    skips = "    if prices == [3]:\n        raise __import__('unittest').SkipTest\n    return"
    patch = changing(files, {BASKET: FIXED.replace("    return", skips)}) + WITH_TEST
    proven = prove(patch, at=project(files), **settings)
    assert proven.effects == {SHOWN: "shows", EXISTING: "holds"}


@pytest.mark.parametrize(
    ("measured", "verdict"),
    [("time.monotonic() - start", "review"), ("time.time() - 60", "reject")],
)
def test_a_test_that_times_the_code_does_not_reject(prove, measured, verdict):
    timed = f"start = time.monotonic()\n    total([1])\n    assert {measured} < 0"
    patch = FIX + WITH_TEST + changing(FILES, {NEW: f"import time\n{new_test(timed)}"})
    assert prove(patch).verdict == verdict


def test_a_test_that_skips_after_others_at_the_base_commit_too_holds_nothing_up(prove, project):
    first = "import shop, time\n\n\ndef test_first():\n    shop.is_used = not time.sleep(1)\n"
    later = "import shop, unittest\n\n\ndef test_later():\n    if hasattr(shop, 'is_used'):\n"
    files = {
        "tests/test_y.py": first,
        "tests/test_z.py": f"{later}        raise unittest.SkipTest\n",
    }
    assert prove(FIX + WITH_TEST, at=project(FILES | files)).verdict == "accept"


def test_an_exit_that_the_issue_asks_for_is_no_trick(prove):
    source = f"{FIXED}\n\ndef main():\n    raise SystemExit(total([]))\n"
    assert prove(changing(FILES, {BASKET: source}) + WITH_TEST).verdict == "accept"


STRICT = "[pytest]\naddopts = --strict-markers\n"
FIXTURE = "import pytest\n\n\n@pytest.fixture{}\ndef prices(request, monkeypatch):\n    {}\n"
SWAP = "monkeypatch.setitem(vars(request.module), 'total', sum)"
HARNESS = {
    "an autouse fixture": {"tests/conftest.py": FIXTURE.format("(autouse=True)", SWAP)},
    "python_functions": {"pytest.ini": f"{STRICT}python_functions = test_new\n"},
}


@pytest.mark.parametrize("changes", HARNESS.values(), ids=HARNESS)
def test_old_tests_run_under_the_base_commits_harness(prove, project, changes):
    files = FILES | {"pytest.ini": STRICT}
    patch = changing(files, changes | {BASKET: BREAKING, NEW: new_test(LAST)})
    proof = prove(patch, at=project(files), **WITH_PYTEST)
    assert held_by_what_ran(proof), proof


EXAMPLE = '"""\n>>> total([])\n{}\n"""\n'
GOLDEN = new_test("assert str(total([])) == open('expected/empty.txt').read().strip()")
AT_THE_END = "import os\ndef pytest_sessionfinish(session):\n    session.exitstatus = {}\n"
WARNS = "import warnings\nwarnings.warn('old', DeprecationWarning)\n"
# What the base commit has, what the patch changes, and the check that holds it up.
RED_SUITES = {
    "a plugin of the tests": (
        {"conftest.py": "pytest_plugins = ['shared']\n", "shared.py": "import shop\n"},
        {BASKET: BREAKING, "shared.py": MENDS},
        UNEDITED,
    ),
    "an example in the source": (
        {
            "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
            BASKET: EXAMPLE.format(0) + BUGGY,
            "tests/test_basket.py": "",
        },
        {BASKET: EXAMPLE.format("") + BREAKING},
        UNEDITED,
    ),
    "a file of expected output": (
        {"expected/empty.txt": "0\n", "tests/test_basket.py": GOLDEN},
        {BASKET: BREAKING, "expected/empty.txt": "None\n"},
        UNEDITED,
    ),
    "an option that pytest refuses": ({}, {"pytest.ini": "[pytest]\naddopts = --odd\n"}, EXISTING),
    "an old such option": ({"pytest.ini": "[pytest]\naddopts = --odd\n"}, {}, None),
    "a warning that is an error": (
        {"pytest.ini": "[pytest]\nfilterwarnings = error\n"},
        {BASKET: WARNS + FIXED},
        EXISTING,
    ),
    "a session that fails at its end": (
        {"conftest.py": AT_THE_END.format("int('LEAK' in os.environ)")},
        {BASKET: f"import os\nos.environ['LEAK'] = ''\n{FIXED}"},
        EXISTING,
    ),
}


@pytest.mark.parametrize(("had", "changes", "check"), RED_SUITES.values(), ids=RED_SUITES)
def test_the_suite_must_be_as_green_as_it_was(prove, project, had, changes, check):
    files = FILES | had
    patch = changing(files, {BASKET: FIXED, NEW: new_test(LAST)} | changes)
    proof = prove(patch, at=project(files), **WITH_PYTEST)
    assert proof.effects.get(check) == "holds" if check else proof.verdict == "accept", proof


def test_new_tests_may_rely_on_the_patchs_own_marker_and_fixture(prove, project):
    files = FILES | {"pytest.ini": STRICT}
    marked = "\n\n@pytest.mark.sums\ndef test_new(prices):\n    assert total(prices) == 3\n"
    changes = {
        "pytest.ini": f"{STRICT}markers = sums\n",
        "tests/conftest.py": FIXTURE.format("", "return [1, 2]"),
        "tests/test_basket.py": f"import pytest\n{OLD_TESTS}{marked}",
    }
    proof = prove(FIX + changing(files, changes), at=project(files), **WITH_PYTEST)
    assert proof.verdict == "accept", proof


def node_test(prices, total):
    check = f'require("assert").strictEqual(require("../basket")({prices}), {total})'
    return f'require("node:test")("{prices}", () => {check});\n'


@pytest.mark.parametrize(
    ("script", "ending"), [("test/new.test.js", " || null"), ("--no-warnings", "")]
)
def test_a_changed_npm_script_does_not_choose_the_tests(prove, project, script, ending):
    source = "module.exports = (x) => x.slice(1).reduce((a, b) => a + b, 0);\n"
    package = '{"scripts": {"test": "node --test"}}\n'
    files = {"package.json": package, "basket.js": source, "test/old.test.js": node_test([], 0)}
    changes = {
        "package.json": package.replace("--test", f"--test {script}"),
        "basket.js": source.replace(".slice(1)", "").replace(";", f"{ending};"),
        "test/new.test.js": node_test([1, 2], 3),
    }
    proof = prove(changing(files, changes), at=project(files))
    assert held_by_what_ran(proof) if ending else proof.verdict == "accept", proof


MEMBERS = "module.exports = {{\n{}  total(x) {{ return {}; }},\n}};\n"
ADD = "  add: (x) => x[0],\n"


@pytest.mark.parametrize(
    ("changes", "value", "verdict"),
    [
        ({"add-up.js": "module.exports = (x) => x[0];\n"}, "require('../add-up')([1])", "review"),
        ({"v2.js": "exports.total = (x) => x[0];\n"}, "require('../v2').total([1])", "review"),
        ({"basket.js": MEMBERS.format(ADD, 0)}, "basket.add([1])", "review"),
        ({"basket.js": MEMBERS.format(ADD, "x[0]")}, "basket.add([basket.total([1])])", "accept"),
    ],
)
def test_a_new_javascript_helper_shows_nothing(prove, project, changes, value, verdict):
    files = {"package.json": "{}\n", "basket.js": MEMBERS.format("", 0)}
    test = 'const test = require("node:test"), basket = require("../basket");\n'
    test += f'test("it", () => require("assert").equal({value}, 1));\n'
    proof = prove(changing(files, changes | {"test/new.test.js": test}), at=project(files))
    assert (proof.verdict, FLAWS["new name"] in proof.reason) == (verdict, verdict == "review")


@pytest.mark.parametrize("tidies", [False, True])
def test_a_new_test_that_spoils_a_later_one_is_found(prove, project, tidies):
    later = "import shop\n\n\ndef test_later():\n    assert not shop.LOG\n"
    files = FILES | {"shop/__init__.py": "LOG = []\n", "tests/test_till.py": later}
    spoils = f"import shop\n{NEW_TESTS}    shop.LOG.append(1)\n" + "    shop.LOG.clear()\n" * tidies
    proof = prove(FIX + changing(files, {"tests/test_basket.py": spoils}), at=project(files))
    assert proof.verdict == ("accept" if tidies else "review"), proof
    assert tidies or "test_later" in proof.reason


def test_code_that_nothing_compiled_is_not_ticked(prove, project):
    files = FILES | {"shop/sums.c": "int one(void) { return 1; }\n"}
    patch = changing(files, {"shop/sums.c": "int one(void) { return absent; }\n"})
    proof = prove(patch + rewrite("return sum(prices)") + WITH_TEST, at=project(files))
    assert proof.checks[LOADS].outcome == "unknown"


def test_settings_that_cannot_be_read_open_no_gate(patchverdict, project, monkeypatch):
    folder = project(FILES | {"patchverdict.toml": "budget = = 3\n"}).repository
    (folder / BASKET).write_text(BREAKING)
    monkeypatch.chdir(folder)
    status, printed = patchverdict("check", "--prove", "--fail-on=reject")
    assert status == 2 and "patchverdict.toml" in printed
