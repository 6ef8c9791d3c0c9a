"""Load a corpus into a service, and search it there."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

from matchrun.batch.workers import StopRunError, ending
from matchrun.commits.git import Repository
from matchrun.commits.patches import Clones
from matchrun.corpus import Corpus, read_corpus, write_corpus
from matchrun.curation.checkouts import open_clones
from matchrun.matchers.base import Matcher, Setup
from matchrun.matchers.retrying import Retrier
from matchrun.matchers.whylog.indexing import Record, State
from matchrun.matchers.whylog.loading import Loader
from matchrun.matchers.whylog.on_corpus import CorpusMatcher, Loaded
from matchrun.matchers.whylog.service import WhyLog
from matchrun.options import Asking, OnCorpus, Place
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.options import defaults, read
from matchrun.runs import derived_name
from matchrun.store.folder import TargetFolder


class Load(NamedTuple):
    """What `load_corpus` did, or with `dry_run` what it would do."""

    commits: int
    """How many the corpus has."""
    sent: int
    """Each costs two paid calls, a summary and an embedding, unless the service refuses it."""
    rechecked: int
    """On record as loaded, in a service that may have lost them since."""
    refused: Mapping[str, str]
    """The commits that the service will not index, each with the reason."""
    is_reworded: bool
    """Whether lost commits got other summaries, so that the baseline must be accepted again."""


class LoadKeywords(Place, Asking):
    pass


async def load_corpus(
    corpus: str | Path,
    repo: str | Path | Iterable[str | Path],
    service: Matcher,
    *,
    recheck: bool = False,
    dry_run: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[LoadKeywords],
) -> Load:
    """Index what `service` lacks of the file `corpus`, reading the commits in the clones `repo`.

    It makes paid calls, unless `dry_run` is set. `recheck` asks the service about every commit,
    whatever the record under `results` says. Refused commits are written into the corpus file.
    Raises `MatchrunError` for bad input and for a load that stops, which the next call resumes.
    """
    chosen, searched = read(LoadKeywords, keywords), read_corpus(Path(corpus))
    clones = open_clones(read(OnCorpus, {"repo": repo})["repo"])
    clones.require([entry.commit for entry in searched.entries])
    service = _for_a_corpus(service)
    folder, retrier = _record_folder(service, chosen), Retrier(chosen, service.redact)
    with folder.locked():
        record = Record(folder.path / "loaded")
        session = service.session(Setup(retrier, (), folder.scratch_file))
        loader = Loader(session, retrier, searched, clones, record, recheck=recheck)
        try:
            async with ending(session, retrier):
                due, doubtful = await loader.plan()
                if not dry_run:
                    folders = (str(each.path.resolve()) for each in clones.repositories)
                    record.note(None, clones="\n".join(folders))
                    if due or doubtful:
                        await session.open()
                    due = await loader.load(on_progress)
        except StopRunError as error:
            raise NoVerdictError(
                f"the load stopped, and the same command resumes it: {error}"
            ) from None
    refused = {
        entry.commit: record.get(entry, "refusal")
        for entry in searched.entries
        if record.state(entry) == State.REFUSED
    } | dict(searched.refused)
    reworded = max(searched.reworded, *(record.get(b, "reworded") for b in searched.batches))
    if (refused, reworded) != (searched.refused, searched.reworded) and not dry_run:
        # Read again, since it may have grown during a long load.
        write_corpus(replace(read_corpus(searched.path), refused=refused, reworded=reworded))
    is_reworded = reworded != searched.reworded
    return Load(len(searched.entries), len(due), len(doubtful), refused, is_reworded)


def on_corpus(
    matcher: Matcher,
    corpus: Corpus,
    repo: Iterable[str],
    place: Place,
    on_progress: Callable[[int, int], None] | None = None,
) -> Matcher:
    """`matcher`, searching `corpus` in place of its live index."""
    if matcher.target.started:
        from matchrun.matchers.whylog.started.matcher import StartedOnCorpus, StartedWhyLog

        assert isinstance(matcher, StartedWhyLog)
        return StartedOnCorpus(matcher, corpus, open_clones(repo), on_progress)
    service = _for_a_corpus(matcher)
    record = Record(_record_folder(service, place).path / "loaded")
    places, clones = list(repo), open_clones(repo)
    if not places:  # A run seldom needs them, and does without those that are gone.
        with suppress(InputError):
            remembered = record.get(None, "clones").splitlines()
            places, clones = remembered, Clones([Repository(Path(each)) for each in remembered])
    loaded = Loaded(record, _load_command(service, corpus, places or ["."], place))
    return CorpusMatcher(service, corpus, clones, loaded)


def _for_a_corpus(matcher: Matcher) -> WhyLog:
    if matcher.target.started:
        raise InputError("a started service needs no loading, since each run fills it")
    if not isinstance(matcher, WhyLog):
        raise InputError("a corpus goes with a service, since matchrun must index it there")
    if matcher.meeting_id:
        raise InputError('meeting_id writes nothing, and a corpus must; drop one (corpus = "")')
    return matcher


def _record_folder(service: WhyLog, place: Place) -> TargetFolder:
    """One for each service, whichever targets point to it."""
    url = service.target.url or ""
    name = derived_name(url.partition("://")[2], url, service.routing_digest())
    return TargetFolder(Path(place["results"]) / ".corpus", name)


def _load_command(service: WhyLog, corpus: Corpus, clones: Iterable[str], place: Place) -> str:
    flags = [("--corpus", corpus.path), *(("--repo", clone) for clone in clones)]
    words = [word for flag, value in flags for word in (flag, str(value))]
    if place["target"]:
        words += ["--target", place["target"]]
    if not service.has_secrets_in_its_url:  # Then the settings have it.
        words += ["--url", service.target.url or ""]
    if place["results"] != defaults(Place)["results"]:
        words += ["--results", str(place["results"])]
    return shlex.join(["matchrun", "corpus", "load", *words])
