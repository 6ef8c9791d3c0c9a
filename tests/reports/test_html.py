"""The first screen of the HTML report, and what holds for the whole page."""

from uuid import uuid4

from playwright.sync_api import expect

from tests.support.browser import LAPTOP, PHONE, fits_the_screen, listed
from tests.support.builders import HOSTILE, case, commit, sha
from tests.support.pages import Page
from tests.support.service import error

NAMED = ".//*[@class='named']//a"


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
    staging.service.commits["c9"] = [commit("other", 95), commit("c9", 85)]
    staging.gate()
    assert staging.gate("--html", "report.html").code == 1

    page = browse("report.html")
    expect(page.locator(".named a")).to_have_text(["c7", "c9"])
    expect(page.locator(".step")).to_be_in_viewport()
    page.get_by_role("link", name="1 case regressed").click()
    assert list(listed(page)) == ["c7"]
    page.select_option("#result", "fails the gate")
    assert listed(page) == {
        "c7": ["fails the gate", "regressed", "lost commit", "behind a drop", "fail"],
        "c9": ["fails the gate", "behind a drop", "slipped", "pass"],
    }
    page.click("[data-case=c7] summary")
    expect(page.locator(".sides h3")).to_have_text(["the baseline", "this run"])
    expect(page.locator(".detail")).to_contain_text(f"failing since {staging.snapshots[1].stem}")


def test_a_phones_first_screen_has_each_case_once_with_its_reason_and_the_next_step(
    staging, browse
):
    names = [f"결정-{number}" for number in range(6)]
    titles = [
        f"{number}번 회의에서 정한 것을 적용사항으로 저장하는 API 구현" for number in range(6)
    ]
    breaking = (case(n, application_title=t) for n, t in zip(names, titles, strict=True))
    staging.use_cases(case("a"), *breaking)
    staging.service.commits |= dict(zip(titles, ([commit(name)] for name in names), strict=True))
    staging.start_baseline()
    staging.service.commits |= {title: [] for title in titles}
    staging.gate("--html", "report.html")

    page = browse("report.html", device=PHONE)
    page.set_viewport_size({"width": 390, "height": 844})
    reasons = [f"expected {sha(name)[:7]} was rank 1 at 90, now absent" for name in names]
    said = "".join(page.locator(".verdict, .notices").all_inner_texts())
    places = [said.index(text) for pair in zip(names, reasons, strict=True) for text in pair]
    places.append(said.index("matchrun accept"))
    assert places == sorted(places)
    assert [said.count(name) for name in names] == [1] * 6
    expect(page.locator(".step")).to_be_in_viewport(ratio=1)
    assert page.locator(".why").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )
    assert fits_the_screen(page)


def test_any_failure_fails_that_gate_but_not_in_quarantine(staging):
    staging.use_cases(case("a"), case("b"), case("c", tags="quarantine"))
    staging.spoil("b")
    staging.spoil("c")
    staging.run()
    staging.run("--fail-on-failure", "--html", "report.html")

    page = Page("report.html")
    assert page.texts(NAMED) == ["b"]
    assert page.badges == {
        "b": ["fails the gate", "fail"],
        "c": ["fail", "quarantined"],
        "a": ["pass"],
    }


def test_a_fixed_case_behind_a_drop_has_both_badges(staging):
    staging.spoil("a")
    staging.start_baseline()
    staging.service.commits["a"] = [commit("a"), *(commit(junk, 80) for junk in "wxyz")]
    staging.gate("--html", "report.html")

    page = Page("report.html")
    assert "1 fixed" in page.texts(".//*[@class='headline']")[0]
    assert page.badges["a"] == ["behind a drop", "fixed", "pass"]


def test_the_comparison_that_does_not_lead_still_badges_its_regressions(staging):
    staging.spoil("c")
    staging.start_baseline()
    staging.spoil("a")
    staging.mend("c")
    staging.run()
    staging.spoil("c")
    staging.gate("--html", "gated.html")
    staging.spoil("b")
    staging.run("--html", "ungated.html")

    assert Page("gated.html").badges["c"] == ["regressed since the earlier run", "fail"]
    page = Page("ungated.html")
    assert page.texts(NAMED) == ["b (new)", "a"]
    assert page.badges["a"] == ["regressed since the baseline", "fail"]


def test_errors_are_grouped_searched_and_kept_out_of_the_figures(staging, browse):
    messages = {f"c{n}": f"too long, trace {uuid4()}" for n in range(4, 16)} | {"c2": "bad tenant"}

    def refuse_some(call, _):
        title = call.applications[0]["application_title"] if call.is_write else None
        return error(400, messages[title]) if title in messages else None

    staging.use_many_cases(40)
    staging.spoil("c4")
    staging.run()
    staging.service.fault = refuse_some
    staging.run("--concurrency", 1, "--html", "report.html")

    page = browse("report.html")
    expect(page.locator(".verdict h3")).to_contain_text(["too long, trace …", "bad tenant"])
    expect(page.locator(".verdict h3")).to_contain_text(["for 12 cases", "for 1 case"])
    expect(page.locator(".step code")).to_have_text("--resume")
    expect(page.locator("#cases > h3")).to_contain_text(["12 without", "1 without", "Answered"])
    expect(page.locator("#metrics h2")).to_contain_text("On the 27 answered")
    expect(page.locator("#metrics .card").first).to_contain_text("1.000 =")
    expect(page.locator(".readout > :first-child dd")).to_have_text(["27/27"] * 3)
    for query, found in [("Tenant", "c2"), (messages["c7"], "c7")]:
        page.fill("#search", query)
        assert list(listed(page)) == [found]
    page.get_by_role("link", name="12 cases").click()
    assert list(listed(page)) == list(messages)[:12]


def test_tags_count_the_unanswered_show_their_change_and_sort(staging, browse):
    tags = {"a": "worse", "b": "worse", "c": "half", "d": "half", "e": "lost", "f": "fine"}
    staging.use_cases(*(case(name, tags=tag) for name, tag in tags.items()))
    staging.run()
    staging.spoil("a")
    staging.service.fault = lambda call, _: (
        call.is_write and call.applications[0]["application_title"] in "de" and error(400)
    )
    out = staging.run("--html", "report.html").out
    wanted = [
        "Tag Passed No answer F1",
        "lost 0/1 1 n/a",
        "half 1/2 1 0.500",
        "worse 1/2 -1 0 0.500 -0.500",
        "fine 1/1 0 1.000",
    ]

    page = browse("report.html")
    in_the_terminal = out[out.index("\nTag") :].strip().splitlines()[:5]
    for rows in (page.locator("#tags tr").all_inner_texts(), in_the_terminal):
        assert [" ".join(r.split())[: len(w)] for r, w in zip(rows, wanted, strict=True)] == wanted
    for heading, order in [
        ("F1", "half worse fine lost"),
        ("F1", "fine half worse lost"),
        ("Tag", "fine half lost worse"),
    ]:
        page.locator("#tags").get_by_role("button", name=heading).press("Enter")
        assert page.locator("#tags tbody th").all_inner_texts() == order.split()


def test_a_diff_names_the_answers_that_its_old_side_lacks(staging, matchrun):
    staging.service.fault = lambda *_: error(401)
    staging.run()
    staging.service.fault = None
    staging.run()
    assert matchrun("diff", *staging.snapshots, "--html", "report.html").code == 3

    page = Page("report.html")
    assert "on the old side: " in page.texts(".//header/h3")[0]
    assert page.badges["a"] == ["no answer", "pass"]


def test_a_change_over_fewer_cases_says_so_and_gives_its_own_values(staging):
    staging.run()
    staging.use_cases(*map(case, "abcd"))
    staging.spoil("a")
    staging.run("--html", "report.html")

    page = Page("report.html")
    assert "on the 3 cases compared" in page.texts(".//*[@id='metrics']/h2")[0]
    assert page.cards["Recall@5"] == "0.750 1.000 → 0.667 (-0.333)"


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
        expect(page.locator("#metrics, .chart, #tags")).to_have_count(0)
        for scheme in ("dark", "light"):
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
