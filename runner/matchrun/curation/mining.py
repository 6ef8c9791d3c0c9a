"""Making cases out of the changes in a history."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.commits.git import Repository
from matchrun.commits.history import MOST_PATHS, Commit, read_log, with_changes
from matchrun.commits.lookup import people
from matchrun.curation.changes import Change, group_changes
from matchrun.curation.housekeeping import (
    changes_only_the_changelog,
    is_chore,
    is_no_reason,
    is_supporting,
    share_a_topic,
)
from matchrun.curation.messages import body_sentences, plain_title, split_squash, tickets, title_key
from matchrun.curation.people import People
from matchrun.plumbing.errors import InputError
from matchrun.search.bm25 import Index, ranking
from matchrun.search.tokens import terms

MINED = "mined"
DISTRACTORS = 2
MOST_REASONS = 3


class _Topic(NamedTuple):
    """A change that can become a case."""

    title: str
    main: Commit
    commits: list[Commit]


def mine_cases(repository: Repository, until: str | None, limit: int) -> tuple[list[Case], str]:
    """Cases for the newest changes, and their description. Work after `until` is no-match."""
    tip, last = repository.resolve("HEAD"), repository.resolve(until or "HEAD")
    history = read_log(repository, tip)
    if not any(commit.hash == last for commit in history):
        raise InputError(f"--until {until} is not in the history of HEAD")
    indexed = {commit.hash for commit in (read_log(repository, last) if until else history)}
    miner = Miner(history, with_changes(repository, history), indexed, people(repository, tip))
    if not (cases := miner.cases(limit)):
        raise InputError(
            f"{repository.path}: no commit has both a text change and a subject to use"
        )
    return cases, f"Mined from the history at {tip}, for a matcher that stops at {last}."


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
        topics = [t for change in group_changes(history) if (t := self._topic(change, by_hash))]
        # A title that two changes share has no one right answer.
        uses = Counter(topic.title.casefold() for topic in topics)
        self._topics = [topic for topic in reversed(topics) if uses[topic.title.casefold()] == 1]

    def cases(self, limit: int) -> list[Case]:
        """The newest changes. At most a quarter are no-match cases."""
        no_match = list(islice(self._no_match_cases(), limit // 4))
        return [*islice(self._match_cases(), limit - len(no_match)), *no_match]

    def _topic(self, change: Change, by_hash: Mapping[str, Commit]) -> _Topic | None:
        commits = [by_hash[c.hash] for c in change.commits if not is_chore(c.subject)]
        # An empty or binary-only commit has no identifiers, and a huge one is about everything.
        usable = [c for c in commits if c.identifiers and len(c.paths) < MOST_PATHS]
        usable = [commit for commit in usable if not changes_only_the_changelog(commit)]
        request_title = _request_title(change.merge)
        if not usable or is_chore(request_title):
            return None
        wanted = set(terms(request_title))
        main = max(
            usable,
            key=lambda commit: (
                not is_supporting(commit),
                len(wanted.intersection(terms(commit.subject))),
                len(commit.identifiers),
            ),
        )
        for title in (request_title, plain_title(main.subject)):
            if len(terms(title)) >= 3 and not self._people.appear_in(title):
                return _Topic(title, main, commits)
        return None

    def _match_cases(self) -> Iterator[Case]:
        for topic in self._topics:
            if topic.main.hash in self._indexed:
                same_subject = self._by_title[title_key(topic.main.subject)]
                expected = [c.hash for c in same_subject if _same_patch(c, topic.main)]
                accepted = [c.hash for c in topic.commits if c.hash not in expected]
                yield self._case(topic, expected, accepted)

    def _no_match_cases(self) -> Iterator[Case]:
        for topic in self._topics:
            if not any(
                c.hash in self._indexed or self._by_title[title_key(c.subject)]
                for c in topic.commits
            ):
                yield self._case(topic, [], [])

    def _case(self, topic: _Topic, expected: list[str], accepted: list[str]) -> Case:
        sentences = dict.fromkeys(_sentences(topic))
        fresh = (s for s in sentences if s and s != topic.title and not is_no_reason(s))
        reasons = list(islice((s for s in fresh if not self._people.appear_in(s)), MOST_REASONS))
        return Case(
            case_id=f"{MINED}-{topic.main.hash[:12]}",
            application_title=topic.title,
            application_reasons=tuple(reasons),
            expected_commit_hashes=tuple(expected),
            accepted_commit_hashes=tuple(accepted),
            distractor_commit_hashes=tuple(islice(self._lookalikes(topic, reasons), DISTRACTORS)),
            should_match=bool(expected),
            tags=(MINED,) if expected else (MINED, "no_match"),
            labelled_by="cases mine",
        )

    def _lookalikes(self, topic: _Topic, reasons: list[str]) -> Iterator[str]:
        """The nearest commits that share neither a subject nor a ticket with the change."""
        subjects = {title_key(commit.subject) for commit in topic.commits}
        own_tickets = {ticket for commit in topic.commits for ticket in tickets(commit.subject)}
        scores = self._index.scores(terms(" ".join([topic.title, *reasons])))
        for position in ranking(scores):
            commit = self._searchable[position]
            if not scores[position]:
                return
            related = title_key(commit.subject) in subjects or own_tickets & tickets(commit.subject)
            if not (related or is_chore(commit.subject) or _same_patch(commit, topic.main)):
                yield commit.hash


def _sentences(topic: _Topic) -> Iterator[str]:
    """What the main commit says, then the siblings that are about the same thing."""
    body, squashed = split_squash(topic.main.message)
    yield from body_sentences(body)
    yield plain_title(topic.main.subject)
    siblings = [Commit("", message) for message in squashed]
    siblings += [Commit(c.hash, c.subject) for c in topic.commits]
    for sibling in siblings:
        subject = plain_title(sibling.subject)
        on_topic = share_a_topic(subject, topic.title)
        if on_topic and not is_supporting(sibling) and not is_no_reason(subject):
            yield subject
            yield from body_sentences(sibling.message.partition("\n")[2])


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
