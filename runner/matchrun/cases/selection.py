"""Choosing part of a golden set by tags and ids."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from matchrun.cases.case import Case
from matchrun.cases.values import canonical_id, canonical_tag
from matchrun.options import Filter
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of


@dataclass(frozen=True)
class Selection:
    """The cases that have any of the tags or any of the ids; all of them when both are empty."""

    tags: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: Filter) -> "Selection":
        tags, ids = names.get("tags", ()), names.get("case_ids", ())
        return cls(_sorted(tags, canonical_tag), _sorted(ids, canonical_id))

    def __bool__(self) -> bool:
        return bool(self.tags or self.case_ids)

    def keep(self, cases: Sequence[Case]) -> list[Case]:
        if not self:
            return list(cases)
        tags, ids = set(self.tags), set(self.case_ids)
        return [case for case in cases if case.case_id in ids or not tags.isdisjoint(case.tags)]

    def require(self, cases: Sequence[Case]) -> list[Case]:
        """Like `keep`, but a name that fits nothing is refused: it would shrink the run unseen."""
        kept = self.keep(cases)
        if self.case_ids and (unknown := set(self.case_ids) - {case.case_id for case in kept}):
            raise InputError(f"no case has the id {some_of(sorted(unknown))}")
        if self.tags and (unknown := set(self.tags) - _tags_of(kept)):
            known = some_of(sorted(_tags_of(cases)), 30) or "none"
            raise InputError(f"no case has the tag {some_of(sorted(unknown))} (tags: {known})")
        return kept


def _sorted(names: Iterable[str], canonical: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(canonical, names))))


def _tags_of(cases: Sequence[Case]) -> set[str]:
    return {tag for case in cases for tag in case.tags}
