"""The record of scratch meetings that may still hold a case."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from matchrun.matchers.whylog.requests import SCRATCH_PREFIX
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import pretty_json, read_json, write_text

# The prefix is checked because every id on record gets cleared, and a real meeting must not be.
_ScratchId = Annotated[str, Field(pattern=rf"^{SCRATCH_PREFIX}[a-zA-Z0-9._-]{{1,100}}$")]


class ScratchLedger:
    """Ids by URL, since one named target may be pointed at several services."""

    def __init__(self, path: Path, url: str) -> None:
        self._path = path
        self._by_url = _read(path) if path.exists() else {}
        self.ids = self._by_url.setdefault(url, [])

    def add(self, meeting_id: str) -> None:
        self.ids.append(meeting_id)
        self._save()

    def remove(self, meeting_ids: Collection[str]) -> None:
        if meeting_ids:
            self.ids[:] = [known for known in self.ids if known not in meeting_ids]
            self._save()

    def _save(self) -> None:
        write_text(self._path, pretty_json({url: ids for url, ids in self._by_url.items() if ids}))


def _read(path: Path) -> dict[str, list[str]]:
    try:
        return TypeAdapter(dict[str, list[_ScratchId]]).validate_python(read_json(path))
    except ValidationError:
        raise InputError(
            f"{path}: damaged: it should map each URL to ids that start with {SCRATCH_PREFIX}"
        ) from None
