"""How well the change fits the issue: in the right place, and in the issue's own terms."""

import math
import re
from collections.abc import Iterable

from pytest_patchverdict.study.arms.features._code_change import CodeChange
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, placed, share_in
from pytest_patchverdict.study.arms.features._issue import Issue
from pytest_patchverdict.study.arms.features._words import is_compound, names_in, runs_of, stems

_DEFINITION = re.compile(
    r"\b(?:def|class|struct|interface|impl|fn|function|func(?: \([^()]*\))?) (\w+)"
    r"|^(?:public|protected|private) [^=(]*?(\w+)\("
)
_MESSAGE = re.compile(r"""['"]([^'"]{15,})['"]""")
_MESSAGE_START = 25  # characters that the issue must share for the wording to be its own
_TELLING_LENGTH = 12  # a shorter line could be in the issue by chance

FEATURES = {
    "title_in_place": Feature(
        "place",
        "it edits code that the issue's title is about",
        "the code that it edits has little in common with the issue's title",
    ),
    "path_in_issue": Feature(
        "place",
        "the issue uses the words of the edited file's path",
        "the issue does not point to the edited file",
    ),
    "file_named": Feature("place", "it edits a file that the issue names"),
    "definition_named": Feature(
        "place",
        "it edits a function or class that the issue names",
        "the issue names no function or class that it edits",
    ),
    "removed_in_issue": Feature("place", "it changes code that the issue mentions"),
    "removed_line_quoted": Feature("place", "it changes a line that the issue quotes"),
    "shared_vocabulary": Feature(
        "place",
        "the edited code and the issue share many words",
        "the edited code and the issue share few words",
    ),
    "added_in_issue": Feature(
        "stated", "the issue spells out code that it adds", "the issue gives none of the new code"
    ),
    "added_beyond_issue": Feature(
        "size",
        "it adds much code that the issue does not spell out",
        "it adds little beyond what the issue spells out",
        cap=200,
    ),
    "names_introduced": Feature(
        "names",
        "it brings in names that neither the issue nor the nearby code has ({n})",
        "it uses only names from the issue and the nearby code",
        cap=10,
    ),
    "names_dropped": Feature(
        "rewrite", "it drops names that the issue does not mention ({n})", cap=12
    ),
    "message_invented": Feature("message", "it words a message that the issue does not give"),
    "definition_unused": Feature("unused", "it defines something that the patch never uses"),
}


def measure_fit(change: CodeChange, issue: Issue) -> Measures:
    return _measure_place(change, issue) | _measure_content(change, issue)


def _measure_place(change: CodeChange, issue: Issue) -> Measures:
    paths = {hunk.path for hunk in change.hunks}
    old_lines = change.removed + change.context
    definitions = _defined(
        [hunk.section for hunk in change.hunks] + [line.text for line in old_lines]
    )
    place = stems(names_in(line.tokens for line in old_lines) | definitions | paths)
    whole = place | stems(names_in(line.tokens for line in change.added))
    removed = ["".join(line.tokens) for line in change.removed]
    return {
        "title_in_place": share_in(issue.title_stems, place),
        "path_in_issue": share_in(stems(paths), issue.stems),
        "file_named": any("/".join(path.split("/")[-2:]) in issue.text for path in paths),
        "definition_named": not definitions.isdisjoint(issue.words),
        "removed_in_issue": share_in(names_in(line.tokens for line in change.removed), issue.words),
        "removed_line_quoted": any(
            len(line) > _TELLING_LENGTH and line in issue.unspaced for line in removed
        ),
        "shared_vocabulary": len(whole & issue.stems)
        / math.sqrt((len(whole) + 1) * (len(issue.stems) + 1)),
    }


def _measure_content(change: CodeChange, issue: Issue) -> Measures:
    added, removed, context = (
        [line.tokens for line in lines] for lines in (change.added, change.removed, change.context)
    )
    added_names, removed_names = names_in(added), names_in(removed)
    introduced = added_names - removed_names - names_in(context) - issue.words
    messages = [(text, line) for line in change.added for text in _MESSAGE.findall(line.text)]
    defined = _defined(line.text for line in change.added) - removed_names - issue.words
    used = names_in(line.tokens for line in change.added if not _DEFINITION.search(line.text))
    return {
        "added_in_issue": share_in(runs_of(3, added) - runs_of(3, removed), issue.triples),
        "added_beyond_issue": len(runs_of(2, added) - runs_of(2, removed) - issue.pairs),
        "names_introduced": sum(map(is_compound, introduced)),
        "names_dropped": len(removed_names - added_names - issue.words),
        "message_invented": placed(
            [
                line.place
                for text, line in messages
                if text.count(" ") > 1 and text[:_MESSAGE_START] not in issue.text
            ]
        ),
        "definition_unused": any(not name.startswith("__") for name in defined - used),
    }


def _defined(lines: Iterable[str]) -> set[str]:
    return {match[1] or match[2] for line in lines for match in _DEFINITION.finditer(line)}
