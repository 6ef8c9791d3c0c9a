"""Bring cases into a case file, and send them out as a sheet."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Unpack

from typing_extensions import TypedDict

from matchrun.api.inputs import Cases, cases_from, read_any_run
from matchrun.cases.case import Case
from matchrun.cases.selection import Selection
from matchrun.commits.clones import Clone, open_clones
from matchrun.curation.case_files import CaseFile
from matchrun.curation.exporting import as_sheet
from matchrun.curation.importing.importer import read_source
from matchrun.curation.importing.merging import Imported, merge_into
from matchrun.curation.reviewing.pool import Card, from_bm25, from_run, pool
from matchrun.gate.baseline import is_baseline, read_baseline
from matchrun.gate.bounds import ByMetric
from matchrun.gate.losses import commits_at_issue, losses
from matchrun.options import Asking, Filter, Names, Place
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.files import refuse_existing, write_new
from matchrun.plumbing.options import Option, only, read
from matchrun.scoring.diff import diff_of
from matchrun.store.folder import RunName, locate
from matchrun.store.reader import is_snapshot, read_run


class Taking(TypedDict, total=False):
    """Where the source and the file differ."""

    take: Annotated[
        Names, Option("Take the source's version of this case.", "ID", (), is_repeatable=True)
    ]
    take_all: Annotated[bool, Option("Take the source's version of every case.")]


class BackendKeywords(Taking, Asking):
    pass


class ExportKeywords(Place, Filter):
    pass


def import_cases(
    file: str | Path,
    out: str | Path,
    *,
    append: bool = False,
    repo: Iterable[str | Path] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    **keywords: Unpack[Taking],
) -> Imported:
    """Merge a spreadsheet, a meeting analysis or another case file into the case file `out`.

    With `repo`, each commit of a sheet is looked up and written in full. Raises `MatchrunError`
    with every problem of `file`, and then writes nothing.
    """
    out, taking = Path(out), read(Taking, keywords)
    if out.exists() and not append:
        raise InputError(f"{out}: exists already; name a new file, or add to it with --append")
    clones = open_clones([str(repo)] if isinstance(repo, str | Path) else map(str, repo))
    source, held = read_source(Path(file), clones, encoding, sheet), CaseFile(out)
    return merge_into(held, source, _taken(taking, held.cases))


async def import_backend(
    url: str,
    team: int,
    out: str | Path,
    *,
    token: str,
    ca_file: str | Path | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[BackendKeywords],
) -> Imported:
    """Merge a team's decisions and links from WhyLog's back end into the case file `out`.

    If it cannot read them all it raises `MatchrunError`. Then, and when it is cancelled, it first
    saves what it has read, and the next call goes on from there.
    """
    from matchrun.curation.importing.backend import Team, connect  # aiohttp is slow to import.

    out, options = Path(out), read(BackendKeywords, keywords)
    held = CaseFile(out).cases
    taken = _taken(options, held)
    reading = Team(connect(url, token, ca_file), team, held, taken, only(Asking, options))
    is_whole = False
    try:
        await reading.read(on_progress or (lambda *_: None))
        is_whole = True
    finally:
        source = reading.source()
        imported = merge_into(CaseFile(out), source, taken)  # It may have been edited meanwhile.
        if source.offers and (source.problems or not is_whole):
            log.warning(f"{imported}\nThat is saved, and the same import goes on from there.")
    if source.problems:
        raise NoVerdictError(str(InputError.listing(source.name, source.problems)))
    return imported


def _taken(taking: Taking, held: Sequence[Case]) -> set[str]:
    """The ids of the cases in which the source's version wins."""
    if taking["take_all"]:
        return {case.case_id for case in held}
    named = Selection.of({"case_ids": taking["take"]})
    named.require(held)
    return set(named.case_ids)


def export_cases(
    cases: Cases,
    out: str | Path,
    *,
    unlabelled: bool = False,
    runs: Sequence[RunName] = (),
    **keywords: Unpack[ExportKeywords],
) -> tuple[int, int]:
    """Write a new CSV file that `import_cases` reads back. Returns its cases and its candidates.

    With `unlabelled` or `runs`, a row follows each case for each commit that those runs (by default
    the newest) recommended and that has no label.
    """
    out, options = Path(out), read(ExportKeywords, keywords)
    if out.suffix.lower() != ".csv":
        raise InputError(
            f"{out}: the sheet is CSV, which every spreadsheet opens; name a .csv file"
        )
    refuse_existing(out)
    chosen = Selection.of(options).require(cases_from(cases))
    cards = cards_for(chosen, runs, options) if unlabelled or runs else []
    write_new(out, as_sheet(chosen, cards))
    return len(chosen), sum(card.commit is not None for card in cards)


def cards_for(
    cases: Sequence[Case],
    runs: Sequence[RunName],
    place: Place,
    *,
    searched: Sequence[Clone] = (),
    top_k: int = 0,
    labelled: bool = False,
    against: RunName | None = None,
    max_drop: ByMetric | None = None,
) -> list[Card]:
    """What there is to judge in `runs` (the newest), and in BM25's `top_k` of `searched`.

    With `against`, a baseline or a run, it is only what came into the lists that are worse.
    """
    read_runs = [*map(read_run, dict.fromkeys(locate(run, place) for run in runs or (None,)))]
    pooled = [from_run(run, cases) for run in read_runs]
    pooled += [from_bm25(clone, cases, top_k) for clone in searched]
    cards = pool(cases, pooled, labelled=labelled)
    if against is None:
        return cards
    path = locate(against, place)
    baseline = read_baseline(path) if is_baseline(path) else None
    old = baseline.side if baseline else read_any_run(path, None if is_snapshot(path) else cases)
    diffs = (diff_of(old, run, run.require_header().options, max_drop) for run in read_runs)
    at_issue = {pair for diff in diffs for pair in commits_at_issue(diff, list(losses(diff)))}
    return [card for card in cards if (card.case_id, card.commit) in at_issue]
