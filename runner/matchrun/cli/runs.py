"""Finding the stored runs that a command line names, and how they are to be scored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matchrun.cli.settings import Settings
from matchrun.scoring.options import Options
from matchrun.store import folder as lookup
from matchrun.store.folder import TargetFolder
from matchrun.store.reader import is_snapshot


def stored_runs(settings: Settings) -> TargetFolder:
    return lookup.target_folder(settings.results, settings.target_name)


def locate(run: str | None, settings: Settings) -> Path:
    """A path, a run's name, a label or a target; by default the newest finished run."""
    return lookup.locate(run, settings.results, settings.target_name)


def scoring_keywords(paths: Sequence[Path], settings: Settings, **flags: object) -> dict[str, Any]:
    """The cases and options for the last of `paths`, as keywords of the API.

    A snapshot has its own, which only `flags` replace. A saved response takes the settings'.
    """
    given = {name: getattr(settings, name) for name, value in flags.items() if value is not None}
    if not paths or is_snapshot(paths[-1]):
        return given
    cases = {} if any(map(is_snapshot, paths)) else {"cases": settings.case_file()}
    return Options.of(settings).model_dump() | cases | given
