"""The repositories that `--repo` names, and which of their commits WhyLog would index."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from matchrun.commits.git import Repository
from matchrun.commits.history import CHECKED_OUT, Commit, in_folder, read_log
from matchrun.commits.lookup import find_commits, object_kinds
from matchrun.commits.patches import read_patches
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted, some_of

EVERY_TIP = ("--branches", "--tags", "--remotes", *CHECKED_OUT)

_HERE, _ORIGIN = "refs/heads/", "refs/remotes/origin/"
_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


class Clone(Repository):
    def __init__(self, place: str, branch: str | None = None) -> None:
        """`place` is `DIR` or `ID=DIR`. `branch` is the default one, if git would not know it."""
        numbered = re.fullmatch(r"([0-9]{1,18})=(.+)", place)
        self.repository_id = int(numbered[1]) if numbered else None
        """WhyLog's id of this repository, if the user gave it."""
        self._named_branch = branch
        folder = numbered[2] if numbered else place
        # No shell expands the tilde in `2=~/shop`.
        super().__init__(Path(folder).expanduser() if folder.startswith("~/") else Path(folder))

    def serves(self, repository_ids: Sequence[int]) -> bool:
        """Whether a case with these ids of its own may find its commits here."""
        return not repository_ids or self.repository_id in (None, *repository_ids)

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """Those that a branch or tag reaches, remote ones included. By full hash, newest first."""
        return {commit.hash: commit for commit in read_log(self, *EVERY_TIP)}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.commits)

    def starting_with(self, prefix: str) -> list[str]:
        start = bisect_left(self._sorted, prefix)
        following = (self._sorted[place] for place in range(start, len(self._sorted)))
        return list(takewhile(lambda full: full.startswith(prefix), following))

    def history_of(self, *revisions: str) -> list[str]:
        """The hashes that `git rev-list` gives for the revisions, oldest first."""
        return self.text("rev-list", "--reverse", *revisions, "--").split()

    @cached_property
    def indexed(self) -> set[str]:
        """WhyLog indexes the default branch, without its merges."""
        tips = self._tips(self.default_branch) or [self.resolve(self.default_branch)]
        return in_folder(self, self.history_of("--no-merges", *tips))

    @cached_property
    def default_branch(self) -> str:
        """The one that `origin` calls its default; failing that, one with a usual name."""
        if named := self._named_branch or self._refs.get(f"{_ORIGIN}HEAD"):
            return named.removeprefix(_ORIGIN)
        current = self.text("branch", "--show-current").strip()
        likeliest = [current] if self.is_bare or current in _USUAL_DEFAULTS else []
        return next(filter(self._tips, [*likeliest, *_USUAL_DEFAULTS, current]), "HEAD")

    def _tips(self, branch: str) -> list[str]:
        """The branch here and at `origin`, since either may be ahead."""
        return [ref for ref in (_HERE + branch, _ORIGIN + branch) if ref in self._refs]

    @cached_property
    def _refs(self) -> dict[str, str]:
        """Each branch's ref, and the one that it stands for if it is symbolic."""
        listed = self.text("for-each-ref", "--format=%(refname):%(symref)", _HERE, _ORIGIN)
        return dict(line.split(":") for line in listed.split("\n") if line)

    def too_shallow(self, lacking: str) -> InputError:
        return InputError(
            f"{self.path} is a shallow clone, which lacks {lacking}; run `git fetch --unshallow` "
            "there, or set `fetch-depth: 0` on actions/checkout"
        )


class Clones(list[Clone]):
    """Clones that hold some commits between them."""

    def starting_with(self, prefix: str) -> list[str]:
        """Full hashes. A commit that a fork shares with its origin counts once."""
        return list(dict.fromkeys(full for clone in self for full in clone.starting_with(prefix)))

    def subjects(self, hashes: Collection[str]) -> dict[str, str]:
        """Of the hashes or prefixes that name one commit, on any branch."""
        found = (find_commits(clone, hashes) for clone in self)
        return {name: commit.subject for commits in found for name, commit in commits.items()}

    def homes_of(self, hashes: Iterable[str]) -> dict[Repository, list[str]]:
        """Each commit under the first clone that can show what it changed, if one can."""
        homes: dict[Repository, list[str]] = {}
        homeless = list(dict.fromkeys(hashes))
        for clone in self:
            kinds, cut_off = object_kinds(clone, homeless), clone.cut_off()
            held = {h for h in homeless if kinds[h] == (h, "commit") and h not in cut_off}
            homes[clone] = [commit for commit in homeless if commit in held]
            homeless = [commit for commit in homeless if commit not in held]
        return homes

    def never_indexed(self, hashes: Iterable[str]) -> set[str]:
        """Those that the service would refuse, as far as the clones show."""
        patches = read_patches(self.homes_of(hashes))
        return {patch.hash for patch in patches if not patch.can_be_indexed}

    def require(self, hashes: Sequence[str]) -> Mapping[Repository, Sequence[str]]:
        """`homes_of`, where every commit must have one."""
        if hashes and not self:
            raise InputError("no clone to read the corpus from: pass --repo DIR, or set repo")
        homes = self.homes_of(hashes)
        if absent := sorted(set(hashes).difference(*homes.values())):
            lacking = f"{counted(len(absent), 'commit')} of the corpus ({some_of(absent, 2)})"
            self.require_depth(lacking)
            raise InputError(
                f"{some_of(str(clone.path) for clone in self)}: cannot find {lacking}; "
                "run `git fetch` there, or name each repository's clone with --repo"
            )
        return homes

    def require_depth(self, lacking: str) -> None:
        """A shallow clone takes the blame for commits that none of them has."""
        for clone in self:
            if clone.is_shallow:
                raise clone.too_shallow(lacking)


def open_clones(places: Iterable[str], branch: str | None = None) -> Clones:
    return Clones(Clone(place, branch) for place in dict.fromkeys(places))
