"""Arms of the user's own: a function from an attempt to a probability, or to None."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, SupportsFloat

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.providers import NoAnswerError
from pytest_patchverdict.study.arms import Context, Judgement, Subject
from pytest_patchverdict.study.engine._arms import ARMS, ArmSpec, arm_spec
from pytest_patchverdict.study.engine._scores import ScoreFile

ArmFunction = Callable[[Attempt], float | None]

_NAME = re.compile(r"\w[\w.-]{0,59}")


class OwnArm:
    def __init__(self, name: str, function: ArmFunction) -> None:
        self._name = name
        self._function = function

    def judge(self, subject: Subject, context: Context) -> Judgement:
        try:
            p: object = self._function(subject.attempt)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit and pytest.skip raise no Exception
            raise NoAnswerError(f"{self._name} raised {_described(error)}") from None
        if p is None:
            return Judgement(reasons=(f"{self._name} gave no score.",))
        with suppress(TypeError, ValueError, OverflowError):
            if isinstance(p, SupportsFloat) and 0 <= float(p) <= 1:
                return Judgement(p=float(p))
        raise NoAnswerError(f"{self._name} gave {p!r:.60}, not a probability from 0 to 1 or None")


def check_name(name: str, taken: Iterable[str] = ()) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"an arm cannot be called {name!r}; use letters, digits, _, . and -. "
            'A function with no name of its own can be given as {"name": function}'
        )
    if name in ARMS or name in taken:
        raise InputError(f"two arms are called {name}; rename yours")


def own_arms(offered: Iterable[object]) -> dict[str, ArmSpec]:
    """Each thing offered is a function, a list of them, or a mapping from names to them."""
    functions: dict[str, Any] = {}
    for each in offered:
        listed = each if isinstance(each, list | tuple) else [each]
        by_own_name = [(getattr(x, "__name__", repr(x)), x) for x in listed]
        for name, function in list(each.items()) if isinstance(each, Mapping) else by_own_name:
            if not callable(function):
                raise InputError(f"the arm {name} is not a function")
            if functions.get(name) is not function:
                check_name(name, functions)
            functions[name] = function
    return {name: _declare(name, function) for name, function in functions.items()}


def scores_arms(options: Iterable[str], taken: Iterable[str]) -> dict[str, ArmSpec]:
    """Each option is NAME=FILE, with another judge's scores."""
    arms: dict[str, ArmSpec] = {}
    for scores in map(ScoreFile, options):
        check_name(scores.name, [*taken, *arms])
        arms[scores.name] = _declare_scores(scores)
    return arms


def import_arm(path: str) -> dict[str, object]:
    """`path` is MODULE:FUNCTION. The module may also lie in the current folder."""
    module, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return {name: getattr(import_module(module), name)}
    except (Exception, SystemExit) as error:
        raise InputError(f"the arm {path} cannot be imported: {_described(error)}") from None


def _declare(name: str, function: ArmFunction) -> ArmSpec:
    source = None
    with suppress(TypeError):  # it has no source, like a built-in
        source = inspect.getsourcefile(inspect.unwrap(function))
    return arm_spec(name)._replace(
        make=lambda _: OwnArm(name, function),
        is_default=True,
        file=Path(source) if source and Path(source).is_file() else None,
    )


def _declare_scores(scores: ScoreFile) -> ArmSpec:
    # New cases come with a new file, which is no change of the rules.
    return arm_spec(scores.name)._replace(
        make=lambda _: scores, is_quick=True, code=(f"scores/{scores.name}/",), file=scores.path
    )


def _described(error: BaseException) -> str:
    place = inspect.getinnerframes(error.__traceback__, 0)[-1] if error.__traceback__ else None
    is_theirs = place and place.filename != __file__ and not place.filename.startswith("<")
    where = f" ({Path(place.filename).name}:{place.lineno})" if place and is_theirs else ""
    return f"{type(error).__name__}: {error!s:.300}{where}"
