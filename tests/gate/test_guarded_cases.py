"""Which cases the gate holds a run to, through renames, new labels and quarantine."""

import pytest

from matchrun import MatchrunError, accept, diff
from tests.support.builders import sha
from tests.support.team import kinds


@pytest.mark.parametrize("selection", [{}, {"tags": ["x"]}, {"case_ids": ["renamed"]}])
async def test_a_renamed_case_is_followed(team, selection):
    team.has("a", "a", application_id=7)
    team.has("b", "b", tags="x")
    await team.accept()
    del team.cases["a"]
    same = {"application_title": "a", "application_id": 7, "expected_commit_hashes": sha("a")}
    team.has("renamed", "a", tags="x", **same)
    assert (await team.gate(**selection)).exit_code == 0
    team.lists["a"] = ""
    gate = (await team.gate(**selection)).to_json()["gate"]
    assert (gate["passed"], gate["regressed"], gate["renamed"]) == (
        False,
        ["renamed"],
        {"renamed": "a"},
    )


async def test_a_new_case_under_an_old_id_does_not_hide_the_renamed_one(team):
    team.has_many(2)
    await team.accept()
    team.has("moved", "", application_title="c0", expected_commit_hashes=sha("c0"))
    team.has("c0", "z", application_title="new", expected_commit_hashes=sha("z"))
    gate = (await team.gate()).to_json()["gate"]
    assert (gate["regressed"], gate["unguarded"]) == (["moved"], ["c0"])


async def test_namesakes_are_followed_by_their_application_ids(team):
    team.has_many(1)
    team.has("one", "one", application_title="t", application_id=1)
    await team.accept()
    del team.cases["one"]
    team.has("two", "one", application_title="t", application_id=2)
    assert (await team.gate()).exit_code == 2


@pytest.mark.parametrize("listed", ["c0", "", "corrected"])
async def test_a_pass_that_fails_by_todays_labels_waits_to_be_accepted_again(team, listed):
    team.has_many(2)
    await team.accept()
    team.has("c0", listed, expected_commit_hashes=sha("corrected"), wrong_commit_hashes=sha("c0"))
    report = await team.gate()
    gate = report.to_json()["gate"]
    assert (report.verdict, report.exit_code, gate["relabelled"]) == ("undecided", 2, ["c0"])
    assert kinds(gate) == {"outdated": ["c0"]}
    assert "matchrun accept --target t --case c0 " in gate["findings"][0]["next_step"]
    accept(case_ids=["c0"], yes=True)
    assert (await team.gate()).exit_code == 0


async def test_labels_that_a_rebase_moved_do_not_make_a_worse_matcher_look_fixed(team):
    team.has_many(10)
    await team.accept()
    for name in team.cases:
        team.has(name, f"p q r s new-{name}", expected_commit_hashes=sha(f"new-{name}"))
    report = await team.gate()
    assert (report.exit_code, report.to_json()["diff"]["fixed"]) == (2, [])
    with pytest.raises(MatchrunError, match="nothing was changed"):
        accept()


@pytest.mark.parametrize(
    ("expected", "listed", "code"),
    [
        ("rebased second", "second", 2),
        ("rebased second", "", 1),
        ("second", "second", 0),
        ("third second", "first second third", 0),
    ],
)
async def test_a_rebase_of_one_of_two_commits_does_not_hide_its_loss(team, expected, listed, code):
    team.has("a", "first second", expected_commit_hashes=[sha("first"), sha("second")])
    await team.accept()
    team.has("a", listed, expected_commit_hashes=[sha(name) for name in expected.split()])
    assert (await team.gate()).exit_code == code


async def test_a_case_that_passes_only_by_todays_labels_is_guarded(team):
    team.has_many(1)
    team.has("a", "x")
    await team.accept()
    team.has("a", "", expected_commit_hashes=sha("x"))
    assert (await team.gate()).to_json()["gate"]["regressed"] == ["a"]
    assert list(accept(yes=True).forgiven) == ["a"]


async def test_a_failure_that_was_accepted_stays_accepted_under_new_labels(team):
    team.has_many(1)
    team.has("a", "")
    await team.accept()
    team.has("a", "", expected_commit_hashes=sha("other"))
    assert (await team.gate()).exit_code == 0


async def test_a_red_no_match_case_that_is_relabelled_is_told(team):
    team.has_many(1)
    team.has("n", "", should_match=False)
    await team.accept()
    team.has("n", "n")
    report = await team.gate()
    assert (report.exit_code, "Labels changed" in str(report)) == (2, True)


@pytest.mark.parametrize(
    ("change", "keywords"),
    [
        ({}, {"tags": ["smoke"]}),
        ({}, {"case_ids": ["failing"]}),
        ({"a": {"tags": "quarantine"}}, {}),
        ({"a": {"draft": True}, "failing": {}}, {"case_ids": ["a", "failing"]}),
    ],
)
async def test_a_run_without_a_guarded_case_cannot_pass(team, change, keywords):
    team.has("a", "a")
    team.has("failing", "", tags="smoke")
    await team.accept()
    for name, keys in change.items():
        team.has(name, team.lists[name], **keys)
    report = await team.gate(**keywords)
    assert (report.exit_code, "no guarded case was asked" in str(report)) == (2, True)


@pytest.mark.parametrize(("gone", "code"), [("a", 2), ("failing", 0), ("q", 0)])
async def test_only_a_guarded_case_may_not_go_missing(team, gone, code):
    team.has_many(1)
    team.has("a", "a")
    team.has("failing", "")
    team.has("q", "q", tags="quarantine")
    await team.accept()
    team.has(gone, "", draft=True)
    assert (await team.gate()).exit_code == code
    del team.cases[gone]
    assert (await team.gate()).exit_code == code
    assert (await team.gate(case_ids=["c0"])).exit_code == 0


async def test_quarantined_regressions_are_named_in_the_headline_and_change_no_exit_code(team):
    team.has_many(1)
    for name in "pqr":
        team.has(name, name, tags="quarantine")
    code, gate = await team.judges(p="", q="x", r="")
    assert (code, gate["regressed"], gate["quarantined"]) == (0, [], ["p", "q", "r"])
    report = str(diff())
    assert report.startswith("NO REGRESSION OUTSIDE QUARANTINE")
    assert "3 cases regressed in quarantine" in report


async def test_other_gates_hold_beside_the_regression_gate(team):
    team.has("a", "a x")
    team.has("failing", "")
    await team.accept()
    for keywords, code in [
        ({"min": {"recall_at_k": 0.5}, "max": {"false_positive_count": 1}}, 0),
        ({"min": {"recall_at_k": 0.51}}, 1),
        ({"max": {"false_positive_count": 0}}, 1),
        ({"fail_on_failure": True}, 1),
        ({"min": {"no_match_accuracy": 0}}, 2),
    ]:
        assert (await team.gate(**keywords)).exit_code == code, keywords


async def test_a_gate_with_nothing_outside_quarantine_is_not_a_pass(team):
    team.has("q", "", tags="quarantine")
    assert (await team.run(fail_on_failure=True)).exit_code == 2
    await team.run()
    assert diff(fail_on_regression=True).exit_code == 2


async def test_no_match_cases_alone_do_not_pass_an_emptied_index(team):
    team.has("a", "a")
    team.has("none", "", should_match=False)
    await team.accept()
    team.has("a", "", tags="quarantine")
    assert kinds((await team.gate()).to_json()["gate"]) == {"nothing_guarded": []}
    assert diff(fail_on_regression=True).exit_code == 2
    assert (await team.run(fail_on_failure=True)).exit_code == 2
    assert (await team.gate(case_ids=["none"])).exit_code == 0


async def test_a_gate_that_cannot_judge_still_shows_what_it_saw(team):
    team.has_many(3)
    team.has("failing", "")
    await team.accept()
    team.lists |= {"c1": "", "failing": "failing"}
    assert (await team.gate(case_ids=["failing"])).to_json()["gate"]["unguarded"] == ["failing"]
    del team.cases["c0"]
    report = await team.gate()
    assert (report.exit_code, report.to_json()["gate"]["regressed"]) == (2, ["c1"])


async def test_a_bound_that_cannot_be_applied_is_named(team):
    team.has_many(1)
    assert "no_match_accuracy has a divisor of 0" in str(
        await team.run(min={"no_match_accuracy": 0})
    )
