import pytest

from pytest_patchverdict.patch import Line, flat, nested, parses

SOURCES = {
    "tax.c": 'int rate(void) {\n  /* why */ return lookup("a(", 20);\n}\n',
    "tax.h": 'template <class T> T rate() {\n  return lookup("a(", 20);  // why\n}\n',
    "tax.cpp": 'int Tax::rate() const {\n  return lookup("a(", 20);  // why\n}\n',
    "tax.rb": 'def rate\n  lookup("a(", 20) # why\nend\n',
    "Tax.java": 'class Tax {\n  int rate() { return lookup("a(", 20); } // why\n}\n',
}


@pytest.mark.parametrize("path", SOURCES)
def test_code_is_read_without_its_comments(path):
    lines = [Line("+", text, 1) for text in SOURCES[path].splitlines()]
    tokens = [(token.kind, token.text) for token in flat(nested(path, lines))]
    assert {("name", "lookup"), ("string", '"a("'), ("number", "20")} <= set(tokens)
    assert not any("why" in text for _, text in tokens)
    assert parses(path, SOURCES[path])


@pytest.mark.parametrize(
    ("path", "answer"), [("a.rb", False), ("A.java", False), ("a.c", None), ("a.hpp", None)]
)
def test_an_error_is_certain_only_where_no_macro_can_explain_it(path, answer):
    assert parses(path, "def (( {") is answer
