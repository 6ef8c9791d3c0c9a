"""A pull request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from matchrun.gate.assessment import Assessment
from matchrun.reports import wording
from matchrun.reports.findings import sections, uncompared
from matchrun.text import printable, shorten

MAX_CHARACTERS = 60_000
_MOST_ROWS = 30
_CUT = "\n\n_Cut short to fit a comment. The HTML report has every case._\n"


def render(assessment: Assessment) -> str:
    text = "\n".join(_lines(assessment)) + "\n"
    if len(text) < MAX_CHARACTERS:
        return text
    return text[: MAX_CHARACTERS - len(_CUT) - 1].rpartition("\n")[0] + _CUT


def literal(text: str) -> str:
    """A code span: only there does GitHub leave `@name`, `#63`, `:bug:` and links alone."""
    text = printable(shorten(text, 400)).strip()
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def _lines(assessment: Assessment) -> Iterator[str]:
    yield f"## matchrun: {assessment.verdict.upper()}\n"
    yield literal(wording.headline(assessment)) + "\n"
    reasons = wording.reasons(assessment)
    yield from _bullets(map(literal, [*reasons[:_MOST_ROWS], *wording.notices(assessment)]))
    yield from _table(
        ["Metric", "Value", "Of", "95% interval", "Change"],
        ([row.name.replace("@", " at "), *row[1:5]] for row in wording.metric_rows(assessment)),
    )
    tests = wording.significance_lines(assessment.diff)
    yield from _bullets(line.replace("@", " at ") for line in tests)
    for section in sections(assessment, _MOST_ROWS):
        yield f"### {section.heading}\n"
        for finding in section.shown:
            yield f"- {literal(finding.name)} {literal(finding.title)}"
            for line in finding.lines[:4]:
                yield f"  - {literal(line.text)} {literal(line.subject)}".rstrip()
        yield from _more(section.total)
    yield from _bullets(map(literal, uncompared(assessment)))
    if tags := list(assessment.by_tag.items()):
        yield "### Tags\n"
        yield from _table(
            ["Tag", *wording.summary_headings()],
            ([_cell(tag), *wording.summary_cells(summary)] for tag, summary in tags[:_MOST_ROWS]),
        )
        yield from _more(len(tags))
    yield literal(wording.provenance(assessment))


def _cell(text: str) -> str:
    # A table ends its cell at a bare pipe, even inside a code span.
    return literal(text).replace("|", "\\|")


def _bullets(lines: Iterable[str]) -> Iterator[str]:
    if bullets := [f"- {line}" for line in lines]:
        yield from [*bullets, ""]


def _more(total: int) -> Iterator[str]:
    yield f"- and {total - _MOST_ROWS:,} more\n" if total > _MOST_ROWS else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]:
        yield f"| {' | '.join(row)} |"
    yield ""
