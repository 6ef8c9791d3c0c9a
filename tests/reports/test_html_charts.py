"""The report's charts: what they say, and the three ways to read them."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from matchrun.scoring.metrics import METRICS, main_metrics
from matchrun.store import trend
from tests.support.browser import PHONE
from tests.support.builders import case, commit, sha
from tests.support.pages import Page, along, columns, texts
from tests.support.service import error


def chart(page, title):
    return page.locator(".chart", has=page.locator("figcaption", has_text=title))


def readout(figure):
    """The chosen column's name, note and values."""
    return figure.evaluate(
        """figure => Object.fromEntries([
            ["name", figure.querySelector(".chosen").textContent],
            ["note", figure.querySelector(".note").textContent],
            ...[...figure.querySelectorAll(".readout div")].map(
                pair => [pair.firstChild.textContent, pair.lastChild.textContent]),
        ])"""
    )


def walk(figure):
    """What the keyboard reads from left to right."""
    plot, columns = figure.get_by_role("slider"), []
    plot.focus()
    for step in range(int(plot.get_attribute("aria-valuemax")) + 1):
        figure.page.keyboard.press("ArrowRight" if step else "Home")
        columns.append(readout(figure))
    return columns


def trend_of(name):
    return Page(name).charts["Trend"]


def agrees_with_the_cards(page):
    values = [page.cards[metric.name(5)].split()[0] for metric in main_metrics()]
    return all(texts(chart, ".//dd")[1:] == values for chart in page.charts.values())


def test_every_dot_answers_with_its_own_value_by_pointer_touch_and_keyboard(staging, browse):
    staging.run()
    for name in "ab":
        staging.spoil(name)
        staging.run("--html", "report.html")
    recalls = ["1.000", "0.667", "0.333"]  # Every line lies on this one.

    def centres(figure):
        figure.scroll_into_view_if_needed()
        boxes = [dot.bounding_box() for dot in figure.locator("circle.series-1").all()]
        return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]

    laptop, phone = browse("report.html"), browse("report.html", device=PHONE)
    for page, point_at in [(laptop, laptop.mouse.move), (phone, phone.touchscreen.tap)]:
        figure = chart(page, "Trend")
        for centre, recall in zip(centres(figure), recalls, strict=True):
            point_at(*centre)
            expect(figure.locator(".readout div", has_text="Recall")).to_contain_text(recall)
    figure = chart(laptop, "Trend")
    assert walk(figure) == columns(trend_of("report.html"))
    assert "Recall 0.333" in figure.get_by_role("slider").get_attribute("aria-valuetext")
    assert [column["Passed"] for column in walk(chart(laptop, "By K"))] == ["1/3"] * 5


def test_the_trend_names_its_runs_marks_changes_and_has_no_trials(staging):
    staging.run("--label", "first", "--meta", "version=1")
    staging.run("--meta", "version=1")
    for trial in [("--top-k", 1), ("--repository-id", 2), ("--case", "a")]:
        staging.run(*trial)
    staging.service.fault = lambda *_: error(401)
    staging.run()
    staging.service.fault = None
    staging.use_cases(*map(case, "bcd"))
    staging.run("--meta", "version=1")
    staging.run("--meta", "version=2", "--html", "report.html")

    figure = trend_of("report.html")
    first, second, *_, grown, newest = (path.stem for path in staging.snapshots)
    assert along(figure, "name", "note") == [
        (f"{first} (first)", "version=1"),
        (second, "version=1"),
        (grown, "version=1 ◆ Cases: 1 added, 1 removed."),
        (newest, "version=2 ◆ version: 1 → 2."),
    ]
    assert texts(figure, ".//text[@class='mark']") == ["◆", "◆"]


def test_the_trend_marks_the_baseline_and_a_run_that_lacks_an_answer(staging, matchrun, browse):
    label = "release/2027-01-scorer-with-a-long-name-rc{}".format
    staging.run("--label", label(1), "--meta", "version=1")
    matchrun("accept")
    staging.spoil("a")
    staging.service.fault = lambda call, _: "'c'" in str(call.applications) and error(400)
    staging.run("--meta", "version=2")
    staging.service.fault = None
    staging.run("--label", label(3), "--meta", "version=3", "--html", "report.html")

    figure = chart(browse("report.html", device=PHONE), "Trend")
    assert [(column["Passed"], column["note"]) for column in walk(figure)] == [
        ("3/3", "the baseline, version=1"),
        ("1/2", "version=2 ○ No answer for 1 case. ◆ version: 1 → 2."),
        ("2/3", "version=3 ◆ version: 2 → 3."),
    ]
    expect(figure.locator("circle.series-passed.hollow")).to_have_count(1)
    expect(figure.locator("text.setting")).to_have_text("baseline")
    at_first = figure.locator("circle.series-passed").first.get_attribute("cx")
    expect(figure.locator("line.setting")).to_have_attribute("x1", at_first)

    ticks = figure.locator(".tick")
    expect(ticks).to_have_text([f"release/…-a-long-name-rc{n}" for n in (1, 3)])
    plot, first, last = (each.bounding_box() for each in (figure.locator("svg"), *ticks.all()))
    edges = [plot["x"], first["x"], first["x"] + first["width"], last["x"]]
    edges += [last["x"] + last["width"], plot["x"] + plot["width"]]
    assert edges == sorted(edges)
    assert figure.locator(".chosen").evaluate("name => name.scrollWidth <= name.clientWidth")


@pytest.mark.parametrize(
    ("flags", "passes"),
    [
        ((), ["2/3", "1/3"]),
        (("--tag", "smoke"), ["1/1", "0/1"]),
        (("--confidence-threshold", 85), ["3/3", "2/3"]),
        (("--cases", "cases/golden.json"), ["1/3", "2/3"]),
    ],
    ids=["as stored", "a filter", "another threshold", "other labels"],
)
def test_the_trend_is_scored_like_the_cards(staging, matchrun, flags, passes):
    others = case("b"), case("none", should_match=False)
    staging.use_cases(case("a", tags="smoke"), *others)
    staging.service.commits["none"] = [commit("junk", 80)]
    staging.run()
    staging.service.commits["a"] = [commit("wrong")]
    staging.run()
    staging.use_cases(case("a", expected_commit_hashes=sha("wrong")), *others)
    matchrun("evaluate", "--response", staging.snapshots[-1], *flags, "--html", "report.html")

    page = Page("report.html")
    assert agrees_with_the_cards(page)
    assert along(page.charts["Trend"], "Passed") == passes


def test_the_trend_follows_a_renamed_case_and_leaves_out_an_edited_one(staging):
    staging.run()
    renamed, edited = case("a") | {"case_id": "new"}, case("b", application_reasons="why")
    staging.use_cases(renamed, edited, case("c", accepted_commit_hashes=sha("x")))
    staging.run("--html", "report.html")

    figure = trend_of("report.html")
    assert along(figure, "Passed") == ["2/2", "3/3"]
    assert along(figure, "note") == ["", "◆ Cases: 1 edited, 1 relabelled."]


def test_a_filtered_routine_has_a_trend_of_its_own_runs_and_the_complete_ones(staging):
    for flags in [(), ("--case", "a"), ("--case", "b")]:
        staging.run(*flags)
    staging.spoil("a")
    staging.run("--case", "a", "--html", "report.html")

    figure = trend_of("report.html")
    assert along(figure, "Passed") == ["1/1", "1/1", "0/1"]
    assert texts(figure, ".//text[@class='mark']") == []


def test_runs_past_the_budget_keep_their_stored_figures_only_where_those_compare(
    staging, matchrun, monkeypatch
):
    for _ in range(3):
        staging.run()
    oldest, middle, newest = staging.snapshots
    *lines, closing = map(json.loads, oldest.read_text().splitlines())
    del closing["summary"]["ndcg_at_k"]
    oldest.write_text("".join(f"{json.dumps(line)}\n" for line in [*lines, closing]))
    monkeypatch.setattr(trend, "MOST_BYTES_RESCORED", middle.stat().st_size)
    matchrun("evaluate", "--response", newest, "--html", "whole.html")
    matchrun("evaluate", "--response", newest, "--case", "a", "--html", "filtered.html")

    whole = trend_of("whole.html")
    assert along(whole, "note") == ["as scored then", "", ""]
    assert along(whole, "nDCG") == ["n/a", "1.000", "1.000"]
    filtered = trend_of("filtered.html")
    assert along(filtered, "Passed") == ["1/1", "1/1"]
    assert "too long for 1 older run" in texts(filtered, "p")[-1]


def test_the_sweep_shows_the_current_threshold_and_the_passes(staging):
    staging.use_cases(case("a"), case("b"), case("none", should_match=False))
    staging.service.commits |= {"a": [commit("a", 72)], "b": [commit("b", 69)]}
    staging.service.commits["none"] = [commit("junk", 68)]
    staging.run("--html", "report.html")

    page = Page("report.html")
    figure = page.charts["By threshold, at K = 5"]
    assert agrees_with_the_cards(page)
    assert along(figure, "name", "Passed") == [
        ("No cut, as in this report", "3/3"),
        ("Cut at 68", "3/3"),
        ("Cut at 69", "3/3"),
        ("Cut at 70, the current threshold", "2/3"),
        ("Cut at 71", "2/3"),
        ("Cut at 72", "2/3"),
    ]
    assert texts(figure, ".//text[@class='setting']") == ["threshold 70"]
    at_seventy = figure.findall(".//circle[@class='series-passed']")[3].get("cx")
    assert figure.find(".//line[@class='setting']").get("x1") == at_seventy


def test_a_further_metric_gets_a_card_a_column_and_a_line(staging, monkeypatch):
    staging.use_cases(case("a", tags="smoke"), case("b"))
    staging.service.commits["b"] = [commit("other"), commit("b")]
    staging.run()
    first = {"key": "first", "title": "Right at once", "heading": "First"}
    further = replace(METRICS["recall_at_k"], **first, share=lambda grade: (grade.rank == 1, 1))
    monkeypatch.setitem(METRICS, further.key, further)
    staging.run("--html", "report.html")

    page = Page("report.html")
    assert page.cards["Right at once"] == "0.500 ="
    assert "First" in page.texts(".//*[@id='tags']//th")
    figure = page.charts["Trend"]
    assert along(figure, "First") == ["0.500", "0.500"]
    series = figure.find(".//dt[.='First']").get("class")
    assert figure.find(f".//polyline[@class='{series}']") is not None
    assert f".{series} {{ --series:" in page.root.findtext(".//style")
