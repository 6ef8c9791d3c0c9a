"""Why one case failed, changed or is at risk, a line for each commit."""

from operator import itemgetter
from typing import NamedTuple

from matchrun.answers import Recommendation
from matchrun.cases.case import EXPECTED, REPEATED
from matchrun.plumbing.text import some_of
from matchrun.reports.content.result import Result
from matchrun.scoring.changes import Change, moved_parts, place_of
from matchrun.scoring.outcomes import Outcome, near_threshold, tied_at_cutoff


class Line(NamedTuple):
    text: str
    subject: str = ""
    """Of the commit that the text is about."""


class _Place(NamedTuple):
    rank: int
    is_confident: bool


def place(rank: int, commit: Recommendation) -> str:
    return f"rank {rank}" + ("" if commit.confidence is None else f" at {commit.confidence:g}")


def explain_failure(outcome: Outcome) -> list[Line]:
    if outcome.case.should_match and outcome.rank is None:
        expected = some_of((h[:7] for h in outcome.case.expected_commit_hashes), 3)
        if not outcome.top:
            return [Line(f"missed {expected}; nothing was recommended")]
        first = _standing(outcome, 1)
        return [Line(f"missed {expected}; {first.text}", first.subject)]
    ranks = outcome.grade.confident_false_positives or range(1, len(outcome.top) + 1)
    return [_standing(outcome, rank) for rank in ranks]


def _standing(outcome: Outcome, rank: int) -> Line:
    commit, role = outcome.top[rank - 1], outcome.roles[rank - 1]
    return Line(f"{role} {commit.short_hash} is {place(rank, commit)}", commit.subject)


def explain_change(change: Change) -> list[Line]:
    """The commits that came, went or moved. The likeliest reason for a loss comes first."""
    if change.pair is None:
        return explain_failure(change.new) if change.new and change.new.failed else []
    old, new = change.pair
    listed = (*filter(None, (old.hit, new.hit)), *new.top, *old.top)
    lines: dict[str, tuple[int, Line]] = {}
    for commit in {commit.commit_hash: commit for commit in listed}.values():
        before, after = place_of(commit, old), place_of(commit, new)
        was, now = (place(*found) if found else "absent" for found in (before, after))
        if was != now:
            role = change.case.role_of(commit.commit_hash)
            text = f"{role} {commit.short_hash} was {was}, now {now}"
            if before and after and (parts := moved_parts(before[1], after[1])):
                text += f" ({', '.join(f'{name} {a:g} → {b:g}' for name, a, b in parts)})"
            order = _order(role is EXPECTED, _counted(before, old), _counted(after, new))
            subject = (after[1] if after else commit).subject
            lines.setdefault(commit.short_hash, (order, Line(text, subject)))
    repeats = new.grade.ranks_of(REPEATED) if new.roles != old.roles else []
    moved = [line for _, line in sorted(lines.values(), key=itemgetter(0))]
    return [*moved, *(_standing(new, rank) for rank in repeats)]


def _counted(found: tuple[int, Recommendation] | None, outcome: Outcome) -> _Place | None:
    """All that the metrics see of a commit."""
    if found is None or found[0] > len(outcome.top):
        return None
    return _Place(found[0], outcome.grade.confident[found[0] - 1])


def _order(is_expected: bool, was: _Place | None, now: _Place | None) -> int:
    if is_expected and was != now:
        return 0 if now is None else 1
    return 2 if now and (was is None or now.is_confident > was.is_confident) else 3


def explain_risks(outcome: Outcome, result: Result) -> list[Line]:
    lines, options = [], result.options
    if near := near_threshold(outcome, options):
        what = "expected" if outcome.case.should_match else "unwanted"
        margin = (
            f"at {near.confidence:g}, with the threshold at {options['confidence_threshold']:g}"
        )
        lines.append(Line(f"{what} {near.short_hash} is {margin}", near.subject))
    if outcome.case.case_id in result.slipped_to_last_place and (hit := outcome.hit):
        slip = f"has slipped to rank {options['top_k']}, the last that counts"
        lines.append(Line(f"expected {hit.short_hash} {slip}", hit.subject))
    if tied := tied_at_cutoff(outcome, options):
        tie = f"tied at {tied.confidence:g} for place {options['top_k']}, the last that counts"
        lines.append(Line(f"expected {tied.short_hash} is {tie}", tied.subject))
    return lines
