"""Pages against calls, as an SVG picture."""

from matchrun.plumbing.chart import Axis, Chart
from matchrun.study.experiment import Experiment
from matchrun.study.heads import REPRESENTATIONS

_TITLE = "Pages against calls. The gate needs the green area."
_X_TITLE = "Share of questions that call the helper"
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 500, 40, 320
_HEAD_COLOURS = ("#1f66d0", "#d9620a", "#8a4bd0", "#0c8a7d")
_REFERENCE_COLOURS = {"score_gap": "#c1272d", "oracle": "#b08800"}


def render_chart(experiment: Experiment) -> str:
    """Each policy as a ring, over the area in which the gate's pages and calls hold."""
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
