"""What `explain` found, as JSON and as text: the causes first, then the cases."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from matchrun.analysis.explain.causes import Cause, Diagnosis, is_a_miss
from matchrun.analysis.explain.control import Control
from matchrun.analysis.explain.evidence import Sighting, Source
from matchrun.analysis.explain.probes import DEPTH, Probes
from matchrun.analysis.explain.shortfall import Shortfall
from matchrun.answers import Recommendation
from matchrun.cases.case import Case
from matchrun.cases.selection import Split
from matchrun.plumbing.console import joined, page, styled
from matchrun.plumbing.errors import Exit
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports.content.cases import explain_failure, place
from matchrun.reports.content.overview import empty_lists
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
    split: Split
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
    def drafts(self) -> list[str]:
        return [case.case_id for case in self.split.used if case.draft]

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
        return self.probes.evidence.subjects.get(commit)

    def last_came_back(self, diagnosis: Diagnosis) -> Sighting | None:
        outcome = diagnosis.outcome
        return None if outcome.rank else self.probes.evidence.last_came_back(outcome.case)

    def outranked_by(self, diagnosis: Diagnosis) -> Sequence[Recommendation]:
        """What stands above the expected commit, as far as K; without one, the whole answer."""
        if (standing := diagnosis.standing) is None:
            return diagnosis.outcome.top
        return standing.listing.commits[: min(standing.rank - 1, self.report.options["top_k"])]

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        answers = self.probes.answers.values()
        probe = {
            "calls": sum(answer.attempts > 0 for answer in answers),
            "errors": [printable(error) for error in self.probes.errors],
            "changed": self.probes.changed,
        }
        return {
            "run": printable(str(self.report.run.path)),
            **self.report.options,
            "causes": self.causes,
            "shortfall": self.shortfall.to_json(),
            "unanswered": self.unanswered,
            "drafts": self.drafts,
            "apart": self.split.to_json(),
            "probe": probe if self.was_probed else None,
            "cases": [self._case(diagnosis) for diagnosis in self.cases],
        }

    def _case(self, diagnosis: Diagnosis) -> JsonObject:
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

    def lines(self) -> Iterator[str]:
        return _lines(self)

    def __str__(self) -> str:
        return page(self.lines())

    def __repr__(self) -> str:
        return f"<Explanation of {self.report.run.name}>"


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


MEANINGS = {
    Cause.PAST_K: "the expected commit came back, below rank K",
    Cause.SCORED_TOO_LOW: "the service knows the commit, but did not return it here",
    Cause.NOT_INDEXED: "the corpus lacks it, or not even its own message brings it back",
    Cause.FALSE_POSITIVE: "something confident came back that should not have",
    Cause.UNKNOWN: "the evidence shows no cause",
}


def why(diagnosis: Diagnosis, explanation: Explanation) -> str:
    outcome, standing = diagnosis.outcome, diagnosis.standing
    case = outcome.case
    if outcome.error is not None:
        return f"it has no answer: {outcome.error}"
    if diagnosis.cause is None:
        return f"it passes: {seen(standing, case)}" if standing else "it passes"
    if diagnosis.cause is Cause.FALSE_POSITIVE:
        return some_of((line.text for line in explain_failure(outcome)), 3)
    unindexed = explanation.probes.unindexed
    if diagnosis.cause is Cause.NOT_INDEXED:
        silent = f"{_hashes(case)} did not come back for its own message"
        return silent if unindexed is None else unindexed[case.case_id]
    if standing:
        return seen(standing, case) + _about_the_standing(diagnosis, standing, explanation)
    if diagnosis.elsewhere:
        return seen(diagnosis.elsewhere, case) + _about_the_meeting(diagnosis, explanation)
    if unindexed is not None:
        return f"the corpus holds {_hashes(case)}, but no list has it"
    return _what_would_give_evidence(case, explanation)


def seen(sighting: Sighting, case: Case) -> str:
    """`a1b2c3d is rank 2 at 81 for other-case`."""
    listing = sighting.listing
    text = f"{sighting.commit.short_hash} is {place(sighting.rank, sighting.commit)}"
    if listing.source is Source.OWN_MESSAGE:
        return f"{text} for the commit message “{shorten(listing.case.application_title, 40)}”"
    if listing.case.case_id != case.case_id:
        text += f" for {listing.case.case_id}"
    if listing.source is Source.OTHER_RUN:
        return f"{text} in {listing.run}"
    return f"{text} in the probe" if listing.source is Source.PROBE else text


def _about_the_standing(diagnosis: Diagnosis, standing: Sighting, explanation: Explanation) -> str:
    options = explanation.report.options
    if diagnosis.cause is Cause.PAST_K:
        return f", past the {options['top_k']} that count"
    if not explanation.probes.evidence.would_have_shown(standing):
        return ", under anything that the run returned"
    if diagnosis.mate:
        return f", asked alone; in its meeting it went to {diagnosis.mate.case_id}"
    meeting = "its meeting kept it out, " if diagnosis.outcome.case.meeting_group else ""
    return f", so {meeting}the service has changed, or only a wider search finds it; run again"


def _about_the_meeting(diagnosis: Diagnosis, explanation: Explanation) -> str:
    case, probes, elsewhere = diagnosis.outcome.case, explanation.probes, diagnosis.elsewhere
    if elsewhere and elsewhere.listing.case is case:
        return " in another repeat"
    if diagnosis.mate is None:
        return ""
    if probes.was_answered(case):
        return ", of the same meeting, but this case does not get it alone either"
    return ", of the same meeting, which may have taken it; --probe asks this case alone"


def _what_would_give_evidence(case: Case, explanation: Explanation) -> str:
    probes = explanation.probes
    unknown = [h[:7] for h in case.expected_commit_hashes if not probes.by_message(case, h)]
    start = f"nothing shows that the service knows {_hashes(case)}"
    if last := probes.evidence.last_came_back(case):
        start = f"{seen(last, case)}, but the index may have lost it since"
    if unknown and explanation.controls:
        return (
            f"{start}, and the repository lacks {some_of(unknown, 3)}; fetch it or check the label"
        )
    if not explanation.was_probed:
        return f"{start}; --probe{' --repo DIR' if unknown else ''} would ask for it"
    if unknown:
        return f"{start}; with --repo DIR the probe could ask for {some_of(unknown, 3)} by message"
    return f"{start}, and its probe failed"


def _hashes(case: Case) -> str:
    return some_of((commit[:7] for commit in case.expected_commit_hashes), 3)


MOST_CASES_PER_CAUSE = 8


def _lines(explanation: Explanation) -> Iterator[str]:
    title, tone = ("NO VERDICT", "warn") if explanation.exit_code else ("EXPLAINED", "plain")
    answered = len(explanation.diagnoses) - len(explanation.unanswered)
    failing = f"{sum(explanation.causes.values()):,} of {counted(answered, 'answered case')} fail"
    yield joined(styled(title, tone, bold=True), f"{failing} in {explanation.report.run.name}")
    yield from (styled(f"  {notice}", "warn") for notice in _notices(explanation))
    if len(explanation.diagnoses) > len(explanation.named):
        yield from _summary(explanation)
    for diagnosis in explanation.cases:
        if diagnosis.outcome.case.case_id in explanation.named:
            yield from _one_case(diagnosis, explanation)


def _notices(explanation: Explanation) -> Iterator[str]:
    probes = explanation.probes
    if unanswered := explanation.unanswered:
        count = counted(len(unanswered), "case")
        yield f"No answer, and so no cause, for {count}: {some_of(unanswered, 5)}"
    if errors := probes.errors:
        yield f"{counted(len(errors), 'probe')} failed, which is no evidence: {errors[0]}"
    if changed := probes.changed:
        yield (
            f"The probe's lists differ from the run's for {counted(len(changed), 'case')} "
            f"({some_of(changed, 3)}). It shows the service as it is now."
        )
    if explanation.drafts:
        yield f"Drafts are not scored: {some_of(explanation.drafts, 5)}"
    yield from explanation.split.notices()
    yield from empty_lists(explanation.report)


def _summary(explanation: Explanation) -> Iterator[str]:
    counts = [(Cause(cause), n) for cause, n in explanation.causes.items() if n]
    yield ""
    for cause, count in counts:
        name, meaning = styled(f"{cause:<14}", bold=True), styled(MEANINGS[cause], "faint")
        yield joined(f"{count:>5,}", name, meaning)
    if lines := list(_shortfall(explanation)):
        yield from ["", *lines] if counts else lines
    for cause, count in counts:
        yield from ("", styled(cause, bold=True))
        for diagnosis in [d for d in explanation.cases if d.cause is cause][:MOST_CASES_PER_CAUSE]:
            name = styled(f"  {diagnosis.outcome.case.case_id}", bold=True)
            yield joined(name, why(diagnosis, explanation))
        if count > MOST_CASES_PER_CAUSE:
            yield styled(f"  and {count - MOST_CASES_PER_CAUSE:,} more, in --json", "faint")
    if counts:
        yield from ("", "Add --case ID to see one case in full.")


def _shortfall(explanation: Explanation) -> Iterator[str]:
    shortfall, options = explanation.shortfall, explanation.report.options
    if not shortfall:
        return
    run = explanation.report.run
    top_k, threshold = options["top_k"], f"{options['confidence_threshold']:g}"
    deepest = shortfall.deepest_rank
    ranks = f"ranks {top_k + 1} to {deepest}" if deepest > top_k + 1 else f"rank {deepest}"
    standings = {
        f"in the top {top_k} but under {threshold}": shortfall.under_threshold,
        f"at {ranks}": shortfall.past_k,
        f"in the top {top_k} when probed": shortfall.back_in_probe,
        "absent": shortfall.absent,
    }
    text = ", ".join(f"{len(ids):,} {where}" for where, ids in standings.items() if ids)
    if zero := shortfall.most_often_zero:
        text += f"; {zero.name} is 0 in {zero.zeros:,} of {zero.commits:,}"
    yield f"Expected commits that fall short: {text}."
    if weakest := shortfall.weakest:
        yield (
            f"The score part that falls short most is {weakest.name}: a mean of {weakest.mean:.1f} "
            f"over {weakest.commits:,}, against {weakest.mean_in_hits:.1f} in the confident hits."
        )
    passing = {d.outcome.case.case_id for d in explanation.diagnoses if d.outcome.passed}
    if weak := len(passing.intersection(shortfall.under_threshold)):
        yield f"A floor of {threshold} would lose {counted(weak, 'hit')} that recall counts now."
    is_under = explanation.probes.evidence.lowest_confidence < options["confidence_threshold"]
    is_unplaced = len(shortfall.absent) > explanation.causes[Cause.NOT_INDEXED]
    if is_unplaced and not (is_under or shortfall.under_threshold):
        yield (
            f"The run holds nothing under {threshold}. If the service has a floor, lower it, "
            "and --probe shows the absent commits' ranks and scores."
        )
    elif is_unplaced and not explanation.was_probed and (run.top_k or DEPTH) < DEPTH:
        yield f"--probe looks for the absent ones among {DEPTH} results."
    missed = [d.outcome.case.case_id for d in explanation.diagnoses if is_a_miss(d.outcome)]
    if explanation.controls and missed:
        found = sum(0 < (explanation.controls[id_].rank or 0) <= top_k for id_ in missed)
        yield f"BM25, by words alone, has {found:,} of {len(missed):,} misses in its top {top_k}."


def _one_case(diagnosis: Diagnosis, explanation: Explanation) -> Iterator[str]:
    case = diagnosis.outcome.case
    yield from ("", joined(styled(case.case_id, bold=True), case.application_title))
    yield from (styled(f"  {reason}", "faint") for reason in case.application_reasons)
    yield ""
    for heading, text in _facts(diagnosis, explanation):
        yield joined(styled(f"  {heading:<14}", "faint"), text)


def _facts(diagnosis: Diagnosis, explanation: Explanation) -> Iterator[tuple[str, str]]:
    case, standing = diagnosis.outcome.case, diagnosis.standing
    cause = f"{diagnosis.cause}: " if diagnosis.cause else ""
    yield "Cause" if cause else "Result", cause + why(diagnosis, explanation)
    for commit in case.expected_commit_hashes:
        subject = explanation.subject_of(commit) or "(--repo may know its subject)"
        yield "Expected", f"{commit[:7]}  {subject}"
    if standing:
        source = " in the probe" if standing.listing.source is Source.PROBE else ""
        yield "Its place", place(standing.rank, standing.commit) + source + _parts(standing.commit)
    for rank, above in enumerate(explanation.outranked_by(diagnosis), start=1):
        label = f"{case.role_of(above.commit_hash)} {above.short_hash}"
        heading = "Outranked by" if standing else "Returned"
        yield heading if rank == 1 else "", f"{label}  {shorten(above.subject, 72)}"
        yield "", f"  {place(rank, above)}{_parts(above)}"
    if last := explanation.last_came_back(diagnosis):
        yield "Last came back", seen(last, case) + _parts(last.commit)
    elif is_a_miss(diagnosis.outcome):
        yield "Last came back", "in none of the earlier runs of this service that were read"
    if control := explanation.controls.get(case.case_id):
        yield "BM25", control.in_words(explanation.report.options["top_k"])


def _parts(commit: Recommendation) -> str:
    parts = ", ".join(f"{name} {value:g}" for name, value in commit.breakdown if name != "total")
    return f" ({parts})" if parts else ""
