"""The patches of a predictions file, for runs whose own records keep none."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.readers._json import first_string, string
from pytest_patchverdict.readers._names import AGENT_FIELDS, folded, match_names
from pytest_patchverdict.readers._predictions import unkeyed
from pytest_patchverdict.readers._records import Warn, read_rows, row_id

_PATCH_FIELD = "model_patch"

Prediction = tuple[str, str]  # an instance, and the agent's name


class Patches:
    def __init__(self, paths: Iterable[Path], warn: Warn) -> None:
        self.texts: dict[Prediction, str | None] = {}  # None where two rows disagree
        for path in paths:
            self._read(path, warn)
        self.by_instance: dict[str, list[Prediction]] = defaultdict(list)
        for prediction in self.texts:
            self.by_instance[prediction[0]].append(prediction)

    def predictions_for(self, keys: Collection[AnswerKey]) -> Iterator[Prediction | None]:
        """An agent's own where the files name it, and else the only one that is no other's."""
        names = match_names({key.agent for key in keys}, {name for _, name in self.texts})
        taken = set(names.values())
        for key in keys:
            found = self.by_instance.get(key.task_id or "", [])
            name = names.get(key.agent)
            found = [each for each in found if (each[1] == name if name else each[1] not in taken)]
            yield found[0] if len(found) == 1 and self.texts[found[0]] is not None else None

    def _read(self, path: Path, warn: Warn) -> None:
        skipped, any_read = [], False
        for place, document in read_rows(path, warn):
            for row in unkeyed(document) or [document]:
                if not row_id(row) or not isinstance(row.get(_PATCH_FIELD, 0), str | None):
                    skipped.append(place)
                    continue
                any_read, patch = True, string(row, _PATCH_FIELD)
                prediction = row_id(row), folded(first_string(row, *AGENT_FIELDS))
                if self.texts.setdefault(prediction, patch) != patch:
                    warn(f"{place}: {row_id(row)} has two different patches, so neither is used")
                    self.texts[prediction] = None
        if not any_read:
            raise InputError(f"{path}: no patches found; expected instance_id and {_PATCH_FIELD}")
        for place in skipped:
            warn(f"{place}: skipped: it needs instance_id and {_PATCH_FIELD}")
