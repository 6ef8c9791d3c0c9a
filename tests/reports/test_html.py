import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.builders import HOSTILE, case, commit, response, sha, write


@pytest.fixture
def browse():
    """Opens a report, and fails the test if it logs an error or asks for anything else."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    troubles = []

    def browse(name):
        # Started only now: Playwright's event loop cannot share a thread with a run's.
        playwright = exits.enter_context(sync_playwright())
        browser = exits.enter_context(playwright.chromium.launch(executable_path=chromium))
        page = browser.new_page(offline=True)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.is_navigation_request() or troubles.append(r.url))
        page.goto(Path(name).resolve().as_uri())
        return page

    with ExitStack() as exits:
        yield browse
    assert troubles == []


def test_the_page_shows_the_verdict_charts_and_both_rankings_as_text(staging, browse):
    def scored(confidence):
        return commit(
            "x", confidence, commit_message=HOSTILE, score_breakdown={"keyword": confidence}
        )

    staging.use_cases(
        case("b"), case("a", application_reasons=HOSTILE, tags=[HOSTILE, "<!--<script>"])
    )
    staging.service.commits["a"] = [commit("a"), scored(80)]
    staging.run("--label", HOSTILE)
    staging.service.commits["a"] = [scored(75)]
    staging.run("--html", "report.html")

    page = browse("report.html")
    expect(page.locator("body > :first-child h1")).to_have_text("Regressed")
    expect(page.locator("figcaption")).to_have_text(
        ["Trend over complete runs", "By threshold, at K = 5", "By K"]
    )
    expect(page.locator(".tags")).to_contain_text("<script>alert(1)</script>")
    old, new = (page.locator("details[open] .sides > div").nth(side) for side in (0, 1))
    expect(old).to_contain_text(f"{sha('a')[:7]}do aexpected90")
    expect(new).to_contain_text("<script>alert(1)</script> | ]]> @name")
    expect(new.locator("mark")).to_have_text("keyword 80 → 75")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]

    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_three_thousand_cases_can_be_filtered_and_searched(matchrun, browse):
    names = [f"결정 {number}번" for number in range(3000)]
    write("cases/golden.json", [case(name, tags=f"t{n % 3}") for n, name in enumerate(names)])
    saved = response(**{name: [commit(name if n % 100 else "x")] for n, name in enumerate(names)})
    matchrun("evaluate", "--response", write("saved.json", saved), "--html", "report.html")

    page = browse("report.html")
    rows, count = page.locator("details"), page.locator("#count")
    expect(rows).to_have_count(100)
    page.click("#more")
    expect(rows).to_have_count(200)
    page.select_option("#flag", "fail")
    page.select_option("#tag", "t0")
    expect(count).to_have_text("10 of 3000")
    for query in ("2700번", sha("결정 2700번")):
        page.fill("#search", query)
        expect(rows).to_have_count(1)
    rows.locator("summary").click()
    expect(rows).to_contain_text(f"missed {sha('결정 2700번')[:7]}")
