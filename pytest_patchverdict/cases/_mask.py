"""Hiding a case's own names from a model, which might remember how that issue was fixed."""

import re
from collections.abc import Callable
from functools import partial

from pytest_patchverdict.cases._types import AnswerKey

MASK = "REDACTED"

# A shorter name is masked only as a word of its own: "ctl" must not spoil "exactly".
_DISTINCTIVE_LENGTH = 5
_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_WORD_END = r"(?![a-z])"
_LANGUAGE_AFFIX = re.compile(r"^(?:python|py|go|node)[-_.]|[-_.](?:python|py|go|js|rs)$", re.I)


def masker(key: AnswerKey) -> Callable[[str], str]:
    ids = [name for name in (key.id, key.task_id, key.base_commit) if name and _is_telling(name)]
    names = sorted({*ids, *_repository_names(key)}, key=lambda name: (-len(name), name))
    patterns = [_name_pattern(name) for name in names]
    patterns += [rf"(?<!\w){re.escape(name)}(?!\w)" for name in (key.licence, key.agent) if name]
    # The mask matches first, so masking twice changes nothing.
    return partial(re.compile("|".join([MASK, *patterns])).sub, MASK)


def _is_telling(case_id: str) -> bool:
    """An id such as 12 or "clean" says nothing, and masking it would spoil ordinary text."""
    return len(case_id) >= _DISTINCTIVE_LENGTH and not case_id.isalpha()


def _repository_names(key: AnswerKey) -> set[str]:
    names = set((key.repo or "").split("/")[-2:])
    if key.task_id and (instance := re.fullmatch(r"([^_].{0,99}?)__(.+)-\d+", key.task_id)):
        names.update(instance.groups())
    names |= {_LANGUAGE_AFFIX.sub("", name) for name in names}
    return {name for name in names if len(name.strip("-_. ")) > 1}


def _name_pattern(name: str) -> str:
    """The name in any case and with any separators, as in my-lib, my_lib and MyLib."""
    parts = [re.escape(part) for part in re.split(r"[-_. ]+", name) if part]
    spelled = f"(?i:{'[-_. ]{0,2}'.join(parts) or re.escape(name)})"
    return spelled if len(name) >= _DISTINCTIVE_LENGTH else _WORD_START + spelled + _WORD_END
