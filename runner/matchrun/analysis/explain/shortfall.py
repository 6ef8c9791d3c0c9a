"""Where the expected commits stand that are not confidently in the first K, and what they lack."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from matchrun.analysis.explain.causes import Diagnosis
from matchrun.answers import Recommendation
from matchrun.options import Scoring
from matchrun.plumbing.files import JsonObject
from matchrun.scoring.outcomes import Outcome

_SUBTRACTED = ("penalty",)


class ScorePart(NamedTuple):
    """One named part of the score, over the expected commits that fall short."""

    name: str
    mean: float
    zeros: int
    commits: int
    mean_in_hits: float | None
    """Over the run's confident hits, if any has this part."""

    @property
    def gap(self) -> float:
        """The points that it costs, beside a confident hit."""
        gap = 0.0 if self.mean_in_hits is None else self.mean_in_hits - self.mean
        return -gap if self.name in _SUBTRACTED else gap


@dataclass(frozen=True)
class Shortfall:
    """Each list holds case ids. A hit under the threshold passes, but a floor would lose it."""

    under_threshold: list[str]
    past_k: list[str]
    back_in_probe: list[str]
    """Missed in the run, and confidently in the first K of the probe."""
    absent: list[str]
    """In no list for their own question."""
    deepest_rank: int
    parts: list[ScorePart]
    """The widest gap first."""

    def __len__(self) -> int:
        return sum(map(len, (self.under_threshold, self.past_k, self.back_in_probe, self.absent)))

    @property
    def weakest(self) -> ScorePart | None:
        return self.parts[0] if self.parts and self.parts[0].gap > 0 else None

    @property
    def most_often_zero(self) -> ScorePart | None:
        """Of the parts that are no bonus or penalty, for which 0 is usual."""
        earned = (p for p in self.parts if p.name not in _SUBTRACTED and "bonus" not in p.name)
        return max((part for part in earned if part.zeros), key=lambda p: p.zeros, default=None)

    def to_json(self) -> JsonObject:
        return {
            "under_threshold": self.under_threshold,
            "past_k": self.past_k,
            "back_in_probe": self.back_in_probe,
            "absent": self.absent,
            "weakest_part": self.weakest.name if self.weakest else None,
            "parts": [part._asdict() for part in self.parts],
        }


def shortfall_of(
    diagnoses: Iterable[Diagnosis], every_outcome: Iterable[Outcome], options: Scoring
) -> Shortfall:
    """`every_outcome` gives the confident hits that the score parts are held against."""
    threshold = options["confidence_threshold"]
    under, past, back, absent = list[str](), list[str](), list[str](), list[str]()
    short, deepest = list[Recommendation](), 0
    for diagnosis in diagnoses:
        outcome, standing = diagnosis.outcome, diagnosis.standing
        if outcome.error is not None or not outcome.case.should_match:
            continue
        if standing is None:
            absent.append(outcome.case.case_id)
        elif standing.rank > options["top_k"] or not standing.commit.is_confident(threshold):
            (past if standing.rank > options["top_k"] else under).append(outcome.case.case_id)
            short.append(standing.commit)
            deepest = max(deepest, standing.rank)
        elif outcome.rank is None:
            back.append(outcome.case.case_id)
    hits = [hit for o in every_outcome if (hit := o.hit) and hit.is_confident(threshold)]
    return Shortfall(under, past, back, absent, deepest, _parts(short, hits))


def _parts(short: Sequence[Recommendation], hits: Sequence[Recommendation]) -> list[ScorePart]:
    usual = {name: fmean(values) for name, values in _by_part(hits).items()}
    parts = (
        ScorePart(name, fmean(values), values.count(0), len(values), usual.get(name))
        for name, values in _by_part(short).items()
    )
    return sorted(parts, key=lambda part: -part.gap)


def _by_part(commits: Iterable[Recommendation]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for commit in commits:
        for name, value in commit.breakdown:
            if name != "total":
                values[name].append(value)
    return values
