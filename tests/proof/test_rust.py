"""Telling a Rust file's tests from its code."""

import pytest
from pytest_patchverdict.proof._rust import has_same_code, with_tests_of, without_tests

SHAPES = [
    "fn f() { CODE }\n#[cfg(test)]\nmod tests { TEST }\n",
    '#[cfg(all(feature = "std", test))]\nmod tests { TEST }\nfn f() { CODE }\n',
    "#[cfg(all(not(miri), test))] mod tests { TEST }\nfn f() { CODE }\n",
    "mod inner {\n    fn f() { CODE }\n    #[cfg(test)]\n    mod tests { TEST }\n}\n",
    "impl A {\n    fn f() { CODE }\n    #[cfg(test)]\n    fn helper() { TEST }\n}\n",
    "fn f() { CODE }\n#[rstest]\n#[case(1)]\nfn t() { TEST }\n",
    "impl A {\n    /// ```\n    /// TEST\n    /// ```\n    fn f() { CODE }\n}\n",
    "//! ```\n//! TEST\n//! ```\n#![no_std]\nfn f() { CODE }\n",
]


def filled(shape, code, test):
    return shape.replace("CODE", f"{code}!();").replace("TEST", f"{test}!();").encode()


@pytest.mark.parametrize("shape", SHAPES)
def test_one_versions_code_is_joined_with_the_others_tests(shape):
    old, new = filled(shape, "bug", "few"), filled(shape, "fix", "more")
    mixed = with_tests_of(old, new)
    assert sorted(mixed.split()) == sorted(filled(shape, "bug", "more").split())
    assert has_same_code(mixed, old) and not has_same_code(mixed, new)


@pytest.mark.parametrize("mark", ["not(test)", "any(test, unix)", 'feature = "test"'])
def test_code_that_also_ships_is_no_test(mark):
    source = f"#[cfg({mark})]\nfn f() {{}}\n".encode()
    assert without_tests(source) == source
