"""What was seen of each question with and without the helper: as rows, and as arrays."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchrun.plumbing.text import normalise

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
FeatureColumns = Mapping[str, Floats]


class Question(NamedTuple):
    """A question that has an answer. A miss has the rank after the last candidate."""

    group: str
    question: str
    candidates: int
    baseline_rank: int
    helper_rank: int
    features: Mapping[str, float]
    meeting_group: str = ""
    """Rows that share one are one unit in every test and interval."""


class NoMatchCase(NamedTuple):
    """A question that has no answer, so that any confident one is a false positive."""

    group: str
    """May be empty, since no head is trained on these."""
    question: str
    baseline_false_positive: bool
    helper_false_positive: bool
    features: Mapping[str, float]
    meeting_group: str = ""


Observation = Question | NoMatchCase


@dataclass(frozen=True)
class Questions:
    groups: NDArray[np.str_]
    meetings: Integers
    candidates: Integers
    baseline_ranks: Integers
    helper_ranks: Integers
    features: FeatureColumns

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def group_names(self) -> list[str]:
        return sorted(set(self.groups.tolist()))

    def where(self, chosen: Mask) -> "Questions":
        return Questions(
            self.groups[chosen],
            self.meetings[chosen],
            self.candidates[chosen],
            self.baseline_ranks[chosen],
            self.helper_ranks[chosen],
            {name: values[chosen] for name, values in self.features.items()},
        )


@dataclass(frozen=True)
class NoMatchCases:
    groups: NDArray[np.str_]
    meetings: Integers
    baseline_false_positives: Mask
    helper_false_positives: Mask
    features: FeatureColumns

    def __len__(self) -> int:
        return len(self.groups)


def as_arrays(observations: Sequence[Observation]) -> tuple[Questions, NoMatchCases]:
    """Rows with the same features, as columns. A group gets one name, however it was typed."""
    group_names = _usual_spellings(row.group for row in observations)

    def groups(rows: Sequence[Observation]) -> NDArray[np.str_]:
        return np.array([group_names[group_key(row.group)] for row in rows], dtype=str)

    def features(rows: Sequence[Observation]) -> FeatureColumns:
        names = observations[0].features
        return {name: np.array([row.features[name] for row in rows], float) for name in names}

    asked = [row for row in observations if isinstance(row, Question)]
    no_match = [row for row in observations if isinstance(row, NoMatchCase)]
    return (
        Questions(
            groups(asked),
            _meetings(asked),
            np.array([row.candidates for row in asked]),
            np.array([row.baseline_rank for row in asked]),
            np.array([row.helper_rank for row in asked]),
            features(asked),
        ),
        NoMatchCases(
            groups(no_match),
            _meetings(no_match),
            np.array([row.baseline_false_positive for row in no_match], bool),
            np.array([row.helper_false_positive for row in no_match], bool),
            features(no_match),
        ),
    )


def _meetings(rows: Sequence[Observation]) -> Integers:
    """Each row's meeting, as the place of its first row."""
    first: dict[str | int, int] = {}
    keys = (group_key(row.meeting_group) or place for place, row in enumerate(rows))
    return np.array([first.setdefault(key, place) for place, key in enumerate(keys)], np.int64)


def group_key(name: str) -> str:
    """Equal for names that differ only in letter case, Unicode form or spacing."""
    return normalise(name.casefold())


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    # Folds follow the order of the names, which one stray capital must not change.
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in Counter(names).items():
        spellings[group_key(name)][normalise(name)] += count
    return {
        key: max(sorted(uses, reverse=True), key=uses.__getitem__)
        for key, uses in spellings.items()
    }
