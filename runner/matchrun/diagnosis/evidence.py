"""Which stored lists say something about the service as it was during one run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import takewhile

from matchrun.cases.case import Case
from matchrun.diagnosis.sightings import (
    Listing,
    Sighting,
    Sightings,
    Source,
    listings_of,
    normalised_title,
    repositories_of,
)
from matchrun.plumbing.hashes import same_commit
from matchrun.scoring.options import Options
from matchrun.scoring.outcomes import Outcome
from matchrun.store.recording import Recording
from matchrun.store.schema import Header

NEARBY = timedelta(days=1)
"""An index changes, so a run further off than this shows only when a commit last came back."""


class Evidence:
    """What `run` and other stored runs show of the expected commits of `cases`.

    `earlier` and `later` are the target's runs, the nearest first. They are read once.
    """

    def __init__(
        self,
        run: Recording,
        options: Options,
        cases: Sequence[Case],
        earlier: Iterable[Recording] = (),
        later: Iterable[Recording] = (),
    ) -> None:
        self.run, self.options, self._cases = run, options, cases
        self._subjects: dict[str, str] = {}
        self._other_versions: set[str] = set()
        self._own = self._sightings(run, Source.RUN)
        self._earlier, self._later = (list(self._of_this_service(r)) for r in (earlier, later))

    def in_the_run(self, case: Case) -> list[Sighting]:
        return self._own.of_case(case, repositories_of(case, self.run))

    def nearby(self, case: Case) -> Iterator[Sighting]:
        """From the runs within a day, up to the first that the explained run contradicts.

        If a commit came back then for a question that does not get it now, the index may have
        lost or gained it in between.
        """
        for others in (self._earlier, self._later):
            lists = (s.of_case(case, repositories_of(case, self.run)) for s, near in others if near)
            for sightings in takewhile(lambda s: not any(map(self._is_contradicted, s)), lists):
                yield from sightings

    def in_a_longer_list(self, outcome: Outcome) -> Sighting | None:
        """Its commit's place when a nearby run of the same version asked the same question."""
        case, ids = outcome.case, repositories_of(outcome.case, self.run)

        def is_longer(sighting: Sighting) -> bool:
            listing = sighting.listing
            return (
                listing.answers(case, ids)
                and listing.extends(outcome.top, self.options)
                and listing.run not in self._other_versions
            )

        # There is seldom any, and looking for contradictions is the slow part.
        others = (sightings for sightings, near in (*self._earlier, *self._later) if near)
        if not any(any(map(is_longer, sightings.of_case(case, ids))) for sightings in others):
            return None
        return next(filter(is_longer, self.nearby(case)), None)

    def last_came_back(self, case: Case) -> Sighting | None:
        """In the newest earlier run that got it for this question, or else for any."""
        ids = repositories_of(case, self.run)
        found = [s for sightings, _ in self._earlier for s in sightings.of_case(case, ids)]
        return next((s for s in found if s.listing.answers(case, ids)), found[0] if found else None)

    def would_have_shown(self, sighting: Sighting) -> bool:
        """Whether neither K nor a floor in the service could have kept it out of the run."""
        floor = min(self.lowest_confidence, self.options.confidence_threshold)
        return sighting.rank <= self.options.top_k and sighting.commit.is_confident(floor)

    def subject_of(self, commit: str) -> str | None:
        return self._subjects.get(commit)

    def learn_subjects(self, run: Recording) -> None:
        """A commit's subject is the same on any service and at any time."""
        self._sightings(run, Source.OTHER_RUN)

    @cached_property
    def lowest_confidence(self) -> float:
        commits = (c for listing in self._own_listings for c in listing.commits)
        return min((c.confidence for c in commits if c.confidence is not None), default=100)

    @cached_property
    def _own_listings(self) -> list[Listing]:
        return list(listings_of(self.run, Source.RUN))

    @cached_property
    def _own_by_title(self) -> dict[str, list[Listing]]:
        listings = defaultdict(list)
        for listing in self._own_listings:
            listings[normalised_title(listing.case)].append(listing)
        return listings

    def _is_contradicted(self, sighting: Sighting) -> bool:
        then, commit = sighting.listing, sighting.commit.commit_hash
        return self.would_have_shown(sighting) and any(
            not any(same_commit(commit, listed.commit_hash) for listed in now.commits)
            and then.answers(now.case, now.repository_ids)
            for now in self._own_by_title.get(normalised_title(then.case), ())
        )

    def _of_this_service(self, runs: Iterable[Recording]) -> Iterator[tuple[Sightings, bool]]:
        """Each one's sightings, and whether it is nearby."""
        for other in runs:
            sightings = self._sightings(other, Source.OTHER_RUN)
            if any(other.meta.get(key, value) != value for key, value in self.run.meta.items()):
                self._other_versions.add(other.name)
            ours, theirs = self.run.header, other.header
            if ours and theirs and _service(ours) == _service(theirs):
                yield sightings, abs(ours.started_at - theirs.started_at) <= NEARBY

    def _sightings(self, run: Recording, source: Source) -> Sightings:
        sightings = Sightings(self._cases, listings_of(run, source))
        for commit in (h for case in self._cases for h in case.expected_commit_hashes):
            subjects = (sighting.commit.subject for sighting in sightings.of_commit(commit))
            if commit not in self._subjects and (subject := next(filter(None, subjects), None)):
                self._subjects[commit] = subject
        return sightings


def _service(header: Header) -> tuple[object, ...]:
    """A header or a query may route one URL to several deployments."""
    target = header.target
    return target.url, target.function, target.matcher, header.options.headers_digest
