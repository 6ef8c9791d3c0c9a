"""Pages against calls, as an SVG picture."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from matchrun.study.experiment import Experiment
from matchrun.study.heads import REPRESENTATIONS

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
    low, high = min(pages) - margin, max(pages) + margin

    def x(share: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * share, 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - low) / (high - low), 1)

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox="0 0 680 370")
    svg.set("style", "font: 12px sans-serif")

    def draw(tag: str, text: str | None = None, **attributes: object) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        SubElement(svg, tag, named).text = text

    draw("rect", width=680, height=370, fill="#fff")
    gate_top = y(experiment.always.cost.pages)
    gate_width = x(experiment.plan.max_call_share) - _LEFT
    draw(
        "rect",
        x=_LEFT,
        y=gate_top,
        width=gate_width,
        height=round(_BOTTOM - gate_top, 1),
        fill="#e3f4e8",
    )
    draw("text", "Pages against calls. The gate needs the green area.", x=_LEFT, y=22, font_size=14)
    draw("text", "Share of questions that call the helper", x=x(0.5), y=360, text_anchor="middle")
    for step in range(5):
        value = min(pages) + (max(pages) - min(pages)) * step / 4
        draw("line", x1=_LEFT, x2=_RIGHT, y1=y(value), y2=y(value), stroke="#dde1e7")
        draw("text", f"{value:,.0f}", x=_LEFT - 14, y=y(value) + 4, text_anchor="end")
        draw("text", f"{step / 4:.0%}", x=x(step / 4), y=_BOTTOM + 18, text_anchor="middle")
    for number, (title, (colour, costs)) in enumerate(series.items()):
        # Rings of different sizes stay visible where policies coincide.
        ring = {"r": 3 + 2 * (number % 5), "fill": "none", "stroke": colour, "stroke_width": 1.6}
        for cost in costs:
            draw("circle", None, cx=x(cost.calls / experiment.questions), cy=y(cost.pages), **ring)
        draw("circle", None, cx=_RIGHT + 40, cy=_TOP + 10 + 28 * number, **ring)
        draw("text", title, x=_RIGHT + 58, y=_TOP + 14 + 28 * number)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"
