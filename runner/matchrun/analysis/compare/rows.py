"""Setting runs on common ground, and judging each against the base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from matchrun.cases.case import Case
from matchrun.cases.selection import Selection, Split
from matchrun.gate.gates import check_of
from matchrun.gate.verdict import Check, Finding, Verdict
from matchrun.options import Scoring
from matchrun.plumbing.errors import InputError
from matchrun.runs import Run
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff, diff_of
from matchrun.scoring.metrics import F1
from matchrun.scoring.outcomes import judge_all, why_no_choice
from matchrun.scoring.sides import counterparts
from matchrun.scoring.statistics import ALPHA, Interval, holm, resampled_change

Choice = Literal["better", "cannot tell", "worse"]


class Gain(NamedTuple):
    """A run's F1 beside the base's, on some cases."""

    cases: int
    base: float
    run: float
    interval: Interval
    """Of `run - base`, at 95% and uncorrected."""
    p_value: float
    """Holm-corrected over the runs."""

    @property
    def choice(self) -> Choice:
        if self.p_value >= ALPHA:
            return "cannot tell"
        return "better" if self.run > self.base else "worse"


@dataclass(frozen=True)
class Row:
    """One run of a comparison. It has either `no_verdict` or the diffs."""

    name: str
    """As the user gave it."""
    run: Run
    no_verdict: str | None
    """Why its answers cannot be judged."""
    whole_diff: Diff | None = None
    """Against the base, over the cases that all rows share. It says what accepting would cost."""
    diff: Diff | None = None
    """The part of that which is not set apart. It gives the figures and the choice."""
    p_values: Mapping[str, float] = field(default_factory=dict)
    """Holm-corrected, under the keys of `Diff.significance`. The base has none."""
    gain: Gain | None = None
    """The base has none."""
    apart: Mapping[str, Gain] = field(default_factory=dict)
    """On the cases that are set apart, by tag."""

    @property
    def choice(self) -> Choice | None:
        return self.gain.choice if self.gain else None

    @property
    def verdict(self) -> Verdict:
        """What `diff` would say."""
        if self.no_verdict:
            return Verdict.NO_VERDICT
        return self._check.verdict if self._check else Verdict.SCORED

    @property
    def findings(self) -> Sequence[Finding]:
        """What a gate would hold against it."""
        return self._check.findings if self._check else ()

    @property
    def metrics(self) -> dict[str, float] | None:
        """By key. A rate with a divisor of 0 is 0.0."""
        return self.diff.new_summary.values() if self.diff else None

    @property
    def regressed(self) -> list[str]:
        """The cases that pass in the base and fail here, those in quarantine too."""
        return self._ids(Kind.REGRESSED)

    @property
    def fixed(self) -> list[str]:
        return self._ids(Kind.FIXED)

    def _ids(self, kind: Kind) -> list[str]:
        return [c.case.case_id for c in self.whole_diff.of_kind(kind)] if self.whole_diff else []

    @cached_property
    def _check(self) -> Check | None:
        return check_of(self.whole_diff) if self.whole_diff and self.gain else None


def rows_of(
    runs: Sequence[tuple[str, Run]],
    reference: Run,
    selection: Selection,
    options: Scoring,
    max_drop: Mapping[str, float],
) -> list[Row]:
    """The first of the named `runs` is the base. `reference` has the labels for all."""
    parts = [_labelled_by(run, reference) for _, run in runs]
    rows = [
        Row(name, run, why_no_choice(judge_all(part.cases, part.answers, options), options))
        for (name, run), part in zip(runs, parts, strict=True)
    ]
    if rows[0].no_verdict:
        return [replace(row, no_verdict=row.no_verdict or "the base has none") for row in rows]

    judged = [number for number, row in enumerate(rows) if not row.no_verdict]
    common = _on_common_ground([parts[number] for number in judged])
    if not any(case.is_gated for case in common[0].cases):
        raise InputError("the runs have no answered case in common outside quarantine")
    top_k = min(filter(None, (options["top_k"], *(part.top_k for part in common))))
    split = selection.split([case for case in common[0].cases if not case.draft])
    if not split.used:  # There is nothing to keep them apart from.
        split = Split(list(common[0].cases), {})

    # The base is diffed against itself too, so that every figure comes about in one way.
    wholes = [diff_of(common[0], part, options | {"top_k": top_k}, max_drop) for part in common]
    base, *diffs = _on(split.used, wholes)
    rows[0] = replace(rows[0], whole_diff=wholes[0], diff=base)
    p_values, gains = _corrected_p_values(diffs), _gains(diffs)
    apart = {tag: _gains(_on(cases, wholes[1:])) for tag, cases in split.apart.items()}
    for place, number in enumerate(judged[1:]):
        rows[number] = replace(
            rows[number],
            whole_diff=wholes[place + 1],
            diff=diffs[place],
            p_values=p_values[place],
            gain=gains[place],
            apart={tag: own[place] for tag, own in apart.items()},
        )
    return rows


def _labelled_by(side: Run, reference: Run) -> Run:
    """Those of `reference`'s cases that `side` asked in the same words, with its answers."""
    own = counterparts(side, reference)
    answers = {id_: side.answers[case.case_id] for id_, (case, edited) in own.items() if not edited}
    cases = [case for case in reference.cases if case.case_id in answers]
    return replace(side, cases=cases, answers=answers, filters=())


def _on_common_ground(parts: Sequence[Run]) -> list[Run]:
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


def _on(cases: Sequence[Case], diffs: Sequence[Diff]) -> list[Diff]:
    ids = {case.case_id for case in cases}
    return [replace(d, changes=[c for c in d.changes if c.case.case_id in ids]) for d in diffs]


def _corrected_p_values(diffs: Sequence[Diff]) -> list[dict[str, float]]:
    """Each diff's p-values by key. The diffs' tests of one metric are one family."""
    keys = list(diffs[0].significance) if diffs else []
    columns = {key: holm([diff.significance[key].p_value for diff in diffs]) for key in keys}
    return [{key: columns[key][row] for key in keys} for row in range(len(diffs))]


def _gains(diffs: Sequence[Diff]) -> list[Gain]:
    tests = [resampled_change(F1, diff.pairs) for diff in diffs]
    corrected = holm([test.p_value for test in tests])
    return [
        Gain(
            cases=len(diff.pairs),
            base=diff.old_summary.value(F1) or 0,
            run=diff.new_summary.value(F1) or 0,
            interval=test.interval,
            p_value=p_value,
        )
        for diff, test, p_value in zip(diffs, tests, corrected, strict=True)
    ]
