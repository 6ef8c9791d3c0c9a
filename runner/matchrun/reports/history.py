"""A target's runs, and one case through them."""

from collections.abc import Container, Sequence

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.console import Cell, Page, styled
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import printable, shorten
from matchrun.reports.explanations import explain_failure, place
from matchrun.reports.figures import summary_cells, summary_headings
from matchrun.reports.wording import TONES
from matchrun.scoring.metrics import METRICS
from matchrun.scoring.outcomes import Outcome
from matchrun.store.history import PastOutcome
from matchrun.store.snapshot import Entry

UNFINISHED = "unfinished"


def runs_json(runs: Sequence[Entry], accepted: Container[str]) -> list[JsonObject]:
    return [
        _identity(run)
        | {
            "verdict": run.closing.verdict if run.closing else UNFINISHED,
            "complete": run.complete,
            "accepted": run.name in accepted,
            "options": run.header.options.model_dump(),
            "summary": run.closing and dict.fromkeys(METRICS) | run.closing.summary,
        }
        for run in runs
    ]


def render_runs(target: str, runs: Sequence[Entry], accepted: Container[str], total: int) -> str:
    page = Page()
    left_out = f"; --last {total} shows all" if total > len(runs) else ""
    page.line(
        styled(target, bold=True), f"  {len(runs):,} of {total:,} runs, oldest first{left_out}"
    )
    rows: list[list[Cell]] = []
    for run in runs:
        notes = [
            *_description(run),
            "accepted" if run.name in accepted else None,
            "filtered" if run.header.selection else None,
        ]
        verdict = run.closing.verdict if run.closing else UNFINISHED
        tone = TONES.get(verdict, "warn")
        row: list[Cell] = [run.name, ", ".join(filter(None, notes)), styled(verdict, tone)]
        rows.append([*row, str(run.header.options.top_k), *_figures(run)])
    page.table(["Run", "Label", "Verdict", "K", *summary_headings()], rows, left=3)
    return str(page)


def _figures(run: Entry) -> list[str]:
    """A run that lacks answers has none: they would read as a worse matcher."""
    if run.closing is None or run.closing.verdict == Verdict.NO_VERDICT:
        return []
    return summary_cells(run.closing.scores())


def case_json(past: Sequence[PastOutcome]) -> list[JsonObject]:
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


def render_case(past: Sequence[PastOutcome], last: int) -> str:
    page, case, events = Page(), past[-1].outcome.case, _events(past)
    page.line(styled(case.case_id, bold=True), "  ", case.application_title)
    turns = [(event, s.run.name) for s, event in zip(past, events, strict=True) if event]
    if turns:
        page.line("It last {} in {}.".format(*turns[-1]))
    rows: list[list[Cell]] = [
        [run.name, ", ".join(_description(run)), _result(outcome), _detail(outcome), event or ""]
        for (run, outcome), event in zip(past, events, strict=True)
    ]
    page.table(["Run", "Label", "Result", "Detail", ""], rows[-last:], left=5)
    return str(page)


def _events(past: Sequence[PastOutcome]) -> list[str | None]:
    """How each verdict turned, against the last answer under the same options."""
    last: dict[object, Outcome] = {}
    events: list[str | None] = []
    for run, outcome in past:
        options = run.header.gate_options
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


def _identity(run: Entry) -> JsonObject:
    header, path = run.header, printable(str(run.path))
    return {"run": run.name, "snapshot": path, "label": header.label, "meta": header.meta}


def _description(run: Entry) -> list[str]:
    meta = (f"{key}={shorten(value, 40)}" for key, value in run.header.meta.items())
    return [*filter(None, [run.header.label]), *meta]
