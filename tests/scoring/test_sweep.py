import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchrun import Case
from matchrun.answers import Answer
from matchrun.scoring.outcomes import judge_all
from matchrun.scoring.summary import summarise
from matchrun.scoring.sweep import Sweep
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
    assert set(points) == {(t, k) for t in (None, *range(75, 91)) for k in (1, 2, 3)}
    assert [points[t, 3]["passed_cases"] for t in (75, 76, 80, 81)] == [1, 2, 2, 1]
    assert [points[t, 3]["precision_at_k"] for t in (75, 76, 81)] == [1 / 3, 1 / 2, 0]
    assert [points[None, k]["recall_at_k"] for k in (1, 2)] == [0, 1]
    rows = [
        line.split()[1:4] for line in matchrun("sweep").out.splitlines() if line.startswith("from")
    ]
    assert rows == [["75", "3", "1/2"], ["76", "3", "2/2"], ["81", "3", "1/2"]]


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
    passed = staging.run("--top-k", 30, "--json").json["passed_cases"]
    lines = matchrun("sweep").out.splitlines()
    (current,), (best,) = (
        [line for line in lines[4:-1] if mark in line] for mark in ("current", "best")
    )
    assert len(lines) <= 24
    assert current.split()[:3] == ["none", "30", f"{passed}/31"] == best.split()[:3]


def test_fractions_are_swept_in_hundredths(staging, matchrun):
    staging.service.commits = {name: [commit(name, 0.57), commit("x", 0.55)] for name in "abc"}
    staging.run()
    assert matchrun("sweep").code == 3
    swept = matchrun("sweep", "--confidence-threshold", 0.5, "--json").json
    assert swept["thresholds"] == [0.55, 0.56, 0.57]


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
    for threshold, top_k, summary in Sweep(run, options).grid():
        cut = {
            key: [
                Answer(
                    tuple(r for r in a.recommendations if r.is_confident(threshold or 0)), a.error
                )
                for a in answers
            ]
            for key, answers in run.answers.items()
        }
        at = scoring(**options | {"top_k": top_k, "confidence_threshold": threshold or 70})
        assert summary == summarise(judge_all(run.cases, cut, at))


def swept(lists, top_k=None, **options):
    golden = [Case(**case(f"c{n}", expected_commit_hashes=sha("a"))) for n in range(len(lists))]
    answers = {
        c.case_id: [Answer(tuple(parse(text)))] for c, text in zip(golden, lists, strict=True)
    }
    return Sweep(run_of(golden, answers, top_k), scoring(**options))


@pytest.mark.parametrize(
    ("listed", "threshold", "thresholds"),
    [
        ("a:1 x:0.99", 0.7, [0.99, 1]),
        ("a:1 x:0", 70, [0, 1]),
        ("a:2 x:1", 1, [1, 2]),
        ("a:71.9 x:70.6", 70, [70, 71]),
        ("a:250 x:99", 70, [99, 100]),
    ],
)
def test_thresholds_go_by_points_of_the_scale(listed, threshold, thresholds):
    assert swept([listed], confidence_threshold=threshold).thresholds == thresholds


def test_cases_that_look_alike_are_cut_one_by_one():
    points = swept(["a:70", "a:71", "a:72"]).over_thresholds()
    assert [(p.summary.passed_cases, p.summary.total_cases) for p in points] == [
        (3, 3),
        (2, 3),
        (1, 3),
    ]


def test_a_cut_does_not_reach_past_the_k_that_was_asked_for():
    assert swept(["x:70 y:71 a:90"], top_k=2).at(71, 2).summary.passed_cases == 0


def test_a_case_with_two_expected_commits_needs_both_for_a_full_gain():
    golden = Case(**case("c", expected_commit_hashes=[sha("a"), sha("b")]))
    sweep = Sweep(run_of([golden], {"c": [Answer(tuple(parse("a:72 b:71")))]}), scoring())
    gains = [
        sweep.at(*point).summary.values()["ndcg_at_k"] for point in [(71, 2), (72, 2), (72, 1)]
    ]
    assert gains == pytest.approx([1, 1 / (1 + 1 / math.log2(3)), 1])
