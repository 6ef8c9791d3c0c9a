"""`matchrun history`."""

from typing import Annotated

import typer

from matchrun.cases.values import canonical_id
from matchrun.cli import options as o
from matchrun.cli.runs import stored_runs
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit, emit_json
from matchrun.plumbing.errors import InputError
from matchrun.reports import history
from matchrun.store.folder import log_damage
from matchrun.store.history import past_outcomes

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
    folder = stored_runs(load_settings(target=target, results=results))
    runs = list(folder.entries(log_damage))[::-1]
    if case_id is None:
        accepted = set(folder.accepted_runs())
        if json:
            emit_json({"target": folder.name, "runs": history.runs_json(runs, accepted)})
        else:
            emit(history.render_runs(folder.name, runs[-last:], accepted, len(runs)))
        return
    past = list(past_outcomes(runs, canonical_id(case_id)))
    if not past:
        raise InputError(f"no finished run of {folder.name} has scored the case {case_id!r}")
    if json:
        emit_json({"target": folder.name, "runs": history.case_json(past)})
    else:
        emit(history.render_case(past, last))
