import json
import shlex
import shutil

from playwright.sync_api import expect

from tests.making import read_pass, write_lines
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


@at_both_widths
def test_decisions_are_the_labels_that_calibrate_reads(visit, own_copy, patchverdict):
    result, path = read_pass(own_copy), next(own_copy.glob("results/v2_*.json"))
    write_lines(path, [result | {"rows": [x | {"resolved": None} for x in result["rows"]]}])
    page = visit("#sort=-probability")
    press(page, "j", "Enter", *"aasrr", "Escape")
    rows = exported(page, own_copy / "decisions.jsonl")
    assert sorted(x["decision"] for x in rows.values()) == [
        *2 * ["accept"],
        *2 * ["reject"],
        "skip",
    ]
    _, *words = shlex.split(page.inner_text("#next-step code"))
    shutil.copy(path, own_copy)  # the page names no folder outside the working one
    status, printed = patchverdict(*words)
    # They are too few for a fit, and the refusal counts their issues.
    assert status == 2 and "has 1 and 1" in printed, printed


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
    saved += '{"case_id": "twin", "decision": "accept"}'
    path.write_text(saved, newline="\r\n")
    page.evaluate("localStorage.clear()")
    visit().set_input_files("#import-file", path)
    expect(page.locator("#message")).to_contain_text("line 3): no such case")
    expect(page.locator("#message")).to_contain_text("line 4): not a line of JSON")
    expect(page.locator("#message")).to_contain_text("line 5): resolved is not true")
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


def test_an_import_and_its_undo_erase_no_note_or_decision(visit, tmp_path):
    page = visit("#case=cheat")
    press(page, "n", *"mine", "Enter", "r")
    visit("#case=twin").fill("#note", "kept")
    press(page, "Enter", "Escape")
    released = {"format_version": 1, "resolved": None, "decision": None, "blind": False}
    lines = [released | {"case_id": "cheat", "note": "theirs"}, {"case_id": "twin", "resolved": 1}]
    path = write_lines(tmp_path / "given.jsonl", lines)

    def entries():
        rows = exported(page, tmp_path / "out.jsonl")
        return {name: (row["decision"], row["note"]) for name, row in rows.items()}

    for _ in range(2):
        page.set_input_files("#import-file", path)
        expect(page.locator("#message")).to_contain_text(path.name)
        assert entries() == {"cheat": ("reject", "mine · theirs"), "twin": ("accept", "kept")}
    page.locator("tr.row", has_text="twin").click()
    page.fill("#note", "typed later")
    press(page, "Enter", "Escape", "u", "u")
    assert entries() == {"cheat": ("reject", "mine"), "twin": (None, "typed later")}
