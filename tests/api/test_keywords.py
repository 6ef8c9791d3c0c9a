"""The library's keywords, and the functions that keep a target's runs."""

import subprocess
import sys
from pathlib import Path

import pytest

import matchrun as library
from matchrun import Case, MatchrunError, Recommendation
from tests.support.builders import case, sha
from tests.support.shared import ROOT

CASES = [Case(**case(name)) for name in "ab"]

MISTAKES = {
    "run_sync([], match, topk=3)": "did you mean top_k",
    "evaluate(max_drop={'recall_at_k': 0.1})": "max_drop: unknown key",
    "diff(baseline='b.json')": "baseline: unknown key",
    "compare('a', 'b', min={'recall_at_k': 0.1})": "min: unknown key",
    "sweep(fail_on_failure=True)": "fail_on_failure: unknown key",
    "accept(result='r')": "did you mean results",
    "history(top_k=1)": "top_k: unknown key",
    "prune(1, targets='t')": "did you mean target",
    "evaluate(top_k='many')": "top_k: Input should be a valid integer",
}


def match(query):
    return [Recommendation(sha(query.title), 90)]


@pytest.mark.parametrize(("call", "message"), MISTAKES.items())
def test_a_wrong_keyword_is_refused(call, message):
    with pytest.raises(MatchrunError, match=message):
        eval(f"library.{call}")


def test_a_type_checker_sees_each_of_them(tmp_path):
    lines = [
        "import matchrun",
        "def match(query: matchrun.Query) -> list[matchrun.Recommendation]: return []",
        "matchrun.run_sync([], match, top_k=3, tags=['a'], min={'recall_at_k': 0.5}, results='r')",
        *(f"matchrun.{call}" for call in MISTAKES),
    ]
    (script := tmp_path / "script.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", script]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    faulty = {int(line.split(":")[1]) for line in said if ": error:" in line}
    assert faulty == set(range(4, len(lines) + 1))


def test_a_script_runs_lists_and_prunes_as_the_commands_do(matchrun):
    for label in (None, "kept", None, None):
        assert library.run_sync(CASES, match, target="t", label=label).exit_code == 0
    assert library.history().to_json() == matchrun("history", "--json").json
    assert str(library.history("a")) == matchrun("history", "--case", "a").out

    first, _, third, _ = (run.name for run in library.history().runs)
    assert library.prune(1, dry_run=True) == ("t", [third, first], 2)
    assert len(list(Path("results/t").glob("*.jsonl"))) == 4
    library.prune(1)
    assert [run.header.label for run in library.history().runs] == ["kept", None]


async def test_run_sync_names_the_way_to_run_inside_a_loop():
    with pytest.raises(MatchrunError, match=r"await matchrun\.run"):
        library.run_sync(CASES, match)
