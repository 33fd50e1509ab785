import pytest

from pytest_patchverdict.findings import extract_facts


def notes(*lines):
    return "".join(f"> {line}  \n" for line in lines)


def ask(words):
    return "\n" + "".join(f"#### {line}  \n" for line in words.split("\n"))


def block(old, new, path="a.py"):
    return f"\n{path}\n```python\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```\n\n"


def start(second=0, options=""):
    heading = f"\n# aider chat started at 2025-01-02 03:04:0{second}\n\n"
    return heading + notes(f"aider {options}", "Model: p/m with diff edit format") + ask("Fix\nx")


APPLIED = notes("Applied edit to a.py", "Commit abc1234 Fix x")
FIX = block("x = 1\n", "x = 2\n") + APPLIED


@pytest.fixture
def history(load, tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "app").mkdir(exist_ok=True)
        (tmp_path / "app/.aider.chat.history.md").write_bytes(text.encode(encoding))
        (tmp_path / "app/README.md").write_text("# App\n")
        return load(tmp_path / "app")

    return run


def changes(case):
    lines = (case.attempt.patch or "").splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def test_each_start_with_a_reply_is_a_run_of_its_own_task(history):
    text = start() + "\n#### Why\n> Quoted\nFixed.\n" + FIX + start(1) + start(2) + FIX
    first, second = history(text)
    assert (first.key.agent, first.attempt.issue) == ("aider/m", "Fix\nx")
    assert first.attempt.final_message == "#### Why\n> Quoted\nFixed."
    assert changes(first) == changes(second) == ["-x = 1", "+x = 2"]
    assert first.key.task_id != second.key.task_id
    assert history(text.replace("\n", "\r\n"), "utf-8-sig") == [first, second]
    assert changes(history((start() + FIX).replace("  \n", "\n"))[0]) == changes(first)


PARTLY = (
    "> The LLM did not conform to the edit format.  \n"
    "> # 1 SEARCH/REPLACE block failed to match!\n\n"
    "<<<<<<< SEARCH\ny = 0\n=======\ny = 3\n>>>>>>> REPLACE\n\n"
    "# The other 1 SEARCH/REPLACE block were applied successfully.  \n"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (block("x = 1\n", "x = 2\n") + notes("Did not apply edit to a.py (--dry-run)"), []),
        (FIX + ask("/undo") + notes("Removed: abc1234 Fix x"), []),
        (block("x = 1\n", "x = 2\n") + block("y = 0\n", "y = 3\n") + PARTLY, ["-x = 1", "+x = 2"]),
        (block("", "x = 2\n") + notes("a.py", "Create new file? [Yes]: y") + APPLIED, ["+x = 2"]),
        (block("", "x = 2\n") + APPLIED, []),
        ("\n**a.py**\n```python\nx = 2\n```\n\n" + APPLIED, ["+x = 2"]),
        (
            "\n```diff\n--- a.py\n+++ a.py\n@@ ... @@\n-x = 1\n+x = 2\n```\n\n" + APPLIED,
            ["-x = 1", "+x = 2"],
        ),
    ],
    ids=["not applied", "undone", "partly applied", "new", "appended", "whole", "udiff"],
)
def test_only_edits_that_were_made_and_are_shown_are_in_the_patch(history, text, expected):
    assert changes(history(start() + text)[0]) == expected


@pytest.mark.parametrize(
    ("options", "after", "outcome"),
    [
        ("", ask("/test pytest") + notes("Added 9 lines of output to the chat."), "failed"),
        ("", ask("/run pytest"), "unknown"),
        ("", notes("pytest", "Run shell command? [Yes]: y", "Running pytest"), "unknown"),
        ("", notes("pytest", "Run shell command? [Yes]: n"), None),
        ("--test-cmd pytest -q --auto-test", notes("Attempt to fix test errors? y"), "failed"),
    ],
)
def test_a_test_run_is_as_known_as_the_history_makes_it(history, options, after, outcome):
    (case,) = history(start(options=options) + FIX + after)
    test = extract_facts(case.attempt).run.last_test
    assert (test and test.outcome, case.attempt.issue) == (outcome, "Fix\nx")


def test_a_linters_commit_leaves_the_patch_incomplete(history):
    (exact,) = history(start() + FIX)
    (linted,) = history(start() + FIX + notes("Commit def5678 Run the linter"))
    assert linted.attempt.patch == exact.attempt.patch
    assert linted.attempt.patch_source != exact.attempt.patch_source
