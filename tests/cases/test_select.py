from collections import Counter
from itertools import combinations, count

import pytest
from hypothesis import given, settings, strategies as st

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import (
    AnswerKey,
    Attempt,
    Case,
    StudyCandidate,
    StudyDesign,
    select_study_set,
)
from pytest_patchverdict.cases._study_set import count_splits, shared_repositories

SMALL = StudyDesign(dev=2, test=4, zen=2)


def candidate(number, repo, issue, resolved, text="Broken"):
    key = AnswerKey(
        id=f"run{number}", repo=repo, task_id=issue and f"{repo}-{issue}", resolved=resolved
    )
    return StudyCandidate(Case(key, Attempt(issue=text, patch="")), {})


def endless():
    """Two runs at each issue, and ten issues in each repository."""
    for n in count():
        yield candidate(n, f"repo{n // 20}", f"issue{n // 2}", n % 3 == 0)


def keys_of(candidates, sizes, dropped=None):
    chosen = select_study_set(candidates, sizes, Counter() if dropped is None else dropped)
    return [each.case.key for each in chosen]


def within_limits(keys):
    per_repo = Counter(key.repo for key in keys)
    return len({key.task_id for key in keys}) == len(keys) and max(per_repo.values()) <= 4


def test_the_default_set_has_the_shape_of_the_study():
    keys = keys_of(endless(), StudyDesign())
    assert count_splits(keys) == {
        "all": {"cases": 210, "resolved": 105},
        "dev": {"cases": 60, "resolved": 30},
        "test": {"cases": 150, "resolved": 75},
        "zen": {"cases": 22, "resolved": 11},
    }
    assert {key.split for key in keys if key.zen} == {"test"}
    assert within_limits(keys)
    assert shared_repositories(keys) == []


def test_plentiful_unresolved_runs_do_not_use_up_the_issues_that_were_resolved():
    runs = [(f"issue{n}", False) for n in range(6)] + [(f"issue{n}", True) for n in range(3)]
    candidates = [candidate(n, issue, issue, label) for n, (issue, label) in enumerate(runs)]
    resolved = {key.repo for key in keys_of(candidates, SMALL) if key.resolved}
    assert resolved == {"issue0", "issue1", "issue2"}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from("AB"), st.sampled_from("abcdef"), st.booleans()),
        min_size=7,
        max_size=11,
        unique=True,
    )
)
def test_a_set_is_found_exactly_when_one_exists(runs):
    def is_study_set(keys):
        return len(keys) == 6 and sum(key.resolved for key in keys) == 3 and within_limits(keys)

    candidates = [candidate(number, *run) for number, run in enumerate(runs)]
    if any(map(is_study_set, combinations([each.case.key for each in candidates], 6))):
        assert is_study_set(keys_of(candidates, SMALL))
    else:
        with pytest.raises(InputError, match="too few cases"):
            keys_of(candidates, SMALL)


def test_without_a_task_id_the_issue_text_tells_attempts_apart():
    candidates = [candidate(n, None, None, n % 2 == 0, "Same" + " " * n) for n in range(20)]
    with pytest.raises(InputError, match="only 1 resolved and 1 unresolved"):
        keys_of(candidates, SMALL)


def test_unfit_runs_are_dropped_and_counted():
    unfit = [
        candidate("a", "x", "1", None),
        candidate("b", "x", "2", True, " "),
        candidate("c", "x", "3", True, "write to jo (at) example.com"),
    ]
    fit = [candidate(n, f"repo{n}", "1", n % 2 == 0) for n in range(6)]
    dropped = Counter()
    assert [key.id for key in keys_of(unfit + fit, SMALL, dropped)] == [f"run{n}" for n in range(6)]
    assert dropped == {"no label": 1, "no issue text": 1, "a spelled-out email": 1}


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"dev": 3}, "--dev must be an even number"),
        ({"test": -2}, "--test must be an even number"),
        ({"test": 20}, r"--zen \(22\) cannot be larger"),
        ({"dev": 0, "test": 0, "zen": 0}, "cannot both be 0"),
    ],
)
def test_impossible_sizes_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        StudyDesign(**sizes)
