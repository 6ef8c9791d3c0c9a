"""Questions about commits, each answered by a git process or two."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from matchrun.commits.git import Repository
from matchrun.commits.history import DIFF_OPTIONS, Commit, log_changes, read_log
from matchrun.plumbing.errors import InputError

_CHANGED_LINE = re.compile(rb"(?!\+\+\+ |--- )[+-].*[\w\x80-\xff]")


def object_kinds(repository: Repository, names: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each hash or prefix, its full hash and its type, or `missing` or `ambiguous`."""
    answer = repository.text("cat-file", "--batch-check", stdin=names) if names else ""
    fields = (line.split() for line in answer.splitlines())
    return {name: (found[0], found[1]) for name, found in zip(names, fields, strict=True)}


def find_commits(repository: Repository, names: Collection[str]) -> dict[str, Commit]:
    """For each hash or prefix that names one commit, reachable or not."""
    kinds = object_kinds(repository, names)
    hashes = {name: full for name, (full, kind) in kinds.items() if kind == "commit"}
    log = read_log(repository, "--no-walk", only=hashes.values()) if hashes else []
    commits = {commit.hash: commit for commit in log}
    return {name: commits[full] for name, full in hashes.items()}


def touched_paths(repository: Repository, hashes: Collection[str]) -> dict[str, frozenset[str]]:
    return {
        commit.hash: frozenset(b"".join(lines).decode("utf-8", "replace").split("\n")) - {""}
        for commit, lines in log_changes(repository, hashes, "--no-renames", "--name-only")
    }


def patch_ids(repository: Repository, hashes: Collection[str]) -> dict[str, str]:
    """Equal for commits that make the same change. A merge or an empty commit has none."""
    if not hashes:
        return {}
    options = (*DIFF_OPTIONS, "--full-index", "--unified=1", "--format=commit %H")
    patches = repository.diffs("log", *options, hashes=hashes)
    pairs = (
        line.decode().split() for line in repository.lines("patch-id", "--stable", stdin=patches)
    )
    return {commit: patch_id for patch_id, commit in pairs}


def changed_lines(repository: Repository, hashes: Collection[str]) -> dict[str, set[bytes]]:
    """The lines that each commit adds or removes, with their sign. Lines without a word are out."""
    return {
        commit.hash: {line[:1] + line[1:].strip() for line in lines if _CHANGED_LINE.match(line)}
        for commit, lines in log_changes(repository, hashes, "--unified=0")
    }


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
    subject: str
    body: str
    paths: list[str]
    diff: list[str]
    """The first `MOST_DIFF_LINES` lines, as git wrote them: not yet safe to print."""


def read_details(repositories: Iterable[Repository], name: str) -> CommitDetails | None:
    """The commit with this hash or prefix, from the first repository that has it."""
    for repository in repositories:
        if commit := find_commits(repository, [name]).get(name):
            body = commit.message.partition("\n")[2].strip()
            paths = sorted(touched_paths(repository, [commit.hash])[commit.hash])
            return CommitDetails(commit.subject, body, paths, _diff(repository, commit.hash))
    return None


def _diff(repository: Repository, commit: str) -> list[str]:
    lines = repository.diffs("log", *DIFF_OPTIONS, "--unified=2", "--format=", hashes=[commit])
    return [
        line[:MOST_BYTES_OF_A_LINE].rstrip(b"\r\n").decode("utf-8", "replace")
        for line in islice(lines, MOST_DIFF_LINES)
    ]
