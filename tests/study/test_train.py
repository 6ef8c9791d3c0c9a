import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from matchrun.study.costs import best_threshold
from matchrun.study.fitting import Examples, fit, weighted_auc
from matchrun.study.plan import Plan
from matchrun.study.table import Observation, to_csv
from matchrun.study.weights import as_int8, as_ternary
from tests.support.builders import read, write

SELECTIVE = {"call_budget": 0.6, "call_penalties": [0, 0.5], "epochs": 20}


def planted(ranks=lambda helps, group: (90, 30) if helps else (15, 25), groups="abc"):
    """The helper helps exactly where the first feature is high."""
    random = np.random.default_rng(5)
    rows = []
    for number in range(600):
        group, helps = groups[number % len(groups)], random.random() < 0.4
        features = [0.7 * helps + 0.3 * random.random(), random.random()]
        rows.append(Observation(group, f"q{number}", 100, *ranks(helps, group), features))
    return to_csv(["signal", "top_gap"], rows)


@pytest.fixture
def train(matchrun):
    def train(table, plan=None, out="study"):
        Path("table.csv").write_text(table, "utf-8")
        flags = ("--plan", write("plan.json", plan)) if plan else ()
        return matchrun("study", "train", "--observations", "table.csv", "--out", out, *flags)

    return train


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_the_go_observations_give_the_reference_figures_and_the_same_bytes_again(train, shared):
    table = (shared / "study/go-observations.csv").read_text("utf-8")
    out = train(table).out
    results = read("study/results.json")
    baseline, always = results["controls"].values()
    assert (results["questions"], baseline["pages"], always["pages"]) == (2941, 9119, 6210)
    assert [f"{c['recall_at_10']:.2%}" for c in (baseline, always)] == ["74.84%", "81.33%"]
    assert results["heads_that_always_call"] == len(list(Path("study/heads").iterdir())) == 24
    assert [policy["passes"] for policy in results["policies"]] == [False] * 8
    assert out.splitlines()[-1].startswith("Always call the helper")
    train(table, out="again")
    assert files("study") == files("again")


def test_a_planted_signal_passes_the_gate(train):
    out = train(planted()).out
    results = read("study/results.json")
    precise = [p for p in results["policies"] if p["representation"] in ("fp32", "int8")]
    assert [policy["passes"] for policy in precise] == [True] * 4
    assert (
        results["references"]["oracle"]["pages"]
        <= precise[0]["pages"]
        < results["controls"]["always"]["pages"]
    )
    assert results["feature_auc"]["signal"] == pytest.approx([1, 1, 1])
    assert out.splitlines()[-1].startswith("Use the fp32 head")


def test_a_helper_that_only_hurts_is_never_advised(train):
    assert train(planted(lambda *_: (15, 25))).out.splitlines()[-1].startswith("Never call")


def test_a_call_penalty_stops_useless_calls_on_ties(train):
    ties = planted(lambda helps, _: (90, 30) if helps else (1, 1))
    train(ties, out="plain")
    train(ties, {"call_penalties": [0, 1]})
    passes = [read(f"{out}/results.json")["policies"][0]["passes"] for out in ("plain", "study")]
    assert passes == [False, True]
    assert read("study/heads/fp32-seed1729-fold0.json")["call_penalty"] == 1


@pytest.mark.parametrize("groups", ["abc", "abcd"])
def test_a_test_groups_ranks_never_reach_the_head_that_is_tested_on_it(train, groups):
    def reversed_in_a(helps, group):
        return (90, 30) if helps != (group == "a") else (15, 25)

    train(planted(groups=groups), SELECTIVE, "before")
    train(planted(reversed_in_a, groups), SELECTIVE, "after")
    before, after = files("before/heads"), files("after/heads")
    assert {name for name in before if before[name] == after[name]} == {
        name for name in before if read("before/heads" / name)["test_group"] == "a"
    }
    head = read("before/heads/int8-seed1729-fold0.json")
    assert (head["validation_group"], head["train_groups"]) == (
        "c",
        sorted(set(groups) - {"a", "c"}),
    )


def test_a_miss_is_never_a_hit(train):
    table = planted(lambda helps, _: (6, 1) if helps else (6, 6)).replace(",100,", ",5,")
    assert "set page_size to 1" in train(table).err
    train(table, {"page_size": 1})
    baseline = read("study/results.json")["controls"]["baseline"]
    assert (baseline["recall_at_10"], baseline["emitted"]) == (0, 5 * 600)


@pytest.mark.parametrize(
    ("table", "plan", "message"),
    [
        (planted(groups="ab"), None, "needs 3 groups"),
        (planted(lambda _, group: (90, 90 if group == "b" else 1)), None, "every weight is 0 in b"),
        (planted().replace(",", ";"), None, "with commas"),
        (
            planted().replace("q1,100", "q1,many"),
            None,
            "line 3: candidates: 'many' is not a number",
        ),
        (planted().replace("q1,100", "q1,3"), None, "line 3: baseline_rank"),
        (planted().replace("q3,", "q0,"), None, "repeated"),
        (planted() + "Total,,100,1,1,0,0", None, "line 602: a row needs"),
        (planted(), {"epoch": 3}, "epoch"),
        (planted(), {"learning_rate": 1e300}, "diverged"),
    ],
    ids=range(9),
)
def test_bad_input_gets_a_clear_message_and_writes_nothing(train, table, plan, message):
    result = train(table, plan)
    assert (result.code, Path("study").exists()) == (2, False)
    assert message in result.err


def test_a_table_that_a_spreadsheet_saved_gives_the_same_result(train):
    assert (
        train(
            "\ufeff" + planted().replace("top_gap", "Top_Gap").replace("\n", ",\r\n") + ",,,\r\n",
            out="b",
        ).out
        == train(planted()).out
    )


def test_a_folder_that_holds_anything_is_left_alone(train):
    write("study/.notes", "mine")
    assert (train(planted()).code, list(files("study"))) == (2, [Path(".notes")])


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda: write("study/results.json", {}), "results.json was changed"),
        (Path("study/plan.json").unlink, "plan.json is missing"),
        (lambda: write("study/heads/extra.json", {}), "heads/extra.json is not in the manifest"),
        (lambda: Path("study/manifest.sha256").write_text(""), "is damaged"),
    ],
)
def test_verify_finds_any_change(train, matchrun, tamper, message):
    train(planted(), {"epochs": 1})
    assert matchrun("study", "verify", "study").code == 0
    tamper()
    result = matchrun("study", "verify", "study")
    assert result.code == 1
    assert message in result.out


def test_train_says_whether_the_plan_is_committed(matchrun, repo):
    Path("table.csv").write_text(planted())

    def first_line(out):
        flags = ("--observations", "table.csv", "--plan", repo.path / "plan.json", "--out", out)
        return matchrun("study", "train", *flags).out.splitlines()[0]

    write(repo.path / "plan.json", {"epochs": 1})
    assert "not committed" in first_line("1")
    assert f"committed in {repo.commit('plan')[:7]} and unchanged" in first_line("2")
    write(repo.path / "plan.json", {"epochs": 2})
    assert "changed since" in first_line("3")


def test_quantisation():
    assert list(as_int8(np.array([127, 0.5, -2.5, 1.4])).codes) == [127, 1, -3, 1]
    assert list(as_ternary(np.array([2, -0.75, 0.65, -0.6]), 0.7).values) == [1, -1, 0, 0]


def test_one_step_of_sgd():
    examples = Examples(np.array([[1.0], [2.0]]), np.array([1.0, 0.0]), np.array([2.0, 0.0]))
    plan = Plan(initial_deviation=0, epochs=1)
    assert fit(examples, examples, plan, seed=0).weights == pytest.approx([0.1 * 2 * 0.5 / 2])


@pytest.mark.parametrize(("budget", "threshold"), [(1, 2), (0.5, 4), (0.1, math.inf)])
def test_the_threshold_has_the_fewest_pages_then_calls_and_splits_no_tie(budget, threshold):
    scores, saved = np.array([4, 3, 2, 2, 1, 0]), np.array([1, 0, 5, -1, 0, -2])
    assert best_threshold(scores, saved, budget) == threshold


def test_the_weighted_auc_is_mann_whitneys_on_repeated_rows():
    random = np.random.default_rng(2)
    values, labels, weights = (random.integers(0, n, 50) for n in (6, 2, 4))
    helped, hurt = (np.repeat(values[labels == side], weights[labels == side]) for side in (1, 0))
    expected = stats.mannwhitneyu(helped, hurt).statistic / (len(helped) * len(hurt))
    assert weighted_auc(values, Examples(None, labels, weights)) == pytest.approx(expected)
