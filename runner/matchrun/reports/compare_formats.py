"""A comparison for a terminal, a pull request and a browser."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from matchrun.plumbing.console import Page, styled
from matchrun.reports import compare_table as table
from matchrun.reports.compare import Comparison
from matchrun.reports.markdown import literal, literal_cell


def terminal(comparison: Comparison, *, colour: bool = True) -> str:
    page, lines = Page(colour=colour), table.lines(comparison)
    title, tone = table.title(comparison)
    page.line(styled(title.upper(), tone, bold=True), "  ", table.headline(comparison))
    for notice in table.notices(comparison):
        page.line(styled(f"  {notice}", "warn"))
    if comparison.compared:
        _terminal_table(page, lines)
    for line in (line for line in lines if line.details):
        page.line()
        page.line(styled(line.name, bold=True))
        for detail in line.details:
            page.line(f"  {detail}")
    return str(page)


def _terminal_table(page: Page, lines: Sequence[table.Line]) -> None:
    """A run's name has a line of its own, so that no long one folds the figures at 80 columns."""
    headings = [styled(heading, "faint") for heading in table.headings()]
    tiers = [list(_tiers(line.cells)) for line in lines]
    rows = [headings, *(row for own in tiers for row in own)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def draw(row: Sequence[Text]) -> None:
        padded = (Text(" " * (w - len(cell))) + cell for cell, w in zip(row, widths, strict=True))
        page.line(Text("  ").join(padded))

    page.line()
    draw(headings)
    for line, own in zip(lines, tiers, strict=True):
        page.line(
            styled(line.name, bold=True), "  ", styled(line.verdict, line.tone), "  ", line.meta
        )
        for row in own:
            draw(row)
    page.line()
    page.line(styled(table.LEGEND, "faint"))


def _tiers(cells: Sequence[table.Cell]) -> Iterator[list[Text]]:
    """The values, the changes and the p-values, where there are any."""
    values = [styled(cell.value) for cell in cells]
    changes = [styled(cell.change, cell.tone) for cell in cells]
    p_values = [styled(cell.p_value.replace(" ", ""), "faint") for cell in cells]
    return filter(any, (values, changes, p_values))


def markdown(comparison: Comparison) -> str:
    lines, headings = table.lines(comparison), ["Run", "Verdict", *table.headings()]
    rows = [headings, ["---", "---", *["--:"] * len(table.headings())]]
    for line in lines:
        name = "<br>".join(literal_cell(t) for t in (line.name, line.meta) if t)
        cells = ("<br>".join(filter(None, (c.value, c.change, c.p_value))) for c in line.cells)
        rows.append([name, line.verdict, *cells])
    details = [f"{line.name}: {detail}" for line in lines for detail in line.details]
    paragraphs = [
        f"## matchrun: {table.title(comparison)[0].upper()}",
        literal(table.headline(comparison)),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        table.LEGEND,
        "\n".join(f"- {literal(text)}" for text in [*table.notices(comparison), *details]),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def html(comparison: Comparison) -> str:
    """One page that works offline, and has no script."""
    from matchrun.reports.html import page_environment

    title, tone = table.title(comparison)
    template = page_environment().get_template("compare.html")
    return template.render(
        comparison=comparison, table=table, title=title, tone=tone, script_hash=None
    )
