"""Commits with their messages, paths and changed identifiers."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice

from matchrun.commits.git import Repository

MOST_PATHS = 100
MOST_IDENTIFIERS = 300
# A bare repository's HEAD may name a branch that nobody ever pushed.
CHECKED_OUT = ("--ignore-missing", "HEAD")

_MOST_BYTES_READ = 50_000
_COMMITS_PER_PROCESS = 1000
_SUBTREE = "^git-subtree-dir: "
_IDENTIFIER = re.compile(r"[^\W\d]\w{1,59}")
_MACHINE_WRITTEN = re.compile(rb"(\.lock|-lock\.\w+|\.sum|\.min\.\w+|\.map|\.svg)\"?$| b/vendor/")
# The last three are today's defaults, which other versions of git need not share.
PATCH_OPTIONS = (
    *("--no-walk=unsorted", "--stdin", "--patch", "--root", "--find-renames"),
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
        read = pool.map(lambda batch: list(_read_changes(repository, batch)), batches)
        return list(chain.from_iterable(read))
    finally:
        pool.shutdown(cancel_futures=True)


def _read_changes(repository: Repository, commits: Sequence[Commit]) -> Iterator[Commit]:
    lines = repository.diffs(
        *("-c", "core.bigFileThreshold=512k"),  # Git skips a larger file as it does a binary.
        *("log", *PATCH_OPTIONS, "--raw", "--unified=0", "--format=%x01"),
        hashes=(commit.hash for commit in commits),
    )
    for commit, (paths, changed) in zip(commits, _split_patches(lines), strict=True):
        found = dict.fromkeys(_IDENTIFIER.findall(changed.decode("utf-8", "replace")))
        yield replace(
            commit,
            paths=[path.decode("utf-8", "replace") for path in paths[:MOST_PATHS]],
            identifiers=list(islice(found, MOST_IDENTIFIERS)),
        )


def _split_patches(lines: Iterator[bytes]) -> Iterator[tuple[list[bytes], bytearray]]:
    """Each commit's paths, and the start of the lines that it added and removed."""
    next(lines, None)
    paths: list[bytes] = []
    changed, wanted, in_hunk = bytearray(), True, False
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
            paths.append(line.rstrip(b"\n").rpartition(b"\t")[2])
        elif start == b"\x01":
            yield paths, changed
            paths, changed, in_hunk = [], bytearray(), False
    yield paths, changed
