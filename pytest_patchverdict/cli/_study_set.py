"""What `sample` and `fetch` share: their options, and their closing words."""

import argparse
from collections import Counter
from pathlib import Path

from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cases import (
    StudyCandidate,
    StudyDesign,
    describe_dropped,
    shared_repositories,
)

_NUMBERS = {
    "seed": "fixes the selection",
    "dev": "cases in the dev split",
    "test": "cases in the test split",
    "zen": "test cases that are also in the zen subset",
    "max_issues_per_repo": "the most issues to take from one repository",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder for cases.jsonl and MANIFEST.json",
    )
    for name, purpose in _NUMBERS.items():
        default = getattr(StudyDesign(), name)
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=int,
            default=default,
            metavar="N",
            help=f"{purpose} ({default})",
        )


def read_settings(arguments: argparse.Namespace) -> StudyDesign:
    return StudyDesign(**{name: getattr(arguments, name) for name in _NUMBERS})


def print_summary(
    folder: Path, chosen: list[StudyCandidate], settings: StudyDesign, dropped: Counter[str]
) -> None:
    keys = [candidate.case.key for candidate in chosen]
    print(
        f"Wrote {counted(len(keys), 'case')} to {printable(str(folder))}: dev {settings.dev}, "
        f"test {settings.test} (zen {settings.zen}), each half resolved."
    )
    if dropped:
        print(f"Dropped: {describe_dropped(dropped)}.")
    notes = {
        "Repositories in both dev and test": len(shared_repositories(keys)),
        "Cases with no repository, to which its limit cannot apply": sum(not k.repo for k in keys),
        "Cases whose licence is unknown": sum(not key.licence for key in keys),
        "Patches changed by scrubbing, which may no longer apply": sum(
            candidate.patch_scrubbed for candidate in chosen
        ),
    }
    for note, count in notes.items():
        if count:
            print(f"{note}: {count}.")
