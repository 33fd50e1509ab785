"""What running the patch showed. `replay` measures these, and puts them into words itself."""

from pytest_patchverdict.study.arms.features._feature import Feature

# The signed ones run from -1 (none passes) to 1 (all do), and are absent where nothing applied.
FEATURES = {
    "cannot_run": Feature("replay", None, signed=True),
    "own_tests_fixed": Feature("replay", None, signed=True),
    "other_tests_fixed": Feature("replay", None, signed=True),
    "all_other_tests_fixed": Feature("replay", None, signed=True),
    "snippet_fixed": Feature("replay", None, signed=True),
    "snippet_changed": Feature("replay", None, signed=True),
    "snippet_mended": Feature("replay", None, signed=True),  # 1 or absent, as is the next
    "snippet_raises": Feature("replay", None, signed=True),
    "outputs_changed": Feature("replay", None, signed=True),
    "outputs_agree": Feature("replay", None),
    "breaks_nearby": Feature("replay", None, cap=10),
    "breaks_any": Feature("replay", None),  # but for tests that most other attempts break too
    # A right fix may outdate what a test asserts, but seldom makes it raise.
    "breaks_by_error": Feature("replay", None, signed=True),
    "breaks_alone": Feature("replay", None, cap=3),
    "keeps_alone": Feature("replay", None, cap=3),
    "independent_fixed": Feature("replay", None, signed=True),  # 1 if it passes any
    "independent_left": Feature("replay", None, signed=True),  # then, the share that still fail
    "independent_failing": Feature("replay", None, signed=True),  # 1 if every sound one does
    "independent_raises": Feature("replay", None, signed=True),  # 1 if one meets a new error
}
