"""What a source says about its cases, before they are merged into a case file."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.plumbing.files import JsonObject, encode
from matchrun.plumbing.text import normalise

IMPORTED = "imported"
NOT_RECOMMENDED = "not_recommended"
# These two are notes, and no keys of a case, so that every release opens the file.
LINKS = "backend_links"
MISSED_LINKS = "backend_links_not_recommended"


class Entry(NamedTuple):
    """A case as its source has it, not yet checked."""

    place: str
    """Such as `line 4`."""
    values: JsonObject
    keys: Collection[str]
    """Those of which the source speaks. One of these without a value is meant to be empty."""
    singly: Collection[str] = ()
    """The commits that were labelled one by one, and so correct no other."""
    with_speakers: JsonObject | None = None
    """The values as they were read, if a speaker has been taken out. They are never stored."""


class Offer(NamedTuple):
    """An entry that has been checked."""

    case: Case
    keys: Collection[str]
    singly: Collection[str]
    with_speakers: Case


class Source(NamedTuple):
    name: str
    entries: list[Entry]
    notices: list[str]
    """What the user should know about how the source was read."""
    problems: list[str]
    supersedes: Callable[[Case], bool] | None = None
    """For a source of whole meetings: whether a case is from an earlier analysis of one of them."""
    is_the_back_end: bool = False
    """Its expected commits are the links that exist today, and it knows no other label."""


def has_links(case: Case, note: str = LINKS) -> bool:
    """Whether it has the note as an import writes it, if only an empty one."""
    return isinstance((case.notes or {}).get(note), list)


def links_of(case: Case, note: str = LINKS) -> list[str]:
    return list(map(str, case.notes[note])) if case.notes and has_links(case, note) else []


def derived_id(prefix: str, texts: Iterable[str]) -> str:
    """An id that the same texts give again, wherever they stand in the next export."""
    digest = hashlib.sha256(encode("\n".join(map(normalise, texts)))).hexdigest()
    return f"{prefix}-{digest[:8]}"
