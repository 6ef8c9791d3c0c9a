"""Every case's answer as one ordinary match response, for other tools to test against."""

from matchrun.cases.case import Case
from matchrun.files import JsonObject, pretty_json
from matchrun.gate.assessment import Assessment
from matchrun.matchers.whylog.responses import match_response

MEETING_ID = "matchrun-fixture"


def render(assessment: Assessment) -> str:
    """The same answers give the same bytes. Every case must have one."""
    outcomes, recording = assessment.outcomes, assessment.recording
    answered = recording.applications(outcome.answer for outcome in outcomes)
    applications = [
        _under_its_case(application, outcome.case)
        for outcome, application in zip(outcomes, answered, strict=True)
    ]
    return pretty_json(match_response(MEETING_ID, recording.repository_ids, applications))


def _under_its_case(application: JsonObject, case: Case) -> JsonObject:
    own = {
        "application_id": case.application_id,
        "application_document_id": None,
        "application_title": case.application_title,
        "recommended_commits": application.get("recommended_commits") or [],
    }
    return own | {key: application[key] for key in sorted(application.keys() - own.keys())}
