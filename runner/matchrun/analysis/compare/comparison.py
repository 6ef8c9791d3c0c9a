"""What `compare` returns: the facts as JSON, and the words for people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Unpack, get_args

from matchrun.analysis.compare import layouts
from matchrun.analysis.compare.layouts import Content, Line
from matchrun.analysis.compare.rows import Choice, Gain, Row
from matchrun.cases.case import HOLDOUT, MINED
from matchrun.options import Scoring
from matchrun.plumbing.console import page
from matchrun.plumbing.errors import Exit
from matchrun.plumbing.files import JsonObject, write_text
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports.content import figures
from matchrun.reports.content.figures import Cell
from matchrun.reports.files import Pages, ReportFiles
from matchrun.runs import Run
from matchrun.scoring.metrics import F1

_TONES = {"better": "good", "worse": "bad", "no verdict": "warn"}


@dataclass(frozen=True, repr=False)
class Comparison:
    """`str(comparison)` is the text for a terminal."""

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
    def chosen(self) -> Row | None:
        """Of the runs that are better than the base, the one with the highest F1."""
        return next((row for row, gain in self._ranked() if gain.choice == "better"), None)

    @property
    def compared(self) -> list[str]:
        """The ids of the cases that every figure covers."""
        diff = self.runs[0].diff
        return [new.case.case_id for _, new in diff.pairs] if diff else []

    @property
    def left_out(self) -> list[str]:
        """The ids of the cases that some run with a verdict did not ask alike or answer."""
        asked = (c for row in self.runs if row.diff for c in row.run.cases if not c.draft)
        shared = self.runs[0].diff.new.cases if self.runs[0].diff else ()
        questions = {case.question().digest() for case in shared}
        wanted = self.reference.would_ask([*asked, *self.reference.cases] if shared else [])
        ids = (c.case_id for c in wanted if not c.draft and c.question().digest() not in questions)
        return list(dict.fromkeys(ids))

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        return {
            **self.options,
            "chosen": self.chosen and self.chosen.name,
            "compared_cases": len(self.compared),
            "left_out": self.left_out,
            "runs": [_row_to_json(row) for row in self.runs],
        }

    def write(self, **files: Unpack[Pages]) -> None:
        """Write the files of the flags with these names. A protected path is refused."""
        wanted = ReportFiles.of(Pages, files)
        wanted.refuse_to_overwrite(*(row.run.path for row in self.runs))
        for name, path in wanted.paths.items():
            write_text(path, getattr(layouts, name)(self._content))

    def lines(self) -> Iterator[str]:
        return layouts.terminal(self._content)

    @cached_property
    def _content(self) -> Content:
        title, headline = self._lead()
        notices = list(map(printable, self._notices())) if self.compared else []
        lines = [_line(row, self.options["top_k"]) for row in self.runs]
        return Content(title, _TONES.get(title, "plain"), headline, notices, lines)

    def _lead(self) -> tuple[str, str]:
        base, *others = self.runs
        if base.no_verdict:
            return "no verdict", f"the base, {base.name}, cannot be judged, so nothing was compared"
        if unjudged := [row.name for row in others if row.no_verdict]:
            return "no verdict", f"{some_of(unjudged)} cannot be judged"
        leader, gain = self._ranked()[0]
        advice = {
            "better": f"choose {leader.name} over {base.name}",
            "worse": f"keep {base.name} over {leader.name}",
            "cannot tell": f"whether {leader.name} is better or worse than {base.name}",
        }
        return gain.choice, f"{advice[gain.choice]}: {_in_words(gain, self.options['top_k'])}"

    def _ranked(self) -> list[tuple[Row, Gain]]:
        """The runs beside the base, by their choice and then by F1."""
        gains, order = [(row, row.gain) for row in self.runs if row.gain], get_args(Choice)
        return sorted(gains, key=lambda each: (order.index(each[1].choice), -each[1].run))

    def _notices(self) -> Iterator[str]:
        """What a reader must know to take the figures rightly."""
        rows, options = [row for row in self.runs if row.diff], self.options
        if left_out := self.left_out:
            yield (
                f"{counted(len(left_out), 'case')} left out, which not every run asked in the same "
                f"words and answered: {some_of(left_out)}."
            )
        labels = {case.case_id: case for case in self.reference.cases}
        if apart := rows[-1].apart:
            tags = " or ".join(apart)
            yield f"Cases tagged {tags} count in the cost, but not in the choice or the table."
        elif all({HOLDOUT, MINED} & set(labels[case_id].tags) for case_id in self.compared):
            yield f"Every case is tagged {HOLDOUT} or {MINED}, so none is set apart."
        own = (case for row in rows for case in row.run.cases if case.case_id in labels)
        if relabelled := {c.case_id for c in own if not c.is_labelled_like(labels[c.case_id])}:
            named = some_of(sorted(relabelled))
            yield f"One set of labels scores all. Some had others for {named}."
        recorded = [(row.name, header.options) for row in rows if (header := row.run.header)]
        for key, value in options.items():
            if others := [f"{n} {o.get(key)}" for n, o in recorded if o.get(key) != value]:
                yield f"All are scored with {key} {value}, though they ran with: {some_of(others)}."
        if len({own["corpus"] for _, own in recorded}) > 1:
            yield "The runs did not all search one corpus, so a change may be the index's doing."
        if len(repeats := {row.run.repeat for row in rows}) > 1:
            first = counted(min(repeats), "answer")
            yield f"The repeats differ, so the first {first} of a case count."
        for row in rows:
            outcomes = [new for _, new in row.diff.pairs] if row.diff else []
            if weak := sum(
                o.rank is not None and not o.grade.confident[o.rank - 1] for o in outcomes
            ):
                yield f"The recall of {row.name} counts {counted(weak, 'hit')} under the threshold."
        paths = [row.run.path.resolve() for row in rows]
        if twice := [r.name for r, path in zip(rows, paths, strict=True) if paths.count(path) > 1]:
            yield f"One run is named more than once: {some_of(twice)}."

    def __str__(self) -> str:
        return page(self.lines())

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(row.name for row in self.runs)}>"


def _line(row: Row, top_k: int) -> Line:
    choice = "no verdict" if row.no_verdict else row.choice or "base"
    meta = ", ".join(f"{key}={shorten(value, 60)}" for key, value in row.run.meta.items())
    details = [printable(detail) for detail in _details(row, top_k)]
    tone = _TONES.get(choice, "plain")
    return Line(row, choice, tone, printable(meta), list(_cells(row)), details)


def _in_words(gain: Gain, top_k: int) -> str:
    low, high = gain.interval
    return (
        f"{F1.name(top_k)} {gain.base:.3f} → {gain.run:.3f} on {counted(gain.cases, 'case')}, "
        f"{gain.run - gain.base:+z.3f} (95%: {low:+z.3f} to {high:+z.3f}), "
        f"{figures.p_value(gain.p_value)}"
    )


def _details(row: Row, top_k: int) -> Iterator[str]:
    if row.no_verdict:
        yield f"No verdict: {row.no_verdict}"
    if row.gain:
        yield _in_words(row.gain, top_k)
        for tag, gain in row.apart.items():
            yield f"Tagged {tag}: {gain.choice}, {_in_words(gain, top_k)}"
        costs = "; ".join(finding.sentence for finding in row.findings)
        doubts = " or ".join(dict.fromkeys(f.doubt for f in row.findings if f.doubt))
        yield f"The cost of accepting it: {costs or 'nothing that a gate guards'}"
        if doubts and all(finding.doubt for finding in row.findings):
            yield f"The matcher may not be the cause: {doubts}"
    if row.regressed:
        yield f"Lost: {some_of(row.regressed)}"
    if row.fixed:
        yield f"Won: {some_of(row.fixed)}"
    if header := row.run.header:
        yield f"Run {row.run.path.stem} of {header.target.description}"


def _cells(row: Row) -> Iterator[Cell]:
    if row.diff is None:
        return
    values = figures.summary_cells(row.diff.new_summary)
    if row.gain is None:
        yield from map(Cell, [*values, "", ""])
        return
    changes = figures.changes_of(row.diff.old_summary, row.diff.new_summary)
    for value, (key, (change, tone)) in zip(values, changes.items(), strict=True):
        is_tested = key in row.p_values and tone != "plain"
        yield Cell(value, change, tone, figures.p_value(row.p_values[key]) if is_tested else "")
    yield from (Cell(f"{len(ids):,}") for ids in (row.fixed, row.regressed))


def _row_to_json(row: Row) -> JsonObject:
    diff = row.diff
    before, after = (diff.old_summary.values(), diff.new_summary.values()) if diff else ({}, {})
    figures = {
        "choice": row.choice,
        "interval": row.gain and list(row.gain.interval),
        "passed_cases": diff and diff.new_summary.passed_cases,
        "metrics": after,
        "deltas": {key: after[key] - before[key] for key in after},
        "p_values": dict(row.p_values),
        "apart": {tag: _gain_to_json(gain) for tag, gain in row.apart.items()},
        "regressed": row.regressed,
        "fixed": row.fixed,
        "dropped": row.whole_diff and [drop.metric.key for drop in row.whole_diff.drops],
        "findings": [
            {"kind": finding.kind, "case_ids": list(finding.case_ids)} for finding in row.findings
        ],
    }
    return {
        "name": row.name,
        "path": printable(str(row.run.path)),
        "meta": dict(row.run.meta),
        "verdict": row.verdict.value,
        "reason": row.no_verdict and printable(row.no_verdict),
        **(figures if diff else dict.fromkeys(figures)),
    }


def _gain_to_json(gain: Gain) -> JsonObject:
    return {
        "cases": gain.cases,
        "choice": gain.choice,
        F1.key: gain.run,
        "delta": gain.run - gain.base,
        "interval": list(gain.interval),
        "p_value": gain.p_value,
    }
