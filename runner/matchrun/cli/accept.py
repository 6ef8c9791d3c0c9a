"""`matchrun accept`."""

import sys
from typing import Annotated

from matchrun.cases.case import canonical_id
from matchrun.cli import options as o
from matchrun.cli.runs import locate, target_name
from matchrun.cli.settings import load_settings
from matchrun.cli.streams import emit
from matchrun.errors import InputError
from matchrun.gate.acceptance import plan_acceptance
from matchrun.gate.baseline import read_baseline, rules_of, write_baseline
from matchrun.reports.acceptance import render_plan, render_result
from matchrun.scoring.outcomes import judge_all
from matchrun.store.folder import TargetFolder
from matchrun.store.reader import read_snapshot

Only = Annotated[list[str] | None, o.option("--case", "Forgive just this case.", metavar="ID")]
Yes = Annotated[bool, o.option("--yes", "Do not ask for a confirmation.")]


def command(
    snapshot: o.StoredRun = None,
    case_ids: Only = None,
    yes: Yes = False,
    baseline: o.Baseline = None,
    target: o.TargetName = None,
    results: o.Results = None,
) -> None:
    """Take a run's verdicts into the baseline."""
    flags = dict(locals())
    settings = load_settings(flags)
    run = read_snapshot(locate(snapshot, settings))
    folder = TargetFolder(settings.results, run.header.target.name)
    if target_name(settings) not in (None, folder.name):
        raise InputError(f"{run.path} is a run of another target, {folder.name}")
    # The same file that this run's gate reads. The built-in matcher's is set by the flag alone.
    if run.header.target.url:
        baseline = load_settings(flags | {"target": folder.name}).baseline
    path = baseline or folder.baseline_file
    outcomes = judge_all(run.cases, run.answers, rules_of(run.header.options))
    only = [canonical_id(case_id) for case_id in case_ids or ()]
    with folder.locked():
        plan = plan_acceptance(read_baseline(path), run.header, outcomes, only)
        emit(render_plan(plan, run.name, path, outcomes))
        if (plan.forgiven or plan.starts_partial) and not yes:
            _confirm()
        write_baseline(path, plan.baseline)
        folder.mark_accepted(run.path.stem)
    emit(render_result(plan, path))


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise InputError("nothing was changed; pass --yes to go ahead")
    emit("Go ahead? [y/N] ")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was changed")
