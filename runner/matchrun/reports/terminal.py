"""The report for a terminal, and its short form for a mail."""

from collections.abc import Iterable

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.console import Page, styled
from matchrun.plumbing.text import shorten, some_of
from matchrun.reports import figures, findings, wording
from matchrun.reports.findings import Section
from matchrun.reports.next_steps import next_steps
from matchrun.reports.notices import changed_labels, empty_lists, notices
from matchrun.reports.report import Report

MOST_ROWS = 25
MOST_LINES_PER_CASE = 4
MOST_CASES_IN_A_MAIL = 10
MOST_LINES_PER_CASE_IN_A_MAIL = 2


def render(report: Report, *, colour: bool = True) -> str:
    """The verdict, the metrics, what changed and why, and the next step."""
    page = Page(colour=colour)
    _verdict(page, report, [*wording.meta_changes(report), *notices(report)])
    if table := figures.metric_table(report):
        page.table(
            ["", *table.headings],
            (
                [r.name, r.value, r.divisor, r.interval, styled(r.change, r.tone)]
                for r in table.rows
            ),
        )
    for section in findings.sections(report, MOST_ROWS):
        page.line()
        page.line(styled(section.heading, section.tone, bold=True))
        _findings(page, section, MOST_LINES_PER_CASE)
    _paragraph(page, findings.remarks(report))
    _paragraph(page, figures.significance_lines(report))
    if tags := list(figures.tag_summaries(report).items()):
        page.table(
            ["Tag", *figures.summary_headings()],
            ([shorten(tag, 40), *figures.summary_cells(s)] for tag, s in tags[:MOST_ROWS]),
        )
        _more(page, len(tags) - MOST_ROWS)
    _paragraph(page, next_steps(report))
    if report.header:
        page.line()
        page.line(styled(wording.provenance(report), "faint"))
        page.line(styled(f"Snapshot: {report.run.path}", "faint"))
    return str(page)


def render_briefly(report: Report) -> str:
    """What broke, what differs in the meta, and the next step."""
    page = Page()
    if report.verdict is Verdict.UNDECIDED:
        _in_doubt(page, report)
    else:
        _broken(page, report)
    for step in next_steps(report):
        page.line(step)
    if report.header:
        page.line(styled(f"Snapshot: {report.run.path}", "faint"))
    return str(page)


def _in_doubt(page: Page, report: Report) -> None:
    """Each case is named once."""
    _verdict(page, report, wording.meta_changes(report)[:1], name_cases=False)
    cases = findings.at_issue(report)
    shown, rest = cases.shown[:MOST_CASES_IN_A_MAIL], cases.shown[MOST_CASES_IN_A_MAIL:]
    _findings(page, cases._replace(shown=shown, total=len(shown)), MOST_LINES_PER_CASE_IN_A_MAIL)
    if rest:
        page.line(f"  and {some_of((case.name for case in rest), 50)}")


def _broken(page: Page, report: Report) -> None:
    causes = [*wording.meta_changes(report)[:1], *changed_labels(report.leading_diff)]
    _verdict(page, report, [*causes, *empty_lists(report)])
    # The reasons name the cases behind a drop, so slips are spelt out only if nothing else broke.
    sections = findings.trouble(report, MOST_CASES_IN_A_MAIL)
    for section in [s for s in sections if s.heading != "Slipped"] or findings.trouble(report, 2):
        _findings(page, section, MOST_LINES_PER_CASE_IN_A_MAIL)


def _verdict(
    page: Page, report: Report, remarks: Iterable[str], *, name_cases: bool = True
) -> None:
    tone, reasons = wording.tone(report), wording.reasons(report, name_cases=name_cases)
    page.line(
        styled(wording.title(report).upper(), tone, bold=True), "  ", wording.headline(report)
    )
    for reason in reasons[:MOST_ROWS]:
        page.line(styled(f"  {reason}", tone))
    _more(page, len(reasons) - MOST_ROWS)
    for remark in remarks:
        page.line(styled(f"  {remark}", "warn"))


def _findings(page: Page, section: Section, most_lines: int) -> None:
    for finding in section.shown:
        page.line("  ", styled(finding.name, bold=True), "  ", finding.title)
        for line in finding.lines[:most_lines]:
            page.line(f"    {line.text}  ", styled(shorten(line.subject, 72), "faint"))
    _more(page, section.total - len(section.shown))


def _paragraph(page: Page, lines: list[str]) -> None:
    for line in ["", *lines] if lines else []:
        page.line(line)


def _more(page: Page, left_out: int) -> None:
    if left_out > 0:
        page.line(styled(f"  and {left_out:,} more, in --json and --html", "faint"))
