"""`matchrun compare`."""

from typing import Annotated, Unpack

import typer

from matchrun.api.compare import compare
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.outputs import claim
from matchrun.cli.settings import ReadingFlags, load_settings, place_of, reading
from matchrun.cli.streams import show
from matchrun.gate.bounds import Drops
from matchrun.plumbing.options import only
from matchrun.reports.files import Pages
from matchrun.store.folder import locate
from matchrun.store.reader import is_snapshot

Base = Annotated[str, typer.Argument(help="A run, a target or a saved response.")]
Runs = Annotated[list[str], typer.Argument(help="Those to set beside it.")]


class Flags(ReadingFlags, Drops, Pages):
    pass


@with_flags
def command(base: Base, runs: Runs, json: o.Json = False, **flags: Unpack[Flags]) -> None:
    """Say which runs are better than a base, and what accepting each would cost."""
    settings = load_settings(flags)
    paths = [locate(name, place_of(settings)) for name in (base, *runs)]
    claim(flags, *paths, settings["cases"])
    # The last snapshot gives the cases and options, wherever it stands.
    keywords = reading(sorted(paths, key=is_snapshot), settings, flags)
    comparison = compare(base, *runs, **keywords, **only(Drops, settings))
    show(comparison, json=json)
    comparison.write(**only(Pages, flags))
    raise typer.Exit(comparison.exit_code)
