"""A target's runs, and one case through them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.console import Cell, Page, styled
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable, shorten
from matchrun.reports.content.cases import explain_failure, place
from matchrun.reports.content.figures import summary_cells, summary_headings
from matchrun.reports.content.overview import TONES
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome
from matchrun.store.history import outcomes_in
from matchrun.store.schema import Snapshot

UNFINISHED = "unfinished"


class PastOutcome(NamedTuple):
    run: Snapshot
    outcome: Outcome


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
        runs = _case_json(self.outcomes) or _runs_json(self.runs, self.accepted)
        return {"target": self.target, "runs": runs}

    def text(self, last: int = 50, *, colour: bool = False) -> str:
        page = Page(colour=colour)
        if self.outcomes:
            _draw_case(page, self.outcomes, last)
        else:
            _draw_runs(page, self, last)
        return str(page)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<History of {self.target}>"


def past_outcomes(runs: Sequence[Snapshot], case_id: str) -> list[PastOutcome]:
    """One case's outcome in each finished run that asked it."""
    finished = (run for run in runs if run.closing)
    return [
        PastOutcome(run, outcome) for run in finished for outcome in outcomes_in(run, {case_id})
    ]


def _runs_json(runs: Sequence[Snapshot], accepted: Container[str]) -> list[JsonObject]:
    return [
        _identity(run)
        | {
            "verdict": run.closing.verdict if run.closing else UNFINISHED,
            "complete": run.complete,
            "accepted": run.name in accepted,
            "options": run.header.options,
            "summary": run.closing and dict.fromkeys(METRICS) | run.closing.summary,
        }
        for run in runs
    ]


def _draw_runs(page: Page, history: History, last: int) -> None:
    runs, total = history.runs[-last:], len(history.runs)
    left_out = f"; --last {total} shows all" if total > len(runs) else ""
    page.line(
        styled(history.target, bold=True),
        f"  {len(runs):,} of {total:,} runs, oldest first{left_out}",
    )
    rows: list[list[Cell]] = []
    for run in runs:
        notes = [
            *_description(run),
            "accepted" if run.name in history.accepted else None,
            "filtered" if run.header.selection else None,
        ]
        verdict = run.closing.verdict if run.closing else UNFINISHED
        tone = TONES.get(verdict, "warn")
        row: list[Cell] = [run.name, ", ".join(filter(None, notes)), styled(verdict, tone)]
        rows.append([*row, str(run.header.options["top_k"]), *_figures(run)])
    page.table(["Run", "Label", "Verdict", "K", *summary_headings()], rows, left=3)


def _figures(run: Snapshot) -> list[str]:
    """A run that lacks answers has none: they would read as a worse matcher."""
    if run.closing is None or run.closing.verdict == Verdict.NO_VERDICT:
        return []
    return summary_cells(run.closing.scores())


def _case_json(past: Sequence[PastOutcome]) -> list[JsonObject]:
    return [
        _identity(run)
        | {
            "passed": outcome.passed,
            "first_expected_rank": outcome.rank,
            "confidence": outcome.hit and outcome.hit.confidence,
            "error": outcome.error and printable(outcome.error),
            "event": event,
        }
        for (run, outcome), event in zip(past, _events(past), strict=True)
    ]


def _draw_case(page: Page, past: Sequence[PastOutcome], last: int) -> None:
    case, events = past[-1].outcome.case, _events(past)
    page.line(styled(case.case_id, bold=True), "  ", case.application_title)
    turns = [(event, s.run.name) for s, event in zip(past, events, strict=True) if event]
    if turns:
        page.line("It last {} in {}.".format(*turns[-1]))
    rows: list[list[Cell]] = [
        [run.name, ", ".join(_description(run)), _result(outcome), _detail(outcome), event or ""]
        for (run, outcome), event in zip(past, events, strict=True)
    ]
    page.table(["Run", "Label", "Result", "Detail", ""], rows[-last:], left=5)


def _events(past: Sequence[PastOutcome]) -> list[str | None]:
    """How each verdict turned, against the last answer under the same options."""
    last: dict[object, Outcome] = {}
    events: list[str | None] = []
    for run, outcome in past:
        options = tuple(run.header.gate_options.values())
        before = last.get(options, outcome)
        if outcome.error is None:
            last[options] = outcome
        if outcome.error is not None or before.passed == outcome.passed:
            events.append(None)
        else:
            case = outcome.case
            same = case.asks_the_same_as(before.case) and case.is_labelled_like(before.case)
            edited = "" if same else " after an edit"
            events.append(("was fixed" if outcome.passed else "broke") + edited)
    return events


def _result(outcome: Outcome) -> Cell:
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
