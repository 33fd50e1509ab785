"""Bound receipts: a receipt tied to all that it rests on, which can be verified offline."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.providers import encode_request
from pytest_patchverdict.review._decision import (
    POLICY_VERSION,
    QUESTION_SET_VERSION,
    QUESTIONS,
    decide,
    execution_of,
    review_state,
)
from pytest_patchverdict.review._types import Receipt, Submission
from pytest_patchverdict.review._validate import validate

BINDING_VERSION = 1
MAX_CHARACTERS = 2_000_000
_MAX_NODES = 100_000
_MAX_DEPTH = 64


class Binding(Struct, frozen=True, kw_only=True, rename="camel"):
    policy_version: int  # of the validation rules and the decision table
    threshold: float
    question_set_version: int
    model: str | None  # as requested
    source: Literal["jev", "mock", "none"]
    task: str
    files: dict[str, str]
    evidence: tuple[str, ...]
    request: str | None  # the body in the System One protocol; None when nothing was asked


class BoundReceipt(Struct, frozen=True, kw_only=True, rename="camel"):
    binding_version: int = BINDING_VERSION
    receipt: Receipt
    binding: Binding
    integrity: str  # SHA-256 of the rest; it is no signature


def bind(receipt: Receipt, submission: Submission, model: str | None) -> BoundReceipt:
    binding = _binding(submission, receipt, receipt.threshold, model)
    return BoundReceipt(receipt=receipt, binding=binding, integrity=_digest(receipt, binding))


def verify(
    bound: BoundReceipt, submission: Submission, threshold: float, model: str | None = None
) -> list[str]:
    """Why the receipt does not hold for this submission as it is now; empty if it does."""
    if bound.binding_version != BINDING_VERSION:
        return [f"the binding's version is {bound.binding_version}, not {BINDING_VERSION}"]
    current = _binding(submission, bound.receipt, threshold, model or bound.binding.model)
    return [*_record_faults(bound, submission), *_changes(bound.binding, current)]


def _binding(
    submission: Submission, receipt: Receipt, threshold: float, model: str | None
) -> Binding:
    review = receipt.jev
    request = encode_request(model or "", review_state(submission), QUESTIONS) if review else None
    return Binding(
        policy_version=POLICY_VERSION,
        threshold=threshold,
        question_set_version=QUESTION_SET_VERSION,
        model=model,
        source=review.source if review else "none",
        task=submission.task,
        files=submission.files,
        evidence=submission.evidence,
        request=request.decode() if request else None,
    )


def _record_faults(bound: BoundReceipt, submission: Submission) -> Iterator[str]:
    receipt, binding = bound.receipt, bound.binding
    if _digest(receipt, binding) != bound.integrity:
        yield "the digest does not match: the record was changed"
    if receipt.proposal != submission.proposal:
        yield "the proposal differs"
    if (receipt.threshold, receipt.question_set_version) != (
        binding.threshold,
        binding.question_set_version,
    ):
        yield "the receipt and its binding disagree"
    if receipt.jev and not receipt.validation.ok:
        yield "a rejected proposal has a review"
    try:
        verdict, reason = decide(validate(submission), receipt.jev, binding.threshold)
    except InputError as error:
        yield str(error)
        return
    recorded = receipt.verdict, receipt.reason, receipt.execution
    if (verdict, reason, execution_of(verdict)) != recorded:
        yield f"deciding again gives {verdict} ({reason})"


def _changes(then: Binding, now: Binding) -> Iterator[str]:
    for path in sorted(then.files.keys() | now.files.keys()):
        if then.files.get(path) != now.files.get(path):
            yield f"the file {path} differs"
    for name in Binding.__struct_fields__:
        if name != "files" and getattr(then, name) != getattr(now, name):
            yield f"the {name.replace('_', ' ')} differs"


def _digest(receipt: Receipt, binding: Binding) -> str:
    parts = {"bindingVersion": BINDING_VERSION, "receipt": receipt, "binding": binding}
    _check_size(receipt.proposal)
    try:
        text = json.dumps(
            msgspec.to_builtins(parts),
            sort_keys=True,
            separators=(",", ":"),
            ensure_ascii=False,
            allow_nan=False,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"the receipt cannot be bound: {error}") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a bound receipt is limited to {MAX_CHARACTERS:,} characters")
    return hashlib.sha256(text.encode()).hexdigest()


def _check_size(proposal: object) -> None:
    """A rejected proposal is recorded as it came, so it can have any shape."""
    level: list[Any] = [proposal]
    nodes = 0
    for _ in range(_MAX_DEPTH):
        nodes += len(level)
        containers = (x.values() if isinstance(x, dict) else x for x in level if _holds_more(x))
        level = [item for container in containers for item in container]
        if nodes > _MAX_NODES:
            break
    if level or nodes > _MAX_NODES:
        raise InputError(f"a bound receipt is limited to {_MAX_NODES:,} nodes, {_MAX_DEPTH} deep")


def _holds_more(value: object) -> bool:
    return isinstance(value, dict | list | tuple)
