"""What a case's labels make of a ranked list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from matchrun.answers import Recommendation
from matchrun.cases.case import ACCEPTED, EXPECTED, REPEATED, UNLABELLED, Case, Role
from matchrun.plumbing.hashes import MIN_HASH_DIGITS, CommitSet, same_commit

RIGHT = (EXPECTED, ACCEPTED)


@dataclass(frozen=True, eq=False)
class Grade:
    """A judged list without its commits. It is all that a metric sees.

    Most cases of a large set share a few grades, so each figure is worked out only a few times.
    """

    roles: tuple[Role, ...]
    confident: tuple[bool, ...]
    possible_hits: int
    """How many expected commits a perfect list of K holds. It is 0 for a no-match case."""
    should_match: bool
    strict: bool
    """Whether a confident false positive fails a match case."""
    answered: bool = True
    newcomers: int = 0
    """How many of its unlabelled commits precision leaves out."""

    @cached_property
    def passed(self) -> bool:
        if not self.answered:
            return False
        if not self.should_match:
            return not any(self.confident)
        return self.rank is not None and not (self.strict and self.confident_false_positives)

    @cached_property
    def hits(self) -> list[int]:
        """The ranks of the expected commits."""
        return self.ranks_of(EXPECTED)

    @cached_property
    def rank(self) -> int | None:
        """Of the first expected commit, from 1."""
        return next(iter(self.hits), None)

    @property
    def reciprocal_rank(self) -> float:
        return 1 / self.rank if self.rank else 0.0

    @cached_property
    def false_positives(self) -> list[int]:
        """Their ranks."""
        return [rank for rank, role in enumerate(self.roles, start=1) if role not in RIGHT]

    @cached_property
    def confident_false_positives(self) -> list[int]:
        return [rank for rank in self.false_positives if self.confident[rank - 1]]

    @cached_property
    def badness(self) -> tuple[object, ...]:
        """Orders the repeats of one case: the greatest is the worst."""
        wrong = len(self.confident_false_positives), len(self.false_positives)
        misses = [role is not EXPECTED for role in self.roles]
        return not self.answered, not self.passed, -self.reciprocal_rank, wrong, misses, self.roles

    def ranks_of(self, wanted: Role) -> list[int]:
        return [rank for rank, role in enumerate(self.roles, start=1) if role is wanted]


shared_grade = lru_cache(maxsize=16_384)(Grade)


def roles_in(listed: Sequence[Recommendation], case: Case) -> tuple[Role, ...]:
    """A right commit is right only once: its second appearance is `REPEATED`."""
    labels = "".join(case.labels)
    roles = [UNLABELLED] * len(listed)
    seen: list[str] = []
    for index, recommendation in enumerate(listed):
        commit = recommendation.commit_hash
        # Most commits have no label, which one search of a string shows.
        if commit[:MIN_HASH_DIGITS] in labels:
            role = roles[index] = case.role_of(commit)
            if role in RIGHT:
                if seen and any(same_commit(commit, earlier) for earlier in seen):
                    roles[index] = REPEATED
                seen.append(commit)
    return tuple(roles)


def possible_hits(case: Case, top_k: int) -> int:
    expected = case.expected_commit_hashes
    return len(expected) if len(expected) < 2 else min(len(CommitSet(expected)), top_k)
