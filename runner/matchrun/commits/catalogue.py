"""All the commits of a repository, and those among them that WhyLog would index."""

from bisect import bisect_left
from functools import cached_property
from itertools import takewhile

from matchrun.commits.git import Repository
from matchrun.commits.history import CHECKED_OUT, in_folder, read_log
from matchrun.plumbing.errors import InputError

EVERY_TIP = ("--branches", "--tags", "--remotes", *CHECKED_OUT)

_USUAL_DEFAULTS = ("main", "master", "develop", "trunk")


class Catalogue:
    """The commits that a branch or tag reaches, remote ones included."""

    def __init__(self, repository: Repository, branch: str | None = None) -> None:
        """`branch` names the default branch, where git would not know it."""
        self.repository, self._named_branch = repository, branch
        log = read_log(repository, *EVERY_TIP)
        self.commits = {commit.hash: commit for commit in log}
        """By full hash, newest first."""
        self._sorted = sorted(self.commits)

    def starting_with(self, prefix: str) -> list[str]:
        start = bisect_left(self._sorted, prefix)
        following = (self._sorted[place] for place in range(start, len(self._sorted)))
        return list(takewhile(lambda full: full.startswith(prefix), following))

    def history_of(self, *revisions: str) -> list[str]:
        """The hashes that `git rev-list` gives for the revisions, oldest first."""
        return self.repository.text("rev-list", "--reverse", *revisions, "--").split()

    @cached_property
    def default_branch(self) -> str:
        """The one that `origin` calls its default; failing that, one with a usual name."""
        if self._named_branch:
            return self._named_branch
        if remote := self._branch_behind("refs/remotes/origin/HEAD"):
            return remote.removeprefix("refs/remotes/origin/")
        current = self._branch_behind("HEAD").removeprefix("refs/heads/")
        is_bare = self.repository.text("rev-parse", "--is-bare-repository").strip() == "true"
        if current and (is_bare or current in _USUAL_DEFAULTS):
            return current
        return next(filter(self._tips, _USUAL_DEFAULTS), current or "HEAD")

    @cached_property
    def default_tips(self) -> list[str]:
        """The default branch here and at `origin`, since either may be ahead."""
        return self._tips(self.default_branch) or [self.repository.resolve(self.default_branch)]

    @cached_property
    def indexed(self) -> frozenset[str]:
        """WhyLog indexes the default branch, without its merges."""
        plain = self.history_of("--no-merges", *self.default_tips)
        return frozenset(in_folder(self.repository, plain))

    def _tips(self, branch: str) -> list[str]:
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        listed = self.repository.text("for-each-ref", "--format=%(objectname) %(refname)", *refs)
        pairs = (line.split(" ", 1) for line in listed.splitlines())
        return [tip for tip, ref in pairs if ref in refs]

    def _branch_behind(self, name: str) -> str:
        try:
            branch = self.repository.text("symbolic-ref", name).strip()
            self.repository.resolve(branch)
        except InputError:
            return ""
        return branch
