"""The report's list of cases: its search, its filters, and their place in the address."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import listed
from tests.support.builders import case, commit, response, sha, write


@pytest.fixture
def report_of(matchrun):
    def report_of(cases, answers):
        write("cases/golden.json", cases)
        saved = write("saved.json", response(**answers))
        matchrun("evaluate", "--response", saved, "--html", "report.html")
        return "report.html"

    return report_of


@pytest.fixture
def numbered(report_of):
    """Every hundredth case fails, and the tags t0, t1 and t2 take turns."""

    def numbered(count):
        names = [f"결정 {number}번" for number in range(count)]
        cases = [case(name, tags=f"t{n % 3}") for n, name in enumerate(names)]
        answers = {name: [commit(name if n % 100 else "x")] for n, name in enumerate(names)}
        return report_of(cases, answers)

    return numbered


def shows(page, count, search="", result="", tag=""):
    expect(page.locator("#count")).to_contain_text(f"{count} of")
    controls = [page.input_value(f"#{name}") for name in ("search", "result", "tag")]
    return controls == [search, result, tag] and len(listed(page)) == min(count, 100)


def test_three_thousand_cases_can_be_filtered_and_searched(numbered, browse):
    page = browse(numbered(3000))
    rows = page.locator("#cases details")
    expect(rows).to_have_count(100)
    page.click("#more")
    expect(rows).to_have_count(200)
    page.select_option("#result", "fail")
    page.select_option("#tag", "t0")
    expect(page.locator("#count")).to_have_text("10 of 3,000")
    for query in ("2700번", sha("결정 2700번")):
        page.fill("#search", query)
        assert list(listed(page)) == ["결정 2700번"]
    rows.locator("summary").click()
    expect(rows).to_contain_text(f"missed {sha('결정 2700번')[:7]}")


def test_the_address_of_an_open_case_opens_it_with_the_same_filters(numbered, browse):
    page = browse(numbered(400))
    page.select_option("#result", "pass")
    page.click("#more")
    page.click("[data-case='결정 150번'] summary")

    other = browse("report.html", "#" + page.url.partition("#")[2])
    opened = other.locator("#cases details[open]")
    expect(opened).to_have_attribute("data-case", "결정 150번")
    expect(opened.locator(".sides")).to_be_in_viewport()
    assert shows(other, 396, result="pass")
    opened.locator("summary").click()
    assert other.url.endswith("#result=pass")


def test_the_focus_and_a_reload_follow_the_reader(numbered, browse):
    page = browse(numbered(400))
    page.get_by_role("link", name="t1").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#search")).to_be_focused()
    page.locator("#more").press("Enter")
    in_order = list(listed(page))
    opened = page.locator(f"[data-case='{in_order[100]}'] summary")
    expect(opened).to_be_focused()

    page.keyboard.press("Enter")
    page.reload()
    expect(opened).to_be_focused()
    expect(page.locator("details[open] .sides")).to_be_in_viewport()
    assert list(listed(page)) == in_order[100:]
    page.locator("#earlier").press("Enter")
    expect(page.locator(f"[data-case='{in_order[99]}'] summary")).to_be_focused()
    assert list(listed(page)) == in_order
    expect(page.locator("#list button:visible")).to_have_count(0)


def test_after_back_the_controls_and_the_list_agree(numbered, browse):
    page = browse(numbered(300))
    page.select_option("#tag", "t1")
    page.select_option("#result", "fail")
    page.locator("#search").press_sequentially("nothing")
    assert shows(page, 0, "nothing", "fail", "t1")

    page.go_back()
    assert shows(page, 1, result="fail", tag="t1")
    page.goto("about:blank")
    page.go_back()
    assert shows(page, 1, result="fail", tag="t1")
    page.go_back()
    assert shows(page, 100, tag="t1")
    page.reload()
    assert shows(page, 100, tag="t1")
    page.go_back()
    assert shows(page, 300)


def test_a_link_from_another_report_says_what_this_one_lacks(numbered, browse):
    report = numbered(6)
    expect(browse(report, "#case=gone").locator("#notice")).to_contain_text("no case “gone”")
    assert shows(browse(report, "#tag=gone"), 0, tag="gone")
    no_longer_failing = browse(report, "#result=fail&case=결정+1번")
    expect(no_longer_failing.locator("#cases details[open]")).to_contain_text("결정 1번")
    assert shows(no_longer_failing, 6)


def test_a_ticket_number_is_not_cut_to_a_hash(report_of, browse):
    whole = "1234567" + "a" * 33
    expected = {"PAY-12345678": sha("a"), "PAY-12345679": sha("b"), "long": whole}
    expected |= {"short": whole[:7]}
    cases = [case(name, expected_commit_hashes=label) for name, label in expected.items()]
    page = browse(report_of(cases, {name: [] for name in expected}))

    page.fill("#search", "12345678")
    assert list(listed(page)) == ["PAY-12345678"]
    page.fill("#search", whole.upper())
    assert list(listed(page)) == ["long", "short"]
