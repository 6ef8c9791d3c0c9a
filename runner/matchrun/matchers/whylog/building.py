"""Writing answers in WhyLog's shape, for fixtures, for the server and for Python matchers."""

import math
from collections.abc import Sequence
from typing import Any

from matchrun.answers import Query, Recommendation
from matchrun.plumbing.files import JsonObject

FIXTURE_MEETING_ID = "matchrun-fixture"
_SCORE_PARTS = ("semantic", "keyword", "context", "type_bonus", "penalty")


def envelope(code: str, message: str, result: Any = None, *, success: bool = True) -> JsonObject:
    return {"isSuccess": success, "code": code, "message": message, "result": result}


def match_response(
    meeting_id: str,
    repository_ids: Sequence[int],
    applications: Sequence[JsonObject],
    notice: str | None = None,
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
        **({} if notice is None else {"notice": notice}),
    }
    return envelope("COMMIT_MATCH_200", "Commits matched.", result)


def document_id(meeting_id: str, index: int) -> str:
    return f"{meeting_id}_application{index}"


def application_json(query: Query, commits: Sequence[JsonObject]) -> JsonObject:
    return {
        "application_id": query.application_id,
        "application_title": query.title,
        "recommended_commits": commits,
    }


def commit_json(recommendation: Recommendation) -> JsonObject:
    """Its numbers may be numpy's, and its breakdown a mapping."""
    confidence, parts = recommendation.confidence, dict(recommendation.breakdown)
    return {
        "commit_hash": str(recommendation.commit_hash or ""),
        "commit_message": str(recommendation.subject or ""),
        "confidence": None if confidence is None else _plain(confidence),
        "score_breakdown": {str(name): _plain(value) for name, value in parts.items()},
    }


def with_required_keys(commit: JsonObject, repository_ids: Sequence[int]) -> JsonObject:
    """A Python matcher's commit, with blanks for the rest of what WhyLog's schema requires.

    The back end drops a commit that names no repository, so it names the first that was searched.
    """
    parts = dict.fromkeys(_SCORE_PARTS, 0) | {"total": round(commit.get("confidence") or 0)}
    parts |= commit.get("score_breakdown", {})
    rest = {"repository_id": next(iter(repository_ids), None), "reason": "", "score_detail": ""}
    return rest | commit | {"score_breakdown": parts}


def _plain(number: float) -> float | None:
    number = float(number)
    return int(number) if number.is_integer() else number if math.isfinite(number) else None
