"""What held in every accepted answer and does not now. No metric excuses it.

Each rule is learned from the old side's own answers, so a matcher that never kept it is not held
to it. Where those are so few that luck could explain a break, the break is in doubt.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from typing import NamedTuple

from matchrun.answers import Answer, Fields, Recommendation, Shape
from matchrun.cases.case import Case
from matchrun.gate.verdict import Finding, Step, Verdict
from matchrun.plumbing.text import counted
from matchrun.runs import Run
from matchrun.scoring.changes import Change
from matchrun.scoring.diff import Diff
from matchrun.scoring.outcomes import judge_repeats
from matchrun.scoring.statistics import wilson_interval

ENOUGH_ANSWERS = 20
"""What a matcher does in one answer of seven shows in 20 answers, 19 times out of 20."""
LUCK = 0.05
MOST_CRASHES = 0.1

BY_LUCK = "the rule may have held by luck"

_WHOLE_HASH_DIGITS = {40, 64}
_FIX_IT = Step("Fix it, or accept it if it is meant", "accept")


def is_no_luck(held: int, broken: int, asked: int) -> bool:
    """Whether `held` answers make a rule, now that `broken` of `asked` answers break it.

    Fewer than enough will do where the break is so wide that chance would hardly have put all of
    it on the new side, by Fisher's exact test.
    """
    if not broken or held >= ENOUGH_ANSWERS:
        return bool(broken)
    return comb(held + asked - broken, held) / comb(held + asked, held) < LUCK


class Sample(NamedTuple):
    """One case's answer, with what it takes to judge its form."""

    case: Case
    answer: Answer
    top: tuple[Recommendation, ...]
    run: Run
    threshold: float | None
    """None where the old side did not ask this very question."""
    change: Change | None = None
    """Only a new answer has one."""

    @property
    def has_old_commits(self) -> bool:
        """Whether it answers the old question with no other commits than the old side did."""
        change = self.change
        return bool(change and change.is_comparable and change.pair and not change.arrivals)


def broken_answers(
    diff: Diff, counts: Callable[[Case], bool] = lambda case: case.is_gated
) -> Iterator[Finding]:
    top_k, threshold = diff.options["top_k"], diff.options["confidence_threshold"]
    new = [
        Sample(c.case, c.new.answer, c.new.top, diff.new, threshold if c.is_comparable else None, c)
        for c in diff.changes
        if c.new and c.new.error is None and counts(c.case)
    ]
    today = {c.old_case.case_id: c.case for c in diff.changes if c.old_case}
    old = [
        Sample(case, answer, answer.recommendations[:top_k], diff.old, threshold)
        for case in diff.old.cases
        if counts(today.get(case.case_id, case)) and (answers := diff.old.answers[case.case_id])
        for answer in [answers[0] if len(answers) == 1 else _worst(case, answers, diff)]
        if answer.error is None
    ]
    for rule in RULES:
        yield from rule(old, new)


def _worst(case: Case, answers: Sequence[Answer], diff: Diff) -> Answer:
    return judge_repeats(case, answers, diff.options).answer


def _broken(
    kind: str, sentence: str, broken: Sequence[Sample], *, is_sure: bool
) -> Iterator[Finding]:
    """A rule that may be luck says nothing of other commits, but the same ones should keep it."""
    finding = Finding(kind, Verdict.FAIL, sentence, _FIX_IT, [s.case.case_id for s in broken])
    if is_sure:
        yield finding
    elif any(sample.has_old_commits for sample in broken):
        yield finding.in_doubt(BY_LUCK)


@dataclass(frozen=True)
class ListRule:
    """Something that is true of every list that is not empty."""

    breach: str
    is_kept: Callable[[Sample], bool | None]
    """None for a list that cannot show it."""
    is_scored: bool = False
    """Whether the losses see the harm of a break, so that an unsure one is left to them."""

    def __call__(self, old: Sequence[Sample], new: Sequence[Sample]) -> Iterator[Finding]:
        if broken := [sample for sample in new if sample.top and self.is_kept(sample) is False]:
            before, now = (Counter(self.is_kept(s) for s in side if s.top) for side in (old, new))
            is_sure = is_no_luck(before[True], now[False], now[False] + now[True])
            if before[True] and not before[False] and (is_sure or not self.is_scored):
                sentence = f"{counted(len(broken), 'case')} got {self.breach}"
                yield from _broken("broken_list", sentence, broken, is_sure=is_sure)


def _has_whole_hashes(sample: Sample) -> bool:
    return {len(commit.commit_hash) for commit in sample.top} <= _WHOLE_HASH_DIGITS


def _has_each_commit_once(sample: Sample) -> bool:
    hashes = [commit.commit_hash for commit in sample.top if commit.commit_hash]
    return len(set(hashes)) == len(hashes)


def _confidences(sample: Sample) -> list[float]:
    return [commit.confidence for commit in sample.top if commit.confidence is not None]


def _is_sorted(sample: Sample) -> bool | None:
    listed = _confidences(sample)
    return listed == sorted(listed, reverse=True) if len(set(listed)) > 1 else None


def _is_confident(sample: Sample) -> bool | None:
    """A matcher without a floor is confident on easy questions, so another one shows nothing."""
    listed = _confidences(sample)
    return min(listed) >= sample.threshold if listed and sample.threshold is not None else None


def _is_from_an_asked_repository(sample: Sample) -> bool | None:
    shape, asked = sample.answer.shape, sample.run.repositories_of(sample.case)
    if shape is None or not asked:
        return None
    return "repository_id: number" in shape.in_every and shape.repository_ids.issubset(asked)


@dataclass(frozen=True)
class FieldRule:
    """A field that was always filled is still filled somewhere, and has the same type."""

    holder: str
    fields: Callable[[Sample, Shape], tuple[Fields, Fields] | None]
    """Those filled everywhere in an answer, and anywhere. None for one that cannot show it."""

    def __call__(self, old: Sequence[Sample], new: Sequence[Sample]) -> Iterator[Finding]:
        before, now = self._grouped(old), self._grouped(new)
        if not (before and now):
            return
        held, asked = (sum(map(len, side.values())) for side in (before, now))
        for field in sorted(frozenset.intersection(*(every for every, _ in before))):
            name, _, kind = field.rpartition(": ")
            others = {f for _, some in now for f in some if f.rpartition(": ")[0] == name}
            if retyped := others - {field}:
                broken = [s for (_, some), group in now.items() if some & retyped for s in group]
                trouble = f"was of type {kind}, and is now {min(retyped).rpartition(': ')[2]}"
            else:
                broken = [] if others else [sample for group in now.values() for sample in group]
                trouble = "was always filled, and now never is"
            sentence = f"{name} of {self.holder} {trouble}"
            is_sure = is_no_luck(held, len(broken), asked)
            yield from _broken("broken_field", sentence, broken, is_sure=is_sure)

    def _grouped(self, samples: Sequence[Sample]) -> dict[tuple[Fields, Fields], list[Sample]]:
        groups = defaultdict(list)
        for sample in samples:
            if (shape := sample.answer.shape) and (fields := self.fields(sample, shape)):
                groups[fields].append(sample)
        return groups


def _of_recommendations(sample: Sample, shape: Shape) -> tuple[Fields, Fields] | None:
    return (shape.in_every, shape.in_some) if sample.top else None


def _of_the_application(_: Sample, shape: Shape) -> tuple[Fields, Fields]:
    return _own_and_echoed(shape.application)[0], shape.application


def _of_the_echo(sample: Sample, shape: Shape) -> tuple[Fields, Fields] | None:
    """The service echoes the id, so a case without one gets none back."""
    was_sent = sample.case.application_id is not None
    return (_own_and_echoed(shape.application)[1], shape.application) if was_sent else None


@lru_cache(maxsize=256)
def _own_and_echoed(fields: Fields) -> tuple[Fields, Fields]:
    echoed = frozenset(field for field in fields if field.startswith("application_id: "))
    return fields - echoed, echoed


def _service_is_stable(old: Sequence[Sample], new: Sequence[Sample]) -> Iterator[Finding]:
    known = [sample for sample in old if sample.answer.shape]  # An older baseline has no crashes.
    before, now = _crashes(known), _crashes(new)
    if not (now and before < MOST_CRASHES * len(known) and now >= MOST_CRASHES * len(new)):
        return
    # A service that crashed before may be over a tenth on one night and under it on the next.
    if any(sample.answer.crash for sample in known):
        is_sure = wilson_interval(before, len(known))[1] < wilson_interval(now, len(new))[0]
    else:
        is_sure = is_no_luck(len(known), now, len(new))
    hit = [sample.case.case_id for sample in new if sample.answer.crash]
    sentence = f"the service's own HTTP 500 hit {len(hit):,} of {counted(len(new), 'case')}"
    finding = Finding("unstable_service", Verdict.FAIL, sentence, _FIX_IT, hit)
    yield finding if is_sure else finding.in_doubt(BY_LUCK)


def _crashes(samples: Sequence[Sample]) -> int:
    """The longest spell may be an outage, so it counts only as much as the next longest."""
    spells = Counter(sample.answer.crash for sample in samples if sample.answer.crash)
    longest, second, *_ = *sorted(spells.values(), reverse=True), 0, 0
    return spells.total() - longest + second


RULES: tuple[Callable[[Sequence[Sample], Sequence[Sample]], Iterator[Finding]], ...] = (
    FieldRule("the recommendations", _of_recommendations),
    FieldRule("the application", _of_the_application),
    FieldRule("the application", _of_the_echo),
    ListRule("a commit_hash that is not whole", _has_whole_hashes),
    ListRule("one commit twice", _has_each_commit_once, is_scored=True),
    ListRule("a list that is not sorted by confidence", _is_sorted, is_scored=True),
    ListRule("a confidence under the threshold", _is_confident, is_scored=True),
    ListRule("a repository_id that was not asked for", _is_from_an_asked_repository),
    _service_is_stable,
)
