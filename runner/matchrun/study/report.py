"""An experiment as text, as JSON files and as a chart."""

import hashlib
import math
from collections.abc import Iterator

from matchrun.files import JsonObject, encode, pretty_json
from matchrun.study.chart import render_chart
from matchrun.study.costs import Cost, passes_gate
from matchrun.study.experiment import Experiment, TestedHead
from matchrun.text import printable

CAVEATS = (
    "A head's score is not a probability.",
    "Data that shaped the plan is no independent test of it.",
)


def study_files(experiment: Experiment, observations: bytes) -> dict[str, bytes]:
    """By path. The same input gives the same bytes."""
    plan = encode(pretty_json(experiment.plan.model_dump()))
    hashes = {
        "plan_sha256": hashlib.sha256(plan).hexdigest(),
        "input_sha256": hashlib.sha256(observations).hexdigest(),
    }
    texts = {
        "results.json": pretty_json(hashes | _results(experiment)),
        "report.txt": render_report(experiment),
        "pages-against-calls.svg": render_chart(experiment),
        **{_head_path(tested): pretty_json(_head(tested)) for tested in experiment.heads},
    }
    return {"plan.json": plan} | {path: encode(text) for path, text in texts.items()}


def _results(experiment: Experiment) -> JsonObject:
    return {
        "questions": experiment.questions,
        "controls": {
            "baseline": experiment.baseline._asdict(),
            "always": experiment.always._asdict(),
        },
        "references": {name: cost._asdict() for name, cost in experiment.references.items()},
        "policies": [
            {
                "representation": p.representation,
                "seed": p.seed,
                **p.cost._asdict(),
                "passes": p.passes,
            }
            for p in experiment.policies
        ],
        "heads_that_always_call": experiment.heads_that_always_call,
        "feature_auc": experiment.signal,
        "advice": experiment.advice,
    }


def _head_path(tested: TestedHead) -> str:
    return (
        f"heads/{tested.head.representation}-seed{tested.head.seed}-fold{tested.fold.number}.json"
    )


def _head(tested: TestedHead) -> JsonObject:
    fold, head, _ = tested
    stored: JsonObject = {"weights": (head.weights.values + 0.0).tolist()}  # -0.0 becomes 0.0.
    if head.representation != "fp32":
        stored |= {"codes": head.weights.codes.astype(int).tolist(), "scale": head.weights.scale}
    return {
        "representation": head.representation,
        "seed": head.seed,
        "test_group": fold.test_group,
        "validation_group": str(fold.validation.groups[0]),
        "train_groups": sorted(set(fold.train.groups.tolist())),
        "inputs": [*fold.train.feature_names, "constant"],
        **stored,
        "threshold": head.threshold if math.isfinite(head.threshold) else None,
        "epoch": head.epoch,
        "call_penalty": head.penalty,
    }


def render_report(experiment: Experiment) -> str:
    return "".join(f"{printable(line).rstrip()}\n" for line in _lines(experiment))


def _lines(experiment: Experiment) -> Iterator[str]:
    def row(name: str, cost: Cost, passes: bool | None = None) -> str:
        gate = {None: "", True: "passes", False: "fails"}[passes]
        recalls = f"{cost.recall_at_1:>10.2%}{cost.recall_at_10:>11.2%}"
        return f"{name:<22}{cost.calls:>8,}{cost.pages:>9,}{cost.emitted:>11,}{recalls}  {gate}"

    baseline, always = experiment.baseline, experiment.always
    yield f"{experiment.questions:,} questions, each tested by heads that never saw its group."
    yield ""
    yield f"{'':<22}{'Calls':>8}{'Pages':>9}{'Emitted':>11}{'Recall@1':>10}{'Recall@10':>11}  Gate"
    yield row("never (baseline)", baseline)
    yield row("always", always)
    for policy in experiment.policies:
        yield row(f"{policy.representation} {policy.seed}", policy.cost, policy.passes)
    if gap := experiment.references.get("score_gap"):
        yield row("score-gap rule", gap, passes_gate(gap, baseline, always, experiment.plan))
    yield row("oracle", experiment.references["oracle"])
    yield ""
    yield f"{experiment.heads_that_always_call} of {len(experiment.heads)} heads always call."
    yield ""
    yield "Weighted AUC on each fold's training groups (0.5 is no signal):"
    for name, values in experiment.signal.items():
        yield f"  {name:<20}" + "".join("     n/a" if v is None else f"{v:>8.3f}" for v in values)
    yield ""
    yield from CAVEATS
    yield ""
    yield experiment.advice
