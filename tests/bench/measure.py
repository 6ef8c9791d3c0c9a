"""Running whole processes in turn, and taking the medians of what they used."""

import os
import subprocess
import sys
import time
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path
from statistics import median

ENV = {name: value for name, value in os.environ.items() if not name.startswith("MATCHRUN_")}
ENV["PYTHONPATH"] = str(Path(__file__).parents[2])

Usage = namedtuple("Usage", "wall cpu megabytes")


def module(name, *arguments):
    return [sys.executable, "-m", name, *map(str, arguments)]


def measure(command, expected=""):
    """A child's peak memory starts at its parent's, so this process holds no data."""
    started = time.perf_counter()
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE) as process:
        start = process.stdout.read(4096).decode(errors="replace")
        while process.stdout.read(1 << 16):
            pass
        _, status, used = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if status or expected not in start:
        sys.exit(f"{command} ended with status {status}, and {expected!r} was due in:\n{start}")
    peak = used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Usage(wall, used.ru_utime + used.ru_stime, peak)


def side_by_side(title, contestants, rounds):
    """`contestants` maps a name to what measures it once. Ratios are the first's to each."""
    taken = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, once in contestants.items():
            taken[name].append(once())
    medians = {name: Usage(*map(median, zip(*runs, strict=True))) for name, runs in taken.items()}
    ours = next(iter(medians.values()))
    print(f"\n{title}")
    for name, used in medians.items():
        line = f"  {name:<26}{used.wall:7.2f} s wall{used.cpu:7.2f} s CPU{used.megabytes:6.0f} MB"
        if used is not ours:
            line += "   ratios " + ", ".join(
                f"{a / b:.2f}" for a, b in zip(ours, used, strict=True)
            )
        print(line, flush=True)


@contextmanager
def service(delay, cases):
    command = module("tests.bench.service", delay, cases)
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
