from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from matchrun.gate.gates import check_of
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import diff_of
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import judge_all
from matchrun.scoring.summary import summarise
from tests.support.builders import cases, runs_of, scoring

options = st.builds(
    scoring,
    top_k=st.integers(1, 6),
    confidence_threshold=st.integers(60, 80),
    fail_on_false_positive=st.booleans(),
)
runs = cases().flatmap(runs_of)
two_runs = cases().flatmap(lambda drawn: st.tuples(runs_of(drawn), runs_of(drawn)))


def score(run, options):
    return summarise(judge_all(run.cases, run.answers, options))


def ids(diff, kind):
    return [change.case.case_id for change in diff.of_kind(kind)]


@given(runs, options)
def test_the_metrics_bound_each_other(run, options):
    summary = score(run, options)
    values = summary.values()
    assert all(0 <= values[key] <= 1 for key, metric in METRICS.items() if metric.is_rate)
    recall, mrr = values["recall_at_k"], values["mean_reciprocal_rank"]
    assert recall / options["top_k"] - 1e-12 <= mrr <= values["ndcg_at_k"] <= recall
    assert values["precision_at_k"] <= values["judged_at_k"]
    wrong, confident, distractors = (values[k] for k, m in METRICS.items() if not m.is_rate)
    assert max(confident, distractors) <= wrong
    assert summary.passed_cases + summary.error_cases <= summary.total_cases == len(run.cases)


@given(runs, options, st.randoms())
def test_the_order_of_cases_changes_nothing(run, options, random):
    shuffled = replace(run, cases=random.sample(run.cases, len(run.cases)))
    assert score(shuffled, options) == score(run, options)


@given(runs, options)
def test_a_larger_k_never_lowers_recall_and_strictness_never_adds_a_pass(run, options):
    wider = score(run, scoring(**options | {"top_k": options["top_k"] + 1}))
    assert wider.values()["recall_at_k"] >= score(run, options).values()["recall_at_k"]
    strict = score(run, scoring(**options | {"fail_on_false_positive": True}))
    assert strict.passed_cases <= score(run, options).passed_cases


@given(two_runs, options)
def test_a_repeated_case_passes_only_if_every_repeat_does_in_either_order(pair, options):
    one, other = (run.answers for run in pair)
    golden = pair[0].cases
    both = judge_all(golden, {key: one[key] + other[key] for key in one}, options)
    alone = zip(judge_all(golden, one, options), judge_all(golden, other, options), strict=True)
    assert [o.passed for o in both] == [a.passed and b.passed for a, b in alone]
    swapped = judge_all(golden, {key: other[key] + one[key] for key in one}, options)
    assert summarise(swapped) == summarise(both)


@given(runs, options)
def test_a_run_against_itself_is_an_empty_diff(run, options):
    diff = diff_of(run, run, options)
    assert {change.kind for change in diff.changes} <= {Kind.SAME, Kind.UNANSWERED}
    assert diff.old_summary == diff.new_summary
    assert (check_of(diff).findings, diff.has_gains, diff.slipped) == ([], False, [])


@given(two_runs, options)
def test_swapping_the_sides_swaps_regressed_and_fixed(pair, options):
    forth, back = diff_of(*pair, options), diff_of(*reversed(pair), options)
    assert ids(forth, Kind.REGRESSED) == ids(back, Kind.FIXED)
    assert ids(forth, Kind.FIXED) == ids(back, Kind.REGRESSED)
    assert ids(forth, Kind.CHANGED) == ids(back, Kind.CHANGED)
    assert (forth.old_summary, forth.new_summary) == (back.new_summary, back.old_summary)
