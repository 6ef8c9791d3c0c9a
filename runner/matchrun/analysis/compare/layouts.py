"""A comparison laid out for a terminal, and for each format of `Pages` under that one's name."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from matchrun.analysis.compare.rows import Row
from matchrun.plumbing.console import joined, styled, table
from matchrun.reports.content.cases import explain_change
from matchrun.reports.content.figures import Cell, summary_headings
from matchrun.reports.formats.markdown import literal, literal_cell
from matchrun.reports.formats.markdown import table as markdown_table
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.metrics import f1_of
from matchrun.scoring.statistics import ALPHA

LEGEND = (
    "Under each value is its change from the base. p is Holm-corrected over the runs of its "
    f"column; from {ALPHA} up, the change could be chance."
)
_FLIPS = ["Won", "Lost"]
_BADGES = {
    "lost": "bad loud",
    "a cost": "bad",
    "F1 fell": "warn",
    "won": "good",
    "F1 rose": "good",
    "fail": "bad",
    "pass": "good",
}
"""Each with its classes, in the order in which the cases are listed."""


class Line(NamedTuple):
    """What is said of one run."""

    row: Row
    choice: str
    tone: str
    meta: str
    cells: list[Cell]
    """Under the summary's headings and `_FLIPS`. A run without a verdict has none."""
    details: list[str]


class Content(NamedTuple):
    title: str
    tone: str
    headline: str
    notices: list[str]
    lines: list[Line]
    """The base comes first."""

    @property
    def detailed(self) -> list[Line]:
        """The base comes last here, since nothing is chosen about it."""
        return [line for line in (*self.lines[1:], self.lines[0]) if line.details]


def terminal(content: Content) -> Iterator[str]:
    yield joined(styled(content.title.upper(), content.tone, bold=True), content.headline)
    yield from (styled(f"  {notice}", "warn") for notice in content.notices)
    for line in content.detailed:
        yield ""
        yield joined(styled(line.row.name, bold=True), styled(line.choice, line.tone), line.meta)
        yield from (f"  {detail}" for detail in line.details)
    if content.lines[0].cells:
        yield from ("", *_terminal_table(content.lines), "", styled(LEGEND, "faint"))


def _terminal_table(lines: Sequence[Line]) -> Iterator[str]:
    """A run's name has a line of its own, so that no long one folds the figures at 80 columns."""
    headings = summary_headings()
    runs = [(line.row.name, _tiers(line.cells[: len(headings)])) for line in lines if line.cells]
    laid = iter(table(headings, (tier for _, tiers in runs for tier in tiers), left=0))
    yield next(laid)
    for name, tiers in runs:
        yield styled(name, bold=True)
        yield from islice(laid, len(tiers))


def _tiers(cells: Sequence[Cell]) -> list[Sequence[str]]:
    """The values, the changes and the p-values, where there are any."""
    values = [styled(cell.value) for cell in cells]
    changes = [styled(cell.change, cell.tone) for cell in cells]
    p_values = [styled(cell.p_value.replace(" ", ""), "faint") for cell in cells]
    return [tier for tier in (values, changes, p_values) if any(tier)]


def markdown(content: Content) -> str:
    rows = []
    for line in content.lines:
        name = "<br>".join(literal_cell(text) for text in (line.row.name, line.meta) if text)
        cells = ("<br>".join(filter(None, (c.value, c.change, c.p_value))) for c in line.cells)
        rows.append([name, line.choice, *cells])
    details = [f"{line.row.name}: {text}" for line in content.detailed for text in line.details]
    paragraphs = [
        f"## matchrun: {content.title.upper()}",
        literal(content.headline),
        "\n".join(f"- {literal(text)}" for text in [*content.notices, *details]),
        "\n".join(markdown_table(["Run", "Choice", *summary_headings(), *_FLIPS], rows, left=2)),
        LEGEND,
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def html(content: Content) -> str:
    from matchrun.reports.formats.html import listed, render_page  # Jinja is slow to import.

    base, runs = content.lines[0].row.name, list[list[object]]()
    for row in (line.row for line in content.detailed):
        runs.append([])
        for badges, change in _cases(row):
            why = (line.text for line in explain_change(change))
            sides = zip((base, row.name), change.pair or (), strict=True)
            runs[-1].append(listed(change.case, badges, why, sides))
    return render_page(
        "compare.html",
        scripts=("dom.js", "address.js", "case.js", "compare.js"),
        title=content.title,
        content=content,
        headings=[*summary_headings(), *_FLIPS],
        legend=LEGEND,
        data={"badges": _BADGES, "runs": runs},
    )


def _cases(row: Row) -> list[tuple[list[str], Change]]:
    """Those that the run wins or loses in any way, the worst first, each after its badges."""
    costs, cases = {case_id for each in row.findings for case_id in each.case_ids}, []
    for change in row.whole_diff.changes if row.whole_diff else ():
        if change.kind is not Kind.SAME and change.pair:
            before, after = (f1_of(outcome.grade) for outcome in change.pair)
            is_lost = change.kind is Kind.REGRESSED
            holds = {
                "lost": is_lost,
                "a cost": change.case.case_id in costs and not is_lost,
                "F1 fell": after < before,
                "won": change.kind is Kind.FIXED,
                "F1 rose": after > before,
            }
            if badges := [badge for badge in _BADGES if holds.get(badge)]:
                cases.append(([*badges, "pass" if change.pair[1].passed else "fail"], change))
    return sorted(cases, key=lambda case: list(_BADGES).index(case[0][0]))
