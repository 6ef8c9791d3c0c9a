"""What a source says about its cases, before they are merged into a case file."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from matchrun.cases.case import Case
from matchrun.cases.meetings import refused_items, skipped_items
from matchrun.cases.reader import read_case
from matchrun.curation.importing.speakers import Speakers
from matchrun.plumbing.files import JsonObject, encode
from matchrun.plumbing.text import normalise

IMPORTED = "imported"
NOT_RECOMMENDED = "not_recommended"
# These two are notes, and no keys of a case, so that every release opens the file.
LINKS = "backend_links"
MISSED_LINKS = "backend_links_not_recommended"


class Offer(NamedTuple):
    """A case as its source has it."""

    place: str
    """Such as `line 4`."""
    case: Case
    keys: Collection[str]
    """Those of which the source speaks. One of these without a value is meant to be empty."""
    singly: Collection[str]
    """The commits that were labelled one by one, and so correct no other."""
    with_speakers: Case
    """The case before any speaker was taken out. It is never stored."""


@dataclass
class Source:
    name: str
    labeller: str
    """Who signs the labels that it changes, unless a case names somebody new."""
    speakers: Speakers | None = None
    """Those whom no case may name."""
    supersedes: Callable[[Case], bool] | None = None
    """For a source of whole meetings: whether a case is from an earlier analysis of one of them."""
    is_the_back_end: bool = False
    """Its expected commits are the links that exist today, and it knows no other label."""
    offers: list[Offer] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What the user should know about how the source was read and merged."""
    problems: list[str] = field(default_factory=list)

    def offer(
        self, place: str, values: JsonObject, keys: Collection[str], singly: Collection[str] = ()
    ) -> None:
        """Adds the case that the values make, or else its problems."""
        cleaned = self.speakers.removed_from(values, place) if self.speakers else values
        case, problems = read_case(cleaned)
        if case and not (problems := [*problems, *refused_items(case)]):
            as_read = read_case(values)[0] if values != cleaned else None
            self.offers.append(Offer(place, case, keys, singly, as_read or case))
            self.notices += [f"{place}: {line}" for line in skipped_items(case)]
        self.problems += [f"{place}: {problem}" for problem in problems]


def has_links(case: Case, note: str = LINKS) -> bool:
    """Whether it has the note as an import writes it, if only an empty one."""
    return isinstance((case.notes or {}).get(note), list)


def links_of(case: Case, note: str = LINKS) -> list[str]:
    return list(map(str, case.notes[note])) if case.notes and has_links(case, note) else []


def derived_id(prefix: str, texts: Iterable[str]) -> str:
    """An id that the same texts give again, wherever they stand in the next export."""
    digest = hashlib.sha256(encode("\n".join(map(normalise, texts)))).hexdigest()
    return f"{prefix}-{digest[:8]}"
