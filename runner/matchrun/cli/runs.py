"""Finding and loading the stored run that a command line names."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from matchrun.cases.reader import read_cases
from matchrun.cli.settings import Settings
from matchrun.errors import InputError
from matchrun.matchers.whylog.address import Address
from matchrun.scoring.outcomes import Rules
from matchrun.store.folder import TargetFolder, derived_name
from matchrun.store.reader import Snapshot, is_snapshot, read_snapshot
from matchrun.store.recording import Recording, read_saved_response
from matchrun.text import some_of


def target_name(settings: Settings) -> str | None:
    """A target is its name, or else its URL and repository ids."""
    if settings.target or not settings.url:
        return settings.target
    base = Address.parse(settings.url.get_secret_value()).base
    return derived_name(base.partition("://")[2], base, sorted(set(settings.repository_id)))


def stored_runs(settings: Settings) -> TargetFolder:
    return _the_only(TargetFolder.with_runs(settings.results, target_name(settings)))


def _the_only(folders: Collection[TargetFolder]) -> TargetFolder:
    if len(folders) > 1:
        raise InputError(f"choose a target with --target: {some_of((f.name for f in folders), 30)}")
    return next(iter(folders))


def locate(reference: str | None, settings: Settings) -> Path:
    """A path, a run's name or a label; by default the newest finished run."""
    if reference is None:
        return stored_runs(settings).newest_finished()
    path = Path("/dev/stdin" if reference == "-" else reference)
    if path.exists() and not path.is_dir():
        return path
    if path.suffix in (".json", ".jsonl"):
        raise InputError(f"{path}: no such file")
    folders = TargetFolder.with_runs(settings.results, target_name(settings))
    found = {folder: run for folder in folders if (run := folder.find(reference))}
    if not found:
        searched = some_of(folder.name for folder in folders)
        raise InputError(f"{reference!r} is no file, and no run or label of {searched}")
    return found[_the_only(found)]


def load_recording(path: Path, case_flag: Path | None, settings: Settings) -> Recording:
    """A snapshot has its own cases, unless `--cases` names others."""
    if not is_snapshot(path):
        return read_saved_response(path, read_cases(settings.case_file()))
    run = read_snapshot(path)
    if case_flag:
        run.relabel(read_cases(case_flag))
    return run


def rules_for(recording: Recording, settings: Settings, flags: Mapping[str, Any]) -> Rules:
    """A snapshot is scored as its run was, but for what a flag changes."""
    stored = recording.header.options if isinstance(recording, Snapshot) else settings
    names = (field.name for field in fields(Rules))
    rules = Rules(**{n: getattr(stored, n) if flags.get(n) is None else flags[n] for n in names})
    if recording.top_k and rules.top_k > recording.top_k:
        raise InputError(
            f"--top-k {rules.top_k}: {recording.path} asked only for {recording.top_k}"
        )
    return rules
