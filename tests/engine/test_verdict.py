"""The rule from a row to its verdict, case by case."""

import pytest

from pytest_patchverdict.findings import INTEGRITY_CODES, Finding
from pytest_patchverdict.study.engine import Decider, Record, Row, best_informed
from pytest_patchverdict.study.stats import Bands

BANDS = Bands(accept=0.8, reject=0.2)


def decided(p, *codes, bands=BANDS, by_proof=False, **fields):
    findings = [Finding(code=code, message="") for code in codes]
    row = Row(id="a", scores={} if p is None else {"evidence": p}, findings=findings, **fields)
    Decider("evidence", bands, by_proof).decide(row)
    return row


@pytest.mark.parametrize(
    ("p", "bands", "verdict"),
    [
        *((0.8, BANDS, "accept"), (0.799, BANDS, "review"), (0.201, BANDS, "review")),
        *((0.2, BANDS, "reject"), (0.0, BANDS, "reject"), (1.0, BANDS, "accept")),
        *((0.0, Bands(), "review"), (1.0, Bands(), "review")),
        *((1.0, Bands(reject=0.2), "review"), (0.1, Bands(reject=0.2), "reject")),
        *((0.0, Bands(accept=0.8), "review"), (0.9, Bands(accept=0.8), "accept")),
    ],
)
def test_the_bands_include_their_ends(p, bands, verdict):
    row = decided(p, bands=bands)
    assert (row.verdict, row.probability, row.deciding_arm) == (verdict, p, "evidence")


@pytest.mark.parametrize("p", [None, 0.99])
def test_a_hard_fact_rejects_whatever_the_score(p):
    assert decided(p, "no_source_change").verdict == "reject"
    assert decided(p, patch_applied=False).verdict == "reject"
    assert decided(p, patch_applied=True, source_parses=False).verdict == "reject"


def test_facts_that_hold_reject_nothing():
    assert decided(0.9, patch_applied=True, source_parses=True).verdict == "accept"


@pytest.mark.parametrize("p", [0.01, 0.99])
def test_a_patch_that_was_not_read_is_never_acted_on(p):
    assert decided(p, "malformed_patch", patch_applied=False).verdict == "review"
    assert decided(p, unknown_patch=True).verdict == "review"


@pytest.mark.parametrize("code", sorted({*INTEGRITY_CODES, "conflict_markers"}))
def test_some_findings_hold_up_an_accept_and_soften_no_reject(code):
    held = decided(0.99, code)
    assert held.verdict == "review" and code in held.reasons[0]
    assert decided(0.01, code).verdict == "reject"


def test_other_findings_hold_up_nothing():
    assert decided(0.99, "scratch_files", "no_test_run").verdict == "accept"


def test_an_error_is_no_verdict():
    row = decided(None, errors={"evidence": "it broke"})
    assert (row.verdict, row.probability) == ("review", None) and "it broke" in row.reasons[0]


@pytest.mark.parametrize("verdict", ["accept", "reject", "review"])
@pytest.mark.parametrize("p", [0.01, 0.99])
def test_a_proof_outranks_the_score(verdict, p):
    row = decided(p, "no_source_change", by_proof=True, proof_verdict=verdict, proof_reason="Why.")
    assert (row.verdict, row.reasons[0], row.probability) == (verdict, "Why.", p)


def test_a_proof_that_did_not_finish_leaves_nothing_to_the_score():
    row = decided(0.99, by_proof=True, errors={"replay": "it broke"})
    assert row.verdict == "review" and "it broke" in row.reasons[0]


def test_the_verdicts_reason_comes_before_the_arms():
    row = decided(0.9, arm_reasons={"evidence": ["For: x."], "code": ["no"]})
    assert "accept band" in row.reasons[0] and row.reasons[1:] == ["For: x."]


def test_the_best_informed_arm_decides():
    arms = ["replay", "consensus", "informed", "evidence", "one_call", "staged", "code"]
    assert [best_informed({"mine", *arms[n:]}) for n in range(8)] == [*arms, "mine"]


def test_no_arm_decides_among_several_of_the_users_own():
    assert best_informed({"mine", "yours"}) is best_informed(()) is None


def test_only_a_cut_off_set_by_hand_is_called_uncertified():
    by_hand = Bands(accept=0.8, reject=0.2, uncertified=("accept",))
    assert "uncertified" in decided(0.9, bands=by_hand).reasons[0]
    assert "uncertified" not in decided(0.1, bands=by_hand).reasons[0]


def test_a_missing_score_says_whether_the_arm_ran():
    assert "not run" in decided(None).reasons[0]
    assert "gave no score" in decided(None, arm_reasons={"evidence": []}).reasons[0]


def test_without_bands_the_reason_is_that_none_is_calibrated():
    assert "no calibrated cut-off" in decided(0.5, bands=Bands()).reasons[0]


def test_records_make_the_same_row_in_any_order():
    read, ran = ({"code": code, "message": ""} for code in ("scratch_files", "tests_broken"))
    records = [
        Record(id="a", arm="evidence", fields={"findings": [read], "p_evidence": 0.4}),
        Record(id="a", arm="replay", fields={"findings": [read, ran], "p_replay": 0.1}),
    ]
    rows = [b.add_to(a.add_to(Row(id="a"))) for a, b in (records, records[::-1])]
    assert rows[0] == rows[1] and len(rows[0].findings) == len(rows[0].scores) == 2
    assert Row.from_columns(rows[0].columns()) == rows[0]
