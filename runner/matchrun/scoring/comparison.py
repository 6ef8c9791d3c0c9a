"""Setting several sides on common ground, so that one table can hold them all."""

from collections.abc import Sequence
from dataclasses import replace

from matchrun.runs import Run
from matchrun.scoring.diff import Diff
from matchrun.scoring.sides import counterparts


def labelled_by(side: Run, reference: Run) -> Run:
    """Those of `reference`'s cases that `side` asked in the same words, with its answers."""
    own = counterparts(side, reference)
    answers = {id_: side.answers[case.case_id] for id_, (case, edited) in own.items() if not edited}
    cases = [case for case in reference.cases if case.case_id in answers]
    # The other answers stay, since they tell which commits are no newcomers.
    return replace(side, cases=cases, answers={**side.answers, **answers}, filters=())


def on_common_ground(parts: Sequence[Run]) -> list[Run]:
    """Each cut to the cases that all of them answered, and to the fewest repeats of any."""
    repeat = min(part.repeat for part in parts)

    def answered(part: Run) -> set[str]:
        ids = (case.case_id for case in part.cases)
        return {id_ for id_ in ids if all(a.error is None for a in part.answers[id_][:repeat])}

    shared = set.intersection(*map(answered, parts))
    cases = [case for case in parts[0].cases if case.case_id in shared]
    return [
        replace(
            part,
            cases=cases,
            answers={k: own[:repeat] for k, own in part.answers.items()},
            repeat=repeat,
        )
        for part in parts
    ]


def corrected_p_values(diffs: Sequence[Diff]) -> list[dict[str, float]]:
    """Each diff's p-values by key. The diffs' tests of one metric are one family."""
    keys = list(diffs[0].significance) if diffs else []
    columns = {key: holm([diff.significance[key].p_value for diff in diffs]) for key in keys}
    return [{key: columns[key][row] for key in keys} for row in range(len(diffs))]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction: the i-th smallest of m is multiplied by m - i + 1.

    None ends above 1, or below a smaller one's result. The order is kept.
    """
    corrected, highest = list(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - step) * p_values[index]))
        corrected[index] = highest
    return corrected
