"""The runs that led up to one run."""

from itertools import chain, islice

from matchrun.store.folder import TargetFolder, log_damage
from matchrun.store.reader import read_entry
from matchrun.store.snapshot import Entry, Snapshot

TREND_LENGTH = 60


def trend(run: Snapshot) -> list[Entry]:
    """The complete runs beside `run` that had its options, up to it, oldest first."""
    folder = TargetFolder(run.path.parent.parent, run.header.target.name)
    if run.path.stem not in folder.run_names():
        return []
    options = run.header.gate_options
    entries = chain([read_entry(run.path)], folder.entries(log_damage, before=run.path.stem))
    alike = (entry for entry in entries if entry.complete and entry.header.gate_options == options)
    return list(islice(alike, TREND_LENGTH))[::-1]
