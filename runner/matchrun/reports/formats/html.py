"""One page that works offline. Its templates, styles and scripts are in `page/`."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from matchrun.cases.case import Case
from matchrun.plumbing.chart import Axis, Chart, Point
from matchrun.plumbing.text import clip, printable, shorten, some_of, width
from matchrun.reports.content import figures
from matchrun.reports.content.charts import INCOMPLETE, Column, LineChart, charts
from matchrun.reports.content.figures import summary_headings
from matchrun.reports.content.groups import Cases
from matchrun.reports.content.overview import overview
from matchrun.reports.content.result import Result
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.outcomes import Outcome
from matchrun.scoring.summary import Summary

_SCRIPTS = ("dom.js", "address.js", "search.js", "case.js", "cases.js", "charts.js", "tags.js")
_HASH_DIGITS = 12  # Enough for a search to tell a pasted hash from a number.

_WIDTH, _LEFT, _RIGHT = 360, 42, 328
_HEIGHT, _TOP, _BOTTOM = 204, 30, 180
_LETTER_WIDTH = 6.5
_TICK_COLUMNS = 25  # Two such labels fit side by side.
_MOST_DOTS = 25
_COLOURS = 7  # As many as charts.css has, beside the passes' own.


def render(result: Result) -> str:
    cases = Cases(result)
    tones = {badge: tone for badge, (tone, _) in cases.badges.items()}
    rows = []
    for case_id, badges in cases.worst_first():
        why, sides = cases.all_about(case_id, badges), cases.rankings(case_id)
        rows.append(listed(cases.case(case_id), badges, why, sides, cases.errors.get(case_id)))
    return render_page(
        "report.html",
        _SCRIPTS,
        **overview(result)._asdict(),
        cases=cases,
        run_name=result.header and result.run.name,
        old_side=result.lead and result.lead.diff.old.name,
        metrics=figures.metric_table(result),
        significance=figures.significance(result),
        drawings=[Drawing(chart) for chart in charts(result)],
        tags=figures.tag_table(result),
        data={"badges": tones, "cases": rows},
    )


def render_no_verdict(why: str) -> str:
    return render_page("no_verdict.html", title="no verdict", why=why)


def render_page(template: str, scripts: Sequence[str] = (), **context: object) -> str:
    """The page may run `scripts`, joined into one, and nothing else."""
    environment = _environment()
    sources = (environment.get_template(name).render() for name in scripts)
    script = "\n".join(['"use strict";', *sources])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template)
    return page.render(context, script=script, script_hash=digest if scripts else None)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("matchrun.reports.formats", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "shorten": shorten, "some_of": some_of}
    environment.globals["link"] = _link
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _link(**view: str) -> str:
    """The address of a case or of a filter, as address.js reads it."""
    return f"#{urlencode(view)}"


def listed(
    case: Case,
    badges: list[str],
    why: Iterable[str],
    rankings: Iterable[tuple[str, Outcome]],
    error: str | None = None,
) -> tuple[object, ...]:
    """One case, for `readCase` in case.js. A tuple keeps a large page small."""
    return (
        printable(case.case_id),
        printable(case.application_title),
        [printable(reason) for reason in case.application_reasons],
        [printable(tag) for tag in dict.fromkeys(case.tags)],
        [commit[:_HASH_DIGITS] for commit in case.expected_commit_hashes],
        badges,
        [printable(line) for line in why],
        error,
        [(printable(side), _ranking(outcome)) for side, outcome in rankings],
    )


def _ranking(outcome: Outcome) -> list[tuple[object, ...]]:
    return [
        (c.commit_hash[:_HASH_DIGITS], c.confidence, role, printable(c.subject), c.breakdown)
        for c, role in zip(outcome.top, outcome.roles, strict=True)
    ]


class Drawing:
    """A line chart, with the table that the page reads it out from."""

    def __init__(self, chart: LineChart) -> None:
        self.chart = chart
        places = [column.at for column in chart.columns]
        places += [chart.setting[0]] if chart.setting else []
        self._x = Axis(min(places), max(places), _LEFT, _RIGHT)

    def legend(self) -> list[tuple[str, str]]:
        """The heading of each of a row's cells, and the class of its line if it has one."""
        drawn = [True, *(metric.is_rate for metric in main_metrics())]
        return [
            (heading, _series_class(number) if drawn[number] else "")
            for number, heading in enumerate(summary_headings())
        ]

    def across(self, column: Column) -> float:
        """Where it is, as a share of the picture's width."""
        return round(self._x.place(column.at) / _WIDTH, 4)

    def svg(self) -> str:
        """The y axis is always 0 to 1, so that charts compare."""
        svg = Chart(_WIDTH, _HEIGHT, self._x, Axis(0, 1, _BOTTOM, _TOP), aria_hidden="true")
        svg.axes([], [(step / 4, f"{step / 4:g}") for step in range(5)])

        def write(text: str, x: float, y: int, kind: str) -> None:
            svg.draw("text", text, x=x, y=y, class_=kind, text_anchor="middle")

        for text, x in self._ticks():
            write(text, x, _BOTTOM + 18, "tick")
        for column in self.chart.columns:
            if column.marks:
                write(column.marks, self._x.place(column.at), _TOP - 7, "mark")
        if self.chart.setting:
            at, name = self.chart.setting
            svg.upright(at, class_="setting")
            write(name, self._x.place(at), _TOP - 19, "setting")
        series = zip(*(_rates(column.summary) for column in self.chart.columns), strict=True)
        incomplete = {column.at for column in self.chart.columns if INCOMPLETE in column.marks}
        for number, values in enumerate(series):
            for stretch in self._stretches(values):
                kind = _series_class(number)
                svg.line(stretch, class_=kind)
                if len(stretch) <= _MOST_DOTS:
                    svg.dots((p for p in stretch if p[0] not in incomplete), r=2, class_=kind)
                svg.dots((p for p in stretch if p[0] in incomplete), r=3, class_=f"{kind} hollow")
        return svg.to_svg()

    def _ticks(self) -> list[tuple[str, float]]:
        """Both ends, and as many between them as fit, each with its centre."""
        first, *between, last = self.chart.columns
        kept: list[tuple[str, float, float]] = []
        for column in (first, last, *sorted(between, key=lambda column: not column.prominent)):
            text = _tick(printable(column.tick))
            half = width(text) * _LETTER_WIDTH / 2
            x = min(max(self._x.place(column.at), half), _WIDTH - half)
            if len(kept) < 2 or all(abs(x - at) >= half + other + 10 for _, at, other in kept):
                kept.append((text, x, half))
        return [(text, x) for text, x, _ in kept]

    def _stretches(self, values: Sequence[float | None]) -> Iterator[list[Point]]:
        """A line breaks where a value is missing, since bridging the gap would invent one."""
        stretch: list[Point] = []
        for column, value in zip(self.chart.columns, values, strict=True):
            if value is not None:
                stretch.append((column.at, value))
            if stretch and (value is None or column.apart or column is self.chart.columns[-1]):
                yield stretch
                stretch = []


def _tick(label: str) -> str:
    """A long label loses its middle, since versions differ at their end."""
    if width(label) <= _TICK_COLUMNS:
        return label
    return clip(label, 9)[:-1] + clip(label[::-1], _TICK_COLUMNS - 8)[::-1]


def _rates(summary: Summary) -> list[float | None]:
    passed = summary.passed_cases / summary.total_cases if summary.total_cases else None
    return [passed, *(summary.value(metric) for metric in main_metrics() if metric.is_rate)]


def _series_class(number: int) -> str:
    return f"series-{(number - 1) % _COLOURS + 1}" if number else "series-passed"
