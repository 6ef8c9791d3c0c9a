"""The report for a terminal, and its short form for a mail."""

from collections.abc import Iterator, Sequence

from matchrun.plumbing.console import aligned, joined, styled, table
from matchrun.plumbing.text import clip
from matchrun.reports.content.figures import Cell, Table
from matchrun.reports.content.result import Result
from matchrun.reports.content.screenful import (
    Headline,
    Listing,
    Piece,
    Remarks,
    screenful,
    to_the_edge,
)


def lines(result: Result, *, is_mail: bool = False) -> list[str]:
    return screenful(result, _lay_out, is_mail=is_mail)


def _lay_out(piece: Piece) -> Sequence[str]:
    match piece:
        case Headline(title, tone, text):
            return [joined(styled(title.upper(), tone, bold=True), text)]
        case Remarks(tone, sentences):
            return [styled(str(sentence), tone) for sentence in sentences]
        case Listing():
            return list(_listing(piece))
        case Table(headings, rows):
            names = [clip(name, 28) for name, _ in rows]
            columns = zip(*(cells for _, cells in rows), strict=True)
            return table(headings, zip(names, *map(_figures, columns), strict=True))


def _listing(listing: Listing) -> Iterator[str]:
    heading, rest = styled(listing.heading, listing.tone, bold=True), listing.rest()
    if listing.is_one_line:
        yield joined(heading, rest, gap=": ")
        return
    yield heading
    for case in listing.told:
        name = f"  {case.name}"
        yield joined(styled(name, bold=True), to_the_edge(name, case.title))
        for line in case.lines:
            text = f"    {line.text}"
            yield joined(text, styled(to_the_edge(text, line.subject), "faint"))
    if rest:
        yield f"  and {rest}" if listing.told else f"  {rest}"


def _figures(column: Sequence[Cell]) -> list[str]:
    """The values stand under each other, and so do their changes."""
    changes = aligned([styled(cell.change, cell.tone) for cell in column])
    return [joined(c.value, change, gap=" ") for c, change in zip(column, changes, strict=True)]
