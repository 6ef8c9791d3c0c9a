"""Drafts from a meeting analysis, in any of the shapes in which WhyLog gives or takes one."""

from typing import Any

from matchrun.cases.meetings import TEXT_KEYS
from matchrun.cases.values import canonical_tag
from matchrun.curation.importing.source import IMPORTED, Entry, Source, derived_id
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import shorten

_WRAPPERS = ("result", "analysis_result")
_KEPT_KEYS = ("application_title", "application_reasons", "application_id")
_OF_THE_BACK_END = {"decision_id", "decision_reasons", "commit_count", "repository_name"}


def read_meeting(document: Any, source: object) -> Source:
    """One draft for each application, all in one meeting group. Raises `InputError`."""
    applications, meeting_id = _unwrap(document, source)
    titles = (str(application.get("application_title")) for application in applications)
    if meeting_id is None:
        group = derived_id("meeting", titles)
    else:
        group = meeting_id if meeting_id.lower().startswith("meeting") else f"meeting-{meeting_id}"
    keys = (*_KEPT_KEYS, "timeline", "meeting_group")
    drafts = [
        Entry(f"application {number}", _draft(application, f"{group}-{number}", group), keys)
        for number, application in enumerate(applications, start=1)
    ]
    return Source(str(source), drafts, [], [], lambda c: c.meeting_group == canonical_tag(group))


def _unwrap(document: Any, source: object) -> tuple[list[JsonObject], str | None]:
    """The applications and the meeting's id. An asynchronous run's result lies three deep."""
    meeting_id = None
    while isinstance(document, dict):
        _require_success(document, source)
        meeting_id = str(document.get("meeting_id") or "").strip() or meeting_id
        inner = next((key for key in ("applications", *_WRAPPERS) if key in document), None)
        if inner is None:
            _refuse_the_back_ends([document], source)
        document = document.get(inner)
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise InputError(f"{source}: not a meeting analysis: it has no list of applications")
    if not document:
        raise InputError(f"{source}: the meeting has no applications")
    _refuse_the_back_ends(document, source)
    if any("recommended_commits" in item for item in document):
        raise InputError(f"{source}: a match response, which lacks the reasons; save the analysis")
    return document, meeting_id


def _refuse_the_back_ends(items: list[JsonObject], source: object) -> None:
    if any(item.keys() & _OF_THE_BACK_END and "application_title" not in item for item in items):
        raise InputError(f"{source}: one answer of the back end; read them all with --backend URL")


def _require_success(layer: JsonObject, source: object) -> None:
    if layer.get("isSuccess") in (False, "false"):
        cause = shorten(str(layer.get("message")), 300)
        raise InputError(f"{source}: the service answered with an error: {cause}")
    if "run_id" in layer and (status := layer.get("status")) != "completed":
        cause = shorten(str(layer.get("error") or "save it again once it is completed"), 300)
        raise InputError(f"{source}: the analysis has the status {status!r}: {cause}")


def _draft(application: JsonObject, case_id: str, group: str) -> JsonObject:
    kept = {key: application[key] for key in _KEPT_KEYS if key in application}
    timeline = application.get("timeline")
    if isinstance(timeline, list):
        timeline = [_what_was_said(item) for item in timeline]
    added = {"timeline": timeline, "tags": [IMPORTED], "meeting_group": group, "draft": True}
    return {"case_id": case_id, **kept, **added}


def _what_was_said(item: object) -> object:
    """Only the keys that the service needs: any other may say who spoke."""
    return {key: item[key] for key in TEXT_KEYS if key in item} if isinstance(item, dict) else item
