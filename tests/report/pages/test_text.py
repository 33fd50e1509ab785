import csv

from playwright.sync_api import expect

from tests.making import read_pass, write_lines
from tests.report.pages.judged import MARKUP, scrolls_sideways


def test_markup_stays_text_and_a_cut_is_marked(visit):
    page = visit("#case=%3D1%2B1")
    expect(page.locator(".line.added").first).to_contain_text("</script><img src=x")
    expect(page.locator("#reading .cut")).to_contain_text("lines cut")
    page.fill("#note", MARKUP)
    expect(page.locator("tr.row .note")).to_contain_text("<img src=x")
    assert page.locator("img").count() == 0
    assert page.locator("tr.row code").all_inner_texts() == ["round_up"]


def test_the_report_is_a_link_away_and_fits_a_phone(visit):
    page = visit()
    page.set_viewport_size({"width": 390, "height": 760})
    page.get_by_role("link", name="Report").click()
    expect(page.locator("h1")).to_have_text("Patch Verdict report")
    assert page.locator("img[src=x]").count() == 0
    assert not scrolls_sideways(page)
    clipped = "tables => tables.filter(x => x.scrollWidth > x.clientWidth).length"
    assert page.locator(".table").evaluate_all(clipped) == 0


def test_the_proof_comes_first_and_moved_cases_can_be_named(visit, own_copy, patchverdict):
    result = read_pass(own_copy)
    check = {"name": "own_tests", "outcome": "failed", "detail": "<b>test_a</b> fails"}
    result["rows"][1]["proof"] = [check]
    write_lines(next(own_copy.glob("results/v2_*.json")), [result])
    (own_copy / "cases").rename("moved")
    status, printed = patchverdict("report", "results", "-o", "out")
    assert status == 0 and "--cases" in printed
    page = visit("#case=cheat", own_copy / "out/triage.html")
    expect(page.locator("#reading section").first).to_contain_text("<b>test_a</b> fails")
    expect(page.locator("#reading")).to_contain_text("This case was not found")
    patchverdict("report", "results", "-o", "out", "--cases", "moved")
    assert "Rounding is off" in (own_copy / "out/triage.html").read_text()


def test_formulas_and_escapes_stay_text_in_the_other_files(reported):
    folder = reported / "out"
    with (folder / "rows.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["id"] == "'=1+1"
    assert not any("\x1b" in path.read_text() for path in folder.glob("*.*"))
    assert not any("<img" in path.read_text().replace("\\<", "") for path in folder.glob("*.md"))


def test_no_agents_name_is_cut_in_the_list(visit):
    cut = "cells => cells.filter(x => x.scrollWidth > x.clientWidth).length"
    cells = visit().locator("td.col-agent")
    assert cells.count() == 5 and cells.evaluate_all(cut) == 0
