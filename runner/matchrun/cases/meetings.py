"""Which cases are sent together, and what WhyLog demands of a meeting that it stores."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from matchrun.cases.case import Case


class Meeting(NamedTuple):
    """Cases that a matcher sees at once, and that can take commits from each other."""

    sent: Sequence[Case]
    wanted: Sequence[Case]
    """Those that the run selected. The others are only there to compete."""

    def digest(self) -> str | None:
        """Tells whether two runs sent the same company. None for a case that is alone."""
        if len(self.sent) == 1:
            return None
        questions = "".join(case.question().digest() for case in self.sent)
        return hashlib.sha256(questions.encode()).hexdigest()[:16]


def meetings_of(selected: Sequence[Case], every_case: Sequence[Case]) -> list[Meeting]:
    """One meeting for each group with a selected case, and one for each other selected case."""
    groups, ids = defaultdict(list), {case.case_id for case in selected}
    for case in every_case:
        if case.meeting_group is not None:
            groups[case.meeting_group].append(case)
    meetings = []
    for case in selected:
        if case.meeting_group is None:
            meetings.append(alone(case))
        elif group := groups.pop(case.meeting_group, None):
            meetings.append(Meeting(group, [member for member in group if member.case_id in ids]))
    return meetings


def meeting_of(case: Case) -> Hashable:
    """Equal for the cases of one meeting."""
    return case.meeting_group or (case.case_id,)


def alone(case: Case) -> Meeting:
    return Meeting((case,), (case,))


TEXT_KEYS = ("timestamp", "step", "content", "utterance")
STEPS = ("이슈제기", "대안논의", "적용합의")
MAX_MEETING_SIZE = 100
"""The service embeds a meeting in one call, and Gemini takes no more texts than this."""

_MEMBER_ID = TypeAdapter[int | None](int | None)  # As lax as the service, which takes "7".


def oversized_meetings(cases: Iterable[Case]) -> Iterator[str]:
    for group, size in Counter(case.meeting_group for case in cases).items():
        if group is not None and size > MAX_MEETING_SIZE:
            yield (
                f"meeting_group {group!r}: has {size:,} cases, "
                f"and the service stores at most {MAX_MEETING_SIZE} in a meeting"
            )


def refused_items(case: Case) -> Iterator[str]:
    """What would make the service refuse to store the case."""
    for number, item in enumerate(case.timeline):
        if lacking := [key for key in TEXT_KEYS if not isinstance(item.get(key), str)]:
            yield f"timeline[{number}]: needs {', '.join(lacking)}, as text"
        try:
            _MEMBER_ID.validate_python(item.get("member_id"))
        except ValidationError:
            yield f"timeline[{number}]: member_id must be a whole number, or left out"


def skipped_items(case: Case) -> Iterator[str]:
    """What the service would store, and then ignore without a word."""
    for number, item in enumerate(case.timeline):
        if isinstance(step := item.get("step"), str) and step not in STEPS:
            known = ", ".join(STEPS)
            yield f"timeline[{number}]: the service skips the step {step!r}; it knows {known}"
