"""Where the expected commits came back, in the lists that say something about one run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import takewhile

from matchrun.answers import Recommendation
from matchrun.cases.case import Case
from matchrun.options import Scoring, one_point
from matchrun.plumbing.hashes import MIN_HASH_DIGITS, same_commit
from matchrun.plumbing.text import normalise
from matchrun.runs import Header, Run
from matchrun.scoring.outcomes import ROUNDING, Outcome

NEARBY = timedelta(days=1)
"""An index changes, so a run further off than this shows only when a commit last came back."""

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

    @property
    def title(self) -> str:
        return _normalised(self.case.application_title)

    def answers(self, case: Case, repository_ids: Sequence[int]) -> bool:
        """Whether its question is the one that `case` puts to those repositories."""
        return (
            self.title == _normalised(case.application_title)  # Far quicker, and mostly false.
            and self.case.asks_the_same_as(case)
            and [*self.repository_ids] == [*repository_ids]
        )

    def extends(self, shorter: Iterable[Recommendation], options: Scoring) -> bool:
        """Whether it has each of those commits at the same confidence, as one scorer would."""
        return all(
            any(
                same_commit(old.commit_hash, new.commit_hash)
                and abs((old.confidence or 0) - (new.confidence or 0))
                <= one_point(options) + ROUNDING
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
    """The places in `listings` of the commits that `cases` of the explained `run` expect."""

    def __init__(self, run: Run, cases: Iterable[Case], listings: Iterable[Listing]) -> None:
        wanted = {h[:MIN_HASH_DIGITS] for case in cases for h in case.expected_commit_hashes}
        self._run, self._by_prefix = run, defaultdict[str, list[Sighting]](list)
        for listing in listings:
            for rank, commit in enumerate(listing.commits, start=1):
                if (prefix := commit.commit_hash[:MIN_HASH_DIGITS]) in wanted:
                    self._by_prefix[prefix].append(Sighting(listing, rank))

    def of_commit(self, commit: str) -> list[Sighting]:
        near = self._by_prefix.get(commit[:MIN_HASH_DIGITS], ())
        return [sighting for sighting in near if same_commit(sighting.commit.commit_hash, commit)]

    def of_case(self, case: Case) -> list[Sighting]:
        """Those that show one of its commits to be in its repositories, the best rank first."""
        found = (s for commit in case.expected_commit_hashes for s in self.of_commit(commit))
        # A list does not say which of its repositories a commit came from.
        own = set(self._run.repositories_of(case))
        within = (s for s in found if own.issuperset(s.listing.repository_ids))
        return sorted(within, key=lambda sighting: sighting.rank)


def listings_of(run: Run, source: Source) -> Iterator[Listing]:
    """Of every repeat, and of drafts too. An error is no evidence."""
    for case in run.cases:
        ids = run.repositories_of(case)
        for answer in run.answers[case.case_id]:
            if answer.error is None:
                yield Listing(source, case, ids, answer.recommendations, run.name)


class Evidence:
    """What `run` and other stored runs show of the expected commits of `cases`.

    `earlier` and `later` are the target's runs, the nearest first. They are read once.
    """

    def __init__(
        self,
        run: Run,
        options: Scoring,
        cases: Sequence[Case],
        earlier: Iterable[Run] = (),
        later: Iterable[Run] = (),
    ) -> None:
        self.run, self.options, self._cases = run, options, cases
        self.subjects: dict[str, str] = {}
        """Of the expected commits, as far as they are known."""
        self._other_versions: set[str] = set()
        self._own_listings = list(listings_of(run, Source.RUN))
        self.in_the_run = self._sightings(self._own_listings)
        self._earlier, self._later = (list(self._of_this_service(r)) for r in (earlier, later))

    def nearby(self, case: Case) -> Iterator[Sighting]:
        """From the runs within a day, up to the first that the explained run contradicts.

        If a commit came back then for a question that does not get it now, the index may have
        lost or gained it in between.
        """
        for others in (self._earlier, self._later):
            lists = (s.of_case(case) for s, near in others if near)
            for sightings in takewhile(lambda s: not any(map(self._is_contradicted, s)), lists):
                yield from sightings

    def in_a_longer_list(self, outcome: Outcome) -> Sighting | None:
        """Its commit's place when a nearby run of the same version asked the same question."""
        case, ids = outcome.case, self.run.repositories_of(outcome.case)

        def is_longer(sighting: Sighting) -> bool:
            listing = sighting.listing
            return (
                listing.answers(case, ids)
                and listing.extends(outcome.top, self.options)
                and listing.run not in self._other_versions
            )

        # There is seldom any, and looking for contradictions is the slow part.
        others = (sightings for sightings, near in (*self._earlier, *self._later) if near)
        if not any(any(map(is_longer, sightings.of_case(case))) for sightings in others):
            return None
        return next(filter(is_longer, self.nearby(case)), None)

    def last_came_back(self, case: Case) -> Sighting | None:
        """In the newest earlier run that got it for this question, or else for any."""
        ids = self.run.repositories_of(case)
        found = [s for sightings, _ in self._earlier for s in sightings.of_case(case)]
        return next((s for s in found if s.listing.answers(case, ids)), found[0] if found else None)

    def would_have_shown(self, sighting: Sighting) -> bool:
        """Whether neither K nor a floor in the service could have kept it out of the run."""
        floor = min(self.lowest_confidence, self.options["confidence_threshold"])
        return sighting.rank <= self.options["top_k"] and sighting.commit.is_confident(floor)

    def learn_subjects(self, run: Run) -> None:
        """A commit's subject is the same on any service and at any time."""
        self._sightings(listings_of(run, Source.OTHER_RUN))

    @cached_property
    def lowest_confidence(self) -> float:
        commits = (c for listing in self._own_listings for c in listing.commits)
        return min((c.confidence for c in commits if c.confidence is not None), default=100)

    @cached_property
    def _own_by_title(self) -> dict[str, list[Listing]]:
        listings = defaultdict(list)
        for listing in self._own_listings:
            listings[listing.title].append(listing)
        return listings

    def _is_contradicted(self, sighting: Sighting) -> bool:
        then, commit = sighting.listing, sighting.commit.commit_hash
        return self.would_have_shown(sighting) and any(
            not any(same_commit(commit, listed.commit_hash) for listed in now.commits)
            and then.answers(now.case, now.repository_ids)
            for now in self._own_by_title.get(then.title, ())
        )

    def _of_this_service(self, runs: Iterable[Run]) -> Iterator[tuple[Sightings, bool]]:
        """Each one's sightings, and whether it is nearby."""
        for other in runs:
            sightings = self._sightings(listings_of(other, Source.OTHER_RUN))
            if any(other.meta.get(key, value) != value for key, value in self.run.meta.items()):
                self._other_versions.add(other.name)
            ours, theirs = self.run.header, other.header
            if ours and theirs and _service(ours) == _service(theirs):
                yield sightings, abs(ours.started_at - theirs.started_at) <= NEARBY

    def _sightings(self, listings: Iterable[Listing]) -> Sightings:
        sightings = Sightings(self.run, self._cases, listings)
        for commit in (h for case in self._cases for h in case.expected_commit_hashes):
            subjects = (sighting.commit.subject for sighting in sightings.of_commit(commit))
            if commit not in self.subjects and (subject := next(filter(None, subjects), None)):
                self.subjects[commit] = subject
        return sightings


def _service(header: Header) -> tuple[object, ...]:
    """A header or a query may route one URL to several deployments."""
    target, options = header.target, header.options
    return target.description, options["headers_digest"], options["corpus"]
