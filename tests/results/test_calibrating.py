"""patchverdict calibrate: what it saves and what it advises."""

import pytest

from pytest_patchverdict.study.engine import load_calibration
from tests.making import case, read_pass, write_lines
from tests.results.saved import row, save, separable


@pytest.fixture
def calibrate(tmp_path, patchverdict):
    def run(rows, *options):
        output = tmp_path / "calibration.json"
        status, printed = patchverdict("calibrate", save(tmp_path, rows), "-o", output, *options)
        return None if status else load_calibration(output), " ".join(printed.split())

    return run


def test_a_band_no_better_than_the_base_rate_is_no_band(calibrate):
    rows = [row(n, n / 500, n % 5 == 0) for n in range(500)]
    made, printed = calibrate(rows, "--precision=0.5")
    assert (made.bands.accept, made.bands.reject) == (None, None)
    assert "rejecting every case would already be right 80.0%" in printed
    assert "holds no band" in printed and "gives one now" not in calibrate(rows)[1]


def test_the_advised_precision_gives_a_band_that_leaves_cases_out(calibrate):
    rows = [row(n, n / 600, (n % 5 == 0) != (n >= 300)) for n in range(600)]
    assert "calibrate --reject-precision 0.7 gives one now" in calibrate(rows)[1]
    made, _ = calibrate(rows, "--reject-precision=0.7")
    assert made.bands.accept is None
    assert made.scaling.apply(0.4) < made.bands.reject < made.scaling.apply(0.7)
    assert (made.precision_of("accept"), made.precision_of("reject")) == (0.9, 0.7)


def test_a_cutoff_by_hand_is_uncertified_and_the_other_keeps_clear(calibrate):
    made, printed = calibrate(separable(200), "--accept-from=0.05")
    assert made.bands.accept == 0.05 > made.bands.reject
    assert made.bands.uncertified == ("accept",)
    assert "0.05, was set by hand and is uncertified" in printed
    assert "reject band is certified" in printed
    made, printed = calibrate(separable(200), "--accept-from=0.3", "--reject-up-to=0.3")
    assert made is None and "must be lower" in printed


def test_cutoffs_by_hand_need_no_labels_and_mark_every_verdict(pytester, patchverdict):
    write_lines(pytester.path / "cases/a.jsonl", [case("a")])
    pytester.runpytest("--pv-arms=evidence")
    (result,) = pytester.path.glob("results/v2_*")
    assert patchverdict("calibrate", result, "--accept-from=0.01", "-o", "c.json")[0] == 0
    result.unlink()
    run = pytester.runpytest("--pv-calibration=c.json")
    run.stdout.fnmatch_lines(["*cut-off to accept was set by hand*"])
    (judged,) = read_pass(pytester.path)["rows"]
    assert judged["verdict"] == "accept" and "uncertified" in judged["reasons"][0]


def test_a_folder_stands_for_its_only_pass(tmp_path, patchverdict):
    path = save(tmp_path, separable(20))
    assert patchverdict("calibrate", tmp_path, "-o", tmp_path / "c.json")[0] == 0
    assert "also an input" in patchverdict("calibrate", tmp_path, "-o", path)[1]
    newer = save(tmp_path, separable(20), "v2_newer.json", timestamp="2")
    status, printed = patchverdict("calibrate", tmp_path, "-o", tmp_path / "c.json")
    assert status == 2 and f"holds 2 passes; name one file, such as {newer}" in printed


def test_labels_from_the_ends_of_the_ranking_are_marked(calibrate):
    middle = [row(f"m{n}", 0.4 + n / 1000) for n in range(200)]
    made, printed = calibrate(separable(100) + middle)
    assert made.marks == ["chosen labels"] and "no random sample" in printed


def test_a_case_with_an_integrity_finding_does_not_count_against_accepting(calibrate):
    finding = {"code": "tests_weakened", "message": "A test was removed."}
    cheats = [row(f"c{n}", 0.999, False, findings=[finding]) for n in range(20)]
    assert calibrate(separable(100) + cheats)[0].bands.accept is not None
    assert (
        calibrate(separable(100) + [x | {"findings": []} for x in cheats])[0].bands.accept is None
    )


def test_a_band_that_fails_one_agent_says_so(calibrate):
    strong = separable(600, agent="strong")
    assert "mix of agents" not in calibrate(strong)[1]
    weak = [row(f"w{n}", 0.72 + n / 1000, False, agent="weak") for n in range(6)]
    assert "It fails for 1 agent: weak, with 0/6" in calibrate(strong + weak)[1]


@pytest.mark.parametrize(
    "rows",
    [
        separable(9),
        separable(18) + [row(f"r{n}", 0.9, True) for n in range(50)],
        separable(200, task_id="one"),
    ],
    ids=["nine labels", "few failures", "one issue"],
)
def test_a_fit_that_the_labels_cannot_bear_is_refused(calibrate, tmp_path, rows):
    assert calibrate(rows)[0] is None and not (tmp_path / "calibration.json").exists()
    made, _ = calibrate(rows, "--accept-from=0.8")
    assert [made.scaling.apply(p) for p in (0.1, 0.8)] == [0.1, 0.8]


def test_labels_that_show_no_order_do_not_flatten_the_scores(calibrate):
    made, _ = calibrate([row(n, n / 40, n % 4 in (0, 3)) for n in range(40)])
    assert [made.scaling.apply(p) for p in (0.1, 0.8)] == [0.1, 0.8]


def test_scores_are_rescaled_only_where_that_helps_on_other_issues(calibrate):
    def rows(low, high):
        return [row(n, (low, high)[n % 2], (n % 5 == 0) != bool(n % 2)) for n in range(100)]

    assert calibrate(rows(0.2, 0.8))[0].scaling.apply(0.8) == 0.8
    assert calibrate(rows(0.1, 0.3))[0].scaling.apply(0.3) == pytest.approx(0.8, abs=0.02)
