"""Which cases are sent together."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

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
