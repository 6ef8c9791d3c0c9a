"""A corpus: a fixed list of commits, and the names under which a service holds them.

A service can delete nothing, and searches by repository id. So each `corpus add` makes a batch, and
a batch's spare id and aliases follow from its content alone. Two corpora then share the batches
that they have in common, and nothing else.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from matchrun.cases.case import Case
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.files import pretty_json, read_json, require_version, write_text
from matchrun.plumbing.hashes import MIN_HASH_DIGITS, CommitSet
from matchrun.plumbing.text import some_of

FORMAT_KEY = "matchrun_corpus"
FORMAT_VERSION = 1

_MOST_NAMED = 10
_SEALS = 3  # One alone may be refused, or be hidden by the matcher.
# The service scores a number of a title, such as 20 or 401, that occurs inside a repository id.
_SPARE_DIGITS = "3456789"
_SPARE_LENGTH = 9
_HEX_WORD = re.compile(rf"(?<![0-9A-Za-z])[0-9A-Fa-f]{{{MIN_HASH_DIGITS},64}}(?![0-9A-Za-z])")


def _digest(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()


def _spare_id(digest: str) -> int:
    digits = (_SPARE_DIGITS[byte % len(_SPARE_DIGITS)] for byte in bytes.fromhex(digest))
    return int("".join(digits)[:_SPARE_LENGTH])


class Entry(NamedTuple):
    """One commit of a corpus, with the hash and the repository id that a service is told."""

    commit: str
    alias: str
    spare_id: int

    def twin(self) -> "Entry":
        """A second copy, which no run searches."""
        digest = _digest("twin of", self.alias)
        return Entry(self.commit, digest[: len(self.commit)], _spare_id(digest))


@dataclass(frozen=True, eq=False)
class Batch:
    repository_id: int
    commits: tuple[str, ...]
    """Oldest first, which is the order of loading."""

    @cached_property
    def digest(self) -> str:
        return _digest(self.repository_id, *sorted(self.commits))

    @cached_property
    def spare_id(self) -> int:
        return _spare_id(self.digest)

    @cached_property
    def entries(self) -> list[Entry]:
        return [Entry(h, _digest(self.digest, h)[: len(h)], self.spare_id) for h in self.commits]


@dataclass(frozen=True)
class Corpus:
    path: Path
    batches: tuple[Batch, ...] = ()
    refused: Mapping[str, str] = field(default_factory=dict)
    """The commits that a service would not index, each with its reason."""
    reworded: str = ""
    """When a service last got a lost commit again, and summarised it in other words."""

    @cached_property
    def digest(self) -> str:
        """Equal where an unchanged matcher gives the same answers."""
        commits = _digest(*sorted(batch.digest for batch in self.batches))[:16]
        return f"{commits} of {self.reworded}" if self.reworded else commits

    @property
    def repository_ids(self) -> tuple[int, ...]:
        return tuple(sorted({batch.repository_id for batch in self.batches}))

    def batches_of(self, repository_ids: Sequence[int]) -> list[Batch]:
        """No ids mean all."""
        return [b for b in self.batches if not repository_ids or b.repository_id in repository_ids]

    def indexable(self, batch: Batch) -> list[Entry]:
        return [entry for entry in batch.entries if entry.commit not in self.refused]

    @cached_property
    def seals(self) -> list[Entry]:
        """The newest of each batch. They are loaded last, so a load that stopped lacks them."""
        return [entry for batch in self.batches for entry in self.indexable(batch)[-_SEALS:]]

    def with_commits(self, repository_id: int, commits: Iterable[str]) -> "Corpus":
        """Those that are new to that repository make one more batch."""
        known = {commit for batch in self.batches_of([repository_id]) for commit in batch.commits}
        new = tuple(commit for commit in dict.fromkeys(commits) if commit not in known)
        return replace(self, batches=(*self.batches, Batch(repository_id, new))) if new else self

    def find(self, label: str, repository_ids: Sequence[int]) -> Entry | None:
        """The commit of those repositories that has this hash or prefix."""
        for number, entry in self._by_prefix.get(label[:MIN_HASH_DIGITS], ()):
            if entry.commit.startswith(label) and (not repository_ids or number in repository_ids):
                return entry
        return None

    def by_alias(self, alias: str) -> Entry | None:
        """The commit that a service means by this hash or prefix."""
        return self._by_alias.get(self._from_aliases.known.spelling_of(alias) or "")

    def why_absent(self, label: str, repository_ids: Sequence[int]) -> str | None:
        """Why a search of those repositories can never return a commit, if that is so."""
        if entry := self.find(label, repository_ids):
            refusal = self.refused.get(entry.commit)
            return None if refusal is None else f"was refused by the service ({refusal})"
        if self.find(label, ()):
            asked = some_of(map(str, repository_ids))
            return f"is in the corpus, but not under the repository id {asked}"
        return "is not in the corpus"

    def beyond_reach(self, case: Case, repository_ids: Sequence[int]) -> list[str]:
        """A line for each expected commit that `case` can never get."""
        ids = case.repository_ids or repository_ids
        whys = ((label, self.why_absent(label, ids)) for label in case.expected_commit_hashes)
        return [f"case {case.case_id!r}: the expected commit {h} {why}" for h, why in whys if why]

    def check(self, cases: Sequence[Case], repository_ids: Sequence[int]) -> None:
        """Refuses a repository that the corpus lacks, and names expected commits beyond reach."""
        asked = {number for case in cases for number in case.repository_ids or repository_ids}
        if unknown := sorted(asked.difference(self.repository_ids)):
            raise InputError(
                f"{self.path} has no repository {some_of(map(str, unknown))}, only "
                f"{some_of(map(str, self.repository_ids))}; `matchrun corpus add` adds one"
            )
        absent = [line for case in cases for line in self.beyond_reach(case, repository_ids)]
        for line in absent[:_MOST_NAMED]:
            log.warning(line)
        if rest := absent[_MOST_NAMED:]:
            log.warning(f"and so for {len(rest):,} more, which `matchrun cases check` lists")

    def require_expected(self, cases: Sequence[Case], repository_ids: Sequence[int]) -> None:
        """Refuses a gated case that fails because the corpus is behind, whatever the matcher."""
        problems = []
        for case in (case for case in cases if case.is_gated):
            ids = case.repository_ids or repository_ids
            if not any(self.find(label, ids) for label in case.expected_commit_hashes):
                problems += self.beyond_reach(case, ids)
        if problems:
            advice = "extend it with `matchrun corpus add`, or quarantine the case"
            raise InputError.listing(self.path, [f"{line}; {advice}" for line in problems])

    def as_it_was(self, digest: str) -> "Corpus | None":
        """Before it grew."""
        sizes = range(len(self.batches), 0, -1)
        reworded = digest.partition(" of ")[2]
        earlier = (replace(self, batches=self.batches[:n], reworded=reworded) for n in sizes)
        return next((corpus for corpus in earlier if corpus.digest == digest), None)

    def disguised(self, value: Any) -> Any:
        """JSON in which each text that quotes a hash of the corpus quotes its alias."""
        return self._to_aliases.of(value)

    def revealed(self, value: Any) -> Any:
        """JSON with real hashes and repository ids in place of the aliases and spare ids."""
        return self._from_aliases.of(value)

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for batch in self.batches for entry in batch.entries]

    @cached_property
    def _by_prefix(self) -> dict[str, list[tuple[int, Entry]]]:
        by_prefix = defaultdict(list)
        for batch in self.batches:
            for entry in batch.entries:
                by_prefix[entry.commit[:MIN_HASH_DIGITS]].append((batch.repository_id, entry))
        return by_prefix

    @cached_property
    def _by_alias(self) -> dict[str, Entry]:
        return {entry.alias: entry for entry in self.entries}

    @cached_property
    def _to_aliases(self) -> "_Translation":
        return _Translation({entry.commit: entry.alias for entry in reversed(self.entries)}, {})

    @cached_property
    def _from_aliases(self) -> "_Translation":
        ids = {batch.spare_id: batch.repository_id for batch in self.batches}
        return _Translation({entry.alias: entry.commit for entry in self.entries}, ids)


class _Translation:
    """A hash that is cut short stays as short."""

    def __init__(self, hashes: Mapping[str, str], ids: Mapping[int, int]) -> None:
        self._hashes, self.known, self._ids = hashes, CommitSet(hashes), ids

    def of(self, value: Any, key: str = "") -> Any:
        if isinstance(value, str):
            return _HEX_WORD.sub(self._of_word, value)
        if isinstance(value, dict):
            return {self.of(name): self.of(child, name) for name, child in value.items()}
        if isinstance(value, list | tuple):
            children = [self.of(child) for child in value]
            if key == "repository_ids":  # Several batches stand for one repository.
                return [n for place, n in enumerate(children) if n not in children[:place]]
            return children
        if key == "repository_id" and value not in self._ids:
            # A real id was never sent, so it must not pass for one that was asked for.
            return next((spare for spare, real in self._ids.items() if real == value), value)
        return self._ids.get(value, value)

    def _of_word(self, found: re.Match[str]) -> str:
        word = found[0]
        if word.isdigit() and int(word) in self._ids:
            return str(self._ids[int(word)])
        known = self.known.spelling_of(word.lower())
        return self._hashes[known][: len(word)] + word[len(known) :] if known else word


def _whole(commit: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", commit):
        raise ValueError("must be a whole commit hash")
    return commit.lower()


_WholeHash = Annotated[str, AfterValidator(_whole)]


class _StoredBatch(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    repository_id: Annotated[int, Field(ge=0)]
    commits: list[_WholeHash]


class _StoredCorpus(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    matchrun_corpus: Literal[1]
    batches: list[_StoredBatch]
    refused: dict[_WholeHash, str] = {}
    reworded: Annotated[str, Field(pattern=r"^[\dTZ:-]*$")] = ""


def read_corpus(path: Path) -> Corpus:
    """A commit that two batches list, as after a merge of two branches, is the first one's."""
    if not path.exists():
        raise InputError(f"{path}: no such file; `matchrun corpus add` writes a corpus")
    document = read_json(path)
    if not isinstance(document, dict) or FORMAT_KEY not in document:
        raise InputError(f'{path}: not a corpus, since it has no "{FORMAT_KEY}"')
    require_version(path, document[FORMAT_KEY], FORMAT_VERSION)
    try:
        stored = _StoredCorpus.model_validate(document)
    except ValidationError as error:
        raise InputError.listing(f"damaged corpus: {path}", validation_problems(error)) from None
    corpus = Corpus(path, refused=stored.refused, reworded=stored.reworded)
    for batch in stored.batches:
        corpus = corpus.with_commits(batch.repository_id, batch.commits)
    if not corpus.batches:
        raise InputError(f"{path}: holds no commit; delete it, and run `matchrun corpus add`")
    return corpus


def write_corpus(corpus: Corpus) -> None:
    batches = [{"repository_id": b.repository_id, "commits": b.commits} for b in corpus.batches]
    refused = dict(sorted(corpus.refused.items()))
    reworded = {"reworded": corpus.reworded} if corpus.reworded else {}
    document = {FORMAT_KEY: FORMAT_VERSION, **reworded, "refused": refused, "batches": batches}
    write_text(corpus.path, pretty_json(document))
