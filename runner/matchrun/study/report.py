"""An experiment for a person to read: as text, and as a chart."""

from collections.abc import Iterator

from matchrun.plumbing.chart import Axis, Chart
from matchrun.plumbing.text import counted, printable, some_of
from matchrun.study.advice import Advice
from matchrun.study.experiment import SKIPPED_SHARES, Experiment
from matchrun.study.plan import REPRESENTATIONS
from matchrun.study.policies import Result, Saving

_RULE_TITLES = {"recall_at_1": "Recall@1", "recall_at_10": "Recall@10"}
_CAVEATS = (
    "A head's score is not a probability.",
    "Data that shaped the plan is no independent test of it.",
)

_TITLE = "Pages against calls. The bar needs the green area."
_X_TITLE = "Share of questions that call the helper"
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 500, 40, 320
_HEAD_COLOURS = ("#1f66d0", "#d9620a", "#8a4bd0", "#0c8a7d")
_REFERENCE_COLOURS = {"score_gap": "#c1272d", "oracle": "#b08800"}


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


def render_chart(experiment: Experiment) -> str:
    """Each policy as a ring, over the area in which the bar's pages and calls hold."""
    series = {"never and always": ("#1b2029", [experiment.baseline.cost, experiment.always.cost])}
    for name, colour in zip(REPRESENTATIONS, _HEAD_COLOURS, strict=True):
        series[name] = colour, [experiment.held_out[name, s].cost for s in experiment.plan.seeds]
    for reference, result in experiment.references.items():
        series[reference.replace("_", "-")] = _REFERENCE_COLOURS[reference], [result.cost]
    pages = [cost.pages for _, costs in series.values() for cost in costs]
    margin = max((max(pages) - min(pages)) / 10, 1)
    x, y = Axis(0, 1, _LEFT, _RIGHT), Axis(min(pages) - margin, max(pages) + margin, _BOTTOM, _TOP)

    chart = Chart(680, 370, x, y, style="font: 12px sans-serif")
    chart.draw("rect", width=680, height=370, fill="#fff")
    top, right = y.place(experiment.always.cost.pages), x.place(experiment.plan.max_call_share)
    size = {"width": right - _LEFT, "height": round(_BOTTOM - top, 1)}
    chart.draw("rect", x=_LEFT, y=top, **size, fill="#e3f4e8")
    chart.draw("text", _TITLE, x=_LEFT, y=22, font_size=14)
    chart.draw("text", _X_TITLE, x=x.place(0.5), y=360, text_anchor="middle")
    shares = [step / 4 for step in range(5)]
    levels = [min(pages) + (max(pages) - min(pages)) * share for share in shares]
    chart.axes([(s, f"{s:.0%}") for s in shares], [(level, f"{level:,.0f}") for level in levels])
    for number, (title, (colour, costs)) in enumerate(series.items()):
        # Rings of different sizes stay visible where policies coincide.
        ring = {"r": 3 + 2 * (number % 5), "fill": "none", "stroke": colour, "stroke_width": 1.6}
        chart.dots(((cost.calls / experiment.questions, cost.pages) for cost in costs), **ring)
        chart.draw("circle", cx=_RIGHT + 40, cy=_TOP + 10 + 28 * number, **ring)
        chart.draw("text", title, x=_RIGHT + 58, y=_TOP + 14 + 28 * number)
    return chart.to_svg()
