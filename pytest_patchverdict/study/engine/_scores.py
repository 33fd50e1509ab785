"""--pv-scores: another judge's scores, read from a table and matched to the cases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.providers import NoAnswerError
from pytest_patchverdict.study.arms import Judgement

_ID_COLUMNS = ("case_id", "id", "instance_id", "task_id")
_AGENT_COLUMNS = ("agent", "model_name_or_path")
_SCORE_COLUMNS = ("score", "reward")
_BLANKS = ("", "none", "null", "nan", "na", "n/a")
_LINES_NAMED = 10


class _ScoreLine(NamedTuple):
    place: str
    ids: list[str]
    agents: list[str]
    score: str
    is_reward: bool


class ScoreFile:
    """An arm that looks its answers up by the case's id, which no other arm may see."""

    def __init__(self, option: str) -> None:
        self.name, _, path = (part.strip() for part in option.partition("="))
        if not self.name or not path:
            raise InputError(f"--pv-scores takes NAME=FILE, not {option!r}")
        self.path = Path(path).expanduser()
        self._skipped: list[str] = []
        self._strays: list[str] = []
        self._by_case: dict[str, list[_ScoreLine]] = {}
        self._are_raw = False

    def match(self, keys: Iterable[AnswerKey]) -> None:
        """Read the file, and find the case that each of its lines means."""
        from pytest_patchverdict.readers import match_names

        cases = {key.id: key for key in keys}
        by_task = defaultdict(list)
        for key in cases.values():
            by_task[key.task_id].append(key)
        self._skipped, self._strays, self._by_case = [], [], {}
        lines = list(self._lines())
        # One number out of range among probabilities is a slip, and spoils only its own case.
        outside = sum(not 0 <= (_number(line) or 0) <= 1 for line in lines)
        self._are_raw = outside > 1 or any(line.is_reward for line in lines)
        given = {agent for line in lines for agent in line.agents}
        names = match_names({key.agent for key in cases.values()}, given)
        for line in lines:
            named = [cases[name] for name in line.ids if name in cases]
            attempts = [key for name in line.ids[-1:] for key in by_task.get(name, ())]
            if line.agents:
                attempts = [x for x in attempts if not x.agent or names.get(x.agent) in line.agents]
            if case := named[0] if named else _the_attempt(line, attempts):
                self._by_case.setdefault(case.id, []).append(line)
            else:
                self._strays.append(line.place)
        if not self._by_case:
            raise InputError(
                f"{self.path}: no line gives a score to one of these cases; each line needs "
                "the columns id (or instance_id) and score"
            )

    def notices(self, selected: Iterable[AnswerKey]) -> Iterator[str]:
        yield from self._skipped[:_LINES_NAMED]
        if more := len(self._skipped[_LINES_NAMED:]):
            yield f"{self.path}: skipped {counted(more, 'more line')}."
        if self._are_raw:
            yield (
                f"{self.name}: its raw scores were brought between 0 and 1 in the same order. "
                "They are not probabilities until you calibrate this arm."
            )
        if self._strays:
            lines = counted(len(self._strays), "line")
            yield f"{self.name}: no case matches {lines}, the first at {self._strays[0]}."
        if missing := sum(key.id not in self._by_case for key in selected):
            yield f"{self.name}: {self.path} lacks {counted(missing, 'case')}."

    def look_up(self, key: AnswerKey) -> Judgement:
        lines = self._by_case.get(key.id, [])
        scores = set(map(self._probability, lines))
        if len(scores) > 1:
            places = " and ".join(line.place for line in lines[:5])
            raise NoAnswerError(f"{places} give this case different scores")
        if (p := next(iter(scores), None)) is None:
            return Judgement(reasons=(f"{self.name} gave no score.",))
        return Judgement(p=p)

    def _probability(self, line: _ScoreLine) -> float | None:
        if line.score.lower() in _BLANKS:
            return None
        number, said = _number(line), f"{line.place}: the score {line.score[:40]!r}"
        if number is None:
            raise NoAnswerError(f"{said} is not a number")
        if self._are_raw:
            # Unlike the logistic function, this does not round large scores to the same value.
            return (1 + number / (1 + abs(number))) / 2
        if not 0 <= number <= 1:
            raise NoAnswerError(
                f"{said} is not from 0 to 1; for raw scores, name the column reward"
            )
        return number

    def _lines(self) -> Iterator[_ScoreLine]:
        from pytest_patchverdict.readers import folded, read_rows

        for place, row in read_rows(self.path, self._skipped.append):
            column = next((name for name in _SCORE_COLUMNS if name in row), None)
            if not (ids := _cells(row, _ID_COLUMNS)) or column is None:
                self._skipped.append(f"{place}: skipped: it needs an id and a score.")
                continue
            agents = list(map(folded, _cells(row, _AGENT_COLUMNS)))
            yield _ScoreLine(place, ids, agents, str(row[column]).strip(), column == "reward")


def _cells(row: Mapping[str, Any], columns: Iterable[str]) -> list[str]:
    cells = (str(row[name]).strip() for name in columns if row.get(name) is not None)
    return list(filter(None, cells))


def _the_attempt(line: _ScoreLine, attempts: list[AnswerKey]) -> AnswerKey | None:
    """An instance id names an issue, and so a case only where one attempt fits."""
    if len(attempts) > 1:
        are_apart = len({key.agent for key in attempts}) == len(attempts)
        remedy = "add a column agent, or give" if are_apart else "give"
        raise InputError(
            f"{line.place}: {len(attempts)} cases are attempts at {line.ids[-1]}, so this score "
            f"could be for any of them; {remedy} each case's own id in the column id"
        )
    return attempts[0] if attempts else None


def _number(line: _ScoreLine) -> float | None:
    text = {"true": "1", "false": "0"}.get(line.score.lower(), line.score.replace(",", "."))
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None
