import pytest

from matchrun import Case, MatchrunError, Recommendation, diff
from matchrun.answers import Answer
from matchrun.scoring.changes import moved_parts
from matchrun.scoring.diff import diff_of
from tests.support.builders import case, run_of, scoring, sha
from tests.support.team import parse


def test_only_the_parts_that_both_sides_have_and_that_differ_have_moved():
    old = Recommendation("", breakdown=(("semantic", 40), ("keyword", 30), ("total", 70)))
    new = Recommendation(
        "", breakdown=(("semantic", 40), ("keyword", 20), ("extra", 1), ("total", 61))
    )
    assert moved_parts(old, new) == [("keyword", 30, 20)]


async def test_a_diff_tells_where_each_commit_stood_and_what_was_tested(team):
    team.has("a", "x y a:80", distractor_commit_hashes=sha("y"))
    await team.run(meta={"same": 1, "version": 1, "gone": 1})
    team.lists["a"] = "x a:75 y:60"
    report = await team.run(meta={"same": 1, "version": 2})
    found = report.to_json()
    assert (
        found["diff"]["cases"][0]["why"][0]
        == f"expected {sha('a')[:7]} was rank 3 at 80, now rank 2 at 75"
    )
    assert found["diff"]["meta"] == {
        "version": {"old": "1", "new": "2"},
        "gone": {"old": "1", "new": None},
    }
    assert found["diff"]["significance"]["passed"] == {
        "lost": 0,
        "gained": 0,
        "p_value": 1,
        "meetings": 0,
    }
    assert list(found["intervals"]) == [
        "recall_at_k",
        "precision_at_k",
        "no_match_accuracy",
        "judged_at_k",
    ]
    assert found["cases"][0]["distractor_hit_hashes"] == [sha("y")]
    assert report.outcomes[0].hit.commit_hash == sha("a")


async def test_one_fixed_case_among_many_is_an_improvement(team):
    team.has_many(30)
    team.has("a", "")
    await team.run()
    team.lists["a"] = "a"
    assert (await team.run()).verdict == "improved"


@pytest.mark.parametrize(("name", "keys"), [("other", {}), ("a", {"tags": "quarantine"})])
async def test_a_gated_diff_needs_a_case_in_common_outside_quarantine(team, name, keys):
    team.has("a", "a")
    await team.run()
    team.cases.clear()
    team.has("new", "new")
    team.has(name, name, **keys)
    await team.run()
    assert "no answered case in common" in str(diff(fail_on_regression=True))


def kinds(old, new):
    """Each side is a case's keys, its list and its K."""
    sides = [
        run_of([Case(**keys)], {keys["case_id"]: [Answer(tuple(listed))]}, k)
        for keys, listed, k in (old, new)
    ]
    return [(c.kind, c.edited) for c in diff_of(*sides, scoring()).changes]


A, FOUND = case("a"), parse("a")


@pytest.mark.parametrize(
    ("old", "new", "kind", "edited"),
    [
        ((A, FOUND, 5), (A, [Recommendation(sha("a")[:7], 90, "reworded")], 5), "same", False),
        ((A, FOUND, 5), (A, parse("a:89"), 5), "changed", False),
        ((A, FOUND, 5), (A | {"application_id": 2}, FOUND, 5), "same", False),
        ((A, FOUND, 5), (A | {"case_id": "renamed"}, FOUND, 5), "same", False),
        ((A, FOUND, 5), (A | {"application_reasons": "why"}, FOUND, 5), "edited", True),
        ((A, parse("x a"), 5), (A, parse("x"), 1), "same", False),
        ((case("a", should_match=False, draft=True), [], 5), (A, parse("x"), 5), "changed", False),
    ],
)
def test_what_became_of_a_case(old, new, kind, edited):
    assert kinds(old, new) == [(kind, edited)]


async def test_a_gated_diff_does_not_pass_on_what_a_filter_or_an_empty_index_left(team):
    def verdict(*sides, **keywords):
        return diff(*sides, fail_on_regression=True, **keywords).verdict

    team.has_many(2)
    await team.run(label="few", case_ids=["c0"])
    team.has("q", "q", tags="quarantine")
    team.lists["c1"] = ""
    await team.run(label="all")
    assert "the old side's filter left out 1 case" in str(
        diff("few", "all", fail_on_regression=True)
    )
    assert "The old side was filtered, so 1 case could not" in str(diff("few", "all"))
    assert verdict("few", "all", case_ids=["c0"]) == "pass"
    assert verdict("few", "all", case_ids=["c0"], max={"recall_at_k": 0}) == "fail"
    with pytest.raises(MatchrunError, match="is filtered"):
        verdict("all", "few")
    assert verdict("all", "all", case_ids=["c1", "q"]) == "gate not applied"
    team.lists |= {"c0": "", "c1": "c1"}
    await team.run(label="broken")
    assert (verdict("few", "broken"), verdict("all", "broken", case_ids=["c1"])) == ("fail", "pass")
