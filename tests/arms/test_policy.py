"""The rules and wording are frozen. To change them, raise VERSION and add its fingerprints here."""

import hashlib

import msgspec
from msgspec.structs import replace

from pytest_patchverdict.cases import Attempt, Step, demonstration_cases, read_cases
from pytest_patchverdict.providers import Answer
from pytest_patchverdict.study.arms import (
    Context,
    Informed,
    OneCall,
    Staged,
    Subject,
    apply_rule,
    load_weights,
)
from pytest_patchverdict.study.arms._policy import VERSION, wording
from tests.making import FIX, ISSUE, diff

FINGERPRINTS = {1: ("1-c8e79f28", "05b9723e")}


def without_messages(attempt):
    """`informed` quotes the findings, whose sentences are free to improve."""
    subject = Subject(attempt)
    findings = tuple(replace(each, message="") for each in subject.facts.findings)
    subject.facts = replace(subject.facts, findings=findings)
    return subject


def test_the_rules_and_wording_match_their_version():
    arms = OneCall(), Staged(), Informed(load_weights())
    subjects = [without_messages(x.attempt) for x in read_cases([demonstration_cases()], print)]
    behaviour = [
        [apply_rule(subject.facts)[0], *(arm.request(subject, Context()) for arm in arms)]
        for subject in subjects
    ]
    digest = hashlib.sha256(msgspec.json.encode(behaviour)).hexdigest()[:8]
    assert (wording(), digest) == FINGERPRINTS[VERSION]


def test_staged_is_the_mean_of_three_answers():
    answers = {
        "addresses_issue": Answer(value=0.9),
        "verified_after_last_edit": Answer(value=0.3),
        "failure_mode": Answer(value=0.7, choice="other", probabilities={"likely_fixed": 0.3}),
        "risk": Answer(value=2),
    }
    assert Staged().read(Subject(Attempt(issue=ISSUE, patch=FIX)), answers).p == 0.5


def test_informed_keeps_the_hunk_that_a_blind_clip_loses():
    filler = [diff(f"{name}/data.py", "x = 0\n", "x = 1\n" * 3000) for name in "az"]
    attempt = Attempt(issue=ISSUE, patch=FIX.join(filler), steps=(Step(command="ls"),))
    blind, informed = (
        str(arm.request(Subject(attempt), Context()).state)
        for arm in (OneCall(), Informed(load_weights()))
    )
    assert "sum(prices)" in informed and "sum(prices)" not in blind
