"""`compare --html`, in a browser."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, fits_the_screen, listed
from tests.support.builders import HOSTILE, case, commit, response, write


def test_the_page_shows_the_table_with_users_text_as_text(staging, matchrun, browse):
    staging.run("--label", "base")
    staging.spoil("a")
    staging.run("--label", "<img src=x>", "--meta", f"note={HOSTILE}")
    staging.service.commits |= {name: [commit(name, 0.9)] for name in "abc"}
    staging.run("--label", "fractions")
    assert matchrun("compare", "base", "<img src=x>", "fractions", "--html", "page.html").code == 3

    page = browse("page.html")
    expect(page.get_by_role("heading", level=1)).to_have_text("No verdict")
    headings = page.get_by_role("columnheader").all_inner_texts()
    base, worse, unjudged = (row.locator("th, td") for row in page.locator(".runs tbody tr").all())
    expect(base.nth(headings.index("Recall"))).to_have_text("1.000")
    expect(worse.nth(headings.index("Recall"))).to_have_text("0.667 -0.333 p = 1")
    expect(worse.nth(headings.index("Lost"))).to_have_text("1")
    expect(worse.first).to_contain_text(
        "<img src=x> cannot tell note=[feat/#63] [/x] :bug: <script>"
    )
    expect(unjudged).to_have_count(2)
    expect(unjudged.last).to_contain_text("No verdict: every confidence is between 0 and 1")
    expect(page.locator("img")).to_have_count(0)

    assert fits_the_screen(browse("page.html", device=PHONE))


def test_every_case_won_or_lost_opens_with_its_title_and_both_rankings(staging, matchrun, browse):
    many = [f"c{number}" for number in range(102)]
    staging.use_cases(case("a", application_title=HOSTILE), *map(case, ["b", "same", *many]))
    base = {HOSTILE: [commit("a")], "b": []} | {name: [commit(name)] for name in many}
    after = {HOSTILE: [commit("x")], "b": [commit("b")]} | {name: [] for name in many}
    write("base.json", response(**base, same=[]))
    write("next.json", response(**after, same=[]))
    matchrun("compare", "base.json", "next.json", "base.json", "--html", "page.html")

    page = browse("page.html")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("[data-case=c99] summary")).to_be_focused()
    found = listed(page)
    assert found.keys() == {"a", "b", *many}
    assert (found["a"], found["b"]) == (["lost", "F1 fell", "fail"], ["won", "F1 rose", "pass"])

    row = page.locator("[data-case=a]")
    row.locator("summary").click()
    expect(row.locator(".question")).to_contain_text("<script>alert(1)</script>")
    assert row.locator(".sides h3").all_inner_texts() == ["base.json", "next.json"]
    old, new = row.locator(".sides tbody tr").all()
    expect(old).to_contain_text("do aexpectedlost")
    expect(new).to_contain_text("do x")

    linked = browse("page.html", "#case=b", PHONE)
    expect(linked.locator("details[open] .sides")).to_contain_text("Nothing was recommended.")
    expect(linked.locator("[data-case=b] summary")).to_be_in_viewport()
    assert fits_the_screen(linked)
