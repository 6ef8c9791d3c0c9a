"""What is wrong between the cases of one set, though each is sound alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from matchrun.cases.case import Case
from matchrun.plumbing.text import normalise, some_of


def clashes(cases: Sequence[Case]) -> Iterator[str]:
    for group in _sharing(cases, lambda case: case.case_id):
        yield f"case {group[0].case_id!r}: case_id: used by {len(group)} cases"
    for group in _sharing(cases, lambda case: case.application_id):
        if group[0].application_id is not None:
            yield f"cases {_ids(group)}: application_id: {group[0].application_id} is repeated"
    if any(case.application_id is None for case in cases):
        for group in _sharing(cases, lambda case: normalise(case.application_title)):
            if any(case.application_id is None for case in group):
                yield (
                    f"cases {_ids(group)}: application_title: repeated, "
                    "so each of them needs its own application_id"
                )
    for group in _sharing([c for c in cases if c.meeting_group], lambda case: case.meeting_group):
        if len({case.repository_ids for case in group}) > 1:
            yield f"cases {_ids(group)}: repository_ids: must be the same in one meeting_group"


def _sharing(cases: Sequence[Case], key: Callable[[Case], Hashable]) -> list[list[Case]]:
    if len(set(map(key, cases))) == len(cases):
        return []
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return [group for group in groups.values() if len(group) > 1]


def _ids(cases: Sequence[Case]) -> str:
    return some_of(repr(case.case_id) for case in cases)
