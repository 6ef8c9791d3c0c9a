"""`matchrun tune`."""

from typing import Unpack

from matchrun.api.tune import tune
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import ReadingFlags, load_settings, place_of, reading
from matchrun.cli.streams import show
from matchrun.store.folder import locate


@with_flags
def command(run: o.StoredRun = None, json: o.Json = False, **flags: Unpack[ReadingFlags]) -> None:
    """Fit the weights, floor and margin of the score to a stored run, offline."""
    settings = load_settings(flags)
    path = locate(run, place_of(settings))
    show(tune(path, **reading([path], settings, flags)), json=json)
