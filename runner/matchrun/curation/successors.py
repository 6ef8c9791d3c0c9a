"""Finding the commit that took another's place in a rebase, an amend or a squash."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from matchrun.commits.catalogue import EVERY_TIP, Catalogue
from matchrun.commits.history import Commit, read_log
from matchrun.commits.lookup import changed_lines, patch_ids, touched_paths
from matchrun.curation.messages import plain_title
from matchrun.plumbing.text import normalise

MOST_DIFFS_COMPARED = 50


class Succession(NamedTuple):
    evidence: str
    commits: list[Commit]


class Successors:
    def __init__(self, catalogue: Catalogue, hashes: Collection[str]) -> None:
        """`hashes` are the commits that will be asked about, reachable or not."""
        self._catalogue, repository = catalogue, catalogue.repository
        self._commits = catalogue.commits
        if lost := [commit for commit in hashes if commit not in catalogue.commits]:
            unreachable = read_log(repository, "--no-walk", only=lost)
            self._commits = self._commits | {commit.hash: commit for commit in unreachable}
        self._paths = touched_paths(repository, self._commits) if hashes else {}

        # Only commits that touch the same files can be twins, which spares diffing the rest.
        wanted = {self._paths[commit] for commit in hashes}
        self._patch_ids = patch_ids(repository, [c for c, p in self._paths.items() if p in wanted])
        self._by_patch_id = defaultdict(list)
        for commit, patch_id in self._patch_ids.items():
            if commit in catalogue.commits:
                self._by_patch_id[patch_id].append(commit)

    def twins(self, commit: str) -> list[str]:
        """The reachable others that make the same change."""
        same = self._by_patch_id.get(self._patch_ids.get(commit, ""), [])
        return [twin for twin in same if twin != commit]

    def of(self, commit: str, among: Collection[str]) -> Succession | None:
        """The commits of `among` that the strongest evidence points to."""
        for evidence, hashes in self._evidence(commit, among):
            if found := [self._commits[each] for each in hashes if each in among]:
                return Succession(evidence, found)
        return None

    def _evidence(self, old: str, among: Collection[str]) -> Iterator[tuple[str, list[str]]]:
        yield "patch id", self.twins(old)
        # `cherry-pick -x` and `merge --squash` name their source; so does a revert, but otherwise.
        source = re.compile(rf"(?m)(?:cherry picked from |^)commit {old}")
        yield "its message", [h for h, c in self._commits.items() if source.search(c.message)]
        if old not in self._paths:
            return
        later = self._catalogue.history_of(*EVERY_TIP, f"^{old}")
        near = [self._commits[h] for h in later if h in among and self._paths[old] & self._paths[h]]
        subject = self._commits[old].subject
        yield "subject", [c.hash for c in near if plain_title(c.subject) == plain_title(subject)]
        yield "a squashed subject", [c.hash for c in near if _lists(c, subject)]
        yield "its changed lines", self._repeating(old, near[:MOST_DIFFS_COMPARED])

    def _repeating(self, old: str, near: Sequence[Commit]) -> list[str]:
        """The commit that repeats most of the old one's changes, if that is half or more."""
        lines = changed_lines(self._catalogue.repository, [old, *(c.hash for c in near)])
        own = lines.pop(old)
        best = max(lines, key=lambda commit: len(own & lines[commit]), default=None)
        return [best] if best and own and 2 * len(own & lines[best]) >= len(own) else []


def _lists(commit: Commit, subject: str) -> bool:
    lines = commit.message.splitlines()[1:]
    return normalise(subject) in (normalise(line).lstrip("*- ") for line in lines)
