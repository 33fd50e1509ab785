"""Was every existing test seen to pass, and did the changed code's tests all run?"""

from collections import defaultdict
from collections.abc import Iterator

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import PASSED_BY_STATUS, Run, group_of, listed, name_of
from pytest_patchverdict.proof.checks._check import Checked, fail, failures, finding_at, items
from pytest_patchverdict.proof.checks._outcomes import Meanings, is_own, meanings
from pytest_patchverdict.verdict import Check, Item

_NAME = "Existing tests still pass"
_MAX_FILES = 20


def check_existing(seen: Observations) -> Checked:
    run, found = existing_tests(seen)
    passed, remarks = found["passed"], list(_remarks(seen, found))
    if lines := failures(found["broken"], run):
        noun = "existing test" if all(map(name_of, found["broken"])) else "existing test or file"
        said = f"{counted(len(lines), noun)} that passed now {fail(lines)}"
        reason, first = (
            f"{said}: mend the code or update the test. {lines[0].text}",
            found["broken"][0],
        )
        finding = finding_at(first, run.of(first), "tests_broken", f"{said}. {lines[0].text}")
        check = Check(_NAME, "failed", f"{said}.", items(lines) + remarks, "rejects", reason)
        return Checked(check, [finding])
    count = f"{counted(len(passed), 'existing test')} passed"
    if why := _gap(seen, run, found):
        lines = failures([*found["doubtful"], *found["cannot run"]][1:], run)
        reason = f"{why[:1].upper()}{why[1:]}."
        said = f"{count}, but {why}." if passed else reason
        return Checked(Check(_NAME, "unknown", said, items(lines) + remarks, "holds", reason))
    if not passed:
        return Checked(Check(_NAME, "unknown", "No existing test passed here.", remarks))
    if not seen.left_out:
        return Checked(Check(_NAME, "passed", f"{count}, and none broke.", remarks))
    why = next(iter(seen.left_out.values()))
    left = f"{counted(len(seen.left_out), 'file')} of tests left out: {why}."
    said = f"{count}, and none that ran broke."
    return Checked(Check(_NAME, "passed", said, remarks, "limits", left))


def existing_tests(seen: Observations) -> tuple[Run, Meanings]:
    run, found = seen.patched, meanings(seen, seen.patched)
    for tests_found in found.values():
        tests_found[:] = [x for x in tests_found if not is_own(seen, x) or _is_kept(seen, run, x)]
    return run, found


def _is_kept(seen: Observations, run: Run, test: str) -> bool:
    return not seen.is_new(test) and run.of(test).status == "passed"


def _gap(seen: Observations, run: Run, found: Meanings) -> str | None:
    if doubtful := found["doubtful"]:
        if run.of(doubtful[0]) == PASSED_BY_STATUS:
            return "only an exit status says that the tests pass, and the patch adds an exit"
        return f"a test that should pass was not seen to ({failures(doubtful, run)[0].text})"
    if faults := (run.faults | seen.unedited.faults) - seen.base.faults:
        return f"with the patch, {min(faults)}"
    needed = [x for x in seen.left_out if x in seen.near or x in seen.own]
    if needed:
        why = seen.left_out[needed[0]]
        return f"tests of the changed code were left unrun in {listed(needed)} ({why})"
    near = [x for x in run.tests if group_of(x) in seen.near and run.of(x).status != "skipped"]
    is_dead = not any(run.of(test).status == "passed" for test in near)
    if lines := failures(found["cannot run"] or near * is_dead, run):
        return f"a test of the changed code cannot run here ({lines[0].text})"
    stopped = [x for x in seen.left_out if x not in seen.out_of_time and x in seen.base.finished]
    return (
        f"the suite stopped before {listed(stopped)} ({seen.left_out[stopped[0]]})"
        if stopped
        else None
    )


def _remarks(seen: Observations, found: Meanings) -> Iterator[Item]:
    by_cause = defaultdict(list)
    for group, why in seen.left_out.items():
        by_cause[why].append(group)
    for why, groups in by_cause.items():
        yield Item(f"{counted(len(groups), 'file')} left out ({why}): {listed(groups, _MAX_FILES)}")
    red = [test for test in found["as before"] if seen.base.of(test).status != "skipped"]
    excuses = {
        "they do not pass at the base commit either": red,
        "their outcome varies": found["flaky"],
    }
    yield from (Item(f"Not counted, as {why}: {listed(x, 3)}") for why, x in excuses.items() if x)
