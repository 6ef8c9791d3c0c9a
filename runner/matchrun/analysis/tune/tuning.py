"""What `tune` found: a policy, whether its gain holds on unseen cases, and what it would cost."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from typing import Literal

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from matchrun.analysis.tune.candidates import CONFIDENCE, Candidates, Floats, candidates_of
from matchrun.analysis.tune.policy import Policy, Ranking, fit
from matchrun.answers import Answer
from matchrun.cases.meetings import meeting_of
from matchrun.cases.selection import Split
from matchrun.options import Scoring
from matchrun.plumbing.console import joined, page, styled, table
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import counted, printable, some_of
from matchrun.reports.content.figures import summary_cells, summary_headings
from matchrun.runs import Run
from matchrun.scoring.folds import folds_of
from matchrun.scoring.metrics import F1, f1_of
from matchrun.scoring.outcomes import Outcome, judge, judge_all
from matchrun.scoring.statistics import FEWEST_MEETINGS, Interval, interval_of_sum
from matchrun.scoring.summary import summarise

DEPTH = 30
"""The most results that WhyLog gives."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Tuning:
    """What `tune` returns. `str(tuning)` is the text for a terminal."""

    run: Run
    options: Scoring
    split: Split
    candidates: Candidates
    today: Policy
    policy: Policy
    """Fitted on all the cases."""
    before: Sequence[Outcome]
    after: Sequence[Outcome]
    unseen_f1: Floats
    """Of each case, under the policy that was fitted without its fold."""
    folds: int

    @cached_property
    def current(self) -> float:
        return _mean_f1(self.before)

    @cached_property
    def fitted(self) -> float:
        """On the cases that the policy was fitted to, so it promises too much."""
        return _mean_f1(self.after)

    @property
    def held_out(self) -> float:
        return float(self.unseen_f1.mean())

    @cached_property
    def interval(self) -> Interval:
        """The 95% interval of `held_out - current`."""
        low, high = interval_of_sum(self._gains)
        return max(low / len(self.before), -1), min(high / len(self.before), 1)

    @cached_property
    def advice(self) -> Literal["change", "cannot tell"]:
        is_enough = len({meeting for meeting, _ in self._gains}) >= FEWEST_MEETINGS
        return "change" if self.interval[0] > 0 and is_enough and self._is_new else "cannot tell"

    @property
    def won(self) -> list[str]:
        """The cases that fail today and pass under the policy."""
        return [new.case.case_id for old, new in self._pairs if new.passed > old.passed]

    @property
    def lost(self) -> list[str]:
        return [new.case.case_id for old, new in self._pairs if new.passed < old.passed]

    @property
    def _is_new(self) -> bool:
        return self.policy is not self.today

    @property
    def _pairs(self) -> Iterator[tuple[Outcome, Outcome]]:
        return zip(self.before, self.after, strict=True)

    @cached_property
    def _gains(self) -> list[tuple[Hashable, float]]:
        """The meeting and the held-out gain of each case that changes."""
        pairs = zip(self.before, self.unseen_f1.tolist(), strict=True)
        gains = ((meeting_of(old.case), f1 - f1_of(old.grade)) for old, f1 in pairs)
        return [(meeting, gain) for meeting, gain in gains if abs(gain) > 1e-9]

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`."""
        return {
            "run": printable(str(self.run.path)),
            **self.options,
            "advice": self.advice,
            "current": self.current,
            "held_out": self.held_out,
            "interval": list(self.interval),
            "fitted": self.fitted,
            "policy": _to_json(self.policy),
            "current_policy": _to_json(self.today),
            "won": self.won,
            "lost": self.lost,
            "cases": len(self.before),
            "folds": self.folds,
            "apart": self.split.to_json(),
            "notices": list(self._notices()),
        }

    def lines(self) -> Iterator[str]:
        low, high = self.interval
        yield joined(
            styled(self.advice.upper(), "good" if self.advice == "change" else "warn", bold=True),
            f"{F1.name(self.options['top_k'])} goes from {self.current:.3f} to "
            f"{self.held_out:.3f} on held-out cases: {self.held_out - self.current:+z.3f} "
            f"(95%: {low:+z.3f} to {high:+z.3f})",
        )
        yield from (styled(f"  {notice}", "warn") for notice in self._notices())
        policies = {"Today": self.today} | ({"The policy": self.policy} if self._is_new else {})
        for title, policy in policies.items():
            yield from ("", styled(title, bold=True))
            yield from (f"  {line}" for line in self._formula(policy))
        if self._is_new:
            sides = {"Today": self.before, "Policy": self.after}
            rows = ([name, *summary_cells(summarise(own))] for name, own in sides.items())
            yield from ("", *table(["", *summary_headings()], rows))
        yield from ("", *self._consequences())

    def _formula(self, policy: Policy) -> Iterator[str]:
        formula = policy.formula
        terms = [f"{formula.constant:g}"] if formula.constant else []
        weights = zip(formula.names, formula.weights, strict=True)
        terms += [f"{weight:g} * {name}" for name, weight in weights if weight]
        total = " + ".join(terms).replace("+ -", "- ") or "0"
        total = f"round({total})" if formula.is_whole else total
        yield f"score = max(0, min({formula.top:g}, {total}))"
        if forced := int(self.candidates.forced.sum()):
            yield f"score = 0 where the service forces it to 0 today ({counted(forced, 'commit')})"
        margin = f" and score >= best - {policy.margin:g}" if policy.margin < formula.top else ""
        yield f"show the best {self.options['top_k']} with score >= {policy.floor:g}{margin}"

    def _consequences(self) -> Iterator[str]:
        cases = counted(len(self.before), "case")
        if not self._is_new:
            yield f"No policy was found that does better, even on the {cases} that it saw."
            return
        changes = [f1_of(new.grade) - f1_of(old.grade) for old, new in self._pairs]
        yield (
            f"The table covers the {cases} that the policy was fitted to, so it promises too much. "
            f"F1 rises in {sum(c > 0 for c in changes):,} of them "
            f"and falls in {sum(c < 0 for c in changes):,}."
        )
        for name, ids in (("Wins", self.won), ("Loses", self.lost)):
            named = f"{counted(len(ids), 'case')}: {some_of(ids, 5)}" if ids else "no case."
            yield f"{name} {named}"
        is_a_service = (run := self.run.header) and (run.target.url or run.target.started)
        if is_a_service and (self.run.top_k or 0) > 10 >= self.options["top_k"]:
            yield "Over K = 10, WhyLog widens its candidate pool. The figures assume that pool."
        threshold = f"confidence_threshold = {self.policy.floor:g}"
        if self.advice == "change":
            yield f"Next: put the policy into the service, set {threshold}, run and compare."
        else:
            yield f"Next: add cases and tune again. To try the policy anyway, set {threshold}."

    def _notices(self) -> Iterator[str]:
        yield from self.split.notices()
        yield from self._hidden()
        formula, parts = self.today.formula, self.candidates.parts[self.candidates.scored]
        if formula.names == (CONFIDENCE,):
            yield "The answers have no score parts, so only the floor and margin are fitted."
        elif CONFIDENCE in formula.names:
            yield "No weighted sum of the parts gives the confidence, so it is a part itself."
        if idle := list(compress(formula.names, np.abs(parts).sum(axis=0) == 0)):
            yield f"Always 0 here, and so left out: {some_of(idle)}. Keep what the service does."

    def _hidden(self) -> Iterator[str]:
        """Other weights may lift a commit that the run never stored."""
        lengths = self.candidates.listed.sum(axis=1)
        lowest = _lowest(self.run)
        depth = self.run.top_k or int(lengths.max())
        unseen = self.candidates.should_match & ~self.candidates.expected.any(axis=1)
        if (short := lengths < depth).any() and lowest > self.options["confidence_threshold"] / 2:
            yield (
                f"The run's floor hides all under {lowest:g}, and with it the expected commit of "
                f"{counted(int((unseen & short).sum()), 'case')}. The figures hold only if that "
                "floor is still applied first. For a better run, set the floor to 0 in a test "
                f"copy of the service, and run with --top-k {DEPTH}."
            )
        if not short.all() and depth < DEPTH:
            yield (
                f"The run's K hides all past rank {depth}, and with it the expected commit of "
                f"{counted(int((unseen & ~short).sum()), 'case')}. Other weights may lift what is "
                f"there, right or wrong. For a better run, use --top-k {DEPTH}."
            )

    def __str__(self) -> str:
        return page(self.lines())

    def __repr__(self) -> str:
        return f"<Tuning of {self.run.name}: {self.advice}>"


def tuning_of(run: Run, options: Scoring, split: Split) -> Tuning:
    """Every case of `run` has an answer. Raises `InputError` if there is nothing to fit."""
    stored, top_k = judge_all(run.cases, run.answers, options), options["top_k"]
    folds = np.array(folds_of(run.cases))
    if not folds.any():
        raise InputError("tune needs two meetings or more: one to fit on, and one to hold out")
    candidates, formula = candidates_of(stored)
    if not candidates.expected.any():  # The best policy would be to show nothing.
        raise InputError("tune needs a match case whose expected commit came back")

    # A run for tuning has no floor, and the threshold stands for the one in production. But a
    # service may show its users less confident commits too, and must then be beaten as it is.
    threshold = options["confidence_threshold"]
    at_threshold = [_confident_part(outcome, options) for outcome in stored]
    is_floored = _mean_f1(at_threshold) >= _mean_f1(stored)
    before = at_threshold if is_floored else stored
    today = Policy(formula, threshold if is_floored else max(_lowest(run), 0), formula.top)

    unseen_f1 = np.array([f1_of(outcome.grade) for outcome in before])
    # The matrices are small. On a busy machine, threads would spend most of the time waiting.
    with threadpool_limits(1, "blas"):
        for held in (folds == fold for fold in np.unique(folds)):
            if (policy := fit(candidates.where(~held), today, top_k)) is not today:
                unseen_f1[held] = policy.f1(candidates.where(held), top_k)
        policy = fit(candidates, today, top_k)
    return Tuning(
        run=run,
        options=options,
        split=split,
        candidates=candidates,
        today=today,
        policy=policy,
        before=before,
        after=before if policy is today else list(_under(policy, candidates, stored, options)),
        unseen_f1=unseen_f1,
        folds=len(np.unique(folds)),
    )


def _confident_part(outcome: Outcome, options: Scoring) -> Outcome:
    listed, threshold = outcome.answer.recommendations, options["confidence_threshold"]
    confident = tuple(commit for commit in listed if commit.is_confident(threshold))
    return judge(outcome.case, Answer(confident), options)


def _under(
    policy: Policy, candidates: Candidates, stored: Sequence[Outcome], options: Scoring
) -> Iterator[Outcome]:
    """What a service with that policy would answer, judged with its floor as the threshold."""
    ranking = Ranking.of(candidates, policy.formula, options["top_k"])
    options = options | {"confidence_threshold": policy.floor}
    rows = zip(ranking.places.tolist(), ranking.scores.tolist(), strict=True)
    for outcome, row, count in zip(stored, rows, policy.shown(ranking).tolist(), strict=True):
        listed, shown = outcome.answer.recommendations, islice(zip(*row, strict=True), count)
        ranked = [structs.replace(listed[place], confidence=score) for place, score in shown]
        yield judge(outcome.case, Answer(tuple(ranked)), options)


def _lowest(run: Run) -> float:
    return min(r.confidence or 0 for answer in run.every_answer() for r in answer.recommendations)


def _mean_f1(outcomes: Sequence[Outcome]) -> float:
    return summarise(outcomes).value(F1) or 0.0


def _to_json(policy: Policy) -> JsonObject:
    formula = policy.formula
    return {
        "weights": dict(zip(formula.names, formula.weights.tolist(), strict=True)),
        "constant": formula.constant,
        "rounded": formula.is_whole,
        "floor": policy.floor,
        "margin": policy.margin,
    }
