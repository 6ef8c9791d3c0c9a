"""Every case's answer as one ordinary match response, for other tools to test against."""

from matchrun.cases.case import Case
from matchrun.matchers.whylog.building import FIXTURE_MEETING_ID, match_response
from matchrun.plumbing.files import JsonObject, json_line, pretty_json
from matchrun.plumbing.strict_json import parse_json
from matchrun.reports.content.result import Result
from matchrun.scoring.outcomes import judge_repeats
from matchrun.store import responses


def render(result: Result) -> str | None:
    """The same answers give the same bytes. None if a case has no answer."""
    run = result.run
    answers = [
        judge_repeats(case, run.answers[case.case_id], result.options).answer for case in run.cases
    ]
    if any(answer.error is not None for answer in answers):
        return None
    searched = map(run.repositories_of, run.cases)
    answered = zip(responses.applications(run, answers, searched), run.cases, strict=True)
    applications = [_under_its_case(application, case) for application, case in answered]
    own_ids = sorted({number for case in run.cases for number in case.repository_ids})
    repository_ids = [*run.repository_ids]
    repository_ids += [number for number in own_ids if number not in repository_ids]
    response = match_response(
        FIXTURE_MEETING_ID, repository_ids, applications, responses.notice(run)
    )
    return pretty_json(parse_json(json_line(response)))  # The round trip makes 1e999 null.


def _under_its_case(application: JsonObject, case: Case) -> JsonObject:
    own = {
        "application_id": case.application_id,
        "application_document_id": None,
        "application_title": case.application_title,
        "recommended_commits": application.get("recommended_commits") or [],
    }
    return own | {key: application[key] for key in sorted(application.keys() - own.keys())}
