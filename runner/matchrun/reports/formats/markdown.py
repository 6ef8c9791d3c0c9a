"""A pull request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from matchrun.plumbing.text import clip, printable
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

_COLUMNS = 120  # About what a comment shows in a row.
_MOST_LINES_OF_AN_ERROR = 10
_PLAIN_WORD = re.compile(r"\(?([A-Za-z]+([-'][A-Za-z]+)*|[+-]?\d[\d,]*(\.\d+)?%?|[=→])\)?[,;:.]?")


def render(result: Result) -> str:
    return "\n".join(screenful(result, _lay_out, _COLUMNS)) + "\n"


def render_no_verdict(why: str) -> str:
    lines = [
        literal(clip(line, 2 * _COLUMNS)) for line in why.splitlines()[:_MOST_LINES_OF_AN_ERROR]
    ]
    return "## matchrun: NO VERDICT\n\n" + "".join(f"- {line}\n" for line in lines)


def literal(text: str) -> str:
    """A code span: only there does GitHub leave `@name`, `#63`, `:bug:` and links alone."""
    text = printable(text).strip()
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def literal_cell(text: str) -> str:
    # A table ends its cell at a bare pipe, even inside a code span.
    return literal(text).replace("|", "\\|")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are text, and the rest are figures."""
    rule = ["---" if place < left else "--:" for place in range(len(headings))]
    return [f"| {' | '.join(row)} |" for row in (headings, rule, *rows)]


def _prose(text: str) -> str:
    """A sentence may quote a user's text, so all but its plain words go in code spans."""
    runs = groupby(text.split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join((str if is_plain else _quoted)(" ".join(run)) for is_plain, run in runs)


def _quoted(words: str) -> str:
    bare = words.rstrip(",;:.")
    return literal(bare) + words[len(bare) :]


def _lay_out(piece: Piece) -> list[str]:
    match piece:
        case Headline(title, _, text):
            return [f"## matchrun: {title.upper()}", _prose(text)]
        case Remarks(_, sentences):
            parts = ((_prose(text), literal(command)) for text, command in sentences)
            return [f"- {': '.join(filter(None, part))}" for part in parts]
        case Listing():
            return list(_listing(piece))
        case Table(headings, rows):
            return table(headings, (_row(*row) for row in rows))


def _listing(listing: Listing) -> Iterator[str]:
    heading, rest = f"- **{_prose(listing.heading)}**", listing.rest(literal)
    if listing.is_one_line:
        yield f"{heading}: {rest}" if rest else heading
        return
    yield heading
    for case in listing.told:
        yield _filled(f"  - {literal(case.name)}", case.title)
        for line in case.lines:
            yield _filled(f"    - {_prose(line.text)}", line.subject)
    if rest:
        yield f"  - {rest}"


def _filled(start: str, text: str) -> str:
    return f"{start} {literal(to_the_edge(start, text, _COLUMNS))}".rstrip()


def _row(name: str, cells: Sequence[Cell]) -> list[str]:
    return [literal_cell(clip(name, 28)), *(f"{c.value} {c.change}".strip() for c in cells)]
