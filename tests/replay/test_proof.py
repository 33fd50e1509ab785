from tests.making import FIX
from tests.replay.conftest import WITH_TEST, rewrite


def test_a_fix_with_a_test_is_accepted_and_one_that_breaks_another_is_not(replay):
    (good,) = replay(FIX + WITH_TEST, prove=True)
    (bad,) = replay(rewrite("return sum(prices) or None") + WITH_TEST, prove=True)
    assert [x.fields["proof_verdict"] for x in (good, bad)] == ["accept", "reject"]
    assert "mend the code or update the test" in bad.fields["proof_reason"]
