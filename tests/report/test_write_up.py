import json

from tests.making import learnable, numbered, write_lines


def test_routes_repeats_and_stops(pytester, patchverdict, server):
    cases = [x | {"split": "dev" if n < 10 else "test"} for n, x in enumerate(numbered(30))]
    write_lines(pytester.path / "cases/a.jsonl", cases)
    live = ["--pv-provider=systemone", "--pv-price=0,0", f"--pv-base-url={server.url}"]
    for options in (
        [*live, "--pv-subset=dev"],
        [*live, "--pv-subset=full", "--pv-max-calls=5"],
        [*live, "--pv-subset=full", "--pv-resume"],
        [*live, "--pv-subset=full"],
        ["--pv-provider=mock", "--pv-subset=full"],
    ):
        pytester.runpytest(*options)
    assert patchverdict("report", "results", "-o", "out", "--base-rate=0.3")[0] == 0
    text = (pytester.path / "out/report.md").read_text().replace("\\", "")
    for words in ("no better than chance", "call_cap", "[mock]", "McNemar", "Precision at 30.0%"):
        assert words in text
    assert "full r2" in text and "full r3" not in text
    assert list(pytester.path.glob("out/**/*.png"))
    assert "Bands frozen on dev" in patchverdict("score", "results")[1]


def test_a_good_arm_is_not_called_chance(pytester, patchverdict):
    write_lines(pytester.path / "cases/a.jsonl", learnable(60))
    pytester.runpytest("--pv-arms=evidence")
    patchverdict("report", "results", "-o", "out")
    assert "no better than chance" not in (pytester.path / "out/report.md").read_text()


def test_a_file_in_the_studys_own_schema_opens(patchverdict, tmp_path):
    rows = [
        {"id": f"r{n}", "resolved": n < 2, "code": "unknown", "p_one_call": p, "p_staged": None}
        for n, p in enumerate([0.9, 0.4, 0.5, 0.1])
    ]
    study = {"schema_version": 2, "mode": "live", "provider": "zen", "subset": "zen", "rows": rows}
    path = tmp_path / "v2_zen_zen_r1.json"
    path.write_text(json.dumps(study | {"summary": {"anything": 1}}))
    assert "0.750" in patchverdict("score", path)[1]
    assert patchverdict("report", path, "-o", tmp_path / "out")[0] == 0
    assert "0.750" in (tmp_path / "out/report.md").read_text()


def test_a_newer_format_is_refused_with_advice(patchverdict, tmp_path):
    (tmp_path / "a.json").write_text('{"schema_version": 2, "format_version": 99}')
    status, printed = patchverdict("score", tmp_path / "a.json")
    assert status == 2 and "upgrade" in printed
