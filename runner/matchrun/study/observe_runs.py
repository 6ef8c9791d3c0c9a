"""Making observations, from two runs of a service."""

from collections.abc import Iterator

from matchrun.errors import InputError
from matchrun.scoring.diff import diff_of
from matchrun.scoring.options import Options
from matchrun.scoring.outcomes import Outcome
from matchrun.store.snapshot import Snapshot
from matchrun.study.features import Features, features
from matchrun.study.table import Observation
from matchrun.text import some_of

GROUP_TAG = "group:"


def observe_runs(baseline: Snapshot, helper: Snapshot) -> Iterator[Observation]:
    """A match case is the question. A miss has rank K + 1."""
    top_k = baseline.header.options.top_k
    if helper.top_k != top_k:
        raise InputError(f"the runs asked for K = {top_k} and K = {helper.top_k}; they must agree")
    diff = diff_of(baseline, helper, Options(top_k=top_k))
    changes = [c for c in diff.changes if c.case.should_match and not c.case.quarantined]
    if unpaired := [f"{c.case.case_id} ({c.kind})" for c in changes if c.edited or not c.pair]:
        raise InputError(f"both runs must answer the same cases, but see {some_of(unpaired)}")
    groups = {c.case.case_id: [t for t in c.case.tags if t.startswith(GROUP_TAG)] for c in changes}
    if ungrouped := [case_id for case_id, tags in groups.items() if len(tags) != 1]:
        raise InputError(f"each match case needs one {GROUP_TAG}NAME tag: {some_of(ungrouped)}")
    for off, on in diff.pairs:
        if tags := groups.get(off.case.case_id):
            ranks = off.rank or top_k + 1, on.rank or top_k + 1
            group = tags[0].removeprefix(GROUP_TAG)
            yield Observation(group, off.case.case_id, top_k, *ranks, _known_of(off, top_k))


def _known_of(outcome: Outcome, top_k: int) -> Features:
    title, reasons, *_ = outcome.case.question()
    scores = [1.0 if r.confidence is None else r.confidence / 100 for r in outcome.top]
    first, second, *_ = [*sorted(scores, reverse=True), 0.0, 0.0]
    hits = sum(score > 0 for score in scores)
    return features(" ".join([title, *reasons]), first, first - second, hits, top_k)
