"""Ties and newcomers, on lists made up to sit just on either side of each rule."""

import pytest

from matchrun import accept, diff
from matchrun.plumbing.errors import InputError
from tests.support.builders import sha


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("a:80 x:80 y:70", "x:80 a:80 y:70", 0),
        ("y:85 a:80 x:80 z:80", "y:85 z:80 x:80 a:80", 0),
        ("a:80 x:80 y:70", "x:77 a:77 y:70", 0),
        ("a:81 x:80 y:70", "x:80 a:80 y:70", 1),
        ("a:80 x:80 y:70", "x:81 a:80 y:70", 1),
        ("a:80 x:80 y:70", "x:80 y:70 a:80", 1),
        ("a:80 x:80", "x:80 a:80", 1),
        ("a: x:", "x: a:", 1),
        ("a:80 x:80 y:", "x:80 a:80 y:", 1),
        ("y:90 a: x: z:70", "y:90 x: a: z:70", 1),
        ("a:80 x:80 y:70", "x: a: y:70", 1),
        ("a p:85 q:85 r:80 ok:80", "a p:85 q:85 r:80 s:80", 0),
        ("a p:85 q:85 r:80 ok:80", "a p:85 q:85 r:80 s:79", 1),
        ("a p:85 q:85 ok:85 r:80", "a p:85 q:85 s:80 r:80", 1),
        ("a p:85 ok:85 r:80 q:80", "a p:85 s:85 r:80 q:80", 1),
        ("a p:85 q:85 ok:80 r:80", "a p:85 q:85 ok:80 s:80", 0),
        ("a p:85 q:85 r:80 ok:", "a p:85 q:85 r:80 s:", 1),
        ("a r:80 ok:80", "a r:80 s:80", 1),
    ],
)
async def test_only_commits_that_tie_on_both_sides_may_swap(team, old, new, code):
    team.has("a", old, accepted_commit_hashes=sha("ok"), wrong_commit_hashes=sha("s"))
    assert (await team.judges(a=new))[0] == code


async def test_a_tie_does_not_excuse_a_case_that_fails(team):
    team.has("a", "p q r s:80 a:80", wrong_commit_hashes=sha("t"))
    code, gate = await team.judges(a="p q r s:80 t:80")
    assert (code, gate["regressed"], "mean_reciprocal_rank" in gate["dropped"]) == (1, ["a"], True)


@pytest.mark.parametrize(
    ("lists", "code", "newcomers"),
    [
        ({"a": "a new:70"}, 0, 1),
        ({"a": "a:91 new:80", "b": "b:89 old:81"}, 0, 1),
        ({"a": "a new:80", "b": "b:92 old:80"}, 1, 0),
        ({"a": "a:88 new:80"}, 1, 0),
        ({"a": "a: new:80"}, 1, 0),
        ({"a": "a new:69"}, 1, 0),
        ({"a": "a old:80"}, 1, 0),
        ({"a": "a judged:80"}, 1, 0),
        ({"a": "a new:80 new:80"}, 1, 1),
        ({"a": "new:95 a"}, 2, 1),
    ],
)
async def test_a_newcomer_is_left_out_of_precision_while_the_rest_holds_still(
    team, lists, code, newcomers
):
    team.has("a", "a", wrong_commit_hashes=sha("judged"))
    team.has("b", "b old:80")
    found, gate = await team.judges(**lists)
    assert (found, gate["newcomers"]) == (code, newcomers)


async def test_on_a_scale_of_one_a_point_is_a_hundredth(team):
    team.has("a", "a:0.9")
    team.has("b", "b:0.9")
    await team.accept(confidence_threshold=0.7)
    team.lists["a"] = "a:0.91 new:0.8"
    assert (await team.gate(confidence_threshold=0.7)).exit_code == 0
    team.lists["a"] = "a:0.92 new:0.8"
    assert (await team.gate(confidence_threshold=0.7)).exit_code == 1


async def test_an_edited_or_quarantined_case_says_nothing_of_the_others_confidences(team):
    team.has_many(3)
    team.has("q", "q", tags="quarantine")
    await team.accept()
    team.has("c1", "c1:75", application_reasons="reworded")
    team.lists |= {"q": "q:75 other:72", "c0": "c0 new:80"}
    report = await team.gate()
    assert (report.exit_code, report.to_json()["gate"]["newcomers"]) == (0, 1)
    team.lists |= {"c1": "c1:75 junk:72", "c0": "c0"}
    assert (await team.gate()).to_json()["gate"]["dropped"] == ["precision_at_k"]


async def test_newcomers_in_over_a_third_leave_the_gate_unable_to_judge(team):
    team.has_many(2)
    assert (await team.judges(c0="c0 n:80"))[0] == 0
    team.lists["c1"] = "c1 m:80"
    crowded = await team.gate()
    assert (crowded.exit_code, "matchrun cases review" in str(crowded)) == (2, True)
    assert crowded.to_json()["gate"]["newcomers"] == 2
    assert diff("t", "t").verdict == "no regression"
    assert (
        await team.run(against=sorted(crowded.run.path.parent.glob("*.jsonl"))[0])
    ).verdict == "scored"
    with pytest.raises(InputError, match="needs a confirmation"):
        accept()
    team.lists["c1"] = "m:80"
    assert (await team.gate()).exit_code == 1


async def test_a_newcomer_fails_a_no_match_case(team):
    team.has_many(3)
    team.has("none", "", should_match=False)
    team.has("other", "old:60", should_match=False)
    _, gate = await team.judges(none="new:70 weak:60", other="new:70 c1:70", c0="fresh")
    assert gate["regressed"] == ["c0", "none", "other"]
    assert any(reason.startswith("only newcomers fail none, so") for reason in gate["reasons"])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("p q r s:85 a:80", "n:95 p q r s:85", 2),
        ("p q r s:85 a:80", "p q r s:85 n:80", 2),
        ("a:80 p:75", "n:95 a:80 p:75 weak:60", 2),
        ("p q:85 r: s: a:", "p q:85 r: s: n:", 2),
        ("p q r s:85 a:80", "p q r s:85 n:79", 1),
        ("p q r s a", "p q r s n", 1),
        ("p: q: r: s: a:", "p: q: r: s: n:", 1),
        ("p a:80", "p n:85", 1),
        ("a p:80", "n:95 p:80 a", 1),
        ("a", "n:95 c0:92 a", 1),
        ("a", "n:95 n:95 a", 1),
        ("a", "n:95 a:88", 1),
        ("a", "weak:60 a", 1),
    ],
)
async def test_a_loss_that_a_grown_index_alone_explains_is_neither_red_nor_green(
    team, old, new, code
):
    team.has_many(2)
    team.has("a", old)
    assert (await team.judges(a=new))[0] == code


async def test_a_newcomer_in_a_no_match_case_waits_for_its_label(team):
    team.has_many(3)
    team.has("none", "", should_match=False)
    await team.accept()
    team.lists["none"] = "new:72"
    waiting = await team.gate()
    assert (waiting.verdict, waiting.exit_code) == ("gate not applied", 2)
    for due in ("could have made none worse", "matchrun cases review", "matchrun accept"):
        assert any(due in reason for reason in waiting.to_json()["gate"]["reasons"]), due
    assert (await team.gate(fail_on_failure=True)).exit_code == 1
    assert (await team.gate(min={"no_match_accuracy": 1})).exit_code == 1

    team.has("none", "new:72", should_match=False, wrong_commit_hashes=sha("new"))
    labelled = await team.gate()
    assert labelled.exit_code == 2
    assert ("matchrun accept" in str(labelled), "cases review" in str(labelled)) == (True, False)
    team.has("none", "new:72", expected_commit_hashes=sha("new"))
    assert (await team.gate()).exit_code == 0


@pytest.mark.parametrize(
    ("role", "listed"),
    [("wrong", "a new:80"), ("distractor", "a new:80"), ("accepted", "new:95 a")],
)
async def test_labelling_a_newcomer_does_not_fail_an_unchanged_matcher(team, role, listed):
    label = {f"{role}_commit_hashes": sha("new")}
    team.has_many(3)
    team.has("a", "a")
    await team.accept()
    team.has("a", listed, **label)
    assert (await team.gate()).exit_code == 2
    team.lists["c0"] = "c0:80"
    assert (await team.gate()).exit_code == 1

    # A commit that the baseline has a label for is older than the baseline.
    team.has("a", "a", **label)
    assert (await team.judges(a=listed))[0] == 1


@pytest.mark.parametrize("other", ["", "x:80 c0", "c0:95 x:80"], ids=["lost", "lower", "rescored"])
async def test_a_grown_index_hides_no_other_loss(team, other):
    team.has_many(3, "{} x:80")
    team.has("none", "", should_match=False)
    assert (await team.judges(none="new:72", c0=other))[0] == 1


async def test_a_drop_that_no_single_case_is_behind_is_red(team):
    team.has("a", "ok", accepted_commit_hashes=sha("ok"))
    team.has("none", "", should_match=False)
    before = await team.run()
    team.lists["a"] = ""
    after = await team.run()
    report = diff(before.run.path, after.run.path, fail_on_regression=True)
    assert (report.exit_code, report.to_json()["dropped"]) == (1, ["precision_at_k"])


async def test_a_newcomer_that_one_case_takes_in_is_still_new_to_the_others(team):
    team.has_many(6)
    team.has("none", "", should_match=False)
    team.has("last", "", should_match=False)
    await team.accept()
    team.lists |= {"none": "new:72", "last": "new:72", "c0": "c0 new:72"}
    for name, left in (("none", 2), ("last", 1)):
        assert (await team.gate()).exit_code == 2
        accept(case_ids=[name], yes=True)
        team.lists[name] = "new:73"
        assert (await team.gate()).to_json()["gate"]["newcomers"] == left
    assert (await team.gate()).exit_code == 0
    team.lists["c1"] = "c1 c2:72"
    assert (await team.gate()).exit_code == 1

    await team.accept()
    team.lists["c3"] = "c3 new:72"
    assert (await team.gate()).exit_code == 1
