"""What `explain` found. Its text, its JSON and its exit code derive from it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from matchrun.answers import Recommendation
from matchrun.diagnosis.causes import Cause, Diagnosis
from matchrun.diagnosis.control import Control
from matchrun.diagnosis.probes import Probes
from matchrun.diagnosis.shortfall import Shortfall
from matchrun.diagnosis.sightings import Sighting
from matchrun.plumbing.errors import Exit
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable
from matchrun.reports.report import Report


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation:
    """What `explain` returns. `str(explanation)` is the text for a terminal."""

    report: Report
    """On the whole run."""
    diagnoses: Sequence[Diagnosis]
    """One for each selected case that is not a draft."""
    named: Collection[str]
    """The ids of the cases that were asked for by name."""
    drafts: Sequence[str]
    shortfall: Shortfall
    probes: Probes
    was_probed: bool
    controls: Mapping[str, Control]
    """By case id, where a repository was given."""

    @property
    def cases(self) -> list[Diagnosis]:
        """The failing ones, and any that was named."""
        return [d for d in self.diagnoses if d.cause or d.outcome.case.case_id in self.named]

    @property
    def causes(self) -> dict[str, int]:
        """How many cases have each cause."""
        counts = Counter(diagnosis.cause for diagnosis in self.diagnoses)
        return {cause.value: counts[cause] for cause in Cause}

    @property
    def unanswered(self) -> list[str]:
        """These have no cause: an error says nothing of the matcher's ranking."""
        return [d.outcome.case.case_id for d in self.diagnoses if d.outcome.error is not None]

    @property
    def exit_code(self) -> int:
        """3 if a probe failed or a case outside quarantine has no answer, and else 0."""
        lacks_answers = not set(self.unanswered).isdisjoint(self.report.unanswered)
        return int(Exit.NO_VERDICT if lacks_answers or self.probes.errors else Exit.OK)

    def subject_of(self, commit: str) -> str | None:
        return self.probes.subjects.get(commit)

    def last_came_back(self, diagnosis: Diagnosis) -> Sighting | None:
        outcome = diagnosis.outcome
        return None if outcome.rank else self.probes.evidence.last_came_back(outcome.case)

    def outranked_by(self, diagnosis: Diagnosis) -> Sequence[Recommendation]:
        """What stands above the expected commit, as far as K; without one, the whole answer."""
        if (standing := diagnosis.standing) is None:
            return diagnosis.outcome.top
        return standing.listing.commits[: min(standing.rank - 1, self.report.options.top_k)]

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        answers = self.probes.answers.values()
        probe = {
            "calls": sum(answer.attempts > 0 for answer in answers),
            "errors": [printable(error) for error in self.probes.errors],
            "changed": self.probes.changed,
        }
        return {
            "run": printable(str(self.report.recording.path)),
            **self.report.options.model_dump(),
            "causes": self.causes,
            "shortfall": _shortfall(self.shortfall),
            "unanswered": self.unanswered,
            "drafts": list(self.drafts),
            "probe": probe if self.was_probed else None,
            "cases": [self._case(diagnosis) for diagnosis in self.cases],
        }

    def _case(self, diagnosis: Diagnosis) -> JsonObject:
        from matchrun.reports.explain_reasons import why

        case = diagnosis.outcome.case
        control = self.controls.get(case.case_id)
        return {
            "case_id": case.case_id,
            "application_title": case.application_title,
            "cause": diagnosis.cause and diagnosis.cause.value,
            "why": printable(why(diagnosis, self)),
            "expected": [
                {"commit_hash": commit, "subject": self.subject_of(commit)}
                for commit in case.expected_commit_hashes
            ],
            "standing": _sighting(diagnosis.standing),
            "elsewhere": _sighting(diagnosis.elsewhere),
            "last_came_back": _sighting(self.last_came_back(diagnosis)),
            "meeting_mate": diagnosis.mate and diagnosis.mate.case_id,
            "outranked_by": [
                _commit(commit) | {"label": case.role_of(commit.commit_hash).value}
                for commit in self.outranked_by(diagnosis)
            ],
            "bm25_rank": control.rank if control else None,
        }

    def __str__(self) -> str:
        from matchrun.reports import explain_text

        return explain_text.render(self, colour=False)

    def __repr__(self) -> str:
        return f"<Explanation of {self.report.recording.name}>"


def _shortfall(shortfall: Shortfall) -> JsonObject:
    return {
        "under_threshold": shortfall.under_threshold,
        "past_k": shortfall.past_k,
        "back_in_probe": shortfall.back_in_probe,
        "absent": shortfall.absent,
        "weakest_part": shortfall.weakest.name if shortfall.weakest else None,
        "parts": [part._asdict() for part in shortfall.parts],
    }


def _sighting(sighting: Sighting | None) -> JsonObject | None:
    if sighting is None:
        return None
    listing = sighting.listing
    return {
        "source": listing.source.value,
        "run": listing.run and printable(listing.run),
        "application_title": listing.case.application_title,
        "rank": sighting.rank,
        **_commit(sighting.commit),
    }


def _commit(commit: Recommendation) -> JsonObject:
    return {
        "commit_hash": commit.commit_hash,
        "confidence": commit.confidence,
        "subject": commit.subject,
        "score_breakdown": dict(commit.breakdown),
    }
