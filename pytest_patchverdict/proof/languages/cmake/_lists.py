"""Reads a CMakeLists.txt, which says both how to build the code and which tests there are."""

import re

from pytest_patchverdict.proof.languages._mixing import mixed

_TOKEN = re.compile(rb'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|\\.|(\w+)[ \t]*\(|[()]', re.S)
_COMMENT = re.compile(rb"#.*")
_TEST_WORD = re.compile(rb"(?i:(?<![a-z])(?:[cg]|doc|unit)?test)|[a-z]Test")
_TEST_PROGRAM = re.compile(rb"(?i)\badd_executable\s*\(\s*([\w.-]+)[^)]*")
_LOOP = re.compile(rb"(?i)\bforeach\s*\(\s*\w+([^)]*)")
_SUBJECT = re.compile(rb"\(\s*(?:APPEND\s+|TARGET\s+)?([\w.-]+)")
_BLOCKS = (b"if", b"foreach", b"while", b"function", b"macro", b"block")


def with_tests_of(code: bytes, tests: bytes) -> bytes:
    ours, theirs = _statements(code), _statements(tests)
    about_tests = b"".join(x for x in (*ours, *theirs) if _names_tests(x))
    # Programs that are tests, and the lists that loops make tests from.
    names = {x[1] for x in _TEST_PROGRAM.finditer(about_tests) if _TEST_WORD.search(x[0])}
    names |= {name for items in _LOOP.findall(about_tests) for name in re.findall(rb"\w+", items)}

    def is_test(statement: bytes) -> bool:
        subject = _SUBJECT.search(_COMMENT.sub(b"", statement))
        return _names_tests(statement) or bool(subject and subject[1] in names)

    joined = mixed(ours, theirs, is_test)
    return code if joined == b"".join(ours) else joined


def _names_tests(statement: bytes) -> bool:
    return bool(_TEST_WORD.search(_COMMENT.sub(b"", statement)))


def _statements(text: bytes) -> list[bytes]:
    """Each command or block of commands, with what leads up to it and the rest of its line."""
    ends, brackets, blocks = [0], 0, 0
    for token in _TOKEN.finditer(text):
        if token[2] and not brackets:
            name = token[2].lower()
            blocks += (name in _BLOCKS) - (name[:3] == b"end" and name[3:] in _BLOCKS)
        brackets += bool(token[2] or token[0] == b"(") - (token[0] == b")")
        if token[0] == b")" and not brackets and not blocks:
            ends.append(text.find(b"\n", token.end()) + 1 or len(text))
    pieces = (text[start:end] for start, end in zip(ends, [*ends[1:], len(text)], strict=True))
    return [piece.removesuffix(b"\n") + b"\n" for piece in pieces if piece]
