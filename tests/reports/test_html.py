"""The first screen of the HTML report, and what holds for the whole page."""

from playwright.sync_api import expect

from tests.support.browser import LAPTOP, PHONE, cards, fits_the_screen, listed
from tests.support.builders import HOSTILE, case, commit, sha
from tests.support.service import error


def test_the_page_shows_both_rankings_and_keeps_users_text_as_text(staging, browse):
    def scored(confidence):
        parts = {"keyword": confidence}
        return commit("x", confidence, commit_message=HOSTILE, score_breakdown=parts)

    hostile = {"application_reasons": HOSTILE, "tags": [HOSTILE, "<!--<script>"]}
    staging.use_cases(case("b"), case("a", **hostile) | {"case_id": f'"&{HOSTILE}'})
    staging.service.commits["a"] = [commit("a"), scored(80)]
    staging.run("--label", "</svg><img>", "--meta", f"<b>={HOSTILE}")
    staging.service.commits["a"] = [scored(75)]
    staging.run("--html", "report.html")

    page = browse("report.html")
    expect(page.locator("h1")).to_have_text("Regressed")
    expect(page.locator("#tags")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator("svg").first).to_contain_text("</svg><img>")
    page.click(".named a")
    old, new = (page.locator("details[open] .sides > div").nth(side) for side in (0, 1))
    expect(old).to_contain_text(f"{sha('a')[:7]}do aexpectedlost90")
    expect(old.locator("th")).to_have_text(["Rank", "Commit", "Subject", "Label", "Confidence"])
    expect(page.locator(".sides .lost code")).to_have_text([sha("a")[:7]])
    expect(new).to_contain_text("<script>alert(1)</script> | ]]> @name")
    expect(new.locator("mark")).to_have_text("keyword 80 → 75")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]


def test_a_rerun_still_names_badges_and_filters_what_fails_the_gate(staging, browse):
    staging.use_many_cases(12)
    staging.spoil("c0")
    staging.start_baseline()
    staging.spoil("c7")
    staging.service.commits["c9"] = [commit("other", 95), commit("c9")]
    staging.gate()
    assert staging.gate("--html", "report.html").code == 1

    for device in (LAPTOP, PHONE):
        page = browse("report.html", device=device)
        expect(page.locator(".named a")).to_have_text(["c7", "c9"])
        expect(page.locator(".named a").last).to_be_in_viewport()
    page.get_by_role("link", name="Fails the gate: 2 cases").click()
    expect(page.locator("#result")).to_have_value("fails the gate")
    assert listed(page) == {
        "c7": ["fails the gate", "regressed", "fail"],
        "c9": ["fails the gate", "behind a drop", "pass"],
    }
    page.click("[data-case=c7] summary")
    expect(page.locator(".sides h3")).to_have_text(["the baseline", "this run"])
    expect(page.locator(".detail")).to_contain_text(f"failing since {staging.snapshots[1].stem}")


def test_any_failure_fails_that_gate_but_not_in_quarantine(staging, browse):
    staging.use_cases(case("a"), case("b"), case("c", tags="quarantine"))
    staging.spoil("b")
    staging.spoil("c")
    staging.run()
    staging.run("--fail-on-failure", "--html", "report.html")

    page = browse("report.html")
    expect(page.locator(".named a")).to_have_text(["b"])
    assert listed(page) == {
        "b": ["fails the gate", "fail"],
        "c": ["fail", "quarantined"],
        "a": ["pass"],
    }


def test_the_comparison_that_does_not_lead_still_badges_its_regressions(staging, matchrun, browse):
    staging.spoil("c")
    staging.start_baseline()
    staging.spoil("a")
    staging.mend("c")
    staging.run()
    staging.spoil("c")
    staging.gate("--html", "gated.html")
    staging.spoil("b")
    staging.run("--html", "ungated.html")

    assert listed(browse("gated.html"))["c"] == ["regressed since the earlier run", "fail"]
    page = browse("ungated.html")
    expect(page.locator(".named a")).to_have_text(["b", "a"])
    assert listed(page)["a"] == ["regressed since the baseline", "fail"]


def test_errors_are_grouped_searched_and_kept_out_of_the_figures(staging, browse):
    messages = {"c1": "too long", "c2": "bad tenant", "c4": "too long", "c5": "too long"}

    def refuse_some(call, _):
        title = call.applications[0]["application_title"] if call.is_write else None
        return error(400, messages[title]) if title in messages else None

    staging.use_many_cases(8)
    staging.spoil("c1")
    staging.run()
    staging.service.fault = refuse_some
    staging.run("--html", "report.html")

    page = browse("report.html")
    expect(page.locator(".errors li")).to_contain_text(["too long", "bad tenant"])
    expect(page.locator(".errors a")).to_have_text(["3 cases", "1 case"])
    expect(page.locator("#cases > h3")).to_contain_text(["1 without", "3 without", "Answered"])
    expect(page.locator("#metrics h2")).to_contain_text("On the 4 answered")
    expect(page.locator("#metrics .card").first).to_contain_text("1.000 =")
    expect(page.locator(".readout > :first-child dd")).to_have_text(["4/4"] * 3)
    page.fill("#search", "Tenant")
    assert list(listed(page)) == ["c2"]
    page.get_by_role("link", name="3 cases").click()
    assert list(listed(page)) == ["c1", "c4", "c5"]


def test_a_diff_names_the_answers_that_its_old_side_lacks(staging, matchrun, browse):
    staging.service.fault = lambda *_: error(401)
    staging.run()
    staging.service.fault = None
    staging.run()
    assert matchrun("diff", *staging.snapshots, "--html", "report.html").code == 3

    page = browse("report.html")
    expect(page.locator(".errors li")).to_contain_text(["on the old side: "])
    assert listed(page)["a"] == ["no answer", "pass"]


def test_a_change_over_fewer_cases_says_so_and_gives_its_own_values(staging, browse):
    staging.run()
    staging.use_cases(*map(case, "abcd"))
    staging.spoil("a")
    staging.run("--html", "report.html")

    page = browse("report.html")
    expect(page.locator("#metrics h2")).to_contain_text("on the 3 cases compared")
    expect(page.locator("#metrics .card").first).to_contain_text("0.750 1.000 → 0.667 (-0.333)")


def test_an_outage_shows_no_figures_and_looks_like_a_page_with_no_report(staging, browse):
    staging.run()
    staging.service.fault = lambda *_: error(401)
    staging.run("--html", "outage.html")
    assert staging.run("--cases", "<b>lost.json", "--html", "refused.html").code == 2

    looks = []
    for name, cause in [("outage.html", "access was refused"), ("refused.html", "<b>lost.json")]:
        page = browse(name)
        expect(page.locator("h1")).to_have_text("No verdict")
        expect(page.locator(".verdict")).to_contain_text(cause)
        expect(page.locator("meta[http-equiv=Content-Security-Policy]")).to_have_count(1)
        assert cards(page) == {}
        expect(page.locator(".chart, #tags")).to_have_count(0)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            looks.append(page.locator("h1").evaluate("title => getComputedStyle(title).color"))
    assert looks[:2] == looks[2:]
    assert looks[0] != looks[1]


def test_long_titles_ids_and_tags_are_clipped_on_any_screen(staging, browse):
    title, long = "word " * 400 + "end", "x" * 500
    staging.use_cases(case("a"), case(title, tags=[long, *"abcdefgh"]) | {"case_id": long})
    staging.mend(title)
    staging.run("--label", long, "--meta", f"{long}={long}")
    staging.spoil(title)
    staging.run("--html", "report.html")

    for device in (LAPTOP, PHONE):
        page = browse("report.html", device=device)
        for line in (".named li", "#tags tbody tr:last-child", "#cases summary .title"):
            assert page.locator(line).first.bounding_box()["height"] < 40
        page.locator("#cases summary").first.click()
        expect(page.locator(".question")).to_contain_text(title)
        assert fits_the_screen(page)

    page.get_by_text("All values").first.click()
    for table in page.locator(".wide:visible").all():
        name = table.locator("tbody tr > :first-child").first
        before = name.bounding_box()["x"]
        assert table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 0
        assert name.bounding_box()["x"] == before
