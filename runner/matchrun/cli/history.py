"""`matchrun history`."""

from typing import Annotated, Unpack

import typer

from matchrun.api.history import history
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import load_settings, place_of
from matchrun.cli.streams import emit_json, emit_lines
from matchrun.options import Place

CaseId = Annotated[str | None, o.option("--case", "Follow one case through the runs.", None, "ID")]
Last = Annotated[int, typer.Option(min=1, metavar="N", help="Rows to show. --json has them all.")]


@with_flags
def command(
    case_id: CaseId = None,
    last: Last = 50,
    json: o.Json = False,
    **flags: Unpack[Place],
) -> None:
    """List a target's runs, or show when one case broke."""
    found = history(case_id, **place_of(load_settings(flags)))
    if json:
        emit_json(found.to_json())
    else:
        emit_lines(found.lines(last))
