"""Remove old runs."""

from typing import NamedTuple, Unpack

from matchrun.options import Place
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.store.folder import TargetFolder, log_damage, target_folder
from matchrun.store.reader import read_run
from matchrun.store.schema import Snapshot


class Pruned(NamedTuple):
    target: str
    removed: list[str]
    """The runs' names. A dry run has left them where they were."""
    kept: int


def prune(keep: int, *, dry_run: bool = False, **keywords: Unpack[Place]) -> Pruned:
    """Remove the runs past the newest `keep`.

    The newest complete run stays, and so does any that is accepted, labelled or damaged.
    Raises `MatchrunError` where the target is not clear, or is locked.
    """
    if type(keep) is not int or keep < 0:
        raise InputError("keep: must be a whole number, from 0 up")
    folder = target_folder(read(Place, keywords))
    with folder.locked():
        total, doomed = len(folder.run_names()), _prunable(folder, keep)
        for snapshot in () if dry_run else doomed:
            snapshot.path.unlink()
    return Pruned(folder.name, [snapshot.name for snapshot in doomed], total - len(doomed))


def _prunable(folder: TargetFolder, keep: int) -> list[Snapshot]:
    def is_sound(entry: Snapshot) -> bool:
        try:
            return entry.closing is None or bool(read_run(entry.path))
        except InputError as error:
            log_damage(error)
            return False

    entries, accepted = list(folder.snapshots(log_damage)), folder.accepted_runs()
    newest_complete = next((e for e in entries if e.complete and is_sound(e)), None)
    old = (entry for entry in entries[keep:] if entry is not newest_complete)
    return [e for e in old if not e.header.label and e.name not in accepted and is_sound(e)]
