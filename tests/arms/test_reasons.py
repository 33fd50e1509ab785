"""A reason is given only where it is true, however roughly its feature is measured."""

import pytest

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.study.arms import Subject, load_weights
from pytest_patchverdict.study.arms.features._agreement import footprint, measure_agreement
from pytest_patchverdict.study.arms.features._catalogue import FEATURES, measure
from tests.making import BUGGY, FIX, FIXED, ISSUE, diff

WEIGHTS = load_weights()
TERMS = WEIGHTS.patch.terms | WEIGHTS.run.terms | WEIGHTS.consensus.terms
SPACED = diff("shop/basket.py", 'x = 1\nsep = ","\n', 'x = 1\nsep = ", "\n')
INDENTED = diff("shop/basket.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n")
SWAPPED = diff("shop/basket.py", "a()\nb()\n", "b()\na()\n")
NEW_FILE = diff("shop/tax.py", None, "".join(f"rate_{n} = {n}\n" for n in range(90)))


def measures(patch, *peers, **more):
    own, *others = (Subject(Attempt(issue=ISSUE, patch=x, **more)) for x in (patch, *peers))
    agreement = measure_agreement(footprint(own), list(map(footprint, others))) if peers else {}
    return measure(own) | agreement


def said(*patches, **more):
    found = measures(*patches, **more).items()
    return {name: FEATURES[name].level(value, TERMS[name].usual) for name, value in found}


@pytest.mark.parametrize("patch", [FIX, SPACED, INDENTED, SWAPPED, NEW_FILE])
def test_identical_patches_are_never_said_to_differ(patch):
    levels = said(patch, patch, patch)
    shares = ["edit_overlap", "edit_covered", "context_covered", "sections_covered"]
    assert {levels[name] for name in [*shares, "nearest_place"]} <= {"high", None}


@pytest.mark.parametrize("patch", [SPACED, INDENTED, SWAPPED])
def test_a_change_of_spacing_or_order_is_counted_in_words_and_weighed_as_before(patch):
    size = measures(patch)["lines_changed"]
    assert (size, size.exact) == (0, 2)


def test_nothing_is_called_small_or_absent_when_a_file_was_not_read():
    names = ("tokens_added", "names_introduced")
    assert [said(FIX)[name] for name in names] == ["low", "none"]
    assert [said(FIX + NEW_FILE)[name] for name in names] == [None, None]


def test_the_same_lines_in_another_file_are_not_the_same_edit():
    names = ("same_edit", "nearest_place")
    assert [said(FIX, FIX)[name] for name in names] == ["high", "high"]
    assert [said(FIX, diff("shop/old.py", BUGGY, FIXED))[name] for name in names] == [None, None]


def test_a_definition_that_a_test_uses_is_not_called_unused():
    helper = diff("shop/basket.py", BUGGY, f"{BUGGY}def discount(x):\n    return x\n")
    test = diff("tests/test_basket.py", None, "def test_it():\n    assert discount(1)\n")
    assert said(helper)["definition_unused"] == "high"
    assert said(helper + test)["definition_unused"] is None


def test_a_test_whose_result_is_not_on_record_is_not_called_clean():
    def ending(**result):
        steps = (Step(edit="shop/basket.py"), Step(command="pytest", **result))
        return said(FIX, steps=steps)["last_trial_passed"]

    assert (ending(exit_code=0), ending(exit_code=1), ending()) == ("high", "none", None)


def test_an_edit_in_another_file_is_not_where_the_others_edit():
    assert said(FIX, FIX)["context_covered"] == "high"
    assert said(FIX, diff("shop/old.py", BUGGY, FIXED))["context_covered"] != "high"


@pytest.mark.parametrize(("command", "level"), [("git diff", "none"), ("Rscript check.R", None)])
def test_a_run_that_ends_in_an_unknown_program_may_have_checked_its_work(command, level):
    steps = (Step(edit="shop/basket.py"), Step(command=command, output="ok", exit_code=0))
    assert said(FIX, steps=steps)["last_trial_passed"] == level
