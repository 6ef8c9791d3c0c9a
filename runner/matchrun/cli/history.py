"""`matchrun history`."""

from typing import Annotated

import typer

from matchrun.cases.case import canonical_id
from matchrun.cli import options as o
from matchrun.cli.runs import stored_runs
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit, say
from matchrun.errors import InputError
from matchrun.gate.history import sightings
from matchrun.reports import history, json_report

CaseId = Annotated[str | None, o.option("--case", "Follow one case through the runs.", None, "ID")]
Last = Annotated[int, typer.Option(min=1, metavar="N", help="Rows to show. --json has them all.")]


def command(
    case_id: CaseId = None,
    last: Last = 50,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
) -> None:
    """List a target's runs, or show when one case broke."""
    folder = stored_runs(load_settings(locals()))
    runs = list(folder.entries(say))[::-1]
    if case_id is None:
        accepted = set(folder.accepted_runs())
        if json:
            emit(
                json_report.render(
                    {"target": folder.name, "runs": history.runs_json(runs, accepted)}
                )
            )
        else:
            emit(history.render_runs(folder.name, runs[-last:], accepted, len(runs)))
        return
    seen = list(sightings(runs, canonical_id(case_id), say))
    if not seen:
        raise InputError(f"no finished run of {folder.name} has the case {case_id!r}")
    if json:
        emit(json_report.render({"target": folder.name, "runs": history.case_json(seen)}))
    else:
        emit(history.render_case(seen, last))
