"""A target's runs, and one case through them."""

from collections.abc import Container, Sequence

from matchrun.cases.case import Case
from matchrun.files import JsonObject
from matchrun.gate.history import Sighting
from matchrun.reports.console import Cell, Page, styled
from matchrun.reports.findings import explain_failure, place
from matchrun.reports.wording import TONES, rate, summary_headings
from matchrun.scoring.metrics import RATES
from matchrun.scoring.outcomes import Outcome
from matchrun.store.reader import Entry
from matchrun.text import printable, shorten

UNFINISHED = "unfinished"


def runs_json(runs: Sequence[Entry], accepted: Container[str]) -> list[JsonObject]:
    return [
        _identity(run)
        | {
            "verdict": run.closing.verdict if run.closing else UNFINISHED,
            "complete": run.complete,
            "accepted": run.name in accepted,
            "options": run.header.options.model_dump(),
            "summary": run.closing and run.closing.summary.model_dump(),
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
            run.header.label,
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
    if run.closing is None:
        return []
    summary = run.closing.summary
    passed = f"{summary.passed_cases:,}/{summary.total_cases:,}"
    return [passed, *(rate(summary.rate(m)) for m in RATES), f"{summary.false_positive_count:,}"]


def case_json(sightings: Sequence[Sighting]) -> list[JsonObject]:
    return [
        _identity(run)
        | {
            "passed": outcome.passed,
            "first_expected_rank": outcome.rank,
            "confidence": outcome.hit and outcome.hit.confidence,
            "error": outcome.error and printable(outcome.error),
            "event": event,
        }
        for (run, outcome), event in zip(sightings, _events(sightings), strict=True)
    ]


def render_case(sightings: Sequence[Sighting], last: int) -> str:
    page, case, events = Page(), sightings[-1].outcome.case, _events(sightings)
    page.line(styled(case.case_id, bold=True), "  ", case.application_title)
    turns = [(event, s.run.name) for s, event in zip(sightings, events, strict=True) if event]
    if turns:
        page.line("It last {} in {}.".format(*turns[-1]))
    rows: list[list[Cell]] = [
        [run.name, run.header.label or "", _result(outcome), _detail(outcome), event or ""]
        for (run, outcome), event in zip(sightings, events, strict=True)
    ]
    page.table(["Run", "Label", "Result", "Detail", ""], rows[-last:], left=5)
    return str(page)


def _events(sightings: Sequence[Sighting]) -> list[str | None]:
    """How each verdict turned, against the last answer under the same options."""
    last: dict[object, Outcome] = {}
    events: list[str | None] = []
    for run, outcome in sightings:
        options = run.header.options.for_passing()
        before = last.get(options, outcome)
        if outcome.error is None:
            last[options] = outcome
        if outcome.error is not None or before.passed == outcome.passed:
            events.append(None)
        else:
            edited = "" if _same_test(before.case, outcome.case) else " after an edit"
            events.append(("was fixed" if outcome.passed else "broke") + edited)
    return events


def _same_test(one: Case, other: Case) -> bool:
    return (
        one.asks_the_same_as(other)
        and one.expected_commit_hashes == other.expected_commit_hashes
        and one.accepted_commit_hashes == other.accepted_commit_hashes
    )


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
    return {"run": run.name, "snapshot": printable(str(run.path)), "label": run.header.label}
