"""Fit a matcher's weights, floor and margin to a stored run."""

from typing import Unpack

from matchrun.analysis.tune.tuning import Tuning, tuning_of
from matchrun.api.inputs import Cases, to_choose_by
from matchrun.cases.case import HOLDOUT, MINED
from matchrun.options import Reading, Scoring
from matchrun.plumbing.options import defaults
from matchrun.store.folder import RunName


def tune(
    run: RunName | None = None, cases: Cases | None = None, **keywords: Unpack[Reading]
) -> Tuning:
    """Fit a policy to the score parts of `run`, by default the newest finished one, offline.

    `top_k` is 5 however many results the run asked for, since a run for tuning asks for more than
    users see. Cases tagged `holdout` or `mined` are left out, unless they are named.
    Raises `MatchrunError` for input that cannot be read, and for a run that has no verdict.
    """
    stored, options, split = to_choose_by(run, cases, keywords, [HOLDOUT, MINED])
    if keywords.get("top_k") is None:
        options["top_k"] = min(options["top_k"], defaults(Scoring)["top_k"])
    return tuning_of(stored, options, split)
