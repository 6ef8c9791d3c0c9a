"""Writing a case file, and changing one so that all else in it stays as it is."""

from collections.abc import Sequence
from pathlib import Path

from matchrun.cases.case import Case
from matchrun.cases.reader import FORMAT_VERSION, case_entries, read_case, read_document
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import (
    JsonObject,
    encode,
    pretty_json,
    require_size,
    write_atomically,
    write_new,
)
from matchrun.plumbing.strict_json import JsonError, parse_json


def write_cases(path: Path, cases: Sequence[Case], description: str) -> None:
    """Raises `InputError` if the file exists."""
    head = {"version": FORMAT_VERSION, "description": description}
    write_new(path, pretty_json(head | {"cases": [case.to_json() for case in cases]}))


class CaseFile:
    """Each of its `cases`, beside the one of its `entries` that spells it as the file does."""

    def __init__(self, path: Path) -> None:
        """A file that is not there yet has no cases."""
        self.path, self._is_changed = path, False
        if path.exists():
            self._document, self.cases = read_document(path)
            self.entries: list[JsonObject] = case_entries(self._document, path)
        else:
            self.entries, self.cases = [], []
            self._document = {"version": FORMAT_VERSION, "cases": self.entries}

    def add(self, case: Case) -> None:
        self.cases.append(case)
        self.entries.append(case.to_json())
        self._is_changed = True

    def put(self, place: int, entry: JsonObject) -> list[str]:
        """Returns what is wrong with the entry."""
        if entry == self.entries[place]:
            return []
        case, problems = read_case(entry)
        self.cases[place], self.entries[place] = case or self.cases[place], entry
        self._is_changed = True
        return problems

    def save(self) -> None:
        """Raises `InputError`, and writes nothing, if the file has grown beyond a limit."""
        if not self._is_changed:
            return
        raw = encode(pretty_json(self._document))
        try:
            require_size(self.path, len(raw))
            case_entries(parse_json(raw), self.path)
        except (InputError, JsonError) as error:
            raise InputError(f"nothing is saved, since the file would not open: {error}") from None
        write_atomically(self.path, [raw])
