"""The report for a terminal or a mail: the verdict, the metrics, then what broke and why."""

from matchrun.gate.assessment import Assessment
from matchrun.reports import wording
from matchrun.reports.console import Page, styled
from matchrun.reports.findings import Section, sections, uncompared
from matchrun.text import shorten

MOST_ROWS = 25
MOST_LINES_PER_CASE = 4
_BRIEF = {"At risk": 5, "Changed": 5}


def render(assessment: Assessment) -> str:
    page = Page()
    tone = wording.TONES[assessment.verdict]
    page.line(
        styled(assessment.verdict.upper(), tone, bold=True), "  ", wording.headline(assessment)
    )
    reasons = wording.reasons(assessment)
    for reason in reasons[:MOST_ROWS]:
        page.line(styled(f"  {reason}", tone))
    _more(page, len(reasons) - MOST_ROWS)
    for notice in wording.notices(assessment):
        page.line(styled(f"  {notice}", "warn"))

    rows = wording.metric_rows(assessment)
    page.table(
        ["", "Value", "Of", "95% interval", "Change" if any(row.delta for row in rows) else ""],
        ([r.name, r.value, r.divisor, r.interval, styled(r.delta, r.tone)] for r in rows),
    )
    for section in sections(assessment, MOST_ROWS):
        _section(page, section)
    _paragraph(page, uncompared(assessment))
    _paragraph(page, wording.significance_lines(assessment.diff))
    if tags := list(assessment.by_tag.items()):
        page.table(
            ["Tag", *wording.summary_headings()],
            ([shorten(tag, 40), *wording.summary_cells(s)] for tag, s in tags[:MOST_ROWS]),
        )
        _more(page, len(tags) - MOST_ROWS)
    if assessment.header:
        page.line()
        page.line(styled(wording.provenance(assessment), "faint"))
        page.line(styled(f"Snapshot: {assessment.recording.path}", "faint"))
    return str(page)


def _section(page: Page, section: Section) -> None:
    page.line()
    page.line(styled(section.heading, section.tone, bold=True))
    shown = section.shown[: _BRIEF.get(section.heading)]
    for finding in shown:
        page.line("  ", styled(finding.name, bold=True), "  ", finding.title)
        for line in finding.lines[:MOST_LINES_PER_CASE]:
            page.line(f"    {line.text}  ", styled(shorten(line.subject, 72), "faint"))
    _more(page, section.total - len(shown))


def _paragraph(page: Page, lines: list[str]) -> None:
    for line in ["", *lines] if lines else []:
        page.line(line)


def _more(page: Page, left_out: int) -> None:
    if left_out > 0:
        page.line(styled(f"  and {left_out:,} more, in --json and --html", "faint"))
