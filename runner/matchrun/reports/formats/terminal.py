"""The report for a terminal, and its short form for a mail."""

from collections.abc import Iterator, Sequence
from typing import Literal

from rich.text import Text

from matchrun.plumbing.console import Page, styled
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


def render(result: Result, *, colour: bool = True, is_mail: bool = False) -> str:
    page = Page(colour=colour)
    for number, paragraph in enumerate(screenful(result, _lay_out, is_mail=is_mail)):
        for line in [Text(), *paragraph] if number else paragraph:
            page.line(line)
    return str(page)


def _lay_out(piece: Piece) -> list[Text]:
    match piece:
        case Headline(title, tone, text):
            return [Text.assemble(styled(title.upper(), tone, bold=True), "  ", text)]
        case Remarks(tone, sentences):
            return [styled(str(sentence), tone) for sentence in sentences]
        case Listing():
            return list(_listing(piece))
        case Table():
            return _table(piece)


def _listing(listing: Listing) -> Iterator[Text]:
    heading, rest = styled(listing.heading, listing.tone, bold=True), listing.rest()
    if listing.is_one_line:
        yield Text(": ").join(filter(None, (heading, styled(rest))))
        return
    yield heading
    for case in listing.told:
        yield _filled(styled(f"  {case.name}", bold=True), case.title, "plain")
        for line in case.lines:
            yield _filled(styled(f"    {line.text}"), line.subject, "faint")
    if rest:
        yield styled(f"  and {rest}" if listing.told else f"  {rest}")


def _filled(start: Text, text: str, tone: str) -> Text:
    return Text("  ").join(filter(None, (start, styled(to_the_edge(start.plain, text), tone))))


def _table(table: Table) -> list[Text]:
    corner, *headings = (styled(heading, "faint") for heading in table.headings)
    columns = [_aligned([corner, *(styled(clip(name, 28)) for name, _ in table.rows)], "left")]
    for place, heading in enumerate(headings):
        cells = [row[place] for _, row in table.rows]
        columns.append(_aligned([heading, *_figures(cells)], "right"))
    return [Text("  ").join(row) for row in zip(*columns, strict=True)]


def _figures(cells: Sequence[Cell]) -> list[Text]:
    """The values stand under each other, and so do their changes."""
    changes = _aligned([styled(cell.change, cell.tone) for cell in cells], "right")
    pairs = zip((styled(cell.value) for cell in cells), changes, strict=True)
    return [Text(" ").join(filter(None, pair)) for pair in pairs]


def _aligned(column: list[Text], side: Literal["left", "right"]) -> list[Text]:
    columns = max(cell.cell_len for cell in column)
    for cell in column:
        cell.align(side, columns)
    return column
