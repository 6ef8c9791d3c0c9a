"""Every case's answer as one ordinary match response, for other tools to test against."""

from runner.files import pretty_json
from runner.verdict.assessment import Assessment
from runner.wire.responses import match_response

MEETING_ID = "matchrun-fixture"


def render(assessment: Assessment) -> str:
    """The same answers give the same bytes. Every case must have one."""
    outcomes, recording = assessment.outcomes, assessment.recording
    answered = recording.applications(outcome.answer for outcome in outcomes)
    applications = [
        application
        | {
            "application_id": outcome.case.application_id,
            "application_title": outcome.case.application_title,
            "recommended_commits": application.get("recommended_commits") or [],
        }
        for outcome, application in zip(outcomes, answered, strict=True)
    ]
    return pretty_json(match_response(MEETING_ID, recording.repository_ids, applications))
