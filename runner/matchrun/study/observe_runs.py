"""Making observations from two runs of a service."""

from collections.abc import Iterator

from matchrun.cases.case import Case
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.runs import Run
from matchrun.scoring.diff import diff_of
from matchrun.scoring.outcomes import Outcome
from matchrun.study.features import published_features
from matchrun.study.observations import NoMatchCase, Observation, Question

GROUP_TAG = "group:"


def observe_runs(baseline: Run, helper: Run) -> Iterator[Observation]:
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
    matches = [change.case for change in changes if change.case.should_match]
    if not matches:
        raise InputError("the runs have no match case outside quarantine")
    if ungrouped := [case.case_id for case in matches if not _group_of(case)]:
        raise InputError(f"each match case needs one {GROUP_TAG}NAME tag: {some_of(ungrouped)}")
    return (_observation(off, on, top_k) for off, on in diff.pairs if on.case.is_gated)


def _group_of(case: Case) -> str:
    """Empty unless the case has exactly one."""
    groups = [tag.removeprefix(GROUP_TAG) for tag in case.tags if tag.startswith(GROUP_TAG)]
    return groups[0] if len(groups) == 1 else ""


def _observation(off: Outcome, on: Outcome, top_k: int) -> Observation:
    case, features = on.case, _known_of(off, top_k)
    if not case.should_match:
        return NoMatchCase(_group_of(case), case.case_id, not off.passed, not on.passed, features)
    ranks = off.rank or top_k + 1, on.rank or top_k + 1
    return Question(_group_of(case), case.case_id, top_k, *ranks, features)


def _known_of(outcome: Outcome, top_k: int) -> dict[str, float]:
    title, reasons, *_ = outcome.case.question()
    scores = [1.0 if r.confidence is None else r.confidence / 100 for r in outcome.top]
    first, second, *_ = [*sorted(scores, reverse=True), 0.0, 0.0]
    hits = sum(score > 0 for score in scores)
    query = " ".join([title, *reasons])
    return published_features(query, first, first - second, hits, top_k)._asdict()
