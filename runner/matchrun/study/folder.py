"""A study's folder, and the manifest that shows it is as it was written."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes, write_atomically

MANIFEST = "manifest.sha256"


def refuse_unless_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is not an empty folder; a study is never overwritten")


def write_study(folder: Path, files: Mapping[str, bytes]) -> None:
    """The manifest comes last, so a folder that was cut short never verifies."""
    refuse_unless_empty(folder)
    for name, content in files.items():
        write_atomically(folder / name, [content])
    lines = (f"{_digest(files[name])}  {name}\n".encode() for name in sorted(files))
    write_atomically(folder / MANIFEST, lines)


def verify_study(folder: Path) -> tuple[int, list[str]]:
    """How many files the manifest lists, and what is wrong."""
    lines = read_bytes(folder / MANIFEST).decode("utf-8", "replace").splitlines()
    entries = [re.fullmatch(r"([0-9a-f]{64})  (.+)", line) for line in lines]
    listed = {entry[2]: entry[1] for entry in entries if entry}
    if not all(entries) or not {"results.json", "plan.json"} <= listed.keys():
        return len(listed), [f"{MANIFEST} is damaged"]
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    found = {path.relative_to(folder).as_posix(): _digest(read_bytes(path)) for path in files}
    problems = [f"{name} is missing" for name in listed.keys() - found.keys()]
    problems += [f"{name} is not in the manifest" for name in found.keys() - listed.keys()]
    problems += [f"{n} was changed" for n in found.keys() & listed.keys() if found[n] != listed[n]]
    return len(listed), sorted(problems)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
