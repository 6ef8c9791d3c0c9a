"""A worse ranking is red even where every case still passes."""

import pytest

from tests.support.builders import sha


async def test_a_reversed_ranking_is_red_though_every_case_passes(team):
    team.has("a", "a:90 x:80")
    team.has("b", "b:90")
    code, gate = await team.judges(a="x:80 a:90")
    assert (code, gate["regressed"], gate["slipped"]) == (1, [], ["a"])
    assert gate["dropped"] == ["mean_reciprocal_rank", "ndcg_at_k"]
    assert gate["drops"]["mean_reciprocal_rank"] == {
        "old": 1,
        "new": 0.75,
        "max_drop": 0.05,
        "cases": ["a"],
    }


@pytest.mark.parametrize(("cases", "code"), [(9, 1), (10, 0)])
async def test_a_drop_of_exactly_five_percent_is_allowed(team, cases, code):
    team.has_many(cases, "{}:90 x:80")
    found, gate = await team.judges(c0="x:91 c0:90")
    assert (found, gate["slipped"]) == (code, ["c0"])


async def test_the_share_is_of_the_accepted_value(team):
    team.has_many(6, "x:95 {}:90 y:80")
    code, gate = await team.judges(c0="x:95 y:92 c0:90")
    assert (code, gate["dropped"]) == (1, ["mean_reciprocal_rank"])  # 0.028 of 0.5


@pytest.mark.parametrize(("listed", "due"), [("a x:40", 2), ("a a", 1), ("a :90", 1)])
async def test_more_junk_is_a_drop_in_precision(team, listed, due):
    team.has("a", "a")
    team.has("b", "b")
    code, gate = await team.judges(a=listed)
    assert (code, gate["dropped"]) == (due, ["precision_at_k"])


async def test_losing_a_second_expected_commit_is_a_drop_in_ndcg(team):
    team.has("a", "a b:80", expected_commit_hashes=[sha("a"), sha("b")])
    assert (await team.judges(a="a"))[1]["dropped"] == ["ndcg_at_k"]


async def test_a_gain_does_not_pay_for_a_loss(team):
    team.has("a", "a:90 x:80 y:75")
    team.has("b", "")
    team.has("c", "c")
    await team.accept()
    team.lists |= {"a": "a:95", "b": "b", "c": ""}
    report = await team.run()
    gated = await team.gate()
    assert (report.verdict, gated.exit_code) == ("regressed", 1)
    trade = "in trade, Precision@5 went from 0.500 to 1.000; b now passes"
    assert trade in gated.to_json()["gate"]["reasons"]


async def test_the_cases_behind_a_drop_come_worst_first(team):
    for name in "abc":
        team.has(name, f"{name}:90 x:80 y:75")
    team.has("better", "x:80 better:75")
    _, gate = await team.judges(a="x:92 a:90 y:75", c="x:92 y:91 c:90", better="better:85 x:80")
    assert gate["drops"]["mean_reciprocal_rank"]["cases"] == ["c", "a"]


async def test_max_drop_changes_one_metric_or_guards_a_further_one(team):
    team.has("a", "a:90 x:80", distractor_commit_hashes=sha("bad"))
    await team.accept()
    team.lists["a"] = "x:91 a:90"
    lenient = {"mean_reciprocal_rank": 0.5, "ndcg_at_k": 0.4}
    assert (await team.gate(max_drop=lenient)).exit_code == 0
    tighter = await team.gate(max_drop=lenient | {"ndcg_at_k": 0.3})
    assert tighter.to_json()["gate"]["dropped"] == ["ndcg_at_k"]
    team.lists["a"] = "a:90 bad:80"
    assert (await team.gate()).exit_code == 0
    assert "Distractor hits rose, from 0 to 1" in str(
        await team.gate(max_drop={"distractor_hit_count": 0})
    )


async def test_a_pass_that_has_slipped_to_the_last_place_is_at_risk(team):
    team.has("a", "a x:80")
    team.has("always last", "x always:80", expected_commit_hashes=sha("always"))
    await team.accept(top_k=2)
    team.lists["a"] = "x:95 a"
    await team.run(top_k=2)
    report = await team.run(top_k=2)
    assert report.to_json()["at_risk"] == ["a"]


@pytest.mark.parametrize(
    ("listed", "verdict"),
    [
        ("a:90 x:80", "improved"),
        ("x:85 a:80", "no regression"),
        ("x:85 y:84 a:80", "undecided"),
        ("x:85 a:60", "regressed"),
    ],
)
async def test_an_ungated_headline_follows_the_same_rules(team, listed, verdict):
    team.has("a", "x:85 a:80", wrong_commit_hashes=sha("y"))
    assert (await team.run()).verdict == "scored"
    team.lists["a"] = listed
    report = await team.run()
    assert (report.verdict, report.exit_code) == (verdict, 0)


async def test_an_ungated_rerun_still_says_that_the_baseline_is_not_met(team):
    team.has("a", "a:90 x:80")
    await team.accept()
    team.lists["a"] = "x:91 a:90"
    await team.run()
    again = await team.run()
    assert (again.verdict, "MRR dropped by 50.0%" in str(again)) == ("regressed", True)


async def test_a_case_has_slipped_whichever_metric_it_lowers(team):
    team.has_many(2, "{}:90 x:80")
    _, gate = await team.judges(c0="c0:90 x:80 y:60", c1="x:91 c1:90")
    assert gate["slipped"] == ["c0", "c1"]


async def test_commits_that_a_rebase_renamed_do_not_pay_for_a_drop(team):
    team.has_many(4, "{}:90 x:80")
    await team.accept()
    team.has("c0", "rebased:90 x:80", expected_commit_hashes=sha("rebased"))
    assert (await team.gate()).exit_code == 2
    team.lists["c1"] = "x:91 c1:90"
    assert (await team.gate()).exit_code == 1
