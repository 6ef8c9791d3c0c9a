"""A comparison laid out for a terminal, and for each format of `Pages` under that one's name."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from matchrun.analysis.compare.rows import Row
from matchrun.plumbing.console import Page, styled
from matchrun.reports.content.cases import explain_change
from matchrun.reports.content.figures import summary_headings
from matchrun.reports.formats.markdown import literal, literal_cell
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


class Cell(NamedTuple):
    value: str
    change: str = ""
    tone: str = "plain"
    p_value: str = ""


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


def terminal(content: Content, *, colour: bool) -> str:
    page = Page(colour=colour)
    page.line(styled(content.title.upper(), content.tone, bold=True), "  ", content.headline)
    for notice in content.notices:
        page.line(styled(f"  {notice}", "warn"))
    for line in content.detailed:
        page.line()
        choice = styled(line.choice, line.tone)
        page.line(styled(line.row.name, bold=True), "  ", choice, "  ", line.meta)
        for detail in line.details:
            page.line(f"  {detail}")
    if content.lines[0].cells:
        _terminal_table(page, [line for line in content.lines if line.cells])
    return str(page)


def _terminal_table(page: Page, lines: Sequence[Line]) -> None:
    """A run's name has a line of its own, so that no long one folds the figures at 80 columns."""
    headings = [styled(heading, "faint") for heading in summary_headings()]
    tiers = [list(_tiers(line.cells[: len(headings)])) for line in lines]
    rows = [headings, *(row for own in tiers for row in own)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def draw(row: Sequence[Text]) -> None:
        padded = (Text(" " * (w - len(cell))) + cell for cell, w in zip(row, widths, strict=True))
        page.line(Text("  ").join(padded))

    page.line()
    draw(headings)
    for line, own in zip(lines, tiers, strict=True):
        page.line(styled(line.row.name, bold=True))
        for row in own:
            draw(row)
    page.line()
    page.line(styled(LEGEND, "faint"))


def _tiers(cells: Sequence[Cell]) -> Iterator[list[Text]]:
    """The values, the changes and the p-values, where there are any."""
    values = [styled(cell.value) for cell in cells]
    changes = [styled(cell.change, cell.tone) for cell in cells]
    p_values = [styled(cell.p_value.replace(" ", ""), "faint") for cell in cells]
    return filter(any, (values, changes, p_values))


def markdown(content: Content) -> str:
    headings = [*summary_headings(), *_FLIPS]
    rows = [["Run", "Choice", *headings], ["---", "---", *["--:"] * len(headings)]]
    for line in content.lines:
        name = "<br>".join(literal_cell(text) for text in (line.row.name, line.meta) if text)
        cells = ("<br>".join(filter(None, (c.value, c.change, c.p_value))) for c in line.cells)
        rows.append([name, line.choice, *cells])
    details = [f"{line.row.name}: {text}" for line in content.detailed for text in line.details]
    paragraphs = [
        f"## matchrun: {content.title.upper()}",
        literal(content.headline),
        "\n".join(f"- {literal(text)}" for text in [*content.notices, *details]),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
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
