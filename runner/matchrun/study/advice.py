"""What to do about the helper, as far as an experiment shows it beyond chance."""

import math
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from matchrun.plumbing.text import counted
from matchrun.scoring.statistics import ALPHA, Flips
from matchrun.study.experiment import Experiment
from matchrun.study.policies import Result

HEAD_FILE = "head.json"


class Decision(StrEnum):
    HEAD = "head"
    ALWAYS = "always"
    NEVER = "never"
    CANNOT_TELL = "cannot tell"


class Advice(NamedTuple):
    decision: Decision
    text: str
    """One line: the decision, its evidence and what speaks against it."""
    questions_needed: int | None = None
    """In all, where the study cannot tell."""


def advise(experiment: Experiment) -> Advice:
    """The plan's head if nothing speaks against it, or else always, never or cannot tell."""
    if objection := _objection_to_head(experiment):
        advice, result = _without_a_head(experiment), experiment.always
        remarks = [
            *_side_effects("The helper", result, experiment),
            f"The {experiment.plan.representation} head {objection}.",
        ]
    else:
        advice = _with_the_head(experiment)
        remarks = list(_side_effects("It", experiment.final_result, experiment))
    return advice._replace(text=" ".join([advice.text, *remarks]))


def _objection_to_head(experiment: Experiment) -> str | None:
    plan, final = experiment.plan, experiment.final_result
    results = [experiment.held_out[plan.representation, seed] for seed in plan.seeds]
    if not all(result.passes for result in results):
        return "misses the bar" + (
            " under one seed or more" if any(r.passes for r in results) else ""
        )
    if not all(result.against_baseline.low > 0 for result in results):
        return "clears the bar, but is not shown to save pages"
    if not all(result.beats_random_calls for result in results):
        return "clears the bar, but is not shown to beat calling at random"
    if not (final.passes and final.against_baseline.low > 0):
        return "clears the bar, but not once it is trained on every group"
    if any(_worse_beyond_chance(result.no_match_flips) for result in (*results, final)):
        return "clears the bar, but breaks no-match cases"
    return None


def _with_the_head(experiment: Experiment) -> Advice:
    head = experiment.final_head
    result = experiment.held_out[head.representation, head.seed]
    return Advice(
        Decision.HEAD,
        f"Use the {head.representation} head in {HEAD_FILE}: on unseen groups, such a head clears "
        f"the bar under every seed and {_saving(result, experiment)}, "
        f"with {result.cost.calls / experiment.questions:.0%} of the calls.",
    )


def _without_a_head(experiment: Experiment) -> Advice:
    always, negligible = experiment.always, experiment.plan.negligible_saving
    saving, evidence = always.against_baseline, _saving(always, experiment)
    negligible_pages = negligible * experiment.baseline.cost.pages
    if _worse_beyond_chance(always.no_match_flips):
        return _never(f"it {evidence}, and adds false positives beyond chance")
    if any(map(_worse_beyond_chance, always.recall_flips.values())):
        return _never(f"it {evidence}, and loses recall beyond chance")
    if saving.low > 0:
        return Advice(Decision.ALWAYS, f"Always call the helper: it {evidence}.")
    if saving.high < negligible_pages:
        return _never(f"it {evidence}, which is under the {negligible:.1%} worth calling for")
    needed = _rounded_up(saving.questions_to_decide(experiment.questions, negligible_pages))
    return Advice(
        Decision.CANNOT_TELL,
        f"Cannot tell whether the helper is worth calling: it {evidence}, which could be chance. "
        f"If that figure holds, about {needed:,} cases would tell; "
        f"these are {experiment.questions:,}.",
        needed,
    )


def _worse_beyond_chance(change: Flips) -> bool:
    return change.lost > change.gained and change.p_value < ALPHA


def _never(reason: str) -> Advice:
    return Advice(Decision.NEVER, f"Never call the helper: {reason}.")


def _saving(result: Result, experiment: Experiment) -> str:
    share, low, high = (pages / experiment.baseline.cost.pages for pages in result.against_baseline)
    return f"saves {share:z.1%} of the pages (95% interval {low:z.1%} to {high:z.1%})"


def _side_effects(subject: str, result: Result, experiment: Experiment) -> Iterator[str]:
    """What pages do not show. It is said even where it could be chance."""
    broken, fixed, *_ = result.no_match_flips
    if broken or fixed:
        cases = counted(experiment.no_match_cases, "no-match case")
        yield f"{subject} breaks {broken:,} of {cases} with a false positive, and fixes {fixed:,}."
    for cutoff, (lost, gained, *_) in result.recall_flips.items():
        if lost > gained:
            yield f"Recall@{cutoff} loses {counted(lost, 'question')} and gains {gained:,}."


def _rounded_up(number: int) -> int:
    """To two significant digits."""
    step: int = 10 ** max(len(str(number)) - 2, 0)
    return math.ceil(number / step) * step
