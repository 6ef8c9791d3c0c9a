"""The files that a study writes."""

import hashlib
import math

from matchrun.plumbing.chart import Axis, Chart
from matchrun.plumbing.files import JsonObject, encode, pretty_json
from matchrun.study.advice import HEAD_FILE, Advice, Decision
from matchrun.study.experiment import Experiment
from matchrun.study.heads import REPRESENTATIONS, Head
from matchrun.study.policies import Result
from matchrun.study.report import render_report

_TITLE = "Pages against calls. The bar needs the green area."
_X_TITLE = "Share of questions that call the helper"
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 500, 40, 320
_HEAD_COLOURS = ("#1f66d0", "#d9620a", "#8a4bd0", "#0c8a7d")
_REFERENCE_COLOURS = {"score_gap": "#c1272d", "oracle": "#b08800"}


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


def study_files(experiment: Experiment, advice: Advice, observations: bytes) -> dict[str, bytes]:
    """By path. The same input gives the same bytes, and only an advised head is in `HEAD_FILE`."""
    plan = pretty_json(experiment.plan.model_dump())
    hashes = {
        "plan_sha256": hashlib.sha256(encode(plan)).hexdigest(),
        "input_sha256": hashlib.sha256(observations).hexdigest(),
    }
    texts = {
        "plan.json": plan,
        "results.json": pretty_json(hashes | _results(experiment) | _advice(advice)),
        "report.txt": render_report(experiment, advice),
        "pages-against-calls.svg": render_chart(experiment),
    }
    for fold, head, _ in experiment.fold_heads:
        path = f"heads/{head.representation}-seed{head.seed}-fold{fold.number}.json"
        texts[path] = _head_file(
            head,
            test_group=fold.test_group,
            validation_group=fold.validation.group_names[0],
            train_groups=fold.train.group_names,
        )
    if advice.decision is Decision.HEAD:
        texts[HEAD_FILE] = _head_file(experiment.final_head, train_groups=experiment.groups)
    return {path: encode(text) for path, text in texts.items()}


def _results(experiment: Experiment) -> JsonObject:
    baseline, always = experiment.baseline, experiment.always
    return {
        "questions": experiment.questions,
        "controls": {"baseline": baseline.cost._asdict(), "always": always.cost._asdict()},
        "always_against_baseline": always.against_baseline._asdict(),
        "no_match": {
            "cases": experiment.no_match_cases,
            "baseline_false_positives": baseline.false_positives,
            "helper_false_positives": always.false_positives,
            "broken": always.no_match_flips.lost,
            "fixed": always.no_match_flips.gained,
        },
        "references": {name: each.cost._asdict() for name, each in experiment.references.items()},
        "policies": [
            {"representation": representation, "seed": seed, **_policy(result)}
            for (representation, seed), result in experiment.held_out.items()
        ],
        "heads_that_always_call": experiment.heads_that_always_call,
        "feature_auc": experiment.auc,
        "feature_skipping": {name: each._asdict() for name, each in experiment.skipping.items()},
    }


def _policy(result: Result) -> JsonObject:
    return {
        **result.cost._asdict(),
        "false_positives": result.false_positives,
        "passes": result.passes,
        "failed_rules": result.failed_rules,
        "against_baseline": result.against_baseline._asdict(),
        "against_always": result.against_always._asdict(),
    }


def _advice(advice: Advice) -> JsonObject:
    return {
        "decision": advice.decision,
        "head_file": HEAD_FILE if advice.decision is Decision.HEAD else None,
        "questions_needed": advice.questions_needed,
        "advice": advice.text,
    }


def _head_file(head: Head, **groups: object) -> str:
    stored: JsonObject = {"weights": (head.weights.values + 0.0).tolist()}  # -0.0 becomes 0.0.
    if head.representation != "fp32":
        stored |= {"codes": head.weights.codes.astype(int).tolist(), "scale": head.weights.scale}
    return pretty_json(
        {
            "representation": head.representation,
            "seed": head.seed,
            **groups,
            "inputs": [*head.features, "constant"],
            **stored,
            "threshold": head.threshold if math.isfinite(head.threshold) else None,
            "epoch": head.epoch,
            "call_penalty": head.penalty,
        }
    )
