"""Finding the cases that a pass judged: its result file holds none of their text."""

from dataclasses import dataclass
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import CaseIndex, index_cases
from pytest_patchverdict.study.results import Result

_WITHOUT_TEXT = "Issues, diffs and test output are not shown"


@dataclass(frozen=True)
class CaseSource:
    index: CaseIndex | None
    caveat: str | None = None  # for the page's readers, so it names no path


class CaseFinder:
    def __init__(self, given: Path | None) -> None:
        self._given = index_cases(given) if given else None
        self._recorded: dict[Path, CaseIndex | None] = {}

    def find(self, result: Result, result_path: Path) -> CaseSource:
        """The cases with the recorded hash. Others are shown only if the user named them."""
        digest = result.settings.get("cases")
        if self._given is not None and self._given.digest == digest:
            return CaseSource(self._given)
        recorded = self._at_recorded_path(result, result_path)
        if recorded is not None and recorded.digest == digest:
            return CaseSource(recorded)
        if self._given is not None:
            return CaseSource(
                self._given,
                "The cases given with --cases do not have the hash that this pass recorded. "
                "They are matched by id, and their text may differ from what was judged.",
            )
        cause = "were not found" if recorded is None else "have changed since this pass"
        return CaseSource(None, f"{_WITHOUT_TEXT}: the cases {cause}. Name them with --cases.")

    def _at_recorded_path(self, result: Result, result_path: Path) -> CaseIndex | None:
        if result.cases_path is None:
            return None
        path = (result_path.parent / result.cases_path).resolve()
        if path not in self._recorded:
            try:
                self._recorded[path] = index_cases(path)
            except InputError:
                self._recorded[path] = None
        return self._recorded[path]
