"""--pv-scores: another judge's table becomes an arm."""

import re

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.providers import NoAnswerError
from pytest_patchverdict.study.engine._scores import ScoreFile
from tests.making import numbered, read_pass, write_lines

KEYS = [
    AnswerKey(id="a1", task_id="t1", agent="a"),
    AnswerKey(id="b1", task_id="t1", agent="b"),
    AnswerKey(id="7", task_id="t2", agent="a"),
]


@pytest.fixture
def matched(tmp_path):
    def read(text, name="scores.csv"):
        (tmp_path / name).write_bytes(text.encode())
        scores = ScoreFile(f"other={tmp_path / name}")
        scores.match(KEYS)
        return scores

    return read


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_another_judge_is_compared_in_pairs_and_does_not_decide(pytester, patchverdict, workers):
    cases = numbered(20)
    write_lines(pytester.path / "cases/a.jsonl", cases)
    scores = [{"id": each["id"], "score": 0.9 if each["resolved"] else 0.2} for each in cases[:16]]
    write_lines(pytester.path / "other.jsonl", scores)
    run = pytester.runpytest("--pv-arms=evidence", "--pv-scores=other=other.jsonl", *workers)
    assert run.ret == 0
    run.stdout.fnmatch_lines(["*other.jsonl lacks 4 cases*"])
    result = read_pass(pytester.path)
    assert result["deciding_arm"] == "evidence"
    assert [x.get("p_other") for x in result["rows"]] == [0.2, 0.9] * 8 + [None] * 4
    paired = r"other +evidence +16 +\+0.500 \[\+0.500, \+0.500\] +8 +0 +0.0078"
    assert re.search(paired, patchverdict("score", "results")[1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", "id,score\na1,0.25\n7,1\n"),
        ("s.csv", "\ufeffid;score\r\n\r\na1;0,25\r\n7;TRUE\r\nb1;\r\n"),
        ("s.csv", "id,score\na1,0,25\n7,1,\n"),
        ("s.tsv", "instance_id\tagent\tscore\nt1\ta\t0.25\nt2\ta\t1.0\n"),
        ("s.csv", "instance_id,model_name_or_path,score\nt1,org/A,0.25\nt2,org/A,1\n"),
        ("s.jsonl", '{"id": "a1", "score": "0.25"}\n\n{"id": 7, "score": true}\n'),
    ],
)
def test_a_table_reads_however_it_was_saved(matched, name, text):
    scores = matched(text, name)
    assert [scores.look_up(key).p for key in KEYS] == [0.25, None, 1.0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("instance_id,score\nt1,0.5\n", r"scores.csv:2: 2 cases are attempts at t1.*column agent"),
        ("id,score\nnobody,0.5\n", "no line gives a score"),
        ("id,probability\na1,0.5\n", "the columns id .* and score"),
    ],
)
def test_a_table_that_fits_no_one_case_is_refused(matched, text, message):
    with pytest.raises(InputError, match=message):
        matched(text)


@pytest.mark.parametrize("lines", ["a1,85", "a1,-0.1", "a1,high", "a1,inf", "a1,0.1\na1,0.9"])
def test_a_bad_score_spoils_only_its_own_case(matched, lines):
    scores = matched(f"id,score\n{lines}\nb1,0.5\n")
    with pytest.raises(NoAnswerError, match=r"scores\.csv:2"):
        scores.look_up(KEYS[0])
    assert scores.look_up(KEYS[1]).p == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "id,score\na1,-3.2\nb1,0.5\n7,4\n",
        "id;score\na1;850\nb1;850,5\n7;9e3\n",
        "id,reward\na1,-0.1\nb1,0\n7,0.9\n",
    ],
)
def test_raw_scores_keep_their_order(matched, text):
    scores = matched(text)
    low, middle, high = (scores.look_up(key).p for key in KEYS)
    assert 0 < low < middle < high < 1 and len(list(scores.notices(KEYS))) == 1


def test_many_bad_lines_hide_no_other_notice_and_only_selected_cases_are_missed(matched):
    scores = matched("id,score\n" + 12 * "b1\n" + "a1,0.5\nnobody,0.5\n")
    first, *_, more, stray, missing = scores.notices(KEYS[:2])
    assert "scores.csv:2: skipped" in first and more.endswith("skipped 2 more lines.")
    assert stray.endswith("scores.csv:15.") and missing.endswith("lacks 1 case.")


def test_the_option_needs_a_name():
    with pytest.raises(InputError, match="NAME=FILE"):
        ScoreFile("scores.csv")
