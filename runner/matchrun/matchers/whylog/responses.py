"""Reading a match response, live or saved, and finding a case's application in it."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Container
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, structs

from matchrun.answers import Answer, Breakdown, Fields, Recommendation, Shape
from matchrun.plumbing.files import JsonObject, json_line
from matchrun.plumbing.redaction import REDACTED, Redactor
from matchrun.plumbing.text import likely_meant, normalise, printable, shorten, some_of


class ResponseError(ValueError):
    """The body is not a match response that can be used."""


class AmbiguousError(ResponseError):
    """Several applications fit one case."""


class RecommendedCommit(Struct, gc=False):
    """An entry with parts missing or unreadable still keeps its rank."""

    commit_hash: Any = None
    confidence: Any = None
    commit_message: Any = None
    score_breakdown: Any = None


class _Application(Struct, gc=False):
    application_id: int | None = None
    application_title: str | None = None
    recommended_commits: list[RecommendedCommit | None] | UnsetType | None = UNSET


class _Result(Struct):
    applications: list[_Application]


def unwrap(body: Any) -> JsonObject:
    """The result of a response, wrapped or bare. An error envelope is refused."""
    if not isinstance(body, dict):
        raise ResponseError("not a match response: it is not a JSON object")
    result = body.get("result")
    result = result if isinstance(result, dict) and "applications" not in body else body
    for level in (body, result):
        # A bare application's error is its case's, and not the whole response's.
        if _reports_an_error(level) and "recommended_commits" not in level:
            raise ResponseError(f"the service answered with an error: {describe_error(level)}")
    return result


def _reports_an_error(body: JsonObject) -> bool:
    return bool(body.get("error") or body.get("errors")) or body.get("isSuccess") in (
        False,
        "false",
    )


def describe_error(body: JsonObject) -> str:
    """The code and message of an error body, with the fields that a 422 names."""
    text = " ".join(str(body[key]) for key in ("code", "message") if body.get(key))
    details = next(filter(None, map(body.get, ("error", "errors", "detail", "result"))), None)
    if isinstance(details, list):
        details = "; ".join(
            f"{'.'.join(map(str, detail['loc']))}: {detail.get('msg')}"
            if isinstance(detail, dict) and isinstance(detail.get("loc"), list)
            else str(detail)
            for detail in details
        )
    return f"{text} ({details})" if text and details else text or str(details or body)


class MatchResponse:
    """A validated response, in which cases look up their applications."""

    def __init__(self, body: Any) -> None:
        self.result = unwrap(body)
        self.raw = _applications_of(self.result)
        """The applications as the service wrote them."""
        try:
            parsed = msgspec.convert({"applications": self.raw}, _Result, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise ResponseError(f"not a match response: {error}") from None
        self._applications = parsed.applications
        self._by_id = defaultdict(list)
        for index, application in enumerate(self._applications):
            self._by_id[application.application_id].append(index)
            if application.recommended_commits is UNSET:
                _refuse_misspelt_list(self.raw[index])

    @property
    def notice(self) -> str | None:
        notice = self.result.get("notice")
        return notice if isinstance(notice, str) else None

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
            if (owner := self._applications[index].application_id) is None or owner not in taken_ids
        ]
        if len(found) > 1:
            raise AmbiguousError(
                f"{len(found)} applications have the title {title!r}; "
                "give the case the application_id of the right one"
            )
        return found[0] if found else None

    def title(self, index: int) -> str:
        return normalise(self._applications[index].application_title or "")

    def answer(self, index: int, *, with_shape: bool = True) -> Answer:
        """An application that reports trouble is an error: as a list it would pass as no match."""
        commits = self._applications[index].recommended_commits
        if _reports_an_error(self.raw[index]):
            trouble = printable(shorten(describe_error(self.raw[index]), 400))
            return Answer(error=f"its application holds an error: {trouble}")
        if commits is None:
            return Answer(error="its recommended_commits is null, not a list")
        listed = () if commits is UNSET else read_recommendations(commits)
        shape = _shape(self.raw[index]) if with_shape else None
        return Answer(listed, application=index, shape=shape)

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        by_title = defaultdict(list)
        for index in range(len(self._applications)):
            by_title[self.title(index)].append(index)
        return by_title


def _applications_of(result: JsonObject) -> list[JsonObject]:
    """An inline answer may be just one."""
    if "applications" in result:
        applications: list[JsonObject] = result["applications"] or []
        return applications
    if "recommended_commits" in result:
        return [result]
    found = some_of(result) or "nothing"
    raise ResponseError(f'not a match response: it has no "applications", only {found}')


def _refuse_misspelt_list(application: JsonObject) -> None:
    # The schema lets the list be absent, but a renamed one would pass every no-match case.
    for key, value in application.items():
        holds_commits = isinstance(value, list) and any(
            isinstance(item, dict) and "commit_hash" in item for item in value
        )
        if holds_commits or likely_meant(key, ["recommended_commits"]):
            raise ResponseError(f"an application has {key!r}; did you mean recommended_commits?")


def read_recommendations(commits: list[RecommendedCommit | None]) -> tuple[Recommendation, ...]:
    read = []
    for commit in commits:
        named, confidence, message, parts = structs.astuple(commit or RecommendedCommit())
        is_plain = type(confidence) is int and 0 <= confidence <= 100
        read.append(
            Recommendation(
                _hash(named if type(named) is str else str(named or "")),
                confidence if is_plain else _number(confidence),
                _subject(message) if type(message) is str else "",
                _breakdown(parts) if type(parts) is dict else (),
            )
        )
    return tuple(read)


_TYPES = {
    str: "text",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "list",
    dict: "object",
}


def _shape(application: JsonObject) -> Shape:
    commits = [commit or {} for commit in application.get("recommended_commits", ())]
    ids = [id_ for commit in commits if type(id_ := commit.get("repository_id")) is int]
    return _shared_shape(_filled(application), frozenset(map(_filled, commits)), frozenset(ids))


def _filled(holder: JsonObject) -> Fields:
    values = holder.values()
    return _shared_fields(*holder, *map(type, values), *map(bool, values))


@lru_cache(maxsize=1024)
def _shared_fields(*flat: Any) -> Fields:
    """From the names, then the types, then whether each value is true. A zero is filled."""
    size = len(flat) // 3
    return frozenset(
        f"{printable(name)}: {_TYPES[kind]}"
        for name, kind, is_true in zip(flat[:size], flat[size:], flat[2 * size :], strict=False)
        if kind in _TYPES and (is_true or kind in (int, float, bool))
        if name != "recommended_commits"
    )


@lru_cache(maxsize=1024)
def _shared_shape(application: Fields, commits: frozenset[Fields], ids: frozenset[int]) -> Shape:
    in_some = frozenset[str]().union(*commits)
    return Shape(application, in_some.intersection(*commits), in_some, ids)


# The same commits and scores recur across cases, so equal values share one object.
@lru_cache(maxsize=65_536)
def _hash(text: str) -> str:
    return printable(text.strip().lower())


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _subject(message: str) -> str:
    return sys.intern(printable(shorten(message.strip().partition("\n")[0].rstrip(), 200)))


def _breakdown(parts: JsonObject) -> Breakdown:
    return tuple([_part(name, v) for name, v in parts.items() if type(v) in (int, float)])


@lru_cache(maxsize=4096)
def _part(name: str, value: float) -> tuple[str, float]:
    return printable(name), _number(value) or 0.0


# Scoring reads these. A header's value may happen to equal one, as a release's commit hash would.
_SCORED_KEYS = frozenset({"application_id", "commit_hash", "confidence"})
_SHAPE_KEYS = _SCORED_KEYS | {
    "isSuccess",
    "result",
    "error",
    "errors",
    "applications",
    "application_title",
    "recommended_commits",
}
_LEAST_NUMERIC_SECRET = 100_000  # Smaller numbers are ids and scores.
_HASH_OR_NUMBER = re.compile(r"\s*[0-9a-fA-F.]{1,64}\s*")


def without_secrets(body: Any, redact: Redactor) -> Any:
    """A response as it may be stored. It is `body` itself where that can hold no secret."""
    if redact and redact.may_find_one_in(json_line(body).decode()):
        return _redacted(body, redact)
    return body


def _redacted(value: Any, redact: Redactor, key: str | None = None) -> Any:
    if isinstance(value, dict):
        return {
            name if name in _SHAPE_KEYS else redact(name): _redacted(child, redact, name)
            for name, child in value.items()
        }
    if isinstance(value, list):
        return [_redacted(child, redact) for child in value]
    if key in _SCORED_KEYS and _HASH_OR_NUMBER.fullmatch(str(value)):
        return value
    if type(value) is int and value >= _LEAST_NUMERIC_SECRET:
        return value if redact(str(value)) == str(value) else REDACTED
    return redact(value) if isinstance(value, str) else value
