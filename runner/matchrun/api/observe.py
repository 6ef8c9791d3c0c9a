"""Write the cost study's observations from two stored runs."""

from pathlib import Path
from typing import Unpack

from matchrun.options import Place
from matchrun.plumbing.options import read
from matchrun.store.folder import RunName, locate
from matchrun.store.reader import read_run
from matchrun.study.observations import write_observations
from matchrun.study.observe_runs import observe_runs


def observe(baseline: RunName, helper: RunName, out: str | Path, **keywords: Unpack[Place]) -> str:
    """`baseline` is the run without the helper. Returns what the new CSV file `out` holds.

    Raises `MatchrunError` unless both runs answered the same cases, and if `out` exists.
    """
    place = read(Place, keywords)
    off, on = (read_run(locate(run, place)) for run in (baseline, helper))
    return write_observations(Path(out), observe_runs(off, on))
