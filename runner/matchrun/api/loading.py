"""Load a corpus into a service, and search it there."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Unpack

from matchrun.batch.workers import StopRunError, ending
from matchrun.commits.clones import open_clones
from matchrun.corpus import Corpus, Entry, read_corpus, write_corpus
from matchrun.gate.baseline import read_baseline
from matchrun.matchers.base import Matcher, OnProgress, Setup
from matchrun.matchers.retrying import Retrier
from matchrun.matchers.whylog.indexing import Record
from matchrun.matchers.whylog.loading import Loader
from matchrun.matchers.whylog.on_corpus import Loaded
from matchrun.matchers.whylog.service import WhyLog, WhyLogSession
from matchrun.options import Asking, OnCorpus, Place
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.options import defaults, read
from matchrun.runs import derived_name
from matchrun.store.folder import TargetFolder

_RECORD = "loaded"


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
    baseline: str | Path | None = None,
    on_progress: OnProgress | None = None,
    **keywords: Unpack[LoadKeywords],
) -> Load:
    """Index what `service` lacks of the file `corpus`, reading the commits in the clones `repo`.

    It makes paid calls, unless `dry_run` is set. `recheck` asks the service about every commit,
    whatever the record under `results` says. Refused commits are written into the corpus file.
    So is a note, if a commit that the target's baseline or `baseline` rests on gets a new summary.
    Raises `MatchrunError` for bad input and for a load that stops, which the next call resumes.
    """
    chosen, searched = read(LoadKeywords, keywords), read_corpus(Path(corpus))
    clones = open_clones(read(OnCorpus, {"repo": repo})["repo"])
    clones.require([entry.commit for entry in searched.entries])
    service = _for_a_corpus(service)
    folder, retrier = _record_folder(service, chosen), Retrier(chosen, service.redact)
    setup = Setup(retrier, (), folder.scratch_file)
    earlier = searched if recheck else _as_accepted(searched, service, chosen, baseline)
    with folder.locked():
        record = Record(folder.path / _RECORD)
        session = WhyLogSession(service.connection, service.protocol, setup)
        loader = Loader(session, searched, clones, record, recheck=recheck)
        try:
            async with ending(session, retrier):
                due, doubtful = await loader.plan()
                if not dry_run:
                    folders = (str(each.path.resolve()) for each in clones)
                    record.note(None, clones="\n".join(folders))
                    _recall_summaries(earlier.entries if earlier else (), record, folder)
                    if due or doubtful:
                        await session.open()
                    due = await loader.load(on_progress)
        except StopRunError as error:
            raise NoVerdictError(
                f"the load stopped, and the same command resumes it: {error}"
            ) from None
    after = record.applied_to(searched)
    if after != searched and not dry_run:
        # Read again, since it may have grown during a long load.
        write_corpus(record.applied_to(read_corpus(searched.path)))
    is_reworded = after.reworded != searched.reworded
    return Load(len(searched.entries), len(due), len(doubtful), after.refused, is_reworded)


def _as_accepted(
    corpus: Corpus, service: WhyLog, place: Place, baseline: str | Path | None
) -> Corpus | None:
    own = TargetFolder(Path(place["results"]), place["target"] or service.target.name)
    accepted = read_baseline(Path(baseline) if baseline else own.baseline_file)
    return corpus.as_it_was(accepted.options["corpus"] or "") if accepted else None


def _recall_summaries(entries: Iterable[Entry], record: Record, folder: TargetFolder) -> None:
    """For commits that were indexed before. One that no record knows counts as worded otherwise."""
    if unknown := [entry for entry in entries if not record.get(entry, "summary")]:
        others = [Record(path) for path in sorted(folder.path.parent.glob(f"*/{_RECORD}"))]
        for entry in unknown:
            known = filter(None, (other.get(entry, "summary") for other in others))
            record.note(entry, summary=next(known, "unknown"))


def on_corpus(
    matcher: Matcher,
    corpus: Corpus,
    repo: Iterable[str],
    place: Place,
    on_progress: OnProgress | None = None,
) -> Matcher:
    """`matcher`, searching `corpus` in place of its live index."""
    if matcher.target.started:
        from matchrun.matchers.whylog.started.matcher import StartedOnCorpus, StartedWhyLog

        assert isinstance(matcher, StartedWhyLog)
        return StartedOnCorpus(matcher, corpus, open_clones(repo), on_progress)
    service = _for_a_corpus(matcher)
    record = Record(_record_folder(service, place).path / _RECORD)
    places, clones = list(repo), open_clones(repo)
    if not places:  # A run seldom needs them, and does without those that are gone.
        with suppress(InputError):
            remembered = record.get(None, "clones").splitlines()
            places, clones = remembered, open_clones(remembered)
    command = _load_command(service, corpus, places or ["."], place)
    return Loaded(service, corpus, clones, record, command)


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
    url = service.connection.address.base
    name = derived_name(url.partition("://")[2], url, service.routing_digest())
    return TargetFolder(Path(place["results"]) / ".corpus", name)


def _load_command(service: WhyLog, corpus: Corpus, clones: Iterable[str], place: Place) -> str:
    flags = [("--corpus", corpus.path), *(("--repo", clone) for clone in clones)]
    words = [word for flag, value in flags for word in (flag, str(value))]
    if place["target"]:
        words += ["--target", place["target"]]
    address = service.connection.address
    if not (address.credentials or address.query):  # Or else the settings have it.
        words += ["--url", address.base]
    if place["results"] != defaults(Place)["results"]:
        words += ["--results", str(place["results"])]
    return shlex.join(["matchrun", "corpus", "load", *words])
