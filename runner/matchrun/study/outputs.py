"""The files that a study writes."""

import hashlib
import math

from matchrun.plumbing.files import JsonObject, encode, pretty_json
from matchrun.study.advice import HEAD_FILE, Advice, Decision
from matchrun.study.chart import render_chart
from matchrun.study.experiment import Experiment
from matchrun.study.heads import Head
from matchrun.study.policies import Result
from matchrun.study.report import render_report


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
