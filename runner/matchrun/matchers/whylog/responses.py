"""Reading a match response, finding a case's application in it, and building one."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, InstanceOf, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from matchrun.errors import validation_problems
from matchrun.files import JsonObject
from matchrun.text import likely_meant, normalise, some_of


class ResponseError(ValueError):
    """The body is not a match response that can be used."""


class AmbiguousError(ResponseError):
    """Several applications fit one case."""


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be an integer, not true or false")
    return value


class MatchedApplication(TypedDict):
    application_id: NotRequired[Annotated[int | None, BeforeValidator(_not_a_boolean)]]
    application_title: NotRequired[str | None]
    recommended_commits: NotRequired[list[InstanceOf[JsonObject] | None] | None]


_APPLICATIONS = TypeAdapter(list[MatchedApplication])


def unwrap(body: Any) -> JsonObject:
    """The result of a response, wrapped or bare. An error envelope is refused."""
    if not isinstance(body, dict):
        raise ResponseError("not a match response: it is not a JSON object")
    if body.get("isSuccess") in (False, "false"):
        raise ResponseError(f"the service answered with an error: {describe_error(body)}")
    result = body.get("result")
    return result if isinstance(result, dict) and "applications" not in body else body


def describe_error(body: JsonObject) -> str:
    """The code and message of an error body, with the fields that a 422 names."""
    text = " ".join(str(body[key]) for key in ("code", "message") if body.get(key))
    details = body.get("result") or body.get("detail") or body.get("error")
    if isinstance(details, list):
        details = "; ".join(
            f"{'.'.join(map(str, detail['loc']))}: {detail.get('msg')}"
            for detail in details
            if isinstance(detail, dict) and isinstance(detail.get("loc"), list)
        )
    return f"{text} ({details})" if text and details else text or str(details or body)


def raw_applications(body: Any) -> list[JsonObject]:
    """The applications as the service wrote them. An inline answer may be just one."""
    result = unwrap(body)
    if "applications" in result:
        applications = result["applications"] or []
        if not isinstance(applications, list):
            raise ResponseError('not a match response: "applications" is not a list')
        return applications
    if "recommended_commits" in result:
        return [result]
    found = some_of(result) or "nothing"
    raise ResponseError(f'not a match response: it has no "applications", only {found}')


class MatchResponse:
    """A validated response, in which cases look up their applications."""

    def __init__(self, body: Any) -> None:
        self.raw = raw_applications(body)
        try:
            self.applications = _APPLICATIONS.validate_python(self.raw)
        except ValidationError as error:
            problems = some_of(validation_problems(error), 3)
            raise ResponseError(f"not a match response: applications{problems}") from None
        self._by_id = defaultdict(list)
        for index, application in enumerate(self.applications):
            self._by_id[application.get("application_id")].append(index)
            if "recommended_commits" not in application:
                _refuse_misspelt_list(self.raw[index])

    def find(
        self, application_id: int | None, title: str, taken_ids: Container[int | None]
    ) -> int | None:
        """The index of a case's application: by id, else by title.

        An application whose id is in `taken_ids` belongs to another case, whatever its title.
        """
        if application_id is not None and (found := self._by_id.get(application_id)):
            if len(found) > 1:
                raise AmbiguousError(f"{len(found)} applications have the id {application_id}")
            return found[0]
        found = [
            index
            for index in self._by_title.get(normalise(title), ())
            if (owner := self.applications[index].get("application_id")) is None
            or owner not in taken_ids
        ]
        if len(found) > 1:
            raise AmbiguousError(
                f"{len(found)} applications have the title {title!r}; "
                "give the case the application_id of the right one"
            )
        return found[0] if found else None

    def commits(self, index: int) -> list[JsonObject | None]:
        return self.applications[index].get("recommended_commits") or []

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        by_title = defaultdict(list)
        for index, application in enumerate(self.applications):
            by_title[normalise(application.get("application_title") or "")].append(index)
        return by_title


def _refuse_misspelt_list(application: JsonObject) -> None:
    # The schema lets the list be absent, but a renamed one would pass every no-match case.
    for key, value in application.items():
        holds_commits = isinstance(value, list) and any(
            isinstance(item, dict) and "commit_hash" in item for item in value
        )
        if holds_commits or likely_meant(key, ["recommended_commits"]):
            raise ResponseError(f"an application has {key!r}; did you mean recommended_commits?")


def envelope(code: str, message: str, result: Any = None, *, success: bool = True) -> JsonObject:
    return {"isSuccess": success, "code": code, "message": message, "result": result}


def match_response(
    meeting_id: str, repository_ids: Sequence[int], applications: Sequence[JsonObject]
) -> JsonObject:
    """An ordinary wrapped response, with its document ids and totals computed."""
    result = {
        "meeting_id": meeting_id,
        "repository_ids": list(repository_ids),
        "total_applications": len(applications),
        "matched_applications": sum(bool(a.get("recommended_commits")) for a in applications),
        "applications": [
            application | {"application_document_id": document_id(meeting_id, index)}
            for index, application in enumerate(applications)
        ],
    }
    return envelope("COMMIT_MATCH_200", "Commits matched.", result)


def document_id(meeting_id: str, index: int) -> str:
    return f"{meeting_id}_application{index}"
