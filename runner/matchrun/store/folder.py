"""The results folder: the runs, lock and side files of each target, and finding a run by name."""

import os
import re
import socket
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from matchrun.options import Place
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.files import cannot_write, pretty_json, read_json, write_text
from matchrun.plumbing.text import some_of
from matchrun.runs import now
from matchrun.store.reader import read_snapshot
from matchrun.store.schema import Snapshot

_STAMP = "%Y%m%dT%H%M%S.%fZ"
_RUN_FILE = re.compile(r"\d{8}T\d{6}\.\d{6}Z\.jsonl")
_TARGET_NAME = re.compile(r"\w([\w.-]{0,99}[\w-])?")

OnDamage = Callable[[InputError], None]


def refuse(error: InputError) -> None:
    raise error


def log_damage(error: InputError) -> None:
    log.error(f"passed over: {error}")


def check_target_name(name: str) -> None:
    if not _TARGET_NAME.fullmatch(name):  # Not quoted: it may be a URL with a password.
        raise InputError("a target's name may hold only letters, digits, ., - and _")


def is_kept_in_a_target_folder(path: Path) -> bool:
    """Whether `path` is named like a run, or like a side file in a folder of runs."""
    side_files = ("baseline.json", "scratch.json", "accepted.json", ".lock", ".holder")
    if path.name in side_files:
        return any(_RUN_FILE.fullmatch(run.name) for run in path.parent.glob("*.jsonl")) or (
            (path.parent / ".lock").exists()
        )
    return bool(_RUN_FILE.fullmatch(path.name))


class TargetFolder:
    def __init__(self, results: Path, name: str) -> None:
        check_target_name(name)
        self.name = name
        self.path = results / name
        self.baseline_file = self.path / "baseline.json"
        self.scratch_file = self.path / "scratch.json"
        self._accepted_file = self.path / "accepted.json"

    @classmethod
    def with_runs(cls, results: Path, name: str | None) -> list["TargetFolder"]:
        """The named target, or else every one in `results`."""
        if name is not None and (folder := cls(results, name)).run_names():
            return [folder]
        names = sorted(p.name for p in results.glob("*/") if _TARGET_NAME.fullmatch(p.name))
        folders = [folder for found in names if (folder := cls(results, found)).run_names()]
        if not folders:
            raise InputError(f"{results} holds no run yet; `matchrun run` makes one")
        if name is not None:
            others = some_of(folder.name for folder in folders)
            raise InputError(f"{results} holds no run of {name!r}, only of {others}")
        return folders

    def run_names(self) -> list[str]:
        """Newest first."""
        # Plain names: a Path for each of thousands of runs would slow every command.
        files = os.listdir(self.path) if self.path.is_dir() else []  # noqa: PTH208
        return sorted((file[:-6] for file in files if _RUN_FILE.fullmatch(file)), reverse=True)

    def run_file(self, name: str) -> Path:
        return self.path / f"{name}.jsonl"

    def snapshots(
        self, on_damage: OnDamage = refuse, before: str | None = None
    ) -> Iterator[Snapshot]:
        """Newest first, each read only when it is reached."""
        for name in self.run_names():
            if before is None or name < before:
                try:
                    yield read_snapshot(self.run_file(name))
                except InputError as error:
                    on_damage(error)

    def newest_finished(self) -> Path:
        for entry in self.snapshots():
            if entry.closing:
                return entry.path
        raise InputError(f"{self.path} holds no finished run")

    def find(self, label_or_name: str) -> Path | None:
        """The run of that name, or else the newest one with that label."""
        if label_or_name in self.run_names():
            return self.run_file(label_or_name)
        labelled = (e for e in self.snapshots() if e.header.label == label_or_name)
        return next((entry.path for entry in labelled), None)

    def next_run_file(self) -> Path:
        """A name that sorts after every other, even when the clock went back. Needs the lock."""
        moment = now()
        if names := self.run_names():
            newest = datetime.strptime(names[0], _STAMP).replace(tzinfo=UTC)
            moment = max(moment, newest + timedelta(microseconds=1))
        return self.run_file(moment.strftime(_STAMP))

    def accepted_runs(self) -> Sequence[str]:
        if not self._accepted_file.exists():
            return []
        names = read_json(self._accepted_file)
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(f"{self._accepted_file}: damaged: it should be a list of run names")
        return names

    def mark_accepted(self, name: str) -> None:
        write_text(self._accepted_file, pretty_json(sorted({*self.accepted_runs(), name})))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system holds the lock for this process, so a kill leaves none behind."""
        from filelock import FileLock, Timeout

        lock, holder = FileLock(self.path / ".lock", timeout=0), self.path / ".holder"
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            since = now().strftime("%Y-%m-%d %H:%M:%S UTC")
            holder.write_text(
                f"pid {os.getpid()} on {socket.gethostname()}, since {since}", "utf-8"
            )
        except Timeout:
            who = ""
            with suppress(OSError):
                who = holder.read_text("utf-8", "replace")
            raise NoVerdictError(
                f"another matchrun holds the target {self.name}: {who or 'it has just started'}"
            ) from None
        except OSError as error:
            lock.release()
            raise cannot_write(self.path, error) from None
        try:
            yield
        finally:
            holder.unlink(missing_ok=True)
            lock.release()


RunName = str | Path
"""A path, a run's timestamp, a label, or a target's name."""


def target_folder(place: Place) -> TargetFolder:
    """The folder of the target, or else the only one that holds runs."""
    return _the_only(TargetFolder.with_runs(Path(place["results"]), place["target"]))


def locate(run: RunName | None, place: Place) -> Path:
    """By default the newest finished run. A label or a target means its newest run of any kind.

    That may be unfinished: an older run must not stand in for the one that was meant.
    """
    if run is None:
        return target_folder(place).newest_finished()
    results, target = Path(place["results"]), place["target"]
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
