"""Setting up the built-in matcher for `--sample` and `--repo`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from matchrun.cli.streams import say
from matchrun.errors import InputError
from matchrun.store.folder import derived_name

if TYPE_CHECKING:
    from matchrun.matchers.bm25 import Matcher


class BuiltIn(NamedTuple):
    name: str
    description: str
    matcher: "Matcher"


def check_flags(choices: Mapping[str, object], until: str | None, helper: bool) -> None:
    """`choices` maps the flags that each name a service to their values."""
    if len(given := [flag for flag, value in choices.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} name different services; pass one")
    if until and given != ["--repo"]:
        raise InputError("--until goes with --repo")
    if helper and given not in (["--repo"], ["--sample"]):
        raise InputError("--helper goes with --repo or --sample")


def built_in(repo: Path | None, until: str | None, helper: bool) -> BuiltIn:
    """Over `repo`, or else over the sample."""
    from matchrun.commits.git import Repository
    from matchrun.commits.history import read_log, with_changes
    from matchrun.matchers.bm25 import Matcher, sample_commits

    if repo is None:
        name, description, commits = "sample", "the sample", sample_commits()
    else:
        repository, folder = Repository(repo), repo.resolve()
        tip = repository.resolve(until or "HEAD")
        if repository.is_shallow:
            say(f"{repo} is a shallow clone, so older commits cannot be found")
        name = derived_name(f"repo-{folder.name}", str(folder))
        description = f"{folder.name} at {tip[:12]}"
        commits = with_changes(repository, read_log(repository, tip))
    description += ", with the helper" if helper else ""
    return BuiltIn(name, description, Matcher(commits, helper=helper))
