"""`matchrun accept`."""

import sys
from typing import Annotated

from matchrun.api.accept import accept
from matchrun.cli import options as o
from matchrun.cli.runs import locate
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit
from matchrun.gate.acceptance import Acceptance
from matchrun.plumbing.errors import InputError
from matchrun.reports.acceptance import render_plan, render_result
from matchrun.store.reader import read_entry

Only = Annotated[
    list[str] | None, o.option("--case", "Take just this case. Repeatable.", metavar="ID")
]
Reason = Annotated[str | None, o.option("--reason", "Kept in the baseline.", metavar="TEXT")]
Yes = Annotated[bool, o.option("--yes", "Do not ask for a confirmation.")]


def command(
    run: o.StoredRun = None,
    case_ids: Only = None,
    reason: Reason = None,
    yes: Yes = False,
    baseline: o.Baseline = None,
    target: o.TargetName = None,
    results: o.Results = None,
) -> None:
    """Take a run's answers into the baseline."""
    settings = load_settings(target=target, results=results)
    path = locate(run, settings)
    asked = read_entry(path).header.target
    # The same file that this run's gate reads. The built-in matcher's is set by the flag alone.
    if asked.matcher is None:
        baseline = load_settings(target=asked.name, baseline=baseline).baseline

    def confirm(plan: Acceptance) -> bool:
        emit(render_plan(plan))
        if yes or not plan.needs_confirmation:
            return True
        if not sys.stdin.isatty():
            raise InputError("nothing was changed; pass --yes to go ahead")
        emit("Go ahead? [y/N] ")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    done = accept(
        path,
        target=settings.target_name,
        results=settings.results,
        baseline=baseline,
        case_ids=case_ids or (),
        reason=reason,
        confirm=confirm,
    )
    emit(render_result(done))
