"""Choosing part of a golden set by tags and ids."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

from matchrun.cases.case import HOLDOUT, MINED, Case
from matchrun.cases.values import canonical_id, canonical_tag
from matchrun.options import Filter
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import counted, some_of


class Split(NamedTuple):
    """The cases that a choice is made on, and by tag those that are kept out of it."""

    used: list[Case]
    apart: Mapping[str, list[Case]]

    def required(self) -> "Split":
        if self.apart and all(case.draft for case in self.used):
            tags = list(self.apart)
            raise InputError(
                f"every case is tagged {' or '.join(tags)}, and so left out; "
                f"--tag {tags[0]} names them"
            )
        return self

    def notices(self) -> Iterator[str]:
        for tag, cases in self.apart.items():
            yield f"Left out: {counted(len(cases), 'case')} tagged {tag}. --tag {tag} names them."

    def to_json(self) -> dict[str, list[str]]:
        return {tag: [case.case_id for case in cases] for tag, cases in self.apart.items()}


@dataclass(frozen=True)
class Selection:
    """The cases that have any of the tags or any of the ids, and none of `exclude_tags`.

    Without tags and ids, it starts from all cases.
    """

    tags: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()
    exclude_tags: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: Filter) -> "Selection":
        return cls(
            _sorted(names.get("tags", ()), canonical_tag),
            _sorted(names.get("case_ids", ()), canonical_id),
            _sorted(names.get("exclude_tags", ()), canonical_tag),
        )

    def __bool__(self) -> bool:
        return bool(self.tags or self.case_ids or self.exclude_tags)

    def keep(self, cases: Sequence[Case]) -> list[Case]:
        tags, ids, excluded = set(self.tags), set(self.case_ids), set(self.exclude_tags)
        if tags or ids:
            cases = [c for c in cases if c.case_id in ids or not tags.isdisjoint(c.tags)]
        return [case for case in cases if excluded.isdisjoint(case.tags)]

    def require(self, cases: Sequence[Case], earlier: Iterable["Selection"] = ()) -> list[Case]:
        """Like `keep`, but a name that fits nothing is refused: its slip would go unseen.

        A tag that an `earlier` filter took out of `cases` may be excluded again.
        """
        if not self:
            return list(cases)
        if unknown := set(self.case_ids) - {case.case_id for case in cases}:
            raise InputError(f"no case has the id {some_of(sorted(unknown))}")
        known = {tag for case in cases for tag in case.tags}
        excluded = set(self.exclude_tags).difference(*(other.exclude_tags for other in earlier))
        if unknown := {*self.tags, *excluded} - known:
            listed = some_of(sorted(known), 30) or "none"
            raise InputError(f"no case has the tag {some_of(sorted(unknown))} (tags: {listed})")
        if not (kept := self.keep(cases)):
            raise InputError(f"no case is left without the tag {some_of(self.exclude_tags)}")
        return kept

    def split(self, cases: Sequence[Case], tags: Sequence[str] = (HOLDOUT, MINED)) -> Split:
        """A case with one of `tags` is set apart, unless this names that tag or the case."""
        unnamed, ids = [tag for tag in tags if tag not in self.tags], set(self.case_ids)
        used, apart = [], {tag: list[Case]() for tag in unnamed}
        for case in cases:
            tag = next((tag for tag in unnamed if tag in case.tags), None)
            if tag and case.case_id not in ids:
                apart[tag].append(case)
            else:
                used.append(case)
        return Split(used, {tag: own for tag, own in apart.items() if own})


def _sorted(names: Iterable[str], canonical: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(canonical, names))))


_NOT = "NOT "  # No tag begins so, since tags are in lower case.


def _to_stored(selection: Selection) -> JsonObject:
    tags = [*selection.tags, *(_NOT + tag for tag in selection.exclude_tags)]
    return {"tags": tags, "case_ids": list(selection.case_ids)}


def _from_stored(stored: Any) -> object:
    if not (isinstance(stored, dict) and isinstance(tags := stored.get("tags"), list)):
        return stored
    excluded = [tag for tag in tags if isinstance(tag, str) and tag.startswith(_NOT)]
    return stored | {
        "tags": [tag for tag in tags if tag not in excluded],
        "exclude_tags": [tag.removeprefix(_NOT) for tag in excluded],
    }


StoredSelection = Annotated[Selection, BeforeValidator(_from_stored), PlainSerializer(_to_stored)]
"""An excluded tag is stored among the others. Release 0.2 would pass over a key of its own, and
take the run for a whole one."""
