"""Writing a new case file, and adding to one."""

from collections.abc import Sequence
from pathlib import Path

from matchrun.cases.case import Case
from matchrun.cases.reader import FORMAT_VERSION, case_entries, clashes, read_cases
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import pretty_json, read_json, write_new, write_text


def write_cases(path: Path, cases: Sequence[Case], description: str = "") -> None:
    """Raises `InputError` if the file exists."""
    head = {"version": FORMAT_VERSION} | ({"description": description} if description else {})
    write_new(path, pretty_json(head | {"cases": [case.to_json() for case in cases]}))


def append_cases(path: Path, cases: Sequence[Case]) -> list[Case]:
    """
    Add to a case file, or start it. Returns the cases that were new to it.

    A case that the file already holds keeps its labels, so the same import can be repeated.
    """
    if not path.exists():
        write_cases(path, cases)
        return list(cases)
    held = {case.case_id: case for case in read_cases(path)}
    new = [case for case in cases if case.case_id not in held]
    problems = [
        f"case {case.case_id!r} is there already, with another title, reasons or timeline"
        for case in cases
        if not case.asks_the_same_as(held.get(case.case_id, case))
    ]
    if problems := [*problems, *clashes([*held.values(), *new])]:
        raise InputError.listing(path, problems)
    if new:
        document = read_json(path)
        case_entries(document, path).extend(case.to_json() for case in new)
        write_text(path, pretty_json(document))
    return new
