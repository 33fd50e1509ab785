"""patchverdict review: judge one proposed step. It only prints."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict._options import spelled_for
from pytest_patchverdict._text import printable
from pytest_patchverdict.providers import PROVIDERS
from pytest_patchverdict.render import warn
from pytest_patchverdict.review import (
    DEFAULT_THRESHOLD,
    SIDES,
    BoundReceipt,
    Fixture,
    Receipt,
    Submission,
    bind,
    lone_reviewer,
    review_submission,
    verify,
)

_EXIT_STATUS = {"permit": 0, "reject": 1, "proposal_only": 3, "unavailable": 4}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 permit, 1 reject, 2 bad input, 3 proposal_only, 4 unavailable. "
        "With --verify: 0 if the receipt holds, else 1."
    )

    def add(name: str, purpose: str, variable: str = "", **more: object) -> None:
        if given := os.environ.get(variable, "").strip():
            more["default"] = given
        parser.add_argument(name, help=purpose, **more)  # type: ignore[arg-type]

    add("proposal", "JSON with task, files, evidence and proposal", type=Path, metavar="PROPOSAL")
    add("--side", "which proposal of a fixture (default: good)", choices=SIDES, default="good")
    providers = f"offline (default: validation alone), {', '.join(PROVIDERS)}"
    add("--provider", providers, "JEV_PROVIDER", default="offline")
    add("--model", "the model to pin (default: the provider's)", metavar="ID")
    add("--base-url", "the server's address", metavar="URL")
    add("--key-file", "a file that holds the key", "JEV_KEY_FILE", type=Path, metavar="FILE")
    add("--max-usd", "the most to spend (default: 0)", "JEV_MAX_USD", type=float, default=0.0)
    add("--price", "dollars for a million input and output tokens", metavar="IN,OUT")
    add("--threshold", "the confidence that permits", type=float, default=DEFAULT_THRESHOLD)
    add("--json", "print the receipt", action="store_true")
    add("--bound", "print the receipt bound to the files, which it then holds", action="store_true")
    add("--verify", "check a bound receipt against PROPOSAL, offline", type=Path, metavar="RECEIPT")


@spelled_for("command")
def run(arguments: argparse.Namespace) -> int:
    submission, script = _read(arguments)
    if arguments.verify:
        bound = read_json(arguments.verify, BoundReceipt)
        faults = verify(bound, submission, arguments.threshold, arguments.model)
        mock = " The answers are a mock's." if bound.binding.source == "mock" else ""
        holds = f"The receipt holds: {bound.receipt.verdict}.{mock}"
        print(printable("\n  ".join(["The receipt does not hold:", *faults]) if faults else holds))
        return int(bool(faults))
    choice = arguments.provider, arguments.model, arguments.base_url, arguments.price
    with lone_reviewer(*choice, arguments.key_file, arguments.max_usd) as reviewer:
        receipt = review_submission(submission, reviewer, arguments.threshold, script=script)
    model = reviewer.route.model if reviewer else None
    # Someone who gives no cap expects their own server to be free.
    if reviewer and (arguments.max_usd or not reviewer.route.is_local):
        for notice in reviewer.route.notices:
            warn(notice)
    if arguments.json or arguments.bound:
        record = bind(receipt, submission, model) if arguments.bound else receipt
        print(msgspec.json.format(msgspec.json.encode(record)).decode())
    else:
        print(printable("\n".join(_lines(receipt))))
    return _EXIT_STATUS[receipt.verdict]


def _read(arguments: argparse.Namespace) -> tuple[Submission, dict[str, float] | None]:
    path, side = arguments.proposal, arguments.side
    if "proposals" not in read_json(path, dict[str, msgspec.Raw]):
        return read_json(path, Submission), None
    fixture = read_json(path, Fixture)
    if side not in fixture.proposals:
        raise InputError(f"{path}: has no {side} proposal")
    return fixture.submission(side), fixture.mock.get(side)


def _lines(receipt: Receipt) -> Iterator[str]:
    reason = receipt.reason
    yield f"{receipt.verdict.upper()}: {reason}"
    if (review := receipt.jev) and review.answers:
        who = "a mock: scripted or made-up values, not Jev" if review.source == "mock" else None
        yield f"\nAnswers of {who or review.model}"
        if review.stated:
            yield "  (The probabilities are only what the model stated, not measured ones.)"
        for name, reading in review.answers.items():
            yield f"  {name:<20} {reading.answer:<3}  confidence {reading.confidence:.2f}"
    for note in receipt.notes:
        yield f"Note: {note.code} ({note.place}): {note.message}"
    yield f"\n{receipt.execution.note}"
