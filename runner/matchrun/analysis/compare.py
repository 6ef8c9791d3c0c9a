"""Several runs beside a base: which to choose, and what that would cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Unpack

from rich.text import Text

from matchrun.gate.gates import check_of
from matchrun.gate.verdict import Verdict
from matchrun.options import Scoring
from matchrun.plumbing.console import Page, styled
from matchrun.plumbing.errors import Exit
from matchrun.plumbing.files import JsonObject, write_text
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports import figures
from matchrun.reports.files import Pages, ReportFiles
from matchrun.reports.markdown import literal, literal_cell
from matchrun.reports.wording import TONES
from matchrun.runs import Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff
from matchrun.scoring.metrics import main_metrics
from matchrun.scoring.sides import counterparts
from matchrun.scoring.statistics import ALPHA, holm


def labelled_by(side: Run, reference: Run) -> Run:
    """Those of `reference`'s cases that `side` asked in the same words, with its answers."""
    own = counterparts(side, reference)
    answers = {id_: side.answers[case.case_id] for id_, (case, edited) in own.items() if not edited}
    cases = [case for case in reference.cases if case.case_id in answers]
    return replace(side, cases=cases, answers=answers, filters=())


def on_common_ground(parts: Sequence[Run]) -> list[Run]:
    """Each cut to the cases that all of them answered, and to the fewest repeats of any."""
    repeat = min(part.repeat for part in parts)

    def answered(part: Run) -> set[str]:
        ids = (case.case_id for case in part.cases)
        return {id_ for id_ in ids if all(a.error is None for a in part.answers[id_][:repeat])}

    shared = set.intersection(*map(answered, parts))
    cases = [case for case in parts[0].cases if case.case_id in shared]
    return [
        replace(
            part,
            cases=cases,
            answers={k: own[:repeat] for k, own in part.answers.items()},
            repeat=repeat,
        )
        for part in parts
    ]


def corrected_p_values(diffs: Sequence[Diff]) -> list[dict[str, float]]:
    """Each diff's p-values by key. The diffs' tests of one metric are one family."""
    keys = list(diffs[0].significance) if diffs else []
    columns = {key: holm([diff.significance[key].p_value for diff in diffs]) for key in keys}
    return [{key: columns[key][row] for key in keys} for row in range(len(diffs))]


@dataclass(frozen=True)
class Row:
    """One run of a comparison. It has either `no_verdict` or `diff`."""

    name: str
    """As the user gave it."""
    run: Run
    no_verdict: str | None
    """Why its answers cannot be judged."""
    diff: Diff | None = None
    """Against the base, over the cases that all rows share."""
    p_values: Mapping[str, float] = field(default_factory=dict)
    """Holm-corrected, under the keys of `Diff.significance`. The base has none."""

    @property
    def verdict(self) -> Verdict:
        if self.diff is None:
            return Verdict.NO_VERDICT
        return Verdict.SCORED if self.diff.old is self.diff.new else check_of(self.diff).verdict

    @property
    def metrics(self) -> dict[str, float] | None:
        """By key. A rate with a divisor of 0 is 0.0."""
        return self.diff.new_summary.values() if self.diff else None

    @property
    def regressed(self) -> list[str]:
        """The cases that pass in the base and fail here, those in quarantine too."""
        return self._ids(Kind.REGRESSED)

    @property
    def fixed(self) -> list[str]:
        return self._ids(Kind.FIXED)

    def _ids(self, kind: Kind) -> list[str]:
        return [change.case.case_id for change in self.diff.of_kind(kind)] if self.diff else []


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. `str(comparison)` is the table for a terminal."""

    runs: Sequence[Row]
    """The base, then the others in the order given."""
    reference: Run
    """Its labels score every run."""
    options: Scoring

    @property
    def exit_code(self) -> int:
        """3 if any run has no verdict, and else 0. A comparison is no gate."""
        return int(Exit.NO_VERDICT if any(row.no_verdict for row in self.runs) else Exit.OK)

    @property
    def compared(self) -> list[str]:
        """The ids of the cases that every figure covers."""
        diff = self.runs[0].diff
        return [case.case_id for case in diff.new.cases] if diff else []

    @property
    def left_out(self) -> list[str]:
        """The ids of the cases that some run with a verdict did not ask alike or answer."""
        asked = (c for row in self.runs if row.diff for c in row.run.cases if not c.draft)
        compared = self.runs[0].diff.new.cases if self.runs[0].diff else ()
        questions = {case.question().digest() for case in compared}
        wanted = self.reference.would_ask([*asked, *self.reference.cases] if compared else [])
        ids = (c.case_id for c in wanted if not c.draft and c.question().digest() not in questions)
        return list(dict.fromkeys(ids))

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        return {
            **self.options,
            "compared_cases": len(self.compared),
            "left_out": self.left_out,
            "runs": [_row(row) for row in self.runs],
        }

    def write(self, **files: Unpack[Pages]) -> None:
        """Write the files of the flags with these names. A protected path is refused."""
        wanted = ReportFiles.of(Pages, files)
        wanted.refuse_to_overwrite(*(row.run.path for row in self.runs))
        renderers = {"markdown": render_markdown, "html": render_html}
        for name, path in wanted.paths.items():
            write_text(path, renderers[name](self))

    def __str__(self) -> str:

        return terminal(self, colour=False)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(row.name for row in self.runs)}>"


def _row(row: Row) -> JsonObject:
    diff = row.diff
    before, after = (diff.old_summary.values(), diff.new_summary.values()) if diff else ({}, {})
    figures = {
        "passed_cases": diff and diff.new_summary.passed_cases,
        "metrics": after,
        "deltas": {key: after[key] - before[key] for key in after},
        "p_values": dict(row.p_values),
        "regressed": row.regressed,
        "fixed": row.fixed,
        "dropped": diff and [drop.metric.key for drop in diff.drift.drops],
    }
    return {
        "name": row.name,
        "path": printable(str(row.run.path)),
        "meta": dict(row.run.meta),
        "verdict": row.verdict.value,
        "reason": row.no_verdict and printable(row.no_verdict),
        **(figures if diff else dict.fromkeys(figures)),
    }


LEGEND = (
    "Under each value is its change from the base. p is Holm-corrected over the runs of its "
    f"column; from {ALPHA} up, the change could be chance."
)


class Cell(NamedTuple):
    value: str
    change: str = ""
    tone: str = "plain"
    p_value: str = ""


class Line(NamedTuple):
    """One run's part of the table."""

    name: str
    verdict: str
    tone: str
    cells: list[Cell]
    """Under `headings`. A run without a verdict has none."""
    meta: str
    details: list[str]


def headings() -> list[str]:
    return [*figures.summary_headings(), "Won", "Lost"]


def title_of(comparison: Comparison) -> tuple[str, str]:
    """The title, and its tone."""
    return ("No verdict", "warn") if comparison.exit_code else ("Compared", "plain")


def headline(comparison: Comparison) -> str:
    base, *others = comparison.runs
    if base.no_verdict:
        return f"the base, {base.name}, cannot be judged, so nothing was compared"
    options, judged = comparison.options, sum(not row.no_verdict for row in others)
    cases = counted(len(comparison.compared), "case")
    text = (
        f"{counted(judged, 'run')} against {base.name}, on {cases}"
        f" at K = {options['top_k']} and a threshold of {options['confidence_threshold']:g}"
    )
    unjudged = [row.name for row in others if row.no_verdict]
    return f"{some_of(unjudged)} cannot be judged; {text}" if unjudged else text


def lines_of(comparison: Comparison) -> list[Line]:
    return [_line(row, is_base=row is comparison.runs[0]) for row in comparison.runs]


def _line(row: Row, *, is_base: bool) -> Line:
    verdict = "base" if is_base and row.diff else row.verdict.value
    meta = ", ".join(f"{key}={shorten(value, 60)}" for key, value in row.run.meta.items())
    details = [printable(detail) for detail in _details(row)]
    cells = list(_cells(row, is_base=is_base))
    return Line(row.name, verdict, TONES[row.verdict], cells, printable(meta), details)


def _cells(row: Row, *, is_base: bool) -> Iterator[Cell]:
    if row.diff is None:
        return
    old, new = row.diff.old_summary, row.diff.new_summary
    values = figures.summary_cells(new)
    if is_base:
        yield from map(Cell, [*values, "", ""])
        return
    gain = new.passed_cases - old.passed_cases
    changes = {"passed": (f"{gain:+,}", "good" if gain > 0 else "bad") if gain else ("=", "plain")}
    changes |= {metric.key: figures.change_of(metric, old, new) for metric in main_metrics()}
    for value, (key, (change, tone)) in zip(values, changes.items(), strict=True):
        is_tested = key in row.p_values and tone != "plain"
        yield Cell(value, change, tone, figures.p_value(row.p_values[key]) if is_tested else "")
    yield from (Cell(f"{len(ids):,}") for ids in (row.fixed, row.regressed))


def _details(row: Row) -> Iterator[str]:
    if row.no_verdict:
        yield f"No verdict: {row.no_verdict}"
    if row.regressed:
        yield f"Lost: {some_of(row.regressed)}"
    if row.diff and (drops := row.diff.drift.drops):
        names = (drop.metric.name(row.diff.options["top_k"]) for drop in drops)
        yield f"Dropped by more than a gate allows: {some_of(names)}"
    if row.fixed:
        yield f"Won: {some_of(row.fixed)}"
    if header := row.run.header:
        yield f"Run {row.run.path.stem} of {header.target.description}"


def notices(comparison: Comparison) -> list[str]:
    """What a reader must know to take the table rightly."""
    return [printable(notice) for notice in _notices(comparison)] if comparison.compared else []


def _notices(comparison: Comparison) -> Iterator[str]:
    rows, options = [row for row in comparison.runs if row.diff], comparison.options
    if left_out := comparison.left_out:
        yield (
            f"{counted(len(left_out), 'case')} left out, which not every run asked in the same "
            f"words and answered: {some_of(left_out)}."
        )
    labels = {case.case_id: case for case in comparison.reference.cases}
    own = (case for row in rows for case in row.run.cases if case.case_id in labels)
    if relabelled := {c.case_id for c in own if not c.is_labelled_like(labels[c.case_id])}:
        yield f"One set of labels scores all. Some had others for {some_of(sorted(relabelled))}."
    recorded = [(row.name, header.options) for row in rows if (header := row.run.header)]
    for key, value in options.items():
        if others := [f"{n} {o.get(key)}" for n, o in recorded if o.get(key) != value]:
            yield f"All are scored with {key} {value}, though they ran with: {some_of(others)}."
    if len(repeats := {row.run.repeat for row in rows}) > 1:
        yield f"The repeats differ, so the first {counted(min(repeats), 'answer')} of a case count."
    for row in rows:
        outcomes = [new for _, new in row.diff.pairs] if row.diff else []
        if weak := sum(o.rank is not None and not o.grade.confident[o.rank - 1] for o in outcomes):
            yield f"The recall of {row.name} counts {counted(weak, 'hit')} under the threshold."
    paths = [row.run.path.resolve() for row in rows]
    if twice := [row.name for row, path in zip(rows, paths, strict=True) if paths.count(path) > 1]:
        yield f"One run is named more than once: {some_of(twice)}."


def terminal(comparison: Comparison, *, colour: bool = True) -> str:
    page, lines = Page(colour=colour), lines_of(comparison)
    title, tone = title_of(comparison)
    page.line(styled(title.upper(), tone, bold=True), "  ", headline(comparison))
    for notice in notices(comparison):
        page.line(styled(f"  {notice}", "warn"))
    if comparison.compared:
        _terminal_table(page, lines)
    for line in (line for line in lines if line.details):
        page.line()
        page.line(styled(line.name, bold=True))
        for detail in line.details:
            page.line(f"  {detail}")
    return str(page)


def _terminal_table(page: Page, lines: Sequence[Line]) -> None:
    """A run's name has a line of its own, so that no long one folds the figures at 80 columns."""
    names = [styled(heading, "faint") for heading in headings()]
    tiers = [list(_tiers(line.cells)) for line in lines]
    rows = [names, *(row for own in tiers for row in own)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def draw(row: Sequence[Text]) -> None:
        padded = (Text(" " * (w - len(cell))) + cell for cell, w in zip(row, widths, strict=True))
        page.line(Text("  ").join(padded))

    page.line()
    draw(names)
    for line, own in zip(lines, tiers, strict=True):
        page.line(
            styled(line.name, bold=True), "  ", styled(line.verdict, line.tone), "  ", line.meta
        )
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


def render_markdown(comparison: Comparison) -> str:
    lines, names = lines_of(comparison), ["Run", "Verdict", *headings()]
    rows = [names, ["---", "---", *["--:"] * len(headings())]]
    for line in lines:
        name = "<br>".join(literal_cell(t) for t in (line.name, line.meta) if t)
        cells = ("<br>".join(filter(None, (c.value, c.change, c.p_value))) for c in line.cells)
        rows.append([name, line.verdict, *cells])
    details = [f"{line.name}: {detail}" for line in lines for detail in line.details]
    paragraphs = [
        f"## matchrun: {title_of(comparison)[0].upper()}",
        literal(headline(comparison)),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        LEGEND,
        "\n".join(f"- {literal(text)}" for text in [*notices(comparison), *details]),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def render_html(comparison: Comparison) -> str:
    """One page that works offline, and has no script."""
    from matchrun.reports.html import page_environment

    title, tone = title_of(comparison)
    template = page_environment().get_template("compare.html")
    return template.render(
        comparison=comparison,
        table={
            "lines": lines_of,
            "headline": headline,
            "notices": notices,
            "headings": headings,
            "LEGEND": LEGEND,
        },
        title=title,
        tone=tone,
        script_hash=None,
    )
