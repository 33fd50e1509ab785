import pytest

from pytest_patchverdict.cases import AnswerKey, masker


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        ({"id": "pv_123"}, "case pv_123.", "case #."),
        ({"id": "run12"}, "run12 run1", "# run1"),
        ({"id": "1234"}, "line 1234", "line 1234"),
        ({"id": "clean"}, "a clean fix", "a clean fix"),
        ({"base_commit": "9fceb02"}, "git show 9FCEB02", "git show #"),
        ({"task_id": "acme__shopkit-41"}, "acme__shopkit-41 ShopKit acme/x", "# # #/x"),
        (
            {"repo": "hub.example/acme/my-lib"},
            "my_lib MyLib my.lib mylib hub.example",
            "# # # # hub.example",
        ),
        ({"repo": "acme/python-dotenv"}, "import dotenv  # python", "import #  # python"),
        ({"repo": "acme/chart.js"}, "new Chart(js)", "new #(js)"),
        ({"repo": "acme/go-chi"}, "GoChi and chi", "# and #"),
        ({"repo": "acme/ctl"}, "exactly ctl runCtl ctl_x ctls", "exactly # run# #_x ctls"),
        ({"repo": "acme/flask"}, "myflaskapp", "my#app"),
        ({"repo": "a/ab"}, "a ab", "a #"),
        ({"licence": "MIT", "agent": "gpt-4"}, "MIT SUBMIT gpt-4 gpt-4o", "# SUBMIT # gpt-4o"),
        ({"repo": "acme/c++"}, "c++ and ccc", "# and ccc"),
        ({"repo": "acme/a__"}, "a acme", "a #"),
        ({"id": "-----"}, "a ----- b", "a # b"),
        ({"id": "....."}, "a ..... words", "a # words"),
        ({"agent": "gpt-4.1"}, "gpt-4.1 gpt-401", "# gpt-401"),
        ({"repo": "acme/redact"}, "redact", "#"),
    ],
)
def test_a_cases_own_names_are_masked_and_nothing_else(names, text, expected):
    mask = masker(AnswerKey(**{"id": "x"} | names))
    assert mask(text).replace("REDACTED", "#") == expected
    assert mask(mask(text)) == mask(text)
