"""Questions about commits, each answered by a git process or two."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from matchrun.commits.git import Repository
from matchrun.commits.history import PATCH_OPTIONS, read_log
from matchrun.plumbing.errors import InputError

_CHANGED_LINE = re.compile(rb"(?!\+\+\+ |--- )[+-].*[\w\x80-\xff]")


def object_kinds(repository: Repository, names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For each hash or prefix, its full hash and its type, or `missing` or `ambiguous`."""
    lines = repository.text("cat-file", "--batch-check", stdin=names).splitlines()
    fields = (line.split() for line in lines)
    return {name: (found[0], found[1]) for name, found in zip(names, fields, strict=True)}


def touched_paths(repository: Repository, hashes: Collection[str]) -> dict[str, frozenset[str]]:
    options = ("--no-walk=unsorted", "--stdin", "--root", "--no-renames", "--name-only")
    lines = repository.diffs("log", *options, "--format=%x00%H", hashes=hashes)
    text = b"".join(lines).decode("utf-8", "replace")
    records = (record.strip().split("\n") for record in text.split("\0")[1:])
    return {own: frozenset(filter(None, paths)) for own, *paths in records}


def patch_ids(repository: Repository, hashes: Collection[str]) -> dict[str, str]:
    """Equal for commits that make the same change. A merge or an empty commit has none."""
    if not hashes:
        return {}
    options = (*PATCH_OPTIONS, "--full-index", "--unified=1", "--format=commit %H")
    patches = repository.diffs("log", *options, hashes=hashes)
    pairs = (
        line.decode().split() for line in repository.lines("patch-id", "--stable", stdin=patches)
    )
    return {commit: patch_id for patch_id, commit in pairs}


def changed_lines(repository: Repository, hashes: Collection[str]) -> dict[str, set[bytes]]:
    """The lines that each commit adds or removes, with their sign. Lines without a word are out."""
    changed: dict[str, set[bytes]] = {}
    own: set[bytes] = set()
    for line in repository.diffs("log", *PATCH_OPTIONS, "-U0", "--format=%x01%H", hashes=hashes):
        if line.startswith(b"\x01"):
            own = changed.setdefault(line[1:].decode().strip(), set())
        elif _CHANGED_LINE.match(line):
            own.add(line[:1] + line[1:].strip())
    return changed


def people(repository: Repository, revision: str) -> set[str]:
    """The names and addresses of everyone who wrote or committed something."""
    names = repository.text("log", "--format=%an%n%ae%n%cn%n%ce", revision, "--").split("\n")
    return set(filter(None, names))


def describe_tracking(path: Path) -> str:
    """Whether a file is committed and unchanged."""
    path = path.resolve()
    try:
        repository = Repository(path.parent)
        committed = repository.text("rev-parse", f"HEAD:./{path.name}")
    except InputError:
        return "not committed in git"
    if repository.text("hash-object", "--", path.name) != committed:
        return "changed since it was committed"
    commit = repository.text("--literal-pathspecs", "log", "-1", "--format=%h", "--", path.name)
    return f"committed in {commit.strip()} and unchanged"


MOST_DIFF_LINES = 1500
MOST_BYTES_OF_A_LINE = 600


class CommitDetails(NamedTuple):
    hash: str
    subject: str
    body: str
    paths: list[str]
    diff: list[str]
    """The first `MOST_DIFF_LINES` lines, as git wrote them: not yet safe to print."""


def read_details(repositories: Iterable[Repository], name: str) -> CommitDetails | None:
    """The commit with this hash or prefix, from the first repository that has it."""
    for repository in repositories:
        full, kind = object_kinds(repository, [name])[name]
        if kind == "commit":
            (commit,) = read_log(repository, "--no-walk", full)
            body = commit.message.partition("\n")[2].strip()
            paths = sorted(touched_paths(repository, [full])[full])
            return CommitDetails(full, commit.subject, body, paths, _diff(repository, full))
    return None


def _diff(repository: Repository, commit: str) -> list[str]:
    options = (*PATCH_OPTIONS, "--unified=2", "--format=")
    lines = repository.diffs("log", *options, hashes=[commit])
    return [
        line[:MOST_BYTES_OF_A_LINE].rstrip(b"\r\n").decode("utf-8", "replace")
        for line in islice(lines, MOST_DIFF_LINES)
    ]
