"""A pull request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from matchrun.plumbing.text import printable, shorten
from matchrun.reports import figures, findings, wording
from matchrun.reports.next_steps import next_steps
from matchrun.reports.notices import notices
from matchrun.reports.report import Report

MAX_CHARACTERS = 60_000
_MOST_ROWS = 30
_CUT = "\n\n_Cut short to fit a comment. The HTML report has every case._\n"


def render(report: Report) -> str:
    text = "\n".join(_lines(report)) + "\n"
    if len(text) < MAX_CHARACTERS:
        return text
    return text[: MAX_CHARACTERS - len(_CUT) - 1].rpartition("\n")[0] + _CUT


def render_no_verdict(why: str) -> str:
    lines = map(literal, why.splitlines()[:_MOST_ROWS])
    return "\n".join(["## matchrun: NO VERDICT\n", *_bullets(lines)])


def literal(text: str) -> str:
    """A code span: only there does GitHub leave `@name`, `#63`, `:bug:` and links alone."""
    text = printable(shorten(text, 600)).strip()
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def _lines(report: Report) -> Iterator[str]:
    yield f"## matchrun: {wording.title(report).upper()}\n"
    yield literal(wording.headline(report)) + "\n"
    reasons = wording.reasons(report)[:_MOST_ROWS]
    remarks = [*wording.meta_changes(report), *notices(report), *next_steps(report)]
    yield from _bullets(map(literal, reasons + remarks))
    if table := figures.metric_table(report):
        rows = ([_unmentioned(row.name), *row[1 : len(table.headings) + 1]] for row in table.rows)
        yield from _table(["Metric", *table.headings], rows)
    yield from _bullets(map(_unmentioned, figures.significance_lines(report)))
    for section in findings.sections(report, _MOST_ROWS):
        yield f"### {section.heading}\n"
        for finding in section.shown:
            yield f"- {literal(finding.name)} {literal(finding.title)}"
            for line in finding.lines[:4]:
                yield f"  - {literal(line.text)} {literal(line.subject)}".rstrip()
        yield _more(section.total - len(section.shown))
    yield from (f"{literal(remark)}\n" for remark in findings.remarks(report))
    if tags := list(figures.tag_summaries(report).items()):
        yield "### Tags\n"
        yield from _table(
            ["Tag", *figures.summary_headings()],
            (
                [literal_cell(tag), *figures.summary_cells(summary)]
                for tag, summary in tags[:_MOST_ROWS]
            ),
        )
        yield _more(len(tags) - _MOST_ROWS)
    yield literal(wording.provenance(report))


def _unmentioned(text: str) -> str:
    """GitHub would read `Recall@5` as a mention."""
    return text.replace("@", " at ")


def literal_cell(text: str) -> str:
    # A table ends its cell at a bare pipe, even inside a code span.
    return literal(text).replace("|", "\\|")


def _bullets(lines: Iterable[str]) -> Iterator[str]:
    if bullets := [f"- {line}" for line in lines]:
        yield from [*bullets, ""]


def _more(left_out: int) -> str:
    return f"- and {left_out:,} more\n" if left_out > 0 else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]:
        yield f"| {' | '.join(row)} |"
    yield ""
