"""Where the expected commits came back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from matchrun.answers import Recommendation
from matchrun.cases.case import Case
from matchrun.plumbing.hashes import MIN_HASH_DIGITS, same_commit
from matchrun.plumbing.text import normalise
from matchrun.scoring.options import Options
from matchrun.scoring.outcomes import ROUNDING
from matchrun.store.recording import Recording

_normalised = lru_cache(maxsize=65_536)(normalise)


class Source(StrEnum):
    RUN = "run"
    """The one that is explained."""
    OTHER_RUN = "other_run"
    PROBE = "probe"
    """A missed case, asked again alone."""
    OWN_MESSAGE = "own_message"
    """A commit's message, asked as if it were a decision."""


@dataclass(frozen=True, slots=True)
class Listing:
    """One answered question."""

    source: Source
    case: Case
    repository_ids: Sequence[int]
    commits: Sequence[Recommendation]
    run: str | None = None
    """The name of the run that stored it."""

    def searched_within(self, repository_ids: Sequence[int]) -> bool:
        """A list does not say which of its repositories a commit came from."""
        return all(searched in repository_ids for searched in self.repository_ids)

    def answers(self, case: Case, repository_ids: Sequence[int]) -> bool:
        """Whether its question is the one that `case` puts to those repositories."""
        return (
            normalised_title(self.case) == normalised_title(case)  # Far quicker, and mostly false.
            and self.case.asks_the_same_as(case)
            and [*self.repository_ids] == [*repository_ids]
        )

    def extends(self, shorter: Iterable[Recommendation], options: Options) -> bool:
        """Whether it has each of those commits at the same confidence, as one scorer would."""
        return all(
            any(
                same_commit(old.commit_hash, new.commit_hash)
                and abs((old.confidence or 0) - (new.confidence or 0)) <= options.point + ROUNDING
                for new in self.commits
            )
            for old in shorter
        )


@dataclass(frozen=True, slots=True)
class Sighting:
    """A commit's place in one list."""

    listing: Listing
    rank: int

    @property
    def commit(self) -> Recommendation:
        return self.listing.commits[self.rank - 1]


class Sightings:
    """The places of the expected commits of `cases` in `listings`."""

    def __init__(self, cases: Iterable[Case], listings: Iterable[Listing]) -> None:
        wanted = {h[:MIN_HASH_DIGITS] for case in cases for h in case.expected_commit_hashes}
        self._by_prefix: dict[str, list[Sighting]] = defaultdict(list)
        for listing in listings:
            for rank, commit in enumerate(listing.commits, start=1):
                if (prefix := commit.commit_hash[:MIN_HASH_DIGITS]) in wanted:
                    self._by_prefix[prefix].append(Sighting(listing, rank))

    def of_commit(self, commit: str) -> list[Sighting]:
        near = self._by_prefix.get(commit[:MIN_HASH_DIGITS], ())
        return [sighting for sighting in near if same_commit(sighting.commit.commit_hash, commit)]

    def of_case(self, case: Case, repository_ids: Sequence[int]) -> list[Sighting]:
        """Those that show one of its commits to be in those repositories, the best rank first."""
        found = (s for commit in case.expected_commit_hashes for s in self.of_commit(commit))
        within = (s for s in found if s.listing.searched_within(repository_ids))
        return sorted(within, key=lambda sighting: sighting.rank)


def normalised_title(case: Case) -> str:
    return _normalised(case.application_title)


def repositories_of(case: Case, run: Recording) -> Sequence[int]:
    return case.repository_ids or run.repository_ids


def listings_of(run: Recording, source: Source) -> Iterator[Listing]:
    """Of every repeat, and of drafts too. An error is no evidence."""
    name = run.name
    for case in run.cases:
        for answer in run.answers[case.case_id]:
            if answer.error is None:
                ids = repositories_of(case, run)
                yield Listing(source, case, ids, answer.recommendations, name)
