"""The built-in matcher: plain BM25 over commits. It never sees a label."""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from matchrun.commits.history import Commit
from matchrun.files import JsonObject, bundled, read_json
from matchrun.matchers.whylog.requests import Application, MatchRequest
from matchrun.search.bm25 import Index, ranking
from matchrun.search.interleave import interleave
from matchrun.search.tokens import split_words, terms, words

CONFIDENCE_FLOOR = 70
HALF_CONFIDENT_COVERAGE = 0.05


def confidence(score: float, full_score: float) -> int:
    """100 c / (c + 0.05), where the coverage c is the score over the query's full score."""
    return round(100 * score / (score + HALF_CONFIDENT_COVERAGE * full_score)) if score else 0


def sample_commits() -> list[Commit]:
    return [Commit(**commit) for commit in read_json(bundled("sample/commits.json"))["commits"]]


class _Search:
    def __init__(self, commits: Sequence[Commit], tokenise: Callable[[str], list[str]]) -> None:
        self._tokenise = tokenise
        self._index = Index(terms(commit.text, tokenise) for commit in commits)

    def confident(self, query: str, most: int) -> dict[int, int]:
        """The best commits at or above the floor, each with its confidence."""
        wanted = terms(query, self._tokenise)
        scores, full_score = self._index.scores(wanted), self._index.full_score(wanted)
        best = ((i, confidence(scores[i], full_score)) for i in ranking(scores)[:most])
        return dict(takewhile(lambda found: found[1] >= CONFIDENCE_FLOOR, best))


class Matcher:
    def __init__(self, commits: Sequence[Commit], *, helper: bool = False) -> None:
        self._commits = commits
        self._baseline = _Search(commits, words)
        self._helper = _Search(commits, split_words) if helper else None

    def __call__(self, application: Application, request: MatchRequest) -> list[JsonObject]:
        query = " ".join([application.application_title, *application.application_reasons])
        first = self._baseline.confident(query, request.top_k)
        second = self._helper.confident(query, request.top_k) if self._helper else {}
        return [
            _recommendation(self._commits[i], first.get(i) or second[i], request.repository_ids[0])
            for i in islice(interleave(first, second), request.top_k)
        ]


def _recommendation(commit: Commit, score: int, repository_id: int) -> JsonObject:
    return {
        "commit_hash": commit.hash,
        "commit_message": commit.subject,
        "repository_id": repository_id,
        "confidence": score,
        "reason": "It shares terms with the title and reasons.",
        "score_detail": f"BM25 gives {score} of 100.",
        "score_breakdown": {
            "semantic": 0,
            "keyword": score,
            "context": 0,
            "type_bonus": 0,
            "penalty": 0,
            "total": score,
        },
    }
