"""An experiment as text for a person to read."""

from collections.abc import Iterator

from matchrun.plumbing.text import counted, printable, some_of
from matchrun.study.advice import Advice
from matchrun.study.chance import Saving
from matchrun.study.experiment import Experiment
from matchrun.study.feature_signal import SKIPPED_SHARES
from matchrun.study.policies import Result

_RULE_TITLES = {"recall_at_1": "Recall@1", "recall_at_10": "Recall@10"}
_CAVEATS = (
    "A head's score is not a probability.",
    "Data that shaped the plan is no independent test of it.",
)


def render_report(experiment: Experiment, advice: Advice) -> str:
    """The report, whose last line is the advice."""
    sections = (
        [f"{experiment.questions:,} questions, each tested by heads that never saw its group."],
        _costs(experiment),
        _legend(experiment),
        _savings(experiment),
        _auc(experiment),
        _skipping(experiment),
        _CAVEATS,
        [advice.text],
    )
    return "\n".join("".join(f"{printable(line).rstrip()}\n" for line in s) for s in sections)


def _contenders(experiment: Experiment) -> dict[str, Result]:
    """The policies that are held to the bar, by title."""
    results = {f"{name} {seed}": result for (name, seed), result in experiment.held_out.items()}
    if gap := experiment.references.get("score_gap"):
        results["score-gap rule"] = gap
    return results


def _costs(experiment: Experiment) -> Iterator[str]:
    def line(title: str, calls: str, pages: str, wrong: str, rest: str) -> str:
        return f"{title:<20}{calls:>8}{pages:>9}{wrong if experiment.no_match_cases else ''}{rest}"

    def row(title: str, result: Result, remark: str = "") -> str:
        calls, pages, emitted, at_1, at_10 = result.cost
        rest = f"{emitted:>11,}{at_1:>10.2%}{at_10:>11.2%}  {remark}"
        return line(title, f"{calls:,}", f"{pages:,}", f"{result.false_positives:>17,}", rest)

    yield line("", "Calls", "Pages", "  False positives", "    Emitted  Recall@1  Recall@10  Bar")
    yield row("never", experiment.baseline)
    yield row("always", experiment.always)
    for title, result in _contenders(experiment).items():
        failed = ", ".join(_RULE_TITLES.get(rule, rule) for rule in result.failed_rules)
        yield row(title, result, f"fails: {failed}" if failed else "passes")
    yield row("oracle", experiment.references["oracle"])


def _legend(experiment: Experiment) -> Iterator[str]:
    plan = experiment.plan
    yield (
        f"The bar allows no more pages than always, calls for at most {plan.max_call_share:.0%} "
        "of the questions,"
    )
    yield "and no lower recall than never. Emitted counts the candidates on the pages read."
    yield "The oracle knows the ranks, and calls only to save a page. No policy reads fewer."
    if experiment.no_match_cases:
        cases = counted(experiment.no_match_cases, "no-match case")
        yield f"False positives counts confident answers to the {cases}, which cost no pages."
    yield f"{experiment.heads_that_always_call} of {len(experiment.fold_heads)} heads always call."


def _savings(experiment: Experiment) -> Iterator[str]:
    def cell(saving: Saving) -> str:
        return f"{saving.pages:>9,} ({saving.low:z,.0f} to {saving.high:z,.0f})"

    yield "Pages saved, with paired 95% intervals:"
    yield f"{'':<24}{'against never':<32}against always"
    yield f"  {'always':<18}{cell(experiment.always.against_baseline)}"
    for title, result in _contenders(experiment).items():
        yield f"  {title:<18}{cell(result.against_baseline):<32}{cell(result.against_always)}"


def _auc(experiment: Experiment) -> Iterator[str]:
    yield "Weighted AUC on each fold's training groups (0.5 is no signal):"
    for name, values in experiment.auc.items():
        yield f"  {name:<20}" + "".join("     n/a" if v is None else f"{v:>8.3f}" for v in values)
    if any(None in values for values in experiment.auc.values()):
        yield "It is n/a where the helper hurts no question, or helps none."


def _skipping(experiment: Experiment) -> Iterator[str]:
    saved = experiment.always.against_baseline.pages
    yield "Pages lost by skipping the helper at each feature's safest values, over all questions:"
    yield f"  {'':<28}" + "".join(f"{share:>8.0%}" for share in SKIPPED_SHARES)
    yield f"  {'at random':<28}" + "".join(f"{share * saved:>z8,.0f}" for share in SKIPPED_SHARES)
    for name, (safest, lost) in experiment.skipping.items():
        yield f"  {name:<20} {safest:<7}" + "".join(f"{pages:>z8,.0f}" for pages in lost.values())
    if unused := [name for name in experiment.skipping if name not in experiment.auc]:
        yield f"The plan's features leave out {some_of(unused, most=3)}."
