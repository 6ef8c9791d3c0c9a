"""The built-in matcher: plain BM25 over commits. It never sees a label."""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile
from pathlib import Path

from matchrun.answers import Query, Recommendation
from matchrun.commits.git import Repository
from matchrun.commits.history import Commit, read_log, with_changes
from matchrun.plumbing import log
from matchrun.plumbing.files import bundled, read_json
from matchrun.runs import BuiltIn, Target, derived_name
from matchrun.search.bm25 import Index, interleave, ranking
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

    def confident(self, text: str, most: int, floor: int) -> dict[int, int]:
        """The best commits at or above `floor`, each with its confidence."""
        wanted = terms(text, self._tokenise)
        scores, full_score = self._index.scores(wanted), self._index.full_score(wanted)
        best = ((i, confidence(scores[i], full_score)) for i in ranking(scores)[:most])
        return dict(takewhile(lambda found: found[1] >= floor, best))


class BM25:
    """A match function over `commits`. `helper` adds a second search that splits identifiers."""

    def __init__(
        self, commits: Sequence[Commit], *, helper: bool = False, floor: int = CONFIDENCE_FLOOR
    ) -> None:
        self._commits, self._floor = commits, floor
        self._baseline = _Search(commits, words)
        self._helper = _Search(commits, split_words) if helper else None

    def __call__(self, query: Query) -> list[Recommendation]:
        asked = " ".join([query.title, *query.reasons]), query.top_k, self._floor
        first = self._baseline.confident(*asked)
        second = self._helper.confident(*asked) if self._helper else {}
        scores = second | first
        return [
            Recommendation(
                self._commits[i].hash,
                scores[i],
                self._commits[i].subject,
                (("keyword", scores[i]),),
            )
            for i in islice(interleave(first, second), query.top_k)
        ]


def resolve_tip(repository: Repository, until: str | None = None) -> str:
    """The newest commit that a search of `repository` reads. It warns of a shallow clone."""
    tip = repository.resolve(until or "HEAD")
    if repository.is_shallow:
        log.warning(f"{repository.path} is a shallow clone, so older commits cannot be found")
    return tip


def built_in(repo: Path | None, until: str | None, helper: bool) -> tuple[BM25, Target]:
    """The matcher over the history of `repo` up to `until`, or else over the sample."""
    if repo is None:
        name, description, tip, commits = "sample", "the sample", None, sample_commits()
    else:
        repository, folder = Repository(repo), repo.resolve()
        tip = resolve_tip(repository, until)
        name = derived_name(f"repo-{folder.name}", str(folder))
        description = f"{folder.name} at {tip[:12]}"
        commits = with_changes(repository, read_log(repository, tip))
    description += ", with the helper" if helper else ""
    how = BuiltIn(tip=tip, helper=helper)
    target = Target(name=name, repository_ids=(1,), matcher=description, built_in=how)
    return BM25(commits, helper=helper), target
