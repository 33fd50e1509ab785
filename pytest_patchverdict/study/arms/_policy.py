"""The rules and wording, frozen under a version so that they cannot be tuned to a result."""

import hashlib
from typing import Any

import msgspec

from pytest_patchverdict.study.arms import _code, _informed, _one_call, _staged, _state

# Raise this with any change to a rule, a question or a state. A test holds each fingerprint.
VERSION = 1


def policy() -> dict[str, Any]:
    questions = {
        "one_call": _one_call.QUESTIONS,
        "staged": _staged.QUESTIONS,
        "informed": _informed.QUESTIONS | _informed.REVEALED_QUESTIONS,
    }
    return {
        "version": VERSION,
        "frozen_before_live_runs": True,
        "default_threshold": 0.5,
        "rules": {"code": _code.RULE, "staged": _staged.RULE, "informed": _informed.RULE},
        "failures": "An error is recorded as one, never as a score. A stopped pass is partial.",
        "clips": {"patch": _state.PATCH_CHARACTERS, "test_output": _state.OUTPUT_CHARACTERS},
        "questions": msgspec.to_builtins(questions),
    }


def wording() -> str:
    """The version with a hash of the text, so that even an unversioned edit blocks a resume."""
    return f"{VERSION}-{hashlib.sha256(msgspec.json.encode(policy())).hexdigest()[:8]}"
