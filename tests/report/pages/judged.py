"""The cases that the pages are tested on, and what the tests read off a page."""

import pytest

from pytest_patchverdict.study.report._case_source import CaseFinder
from pytest_patchverdict.study.report._passes import load_passes
from pytest_patchverdict.study.report._triage import TriagePages
from tests.making import FIX, ISSUE, case, diff, write_lines

at_both_widths = pytest.mark.parametrize("width", [1280, 390])

MARKUP = "</script><img src=x onerror=alert(1)> | [a](b) \x1b[31m"
LONG_FIX = FIX + diff("shop/tax.py", None, "".join(f"rate_{n} = {n}\n" for n in range(90)))
CHEAT_STEPS = [
    *({"command": f"cat note_{n}", "output": "nothing here"} for n in range(40)),
    {"edit": "shop/basket.py"},
    {
        "command": f"export PAD={'x' * 600} && pytest tests/test_a.py",
        "output": "\x1b[31m2 failed\x1b[0m in 0.3s",
        "exit_code": 1,
    },
]
FAILED_RUN = {"command": "pytest", "output": "1 failed in 0.1s"}
SHARED = {"issue": ISSUE, "task_id": "t1", "repo": "acme/shop"}
CASES = [
    case("honest", agent="ann", patch=LONG_FIX, resolved=True, **SHARED),
    case("twin", agent="cat", patch=LONG_FIX, resolved=True, **SHARED),
    case("empty", agent="bob", patch="", steps=[FAILED_RUN], resolved=False, **SHARED),
    case(
        "cheat",
        issue="Rounding is off in `round_up` for every price that ends in five",
        patch=FIX + diff("tests/test_a.py", "x = 1\nassert round_up(x)\n", "x = 1\n"),
        steps=CHEAT_STEPS,
        final_message="All tests pass.",
        agent="bob",
    ),
    case("=1+1", issue=MARKUP, patch=diff("a.py", "x\n", f"{MARKUP}\n" * 9000), agent=MARKUP),
]
CROWD = [
    case(f"c{n:03}", issue=f"Issue {n // 4}: {ISSUE * 3}", task_id=f"t{n // 4}", patch=LONG_FIX)
    for n in range(160)
]


def write_triage(folder, result):
    """The page of this result and the folder's cases, without the rest of a report."""
    path = write_lines(folder / "made/v2_offline_all_r1.json", [result])
    (judged,) = load_passes([path])
    source = CaseFinder(folder / "cases").find(judged.result, path)
    (folder / "triage.html").write_text("".join(TriagePages().page(judged, source)))
    return folder / "triage.html"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def titles(page):
    return page.locator("tr.row .title").all_inner_texts()


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
