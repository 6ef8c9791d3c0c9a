"""Try a stored run at higher floors and at smaller K."""

from typing import Unpack

from matchrun.analysis.sweep import Sweep
from matchrun.api.inputs import Cases, to_choose_by
from matchrun.cases.case import HOLDOUT
from matchrun.options import Reading
from matchrun.scoring.cuts import Cuts
from matchrun.store.folder import RunName


def sweep(
    run: RunName | None = None, cases: Cases | None = None, **keywords: Unpack[Reading]
) -> Sweep:
    """Score `run`, by default the newest finished one, at each floor and K.

    Cases tagged `holdout` are left out, unless they are named.
    Raises `MatchrunError` for input that cannot be read, and for a run that has no verdict.
    """
    stored, options, split = to_choose_by(run, cases, keywords, [HOLDOUT])
    return Sweep(Cuts(stored, options), split)
