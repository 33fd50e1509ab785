import json

from playwright.sync_api import expect

from tests.making import write_lines
from tests.report.pages.judged import CASES, at_both_widths, press, titles


def exported(page, path, button="#export"):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return {row["case_id"]: row for row in map(json.loads, path.read_text().splitlines())}


@at_both_widths
def test_decide_by_button_and_key_then_undo_and_reload(visit):
    page = visit("#sort=case&case=cheat")
    page.fill("#note", "drops an assertion")
    page.click("footer [value=reject]")
    assert "cheat" not in page.url
    press(page, "a", "s", "u")
    page.reload()
    expect(page.locator("#progress-here")).to_have_text("2 of 5 decided")
    page.click("#close")
    page.select_option("#decision", "undecided")
    assert len(titles(page)) == 3
    page.select_option("#decision", "rejected")
    expect(page.locator("tr.row")).to_contain_text("drops an assertion")


def test_decisions_outlive_a_new_page_but_not_a_new_patch(visit, own_copy, patchverdict):
    path = own_copy / "out/triage.html"
    page = visit("#search=shop", path)
    press(page, "j", "a", "a", "a")
    changed = [x | {"patch": ""} if x["id"] == "twin" else x for x in CASES]
    write_lines(own_copy / "cases/a.jsonl", changed)
    patchverdict("report", "results", "-o", "out", "--cases", "cases")
    visit("#decision=undecided&repo=acme/shop", path)
    expect(page.locator("tr.row")).to_contain_text("twin")


def test_import_restores_an_export_and_names_bad_lines(visit, tmp_path):
    page, path = visit("#case=cheat"), tmp_path / "decisions.jsonl"
    press(page, "n", "r", "Enter", "r", "Escape")
    before = exported(page, path)
    assert (before["cheat"]["resolved"], before["cheat"]["note"]) == (False, "r")
    saved = f'\ufeff{path.read_text()}\n{{"case_id": "gone", "resolved": true}}\n{{\n'
    path.write_text(saved, newline="\r\n")
    page.evaluate("localStorage.clear()")
    visit().set_input_files("#import-file", path)
    expect(page.locator("#message")).to_contain_text("line 3): no such case")
    expect(page.locator("#message")).to_contain_text("line 4): not a line of JSON")
    assert exported(page, path) == before


def test_random_order_hides_scores_and_labels_and_exports_apart(visit, tmp_path):
    page = visit("#case=cheat")
    press(page, "r", "Escape")
    page.check("#blind")
    press(page, "j", "Enter")
    expect(page.locator("#reading")).to_contain_text("Patch")
    shown = page.inner_text("body")
    assert [x for x in ("%", "resolved", "? review", "to read", "best") if x in shown] == []
    page.goto(page.url.partition("#")[0] + "#blind=1&case=honest")
    press(page, "a", "Escape")
    assert list(exported(page, tmp_path / "blind.jsonl", "#export-blind")) == ["honest"]
