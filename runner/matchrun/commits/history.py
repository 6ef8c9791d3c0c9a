"""Commits with their messages, paths and changed identifiers."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from matchrun.commits.git import Repository

MOST_PATHS = 100
MOST_IDENTIFIERS = 300
# A bare repository's HEAD may name a branch that nobody ever pushed.
CHECKED_OUT = ("--ignore-missing", "HEAD")

_MOST_BYTES_READ = 50_000
_COMMITS_PER_PROCESS = 1000
_MARK = b"\0\n"  # No message holds it, and no line of a diff.
_SUBTREE = "^git-subtree-dir: "
_IDENTIFIER = re.compile(r"[^\W\d]\w{1,59}")
_MACHINE_WRITTEN = re.compile(rb"(\.lock|-lock\.\w+|\.sum|\.min\.\w+|\.map|\.svg)\"?$| b/vendor/")
# The last three are today's defaults, which other versions of git need not share.
DIFF_OPTIONS = (
    *("--no-walk=unsorted", "--stdin", "--root", "--find-renames"),
    *("-l1000", "--diff-algorithm=myers", "--indent-heuristic"),
)


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    message: str
    parents: Sequence[str] = ()
    paths: Sequence[str] = ()
    identifiers: Sequence[str] = ()

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    @property
    def text(self) -> str:
        """What a search reads."""
        return " ".join([self.message, *self.paths, *self.identifiers])

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def read_log(repository: Repository, *revisions: str, only: Iterable[str] = ()) -> list[Commit]:
    """Hashes, parents and messages, children before parents."""
    arguments = ("log", "-z", "--date-order", "--format=%H %P%n%B", "--stdin", *revisions, "--")
    commits = []
    for record in filter(None, repository.text(*arguments, stdin=only).split("\0")):
        hashes, _, message = record.partition("\n")
        own, *parents = hashes.split()
        commits.append(Commit(own, message.strip(), parents))
    return commits


def log_changes(
    repository: Repository, hashes: Iterable[str], *options: str, largest_file: str = "512m"
) -> Iterator[tuple[Commit, Iterator[bytes]]]:
    """Each commit, and the lines that `git log` prints for it. Read them before the next commit.

    Git skips a file above `largest_file` as it does a binary one.
    """
    lines = repository.diffs(
        *("-c", f"core.bigFileThreshold={largest_file}"),
        *("log", *DIFF_OPTIONS, *options, "--format=%x00%n%H%n%B%n%x00"),
        hashes=hashes,
    )
    with closing(lines):
        next(lines, None)
        while heading := b"".join(iter(lines.__next__, _MARK)):
            own, _, message = heading.decode("utf-8", "replace").partition("\n")
            yield Commit(own, message.rstrip()), iter(lines.__next__, _MARK)


def in_folder(repository: Repository, hashes: Collection[str]) -> set[str]:
    """Those that belong to the repository's folder, which is all of them outside a monorepo.

    `git subtree add` brings in a history whose paths lack the folder that it was put into.
    """
    if not repository.folder or not hashes:
        return set(hashes)
    hashes_by_folder = {repository.folder: set(hashes)}
    # From HEAD too, since the hashes may all be older than the merge that brought them in.
    for merge in read_log(repository, "--merges", f"--grep={_SUBTREE}", *CHECKED_OUT, only=hashes):
        added_as = re.findall(f"(?m){_SUBTREE}(.*)", merge.message)[-1].rstrip("/") + "/"
        brought = repository.text("rev-list", f"{merge.hash}^1..{merge.hash}^2", "--").split()
        hashes_by_folder[repository.folder].difference_update(brought)
        if repository.folder.startswith(added_as):
            inner = repository.folder.removeprefix(added_as)
            hashes_by_folder.setdefault(inner, set()).update(brought)
    touching: set[str] = set()
    for folder, candidates in hashes_by_folder.items():
        command = ("diff-tree", "--stdin", "--root", "-r", "-s", "--", f":(top,literal){folder}")
        touching.update(b"".join(repository.diffs(*command, hashes=candidates)).decode().split())
    return touching.intersection(hashes)


def with_changes(repository: Repository, commits: Sequence[Commit]) -> list[Commit]:
    """The commits that are no merge and are `in_folder`, with what each changed."""
    own = in_folder(repository, [commit.hash for commit in commits if not commit.is_merge])
    plain = [commit for commit in commits if commit.hash in own]
    batches = [
        plain[start : start + _COMMITS_PER_PROCESS]
        for start in range(0, len(plain), _COMMITS_PER_PROCESS)
    ]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        return list(chain.from_iterable(pool.map(partial(_read_changes, repository), batches)))
    finally:
        pool.shutdown(cancel_futures=True)


def _read_changes(repository: Repository, commits: Sequence[Commit]) -> list[Commit]:
    hashes = (commit.hash for commit in commits)
    log = log_changes(repository, hashes, "--raw", "--unified=0", largest_file="512k")
    return [_with_patch(commit, lines) for commit, (_, lines) in zip(commits, log, strict=True)]


def _with_patch(commit: Commit, lines: Iterator[bytes]) -> Commit:
    """The identifiers are from the start of the lines that it added and removed."""
    paths, changed, wanted, in_hunk = [], bytearray(), True, False
    for line in lines:
        start = line[:1]
        if start in b"+-":
            if in_hunk and len(changed) < _MOST_BYTES_READ:
                changed += line[:_MOST_BYTES_READ]
        elif start == b"@":
            in_hunk = wanted
        elif line.startswith(b"diff "):
            wanted, in_hunk = not _MACHINE_WRITTEN.search(line), False
        elif start == b":":
            paths.append(line.rstrip(b"\n").rpartition(b"\t")[2].decode("utf-8", "replace"))
    found = dict.fromkeys(_IDENTIFIER.findall(changed.decode("utf-8", "replace")))
    return replace(commit, paths=paths[:MOST_PATHS], identifiers=list(found)[:MOST_IDENTIFIERS])
