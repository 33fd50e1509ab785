"""Where a patch changes code, and which definitions it adds."""

import ast

import pytest
from hypothesis import given, settings, strategies as st

from pytest_patchverdict.proof import reads_source
from pytest_patchverdict.proof._definitions import definitions, without_changes_to_old_code
from pytest_patchverdict.proof._hunks import function_entries, hunks_of

PYTHON = '''TAX = 1


def total(prices):
    """Adds up."""
    if not prices:
        log(prices)
        return 0
    return sum(prices)  # all
'''
GO = "package a\n\nfunc F(x int) int {\n\ty := x + 1\n\treturn y\n}\n"


def statements(source, sites):
    return sorted(source.encode()[x.start : x.end].decode().splitlines()[0] for x in sites)


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "expected"),
    [
        ("a.py", PYTHON, "return 0", "return None", [["return None"]]),
        ("a.py", PYTHON, "not prices", "prices == []", [["if prices == []:"]]),
        ("a.py", PYTHON, "total(prices)", "total(prices=())", [["if not prices:"]]),
        ("a.py", PYTHON, "        log(prices)\n", "", [["if not prices:"]]),
        ("a.py", PYTHON, "        return 0", "    return 0", [["return 0"]]),
        ("a.py", PYTHON, "TAX = 1", "TAX = 2", [[]]),
        ("a.py", PYTHON, "# all", "# every one", []),
        ("a.py", PYTHON, "Adds up.", "Sums.", []),
        ("a.py", PYTHON, "\n\n\n", "\n\n", []),
        ("a.go", GO, "+ 1", "+ 2", [["y := x + 2"]]),
        ("a.js", "const f = (x) => x + 1;\n", "1", "2", [["x + 2"]]),
        ("a.rs", "fn f() -> u8 {\n    1\n}\n", "1", "2", [["2"]]),
        ("a.rs", "const fn f() -> u8 {\n    1\n}\n", "1", "2", [[]]),
        ("a.c", "int f(void) {\n  return 1;\n}\n", "1", "2", [["return 2;"]]),
        ("rates.txt", "# 1\n", "1", "2", [[]]),
    ],
)
def test_a_change_is_probed_at_the_statement_that_holds_it(path, source, old, new, expected):
    changed = source.replace(old, new)
    hunks = hunks_of(path, source.encode(), changed.encode())
    assert [statements(changed, hunk.sites) for hunk in hunks] == expected


def test_changes_far_apart_are_hunks_of_their_own():
    old, new = (f"A = {n}\n" + "pass\n" * 9 + f"B = {n}\n" for n in (1, 2))
    hunks = hunks_of("a.py", old.encode(), new.encode())
    expected = [(1, "A = 1\n", "A = 2\n"), (11, "B = 1\n", "B = 2\n")]
    assert [(x.place.line, x.old, x.new) for x in hunks] == expected


def test_a_function_is_entered_past_its_docstring():
    source = f"{PYTHON}class A:\n    @property\n    def é(self):\n        return 1\n"
    entries = function_entries("a.py", source.encode())
    assert statements(source, entries) == ["if not prices:", "return 1"]


@pytest.mark.parametrize(
    ("path", "source", "names"),
    [
        ("a.py", "import os\nA = 1\nclass B:\n    @x\n    def c(self):\n        d = 1\n", "A B c"),
        ("a.go", "package a\ntype A int\nfunc (a A) B() {}\nfunc C() {}\n", "A B C"),
        ("a.js", "export const a = () => 1;\nclass B { c() {} }\nexports.d = 1;\n", "a B c d"),
        ("a.rs", "use x::y;\nstruct A;\nimpl A { fn b() {} }\n", "A A b"),
        ("a.c", "#include <x.h>\nint *a(void) { return 0; }\n", "a"),
        ("a.txt", "def a(): pass\n", ""),
    ],
)
def test_definitions(path, source, names):
    assert [x.name for x in definitions(path, source.encode()).values()] == names.split()


def undone(old, new, names=()):
    return without_changes_to_old_code("a.py", old.encode(), new.encode(), names).decode()


def test_old_code_gets_back_its_imports_and_new_names_stay_exported():
    old = "import math\n__all__ = ['a']\ndef a():\n    return math.floor(1.5)\n"
    new = "__all__ = ['a', 'b']\ndef a():\n    return 2\ndef b():\n    return 3\n"
    module = {}
    exec(undone(old, new, {"b"}), module)
    assert (module["a"](), module["b"](), module["__all__"]) == (1, 3, ["a", "b"])


FUNCTIONS = st.dictionaries(st.sampled_from("abcde"), st.integers(0, 2), min_size=1)


@settings(max_examples=40)
@given(FUNCTIONS, FUNCTIONS, st.booleans())
def test_undoing_keeps_new_definitions_and_restores_every_old_one(old, new, in_class):
    def source(functions):
        lines = (f"{'    ' * in_class}def {x}(): return {y}\n" for x, y in functions.items())
        return "class A:\n" * in_class + "".join(lines)

    module = ast.parse(undone(source(old), source(new)))
    body = module.body[0].body if in_class else module.body
    assert {node.name: node.body[0].value.value for node in body} == new | old


@pytest.mark.parametrize(
    ("test", "reads"),
    [
        ('import { f } from "../shop.js"; f(read("data.json"));', False),
        ("// shop.js is already spread over threads", False),
        ('fs.readFileSync(require.resolve("../shop.js"))', True),
    ],
)
def test_importing_a_file_is_not_reading_it(test, reads):
    assert reads_source(test, ["src/shop.js"]) == reads
