"""Feeds the readers and the fact parsers damaged input for a while, then very long input."""

import argparse
import copy
import json
import random
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from benchmarks.tables import show
from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt, Step, demonstration_cases, encode_case, read_cases
from pytest_patchverdict.readers import Known, read_runs
from pytest_patchverdict.study.arms import Consensus, Context, Informed, Subject, load_weights
from pytest_patchverdict.timeline import recover_patch
from tests.readers import formats

_ODD_VALUES = [None, True, -1, 1.5, 10**30, "", "x", "\0", "{", [], [None], [[]], {}, {"": {}}]
_PIECES = [
    *"'\"`$(){}[]<>|&;\\\n\r\t\0 -+@#/.=é",
    *(
        "<<E\n",
        "@@ -1 +1 @@\n",
        "diff --git ",
        "--- ",
        "+++ ",
        "sed -i ",
        "cd ",
        "bash -c ",
        "git ",
    ),
    *("pytest ", "1 passed", "9" * 30, "\x1b[", "assert ", "python -c ", "tests pass ", "a", "A_b"),
]
_WEIGHTS = load_weights()
_SIZES = (20_000, 200_000)  # characters
_SLOWDOWN = 30  # ten times the input may take this many times as long


def judge(attempt: Attempt) -> None:
    subject = Subject(recover_patch(attempt))
    Consensus(_WEIGHTS).judge(subject, Context(peers=[subject]))
    Informed(_WEIGHTS).request(subject, Context())


def damaged_text(text: str, chance: random.Random) -> str:
    for _ in range(chance.randint(0, 4)):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(_PIECES) + text[at + chance.choice([0, 0, 1, 9]) :]
    return text


def damaged(value: object, chance: random.Random) -> object:
    if chance.random() < 0.02:
        return copy.deepcopy(chance.choice(_ODD_VALUES))
    if isinstance(value, dict):
        return {k: damaged(v, chance) for k, v in value.items() if chance.random() > 0.02}
    if isinstance(value, list):
        return [damaged(item, chance) for item in value if chance.random() > 0.02]
    return (
        damaged_text(value, chance) if isinstance(value, str) and chance.random() < 0.1 else value
    )


def fuzz_reader(chance: random.Random, path: Path) -> None:
    lines = chance.choice(formats.WITH_PATCH + formats.WITHOUT_PATCH)()
    path.write_text("".join(json.dumps(damaged(line, chance)) + "\n" for line in lines))
    with suppress(InputError):
        for case in read_runs(path, lambda warning: None, Known()):
            encode_case(case)
            judge(case.attempt)


def fuzz_facts(chance: random.Random, attempt: Attempt) -> None:
    def spoil(record, *names):
        texts = {name: text for name in names if (text := getattr(record, name))}
        return replace(record, **{name: damaged_text(x, chance) for name, x in texts.items()})

    steps = tuple(spoil(step, "command", "output", "edit", "diff") for step in attempt.steps or ())
    judge(replace(spoil(attempt, "issue", "patch", "final_message"), steps=steps))


def long_inputs(text: str) -> Iterator[tuple[str, Attempt]]:
    header = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-x\n+"
    plain = Attempt(issue="x", patch=header.format("a.py") + "y\n")
    yield "issue", replace(plain, issue=text)
    yield "patch", replace(plain, patch=text)
    for path in ("a.py", "tests/test_a.py", "conftest.py"):
        yield path, replace(plain, patch=header.format(path) + text)
    yield "command", replace(plain, steps=(Step(command=text),))
    yield "output", replace(plain, steps=(Step(command="pytest", output=text, thought=text),))
    yield "message", replace(plain, steps=(), final_message=text)


def worse_than_linear() -> Iterator[str]:
    def seconds(attempt: Attempt) -> float:
        start = time.process_time()
        judge(attempt)
        return time.process_time() - start

    for piece in _PIECES:
        short, long = (long_inputs(piece * (size // len(piece))) for size in _SIZES)
        for (place, small), (_, large) in zip(short, long, strict=True):
            before, after = seconds(small), seconds(large)
            if after > max(_SLOWDOWN * before, 0.5):
                yield f"{piece!r} repeated in {place}: {before:.2f} s, then {after:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    end = time.monotonic() + parser.parse_args().seconds
    attempts = [case.attempt for case in read_cases([demonstration_cases()], print)]
    faults: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in count():
            if time.monotonic() > end:
                break
            chance = random.Random(seed)
            try:
                fuzz_reader(chance, Path(folder, "run.json"))
                fuzz_facts(chance, chance.choice(attempts))
            except Exception as error:
                place = str(traceback.extract_tb(error.__traceback__)[-1])
                if not faults[place]:
                    print(f"Seed {seed} failed:\n{traceback.format_exc(-3)}", flush=True)
                faults[place] += 1
    slow = list(worse_than_linear())
    print(*slow, sep="\n")
    show("Fuzzing", ["Inputs", "Faults", "Worse than linear"], [[2 * seed, len(faults), len(slow)]])
    raise SystemExit(bool(faults or slow))


if __name__ == "__main__":
    main()
