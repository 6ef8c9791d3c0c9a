"""Making observations from two runs of a service."""

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.runs import Run
from matchrun.scoring.diff import diff_of
from matchrun.scoring.folds import GROUP_TAG, groups_of
from matchrun.scoring.outcomes import Outcome
from matchrun.study.features import published_features
from matchrun.study.observations import NoMatchCase, Observation, Question


def observe_runs(baseline: Run, helper: Run) -> list[Observation]:
    """A row for each gated case, judged by the baseline run's options.

    Raises `InputError` unless both runs answered the same cases at the same K, and each match
    case has one group.
    """
    options = baseline.require_header().options
    top_k = options["top_k"]
    if helper.top_k != top_k:
        raise InputError(f"the runs asked for K = {top_k} and K = {helper.top_k}; they must agree")
    diff = diff_of(baseline, helper, options)
    changes = [change for change in diff.changes if change.case.is_gated]
    if unpaired := [f"{c.case.case_id} ({c.kind})" for c in changes if c.edited or not c.pair]:
        raise InputError(f"both runs must answer the same cases, but see {some_of(unpaired)}")
    pairs = [(off, on) for off, on in diff.pairs if on.case.is_gated]
    if not any(on.case.should_match for _, on in pairs):
        raise InputError("the runs have no match case outside quarantine")
    groups = groups_of([on.case for _, on in pairs])
    rows = [_observation(*pair, group, top_k) for pair, group in zip(pairs, groups, strict=True)]
    if ungrouped := [row.question for row in rows if isinstance(row, Question) and not row.group]:
        raise InputError(f"each match case needs one {GROUP_TAG}NAME tag: {some_of(ungrouped)}")
    return rows


def _observation(off: Outcome, on: Outcome, group: str, top_k: int) -> Observation:
    case, features, meeting = on.case, _known_of(off, top_k), on.case.meeting_group or ""
    if not case.should_match:
        return NoMatchCase(group, case.case_id, not off.passed, not on.passed, features, meeting)
    ranks = off.rank or top_k + 1, on.rank or top_k + 1
    return Question(group, case.case_id, top_k, *ranks, features, meeting)


def _known_of(outcome: Outcome, top_k: int) -> dict[str, float]:
    title, reasons, *_ = outcome.case.question()
    scores = [1.0 if r.confidence is None else r.confidence / 100 for r in outcome.top]
    first, second, *_ = [*sorted(scores, reverse=True), 0.0, 0.0]
    hits = sum(score > 0 for score in scores)
    query = " ".join([title, *reasons])
    return published_features(query, first, first - second, hits, top_k)._asdict()
