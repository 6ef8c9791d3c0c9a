"""`matchrun accept`."""

from pathlib import Path
from typing import Annotated, Unpack

from matchrun.analysis.acceptance import plan_lines, result_line
from matchrun.api.accept import accept
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import load_settings, place_of
from matchrun.cli.streams import confirmed, emit_lines
from matchrun.gate.acceptance import Acceptance
from matchrun.options import Place
from matchrun.store.folder import locate
from matchrun.store.reader import read_snapshot

Only = Annotated[
    list[str] | None, o.option("--case", "Take just this case. Repeatable.", metavar="ID")
]
Reason = Annotated[str | None, o.option("--reason", "Kept in the baseline.", metavar="TEXT")]
Baseline = Annotated[
    Path | None, o.option("--baseline", "In place of the target's own.", metavar="FILE")
]


@with_flags
def command(
    run: o.StoredRun = None,
    case_ids: Only = None,
    reason: Reason = None,
    yes: o.Yes = False,
    baseline: Baseline = None,
    **flags: Unpack[Place],
) -> None:
    """Take a run's answers into the baseline."""
    place = place_of(load_settings(flags))
    path = locate(run, place)
    asked = read_snapshot(path).header.target
    # The same file that this run's gate reads. The built-in matcher's is set by the flag alone.
    settings = load_settings({"target": asked.name, "baseline": baseline})

    def confirm(plan: Acceptance) -> bool:
        emit_lines(plan_lines(plan))
        return yes or not plan.needs_confirmation or confirmed("nothing was changed")

    done = accept(
        path,
        baseline=baseline if asked.matcher else settings["baseline"],
        case_ids=case_ids or (),
        reason=reason,
        confirm=confirm,
        **place,
    )
    emit_lines([result_line(done)])
