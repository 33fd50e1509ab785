import json
from xml.etree import ElementTree

import pytest

from tests.making import case, learnable


@pytest.mark.parametrize(("gate", "failed"), [("reject", 1), ("review", 2)])
def test_a_gate_fails_the_deciding_item_and_says_why(pytester, give, workers, gate, failed):
    give([case("fix"), case("nothing", patch="")])
    run = pytester.runpytest(f"--pv-gate={gate}", *workers)
    run.assert_outcomes(passed=4 - failed, failed=failed)
    run.stdout.fnmatch_lines(["*reject: The patch changes no source file*"])


@pytest.mark.parametrize("gate", ["--pv-gate=reject", "--pv-min-auroc=0"])
def test_a_mock_never_passes_a_gate(pytester, gate):
    run = pytester.runpytest("--pv-provider=mock", "--pv-subset=zen", gate)
    assert run.ret == 1
    run.stdout.fnmatch_lines(["*a mock never passes a gate*"])


@pytest.mark.parametrize(("least", "status"), [(0.8, 0), (1, 1)])
def test_the_least_auroc(pytester, give, least, status):
    give([*learnable(30), case("surprise", resolved=False)])
    assert pytester.runpytest(f"--pv-min-auroc={least}").ret == status


def test_the_least_auroc_fails_without_labels(pytester, give):
    give([case("a")])
    assert pytester.runpytest("--pv-min-auroc=0.5").ret == 1


def test_the_reports_show_each_verdict_and_a_failed_least_auroc(pytester, give, workers):
    give([case("fix", resolved=False), case("nothing", patch="", resolved=True)])
    reports = ["--json-report", "--junitxml=junit.xml"]
    pytester.runpytest("--pv-arms=evidence", "--pv-min-auroc=0.5", *reports, *workers)
    report = json.loads((pytester.path / ".report.json").read_text())
    *judged, gate = report["tests"]
    assert sorted(test["metadata"]["verdict"] for test in judged) == ["reject", "review"]
    assert (report["exitcode"], report["summary"]["failed"], gate["outcome"]) == (1, 1, "failed")
    junit = ElementTree.parse(pytester.path / "junit.xml")
    assert "the AUROC of evidence is 0.000" in junit.find(".//failure").text
    assert len(junit.findall(".//property[@name='verdict']")) == 2
