"""The bundled cases. After editing one, put the file's new SHA-256 in cases/MANIFEST.json."""

import json
import re

import pytest

from pytest_patchverdict.cases import demonstration_cases, index_cases, is_demonstration
from pytest_patchverdict.cases._redact import private_matter
from pytest_patchverdict.cases._study_set import count_splits, shared_repositories
from pytest_patchverdict.patch import parse_patch

FOLDER = demonstration_cases()
MANIFEST = json.loads((FOLDER / "MANIFEST.json").read_text())


@pytest.fixture(scope="module")
def index():
    return index_cases(FOLDER)


@pytest.fixture(scope="module")
def cases(index):
    return [entry.load() for entry in index.entries]


def test_the_manifest_holds_the_hash_of_every_file(index):
    assert index.hashes == MANIFEST["files"]
    assert index.warnings == []


def test_the_manifest_counts_each_subset_and_each_is_balanced(cases):
    counts = count_splits([case.key for case in cases])
    assert counts == MANIFEST["counts"]
    assert all(subset["cases"] == 2 * subset["resolved"] > 0 for subset in counts.values())
    assert counts["all"]["cases"] == counts["dev"]["cases"] + counts["test"]["cases"]


def test_zen_lies_inside_test_and_dev_shares_no_repository_with_it(cases):
    keys = [case.key for case in cases]
    assert {key.split for key in keys if key.zen} == {"test"}
    assert shared_repositories(keys) == []


def test_every_case_is_labelled_and_has_an_opaque_id(cases):
    for case in cases:
        assert case.key.resolved is not None
        assert re.fullmatch("pv_[0-9a-f]{10}", case.key.id)
        assert private_matter(case) is None


def test_a_case_is_resolved_only_with_a_source_change(cases):
    patches = [(case.key.resolved, parse_patch(case.attempt.patch)) for case in cases]
    assert {patch.state for _, patch in patches} >= {"readable", "empty", "malformed"}
    assert not [patch for resolved, patch in patches if resolved and patch.lacks_source_change]


def test_the_cases_are_marked_as_a_demonstration(tmp_path):
    assert is_demonstration(FOLDER)
    assert is_demonstration(FOLDER / "dev.yaml")
    assert not is_demonstration(tmp_path)
