"""What a client sends. It is built from queries, so no label can be sent."""

from collections.abc import Sequence

from matchrun.answers import Query
from matchrun.plumbing.files import JsonObject

MATCH_PATH = "/api/commit/match"
EMBEDDINGS_PATH = "/api/meeting-analysis/embeddings"
ANALYZE_PATH = "/api/commit/analyze/runs"
MAX_TOP_K = 30


def embeddings_request(meeting_id: str, queries: Sequence[Query]) -> JsonObject:
    """Replaces all that a meeting holds. With no queries, it clears the meeting."""
    analysis = {"applications": [_application(query) for query in queries]}
    return {"meeting_id": meeting_id, "analysis_result": analysis}


def match_request(meeting_id: str, query: Query) -> JsonObject:
    return {"meeting_id": meeting_id, **_search(query)}


def inline_request(query: Query) -> JsonObject:
    return _application(query) | _search(query)


def _application(query: Query) -> JsonObject:
    return {
        "application_id": query.application_id,
        "application_title": query.title,
        "application_reasons": query.reasons,
        **({"timeline": query.timeline} if query.timeline else {}),
    }


def _search(query: Query) -> JsonObject:
    return {"repository_ids": query.repository_ids, "top_k": query.top_k}
