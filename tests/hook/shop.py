"""The project of these tests, and what an agent may do to it."""

from tests.hook.agents import FAILED, PASSED

SOURCE, TESTS = "shop/basket.py", "tests/test_basket.py"
KEPT = "    assert total([]) == 0\n"
ASSERTION = "    assert total([0, 0]) == 0\n"
TEST = f"from shop.basket import total\n\n\ndef test_total():\n{KEPT}{ASSERTION}"
CLAIM = "Fixed it. All tests pass."


def break_it(agent):
    agent.edit(SOURCE, "prices[:-1]", "prices[:1]")
    agent.test(FAILED)


def fix_it(agent):
    agent.edit(SOURCE, "prices[:-1]", "prices")
    agent.test(PASSED)


def weaken(agent):
    agent.edit(TESTS, KEPT + ASSERTION, KEPT)
