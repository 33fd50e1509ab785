"""The one declaration of each arm. Options, plans, rows, reports and calibrations all read it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict._options import Settings
from pytest_patchverdict.study import arms, examining
from pytest_patchverdict.study.arms import Arm, AskingArm, Weights
from pytest_patchverdict.study.engine._scores import ScoreFile

if TYPE_CHECKING:
    from pytest_patchverdict.study.examining import Examiner

_WEIGHTS = ("weights", "base_rate")
_ROUTE = ("provider", "url", "model", "wording")
_READING = ("study/arms/", "findings/", "patch/", "timeline/")
_ASKING = (*_READING, "cases/", "providers/")


class Materials(NamedTuple):
    """What an arm is made from."""

    settings: Settings
    weights: Weights
    examiner: "Callable[[], Examiner]"  # one for all the arms that open the repository


class ArmSpec(NamedTuple):
    name: str
    about: str  # one line for a report
    make: Callable[[Materials], Arm | AskingArm | ScoreFile] | None = (
        None  # None if it is known only by name
    )
    is_default: bool = False
    is_quick: bool = False  # takes about a millisecond
    gives_probability: bool = True
    needs_model: bool = False
    needs_peers: bool = False
    needs_checkout: bool = False
    reads_checkout: bool = False  # where there is one
    depends_on: tuple[str, ...] = ()  # the settings that change its scores
    code: tuple[str, ...] = _READING  # how the names of the source files that do so start
    file: Path | None = None  # that an arm of the user's own comes from


# In order of rank, from the least informed to the best. The last one that ran decides.
_DECLARED = (
    ArmSpec(
        "code",
        "a fixed rule: did source change, and did the tests pass after the last edit?",
        lambda _: arms.Code(),
        is_default=True,
        is_quick=True,
        gives_probability=False,
    ),
    ArmSpec(
        "staged",
        "rejects a patch that changes no source, and asks a model four narrow questions",
        lambda _: arms.Staged(),
        is_default=True,
        needs_model=True,
        depends_on=_ROUTE,
        code=_ASKING,
    ),
    ArmSpec(
        "one_call",
        "asks a model one question: will the hidden tests pass?",
        lambda _: arms.OneCall(),
        is_default=True,
        needs_model=True,
        depends_on=_ROUTE,
        code=_ASKING,
    ),
    ArmSpec(
        "evidence",
        "a learned score over facts read from the issue, the patch and the run",
        lambda materials: arms.Evidence(materials.weights),
        is_default=True,
        is_quick=True,
        depends_on=_WEIGHTS,
    ),
    ArmSpec(
        "informed",
        "asks a model narrow questions about the parts of the patch that bear on the issue",
        lambda materials: arms.Informed(materials.weights),
        needs_model=True,
        depends_on=(*_ROUTE, *_WEIGHTS, "reveal_tests"),
        code=_ASKING,
    ),
    ArmSpec(
        "consensus",
        "the evidence, with how far other attempts at the same issue agree",
        lambda materials: arms.Consensus(materials.weights),
        needs_peers=True,
        depends_on=_WEIGHTS,
    ),
    ArmSpec(
        "replay",
        "the consensus, with what running the patch in a sandbox showed",
        lambda materials: examining.Replay(materials.weights, materials.examiner()),
        needs_peers=True,
        needs_checkout=True,
        depends_on=_WEIGHTS,
        code=(*_READING, "proof/", "study/examining/"),
    ),
    ArmSpec(
        "critic",
        "a model's review of the patch, whose objections the proof runs",
        lambda materials: examining.Critic(materials.examiner()),
        needs_model=True,
        reads_checkout=True,
        depends_on=_ROUTE[:-1],
        code=("critic/", "proof/", "providers/"),
    ),
)
ARMS = {arm.name: arm for arm in _DECLARED}
MODEL_ARMS = tuple(sorted(arm.name for arm in _DECLARED if arm.needs_model))


def arm_spec(name: str) -> ArmSpec:
    """Any name that is not declared here is an arm of the user's own."""
    return ARMS.get(name) or ArmSpec(name, "a judge of your own", code=(f"own/{name}/",))


def by_rank(names: Iterable[str]) -> list[str]:
    """Ours from the least informed to the best, and then the user's own by name."""
    chosen = set(names)
    return [*(name for name in ARMS if name in chosen), *sorted(chosen - ARMS.keys())]
