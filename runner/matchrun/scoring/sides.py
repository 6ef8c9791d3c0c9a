"""The two sides of a comparison, and which case of one is which of the other."""

from matchrun.cases.case import Case
from matchrun.runs import Run


def counterparts(old: Run, new: Run) -> dict[str, tuple[Case, bool]]:
    """For each id of the new side, its old case and whether the question was edited since.

    The same id and question come first, then the same question under another id, then the same id.
    """
    waiting = {case.case_id: case for case in old.cases}
    found, unsettled = {}, []
    for case in (case for case in new.cases if not case.draft):
        namesake = waiting.get(case.case_id)
        if namesake and (
            namesake is case or old.question_digest(namesake) == new.question_digest(case)
        ):
            found[case.case_id] = waiting.pop(case.case_id), False
        else:
            unsettled.append(case)

    # Two cases of one file share a title only under different application ids.
    by_question = {(old.question_digest(c), c.application_id): c.case_id for c in waiting.values()}
    for case in unsettled:
        if former_id := by_question.pop((new.question_digest(case), case.application_id), None):
            found[case.case_id] = waiting.pop(former_id), False
    for case in unsettled:
        if case.case_id not in found and case.case_id in waiting:
            found[case.case_id] = waiting.pop(case.case_id), True
    return found
