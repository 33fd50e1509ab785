"""train and calibrate, from labelled cases to verdicts on new ones."""

import json
import re

import pytest

from tests.loopback import answer
from tests.making import FIX, ISSUE, case, diff, learnable, numbered, read_pass, write_lines


@pytest.fixture
def judge(pytester):
    def run(name, cases, *options):
        path = write_lines(pytester.path / f"{name}.jsonl", cases)
        folder = f"--pv-results-dir={name}/results"
        assert (
            pytester.runpytest(f"--pv-cases={path}", "--pv-arms=evidence", folder, *options).ret
            == 0
        )
        return next(pytester.path.glob(f"{name}/results/v2_*"))

    return run


def test_calibrated_bands_decide_new_cases(pytester, patchverdict, judge):
    status, printed = patchverdict("calibrate", judge("seen", learnable(240)), "-o", "bands.json")
    assert status == 0 and "certified" in printed and "study" in printed
    cheat = case(
        "cheat", patch=FIX + diff("tests/test_a.py", "def test_a():\n    assert 1\n", None)
    )
    judge("new", [*learnable(60, seed=1), cheat], "--pv-calibration=bands.json")
    cheated, *rows = read_pass(pytester.path / "new")["rows"]
    assert {row["verdict"] for row in rows} == {"accept", "reject"}
    assert sum((row["verdict"] == "accept") == row["resolved"] for row in rows) >= 54
    assert cheated["verdict"] != "accept"

    pytester.makefile(".txt", issue=ISSUE, fix=FIX)
    check = ["check", "--issue", "issue.txt", "--patch", "fix.txt", "--calibration", "bands.json"]
    assert patchverdict(*check)[0] == 0
    assert patchverdict(*check, "--base-rate=0.2")[0] == 2
    refused = pytester.runpytest("--pv-calibration=bands.json", "--pv-base-rate=0.2")
    refused.stderr.fnmatch_lines(["*fitted with other settings*base_rate*"])


def test_too_few_labels_give_no_band_and_say_how_many(pytester, patchverdict, judge):
    empty = [case(f"e{n}", patch="", resolved=False) for n in range(100)]
    _, printed = patchverdict("calibrate", judge("few", learnable(28) + empty), "-o", "bands.json")
    assert re.search(r"No reject band: labelling about \d+ such cases", printed)
    bands = json.loads((pytester.path / "bands.json").read_text())["bands"]
    assert bands == {"accept": None, "reject": None}


def test_a_pass_without_labels_cannot_be_calibrated(patchverdict, judge):
    status, printed = patchverdict("calibrate", judge("bare", [case("a")]), "-o", "bands.json")
    assert status == 2 and "both resolved and unresolved" in printed


def test_training_learns_against_the_shipped_weights(pytester, patchverdict, judge):
    flipped = [each | {"resolved": not each["resolved"]} for each in learnable(600)]
    path = write_lines(pytester.path / "seen.jsonl", flipped)
    status, printed = patchverdict("train", path, "-o", "weights.json")
    new, _, shipped = map(float, re.findall(r" ([01]\.\d{3})\b(?![,\]])", printed))
    assert status == 0 and "split by repository" in printed and new > 0.9 > 0.1 > shipped
    judge("new", learnable(40, seed=1), "--pv-weights=weights.json")
    assert read_pass(pytester.path / "new")["summary"]["arms"]["evidence"]["auroc"] < 0.1


def test_a_label_that_only_the_repository_tells_earns_nothing(pytester, patchverdict):
    """Each repository has one outcome, and one habit by which a model could know it."""
    habits = [
        {"patch": FIX + diff("reproduce.py", None, "print(1)\n")},
        {"patch": FIX + diff("shop/extra.py", None, "RATE = 1\n")},
        {"patch": FIX.replace("sum(prices)\n", "warn(prices)\n")},
        {"issue": f"{ISSUE}, TypeError"},
        {"issue": f"{ISSUE}, easy fix"},
        {"patch": FIX.replace("sum(prices)\n", "prices.strip()\n")},
    ]

    def auroc(repository_of):
        cases = [
            case(n, **habits[n % 6], resolved=bool(n % 2), repo=repository_of(n))
            for n in range(120)
        ]
        path = write_lines(pytester.path / "a.jsonl", cases)
        printed = patchverdict("train", path, "--from-scratch", "-o", "w.json")[1]
        return float(re.search(r"evidence +120 +([\d.]+)", printed)[1])

    assert auroc(lambda n: f"org/r{n // 10}") > 0.95
    assert auroc(lambda n: f"org/r{n % 6}") < 0.6


def test_answers_that_saw_the_hidden_tests_are_refused(pytester, patchverdict, judge):
    cases = numbered(24, fail_to_pass=["tests/test_hidden.py::test_x"])
    seen = judge("seen", cases, "--pv-provider=mock", "--pv-arms=informed", "--pv-reveal-tests")
    status, printed = patchverdict("train", "seen.jsonl", "--answers", seen, "-o", "weights.json")
    assert status == 2 and "saw the hidden tests" in printed
    assert not (pytester.path / "weights.json").exists()


def test_a_row_says_when_the_weights_were_fitted_on_its_issue(pytester, patchverdict, judge):
    seen = write_lines(pytester.path / "seen.jsonl", numbered(24))
    assert patchverdict("train", seen, "-o", "weights.json")[0] == 0
    old = case("renamed", issue=numbered(1)[0]["issue"].replace(" ", "\r\n"))
    judge("new", [old, case("unseen", issue="Something else")], "--pv-weights=weights.json")
    assert [x["seen_in_training"] for x in read_pass(pytester.path / "new")["rows"]] == [
        True,
        False,
    ]


def test_informed_answers_are_fitted_with_the_evidence(pytester, patchverdict, judge, server):
    def knowing(request):
        is_odd = re.search(rb"[13579] items", request.body)
        return answer(request, fixes_cause=0.6 if is_odd else 0.4)

    server.default = knowing
    route = [
        "--pv-provider=systemone",
        "--pv-price=0,0",
        f"--pv-base-url={server.url}",
        "--pv-arms=informed",
    ]
    answers = judge("seen", numbered(80), *route)
    assert patchverdict("train", "seen.jsonl", "--answers", answers, "-o", "weights.json")[0] == 0
    judge("new", numbered(110)[80:], *route, "--pv-weights=weights.json")
    assert read_pass(pytester.path / "new")["summary"]["arms"]["informed"]["auroc"] > 0.95


def test_training_names_how_many_labels_it_needs(pytester, patchverdict):
    path = write_lines(pytester.path / "few.jsonl", numbered(6))
    status, printed = patchverdict("train", path, "-o", "weights.json")
    assert status == 2 and "needs 10 resolved" in printed
