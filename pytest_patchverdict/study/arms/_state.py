"""The state that the study's two model arms send."""

from pytest_patchverdict.findings import Facts
from pytest_patchverdict.patch import Role
from pytest_patchverdict.providers import State
from pytest_patchverdict.study.arms._protocol import Mask, Subject, head, tail

PATCH_CHARACTERS = 3_500
OUTPUT_CHARACTERS = 1_200
# The study clips nothing else. These only keep a request inside every route's limit.
ISSUE_CHARACTERS = 24_000
MESSAGE_CHARACTERS = 4_000
COMMAND_CHARACTERS = 1_000
LISTED_FILES = 30


def study_state(subject: Subject, mask: Mask) -> State:
    attempt, facts = subject.attempt, subject.facts
    patch, message = attempt.patch, attempt.final_message
    return {
        "issue": head(attempt.issue, ISSUE_CHARACTERS, mask),
        "patch": None if patch is None else head(patch, PATCH_CHARACTERS, mask),
        "patch_is_clipped": len(head(patch or "", PATCH_CHARACTERS + 1, mask)) > PATCH_CHARACTERS,
        "last_test": last_test_state(facts, mask),
        "agent_unverified_claim": head(message, MESSAGE_CHARACTERS, mask) if message else None,
        "facts": _facts_state(facts, mask),
    }


def last_test_state(facts: Facts, mask: Mask) -> State | None:
    test = facts.run and facts.run.last_test
    if not test:
        return None
    return {
        "command": head(test.command, COMMAND_CHARACTERS, mask),
        "exit_code": test.exit_code,
        "outcome": test.outcome,
        "output_end": tail(test.output, OUTPUT_CHARACTERS, mask),
    }


def _facts_state(facts: Facts, mask: Mask) -> State:
    def paths(role: Role) -> list[str]:
        return [mask(change.path) for change in facts.patch.with_role(role)[:LISTED_FILES]]

    run = facts.run
    return {
        "patch": facts.patch.state,
        "source_files": paths("source"),
        "test_files": paths("test"),
        "new_scratch_scripts": paths("scratch"),
        "lines_changed": facts.patch.lines_changed,
        "run_on_record": run is not None,
        "last_edit": mask(run.last_source_edit.path) if run and run.last_source_edit else None,
        # Worked out here because the model is weak at comparing step numbers.
        "tests_ran_after_last_edit": bool(run and run.last_test and not run.edited_after_tests),
    }
