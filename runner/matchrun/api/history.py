"""List a target's runs, or follow one case through them."""

from typing import Unpack

from matchrun.analysis.history import History, past_outcomes
from matchrun.cases.values import canonical_id
from matchrun.options import Place
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.store.folder import log_damage, target_folder


def history(case_id: str | None = None, **keywords: Unpack[Place]) -> History:
    """A damaged run is logged and passed over.

    Raises `MatchrunError` where the target is not clear, or no run has scored `case_id`.
    """
    folder = target_folder(read(Place, keywords))
    runs = list(folder.snapshots(log_damage))[::-1]
    if case_id is None:
        return History(folder.name, runs, set(folder.accepted_runs()))
    if not (outcomes := list(past_outcomes(runs, canonical_id(case_id)))):
        raise InputError(f"no finished run of {folder.name} has scored the case {case_id!r}")
    return History(folder.name, runs, (), outcomes)
