import asyncio

import numpy as np
import pytest

import matchrun as library
from matchrun import Case, MatchrunError, Recommendation
from matchrun.scoring.folds import folds_of
from tests.support.builders import case, commit, response, sha, write
from tests.tune.trials import GAIN, NO_GAIN, share_advised, tuned


def plain_sum(parts):
    return max(0, min(100, parts["sense"] + parts["echo"] + parts["bonus"] - parts["fine"]))


def world(size=48, total=plain_sum, tags=lambda number: []):
    """`sense` tells the right commit and `echo` misleads. Returns each title's commits."""
    random, cases, lists = np.random.default_rng(1), [], {}
    for number in range(size):
        name, matches = f"c{number}", number % 4 > 0
        group = f"group:{number // 4 % 2}"
        cases.append(case(name, should_match=matches, tags=[group, *tags(number)]))
        listed = []
        for each in [name] * matches + ["x", "y", "z"]:
            sense = random.integers(45, 60) if each == name else random.integers(5, 35)
            drawn = sense, random.integers(0, 60), random.integers(0, 4), 9 * random.integers(0, 2)
            parts = dict(zip(("sense", "echo", "bonus", "fine"), map(int, drawn), strict=True))
            listed.append(commit(each, total(parts), score_breakdown=parts | {"sum": total(parts)}))
        lists[name] = sorted(listed, key=lambda each: -each["confidence"])
    write("cases/golden.json", cases)
    return lists


def tune(matchrun, lists, *flags):
    return matchrun("tune", write("saved.json", response(**lists)), *flags)


def test_the_printed_policy_gives_the_fitted_figure_in_a_matcher(matchrun):
    lists = world()
    tuning = library.tune(write("saved.json", response(**lists)), "cases/golden.json")
    found, text = tuning.to_json(), str(tuning)
    assert found["advice"] == "change"
    assert found["current"] + 0.2 < found["held_out"] <= found["fitted"]
    assert found["interval"][0] < found["held_out"] - found["current"] < found["interval"][1]
    assert f"{found['held_out']:.3f} on held-out" in text.splitlines()[0]
    assert f"confidence_threshold = {found['policy']['floor']:g}" in text
    formula, rule = text.partition("The policy\n")[2].splitlines()[:2]

    def matcher(query):
        scores = {
            each["commit_hash"]: eval(formula.partition("=")[2], {}, each["score_breakdown"])
            for each in lists[query.title]
        }
        facts = {"best": max(scores.values())}
        shown = [h for h in scores if eval(rule.partition("with")[2], facts | {"score": scores[h]})]
        return [Recommendation(h, scores[h]) for h in sorted(shown, key=scores.get, reverse=True)]

    floor = found["policy"]["floor"]
    report = asyncio.run(library.run("cases/golden.json", matcher, confidence_threshold=floor))
    assert report.metrics["f1_at_k"] == pytest.approx(found["fitted"])
    passing = {outcome.case.case_id for outcome in report.outcomes if outcome.passed}
    assert found["won"]
    assert passing >= set(found["won"])
    assert passing.isdisjoint(found["lost"])


@pytest.mark.parametrize(
    ("total", "weights", "constant"),
    [
        (plain_sum, [1, 1, 1, -1], 0),
        (
            lambda p: max(0, min(100, 2 * p["sense"] + p["echo"] / 2 - 3 * p["fine"])),
            [2, 0.5, 0, -3],
            0,
        ),
        (lambda p: min(100, 20 + p["sense"] + p["echo"]), [1, 1, 0, 0], 20),
        (lambda p: round(p["sense"] * p["echo"] / 36), [0, 0, 0, 0, 1], 0),
    ],
    ids=["a penalty", "weighted and clamped", "a constant", "no sum"],
)
def test_how_the_total_is_made_is_learnt_from_the_data(matchrun, total, weights, constant):
    today = tune(matchrun, world(8, total), "--json").json["current_policy"]
    assert (list(today["weights"].values()), today["constant"]) == (weights, constant)
    assert "sum" not in today["weights"]


@pytest.mark.usefixtures("matchrun")
@pytest.mark.parametrize(("extra", "is_rounded"), [(0, True), (0.25, False)])
def test_only_a_matcher_of_whole_confidences_gets_a_rounded_score(extra, is_rounded):
    saved = write("saved.json", response(**world(8, lambda parts: plain_sum(parts) + extra)))
    tuning = library.tune(saved, "cases/golden.json")
    scores = [shown.confidence for outcome in tuning.after for shown in outcome.top]
    assert (tuning.to_json()["policy"]["rounded"], "round(" in str(tuning)) == (is_rounded,) * 2
    assert all(score == round(score) for score in scores) is is_rounded


@pytest.mark.usefixtures("matchrun")
def test_the_sample_of_a_large_set_does_not_follow_the_pattern_of_its_file():
    lists = world(48)  # Every fourth case matches nothing.
    candidates = library.tune(write("r.json", response(**lists)), "cases/golden.json").candidates
    kinds = candidates.sample(12).should_match
    assert (len(kinds), set(kinds)) == (12, {True, False})


def test_a_part_called_confidence_is_not_taken_for_the_total(matchrun):
    lists = world(8, lambda parts: round(parts["sense"] * parts["echo"] / 36))
    for parts in (each["score_breakdown"] for listed in lists.values() for each in listed):
        parts["confidence"] = parts.pop("sense")
    weights = tune(matchrun, lists, "--json").json["current_policy"]["weights"]
    assert (weights["score_breakdown.confidence"], weights["confidence"]) == (0, 1)


def test_a_total_that_was_forced_to_zero_stays_there(matchrun):
    lists = world()
    for name in ("c1", "c2", "c3"):
        vetoed = {"sense": 59, "echo": 30, "bonus": 0, "fine": 0, "sum": 0}
        lists[name] = [commit(name, 0, score_breakdown=vetoed)]
    found = tune(matchrun, lists, "--json").json
    assert found["current_policy"]["weights"] == {"sense": 1, "echo": 1, "bonus": 1, "fine": -1}
    assert found["fitted"] == pytest.approx(45 / 48)
    assert "forces it to 0 today (3 commits)" in tune(matchrun, lists).out


def test_confidences_from_0_to_1_are_tuned_on_that_scale(matchrun):
    lists = world(total=lambda parts: plain_sum(parts) / 100)
    assert tune(matchrun, lists).code == 3
    found = tune(matchrun, lists, "--confidence-threshold", 0.7, "--json").json
    assert (found["advice"], 0 < found["policy"]["floor"] < 1) == ("change", True)


def test_holdout_and_mined_cases_are_left_out_unless_they_are_named(matchrun):
    lists = world(18, tags=lambda number: [["holdout"], ["mined"], []][number // 6])
    found = tune(matchrun, lists, "--json").json
    assert (found["cases"], [len(found["apart"][t]) for t in ("holdout", "mined")]) == (6, [6, 6])
    assert tune(matchrun, lists | {"c0": [], "c7": []}, "--json").json == found
    assert tune(matchrun, lists, "--tag", "mined", "--json").json["apart"] == {}
    refused = tune(matchrun, world(6, tags=lambda _: ["mined"]))
    assert (refused.code, "--tag mined names them" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("floor", "top_k", "hidden"),
    [(70, 30, {"floor"}), (0, 2, {"K"}), (70, 2, {"floor", "K"}), (0, 30, set())],
)
def test_it_says_what_the_run_hides(staging, matchrun, floor, top_k, hidden):
    for title, listed in world(12).items():
        staging.service.commits[title] = [c for c in listed if c["confidence"] >= floor][:top_k]
    staging.run("--top-k", top_k)
    found = matchrun("tune", "--json").json
    assert {n.split()[2] for n in found["notices"] if "--top-k 30" in n} == hidden
    assert found["top_k"] == min(top_k, 5)


def test_a_matcher_that_shows_answers_under_the_threshold_must_be_beaten_as_it_is(matchrun):
    write("cases/golden.json", [case(f"c{number}") for number in range(20)])
    lists = {f"c{number}": [commit(f"c{number}", 40 + number)] for number in range(20)}
    found = tune(matchrun, lists, "--json").json
    assert [found[key] for key in ("current", "held_out", "advice")] == [1, 1, "cannot tell"]


def test_the_held_out_figure_does_not_see_its_own_group(matchrun):
    """Only one group gains by a lower floor, so no other can teach that."""
    write(
        "cases/golden.json",
        [case(f"c{n}", tags=[f"group:{n % 2}"]) for n in range(40)]
        + [case(f"n{n}", should_match=False, tags=[f"group:{n % 2}"]) for n in range(60)],
    )
    lists = {f"c{n}": [commit(f"c{n}", 50 if n % 2 else 90)] for n in range(40)}
    found = tune(matchrun, lists | {f"n{n}": [commit("x", 20)] for n in range(60)}, "--json").json
    assert [found[key] for key in ("current", "held_out", "fitted")] == [0.8, 0.8, 1]
    assert found["advice"] == "cannot tell"


@pytest.mark.parametrize(
    ("lists", "cases", "message"),
    [
        ({"a": [], "b": []}, [case("a"), case("b")], "needs recommendations"),
        ({"a": [commit("a", None)], "b": []}, [case("a"), case("b")], "with a confidence"),
        ({"a": [commit("a")]}, [case("a")], "two meetings or more"),
        ({"a": [commit("x")], "b": [commit("x")]}, [case("a"), case("b")], "commit came back"),
        ({"a": [commit("a")]}, [case("a"), case("b")], r"no answer for 1 case \(b\): \w"),
    ],
)
def test_a_run_with_nothing_to_fit_is_refused(tmp_path, lists, cases, message):
    with pytest.raises(MatchrunError, match=message):
        library.tune(
            write(tmp_path / "r.json", response(**lists)), write(tmp_path / "c.json", cases)
        )


def test_a_meeting_is_never_split_between_folds():
    def folds(*cases):
        made = (
            Case(f"c{n}", "t", expected_commit_hashes=[sha(n)], tags=tags, meeting_group=meeting)
            for n, (tags, meeting) in enumerate(cases)
        )
        return folds_of(list(made))

    a, b = ["group:a"], ["group:b"]
    assert folds((a, "m"), (b, "m"), (b, "m"), ([], "m"), (a, None)) == [1, 1, 1, 1, 0]
    assert folds((a, "m"), (a, "n"), ([], "m")) == [0, 1, 0]
    assert set(folds(*(([f"group:{n}"], None) for n in range(50)))) == set(range(10))


def test_noise_is_seldom_taken_for_a_gain_and_a_true_gain_is_found():
    assert share_advised(NO_GAIN["a coin"], 40, trials=8) == 0
    weights = tuned(*GAIN["one part is noise"](np.random.default_rng(0), 60)).to_json()
    assert weights["advice"] == "change"
    assert abs(weights["policy"]["weights"]["words"]) < weights["policy"]["weights"]["meaning"] / 5
