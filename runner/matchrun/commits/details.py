"""One commit in full, for a person to read."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from matchrun.commits.git import Repository
from matchrun.commits.history import PATCH_OPTIONS, read_log
from matchrun.commits.lookup import object_kinds, touched_paths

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
    lines = repository.lines("log", *options, stdin=[f"{commit}\n".encode()])
    return [
        line[:MOST_BYTES_OF_A_LINE].rstrip(b"\r\n").decode("utf-8", "replace")
        for line in islice(lines, MOST_DIFF_LINES)
    ]
