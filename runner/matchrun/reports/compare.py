"""What `compare` found. Every output and the exit code derive from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matchrun.gate.verdict import Verdict, verdict_of
from matchrun.options import Scoring
from matchrun.plumbing.errors import Exit
from matchrun.plumbing.files import JsonObject, write_text
from matchrun.plumbing.text import printable
from matchrun.reports.files import ReportFiles
from matchrun.runs import Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff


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
        against_the_base = [self.diff] if self.diff and self.diff.old is not self.diff.new else []
        return verdict_of(None, against_the_base, can_be_judged=self.diff is not None)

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

    def write(self, *, markdown: str | Path | None = None, html: str | Path | None = None) -> None:
        """Write the files of the flags with these names. A protected path is refused."""
        from matchrun.reports import compare_formats

        files = ReportFiles(
            markdown=Path(markdown) if markdown else None, html=Path(html) if html else None
        )
        files.refuse_to_overwrite(*(row.run.path for row in self.runs))
        if files.markdown:
            write_text(files.markdown, compare_formats.markdown(self))
        if files.html:
            write_text(files.html, compare_formats.html(self))

    def __str__(self) -> str:
        from matchrun.reports import compare_formats

        return compare_formats.terminal(self, colour=False)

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
