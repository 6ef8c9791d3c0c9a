"""`matchrun evaluate`."""

from typing import Annotated, Unpack

from matchrun.api.evaluate import evaluate
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.settings import ReadingFlags, load_settings, place_of, reading
from matchrun.gate.bounds import Bounds
from matchrun.plumbing.options import only
from matchrun.reports.files import Files
from matchrun.store.folder import locate

Response = Annotated[
    str, o.option("--response", "A saved response, a snapshot or a run's label.", metavar="FILE")
]


class Flags(ReadingFlags, Bounds, Files):
    pass


@with_flags
def command(
    response: Response,
    json: o.Json = False,
    quiet: o.Quiet = False,
    **flags: Unpack[Flags],
) -> None:
    """Score a saved response or a snapshot, offline."""
    settings = load_settings(flags)
    path = locate(response, place_of(settings))
    files = claim(flags, path, settings["cases"])
    report = evaluate(path, **reading([path], settings, flags), **only(Bounds, settings))
    deliver(report, files, json=json, quiet=quiet)
