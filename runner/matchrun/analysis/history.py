"""A target's runs, and one case through them."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.console import joined, page, styled, table
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable, shorten
from matchrun.reports.content.cases import explain_failure, place
from matchrun.reports.content.figures import summary_cells, summary_headings
from matchrun.reports.content.overview import TONES
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome
from matchrun.store.history import outcomes_in
from matchrun.store.schema import Snapshot


class PastOutcome(NamedTuple):
    run: Snapshot
    outcome: Outcome
    event: str | None
    """How the verdict turned, against the last answer under the same options."""


@dataclass(frozen=True, repr=False)
class History:
    """What `history` returns. `str(history)` is the table for a terminal."""

    target: str
    runs: Sequence[Snapshot]
    """Oldest first."""
    accepted: Container[str]
    outcomes: Sequence[PastOutcome] = ()
    """Of the one case that is followed, if any."""

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        runs = map(_outcome_json, self.outcomes) if self.outcomes else map(self._json, self.runs)
        return {"target": self.target, "runs": list(runs)}

    def lines(self, last: int = 50) -> Iterator[str]:
        return _case_lines(self.outcomes, last) if self.outcomes else self._run_lines(last)

    def _json(self, run: Snapshot) -> JsonObject:
        return _identity(run) | {
            "verdict": _verdict(run),
            "complete": run.complete,
            "accepted": run.name in self.accepted,
            "options": run.header.options,
            "summary": run.closing and dict.fromkeys(METRICS) | run.closing.summary,
        }

    def _run_lines(self, last: int) -> Iterator[str]:
        runs, total = self.runs[-last:], len(self.runs)
        left_out = f"; --last {total} shows all" if total > len(runs) else ""
        shown = f"{len(runs):,} of {total:,} runs, oldest first{left_out}"
        yield from (joined(styled(self.target, bold=True), shown), "")
        headings = ["Run", "Label", "Verdict", "K", *summary_headings()]
        yield from table(headings, map(self._row, runs), left=3)

    def _row(self, run: Snapshot) -> list[str]:
        marks = {"accepted": run.name in self.accepted, "filtered": run.header.selection}
        notes = [*_description(run), *(mark for mark, holds in marks.items() if holds)]
        verdict = styled(_verdict(run), TONES.get(_verdict(run), "warn"))
        row = [run.name, ", ".join(notes), verdict, str(run.header.options["top_k"])]
        # A run that lacks answers has no figures: they would read as a worse matcher.
        if run.closing and run.closing.verdict != Verdict.NO_VERDICT:
            row += summary_cells(run.closing.scores())
        return row

    def __str__(self) -> str:
        return page(self.lines())

    def __repr__(self) -> str:
        return f"<History of {self.target}>"


def past_outcomes(runs: Sequence[Snapshot], case_id: str) -> Iterator[PastOutcome]:
    """One case's outcome in each finished run that asked it."""
    last_answered: dict[object, Outcome] = {}
    for run in runs:
        options = tuple(run.header.gate_options.values())
        for outcome in outcomes_in(run, {case_id}) if run.closing else ():
            yield PastOutcome(run, outcome, _event(last_answered.get(options, outcome), outcome))
            if outcome.error is None:
                last_answered[options] = outcome


def _event(before: Outcome, after: Outcome) -> str | None:
    if after.error is not None or before.passed == after.passed:
        return None
    same = after.case.asks_the_same_as(before.case) and after.case.is_labelled_like(before.case)
    return ("was fixed" if after.passed else "broke") + ("" if same else " after an edit")


def _outcome_json(past: PastOutcome) -> JsonObject:
    run, outcome, event = past
    return _identity(run) | {
        "passed": outcome.passed,
        "first_expected_rank": outcome.rank,
        "confidence": outcome.hit and outcome.hit.confidence,
        "error": outcome.error and printable(outcome.error),
        "event": event,
    }


def _case_lines(past: Sequence[PastOutcome], last: int) -> Iterator[str]:
    case = past[-1].outcome.case
    yield joined(styled(case.case_id, bold=True), case.application_title)
    if turns := [each for each in past if each.event]:
        yield f"It last {turns[-1].event} in {turns[-1].run.name}."
    rows = (
        [run.name, ", ".join(_description(run)), _result(outcome), _detail(outcome), event or ""]
        for run, outcome, event in past[-last:]
    )
    yield from ("", *table(["Run", "Label", "Result", "Detail", ""], rows, left=5))


def _verdict(run: Snapshot) -> str:
    return run.closing.verdict if run.closing else "unfinished"


def _result(outcome: Outcome) -> str:
    if outcome.error is not None:
        return styled("error", "warn")
    return styled("pass", "good") if outcome.passed else styled("fail", "bad")


def _detail(outcome: Outcome) -> str:
    if outcome.error is not None:
        return shorten(outcome.error, 80)
    if outcome.rank and outcome.hit:
        return f"expected {outcome.hit.short_hash} is {place(outcome.rank, outcome.hit)}"
    return explain_failure(outcome)[0].text if outcome.failed else "nothing confident"


def _identity(run: Snapshot) -> JsonObject:
    header, path = run.header, printable(str(run.path))
    return {"run": run.name, "snapshot": path, "label": header.label, "meta": header.meta}


def _description(run: Snapshot) -> list[str]:
    meta = (f"{key}={shorten(value, 40)}" for key, value in run.header.meta.items())
    return [*filter(None, [run.header.label]), *meta]
