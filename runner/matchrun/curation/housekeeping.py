"""Telling the upkeep of a repository from work that a meeting could have decided."""

import re

from matchrun.commits.history import Commit
from matchrun.curation.messages import plain_title
from matchrun.search.tokens import split_words, terms, words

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
