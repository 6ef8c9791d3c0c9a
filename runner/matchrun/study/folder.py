"""A study's folder: its files, and the manifest that shows that they are as they were written."""

import hashlib
import math
import re
from pathlib import Path

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import JsonObject, encode, pretty_json, read_bytes, write_atomically
from matchrun.study.advice import HEAD_FILE, Advice, Decision, advise
from matchrun.study.experiment import Experiment, run_experiment
from matchrun.study.heads import Head
from matchrun.study.observations import from_csv
from matchrun.study.plan import Plan
from matchrun.study.policies import Result
from matchrun.study.report import render_chart, render_report

MANIFEST = "manifest.sha256"


def train_study(
    observations: Path,
    plan: Plan,
    folder: Path,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> str:
    """Run the experiment, write it into a new or empty folder, and return its report.

    Raises `InputError`, and writes nothing, if the folder or the observations will not do.
    """
    _refuse_unless_empty(folder)
    raw = read_bytes(observations)
    experiment = run_experiment(from_csv(raw, observations, encoding=encoding, sheet=sheet), plan)
    files = _files(experiment, advise(experiment), raw)
    _refuse_unless_empty(folder)  # Training takes a while.
    for name, text in files.items():
        write_atomically(folder / name, [encode(text)])
    # The manifest comes last, so a folder that was cut short never verifies.
    lines = (f"{_digest(encode(files[name]))}  {name}\n".encode() for name in sorted(files))
    write_atomically(folder / MANIFEST, lines)
    return files["report.txt"]


def verify_study(folder: Path) -> tuple[int, list[str]]:
    """How many files the manifest lists, and what is wrong."""
    lines = read_bytes(folder / MANIFEST).decode("utf-8", "replace").splitlines()
    entries = [re.fullmatch(r"([0-9a-f]{64})  (.+)", line) for line in lines]
    listed = {entry[2]: entry[1] for entry in entries if entry}
    if not all(entries) or not {"results.json", "plan.json"} <= listed.keys():
        return len(listed), [f"{MANIFEST} is damaged"]
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    found = {path.relative_to(folder).as_posix(): _digest(read_bytes(path)) for path in files}
    problems = [f"{name} is missing" for name in listed.keys() - found.keys()]
    problems += [f"{name} is not in the manifest" for name in found.keys() - listed.keys()]
    problems += [f"{n} was changed" for n in found.keys() & listed.keys() if found[n] != listed[n]]
    return len(listed), sorted(problems)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _refuse_unless_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is not an empty folder; a study is never overwritten")


def _files(experiment: Experiment, advice: Advice, observations: bytes) -> dict[str, str]:
    """By path. The same input gives the same bytes, and only an advised head is in `HEAD_FILE`."""
    plan = pretty_json(experiment.plan.model_dump())
    hashes = {"plan_sha256": _digest(encode(plan)), "input_sha256": _digest(observations)}
    texts = {
        "plan.json": plan,
        "results.json": pretty_json(hashes | _results(experiment, advice)),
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
    return texts


def _results(experiment: Experiment, advice: Advice) -> JsonObject:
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
        "decision": advice.decision,
        "head_file": HEAD_FILE if advice.decision is Decision.HEAD else None,
        "questions_needed": advice.questions_needed,
        "advice": advice.text,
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
