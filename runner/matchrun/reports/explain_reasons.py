"""The evidence for one case's cause, in a sentence."""

from matchrun.cases.case import Case
from matchrun.diagnosis.causes import Cause, Diagnosis
from matchrun.diagnosis.control import DEPTH, Control
from matchrun.diagnosis.sightings import Sighting, Source
from matchrun.plumbing.text import shorten, some_of
from matchrun.reports.explain import Explanation
from matchrun.reports.explanations import explain_failure, place

MEANINGS = {
    Cause.PAST_K: "the expected commit came back, below rank K",
    Cause.SCORED_TOO_LOW: "the service knows the commit, but did not return it here",
    Cause.NOT_INDEXED: "it does not come back even for its own message",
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
    if diagnosis.cause is Cause.NOT_INDEXED:
        return f"{_hashes(case)} did not come back for its own message"
    if standing:
        return seen(standing, case) + _about_the_standing(diagnosis, standing, explanation)
    if diagnosis.elsewhere:
        return seen(diagnosis.elsewhere, case) + _about_the_meeting(diagnosis, explanation)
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
        return f", past the {options.top_k} that count"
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


def words_alone(control: Control, top_k: int) -> str:
    if not control.is_in_history:
        return "it is a merge, or is not in the history of HEAD"
    if control.rank is None:
        return f"not in its first {DEPTH}, so words alone would not have found it"
    return (
        f"rank {control.rank}, so words alone would {'not ' * (control.rank > top_k)}have found it"
    )


def _hashes(case: Case) -> str:
    return some_of((commit[:7] for commit in case.expected_commit_hashes), 3)
