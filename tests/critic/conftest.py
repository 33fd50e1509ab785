import json
from collections import defaultdict

import pytest

from pytest_patchverdict.critic._asking import prompt
from tests.loopback import written
from tests.proof.conftest import WITH_TEST, bare_python, checkout, project, rewrite  # noqa: F401
from tests.proof.independent.conftest import IMPORT, check  # noqa: F401

# It passes its own test, and still gives 0 for one price.
PARTIAL = rewrite("return sum(prices) * (len(prices) > 1)") + WITH_TEST
CORRECTION = [{"path": "shop/basket.py", "old": " * (len(prices) > 1)", "new": ""}]
CLAIM = "One price alone is still left out."


def asserting(fact):
    return f"{IMPORT}def test_it():\n    assert {fact}\n"


ONE_PRICE = asserting("total([5]) == 5")


def objection(test=ONE_PRICE, correction=CORRECTION, **fields):
    place = {"claim": CLAIM, "path": "shop/basket.py", "line": 2}
    return place | {"test": test, "correction": correction} | fields


def answer(probability, *objections, **fields):
    plain = {"analysis": "", "repairs": [], "addresses_judge": False, "recalled": False}
    said = {"objections": objections, "summary": "It sums.", "probability": probability}
    return json.dumps(plain | said | fields)


def file_of(tests, has_fix=True):
    """The writer's reply."""
    fix = json.dumps([{"path": "shop/basket.py", "old": "[:-1]", "new": ""}])
    return f"Here it is.\n```python\n{IMPORT}{tests}```\n" + f"```json\n{fix}\n```\n" * has_fix


def route(server, prefix="--"):
    options = "provider=openai", f"base-url={server.url}", "model=critic", "price=0,0"
    return [prefix + option for option in (*options, "min-interval=0")]


def sent(body):
    return "\n".join(message["content"] for message in body["messages"])


def codes(report):
    return [finding["code"] for finding in report["findings"]]


def statuses(report):
    return [each["status"] for each in report["objections"]]


class Model:
    """Has a list of replies for each kind of request, whose last one is repeated."""

    def __init__(self, options):
        self.options, self.asked = options, defaultdict(list)
        self.readings, self.last_words, self.files = [answer(0.95)], [answer(0.6)], ["No tests."]

    def reply(self, body):
        is_later = any(message["role"] == "assistant" for message in body["messages"])
        kind = "last_words" if is_later else "readings"
        kind = "files" if prompt("writing").strip() in sent(body) else kind
        self.asked[kind].append(sent(body))
        return getattr(self, kind)[: len(self.asked[kind])][-1]


@pytest.fixture
def model(server):
    scripted = Model(route(server))
    server.default = lambda request: written(request, scripted.reply(request.json))
    return scripted
