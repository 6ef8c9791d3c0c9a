"""`compare --html`, in a browser."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, fits_the_screen
from tests.support.builders import HOSTILE, commit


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
    base, worse, unjudged = (row.locator("th, td") for row in page.locator("tbody tr").all())
    expect(base.nth(headings.index("Recall"))).to_have_text("1.000")
    expect(worse.nth(headings.index("Recall"))).to_have_text("0.667 -0.333 p = 1")
    expect(worse.nth(headings.index("Lost"))).to_have_text("1")
    expect(worse.first).to_contain_text("<img src=x> regressed note=[feat/#63] [/x] :bug: <script>")
    expect(unjudged).to_have_count(2)
    expect(unjudged.last).to_contain_text("No verdict: every confidence is between 0 and 1")
    expect(page.locator("img, script")).to_have_count(0)

    assert fits_the_screen(browse("page.html", device=PHONE))
