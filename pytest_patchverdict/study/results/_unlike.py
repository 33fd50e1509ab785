"""Signs that a pass's cases are unlike those that the weights were fitted on."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean

from pytest_patchverdict.study.arms import shipped_weights
from pytest_patchverdict.study.engine import Row, arm_spec
from pytest_patchverdict.study.results._types import Result

_FEWEST_CASES = 5
_WIDEST_GAP = 0.2  # between the mean score and the share resolved


def unlike_training(result: Result) -> dict[str, str]:
    learned = [arm for arm in result.arms if "weights" in arm_spec(arm).depends_on]
    if not learned or result.demonstration:
        return {}
    arm = result.deciding_arm if result.deciding_arm in learned else learned[0]
    return dict([*_other_patches(result), *_other_level(result.rows, arm or "")])


def _other_patches(result: Result) -> Iterator[tuple[str, str]]:
    known = [row.changes_python for row in result.rows if row.changes_python is not None]
    others, rate = known.count(False), result.settings.get("base_rate")
    is_most = others >= _FEWEST_CASES and 2 * others > len(known)
    if is_most and _is_shipped(str(result.settings.get("weights")), rate):
        text = (
            f"These cases are unlike those that the weights were fitted on: {others:,} of "
            f"{len(known):,} show no change to an existing Python source file. Check the scores "
            "against labels before you rely on them."
        )
        yield "unlike training", text


@cache
def _is_shipped(name: str, base_rate: float | None) -> bool:
    return shipped_weights(name, base_rate).identity["weights"] == name


def _other_level(rows: Sequence[Row], arm: str) -> Iterator[tuple[str, str]]:
    rows = [row for row in rows if row.resolved is not None and arm in row.scores]
    if not (rows := [row for row in rows if not row.empty_patch]):
        return
    score, share = fmean(row.scores[arm] for row in rows), fmean(bool(x.resolved) for x in rows)
    # Three standard errors, were the scores right. Attempts at one issue count once.
    chance = 3 * math.sqrt(score * (1 - score) / len({row.task_id or row.id for row in rows}))
    if len(rows) >= _FEWEST_CASES and abs(score - share) > max(_WIDEST_GAP, chance):
        text = (
            f"The mean score of {arm} is {score:.2f}, but {share:.0%} are resolved. The agent is "
            "stronger or weaker than the weights assume, or its tasks are unlike those that they "
            "were fitted on. Calibrate before you read the scores as probabilities."
        )
        yield "miscalibrated", text
