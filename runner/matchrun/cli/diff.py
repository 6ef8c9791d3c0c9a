"""`matchrun diff`."""

from typing import Annotated, Unpack

import typer

from matchrun.api.diff import diff
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.settings import ReadingFlags, load_settings, place_of, reading
from matchrun.gate.bounds import Drops
from matchrun.plumbing.options import only
from matchrun.reports.files import Pages
from matchrun.store.folder import locate

Side = Annotated[
    str | None, typer.Argument(help="A run, a target or a saved response.", show_default=False)
]
FailOnRegression = Annotated[
    bool, o.option("--fail-on-regression", "Exit 1 if the new side is worse.", "What to gate")
]


class Flags(ReadingFlags, Drops, Pages):
    pass


@with_flags
def command(
    old: Side = None,
    new: Side = None,
    fail_on_regression: FailOnRegression = False,
    json: o.Json = False,
    **flags: Unpack[Flags],
) -> None:
    """Compare two runs or saved responses; by default the newest run and the previous one."""
    settings = load_settings(flags)
    paths = [locate(side, place_of(settings)) for side in (old, new) if side]
    files = claim(flags, *paths, settings["cases"])
    keywords = reading(paths, settings, flags)
    report = diff(
        old, new, fail_on_regression=fail_on_regression, **keywords, **only(Drops, settings)
    )
    deliver(report, files, json=json)
