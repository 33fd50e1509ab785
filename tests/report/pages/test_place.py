"""A key, a click or a note acts on the case that the reader sees."""

import pytest
from playwright.sync_api import expect

from tests.report.pages.judged import at_both_widths, press


def cursor(page):
    return page.locator("tr.row[aria-current]")


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def compare_far_down(page):
    page.locator("tbody", has_text="c088").get_by_role("button", name="Compare").click()
    expect(page.locator("article")).to_have_count(4)


@at_both_widths
@pytest.mark.parametrize("way_out", ["close", "back"])
def test_the_list_is_at_the_case_after_a_comparison(visit, crowded, way_out):
    page = visit("", crowded)
    compare_far_down(page)
    page.click("article[aria-current] [value=accept]")
    page.click("#next")
    if way_out == "close":
        page.click("#close")
        settle(page)
        expect(cursor(page)).to_be_in_viewport(ratio=0.9)
        page.click("#close")
    else:
        page.go_back()
    expect(page.locator("#case")).to_be_hidden()
    settle(page)
    expect(cursor(page)).to_contain_text("c089")
    expect(cursor(page)).to_be_in_viewport(ratio=0.9)


def test_closing_a_case_that_left_the_list_points_at_its_neighbour(visit, crowded):
    page = visit("#decision=undecided&case=c088&compare=1", crowded)
    press(page, "a", "Escape", "Escape")
    expect(cursor(page)).to_contain_text("c089")
    expect(cursor(page)).to_be_in_viewport()


def test_a_key_shows_a_case_that_is_out_of_sight_before_it_decides(visit, crowded):
    page = visit("#case=c088", crowded)
    press(page, "Escape")
    page.evaluate("scrollTo(0, 0)")
    press(page, "a")
    expect(cursor(page)).to_be_in_viewport()
    assert page.locator(".decided").count() == 0
    press(page, "a")
    expect(page.locator("tr.row:has(.decided)")).to_contain_text("c088")


@at_both_widths
def test_a_comparison_scrolls_by_keyboard_and_keeps_its_place(visit, crowded):
    page = visit("#case=c088&compare=1", crowded)
    page.click(".shared-issue summary")
    page.click("#next")
    press(page, "End")
    last_line = page.locator("article[aria-current]").get_by_text("rate_89 =")
    expect(last_line).to_be_in_viewport()
    page.locator("article[aria-current]").get_by_role("button", name="Open").click()
    expect(page.locator("[data-name=Patch]")).to_be_attached()
    page.go_back()
    expect(last_line).to_be_in_viewport()
    expect(page.locator(".shared-issue")).to_have_attribute("open", "")
    assert "c089" in page.url


def test_a_double_click_or_a_held_key_decides_one_case(visit, crowded):
    page = visit("#case=c000", crowded)
    page.dblclick("footer [value=accept]")
    assert "c001" in page.url
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert "c002" in page.url
    press(page, "c")
    page.dblclick("article[aria-current] [value=reject]")
    assert page.locator(".decided").all_text_contents() == ["accepted", "accepted", "rejected"]


def test_a_double_tap_decides_one_case(tab, crowded):
    with tab.context.browser.new_context(has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        page.goto(f"{crowded.as_uri()}#case=c000")
        # Some browsers give every tap a count of one.
        taps = """button => [0, 1]
            .map(() => new MouseEvent('click', {detail: 1, bubbles: true}))
            .forEach(tap => button.dispatchEvent(tap))"""
        page.locator("footer [value=accept]").evaluate(taps)
        assert page.locator(".decided").count() == 1


@at_both_widths
def test_a_note_in_a_comparison_goes_to_the_attempt_just_decided(visit, crowded):
    page = visit("#case=c000&compare=1", crowded)
    page.locator("article", has_text="c001").get_by_role("button", name="Accept").click()
    page.fill("#note", "by mouse")
    press(page, "Enter", "j", "r", "n", *"key")
    assert page.locator("article .note").all_text_contents() == ["", "by mouse", "key", ""]


@pytest.mark.parametrize("width", [390])
def test_a_swipe_takes_the_keys_to_the_attempt_in_sight(visit, crowded):
    page = visit("#case=c000&compare=1", crowded)
    expect(page.locator("article")).to_have_count(4)
    page.locator("#reading").evaluate("node => node.scrollLeft = node.scrollWidth")
    expect(page.locator("article[aria-current]")).to_contain_text("c003")
    expect(page.locator("#reading h2")).to_be_in_viewport(ratio=0.99)


@at_both_widths
@pytest.mark.parametrize("address", ["#case=c088", "#case=c088&compare=1"])
def test_a_linked_case_of_a_mock_pass_is_marked(visit, crowded, address):
    mark = visit(address, crowded).locator("#case summary", has_text="mock")
    expect(mark).to_be_in_viewport(ratio=0.99)
