from playwright.sync_api import expect

from tests.report.pages.judged import at_both_widths, press, scrolls_sideways, titles


@at_both_widths
def test_back_forward_and_reload_keep_the_view(visit):
    page = visit()
    page.select_option("#agent", "bob")
    row = page.locator("tr.row", has_text="ends in five")
    expect(row.get_by_text("tests weakened")).to_be_visible()
    assert not scrolls_sideways(page)
    row.click()
    page.reload()
    expect(page.locator("#case h2")).to_contain_text("Rounding is off")
    page.go_back()
    expect(page.locator("#case")).to_be_hidden()
    page.go_back()
    expect(page.locator("tr.row")).to_have_count(5)
    page.go_forward()
    expect(page.locator("tr.row")).to_have_count(2)
    assert page.input_value("#agent") == "bob"


def test_back_closes_a_linked_case_and_an_unknown_id_is_named(visit):
    page = visit("#cheat")
    expect(page.locator("#case")).to_be_visible()
    page.go_back()
    expect(page.locator("#case")).to_be_hidden()
    expect(visit("#case=gone").locator("#unknown")).to_contain_text("gone")


@at_both_widths
def test_findings_lead_to_their_step_and_line(visit):
    page = visit("#case=cheat")
    findings = page.locator("[data-name=Findings]")
    findings.locator(".finding", has_text="tests failed").get_by_role("link").last.click()
    step = page.locator(".step.reached")
    expect(step.locator(".headline")).to_have_text("$ pytest tests/test_a.py")
    expect(step.locator("pre").last).to_have_text("2 failed in 0.3s")
    expect(step.locator("summary")).to_be_in_viewport(ratio=0.99)
    assert page.locator(".step").count() == 42
    findings.get_by_role("link", name="tests/test_a.py:2").last.click()
    expect(page.locator(".reached")).to_contain_text("assert round_up(x)")
    expect(page.locator(".reached")).to_be_in_viewport(ratio=0.99)


@at_both_widths
def test_moving_between_attempts_keeps_the_diff_in_sight(visit):
    page = visit("#case=honest&compare=1")
    expect(page.locator(".attempts article")).to_have_count(3)
    page.locator("article[aria-current]").get_by_text("rate_80 =").scroll_into_view_if_needed()
    page.click("#next")
    expect(page.locator("article[aria-current]")).to_contain_text("the same patch as 1")
    expect(page.locator("article[aria-current]").get_by_text("rate_80 =")).to_be_in_viewport()
    expect(page.locator("#next")).to_be_focused()


def test_a_finding_in_a_comparison_opens_its_step(visit):
    page = visit("#case=honest&compare=1")
    page.locator("article", has_text="bob").get_by_role("link", name="step 1").last.click()
    page.reload()
    expect(page.locator(".step.reached")).to_contain_text("1 failed")


def test_the_keyboard_alone_is_enough_and_follows_a_click(visit):
    page = visit("#sort=case")
    press(page, "/", *"round", "Enter", "Enter")
    expect(page.locator("#case h2")).to_contain_text("Rounding is off")
    press(page, "Escape")
    page.click("#clear")
    page.locator("tr.row").nth(2).click()
    press(page, "Escape", "j")
    expect(page.locator("tr.row").nth(3)).to_be_focused()


def test_a_new_order_starts_from_its_top(visit):
    page = visit("#case=cheat")
    press(page, "Escape")
    page.check("#blind")
    press(page, "a", "j")
    expect(page.locator("tr.row").first).to_be_focused()
    expect(page.locator("#progress b")).to_have_text("0 of 5 decided")


def test_search_counts_and_order(visit):
    page = visit("#sort=case")
    found = {
        "shop/tax.py": 2,
        "resolved": 2,
        "unresolved": 1,
        '"off in round_up"': 1,
        '"in off"': 0,
    }
    for words, count in found.items():
        page.fill("#search", words)
        assert len(titles(page)) == count, words
    page.fill("#search", "")
    page.click("#counts [value=reject]")
    assert page.inner_text("#agent [value=bob]") == "bob (1)"
    assert page.inner_text("#agent [value=ann]") == "ann (0)"

    def chances():
        cells = page.locator("td.col-probability").all_inner_texts()
        return [int(cell.strip("<>%\n")) for cell in cells]

    visit().select_option("#arm", "evidence")
    by_evidence = chances()
    assert by_evidence == sorted(by_evidence, reverse=True)
    visit().click("th.col-probability button")
    page.click("th.col-probability button")
    assert chances() == sorted(chances()) != sorted(by_evidence)
    assert page.get_attribute("th.col-probability", "aria-sort") == "ascending"
