"""How well the change fits the issue: in the right place, and in the issue's own terms."""

import math
import re
from collections.abc import Iterable

from pytest_patchverdict.patch import PatchFacts
from pytest_patchverdict.study.arms.features._code_change import CodeChange
from pytest_patchverdict.study.arms.features._feature import (
    Feature,
    Measures,
    measured,
    share_in,
    shown_by,
)
from pytest_patchverdict.study.arms.features._issue import Issue
from pytest_patchverdict.study.arms.features._words import is_compound, names_in, runs_of, stems

_DEFINITION = re.compile(
    r"\b(?:def|class|struct|interface|impl|fn|function|func(?: \([^()]*\))?) (\w+)"
    r"|^(?:public|protected|private) [^=(]*?(\w+)\("
)
_MESSAGE = re.compile(r"""['"]([^'"]{15,})['"]""")
_STRING = re.compile(r"""(['"])((?:\\.|[^\\])*?)\1""")
_MESSAGE_START = 25  # characters that the issue must share for the wording to be its own
_MAX_EXAMPLES = 5  # that are tried
_TELLING_LENGTH = 12  # a shorter line could be in the issue by chance

FEATURES = {
    "title_in_place": Feature(
        "place",
        "the code that it edits has more of the words of the issue's title than usual",
        "the code that it edits has fewer of the words of the issue's title than usual",
    ),
    "path_in_issue": Feature(
        "place",
        "the issue uses words from the path of a file that it edits",
        "the issue lacks some words from the paths of the files that it edits",
    ),
    "file_named": Feature("place", "it edits a file that the issue names"),
    "definition_named": Feature(
        "place",
        "the issue has the name of a function or class at or beside the edit",
        none="the issue names none of the functions and classes shown around the edit",
    ),
    "removed_in_issue": Feature("place", "a line that it changes shares a word with the issue"),
    "removed_line_quoted": Feature("place", "it changes a line that the issue quotes"),
    "shared_vocabulary": Feature(
        "place",
        "the edited code and the issue share more words than usual",
        "the edited code and the issue share fewer words than usual",
    ),
    "added_in_issue": Feature(
        "stated",
        "the issue spells out more of the new code than usual",
        "the issue spells out less of the new code than usual",
    ),
    "added_beyond_issue": Feature(
        "size",
        "it adds more code than usual that the issue does not spell out",
        "it adds less code than usual beyond what the issue spells out",
        cap=200,
    ),
    "names_introduced": Feature(
        "names",
        "it brings in a name that neither the issue nor the nearby code has",
        none="it brings in hardly any name that the issue and the nearby code lack",
        cap=10,
    ),
    "names_dropped": Feature(
        "rewrite", "its edit drops a word that the issue does not mention", cap=12
    ),
    "message_invented": Feature("message", "it words a message that the issue does not give"),
    "definition_unused": Feature("unused", "it defines a name that the patch never uses"),
}


def measure_fit(change: CodeChange, patch: PatchFacts, issue: Issue) -> Measures:
    return _measure_place(change, issue) | _measure_content(change, patch, issue)


def _measure_place(change: CodeChange, issue: Issue) -> Measures:
    paths = {hunk.path for hunk in change.hunks}
    old_lines = change.removed + change.context
    definitions = _defined(
        [hunk.section for hunk in change.hunks] + [line.text for line in old_lines]
    )
    place = stems(names_in(line.tokens for line in old_lines) | definitions | paths)
    whole = place | stems(names_in(line.tokens for line in change.added))
    removed = ["".join(line.tokens) for line in change.removed]
    named = sorted(definitions & issue.words)
    return {
        "title_in_place": share_in(issue.title_stems, place),
        "path_in_issue": share_in(stems(paths), issue.stems),
        "file_named": any("/".join(path.split("/")[-2:]) in issue.text for path in paths),
        "definition_named": shown_by(bool(named), named) if definitions else measured(0, None),
        "removed_in_issue": share_in(names_in(line.tokens for line in change.removed), issue.words),
        "removed_line_quoted": any(
            len(line) > _TELLING_LENGTH and line in issue.unspaced for line in removed
        ),
        "shared_vocabulary": len(whole & issue.stems)
        / math.sqrt((len(whole) + 1) * (len(issue.stems) + 1)),
    }


def _measure_content(change: CodeChange, patch: PatchFacts, issue: Issue) -> Measures:
    added, removed, context = (
        [line.tokens for line in lines] for lines in (change.added, change.removed, change.context)
    )
    added_names, removed_names = names_in(added), names_in(removed)
    introduced = added_names - removed_names - names_in(context) - issue.words
    compound = sorted(filter(is_compound, introduced))
    dropped = sorted(removed_names - added_names - issue.words)
    messages = [
        (text, line)
        for line in change.added
        for text in _MESSAGE.findall(line.text)
        if text.count(" ") > 1 and text[:_MESSAGE_START] not in issue.text
    ]
    defined = _defined(line.text for line in change.added) - removed_names - issue.words
    used = names_in(line.tokens for line in change.added if not _DEFINITION.search(line.text))
    unused = sorted(name for name in defined - used if not name.startswith("__"))
    # Examples are held against the whole patch, with its tests and the lines that it only moves.
    hunks = [hunk for file in patch.files for hunk in file.hunks]
    old, new = (
        "\n".join(line.text for hunk in hunks for line in hunk.lines if line.sign != other)
        for other in "+-"
    )
    old += "\n".join(hunk.section for hunk in hunks)
    worded = [
        line.place
        for text, line in messages[:_MAX_EXAMPLES]
        if text not in old and any(text in body for _, body in _STRING.findall(line.text))
    ]
    return {
        "added_in_issue": share_in(runs_of(3, added) - runs_of(3, removed), issue.triples),
        "added_beyond_issue": len(runs_of(2, added) - runs_of(2, removed) - issue.pairs),
        "names_introduced": shown_by(len(compound), _occurring(0, compound, old))
        if compound
        else measured(0, len(introduced)),
        "names_dropped": shown_by(len(dropped), _occurring(0, dropped, new)),
        "message_invented": shown_by(bool(messages), worded),
        "definition_unused": shown_by(bool(unused), _occurring(1, unused, new)),
    }


def _occurring(times: int, names: list[str], text: str) -> list[str]:
    return [name for name in names[:_MAX_EXAMPLES] if text.count(name) == times]


def _defined(lines: Iterable[str]) -> set[str]:
    return {match[1] or match[2] for line in lines for match in _DEFINITION.finditer(line)}
