import math
from dataclasses import replace

import pytest

from matchrun import METRICS, Case, Metric, accept, diff
from matchrun.answers import Answer
from matchrun.options import one_point
from matchrun.scoring.metrics import Scale
from matchrun.scoring.outcomes import judge, judge_repeats, on_another_scale
from matchrun.scoring.statistics import paired_test, resample
from matchrun.scoring.summary import summarise
from tests.support.builders import answer, case, scoring, sha
from tests.support.shared import ROOT

LABELLED = Case(
    **case(
        "a",
        expected_commit_hashes=[sha("a"), sha("b"), sha("b")[:8]],
        accepted_commit_hashes=sha("ok"),
        distractor_commit_hashes=sha("lure"),
        wrong_commit_hashes=sha("wrong"),
    )
)
NO_MATCH = Case(**case("none", should_match=False))


def metrics(*ranked, **options):
    return summarise([judge(LABELLED, answer(*ranked), scoring(**options))]).values()


@pytest.mark.parametrize(
    ("golden", "given", "f1"),
    [
        (LABELLED, answer("a", "ok"), 1),
        (LABELLED, answer("x", "a"), 2 / 3),
        (LABELLED, answer(("a", 10), ("x", 10), "a"), 1 / 2),
        (LABELLED, answer("ok"), 0),
        (LABELLED, answer(*"vwxyz", "a"), 0),
        (LABELLED, answer(), 0),
        (NO_MATCH, answer(), 1),
        (NO_MATCH, answer(("x", 1)), 0),
        (NO_MATCH, Answer(error="down"), 0),
    ],
)
def test_f1_counts_what_a_user_sees_at_any_confidence(golden, given, f1):
    assert summarise([judge(golden, given, scoring())]).values()["f1_at_k"] == pytest.approx(f1)


def test_a_commit_is_right_only_once():
    found = metrics("a", "a", "a", "a", "x")
    assert (found["precision_at_k"], found["false_positive_count"], found["judged_at_k"]) == (
        0.2,
        4,
        0.8,
    )
    assert metrics("ok", "ok")["precision_at_k"] == 0.5


def test_a_wrong_commit_is_judged_and_a_false_positive_but_no_distractor():
    found = metrics("wrong", "lure", "x", "ok")
    assert (found["judged_at_k"], found["false_positive_count"], found["distractor_hit_count"]) == (
        0.75,
        3,
        1,
    )


@pytest.mark.parametrize(
    ("ranked", "top_k", "ndcg"),
    [
        (["a", "b"], 5, 1),
        (["a"], 5, 1 / (1 + 1 / math.log2(3))),
        (["a"], 1, 1),
        (["ok", "b", "b", "a"], 5, (1 / math.log2(3) + 1 / math.log2(5)) / (1 + 1 / math.log2(3))),
        (["ok"], 5, 0),
    ],
)
def test_ndcg(ranked, top_k, ndcg):
    assert metrics(*ranked, top_k=top_k)["ndcg_at_k"] == pytest.approx(ndcg)


@pytest.mark.parametrize(
    ("extra", "strict", "passed"),
    [
        ("x", False, True),
        ("x", True, False),
        (("x", 69), True, True),
        ("ok", True, True),
        ("a", True, False),
    ],
)
def test_only_a_confident_false_positive_fails_a_strict_match_case(extra, strict, passed):
    assert (
        judge(LABELLED, answer("a", extra), scoring(fail_on_false_positive=strict)).passed is passed
    )


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (["a"], ["x", "a"]),
        (["a", "x", "y"], ["x", "a"]),
        (["a", ("x", 50), ("y", 50)], ["a", "x"]),
        (["a"], ["a", ("x", 50)]),
        (["a", "b"], ["a", "ok"]),
        ([("a", 90)], [("a", 80)]),
        ([("a", None)], [("a", 0.5)]),
    ],
)
def test_the_worst_repeat_stands_for_the_rest_even_when_all_pass(better, worse):
    repeats = [answer(*better), answer(*worse)]
    for order in (repeats, repeats[::-1]):
        assert judge_repeats(LABELLED, order, scoring()).answer == repeats[1]


def test_a_paired_test_covers_only_the_cases_of_its_metric():
    def pair(golden, old, new):
        return judge(golden, answer(*old), scoring()), judge(golden, answer(*new), scoring())

    one, two, three = (replace(LABELLED, case_id=name) for name in "123")
    matches = [pair(one, ["a"], []), pair(two, ["x", "a"], ["a"]), pair(three, [], [])]
    every = matches + [pair(replace(NO_MATCH, case_id=name), ["x"], []) for name in "abcdefg"]
    for key in ("recall_at_k", "mean_reciprocal_rank"):
        assert paired_test(METRICS[key], every) == paired_test(METRICS[key], matches)
    ranks = [(1, 1, 0, 1), (0.5, 1, 1, 1), (0, 1, 0, 1)]
    assert paired_test(METRICS["mean_reciprocal_rank"], every) == resample(ranks)
    right = [(1, 1, 0, 0), (1, 2, 1, 1), (0, 0, 0, 0), *[(0, 1, 0, 0)] * 7]
    assert paired_test(METRICS["precision_at_k"], every) == resample(right)
    assert paired_test(METRICS["recall_at_k"], every) == (1, 0, 1, 1)
    assert paired_test(METRICS["no_match_accuracy"], every) == (0, 7, 2 / 2**7, 7)


async def test_one_definition_takes_a_further_metric_everywhere(team, matchrun, monkeypatch):
    team.has("a", "a:90 x:80")
    await team.accept()
    first = Metric(
        "first",
        "First",
        "Expected at rank 1",
        Scale.CASES,
        lambda g: (g.rank == 1, 1),
        heading="1st",
        max_drop=0,
    )
    monkeypatch.setitem(METRICS, first.key, first)
    team.lists["a"] = "x:95 a:90"
    report = await team.gate(min={"first": 0})
    report.write(html="r.html", markdown="r.md")
    assert (report.metrics["first"], "first" in report.to_json()["gate"]["dropped"]) == (0, True)
    assert diff().to_json()["metrics"]["first"] == {"old": 1, "new": 0, "delta": -1}
    assert "First dropped by 100.0%" in str(report)
    assert [line.split()[-2] for line in matchrun("history").out.splitlines()[-2:]] == [
        "n/a",
        "0.000",
    ]
    assert "1st" in matchrun("sweep").out
    assert accept(yes=True).slipped


def test_a_metrics_name_holds_its_k():
    assert [METRICS["recall_at_k"].name(*k) for k in ([], [3])] == ["Recall@K", "Recall@3"]


def test_the_manual_gives_each_metrics_formula():
    manual = (ROOT / "docs/scoring.md").read_text("utf-8")
    assert [m.key for m in METRICS.values() if f"| `{m.key}` | {m.formula} |" not in manual] == []


def test_the_counts_and_a_rate_without_a_divisor():
    outcomes = [
        judge(NO_MATCH, given, scoring()) for given in (answer(), answer(), Answer(error="down"))
    ]
    counts = {
        "total_cases": 4,
        "passed_cases": 2,
        "match_cases": 1,
        "no_match_cases": 3,
        "error_cases": 1,
    }
    found = summarise([*outcomes, judge(LABELLED, answer(), scoring())]).to_json()
    assert ({key: found[key] for key in counts}, found["precision_at_k"]) == (counts, 0)


def test_one_commit_under_two_hashes_is_one_possible_hit():
    twice = Case(**case("a", expected_commit_hashes=[sha("a"), sha("a")[:7]]))
    outcomes = [judge(twice, answer("a"), scoring()), judge(NO_MATCH, answer(), scoring())]
    found = summarise(outcomes).values()
    assert (found["ndcg_at_k"], found["no_match_accuracy"]) == (1, 1)


def test_repeats_are_unstable_if_their_answers_differ_and_not_if_one_is_lost():
    for other, unstable in (
        (answer("x", "a"), True),
        (answer(("a", 80)), False),
        (Answer(error="down"), False),
    ):
        assert judge_repeats(LABELLED, [answer("a"), other], scoring()).unstable is unstable


@pytest.mark.parametrize(
    ("confidence", "threshold", "is_another", "point"),
    [(1, 1.5, True, 1), (1.5, 70, False, 1), (0.5, 1, False, 0.01), (0, 70, False, 1)],
)
def test_where_one_scale_ends(confidence, threshold, is_another, point):
    options = scoring(confidence_threshold=threshold)
    outcome = judge(LABELLED, answer(("a", confidence)), options)
    assert (on_another_scale([outcome], options), one_point(options)) == (is_another, point)
