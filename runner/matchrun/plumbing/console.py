"""Drawing on a terminal. Text is wrapped in `Text`, so rich never reads it as markup."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from matchrun.plumbing.text import printable

STYLES = {"good": "green", "bad": "red", "warn": "yellow", "plain": "", "faint": "dim"}

Cell = str | Text


def styled(text: str, tone: str = "plain", *, bold: bool = False) -> Text:
    return Text(printable(text), style=f"{'bold ' if bold else ''}{STYLES[tone]}".strip())


class Page:
    """Collects what will be printed."""

    def __init__(self, *, colour: bool = True) -> None:
        on_terminal = colour and sys.stdout.isatty()
        self._buffer = io.StringIO()
        self._console = Console(
            file=self._buffer,
            force_terminal=on_terminal or (None if colour else False),
            force_jupyter=False,
            width=shutil.get_terminal_size().columns if on_terminal else 400,
        )

    def line(self, *parts: Cell) -> None:
        self._console.print(Text.assemble(*map(_as_text, parts)), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Cell]], left: int = 1) -> None:
        """The first `left` columns are text, and the rest are figures."""
        table = Table(box=None, pad_edge=False, header_style="dim")
        for number, heading in enumerate(headings):
            justify: JustifyMethod = "left" if number < left else "right"
            table.add_column(styled(heading), justify=justify, overflow="fold")
        for row in rows:
            table.add_row(*map(_as_text, row))
        self.line()
        self._console.print(table)

    def __str__(self) -> str:
        return "".join(f"{line.rstrip()}\n" for line in self._buffer.getvalue().splitlines())


def _as_text(cell: Cell) -> Text:
    return styled(cell) if isinstance(cell, str) else cell
