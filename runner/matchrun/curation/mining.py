"""Making cases out of the changes in a history."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from matchrun.cases.case import MINED, Case
from matchrun.commits.git import Repository
from matchrun.commits.history import MOST_PATHS, Commit, read_log, with_changes
from matchrun.commits.lookup import people
from matchrun.curation.labels import NO_MATCH_TAG
from matchrun.curation.messages import body_sentences, plain_title, split_squash, tickets, title_key
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.search.bm25 import Index, ranking
from matchrun.search.tokens import split_words, terms, words

DISTRACTORS = 2
MOST_REASONS = 3


class Change(NamedTuple):
    commits: list[Commit]
    """Oldest first, without merges."""
    merge: Commit | None = None


class _Topic(NamedTuple):
    """A change that can become a case."""

    title: str
    main: Commit
    commits: list[Commit]


def mine_cases(
    repository: Repository, until: str | None, limit: int, repository_id: int | None = None
) -> tuple[list[Case], str]:
    """Cases for the newest changes, and their description. Work after `until` is no-match."""
    if repository.is_shallow:
        log.warning(f"{repository.path} is a shallow clone, so only part of its history is mined")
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
    if repository_id is not None:
        cases = [replace(case, repository_ids=(repository_id,)) for case in cases]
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
        own = [by_hash[commit.hash] for commit in change.commits if commit.hash in by_hash]
        commits = [commit for commit in own if not is_chore(commit.subject)]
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
            if names_some_work(title, main) and not self._people.appear_in(title):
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
            tags=(MINED,) if expected else (MINED, NO_MATCH_TAG),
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


MOST_COMMITS_IN_A_CHANGE = 20

_MERGES_A_MAIN_LINE = re.compile(
    r"Merge (?:remote-tracking )?branch '"
    r"(?:\S+/)?(?:main|master|develop|dev|trunk|unstable|\d+\.\S+)'|Add '.+/' from commit '"
)


def group_changes(history: Sequence[Commit]) -> list[Change]:
    """`history` has the tip first. The changes come oldest first."""
    changes: list[Change] = []
    for change in _by_merge(history):
        if changes and _continues(changes[-1], change):
            changes[-1].commits.extend(change.commits)
        else:
            changes.append(change)
    return changes


def _continues(earlier: Change, later: Change) -> bool:
    """In a linear history, neighbours that name one ticket are one change."""
    if earlier.merge or later.merge or len(earlier.commits) >= MOST_COMMITS_IN_A_CHANGE:
        return False
    return bool(tickets(earlier.commits[-1].subject) & tickets(later.commits[0].subject))


def _by_merge(history: Sequence[Commit]) -> Iterator[Change]:
    unseen = {commit.hash: commit for commit in history}

    def line_from(tip: str) -> list[Commit]:
        """First parents, newest first, down to where the line joins one already walked."""
        line = []
        while commit := unseen.pop(tip, None):
            line.append(commit)
            tip = commit.parents[0] if commit.parents else ""
        return line

    pending = line_from(history[0].hash)
    while pending:
        commit = pending.pop()
        if not commit.is_merge:
            yield Change([commit])
        for parent in commit.parents[1:]:
            side = line_from(parent)
            own = [merged for merged in reversed(side) if not merged.is_merge]
            # A branch that gathers other branches is a main line too, not one change.
            gathers = any(p in unseen for merged in side for p in merged.parents[1:])
            too_long = len(own) > MOST_COMMITS_IN_A_CHANGE
            if gathers or too_long or _MERGES_A_MAIN_LINE.match(commit.subject):
                pending += side
            elif own:
                yield Change(own, commit)


_CHORE = re.compile(
    r"(?i)(revert|bump|wip|fixup!|squash!|pre-commit|release v?\d|merge (branch|pull|remote|tag)"
    r"|update \S+ from v?\d\S* to)(?![a-z])"
)
_SUPPORTING = re.compile(r"(?i)\W*(tests?|docs?|chore|style)\b")
_RELEASE_PREFIX = re.compile(r"(?i)\W*(chore\W+)?release\s*[:/)\]]")
_VERSION = re.compile(r"(?i)\bv?\d+(?:\.\d+)+\w*(?:[ .-](?:rc|dev|post|alpha|beta)[ .]?\d*\b)?")
_WHOLE_VERSION = re.compile(r"(?i)\d\.\d+\.\d|\d[ .-]?(?:rc|ga)\d*\b")
_CHANGELOG_FILE = re.compile(
    r"(?:^|/)(?:(?:CHANGES|NEWS|HISTORY|\d*-?RELEASE.?NOTES|(?i:changelog))(?:\.(?:md|rst|txt))?$"
    r"|(?:CHANGES|changelog\.d|newsfragments|\.changeset)/)"
)
_ABOUT_THE_REQUEST = re.compile(
    r"""(?i: change[ -]?(?:log|note|entry|file|description) | news\ (?:entry|fragment|file)
           | release\ notes? | \btypos?\b | merge\ conflict | pre-commit | \bPR\ number
           | (?:code|after|on|from|per)\ review | review(?:ers?)?\ (?:comment|feedback|suggestion)
           | \baddress\w*\ .*(?:review|comment|feedback) | before\ merge
           | ^(?:update|create|delete)\ \S+\.\w+$ | ^(?:add|updat)\w*\ (?:missing\ )?changes\b
           | ^(?:add|fix|updat|run)\w*\ (?:for\ |an?\ |the\ |more\ |missing\ |failed\ )?
             (?:unit\ )?(?:tests?|lint\w*|ci|flake8|mypy|formatting|docs)(?:\ \w+)?\.?$
       ) | \bCHANGES\b | 오타 | 리뷰\ ?반영 | 충돌\ ?해결 | 변경\ ?(?:로그|이력) | 체인지\ ?로그""",
    re.VERBOSE,
)


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RELEASE_WORDS = _listed("release releases version prepare bump 릴리스 릴리즈 버전")
_SAID_OF_A_RELEASE = _RELEASE_WORDS | _listed(
    """a add after and back business candidate changelog changes cut development docs final for ga
    increment is iteration minor new next notes number of open patch patches post prep preparing
    released set stable start tag template the to up update 노트 배포 변경 업 업데이트 준비"""
)
_SAID_OF_ANY_WORK = _listed(
    """a add added adds all an and are as at be by can change changed code do file files fix fixed
    fixes for from if improve in into is it make more new no not of on or remove removed so some
    support that the this to update updated use when with
    강화 개선 검증 관련 구현 기능 기반 기존 기준 및 반영 변경 보강 삭제 설정 수정 완화 적용
    정리 제거 처리 추가 확보"""
)


_SAID_OF_ANY_FILE = _SAID_OF_ANY_WORK | _listed(
    "create delete edit modify readme rename upload via 내용 생성 업데이트 작성 파일"
)


def names_some_work(title: str, commit: Commit) -> bool:
    """`Update README.md`, which GitHub's editor proposes, names only a file."""
    files = {name.lower() for path in commit.paths for name in (path, path.rpartition("/")[2])}
    rest = " ".join(word for word in title.lower().split() if word.strip("`,") not in files)
    return len(terms(title)) >= 3 and not _SAID_OF_ANY_FILE.issuperset(words(rest))


def is_chore(subject: str) -> bool:
    """A revert, a bump, a merge or a release."""
    return bool(_CHORE.match(plain_title(subject))) or _is_release(subject)


def is_supporting(commit: Commit) -> bool:
    """Tests, documents or tidying, by the subject's prefix."""
    return bool(_SUPPORTING.match(commit.subject))


def changes_only_the_changelog(commit: Commit) -> bool:
    return all(map(_CHANGELOG_FILE.search, commit.paths))


def is_no_reason(sentence: str) -> bool:
    """A line such as `Add changelog entry` or `Address review comments`."""
    return is_chore(sentence) or bool(_ABOUT_THE_REQUEST.search(sentence))


def share_a_topic(one: str, other: str) -> bool:
    """Whether two texts have a term in common, beyond those of any commit's subject."""
    shared = set(terms(one, split_words)).intersection(terms(other, split_words))
    return any(len(term) > 1 for term in shared - _SAID_OF_ANY_WORK)


def _is_release(subject: str) -> bool:
    """`Prepare release 1.2` is one. `Release the lock` and `Drop Python 3.8` are not."""
    if _RELEASE_PREFIX.match(subject):
        return True
    title = plain_title(subject)
    said = set(words(_VERSION.sub(" ", title)))
    names_a_release, others = not said.isdisjoint(_RELEASE_WORDS), said - _SAID_OF_A_RELEASE
    if not _VERSION.search(title):
        return names_a_release and not others
    if names_a_release or not others:
        return len(others) <= 1  # The one other word is the product's name.
    return len(said - {"ga"}) == 1 and bool(_WHOLE_VERSION.search(title))  # As in `Redis 7.0.1`.


_CREDIT_OR_ADDRESS = re.compile(
    r"""@\w | :// | \bat\ \S+\ dot\b | \bthanks?\b | \bkudos\b | 님
      | \b(?: patch(?:es)? | reported | suggested | contributed | written | reviewed | authored
            | provided | submitted | found | spotted | noticed | tested | acked | off )[\ -]by\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TRAILER_NAME = re.compile(r"(?im)^[\w -]+[ -]by: *([^<\n]+?) *(?:<|$)")
_PLACEHOLDERS = {"admin", "bot", "dev", "github", "root", "test", "ubuntu", "unknown", "user"}


class People:
    def __init__(self, identities: Iterable[str], messages: Sequence[str]) -> None:
        """`identities` are git's names and addresses."""
        names = {name for message in messages for name in _TRAILER_NAME.findall(message)}
        handles: set[str] = set()
        for identity in identities:
            (handles if "@" in identity else names).add(identity.rpartition("@")[0] or identity)
        # Korean joins a particle to a name, so it is no word of its own.
        self._korean = [name for name in names if re.fullmatch("[가-힣]{2,}", name)]
        whole = {tuple(word.lower() for word in _words(name)) for name in names if len(name) >= 3}
        self._whole = {name for name in whole if not _PLACEHOLDERS.issuperset(name)}
        self._lengths = {len(name) for name in self._whole}

        # A part such as Mark may be an ordinary word, which the history then uses in lower case.
        uses = Counter(word for m in messages for word in set(re.findall(r"(?<= )[a-z]+(?= )", m)))
        ordinary = {word for word, count in uses.items() if count >= 2} | _PLACEHOLDERS
        self._parts = {part for name in self._whole for part in name if len(part) >= 3} - ordinary
        self._handles = {h.lower().rpartition("+")[2] for h in handles if len(h) >= 5} - ordinary

    def appear_in(self, text: str) -> bool:
        written = _words(text)
        lower = [word.lower() for word in written]
        phrases = (tuple(lower[i : i + n]) for n in self._lengths for i in range(len(lower)))
        return (
            bool(_CREDIT_OR_ADDRESS.search(text))
            or not self._whole.isdisjoint(phrases)
            or not self._parts.isdisjoint(word.lower() for word in written if word.istitle())
            or not self._handles.isdisjoint(re.findall(r"\w+(?:[.-]\w+)*", text.lower()))
            or any(name in text for name in self._korean)
        )


def _words(text: str) -> list[str]:
    """Without accents, which people drop when they type a name."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", bare)
