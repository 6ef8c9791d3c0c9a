"""The scenarios. Name some to run only those: `make bench ARGS="evaluate history"`."""

import argparse
import contextlib
import json
import os
import platform
import shutil
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from tests.bench.measure import measure, module, service, side_by_side

CONCURRENCY = 32


def prepare(count):
    """Writes the files, and returns the recall that every tool must print."""
    measure(module("tests.bench.data", count))
    return f"{sum(number % 6 < 5 for number in range(count)) / count:.3f}"


def run(url, recall, *flags, earlier=None, protocol="inline"):
    """Measures one run, into a copy of the `earlier` results."""
    shutil.rmtree("results", ignore_errors=True)
    if earlier:
        shutil.copytree(earlier, "results", copy_function=os.link)
    target = ("--target", "bench", "--url", url, "--repository-id", 1, "--cases", "cases.json")
    requests = ("--protocol", protocol, "--concurrency", CONCURRENCY)
    return measure(module("matchrun", "run", *target, *requests, *flags), recall)


def peer(name, recall, *arguments):
    return partial(measure, module("tests.bench.peers", name, *arguments), recall)


def inline(count, rounds):
    recall = prepare(count)
    with service(0.05, count) as url:
        contestants = {
            "matchrun": partial(run, url, recall),
            "bare loop": peer("bare_loop", recall, url, CONCURRENCY),
            "pydantic-evals": peer("pydantic_evals", recall, url, CONCURRENCY),
        }
        side_by_side(f"{count:,} cases, inline", contestants, rounds)


def meeting(rounds):
    recall, ratios = prepare(2000), []
    with service(0.1, 2000) as url:
        for _ in range(rounds):
            run(url, recall, protocol="auto")
            seen = json.load(build_opener(ProxyHandler({})).open(f"{url}/traffic"))
            ratios.append(seen["seconds"] / (seen["requests"] * 0.1 / CONCURRENCY))
    print("\n2,000 cases, meeting protocol, 100 ms")
    print(f"  {seen['requests']:,} requests, first to last in {median(ratios):.3f} x the ideal")


def evaluate(rounds):
    recall = prepare(100_000)
    command = module("matchrun", "evaluate", "--cases", "cases.json", "--response", "saved.json")
    measure([*command, "--trec", "trec"])
    contestants = {
        "matchrun": partial(measure, command, recall),
        "matchrun --json": partial(measure, [*command, "--json"], recall),
        "ir_measures": peer("ir_measures", recall),
        "pytrec_eval": peer("pytrec_eval", recall),
    }
    side_by_side("evaluate, 100,000 cases of 5 results", contestants, rounds)


def outputs(rounds):
    """What --json and a sweep add, on answers of the real service's size."""

    def command(*words, expected=""):
        return partial(measure, module("matchrun", *words), expected)

    recall = prepare(10_000)
    with service(0, 10_000) as url:
        run(url, recall)
    (old,) = Path("results/bench").glob("*.jsonl")
    # Every list changes, so that the JSON holds both rankings of every case.
    with old.open("rb") as lines, Path("new.jsonl").open("wb") as new:
        new.writelines(line.replace(b'"confidence":95', b'"confidence":94') for line in lines)
    diff = ("diff", old, "new.jsonl")
    side_by_side(
        "diff, 10,000 changed cases",
        {"--json": command(*diff, "--json"), "text": command(*diff)},
        rounds,
    )
    for name, source in (
        ("a snapshot", [old]),
        ("a saved response", ["saved.json", "--cases", "cases.json"]),
    ):
        contestants = {
            "sweep --json": command("sweep", *source, "--json"),
            "evaluate": command("evaluate", "--response", *source, expected=recall),
        }
        side_by_side(f"10,000 cases in {name}", contestants, rounds)


def scale(rounds):
    def with_a_diff(count):
        return run(url, prepare(count), earlier=f"earlier-{count}")

    with service(0, 30_000) as url:
        for count in (30_000, 3000):
            run(url, prepare(count))
            Path("results").rename(f"earlier-{count}")
        contestants = {f"{n:,} cases": partial(with_a_diff, n) for n in (30_000, 3000)}
        side_by_side("A run with a diff", contestants, rounds)


def history(rounds):
    recall = prepare(20)
    with service(0.05, 20) as url:
        run(url, recall)
        Path("results").rename("one")
        (snapshot,) = Path("one/bench").glob("*.jsonl")
        Path("many/bench").mkdir(parents=True)
        for number in range(2000):
            shutil.copy(snapshot, f"many/bench/20200101T000000.{number:06}Z.jsonl")
        contestants = {
            "2,000 earlier snapshots": partial(run, url, recall, earlier="many"),
            "one earlier snapshot": partial(run, url, recall, earlier="one"),
        }
        side_by_side("A run of 20 cases", contestants, rounds)
    listing = partial(measure, module("matchrun", "history", "--results", "many"), "2,000 runs")
    side_by_side("history", {"2,000 snapshots": listing}, rounds)


SCENARIOS = {
    "10000": partial(inline, 10_000),
    "1000": partial(inline, 1000),
    "5": partial(inline, 5),
    "meeting": meeting,
    "evaluate": evaluate,
    "outputs": outputs,
    "scale": scale,
    "history": history,
}

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("names", nargs="*", metavar="|".join(SCENARIOS))
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
if unknown := set(options.names) - set(SCENARIOS):
    parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}.")
print(
    f"Medians of {options.rounds}. Ratios are the first row's wall, CPU and memory to this row's."
)
for name in options.names or SCENARIOS:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        SCENARIOS[name](options.rounds)
