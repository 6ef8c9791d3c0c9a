"""Drafting cases from a history."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.commits.history import MOST_PATHS, Commit
from matchrun.curation.changes import Change, group_changes
from matchrun.curation.messages import body_sentences, plain_title, tickets, title_key
from matchrun.curation.people import People
from matchrun.search.bm25 import Index, ranking
from matchrun.search.tokens import terms

MINED = "mined"
DISTRACTORS = 2
MOST_REASONS = 3

_CHORE = re.compile(
    r"(?i)(revert|bump|wip|fixup!|squash!|pre-commit|release v?\d|merge (branch|pull|remote|tag))"
    r"(?![a-z])"
)
_SUPPORTING = re.compile(r"(?i)\W*(tests?|docs?|chore|style)\b")


class _Draft(NamedTuple):
    title: str
    main: Commit
    commits: list[Commit]


class Miner:
    def __init__(
        self,
        history: Sequence[Commit],
        detailed: Sequence[Commit],
        indexed: Container[str],
        identities: Iterable[str],
    ) -> None:
        """`detailed` are the commits with their changes; a matcher would hold `indexed` of them."""
        self._people = People(identities, [commit.message for commit in history])
        self._indexed = indexed
        self._searchable = [commit for commit in detailed if commit.hash in indexed]
        self._index = Index(terms(commit.text) for commit in self._searchable)
        self._by_title = defaultdict(list)
        for commit in self._searchable:
            self._by_title[title_key(commit.subject)].append(commit)
        by_hash = {commit.hash: commit for commit in detailed}
        drafts = [d for change in group_changes(history) if (d := self._draft(change, by_hash))]
        # A title that two changes share has no one right answer.
        uses = Counter(draft.title.casefold() for draft in drafts)
        self._drafts = [draft for draft in reversed(drafts) if uses[draft.title.casefold()] == 1]

    def cases(self, limit: int) -> list[Case]:
        """The newest changes. At most a quarter are no-match cases."""
        no_match = list(islice(self._no_match_cases(), limit // 4))
        return [*islice(self._match_cases(), limit - len(no_match)), *no_match]

    def _draft(self, change: Change, by_hash: Mapping[str, Commit]) -> _Draft | None:
        commits = [by_hash[commit.hash] for commit in change.commits]
        # An empty or binary-only commit has no identifiers, and a huge one is about everything.
        usable = [c for c in commits if c.identifiers and len(c.paths) < MOST_PATHS]
        if not usable:
            return None
        request_title = _request_title(change.merge)
        wanted = set(terms(request_title))
        main = max(
            usable,
            key=lambda commit: (
                not _SUPPORTING.match(commit.subject),
                len(wanted.intersection(terms(commit.subject))),
                len(commit.identifiers),
            ),
        )
        for title in (request_title, plain_title(main.subject)):
            if len(terms(title)) >= 3 and not self._people.appear_in(title):
                return None if _CHORE.match(title) else _Draft(title, main, commits)
        return None

    def _match_cases(self) -> Iterator[Case]:
        for draft in self._drafts:
            if draft.main.hash in self._indexed:
                same_subject = self._by_title[title_key(draft.main.subject)]
                expected = [c.hash for c in same_subject if _same_patch(c, draft.main)]
                accepted = [c.hash for c in draft.commits if c.hash not in expected]
                yield self._case(draft, expected, accepted)

    def _no_match_cases(self) -> Iterator[Case]:
        for draft in self._drafts:
            if not any(
                c.hash in self._indexed or self._by_title[title_key(c.subject)]
                for c in draft.commits
            ):
                yield self._case(draft, [], [])

    def _case(self, draft: _Draft, expected: list[str], accepted: list[str]) -> Case:
        sentences = body_sentences(draft.main.message) + [
            plain_title(c.subject) for c in draft.commits
        ]
        fresh = (
            s for s in dict.fromkeys(sentences) if s and s != draft.title and not _CHORE.match(s)
        )
        reasons = list(islice((s for s in fresh if not self._people.appear_in(s)), MOST_REASONS))
        return Case(
            case_id=f"{MINED}-{draft.main.hash[:12]}",
            application_title=draft.title,
            application_reasons=tuple(reasons),
            expected_commit_hashes=tuple(expected),
            accepted_commit_hashes=tuple(accepted),
            distractor_commit_hashes=tuple(islice(self._lookalikes(draft, reasons), DISTRACTORS)),
            should_match=bool(expected),
            tags=(MINED,) if expected else (MINED, "no_match"),
        )

    def _lookalikes(self, draft: _Draft, reasons: list[str]) -> Iterator[str]:
        """The nearest commits that share neither a subject nor a ticket with the change."""
        subjects = {title_key(commit.subject) for commit in draft.commits}
        own_tickets = {ticket for commit in draft.commits for ticket in tickets(commit.subject)}
        scores = self._index.scores(terms(" ".join([draft.title, *reasons])))
        for position in ranking(scores):
            commit = self._searchable[position]
            if not scores[position]:
                return
            related = title_key(commit.subject) in subjects or own_tickets & tickets(commit.subject)
            if not related and not _same_patch(commit, draft.main):
                yield commit.hash


def _request_title(merge: Commit | None) -> str:
    """GitHub and GitLab put it on the first line of the merge's body; others, in the subject."""
    if merge is None:
        return ""
    if not merge.subject.startswith("Merge"):
        return plain_title(merge.subject)
    if not re.search(r"pull request|merge request", merge.message):
        return ""
    title = merge.message.partition("\n")[2].strip().partition("\n")[0]
    return "" if title.startswith("See merge request") else plain_title(title)


def _same_patch(one: Commit, other: Commit) -> bool:
    return one.paths == other.paths and one.identifiers == other.identifiers
