"""Parts a build file's settings for tests from those for the code."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher


def mixed(
    code: Sequence[bytes], tests: Sequence[bytes], is_test: Callable[[bytes], object]
) -> bytes:
    """Of two versions in pieces: the first, with the second's pieces where they are about tests."""
    pieces: list[bytes] = []
    for step, start, end, first, last in SequenceMatcher(None, code, tests, False).get_opcodes():
        own = code[start:end]
        if step != "equal":
            theirs = filter(is_test, tests[first:last])
            # A replaced piece keeps its place among the others.
            own = [next(theirs, b"") if is_test(piece) else piece for piece in own]
            own += theirs
        pieces += own
    return b"".join(pieces)
