"""No request holds what only the scorer may know."""

from pytest_patchverdict.cases import demonstration_cases, read_cases
from tests.making import case, diff, read_pass

ASKING = "--pv-arms=one_call,staged,informed"


def test_no_demonstration_case_leaks_its_key(pytester, live, server):
    pytester.runpytest(*live, ASKING)
    sent = b"\n".join(request.body for request in server.requests).decode().lower()
    keys = [each.key for each in read_cases([demonstration_cases()], print)]
    assert len(server.requests) > 2 * len(keys)
    for key in keys:
        for name in (key.id, key.task_id, key.agent, *key.repo.split("/")):
            assert name.lower() not in sent
    assert not any(f'"{field}"' in sent for field in ("resolved", "licence", "split", "repo"))


def test_the_key_changes_no_request(pytester, give, live, server):
    patch = diff("my_lib/core.py", "import MyLib\n", "import my_lib  # Apache-2.0\n")
    shared = {"issue": "My-Lib by acmecorp crashes", "patch": patch, "repo": "acmecorp/my-lib"}
    shared |= {"licence": "Apache-2.0", "test_patch": diff("tests/test_hidden.py", None, "x\n")}
    give([case("a", resolved=True, **shared), case("b", resolved=False, split="dev", **shared)])
    pytester.runpytest(*live, ASKING)
    bodies = [request.body.lower() for request in server.requests]
    assert len(bodies) == 6 and bodies[:3] == bodies[3:]
    for name in (b"acmecorp", b"my_lib", b"mylib", b"my-lib", b"apache", b"test_hidden"):
        assert name not in b"".join(bodies)


def test_hidden_tests_are_revealed_on_request_and_the_pass_says_so(pytester, give, live, server):
    give([case("a", fail_to_pass=["tests/test_hidden.py::test_x"])])
    pytester.runpytest(*live, "--pv-arms=one_call,informed", "--pv-reveal-tests")
    assert [b"test_hidden" in request.body for request in server.requests] == [False, True]
    assert read_pass(pytester.path)["revealed_tests"] is True
