"""Holding a run against a baseline, another run or bounds. Quarantine and drafts never count."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from matchrun.gate.baseline import Baseline
from matchrun.gate.bounds import Bounds, broken_bounds
from matchrun.gate.broken import broken_answers
from matchrun.gate.losses import losses
from matchrun.gate.verdict import Check, Finding, Step, Verdict
from matchrun.plumbing.text import counted
from matchrun.runs import Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff, diff_of
from matchrun.scoring.outcomes import Outcome

RULES: tuple[Callable[[Diff], Iterator[Finding]], ...] = (broken_answers, losses)


def check_of(diff: Diff) -> Check:
    """What the rules find. The gate, `diff`, `compare`, `accept` and every headline use it."""
    return Check(diff, [finding for rule in RULES for finding in rule(diff)], is_gate=False)


def _not_applied(kind: str, sentence: str, step: Step, case_ids: Sequence[str] = ()) -> Finding:
    return Finding(kind, Verdict.GATE_NOT_APPLIED, sentence, step, case_ids)


def diff_from(baseline: Baseline | None, run: Run, max_drop: Mapping[str, float]) -> Diff | None:
    """None without a baseline of the same options."""
    options = run.require_header().gate_options
    if baseline is None or baseline.option_changes(options):
        return None
    return diff_of(baseline.side, run, options, max_drop)


def against_baseline(baseline: Baseline | None, run: Run, diff: Diff | None) -> Check:
    """`diff` is what `diff_from` gave."""
    if diff:
        return Check(diff, [*_unguarded(diff), *check_of(diff).findings], is_gate=True)
    if baseline is None:
        step = Step("If this run is good, start one", "accept")
        return Check(None, [_not_applied("no_baseline", "there is no baseline", step)], True)
    changes = ", ".join(map(str, baseline.option_changes(run.require_header().gate_options)))
    step = Step("Run with the baseline's options, or adopt these", "accept")
    return Check(
        None, [_not_applied("other_options", f"the options differ ({changes})", step)], True
    )


def _unguarded(diff: Diff) -> Iterator[Finding]:
    guarded = [change for change in diff.changes if change.is_guarded]
    missing = [change.case.case_id for change in guarded if change.kind is Kind.REMOVED]
    if missing and not diff.new.filters:
        sentence = f"the case file lacks {counted(len(missing), 'case')} of the baseline"
        step = Step("Put them back, or let them go", "accept", missing)
        yield _not_applied("missing_cases", sentence, step, missing)
    elif lacking := _lacking([change.new for change in guarded if change.new], diff.new):
        sentence = f"no guarded {lacking} was asked, so an empty index would pass"
        step = Step("Ask one that passed in the baseline and is outside quarantine")
        yield _not_applied("nothing_guarded", sentence, step)


def _lacking(outcomes: Sequence[Outcome], run: Run) -> str | None:
    """What a gate on these needs. A filter may ask for no-match cases alone."""
    if not outcomes:
        return "case"
    is_due = not run.filters or any(case.should_match and not case.draft for case in run.cases)
    return "match case" if is_due and not any(o.case.should_match for o in outcomes) else None


def against_a_run(diff: Diff) -> Check:
    findings = check_of(diff).findings  # If there is a loss, what could be compared is enough.
    if not diff.has_common_ground:
        sentence = "the two sides have no answered case in common outside quarantine"
        findings = [_not_applied("nothing_in_common", sentence, Step("Name another run"))]
    elif not findings and (unseen := diff.filtered_out_before):
        sentence = f"the old side's filter left out {counted(len(unseen), 'case')}"
        step = Step("Give that filter, or name another run")
        findings = [_not_applied("old_side_filtered", sentence, step, unseen)]
    elif not findings:
        passes = [c.new for c in diff.changes if c.case.is_gated and c.pair and c.new]
        if lacking := _lacking([new for new in passes if new.passed], diff.new):
            sentence = f"no {lacking} passes on either side, so an empty index would pass"
            findings = [_not_applied("nothing_guarded", sentence, Step("Name another run"))]
    return Check(diff, findings, is_gate=True)


def apply_gates(
    run: Run, outcomes: Sequence[Outcome], regression: Check | None, bounds: Bounds
) -> Check | None:
    """None if no gate was asked for."""
    if not (regression or bounds["fail_on_failure"] or bounds["min"] or bounds["max"]):
        return None
    findings = list(regression.findings) if regression else []
    gated = [outcome for outcome in outcomes if outcome.case.is_gated]
    if not regression and (sentence := _all_in_quarantine(outcomes, gated)):
        findings.append(_not_applied("nothing_guarded", sentence, Step("Take one out of it")))
    if bounds["fail_on_failure"] and (failed := [o.case.case_id for o in gated if o.failed]):
        sentence, step = f"{counted(len(failed), 'case')} failed", Step("To see why", "explain")
        findings.append(Finding("failed", Verdict.FAIL, sentence, step, failed))
    findings += broken_bounds(run, gated, bounds)
    return Check(regression.diff if regression else None, findings, is_gate=True)


def _all_in_quarantine(outcomes: Sequence[Outcome], gated: Sequence[Outcome]) -> str | None:
    if not gated:
        return "every case is in quarantine or is a draft, so nothing could have failed"
    if any(o.case.should_match for o in outcomes) and not any(o.case.should_match for o in gated):
        return "every match case is in quarantine, so an empty index would pass"
    return None
