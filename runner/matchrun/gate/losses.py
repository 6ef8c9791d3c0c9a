"""The ways in which a run can be worse, and the doubts that keep one from blaming the matcher.

No loss is excused: a doubt turns `fail` into `undecided`, and never into `pass`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, starmap
from typing import NamedTuple

from matchrun.answers import Recommendation
from matchrun.cases.case import UNLABELLED
from matchrun.gate.verdict import Finding, Step, Verdict
from matchrun.options import one_point
from matchrun.plumbing.hashes import CommitSet, same_commit
from matchrun.plumbing.text import counted
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.drift import Move
from matchrun.scoring.outcomes import ROUNDING, Outcome
from matchrun.scoring.statistics import Pairs

FIX_IT = Step("Fix it, or take the trade", "accept")


class Loss(NamedTuple):
    """A way in which one case can be worse."""

    kind: str
    sentence: str
    """What follows the number of cases."""
    befell: Callable[[Change], bool]


def _between(is_worse: Callable[[Outcome, Outcome], bool]) -> Callable[[Change], bool]:
    return lambda change: change.pair is not None and is_worse(*change.pair)


def _lost_a_commit(old: Outcome, new: Outcome) -> bool:
    kept = CommitSet(new.hashes_at(new.grade.hits))
    return any(commit not in kept for commit in old.hashes_at(old.grade.hits))


def _lost_confidence(old: Outcome, new: Outcome) -> bool:
    return old.grade.has_confident_hit and bool(new.rank) and not new.grade.has_confident_hit


def _is_no_longer_empty(old: Outcome, new: Outcome) -> bool:
    return not new.case.should_match and not old.top and bool(new.top)


LOSSES = (
    Loss("regressed", "regressed", lambda change: change.kind is Kind.REGRESSED),
    Loss("lost_commit", "lost an expected commit", _between(_lost_a_commit)),
    Loss("lost_confidence", "kept no confident expected commit", _between(_lost_confidence)),
    Loss("no_longer_empty", "that should match nothing got a list", _between(_is_no_longer_empty)),
)


class Doubt(NamedTuple):
    """Something other than the matcher that could explain every loss."""

    name: str
    has_evidence: Callable[[Diff, Pairs], bool]
    """It gets both outcomes of each case that was asked alike and whose list differs."""
    next_step: Step | None = None
    """By default, to label the commits that came in, or else to accept the run."""


def _index_may_have_changed(diff: Diff, moved: Pairs) -> bool:
    # A list in quarantine may show a new commit, though it is never held against the matcher.
    grown = (c.pair for c in diff.changes if c.is_comparable and c.pair and _shows_growth(c))
    return _another_index_would_do(diff, moved) and any(_scored_alike(diff, grown))


def _shows_growth(change: Change) -> bool:
    # Where the repeats differ, a commit that came back is no sign of a wider pool.
    new = change.new
    return bool(change.arrivals or (new and new.answer.crowded_out and not new.unstable))


def _a_filter_may_hide_new_commits(diff: Diff, moved: Pairs) -> bool:
    """One can crowd an expected commit out of the pool, and come only into other cases' lists."""
    return bool(diff.new.filters and moved) and _another_index_would_do(diff, moved)


def _another_index_would_do(diff: Diff, moved: Pairs) -> bool:
    is_fixed = diff.new.corpus and diff.new.corpus == diff.old.corpus
    return not is_fixed and all(_scored_alike(diff, moved))


def _scored_alike(diff: Diff, pairs: Iterable[tuple[Outcome, Outcome]]) -> Iterator[bool]:
    """For each, whether the commits that stayed kept their order, and their score to a point."""
    point, ties = one_point(diff.options) + ROUNDING, _can_tie(diff)
    for stayed in starmap(_stayers, pairs):
        yield _kept_confidences(stayed, point) and _kept_order(stayed, ties=ties)


def _ties_fell_differently(diff: Diff, moved: Pairs) -> bool:
    return (
        bool(moved)
        and _can_tie(diff)
        and all(
            [r.confidence for r in old.top] == [r.confidence for r in new.top]
            and _kept_confidences(_stayers(old, new), 0)
            and _kept_order(_stayers(old, new), ties=True)
            and _repeats(new) <= _repeats(old)
            for old, new in moved
        )
    )


def _summaries_were_recorded_again(_diff: Diff, moved: Pairs) -> bool:
    """The service sent the same prompts, and its cassette has other answers to them."""
    digests = ((old.answer.summaries, new.answer.summaries) for old, new in moved)
    return bool(moved) and all(
        old and new and old[0] == new[0] and old[1] != new[1] for old, new in digests
    )


def _corpus_differs(diff: Diff, _moved: Pairs) -> bool:
    """Another corpus has other ids and summaries, and so other scores. So has a live index."""
    old, new = (
        s.corpus or (s.header and s.header.target.url and "live") for s in (diff.old, diff.new)
    )
    return bool(old and new and old != new)


def _loaded_apart(diff: Diff, _moved: Pairs) -> bool:
    """Gemini words the summaries anew for each service that loads a corpus."""
    urls = {side.header.target.url for side in (diff.old, diff.new) if side.header and side.corpus}
    return len(urls) > 1


DOUBTS = (
    Doubt("the cassette has other summaries", _summaries_were_recorded_again),
    Doubt("the index may have changed", _index_may_have_changed),
    Doubt("ties fell differently", _ties_fell_differently),
    Doubt("the two sides did not search one corpus", _corpus_differs),
    Doubt("each service has its own summaries of the corpus", _loaded_apart),
    Doubt(
        "a list outside the filter may show that the index changed",
        _a_filter_may_hide_new_commits,
        Step("Run every case"),
    ),
)
CASE_CHANGED = "the case changed"


class _Stayer(NamedTuple):
    old_rank: int
    old: float | None
    new: float | None


def _stayers(old: Outcome, new: Outcome) -> list[_Stayer]:
    """The commits that are in both lists, in their new order."""
    before, after = _first_places(old.top), _first_places(new.top)
    return [
        _Stayer(rank, was.confidence, commit.confidence)
        for _, commit in after
        for rank, was in before
        if same_commit(was.commit_hash, commit.commit_hash)
    ]


def _first_places(listed: Sequence[Recommendation]) -> list[tuple[int, Recommendation]]:
    places: dict[str, tuple[int, Recommendation]] = {}
    for rank, commit in enumerate(listed):
        if commit.commit_hash:
            places.setdefault(commit.commit_hash, (rank, commit))
    return list(places.values())


def _repeats(outcome: Outcome) -> int:
    """How many places hold no commit of their own."""
    return len(outcome.top) - len(_first_places(outcome.top))


def _kept_confidences(stayed: Sequence[_Stayer], tolerance: float) -> bool:
    return all(
        old is new if old is None or new is None else abs(new - old) <= tolerance
        for _, old, new in stayed
    )


def _kept_order(stayed: Sequence[_Stayer], *, ties: bool) -> bool:
    return all(
        ties and a.old is not None and (a.old == b.old or a.new == b.new)
        for a, b in combinations(stayed, 2)
        if a.old_rank > b.old_rank
    )


def _can_tie(diff: Diff) -> bool:
    """A matcher with one constant confidence, or none, says all that it means by its order."""
    top_k = diff.options["top_k"]
    listed = (r for answer in diff.old.every_answer() for r in answer.recommendations[:top_k])
    confidences = (r.confidence for r in listed if r.confidence is not None)
    first = next(confidences, None)
    return any(confidence != first for confidence in confidences)


def losses(diff: Diff) -> Iterator[Finding]:
    """The cases that changed are set apart: they are no evidence for or against the matcher."""
    differing = [c for c in diff.changes if c.kind is not Kind.SAME and c.case.is_gated]
    yield from _of_unchanged_cases(diff, [change for change in differing if change.is_comparable])

    changed = {c.case.case_id: c for c in differing if not (c.is_comparable or c.outdated)}
    further = (_of_a_drop(drop, diff) for drop in diff.drops if drop not in diff.drift.drops)
    found = [f.in_doubt(CASE_CHANGED) for f in (*_of_cases([*changed.values()]), *further)]
    named = [case_id for finding in found for case_id in finding.case_ids if case_id in changed]
    if outdated := [c.case.case_id for c in diff.changes if c.outdated and c.case.is_gated]:
        sentence = (
            f"{counted(len(outdated), 'case')} cannot be judged, since today's labels do not "
            f"fit what passed in {diff.old.name}"
        )
        found.append(Finding("outdated", Verdict.UNDECIDED, sentence, FIX_IT, outdated))
    step = Step(
        "If the new answers will do, take them", "accept", [*dict.fromkeys(named), *outdated]
    )
    yield from (finding._replace(next_step=step) for finding in found)


def _of_unchanged_cases(diff: Diff, differing: Sequence[Change]) -> list[Finding]:
    found = [*_of_cases(differing), *(_of_a_drop(drop, diff) for drop in diff.drift.drops)]
    moved = [pair for change in differing if (pair := change.pair)]
    doubt = next((d for d in DOUBTS if found and d.has_evidence(diff, moved)), None)
    if doubt is None:
        return found
    step = Step("If the matcher is unchanged, take this run", "accept")
    if at_issue := len(commits_at_issue(diff, found)):
        step = Step(f"Label the {counted(at_issue, 'commit')} that came in", "cases review")
    return [f.in_doubt(doubt.name)._replace(next_step=doubt.next_step or step) for f in found]


def _of_cases(changes: Sequence[Change]) -> Iterator[Finding]:
    for loss in LOSSES:
        if ids := [change.case.case_id for change in changes if loss.befell(change)]:
            sentence = f"{counted(len(ids), 'case')} {loss.sentence}"
            yield Finding(loss.kind, Verdict.FAIL, sentence, FIX_IT, ids)


def _of_a_drop(drop: Move, diff: Diff) -> Finding:
    share = f" by {abs(drop.new - drop.old) / drop.old:.1%}" if drop.old else ""
    scope = "" if drop.cases == len(diff.pairs) else f" on {counted(drop.cases, 'case')}"
    sentence = (
        f"{drop.metric.name(diff.options['top_k'])} {'dropped' if drop.new < drop.old else 'rose'}"
        f"{share}, {drop.from_to}{scope} (the limit is {drop.allowed * 100:g}%)"
    )
    return Finding("dropped", Verdict.FAIL, sentence, FIX_IT, drop.losers)


def commits_at_issue(diff: Diff, findings: Sequence[Finding]) -> set[tuple[str, str]]:
    """Each unlabelled commit that came into a list that `findings` are about, after its case id."""
    named = {case_id for finding in findings for case_id in finding.case_ids}
    return {
        (change.case.case_id, commit)
        for change in diff.changes
        if change.case.case_id in named and change.is_comparable
        for commit in change.arrivals
        if change.case.role_of(commit) is UNLABELLED
    }
