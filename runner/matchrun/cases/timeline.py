"""What WhyLog demands of the cases that it stores: of each timeline, and of a meeting's size."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pydantic import TypeAdapter, ValidationError

from matchrun.cases.case import Case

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
