"""Write or extend a corpus."""

from pathlib import Path

from matchrun.commits.clones import Clone
from matchrun.commits.history import in_folder
from matchrun.corpus import Corpus, read_corpus, write_corpus
from matchrun.options import Searching
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read


def add_to_corpus(
    corpus: str | Path, repo: str | Path, repository_id: int, *, until: str | None = None
) -> int:
    """Write or extend the file `corpus` with the commits of `repo` up to `until`, by default HEAD.

    `repository_id` is WhyLog's id of that repository. Merges are left out. Returns how many commits
    were new. Raises `MatchrunError` for bad input, such as a shallow clone.
    """
    (repository_id,) = read(Searching, {"repository_id": [repository_id]})["repository_id"]
    path, clone = Path(corpus), Clone(str(repo))
    before = read_corpus(path) if path.exists() else Corpus(path)
    tip = clone.resolve(until or "HEAD")
    if clone.cut_off().intersection(clone.history_of(tip)):
        raise clone.too_shallow("the older commits")
    plain = clone.history_of("--no-merges", "--date-order", tip)
    own = in_folder(clone, plain)
    after = before.with_commits(repository_id, (commit for commit in plain if commit in own))
    if not after.batches:
        raise InputError(f"{repo}: has no commit to add")
    if after is before:
        return 0
    new = after.batches[-1].commits
    if aside := set(new) - clone.indexed:
        log.warning(
            f"{clone.default_branch} lacks {len(aside):,} of these commits; "
            "after a squash or a rebase, other clones could not load the corpus"
        )
    write_corpus(after)
    return len(new)
