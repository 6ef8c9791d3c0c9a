"""Drop from a cassette what no case or commit uses."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Unpack

from matchrun.answers import Answer
from matchrun.api.inputs import Cases, cases_from
from matchrun.batch.workers import StopRunError, workers_for
from matchrun.cases.case import Case
from matchrun.commits.clones import open_clones
from matchrun.corpus import read_corpus
from matchrun.matchers.base import Matcher, OnProgress
from matchrun.matchers.failures import FatalError
from matchrun.matchers.whylog.started.matcher import StartedOnCorpus, StartedWhyLog
from matchrun.options import Asking, OnCorpus, Scoring
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.files import cannot_write
from matchrun.plumbing.options import read


class PrunedCassette(NamedTuple):
    removed: list[Path]
    """A dry run has left them where they were."""
    kept: int


class PruneKeywords(Asking, Scoring):
    pass


async def prune_cassette(
    cases: Cases,
    service: Matcher,
    corpus: str | Path,
    repo: str | Path | Iterable[str | Path],
    *,
    dry_run: bool = False,
    on_progress: OnProgress | None = None,
    **keywords: Unpack[PruneKeywords],
) -> PrunedCassette:
    """Load `corpus` into a `StartedWhyLog`, ask every case, and remove the answers not played.

    No run is stored. Raises `MatchrunError`, and removes nothing, unless every case is answered.
    """
    if not isinstance(service, StartedWhyLog):
        raise InputError("a cassette goes with a started service: pass --start, or its --target")
    chosen, every_case = read(PruneKeywords, keywords), cases_from(cases)
    clones = open_clones(read(OnCorpus, {"repo": repo})["repo"])
    matcher = StartedOnCorpus(service, read_corpus(Path(corpus)), clones, on_progress)
    matcher.check(every_case, chosen["top_k"])

    def require(case: Case, _repeat: int, answer: Answer) -> None:
        if answer.error is not None:
            raise FatalError(f"case {case.case_id}: {answer.error}")

    try:
        async with workers_for(matcher, every_case, chosen["top_k"], chosen, None) as workers:
            await workers.ask(workers.jobs(every_case), require)
    except StopRunError as error:
        raise NoVerdictError(f"nothing was removed, since the replay stopped: {error}") from None
    used, unused = matcher.cassette.used_and_unused()
    if unused and not used:
        raise NoVerdictError("nothing was removed, since the service asked the cassette nothing")
    for path in () if dry_run else unused:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise cannot_write(path, error) from None
    return PrunedCassette(unused, len(used))
