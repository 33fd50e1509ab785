"""What a tool that no reader knows has done, told from the files' times and from its output.

Agents gain new tools all the time, and a call to one must not switch the hook off.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from pytest_patchverdict.cases import UNKNOWN_TOOL, Step
from pytest_patchverdict.findings import claims_in
from pytest_patchverdict.timeline import plain_text, read_summaries

MAY_HAVE_TESTED = "unread: "  # opens `Step.tool`, in place of UNKNOWN_TOOL

_MAX_READ = 20_000
_ABOUT_TESTS = re.compile(r'(?<!la)test|\bspecs?\b|verif|"(?:command|cmd)":|^exec: ', re.I)
_ANY_RUNNER = "pytest"  # the output of every runner is read in the same way


def with_effects(steps: Sequence[Step], changed_in: Mapping[str, int]) -> Iterator[Step]:
    """`changed_in` has the index of the step during which each file last changed."""
    for index, step in enumerate(steps):
        if not (step.tool and step.tool.startswith(UNKNOWN_TOOL)):
            yield step
            continue
        yield from (
            Step(edit=x) for x, at in changed_in.items() if min(at, len(steps) - 1) == index
        )
        call, output = step.tool.removeprefix(UNKNOWN_TOOL), (step.output or "")[-_MAX_READ:]
        results = {summary.result for summary in read_summaries(plain_text(output))} - {"empty"}
        is_about_tests = _ABOUT_TESTS.search(call)
        # A failure may come from an old log, which must not count against the agent.
        if results == {"passed"} or (results and is_about_tests):
            yield Step(command=_ANY_RUNNER, output=output)
        elif is_about_tests or results or any(claims_in(output)):
            yield Step(tool=MAY_HAVE_TESTED + call)
        else:
            yield Step(tool=call)
