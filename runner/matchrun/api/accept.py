"""Take a run's answers into a baseline. Nothing else changes one."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Unpack

from matchrun.api.inputs import storable
from matchrun.cases.selection import Selection
from matchrun.gate.acceptance import Acceptance, plan_acceptance
from matchrun.gate.baseline import read_baseline, write_baseline
from matchrun.options import Filter, Place
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import checked, read
from matchrun.plumbing.text import some_of
from matchrun.store.folder import RunName, TargetFolder, locate
from matchrun.store.protection import protected_as
from matchrun.store.reader import read_run


def accept(
    run: RunName | None = None,
    *,
    baseline: str | Path | None = None,
    case_ids: Iterable[str] = (),
    reason: str | None = None,
    yes: bool = False,
    confirm: Callable[[Acceptance], bool] | None = None,
    **keywords: Unpack[Place],
) -> Acceptance:
    """Make the answers of `run`, by default the newest finished one, the accepted ones.

    With `case_ids`, only those cases change. `reason` is kept in the baseline. For a loss or a
    broken answer, it takes `yes`, or a true result from `confirm`, which is shown the plan.
    Raises `MatchrunError`, having changed nothing, without that or if no match case passes.
    """
    place = read(Place, keywords)
    snapshot = read_run(locate(run, place))
    folder = TargetFolder(Path(place["results"]), snapshot.require_header().target.name)
    if place["target"] not in (None, folder.name):
        raise InputError(f"{snapshot.path} is a run of another target, {folder.name}")
    path = Path(baseline) if baseline else folder.baseline_file
    if (
        not path.exists()
        and path.name != folder.baseline_file.name
        and (what := protected_as(path))
    ):
        raise InputError(f"{path}: that name is for {what}")
    named = Selection.of(checked(Filter, {"case_ids": case_ids})).case_ids
    with folder.locked():
        folder.accepted_runs()  # A damaged list is refused before anything has changed.
        plan = plan_acceptance(
            read_baseline(path), path, snapshot, named, storable(reason) if reason else None
        )
        confirmed = confirm(plan) if confirm else False
        if plan.needs_confirmation and not (yes or confirmed):
            worse = some_of(plan.worse)
            why = f"these cases are worse: {worse}" if worse else "this needs a confirmation"
            raise InputError(f"nothing was changed, because {why}; say yes to go ahead")
        write_baseline(path, plan.baseline)
        folder.mark_accepted(snapshot.path.stem)
    return plan
