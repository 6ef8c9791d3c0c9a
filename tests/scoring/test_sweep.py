import asyncio
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchrun import Case, sweep
from matchrun.answers import Answer
from matchrun.scoring.cuts import Cuts
from matchrun.scoring.outcomes import judge_all
from matchrun.scoring.summary import summarise
from tests.support.builders import (
    case,
    cases,
    commit,
    response,
    run_of,
    runs_of,
    scoring,
    sha,
    write,
)
from tests.support.service import error
from tests.support.team import parse


def test_the_sweep_cuts_the_lists_and_stays_within_the_data(staging, matchrun):
    staging.use_cases(case("a"), case("none", should_match=False))
    staging.service.commits = {"a": [commit("x", 90), commit("a", 80)], "none": [commit("y", 75)]}
    staging.run("--top-k", 3)
    swept = matchrun("sweep", "--json").json
    points = {(p["threshold"], p["top_k"]): p for p in swept["points"]}
    assert set(points) == {(t, k) for t in (None, 70, *range(75, 91)) for k in (1, 2, 3)}
    assert [points[t, 3]["passed_cases"] for t in (75, 76, 80, 81)] == [1, 2, 2, 1]
    assert [points[t, 3]["precision_at_k"] for t in (75, 76, 81)] == [1 / 3, 1 / 2, 0]
    assert [points[None, k]["recall_at_k"] for k in (1, 2)] == [0, 1]
    rows = [line.split()[:-4] for line in matchrun("sweep").out.splitlines()[4:8]]
    assert rows == [
        ["none", "3", "0.333", "=", "1/2", "="],
        ["70", "current", "3", "0.333", "=", "1/2", "="],
        ["76", "best", "3", "0.833", "+0.500", "2/2", "+1"],
        ["81", "3", "0.500", "+0.167", "1/2", "="],
    ]


def test_a_cut_gives_what_a_real_floor_gives(team):
    team.has("none", "x:68 y:60", should_match=False)
    team.has("a", "a:66 x:64")
    asyncio.run(team.run())
    (cut,) = (p for p in sweep().to_json()["points"] if (p["threshold"], p["top_k"]) == (65, 5))
    team.lists |= {"none": "x:68", "a": "a:66"}
    floored = asyncio.run(team.run()).summary.to_json()
    assert (cut, cut["passed_cases"]) == ({"threshold": 65, "top_k": 5} | floored, 2)


def test_a_holdout_case_is_left_out_unless_it_is_named(team):
    team.has("a", "a:80")
    team.has("b", "b:90", tags=["holdout"])
    asyncio.run(team.run())
    assert (sweep().to_json()["apart"], sweep().cuts.floors) == ({"holdout": ["b"]}, [70, 80])
    assert "1 case tagged holdout" in str(sweep())
    assert sweep(tags="holdout").cuts.floors == [70, 90]


def test_without_confidences_there_is_no_threshold(matchrun):
    write("cases/golden.json", [case("a")])
    swept = matchrun("sweep", write("saved.json", response(a=[commit("a", None)])), "--json").json
    assert (swept["thresholds"], swept["largest_k"]) == ([], 1)


def test_a_run_with_gaps_is_not_swept(staging, matchrun):
    staging.service.fault = lambda call, _: call.is_write and error(400)
    staging.run()
    result = matchrun("sweep")
    assert (result.code, result.out) == (3, "")


def test_a_deep_run_fits_one_screen_with_the_current_setting_and_the_best(staging, matchrun):
    staging.use_cases(*(case(f"c{n}") for n in range(30)), case("none", should_match=False))
    for n in range(30):
        ranked = [
            commit(f"c{n}" if rank == n else rank, 99 - 2 * rank - n % 2) for rank in range(30)
        ]
        staging.service.commits[f"c{n}"] = ranked
    staging.service.commits["none"] = [commit("x", 40)]
    staging.run("--top-k", 30)
    lines, swept = matchrun("sweep").out.splitlines(), matchrun("sweep", "--json").json
    (current,), (best,) = (
        [line for line in lines[4:-1] if mark in line] for mark in ("current", "best")
    )
    assert len(lines) <= 24
    assert current.split()[:3] == ["70", "current", "30"]
    assert best.split()[3] == f"{max(point['f1_at_k'] for point in swept['points']):.3f}"


def test_fractions_are_swept_in_hundredths(staging, matchrun):
    staging.service.commits = {name: [commit(name, 0.57), commit("x", 0.55)] for name in "abc"}
    staging.run()
    assert matchrun("sweep").code == 3
    swept = matchrun("sweep", "--confidence-threshold", 0.5, "--json").json
    assert swept["thresholds"] == [0.5, 0.55, 0.56, 0.57]


@given(
    cases().flatmap(lambda drawn: st.tuples(runs_of(drawn), runs_of(drawn))),
    st.booleans(),
    st.booleans(),
)
def test_each_point_is_what_cutting_and_judging_every_list_gives(two_runs, strict, repeated):
    run, other = two_runs
    if repeated:
        run = replace(
            run, answers={key: run.answers[key] + other.answers[key] for key in run.answers}
        )
    options = scoring(fail_on_false_positive=strict)
    f1_sums = Cuts(run, options).f1_sums()
    for threshold, top_k, summary in Cuts(run, options).grid():
        cut = {
            key: [
                Answer(
                    tuple(r for r in a.recommendations if r.is_confident(threshold or 0)), a.error
                )
                for a in answers
            ]
            for key, answers in run.answers.items()
        }
        assert summary == summarise(judge_all(run.cases, cut, options | {"top_k": top_k}))
        assert f1_sums[threshold, top_k] == pytest.approx(summary.ratios["f1_at_k"].part, abs=1e-6)


def swept(lists, top_k=None, **options):
    golden = [Case(**case(f"c{n}", expected_commit_hashes=sha("a"))) for n in range(len(lists))]
    answers = {
        c.case_id: [Answer(tuple(parse(text)))] for c, text in zip(golden, lists, strict=True)
    }
    return Cuts(run_of(golden, answers, top_k), scoring(**options))


@pytest.mark.parametrize(
    ("listed", "threshold", "thresholds"),
    [
        ("a:1 x:0.99", 0.7, [0.7, 0.99, 1]),
        ("a:1 x:0", 70, [0, 1, 70]),
        ("a:2 x:1", 1, [1, 2]),
        ("a:71.9 x:70.6", 70, [70, 71]),
        ("a:250 x:99", 70, [70, 99, 100]),
    ],
)
def test_thresholds_go_by_points_of_the_scale(listed, threshold, thresholds):
    assert swept([listed], confidence_threshold=threshold).floors == thresholds


def test_cases_that_look_alike_are_cut_one_by_one():
    points = [swept(["a:70", "a:71", "a:72"]).at(floor, 1) for floor in (70, 71, 72)]
    assert [(p.summary.passed_cases, p.summary.total_cases) for p in points] == [
        (3, 3),
        (2, 3),
        (1, 3),
    ]


def test_a_cut_does_not_reach_past_the_k_that_was_asked_for():
    assert swept(["x:70 y:71 a:90"], top_k=2).at(71, 2).summary.passed_cases == 0


def test_a_case_with_two_expected_commits_needs_both_for_a_full_gain():
    golden = Case(**case("c", expected_commit_hashes=[sha("a"), sha("b")]))
    cuts = Cuts(run_of([golden], {"c": [Answer(tuple(parse("a:72 b:71")))]}), scoring())
    gains = [cuts.at(*point).summary.values()["ndcg_at_k"] for point in [(71, 2), (72, 2), (72, 1)]]
    assert gains == pytest.approx([1, 1 / (1 + 1 / math.log2(3)), 1])
