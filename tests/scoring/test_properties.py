from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from matchrun.scoring.diff import Kind, compare
from matchrun.scoring.metrics import COUNTS, METRICS, RATES, summarise
from matchrun.scoring.outcomes import Rules, judge_all
from tests.support.builders import cases, runs_of

rules = st.builds(Rules, st.integers(1, 6), st.integers(60, 80), st.booleans())
runs = cases().flatmap(runs_of)
two_runs = cases().flatmap(lambda drawn: st.tuples(runs_of(drawn), runs_of(drawn)))


def score(run, rules):
    return summarise(judge_all(run.cases, run.answers, rules))


def ids(diff, kind):
    return [change.case.case_id for change in diff.of_kind(kind)]


@given(runs, rules)
def test_the_metrics_bound_each_other(run, rules):
    summary = score(run, rules)
    assert all(0 <= summary.value(metric) <= 1 for metric in RATES)
    recall, mrr = summary.value("recall_at_k"), summary.value("mean_reciprocal_rank")
    assert recall / rules.top_k - 1e-12 <= mrr <= recall
    wrong, confident, distractors = map(summary.value, COUNTS)
    assert max(confident, distractors) <= wrong
    assert summary.passed_cases + summary.error_cases <= summary.total_cases == len(run.cases)


@given(runs, rules, st.randoms())
def test_the_order_of_cases_changes_nothing(run, rules, random):
    shuffled = run._replace(cases=random.sample(run.cases, len(run.cases)))
    assert score(shuffled, rules) == score(run, rules)


@given(runs, rules)
def test_a_larger_k_never_lowers_recall_and_strictness_never_adds_a_pass(run, rules):
    wider = score(run, replace(rules, top_k=rules.top_k + 1))
    assert wider.value("recall_at_k") >= score(run, rules).value("recall_at_k")
    strict = score(run, replace(rules, fail_on_false_positive=True))
    assert strict.passed_cases <= score(run, rules).passed_cases


@given(two_runs, rules)
def test_a_repeated_case_passes_only_if_every_repeat_does_in_either_order(pair, rules):
    one, other = (run.answers for run in pair)
    golden = pair[0].cases
    both = judge_all(golden, {key: one[key] + other[key] for key in one}, rules)
    alone = zip(judge_all(golden, one, rules), judge_all(golden, other, rules), strict=True)
    assert [o.passed for o in both] == [a.passed and b.passed for a, b in alone]
    swapped = judge_all(golden, {key: other[key] + one[key] for key in one}, rules)
    assert summarise(swapped) == summarise(both)


@given(runs, rules)
def test_a_run_against_itself_is_an_empty_diff(run, rules):
    diff = compare(run, run, rules)
    assert {change.kind for change in diff.changes} <= {Kind.SAME, Kind.UNANSWERED}
    assert all(diff.delta(metric) == 0 for metric in METRICS)


@given(two_runs, rules)
def test_swapping_the_sides_swaps_regressed_and_fixed(pair, rules):
    forth, back = compare(*pair, rules), compare(*reversed(pair), rules)
    assert ids(forth, Kind.REGRESSED) == ids(back, Kind.FIXED)
    assert ids(forth, Kind.FIXED) == ids(back, Kind.REGRESSED)
    assert ids(forth, Kind.CHANGED) == ids(back, Kind.CHANGED)
    assert all(forth.delta(metric) == -back.delta(metric) for metric in METRICS)
