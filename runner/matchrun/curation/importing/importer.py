"""Reading a spreadsheet, a meeting analysis or a case file as a source of cases."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from matchrun.cases.case import KEYS
from matchrun.cases.meetings import TEXT_KEYS
from matchrun.cases.reader import cases_of, clashing
from matchrun.cases.values import canonical_tag
from matchrun.commits.clones import Clones
from matchrun.curation.importing.merging import spare_ids
from matchrun.curation.importing.sheet import read_sheet
from matchrun.curation.importing.source import IMPORTED, Source, derived_id
from matchrun.curation.importing.speakers import Speakers
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, read_bytes
from matchrun.plumbing.strict_json import TOO_DEEP, JsonError, nested_too_deep, parse_json
from matchrun.plumbing.text import shorten, some_of

_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_WRAPPERS = ("result", "analysis_result")
_KEPT_KEYS = ("application_title", "application_reasons", "application_id")
_OF_THE_BACK_END = {"decision_id", "decision_reasons", "commit_count", "repository_name"}


def read_source(path: Path, clones: Clones, encoding: str | None, sheet: str | None) -> Source:
    """Raises `InputError` with every problem of the file."""
    raw = read_bytes(path)
    if path.suffix.lower() == ".json" or _JSON_START.match(raw):
        source = _read_json(raw, path)
    else:
        source = read_sheet(raw, path, clones, encoding, sheet)
    cases = [offer.case for offer in source.offers]
    for number, application_id in spare_ids(cases).items():
        cases[number] = replace(cases[number], application_id=application_id)
    places = {offer.case.case_id: offer.place for offer in source.offers}
    for group, problem in clashing(cases):
        source.problems.append(f"{some_of(places[case.case_id] for case in group)}: {problem}")
    if source.problems or not cases:
        raise InputError.listing(path, source.problems or ["no row below the header"])
    return source


def _read_json(raw: bytes, path: Path) -> Source:
    try:
        if nested_too_deep(content := parse_json(raw)):
            raise JsonError(TOO_DEEP)
    except JsonError as error:
        raise InputError(f"{path}: {error}") from None
    if not _is_a_case_file(content):
        return _read_meeting(content, path)
    source = Source(str(path), path.name)
    for case in cases_of(content, path):
        source.offer(f"case {case.case_id!r}", case.to_json(), [*KEYS, *(case.notes or ())])
    return source


def _is_a_case_file(content: Any) -> bool:
    if isinstance(content, list):
        return any(isinstance(item, dict) and "case_id" in item for item in content)
    return isinstance(content, dict) and "cases" in content


def _read_meeting(document: Any, path: Path) -> Source:
    """One group of drafts, from any of the shapes in which WhyLog gives or takes an analysis."""
    applications, meeting_id = _unwrap(document, path)
    titles = (str(application.get("application_title")) for application in applications)
    if meeting_id is None:
        group = derived_id("meeting", titles)
    else:
        group = meeting_id if meeting_id.lower().startswith("meeting") else f"meeting-{meeting_id}"
    source = Source(str(path), path.name, Speakers(document))
    source.supersedes = lambda case: case.meeting_group == canonical_tag(group)
    keys = (*_KEPT_KEYS, "timeline", "meeting_group")
    for number, application in enumerate(applications, start=1):
        source.offer(f"application {number}", _draft(application, f"{group}-{number}", group), keys)
    return source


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
