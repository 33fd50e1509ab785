"""What a reader must be told about a pass before trusting its figures."""

from collections.abc import Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.engine import MODEL_ARMS, Row, arm_spec
from pytest_patchverdict.study.results._types import Result
from pytest_patchverdict.study.results._unlike import unlike_training
from pytest_patchverdict.study.stats import SIDES


def marks(result: Result) -> dict[str, str]:
    """A word or two for a table cell, each with the sentence that explains it."""
    found = flaws(result) | _stated(result) | _training_data(result.rows) | unlike_training(result)
    if by_hand := [side for side in SIDES if result.bands and result.bands.is_by_hand(side)]:
        found["uncertified"] = (
            f"The cut-off to {' and to '.join(by_hand)} was set by hand, so nothing vouches for "
            "the precision of those verdicts."
        )
    return found


def flaws(result: Result) -> dict[str, str]:
    """The marks that make a pass less than a whole, real one."""
    found = {}
    if result.mode == "mock":
        found["mock"] = "A mock answered for the model. It checks plumbing and is never a result."
    if result.demonstration:
        found["demonstration"] = "These are model-written demonstration cases, not a result."
    if result.status == "partial":
        found["partial"] = "The pass stopped early; the figures cover only what it finished."
    if result.filter or result.limit:
        selection = result.filter or f"limit {result.limit}"
        found["filtered"] = f"Only part of the pass was selected ({selection})."
    if result.revealed_tests:
        found["revealed tests"] = "The informed arm was told what the hidden tests cover."
    return found


def arm_marks(result: Result, arm: str, rows: Sequence[Row]) -> dict[str, str]:
    """The marks that bear on one arm's scores for these rows."""
    found = flaws(result)
    if arm in MODEL_ARMS:
        found |= _stated(result)
    else:
        found.pop("mock", None)
    return found | (_training_data(rows) if "weights" in arm_spec(arm).depends_on else {})


def _stated(result: Result) -> dict[str, str]:
    text = "The model stated its probabilities in words; they were not read from its tokens."
    return {"stated": text} if result.stated_probabilities else {}


def _training_data(rows: Sequence[Row]) -> dict[str, str]:
    if not (seen := sum(row.seen_in_training for row in rows)):
        return {}
    # An issue is known by how its text starts, so one that was scrubbed or reworded is missed.
    part = f"at least {seen:,}" if seen < len(rows) else f"{seen:,}"
    return {
        "training data": f"The weights were trained on the issues of {part} of the "
        f"{counted(len(rows), 'case')}, so the learned arms may do better here than on new issues."
    }


def is_proved(result: Result) -> bool:
    """Whether the verdicts come from running the patches, and not from a score."""
    options = result.settings.get("replay_options") or {}
    return bool(options.get("prove")) and any(arm_spec(x).needs_checkout for x in result.arms)


def missing_band(result: Result) -> str | None:
    """Why no score accepts a case, which a reader would otherwise take for a finding."""
    if is_proved(result):
        return "The verdicts come from the proof, which ran each patch. The scores only rank."
    if result.bands is None or result.bands.accept is not None:
        return None
    if result.settings.get("calibration"):
        return "The calibration has no accept band, so no score accepts a case."
    return (
        "No score accepts a case until `patchverdict calibrate` has found an accept band on "
        "labelled runs. Until then, read the cases in the order of their scores."
    )


def unheard_model(result: Result) -> str | None:
    """Someone who paid for a model expects its answers to count."""
    asked = [arm for arm in result.arms if arm in MODEL_ARMS]
    if not asked or result.deciding_arm in (None, *asked) or is_proved(result):
        return None
    return (
        f"The verdicts come from {result.deciding_arm}, which asks no model. The model's answers "
        f"({', '.join(asked)}) were only recorded. To let them decide, run "
        f"--pv-arms={asked[-1]} or calibrate that arm."
    )


def route_name(result: Result) -> str:
    """The provider and the model that answered."""
    models = ", ".join(result.answered_by) or result.model
    return f"{result.provider} ({models})" if models and result.mode == "live" else result.provider


def pass_name(result: Result) -> str:
    """Such as "zen (jev-1.13) dev r2 [partial]"."""
    name = f"{route_name(result)} {result.subset} r{result.repeat}"
    found = marks(result)
    return f"{name} [{', '.join(found)}]" if found else name
