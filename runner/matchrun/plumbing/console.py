"""Lines for a terminal. A plain `str` may be a user's text, so it loses its control characters."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from matchrun.plumbing.text import printable

_CODES = {"good": "32", "bad": "31", "warn": "33", "plain": "", "faint": "2"}
_STYLE = re.compile(r"\x1b\[[\d;]+m")


class Styled(str):
    """Its only control characters are our own styles. Any string that is made from it is plain."""


def styled(text: str, tone: str = "plain", *, bold: bool = False) -> Styled:
    codes, text = ";".join(filter(None, ("1" * bold, _CODES[tone]))), printable(text)
    return Styled(f"\x1b[{codes}m{text}\x1b[0m" if codes and text else text)


def unstyled(text: str) -> str:
    return _STYLE.sub("", text)


def joined(*parts: str, gap: str = "  ") -> Styled:
    """Empty parts are left out."""
    return Styled(gap.join(_safe(part) for part in parts if part))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[Styled]:
    """The first `left` columns are text, and the rest are figures. A row may end early."""
    top = [styled(heading, "faint") for heading in headings]
    columns = enumerate(zip_longest(top, *rows, fillvalue=""))
    even = (aligned(column, left=place < left) for place, column in columns)
    return [joined(*row) for row in zip(*even, strict=True)]


def aligned(column: Sequence[str], *, left: bool = False) -> list[Styled]:
    widths = [cell_len(unstyled(_safe(cell))) for cell in column]
    widest = max(widths)
    padded = zip(map(_safe, column), (" " * (widest - own) for own in widths), strict=True)
    return [Styled(cell + room if left else room + cell) for cell, room in padded]


def page(lines: Iterable[str], *, colour: bool = False) -> str:
    shown = (_safe(line) if colour else unstyled(_safe(line)) for line in lines)
    return "".join(f"{line.rstrip()}\n" for line in shown)


def _safe(text: str) -> str:
    return text if isinstance(text, Styled) else printable(text)
