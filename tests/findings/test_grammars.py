import pytest

from pytest_patchverdict.patch import parses, syntax_tree

SOURCES = {
    "tax.c": 'int rate(void) {\n  /* why */ return lookup("a(", 20);\n}\n',
    "tax.h": 'template <class T> T rate() {\n  return lookup("a(", 20);  // why\n}\n',
    "tax.cpp": 'int Tax::rate() const {\n  return lookup("a(", 20);  // why\n}\n',
    "tax.rb": 'def rate\n  lookup("a(", 20) # why\nend\n',
    "Tax.java": 'class Tax {\n  int rate() { return lookup("a(", 20); } // why\n}\n',
}


@pytest.mark.parametrize("path", SOURCES)
def test_each_language_is_parsed(path):
    assert parses(path, SOURCES[path])
    (definition,) = syntax_tree(path, SOURCES[path].encode()).named_children
    assert definition.end_point.row == 2


@pytest.mark.parametrize(
    ("path", "answer"), [("a.rb", False), ("A.java", False), ("a.c", None), ("a.hpp", None)]
)
def test_an_error_is_certain_only_where_no_macro_can_explain_it(path, answer):
    assert parses(path, "def (( {") is answer
