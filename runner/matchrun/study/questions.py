"""The observations as arrays, and what calling the helper on some of them costs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchrun.plumbing.text import normalise
from matchrun.study.observations import NoMatchCase, Observation, Question, group_key

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
FeatureColumns = Mapping[str, Floats]


class Cost(NamedTuple):
    calls: int
    pages: int
    emitted: int
    """The candidates on the pages that were read."""
    recall_at_1: float
    recall_at_10: float


@dataclass(frozen=True)
class Rows:
    groups: NDArray[np.str_]
    meetings: Integers
    """Each row's meeting, as the place of its first row."""
    features: FeatureColumns

    def __len__(self) -> int:
        return len(self.groups)


@dataclass(frozen=True)
class NoMatchCases(Rows):
    baseline_false_positives: Mask
    helper_false_positives: Mask


@dataclass(frozen=True)
class Questions(Rows):
    """Wherever `calls` is taken, it marks those for which the helper is called."""

    candidates: Integers
    baseline_ranks: Integers
    helper_ranks: Integers
    page_size: int

    @cached_property
    def group_names(self) -> list[str]:
        return sorted(set(self.groups.tolist()))

    def in_groups(self, *names: str) -> "Questions":
        chosen = np.isin(self.groups, names)
        return Questions(
            self.groups[chosen],
            self.meetings[chosen],
            {name: values[chosen] for name, values in self.features.items()},
            self.candidates[chosen],
            self.baseline_ranks[chosen],
            self.helper_ranks[chosen],
            self.page_size,
        )

    @cached_property
    def saved(self) -> Integers:
        """The pages that the helper saves on each. Negative where it costs pages."""
        return self._pages(calls=False) - self._pages(calls=True)

    def found_within(self, cutoff: int, calls: Mask | bool) -> Mask:
        # A miss has the rank after the last candidate, which may be within the cutoff.
        found: Mask = self._ranks(calls) <= np.minimum(cutoff, self.candidates)
        return found

    def cost(self, calls: Mask | bool) -> Cost:
        pages = self._pages(calls)
        return Cost(
            int(np.broadcast_to(calls, len(self)).sum()),
            int(pages.sum()),
            int(np.minimum(self.candidates, pages * self.page_size).sum()),
            float(self.found_within(1, calls).mean()),
            float(self.found_within(10, calls).mean()),
        )

    def _ranks(self, calls: Mask | bool) -> Integers:
        return np.where(calls, self.helper_ranks, self.baseline_ranks)

    def _pages(self, calls: Mask | bool) -> Integers:
        return -(-self._ranks(calls) // self.page_size)


def as_arrays(
    observations: Sequence[Observation], page_size: int
) -> tuple[Questions, NoMatchCases]:
    """Rows with the same features, as columns. A group gets one name, however it was typed."""
    usual = _usual_spellings(row.group for row in observations)

    def shared(rows: Sequence[Observation]) -> tuple[NDArray[np.str_], Integers, FeatureColumns]:
        groups = np.array([usual[group_key(row.group)] for row in rows], str)
        names = observations[0].features
        features = {name: np.array([row.features[name] for row in rows], float) for name in names}
        return groups, _meetings(rows), features

    asked = [row for row in observations if isinstance(row, Question)]
    no_match = [row for row in observations if isinstance(row, NoMatchCase)]
    return (
        Questions(
            *shared(asked),
            np.array([row.candidates for row in asked]),
            np.array([row.baseline_rank for row in asked]),
            np.array([row.helper_rank for row in asked]),
            page_size,
        ),
        NoMatchCases(
            *shared(no_match),
            np.array([row.baseline_false_positive for row in no_match], bool),
            np.array([row.helper_false_positive for row in no_match], bool),
        ),
    )


def _meetings(rows: Sequence[Observation]) -> Integers:
    first: dict[str | int, int] = {}
    keys = (group_key(row.meeting_group) or place for place, row in enumerate(rows))
    return np.array([first.setdefault(key, place) for place, key in enumerate(keys)], np.int64)


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    # Folds follow the order of the names, which one stray capital must not change.
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in Counter(names).items():
        spellings[group_key(name)][normalise(name)] += count
    return {
        key: max(sorted(uses, reverse=True), key=uses.__getitem__)
        for key, uses in spellings.items()
    }
