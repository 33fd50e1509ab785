"""Reads manifests: which crates depend on which, and what is set only for tests."""

import posixpath
import re
import tomllib
from contextlib import suppress
from typing import NamedTuple

from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._mixing import mixed

_TABLE = re.compile(rb"(?m)^(?=\[)")
_FOR_TESTS = re.compile(rb"\[(?:\[test\]|[^\n]*dev-dependencies)")
_SWITCH = re.compile(rb"(?m)^([\w-]+) *= *\[\]")


def with_test_settings_of(code: bytes, tests: bytes) -> bytes:
    """A new feature that turns nothing else on goes with the tests that stand behind it."""

    def features(text: bytes) -> list[bytes]:
        table = b"".join(x for x in _TABLE.split(text) if x.startswith(b"[features]"))
        return _SWITCH.sub(lambda x: x[0] * (b'"%s"' % x[1] in text), table).split()[1:]

    def is_test(table: bytes) -> bool:
        is_switches = table.startswith(b"[features]") and features(code) == features(tests)
        return is_switches or bool(_FOR_TESTS.match(table))

    ours, theirs = ([x.rstrip() + b"\n" for x in _TABLE.split(y)] for y in (code, tests))
    joined = mixed(ours, theirs, is_test)
    return code if joined == b"".join(ours) else joined


class Crate(NamedTuple):
    name: str
    has_build_script: bool
    words: set[str]  # of its tables of dependencies


class Crates:
    """By their root folders, with all that any of the trees says of them."""

    def __init__(self, *trees: Tree) -> None:
        self._crates: dict[str, Crate] = {}
        for tree in trees:
            manifests = (path for path in tree if posixpath.basename(path) == "Cargo.toml")
            for path, text in tree.texts(manifests).items():
                with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
                    self._add(posixpath.dirname(path), text, tree)

    def _add(self, root: str, text: str, tree: Tree) -> None:
        manifest = tomllib.loads(text)
        name, old = (
            str(manifest["package"]["name"]),
            self._crates.get(root, Crate("", False, set())),
        )
        has_script = "build" in manifest["package"] or posixpath.join(root, "build.rs") in tree
        tables = [y for x, y in manifest.items() if x.endswith("dependencies") or x == "target"]
        words = set(re.findall(r"[\w-]+", str(tables)))
        self._crates[root] = Crate(name, has_script or old.has_build_script, words | old.words)

    def needed_by(self, root: str) -> list[Crate]:
        """The crate itself, and those that it is built from."""
        found = [self._crates[root]] if root in self._crates else []
        for crate in found:
            found += [x for x in self._crates.values() if x.name in crate.words and x not in found]
        return found

    def users_of(self, root: str) -> list[str]:
        crate = self._crates.get(root)
        return [
            x
            for x, other in self._crates.items()
            if crate and x != root and crate.name in other.words
        ]
