"""`compare`, over runs that a service really answered."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import matchrun as library
from matchrun.scoring.statistics import holm
from tests.support.builders import HOSTILE, case, commit, read, response, write
from tests.support.service import error


def variant(staging, label, spoilt=(), *flags):
    for name in staging.service.commits:
        (staging.spoil if name in spoilt else staging.mend)(name)
    staging.run("--label", label, *flags)


def refusing(title):
    def fault(call, _request):
        return error(400) if title in [a["application_title"] for a in call.applications] else None

    return fault


def by_name(result):
    return {run["name"]: run for run in result.json["runs"]}


def test_each_run_has_its_metrics_change_meta_and_cases_won_and_lost(staging, matchrun):
    variant(staging, "base", "a", "--meta", "version=1")
    variant(staging, "trade", "bc", "--meta", "version=2")
    variant(staging, "best")

    result = matchrun("compare", "base", "trade", "best", "--json")
    runs = result.json["runs"]
    assert result.code == 0
    assert [(r["name"], r["verdict"], r["regressed"], r["fixed"]) for r in runs] == [
        ("base", "scored", [], []),
        ("trade", "undecided", ["b", "c"], ["a"]),
        ("best", "improved", [], ["a"]),
    ]
    assert [r["metrics"]["recall_at_k"] for r in runs] == pytest.approx([2 / 3, 1 / 3, 1])
    assert runs[1]["deltas"]["recall_at_k"] == pytest.approx(-1 / 3)
    assert runs[0]["metrics"].keys() == library.METRICS.keys()
    shown = matchrun("compare", "base", "trade", "best").out
    for text in (
        "-0.333",
        "+0.333",
        "Lost: b, c",
        "Won: a",
        "trade  cannot tell  version=2",
        "accepting it: 2 cases regressed",
    ):
        assert text in shown
    comparison = library.compare("base", ["trade", "best"])
    assert (comparison.to_json(), str(comparison)) == (result.json, shown)


def test_one_run_has_the_figures_of_diff_and_more_runs_raise_its_p_value(staging, matchrun):
    staging.use_many_cases(8)
    variant(staging, "base")
    variant(staging, "worse", [f"c{n}" for n in range(6)])
    variant(staging, "same")

    diff = matchrun("diff", "base", "worse", "--json").json
    alone = by_name(matchrun("compare", "base", "worse", "--json"))["worse"]
    assert alone["p_values"] == {key: test["p_value"] for key, test in diff["significance"].items()}
    assert alone["metrics"] == {key: moved["new"] for key, moved in diff["metrics"].items()}
    assert (alone["verdict"], alone["dropped"]) == (diff["verdict"], diff["dropped"])
    both = by_name(matchrun("compare", "base", "worse", "same", "--json"))
    assert (alone["p_values"]["passed"], both["worse"]["p_values"]["passed"]) == (1 / 32, 1 / 16)


def test_the_choice_is_by_the_corrected_test_of_f1_and_the_verdict_stays_the_gates(
    staging, matchrun
):
    staging.use_many_cases(13)
    variant(staging, "base", [f"c{n}" for n in range(1, 11)])
    variant(staging, "trade", ["c0"])
    variant(staging, "six", [f"c{n}" for n in range(1, 5)])

    def choices(*names):
        runs = matchrun("compare", *names, "--json").json["runs"]
        return [(run["choice"], run["verdict"]) for run in runs[1:]]

    assert choices("base", "trade") == [("better", "undecided")]
    assert choices("trade", "base") == [("worse", "undecided")]
    assert choices("base", "six") == [("better", "improved")]
    assert choices("base", "six", "base")[0] == ("cannot tell", "improved")
    lead, _, _, gain, cost, doubt, *_ = matchrun("compare", "base", "trade").out.splitlines()
    assert lead.startswith(
        "BETTER  choose trade over base: F1@5 0.231 → 0.923 on 13 cases, +0.692 (95%"
    )
    assert (gain.strip() in lead, "1 case regressed" in cost) == (True, True)
    assert doubt.endswith("the index may have changed")
    assert matchrun("compare", "trade", "base").out.startswith("WORSE  keep trade over base")


@pytest.mark.parametrize("tag", ["holdout", "mined"])
def test_tagged_cases_are_shown_apart_from_the_choice_but_count_in_its_cost(staging, matchrun, tag):
    names = [f"c{number}" for number in range(8)]
    staging.use_cases(case("a"), *(case(name, tags=[tag]) for name in names))
    variant(staging, "base")
    variant(staging, "next", names)

    result = matchrun("compare", "base", "next", "--json")
    run = by_name(result)["next"]
    assert (result.json["compared_cases"], run["metrics"]["f1_at_k"]) == (1, 1)
    assert (run["choice"], run["verdict"], run["regressed"]) == ("cannot tell", "regressed", names)
    assert [run["apart"][tag][key] for key in ("cases", "choice", "delta")] == [8, "worse", -1]
    assert f"Tagged {tag}: worse, F1@5 1.000 → 0.000" in matchrun("compare", "base", "next").out
    named = by_name(matchrun("compare", "base", "next", "--tag", tag, "--json"))["next"]
    assert (named["choice"], named["apart"]) == ("worse", {})

    write("tagged.json", [case(name, tags=[tag]) for name in names])
    alone = matchrun("compare", "base", "next", "--cases", "tagged.json").out
    assert (alone[:5], "none is set apart" in alone) == ("WORSE", True)


def test_of_the_real_scorers_variants_the_one_with_less_junk_is_chosen(matchrun, shared):
    variants = read(shared / "whylog/variants.json")
    for name, lists in variants["runs"].items():
        commits = {
            title: [{"commit_hash": h, "confidence": confidence} for h, confidence in listed]
            for title, listed in lists.items()
        }
        write(name, response(**commits))
    flags = "--cases", write("cases.json", variants["cases"]), "--json"
    found = matchrun("compare", "./base", "./rerank-floor-45", "./rerank", *flags).json
    assert [(round(r["metrics"]["f1_at_k"], 3), r["choice"]) for r in found["runs"]] == [
        (0.506, None),
        (0.516, "cannot tell"),
        (0.625, "better"),
    ]
    assert (found["chosen"], found["runs"][2]["verdict"]) == ("./rerank", "regressed")
    # A lower floor lets commits in as a grown index would, but nothing else explains weak ones.
    assert "may not be the cause" not in matchrun("compare", "./base", "./floor-60", *flags[:2]).out
    points = matchrun("sweep", "./floor-60", *flags).json["points"]
    assert [p["passed_cases"] for p in points if (p["threshold"], p["top_k"]) == (65, 5)] == [73]


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    for raw, corrected in zip(p_values, holm(p_values), strict=True):
        assert raw <= corrected <= min(1, raw * len(p_values))


def test_every_figure_covers_the_cases_that_all_runs_asked_alike(staging, matchrun):
    staging.use_cases(*map(case, "abcd"))
    variant(staging, "base", "cd")
    variant(staging, "filtered", "b", "--case", "a", "--case", "b", "--case", "d")
    renamed = case("b") | {"case_id": "renamed"}
    staging.use_cases(case("a"), renamed, case("c"), case("d", application_reasons=["edited"]))
    variant(staging, "edited")

    result = matchrun("compare", "base", "filtered", "edited", "--json")
    assert (result.json["compared_cases"], result.json["left_out"]) == (2, ["c", "d"])
    assert [run["metrics"]["recall_at_k"] for run in result.json["runs"]] == [1, 0.5, 1]
    assert by_name(result)["filtered"]["regressed"] == ["renamed"]
    assert "2 cases left out" in matchrun("compare", "base", "filtered", "edited").out


def test_all_runs_are_cut_to_the_smallest_k_and_scored_by_one_set_of_labels(staging, matchrun):
    staging.service.commits["a"] = [commit("x"), commit("a")]
    staging.run("--label", "base")
    staging.run("--label", "short", "--top-k", 1)
    staging.use_cases(case("a"), case("b"), case("c", expected_commit_hashes=["abcdef1"]))
    staging.run("--label", "last")

    result = matchrun("compare", "base", "short", "last", "--json")
    assert (result.json["top_k"], [r["passed_cases"] for r in result.json["runs"]]) == (1, [1] * 3)
    shown = matchrun("compare", "base", "short", "last").out
    assert "scored with top_k 1" in shown
    assert "Some had others for c" in shown


def test_all_runs_are_cut_to_the_fewest_repeats(staging, matchrun):
    def spoil_the_second_answer(call, _request):
        if call.is_match and "meeting_id" in call.body:
            staging.service.commits["a"] = answers.pop(0)

    answers = [[commit("a")], [commit("wrong")]]
    staging.use_cases(case("a"))
    variant(staging, "once")
    staging.service.fault = spoil_the_second_answer
    flaky = staging.run("--label", "twice", "--repeat", 2, "--concurrency", 1, "--json")
    assert flaky.json["passed_cases"] == 0

    runs = matchrun("compare", "twice", "once", "--json").json["runs"]
    assert [(run["passed_cases"], run["fixed"]) for run in runs] == [(1, []), (1, [])]


@pytest.mark.parametrize("trouble", ["no answer for 1 case (a)", "between 0 and 1"])
def test_a_run_without_a_verdict_shows_no_figures_and_spoils_no_others(staging, matchrun, trouble):
    variant(staging, "base", "a")
    variant(staging, "good")
    if "answer" in trouble:
        staging.service.fault = refusing("a")
    else:
        staging.service.commits |= {name: [commit(name, 0.9)] for name in "abc"}
    staging.run("--label", "bad")

    result = matchrun("compare", "base", "good", "bad", "--json")
    good, bad = result.json["runs"][1:]
    assert (result.code, result.json["compared_cases"], good["fixed"]) == (3, 3, ["a"])
    assert (bad["verdict"], bad["metrics"], bad["regressed"]) == ("no verdict", None, None)
    shown = matchrun("compare", "base", "good", "bad")
    assert (shown.code, shown.out[:10]) == (3, "NO VERDICT")
    assert trouble in shown.out
    assert "bad  no verdict\n  No verdict" in shown.out

    alone = matchrun("compare", "good", "bad", "--json")
    assert (alone.code, alone.json["runs"][0]["passed_cases"]) == (3, 3)

    as_the_base = matchrun("compare", "bad", "good", "--json")
    assert (as_the_base.code, [r["metrics"] for r in as_the_base.json["runs"]]) == (3, [None] * 2)
    assert "Recall" not in matchrun("compare", "bad", "good").out


def test_a_run_is_not_judged_by_the_threshold_of_another_scale(staging, matchrun):
    staging.run("--label", "hundreds")
    staging.service.commits |= {name: [commit(name, 0.9)] for name in "abc"}
    staging.run("--label", "fractions", "--confidence-threshold", 0.7)
    result = matchrun("compare", "hundreds", "fractions")
    assert (result.code, "confidences run past 1" in result.out) == (3, True)


def test_an_unanswered_case_in_quarantine_is_left_out_for_all(staging, matchrun):
    staging.use_cases(case("a", tags=["quarantine"]), case("b"))
    variant(staging, "base", "a")
    staging.service.fault = refusing("a")
    variant(staging, "next")
    result = matchrun("compare", "base", "next", "--json")
    assert (result.code, result.json["left_out"]) == (0, ["a"])
    assert [run["metrics"]["recall_at_k"] for run in result.json["runs"]] == [1, 1]


def test_targets_and_saved_responses_are_runs_too(staging, matchrun):
    staging.run()
    staging.run("--target", "production")
    write("saved.json", response(a=[commit("a")], b=[], c=[commit("c", 60)]))
    result = matchrun("compare", "staging", "production", "saved.json", "--json")
    assert [run["regressed"] for run in result.json["runs"]] == [[], [], ["b"]]
    assert "counts 1 hit under the threshold" in matchrun("compare", "staging", "saved.json").out
    only_b = matchrun("compare", "saved.json", "staging", "--case", "b", "--json").json
    assert (only_b["compared_cases"], only_b["left_out"]) == (1, [])


def test_three_real_versions_side_by_side(matchrun, shared):
    versions = [shared / f"whylog/responses/v{number}.json" for number in (2, 1, 3)]
    result = matchrun("compare", *versions, "--cases", shared / "whylog/cases-20.json", "--json")
    runs = result.json["runs"]
    assert [round(run["metrics"]["precision_at_k"], 3) for run in runs] == [0.615, 0.361, 0.676]
    assert sorted(runs[2]["regressed"]) == ["async-analyze", "meeting-title"]


def test_bad_input_is_refused_and_withdraws_an_older_table(staging, matchrun):
    variant(staging, "a-only", (), "--case", "a")
    variant(staging, "b-only", (), "--case", "b")
    Path("table.html").write_text("an older table")
    for runs, why in [
        (["a-only"], "Missing argument"),
        (["a-only", "nothing"], "no run or label"),
        (["a-only", "b-only"], "no answered case in common"),
    ]:
        result = matchrun("compare", *runs, "--html", "table.html")
        assert (result.code, why in result.err) == (2, True), result.err
    assert "No verdict" in Path("table.html").read_text("utf-8")
    with pytest.raises(library.MatchrunError, match="at least one more"):
        library.compare("a-only")


@pytest.mark.parametrize("flag", ["--html", "--markdown"])
def test_no_output_replaces_an_input(staging, matchrun, flag):
    variant(staging, "base")
    variant(staging, "next")
    for path in (Path("cases/golden.json"), staging.snapshots[0]):
        before = path.read_bytes()
        assert matchrun("compare", "base", "next", flag, path).code == 2
        assert path.read_bytes() == before


def test_users_text_stays_text_in_the_terminal_and_in_markdown(staging, matchrun):
    staging.use_cases(case("a"), case("b") | {"case_id": HOSTILE})
    staging.service.commits = {name: [commit(name)] for name in "ab"}
    variant(staging, "base")
    variant(staging, "[/x] | <b>", "b", "--meta", f"note={HOSTILE}")
    shown = matchrun("compare", "base", "[/x] | <b>", "--markdown", "table.md").out
    assert "\x1b" not in shown
    assert "Lost: [feat/#63] [/x] :bug:" in shown
    page = MarkdownIt().enable("table").render(Path("table.md").read_text("utf-8"))
    assert ("<script>" in page, "<b>" in page) == (False, False)
    assert "<code>[/x] | &lt;b&gt;</code>" in page
    assert ">0.500<br>-0.500<br>p = 1</td>" in page
