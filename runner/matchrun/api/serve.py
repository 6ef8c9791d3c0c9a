"""What a stand-in for WhyLog answers from: the built-in matcher, or a stored run."""

from collections.abc import Sequence
from pathlib import Path

from matchrun.answers import Answer, Query
from matchrun.matchers.base import query_of
from matchrun.matchers.bm25 import built_in
from matchrun.matchers.whylog.building import FIXTURE_MEETING_ID, commit_json, with_required_keys
from matchrun.matchers.whylog.server import Backend, Replay
from matchrun.plumbing.files import JsonObject
from matchrun.scoring.outcomes import judge_repeats
from matchrun.store.reader import read_run
from matchrun.store.responses import applications, notice


def built_in_backend(repo: Path | None, until: str | None, helper: bool) -> Backend:
    """Any repository id will do."""
    search, _ = built_in(repo, until, helper)

    def recommend(query: Query) -> list[JsonObject]:
        return [with_required_keys(commit_json(c), query.repository_ids) for c in search(query)]

    return Backend(recommend)


def replay_backend(path: Path) -> Backend:
    """It holds the cases under the fixture's meeting id, and under the one that was matched."""
    run = read_run(path)
    options = run.require_header().options
    queries = [query_of(case, tuple(run.repository_ids), options["top_k"]) for case in run.cases]
    worst = [judge_repeats(case, run.answers[case.case_id], options).answer for case in run.cases]

    def commits_of(answer: Answer, searched: Sequence[int]) -> list[JsonObject]:
        return list(next(applications(run, [answer], [searched])).get("recommended_commits") or [])

    meetings = dict.fromkeys(filter(None, (FIXTURE_MEETING_ID, options["meeting_id"])), queries)
    return Backend(
        Replay(list(zip(queries, worst, strict=True)), commits_of), meetings, notice(run)
    )
