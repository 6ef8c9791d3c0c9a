"""Finding the run that a user names."""

from collections.abc import Collection
from pathlib import Path

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.store.folder import TargetFolder

RunName = str | Path
"""A path, a run's timestamp, a label, or a target's name."""


def target_folder(results: Path, target: str | None) -> TargetFolder:
    """The folder of `target`, or else the only one that holds runs."""
    return _the_only(TargetFolder.with_runs(results, target))


def locate(run: RunName | None, results: Path, target: str | None) -> Path:
    """By default the newest finished run. A label or a target means its newest run of any kind.

    That may be unfinished: an older run must not stand in for the one that was meant.
    """
    if run is None:
        return target_folder(results, target).newest_finished()
    name, path = str(run), Path("/dev/stdin" if run == "-" else run)
    if path.exists() and not path.is_dir():
        return path
    if path.suffix in (".json", ".jsonl") or isinstance(run, Path):
        raise InputError(f"{path}: no such file")
    folders = TargetFolder.with_runs(results, None)
    own = [folder for folder in folders if target in (None, folder.name)]
    if found := {folder: file for folder in own if (file := folder.find(name))}:
        return found[_the_only(found)]
    if named := next((folder for folder in folders if folder.name == name), None):
        return named.run_file(named.run_names()[0])
    searched = some_of(folder.name for folder in TargetFolder.with_runs(results, target))
    raise InputError(f"{name!r} is no file or target, and no run or label of {searched}")


def _the_only(folders: Collection[TargetFolder]) -> TargetFolder:
    if len(folders) > 1:
        raise InputError(f"choose a target with --target: {some_of((f.name for f in folders), 30)}")
    return next(iter(folders))
