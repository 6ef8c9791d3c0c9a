import csv
from dataclasses import replace
from pathlib import Path

import pytest

from matchrun.study.advice import advise
from matchrun.study.experiment import run_experiment
from matchrun.study.observations import Question, from_csv, to_csv
from matchrun.study.plan import Plan
from tests.study.noise import decisions, noise_table
from tests.study.planted import QUICK, planted
from tests.support.builders import read

BRIEF = {"epochs": 5, "seeds": [1729]}
"""With no second seed to refute it, a head has the best chance to be advised by luck."""


@pytest.fixture
def advice(train):
    """The report's last line, once `results.json` and the folder are seen to agree with it."""

    def advice(table, plan=None):
        line = train(table, plan).out.splitlines()[-1]
        results = read("study/results.json")
        assert results["advice"] == line
        assert (
            Path("study/head.json").exists() == ("head.json" in line) == bool(results["head_file"])
        )
        return line

    return advice


def always_helps(helps, group):
    return 90, 30


def repeated(*kinds):
    """Each kind is how many questions a group has of it, their two ranks and their feature."""
    rows = [row for count, *row in kinds for _ in range(count)]
    return to_csv(
        [
            Question(group, f"q{number}", 100, baseline, helper, {"signal": signal})
            for group in "abc"
            for number, (baseline, helper, signal) in enumerate(rows)
        ]
    )


@pytest.mark.parametrize("cases", [50, 150, 500])
def test_a_useless_helper_is_seldom_advised(cases):
    counts = decisions(saving=0, changed=0.5, cases=cases, trials=40, **BRIEF)
    assert counts["always"] + counts["head"] <= 3
    assert counts["cannot tell"] >= 30


def test_a_helper_that_saves_18_percent_is_advised_at_150_cases():
    assert decisions(saving=0.18, changed=0.3, cases=150, trials=40, **BRIEF)["always"] >= 38


def test_cannot_tell_says_how_many_cases_would(advice):
    table = to_csv(noise_table(saving=0, changed=0.5, cases=150, seed=0))
    line = advice(table, QUICK | {"page_size": 1})
    results = read("study/results.json")
    assert (line[:11], results["decision"]) == ("Cannot tell", "cannot tell")
    assert (
        results["always_against_baseline"]["low"] < 0 < results["always_against_baseline"]["high"]
    )
    assert results["questions_needed"] > 2 * 150
    assert f"about {results['questions_needed']:,} cases" in line


def test_the_advised_file_alone_clears_the_bar(advice):
    assert advice(planted()).startswith("Use the fp32 head in head.json")
    head, calls, pages = read("study/head.json"), 0, 0
    for row in csv.DictReader(planted().splitlines()):
        values = [float(row.get(name, 1)) for name in head["inputs"]]
        score = sum(w * x for w, x in zip(head["weights"], values, strict=True))
        called = score >= head["threshold"]
        calls += called
        pages += (int(row["helper_rank" if called else "baseline_rank"]) + 19) // 20
    assert 0 < calls <= 0.9 * 600
    assert pages <= read("study/results.json")["controls"]["always"]["pages"]


def test_the_plan_chooses_the_representation(advice):
    assert advice(planted(), QUICK | {"representation": "int8"}).startswith("Use the int8 head")
    assert read("study/head.json")["representation"] == "int8"


def test_no_other_representation_stands_in_for_the_plans(advice):
    # At this threshold every ternary weight is 0, and such a head always calls.
    line = advice(planted(), QUICK | {"representation": "ternary_ptq", "ternary_threshold": 99})
    assert read("study/results.json")["policies"][0]["passes"]
    assert line.startswith("Always call")
    assert line.endswith("The ternary_ptq head misses the bar.")


def test_a_head_that_skips_only_a_few_ties_could_be_luck(advice):
    table = repeated((5, 90, 30, 1), (30, 1, 1, 1), (5, 1, 1, -9))
    line = advice(table, {"call_penalties": [0.1]})
    assert line.startswith("Always call")
    assert line.endswith("clears the bar, but is not shown to beat calling at random.")


def test_a_head_is_not_advised_if_its_file_would_always_call():
    experiment = run_experiment(from_csv(planted().encode(), "planted"), Plan(**QUICK))
    assert advise(experiment).decision == "head"
    decision, text, _ = advise(replace(experiment, final_result=experiment.always))
    assert decision == "always"
    assert text.endswith("but not once it is trained on every group.")


def test_a_helper_that_only_hurts_is_never_advised(advice):
    assert advice(planted(lambda *_: (15, 25)), QUICK).startswith("Never call")


def test_a_helper_that_surely_changes_next_to_nothing_is_never_advised(advice):
    line = advice(repeated((1, 41, 21, 0), (1, 21, 41, 0), (200, 1, 1, 0)), QUICK)
    assert line.startswith("Never call")
    assert "under the 2.0% worth calling for" in line


@pytest.mark.parametrize(("lost", "opening"), [(1, "Always call"), (4, "Never call")])
def test_lost_recall_is_said_and_beyond_chance_it_decides(advice, lost, opening):
    line = advice(repeated((30, 90, 30, 0), (lost, 1, 2, 0)), QUICK)
    assert line.startswith(opening)
    assert f"Recall@1 loses {3 * lost} questions and gains 0." in line


@pytest.mark.parametrize(("broken", "opening"), [(1, "Always call"), (8, "Never call")])
def test_broken_no_match_cases_are_said_and_beyond_chance_they_decide(advice, broken, opening):
    no_match = [(1, False, True)] * broken + [(1, True, True)] * (10 - broken)
    line = advice(planted(always_helps, no_match=no_match), QUICK)
    assert line.startswith(opening)
    assert f"breaks {broken} of 10 no-match cases" in line
    report = [row.split() for row in Path("study/report.txt").read_text().splitlines()]
    assert report[2][:4] == ["Calls", "Pages", "False", "positives"]
    assert report[3][1:4] == ["0", "3,000", str(10 - broken)]
    assert report[4][1:4] == ["600", "1,200", "10"]


@pytest.mark.parametrize(
    ("signals", "opening", "remark"),
    [
        ([0] * 7 + [1], "Use the", "It breaks 1 of 8 no-match cases"),
        ([1] * 8, "Never call", "clears the bar, but breaks no-match cases"),
    ],
)
def test_a_head_answers_for_the_no_match_cases_that_it_calls_on(advice, signals, opening, remark):
    line = advice(planted(no_match=[(signal, False, True) for signal in signals]), QUICK)
    assert line.startswith(opening)
    assert remark in line
    assert read("study/results.json")["policies"][0]["false_positives"] == sum(signals)
