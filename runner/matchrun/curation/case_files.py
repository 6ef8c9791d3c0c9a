"""Writing a case file, and changing one so that all else in it stays as it is."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from matchrun.cases.case import Case
from matchrun.cases.reader import FORMAT_VERSION, case_entries, read_cases
from matchrun.curation.importing.merging import Merge
from matchrun.curation.importing.source import Offer, Source
from matchrun.curation.labels import Judgement, judged
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import (
    MAX_FILE_BYTES,
    MEGABYTE,
    JsonObject,
    encode,
    pretty_json,
    read_json,
    write_atomically,
    write_new,
    write_text,
)
from matchrun.plumbing.strict_json import JsonError, parse_json


def write_cases(path: Path, cases: Sequence[Case], description: str) -> None:
    """Raises `InputError` if the file exists."""
    head = {"version": FORMAT_VERSION, "description": description}
    write_new(path, pretty_json(head | {"cases": [case.to_json() for case in cases]}))


def cases_in(path: Path) -> list[Case]:
    """No cases, if the file is not there yet."""
    return read_cases(path) if path.exists() else []


def merge_into(
    path: Path, source: Source, offers: Sequence[Offer], taken: Collection[str]
) -> Merge:
    """Starts the file if need be. Raises `InputError`, and writes nothing, if it would not open."""
    held = cases_in(path)
    document: Any = read_json(path) if held else {"version": FORMAT_VERSION, "cases": []}
    entries = case_entries(document, path) if held else document["cases"]
    merge = Merge(held, entries, source)
    merge.join(offers, taken)
    if merge.problems:
        raise InputError.listing(path, merge.problems)
    if merge.entries != entries:
        entries[:] = merge.entries
        write_atomically(path, [_within_the_limits(document, path)])
    return merge


def _within_the_limits(document: Any, path: Path) -> bytes:
    try:
        case_entries(document, path)
        if len(raw := encode(pretty_json(document))) > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB")
        parse_json(raw)
    except (InputError, JsonError) as error:
        raise InputError(f"nothing is imported, since the file would not open: {error}") from None
    return raw


class Edit(NamedTuple):
    """One case's entry in the file, before and after."""

    case_id: str
    before: JsonObject
    after: JsonObject


class CaseFile:
    """A case file under review. It is read again for each edit, to keep those made meanwhile."""

    def __init__(self, path: Path, labeller: str) -> None:
        self.path, self._labeller = path, labeller
        self.cases = {case.case_id: case for case in read_cases(path)}
        """By id, as the reviewer sees them."""

    def apply(self, case_id: str, judgement: Judgement) -> Edit | None:
        """None if nothing changes. Raises `InputError` if the case is no longer what was shown."""
        return self._rewrite(case_id, partial(judged, judgement=judgement, labeller=self._labeller))

    def undo(self, edit: Edit) -> None:
        """Raises `InputError` if someone has edited the case since."""

        def restored(entry: JsonObject, _: Case) -> JsonObject:
            if entry != edit.after:
                raise InputError(f"The case {edit.case_id!r} was edited since, so it stays.")
            return edit.before

        self._rewrite(edit.case_id, restored)

    def _rewrite(
        self, case_id: str, change: Callable[[JsonObject, Case], JsonObject]
    ) -> Edit | None:
        cases, document = read_cases(self.path), read_json(self.path)
        place = next((n for n, case in enumerate(cases) if case.case_id == case_id), None)
        if place is None or not cases[place].asks_the_same_as(self.cases[case_id]):
            raise InputError(f"The case {case_id!r} was reworded or removed, so nothing is saved.")
        entries = case_entries(document, self.path)
        edit = Edit(case_id, entries[place], change(entries[place], cases[place]))
        if edit.after == edit.before:
            self.cases[case_id] = cases[place]
            return None
        entries[place] = edit.after
        write_text(self.path, pretty_json(document))
        self.cases[case_id] = read_cases(self.path)[place]
        return edit
