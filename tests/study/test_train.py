from pathlib import Path

import pytest

from tests.study.planted import QUICK, planted
from tests.support.builders import read, write

RELEASED = Path(__file__).with_name("released")
SELECTIVE = QUICK | {"call_budget": 0.6, "call_penalties": [0, 0.5]}


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_the_go_observations_give_the_reference_figures(train, shared):
    table = (shared / "study/go-observations.csv").read_text("utf-8")
    out = train(table).out
    results = read("study/results.json")
    baseline, always = results["controls"].values()
    assert (results["questions"], baseline["pages"], always["pages"]) == (2941, 9119, 6210)
    assert [f"{c['recall_at_10']:.2%}" for c in (baseline, always)] == ["74.84%", "81.33%"]
    assert results["heads_that_always_call"] == len(list(Path("study/heads").iterdir())) == 24
    assert [policy["failed_rules"] for policy in results["policies"]] == [["calls"]] * 8
    assert out.count("fails: calls") == 8
    assert out.splitlines()[-1].startswith("Always call the helper")


def test_a_rerun_gives_the_same_bytes(train):
    for out in ("study", "again"):
        assert train(planted(), SELECTIVE, out).code == 0
    assert files("study") == files("again")


def test_a_planted_signal_clears_the_bar(train):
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
    # Each question at the low end of the signal costs the helper a page.
    assert results["feature_skipping"]["signal"] == {
        "safest": "lowest",
        "pages_lost": pytest.approx({"0.1": -60, "0.2": -120}),
    }
    assert ["signal", "lowest", "-60", "-120"] in map(str.split, out.splitlines())


def test_a_head_reads_the_source_features_only_if_the_plan_names_them(train):
    table = planted().replace("signal", "name_safe")
    assert "leave out name_safe" in train(table, QUICK, "default").out
    train(table, QUICK | {"features": ["Name Safe"]})
    assert read("default/heads/fp32-seed1729-fold0.json")["inputs"] == ["top_gap", "constant"]
    assert read("study/head.json")["inputs"] == ["name_safe", "constant"]


def test_a_study_of_the_last_release_verifies_and_trains_to_the_same_heads(matchrun):
    old = RELEASED / "study"
    assert matchrun("study", "verify", old).code == 0
    flags = ("--observations", RELEASED / "observations.csv", "--plan", old / "plan.json")
    assert matchrun("study", "train", *flags, "--out", "new").code == 0
    assert files("new/heads").keys() == files(old / "heads").keys()
    for name in files("new/heads"):
        before, after = read(old / "heads" / name), read("new/heads" / name)
        assert after == {key: pytest.approx(value) for key, value in before.items()}
    before, after = read(old / "results.json"), read("new/results.json")
    assert before.keys() <= after.keys()
    assert (after["controls"], after["references"]) == (before["controls"], before["references"])
    for was, now in zip(before["policies"], after["policies"], strict=True):
        assert was.items() <= now.items()


def test_a_call_penalty_stops_useless_calls_on_ties(train):
    ties = planted(lambda helps, _: (90, 30) if helps else (1, 1))
    train(ties, QUICK, "plain")
    train(ties, QUICK | {"call_penalties": [0, 1]})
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
    train(table, QUICK | {"page_size": 1})
    baseline = read("study/results.json")["controls"]["baseline"]
    assert (baseline["recall_at_10"], baseline["emitted"]) == (0, 5 * 600)


@pytest.mark.parametrize(
    ("table", "plan", "message"),
    [
        (planted(groups="ab"), None, "needs 3 groups"),
        (planted(lambda _, group: (90, 90 if group == "b" else 1)), None, "every weight is 0 in b"),
        (planted().replace("q1,100", "q1,many"), None, "line 3: candidates: 'many' is not"),
        (planted(), {"features": ["name_safe"]}, "name name_safe, but the observations have only"),
        (planted(), {"features": []}, "features"),
        (planted(), {"features": ["signal", "Signal"]}, "named twice"),
        (planted(), {"representation": "best"}, "representation"),
        (planted(), {"epoch": 3}, "epoch"),
        (planted(), QUICK | {"learning_rate": 1e300}, "diverged"),
    ],
    ids=range(9),
)
def test_bad_input_gets_a_clear_message_and_writes_nothing(train, table, plan, message):
    result = train(table, plan)
    assert (result.code, Path("study").exists()) == (2, False)
    assert message in result.err


def test_a_group_is_one_fold_however_it_is_typed(train):
    typed = table = planted(groups=["été", "b", "c"])
    for spelling in ("Été", "e\u0301te\u0301", " ÉTÉ "):
        typed = typed.replace("été", spelling, 5)
    assert train(typed, QUICK, "typed").out == train(table, QUICK).out
    assert files("typed/heads") == files("study/heads")


def test_an_encoding_can_be_named(train, matchrun):
    table = planted(groups="가나다")
    Path("korean.csv").write_text(table, "cp949")
    command = ("study", "train", "--observations", "korean.csv", "--out", "korean")
    assert "--encoding cp949" in matchrun(*command).err
    expected = train(table, QUICK).out
    assert matchrun(*command, "--encoding", "cp949", "--plan", "plan.json").out == expected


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
