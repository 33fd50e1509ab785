import pytest

from pytest_patchverdict.cases import AnswerKey, Attempt, Case, Step
from pytest_patchverdict.study.arms import (
    Consensus,
    Context,
    Evidence,
    Subject,
    compare,
    load_weights,
    make_example,
    shipped_weights,
)
from pytest_patchverdict.study.arms.training._fit import log_odds
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff

WEIGHTS = load_weights()
STRAY = diff("shop/log.py", "level = 1\n", "try:\n    level = 2\nexcept Exception:\n    pass\n")


def subject(patch=FIX, **more):
    return Subject(Attempt(issue=ISSUE, patch=patch, **more))


def evidence(of, weights=WEIGHTS):
    return Evidence(weights).judge(of, Context())


def consensus(of, *peers):
    return Consensus(WEIGHTS).judge(of, Context(peers=peers))


def test_a_fitting_patch_outscores_a_stray_one_and_says_why():
    fitting, stray = evidence(subject()), evidence(subject(STRAY))
    assert fitting.p > stray.p > evidence(subject("")).p
    assert any(reason.startswith("Against:") for reason in stray.reasons)


def test_a_reproduction_that_turns_raises_the_score():
    def run(last_status):
        tries = [Step(command="python repro.py", output="", exit_code=x) for x in (1, last_status)]
        return evidence(subject(steps=(tries[0], Step(edit="shop/basket.py"), tries[1])))

    assert run(0).p > run(1).p


def test_a_reason_about_the_run_names_its_step():
    doubt = Step(thought="Hmm, it still fails. " * 20, command="ls")
    reasons = evidence(subject(steps=(doubt, Step(edit="shop/basket.py"), doubt))).reasons
    assert any(x.startswith("Against:") and x.endswith("(step 3).") for x in reasons)


def test_the_base_rate_moves_the_score():
    low, high = (evidence(subject(), load_weights(base_rate=rate)).p for rate in (0.1, 0.9))
    assert low < evidence(subject()).p < high


def test_agreement_ignores_spacing_comments_and_order():
    respaced = subject(
        diff("shop/basket.py", BUGGY, FIXED.replace("(prices)\n", "( prices )  # all\n"))
    )
    stray = subject(STRAY)
    agreed = consensus(subject(), subject(), stray).p
    assert agreed == consensus(subject(), stray, subject()).p
    assert agreed == pytest.approx(consensus(subject(), respaced, stray).p, abs=0.01)
    assert agreed > consensus(subject(), stray, stray).p


def test_one_attempt_gets_the_evidence_and_says_so():
    alone = consensus(subject())
    assert alone.p == evidence(subject()).p == consensus(subject(), subject("")).p
    assert "only attempt" in alone.reasons[0]


def test_a_few_attempts_that_agree_move_the_score_less_than_many():
    def move(peers):
        agreed = Consensus(WEIGHTS).log_odds(subject(), [subject()] * peers)
        return agreed - Consensus(WEIGHTS).log_odds(subject(), [])

    assert 0 < move(1) < move(2) < move(7) / 3


def test_three_attempts_are_enough_to_prefer_the_two_that_agree():
    other = subject(diff("shop/basket.py", BUGGY, BUGGY.replace("[:-1]", "[:len(prices) - 1]")))
    lead = consensus(subject(), subject(), other).p - consensus(other, subject(), subject()).p
    assert lead > max(evidence(subject()).p - evidence(other).p, 0)


def test_the_reasons_say_how_many_attempts_were_compared():
    one, many = (consensus(subject(), *[subject()] * n).reasons[-1] for n in (1, 7))
    assert "1 other attempt, so" in one and many.endswith("7 other attempts.")


def test_released_weights_keep_their_name_and_their_full_trust():
    released = shipped_weights("1f1c5bdf78d968ae", None)
    assert released.digest.startswith("1f1c5bdf78d968ae") and released != WEIGHTS
    assert released.full_trust.level == released.full_trust.order == 1


def test_training_scores_what_the_arm_scores():
    subjects = [subject(steps=(Step(command="ls"),)), subject(), subject(STRAY)]
    examples = [make_example(Case(AnswerKey(id="x", resolved=True), x.attempt)) for x in subjects]
    compare(examples)
    by_arm = Consensus(WEIGHTS).log_odds(subjects[0], subjects[1:])
    assert log_odds("consensus", WEIGHTS, examples[0]) == pytest.approx(by_arm)


@pytest.mark.parametrize("saved", ["nai\u0308ve total\r\nbasket", "na\xefve total\rbasket\n\n"])
def test_how_the_issue_was_saved_changes_no_score(saved):
    clean, other = (Subject(Attempt(issue=x, patch=FIX)) for x in ("na\xefve total\nbasket", saved))
    assert evidence(other) == evidence(clean)
