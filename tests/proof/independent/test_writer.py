import sys

import pytest
from pytest_patchverdict.proof.independent._material import choose_material, excerpt, new_test_path

from tests.loopback import written
from tests.making import BUGGY, FIX, ISSUE, case, read_pass, write_files, write_lines
from tests.proof.conftest import OLD_TESTS, rewrite
from tests.proof.independent.conftest import IMPORT, QUICKLY, WHOLE, independent

TYPO = "def test_whole():\n    assert totl([1, 2]) == 3\n"
IDLE = "def test_whole():\n    assert total([]) == 0\n"


def replying(tests):
    return lambda request: written(request, f"Here it is.\n```python\n{IMPORT}{tests}```\n")


def route(server, prefix="--"):
    options = "provider=openai", f"base-url={server.url}", "model=writer", "price=0,0"
    return [prefix + option for option in options]


def sent(request):
    return "\n".join(message["content"] for message in request.json["messages"])


def test_a_broken_test_is_repaired_and_the_writer_never_sees_the_patch(check, server, checkout):
    server.script = [replying(TYPO), replying(WHOLE)]
    fixed = "def total(prices):\n    telltale = sum(prices)\n    return telltale\n"
    own = f"{OLD_TESTS}\n\ndef test_telltale():\n    assert total([]) == 0\n"
    write_files(checkout.repository, {"shop/basket.py": fixed, "tests/test_basket.py": own})
    report = check("--prove", "--write-tests=1", *route(server), patch=None)
    first, repair = map(sent, server.requests)
    assert ISSUE in first and BUGGY in first and OLD_TESTS in first
    assert "NameError" in repair and "totl" in repair and "telltale" not in repair
    assert report["verdict"] == "accept"
    assert "assert total([1, 2]) == 3" in independent(report)["detail"]


def test_a_test_is_repaired_at_most_twice_and_then_counts_for_nothing(check, server):
    server.script, server.default = [replying(IDLE)], replying(TYPO)
    report = check("--write-tests=1", *route(server))
    assert len(server.requests) == 3 and "Every test passes" in sent(server.requests[1])
    assert report["replay"]["independent"] == {"broken": 1}


def test_a_repair_is_not_told_the_users_folders(check, server):
    server.script = [replying(f"from shop import lost\n\n\n{WHOLE}"), replying(WHOLE)]
    check("--write-tests=1", *route(server))
    repair = sent(server.requests[1])
    assert "cannot import name 'lost'" in repair and sys.base_prefix not in repair


def test_a_repair_that_makes_a_file_worse_is_dropped(check, server):
    half_broken = f"{WHOLE}\n\n{TYPO.replace('whole', 'typo')}"
    server.script, server.default = [replying(half_broken)], replying(TYPO)
    report = check("--write-tests=1", *route(server))
    assert report["replay"]["independent"] == {"fixed": 1, "broken": 1}


def test_tests_are_written_once_for_every_attempt_and_rerun(pytester, server, checkout):
    server.default = replying(WHOLE)
    about = {"repo": "acme/shop", "base_commit": checkout.commit, "task_id": "acme__shop-1"}
    run = {"steps": [{"command": "cat telltale"}], "final_message": "telltale"}
    cases = [case("a", patch=FIX, **about, **run), case("b", patch=rewrite("return 0"), **about)]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    options = [f"--pv-checkouts={checkout.repository.parent}", f"--pv-env={QUICKLY}"]
    options += ["--pv-write-tests=2", *route(server, "--pv-")]
    pytester.runpytest(*options, "-n2").assert_outcomes(passed=6)
    result = read_pass(pytester.path)
    assert [x["replay"]["independent"] for x in result["rows"]] == [{"fixed": 2}, {"failing": 2}]
    assert len(result["calls"]) == 2
    pytester.runpytest(*options).assert_outcomes(passed=6)
    first, second = map(sent, server.requests)
    assert WHOLE not in first and WHOLE in second
    assert "telltale" not in second and "acme__shop-1" not in second


def test_the_cap_holds_for_writing(check, server):
    assert "max-calls" in check("--write-tests=1", "--max-calls=0", *route(server))
    assert not server.requests


def test_settings_that_cannot_work_are_refused(check, server):
    assert "name one with --provider" in check("--write-tests=1")
    assert "cannot write text" in check(
        "--write-tests=1", "--provider=systemone", f"--base-url={server.url}"
    )
    assert "only in a sandbox" in check("--write-tests=1", "--sandbox=none", *route(server))
    assert "needs --tests" in check("--save-tests=saved")


def test_the_material_is_the_code_that_the_issue_names_and_its_tests():
    sources = {"shop/basket.py": BUGGY, "shop/till.py": "def ring(prices): ...\n"}
    tests = {
        "tests/test_till.py": "ring()",
        "tests/test_basket.py": OLD_TESTS,
        "a.test.js": "total",
    }
    assert choose_material(ISSUE, sources, tests) == (
        {"shop/basket.py": BUGGY},
        "tests/test_basket.py",
        OLD_TESTS,
    )
    long = "import os\n" + "filler = 1\n" * 2000 + BUGGY + "filler = 2\n" * 2000
    shown = excerpt(long, {"total": 1}, 1000)
    assert shown.startswith("import os") and BUGGY in shown and len(shown) < 1100


@pytest.mark.parametrize(
    ("near", "path"),
    [
        ("tests/shop/tests.py", "tests/shop/test_issue.py"),
        ("shop/basket_test.py", "shop/issue_test.py"),
        ("shop/basket.py", "tests/test_issue.py"),
        ("shop/basket.go", "shop/issue_test.go"),
        ("src/basket.spec.ts", "src/issue.spec.ts"),
        ("basket.js", "tests/issue.test.js"),
        ("shop/src/basket/mod.rs", "shop/tests/issue.rs"),
    ],
)
def test_a_new_file_is_named_as_the_project_names_them(near, path):
    assert new_test_path(near, "issue") == path
