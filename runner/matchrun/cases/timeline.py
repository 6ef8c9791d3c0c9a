"""WhyLog's rules for a case's timeline."""

from collections.abc import Iterator

from matchrun.cases.case import Case

TEXT_KEYS = ("timestamp", "step", "content", "utterance")
STEPS = ("이슈제기", "대안논의", "적용합의")


def refused_items(case: Case) -> Iterator[str]:
    """What would make the service refuse to store the case."""
    for number, item in enumerate(case.timeline):
        if lacking := [key for key in TEXT_KEYS if not isinstance(item.get(key), str)]:
            yield f"timeline[{number}]: needs {', '.join(lacking)}, as text"


def skipped_items(case: Case) -> Iterator[str]:
    """What the service would store, and then ignore without a word."""
    for number, item in enumerate(case.timeline):
        if isinstance(step := item.get("step"), str) and step not in STEPS:
            known = ", ".join(STEPS)
            yield f"timeline[{number}]: the service skips the step {step!r}; it knows {known}"
