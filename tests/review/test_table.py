import pytest
from hypothesis import given, strategies as st

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.review._decision import FAVOURABLE, decide, read_answer
from pytest_patchverdict.review._types import Reading, Review, Validation

VALID = Validation(True)
SURE = {name: read_answer(float(side == "yes")) for name, side in FAVOURABLE.items()}
NAMES = st.sampled_from(sorted(FAVOURABLE))
READINGS = st.builds(Reading, st.floats(), st.sampled_from(["yes", "no"]), st.floats())
THRESHOLDS = st.floats(0.5, 1)


def review(*values):
    return Review(
        source="jev", answers=dict(zip(FAVOURABLE, map(read_answer, values), strict=True))
    )


@pytest.mark.parametrize("hundredths", range(51, 101))
def test_an_exact_hit_permits_and_one_hundredth_less_does_not(hundredths):
    high, low = hundredths / 100, (100 - hundredths) / 100
    assert decide(VALID, review(high, high, low, low), high)[0] == "permit"
    short = (101 - hundredths) / 100
    assert decide(VALID, review(high, high, low, short), high)[0] == "proposal_only"


@given(st.none() | st.dictionaries(NAMES, READINGS), st.none() | st.text(), THRESHOLDS)
def test_the_model_never_causes_a_reject(answers, error, threshold):
    assert (
        decide(VALID, Review(source="jev", answers=answers, error=error), threshold)[0] != "reject"
    )


@given(NAMES, st.none() | READINGS.filter(lambda x: not 0 <= x.probability <= 1), THRESHOLDS)
def test_one_missing_or_malformed_answer_never_permits(name, reading, threshold):
    answers = SURE | {name: reading}
    assert decide(VALID, Review(source="jev", answers=answers), threshold)[0] == "proposal_only"


@given(st.text(), THRESHOLDS)
def test_an_error_never_permits(error, threshold):
    assert (
        decide(VALID, Review(source="jev", answers=SURE, error=error), threshold)[0]
        == "unavailable"
    )


def test_the_reason_names_every_question_that_fell_short():
    reason = decide(VALID, review(0.7, 0.9, 0.9, 0.5))[1]
    assert [name in reason for name in FAVOURABLE] == [True, False, True, True]


@pytest.mark.parametrize("threshold", [0.49, 1.01, float("nan"), True])
def test_a_wrong_threshold_raises_first(threshold):
    with pytest.raises(InputError):
        decide(Validation(False, ("bad",)), None, threshold)
