"""The gates that decide the exit code. None of them looks at a quarantined case."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matchrun.errors import InputError
from matchrun.gate.baseline import Baseline
from matchrun.scoring.diff import Diff, Kind
from matchrun.scoring.metrics import METRICS, RATES, summarise
from matchrun.scoring.outcomes import Outcome
from matchrun.store.schema import Header
from matchrun.text import counted, some_of


@dataclass(frozen=True)
class Gate:
    regressed: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    """Why the gate is red."""
    obstacles: tuple[str, ...] = ()
    """Why it cannot be applied, and what to do."""

    def __add__(self, other: "Gate") -> "Gate":
        return Gate(
            self.regressed + other.regressed,
            self.failures + other.failures,
            self.obstacles + other.obstacles,
        )


class Bound(NamedTuple):
    flag: str
    metric: str
    value: float

    @classmethod
    def parse(cls, flag: str, text: str) -> "Bound":
        metric, _, number = (part.strip() for part in text.partition("="))
        if metric not in METRICS:
            raise InputError(f"{flag} takes METRIC=VALUE, with one of {', '.join(METRICS)}")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not 0 <= value <= (1 if metric in RATES else 1e18):
            wanted = "a number from 0 to 1" if metric in RATES else "a count"
            raise InputError(f"{flag} {metric} takes {wanted}, not {number!r}")
        return cls(flag, metric, value)

    def holds_for(self, measured: float) -> bool:
        slack = 1e-12  # A mean of reciprocal ranks carries rounding error.
        return (
            measured >= self.value - slack
            if self.flag == "--min"
            else measured <= self.value + slack
        )


@dataclass(frozen=True)
class Demands:
    """The gates that any scored recording can be held to."""

    every_case: bool = False
    bounds: Sequence[Bound] = ()

    @classmethod
    def parse(
        cls, every_case: bool, minimums: Iterable[str] | None, maximums: Iterable[str] | None
    ) -> "Demands":
        bounds = [Bound.parse("--min", text) for text in minimums or ()]
        return cls(every_case, bounds + [Bound.parse("--max", text) for text in maximums or ()])

    def check(self, outcomes: Sequence[Outcome]) -> Gate | None:
        if not self.every_case and not self.bounds:
            return None
        gated = [outcome for outcome in outcomes if not outcome.case.quarantined]
        failures, obstacles = [], []
        if self.every_case and (failed := [o.case.case_id for o in gated if o.failed]):
            failures.append(f"{counted(len(failed), 'case')} failed: {some_of(failed)}")
        summary = summarise(gated)
        for bound in self.bounds:
            asked, measured = f"{bound.flag} {bound.value:g}", summary.value(bound.metric)
            if not summary.is_defined(bound.metric):
                obstacles.append(f"{bound.metric} has a divisor of 0, so {asked} cannot be applied")
            elif not bound.holds_for(measured):
                failures.append(f"{bound.metric} is {measured:.6g}, which breaks {asked}")
        return Gate(failures=tuple(failures), obstacles=tuple(obstacles))


def broken_cases(
    baseline: Baseline | None, header: Header, outcomes: Sequence[Outcome]
) -> list[str]:
    """The cases of the baseline that fail, edited or not."""
    if baseline is None or baseline.options != header.options.for_passing():
        return []
    listed = set(baseline.passing)
    failed = (o.case for o in outcomes if o.failed and not o.case.quarantined)
    return [case.case_id for case in failed if case.case_id in listed]


def regression_gate(
    baseline: Baseline | None,
    header: Header,
    outcomes: Sequence[Outcome],
    broken: Sequence[str],
    accept_command: str,
) -> Gate:
    accept = f"`{accept_command}`"
    if baseline is None:
        return Gate(obstacles=(f"there is no baseline; if this run is good, start one: {accept}",))
    if changes := baseline.option_changes(header.options):
        remedy = f"run with the baseline's, or adopt these with {accept}"
        return Gate(obstacles=(f"the options differ ({', '.join(changes)}); {remedy}",))
    obstacles = []
    ran = {outcome.case.case_id for outcome in outcomes}
    if not header.selection and (lacking := [c for c in baseline.passing if c not in ran]):
        obstacles.append(
            f"the case file lacks {counted(len(lacking), 'case')} of the baseline "
            f"({some_of(lacking)}); put them back, or let them go with {accept}"
        )
    failures = [f"{counted(len(broken), 'case')} of the baseline failed"] if broken else []
    return Gate(tuple(broken), tuple(failures), tuple(obstacles))


def diff_gate(diff: Diff) -> Gate:
    """`diff --fail-on-regression`, which knows two runs and no baseline."""
    regressed = [c.case.case_id for c in diff.of_kind(Kind.REGRESSED) if not c.case.quarantined]
    return Gate(
        tuple(regressed),
        (f"{counted(len(regressed), 'case')} regressed: {some_of(regressed)}",)
        if regressed
        else (),
        () if diff.pairs else ("the two sides have no answered case in common",),
    )
