import shlex
import shutil
from pathlib import Path

import pytest

from matchrun import MatchrunError, accept
from tests.support.builders import case, commit, read, sha
from tests.support.service import error
from tests.support.shared import ROOT
from tests.support.staging import passing_in
from tests.support.team import kinds

BASELINE = Path("results/t/baseline.json")


async def test_the_file_is_sorted_and_has_a_line_for_each_commit(team):
    team.has("한글", "한글:80 x:", accepted_commit_hashes=[sha(2), sha(1)], application_id=3)
    team.has("a", "", should_match=False, tags="quarantine")
    await team.run(meta={"version": 2})
    accept(reason="the first")
    text, document = BASELINE.read_text("utf-8"), read(BASELINE)
    assert (list(document["cases"]), '"한글": {' in text) == (["a", "한글"], True)
    assert list(document["cases"]["한글"]) == [
        "passed",
        "title",
        "application_id",
        "question",
        "labels",
        "commits",
        "form",
    ]
    assert (
        f'\n        ["{sha("한글")}", 80, ""],\n        ["{sha("x")}", null, ""]\n      ],\n'
        in text
    )
    assert f'\n        "accepted": ["{sha(1)}", "{sha(2)}"]\n' in text
    assert (document["meta"], document["reasons"][0]["reason"]) == ({"version": "2"}, "the first")
    assert (document["options"]["top_k"], document["cases"]["a"]["quarantined"]) == (5, True)
    await team.accept(meta={"version": 2})
    assert BASELINE.read_text("utf-8") == text


async def test_every_worse_case_is_listed_and_needs_a_yes(team):
    team.has_many(40, "{}:90 x:80")
    await team.accept()
    before = BASELINE.read_bytes()
    for worse, named in [({"c1": "x:91 c1:90"}, "c1"), ({"c2": ""}, "c2, c1")]:
        team.lists |= worse
        await team.run()
        with pytest.raises(MatchrunError, match=f"these cases are worse: {named};"):
            accept()
        with pytest.raises(MatchrunError, match="nothing was changed"):
            accept(confirm=lambda plan: False)
    assert BASELINE.read_bytes() == before
    done = accept(confirm=lambda plan: True)
    assert (list(done.forgiven), done.forgiven["c2"].top, done.path) == (["c2"], (), BASELINE)


async def test_a_better_run_needs_no_yes(team):
    team.has("a", "x a")
    team.has("b", "")
    team.has("q", "q", tags="quarantine")
    assert (await team.accept()).baseline.guarded_count == 1
    team.lists |= {"a": "a", "b": "b"}
    team.has("q", "q")
    await team.run()
    done = accept()
    assert (done.newly_guarded, done.baseline.guarded_count) == (2, 3)


async def test_a_run_in_which_no_match_case_passes_is_never_taken(team):
    team.has("a", "a")
    team.has("none", "", should_match=False)
    team.has("q", "q", tags="quarantine")
    await team.accept()
    before, team.lists["a"] = BASELINE.read_bytes(), ""
    red = str(await team.gate())
    assert ("matchrun explain" in red, "matchrun accept" in red) == (True, False)
    for keywords in ({}, {"case_ids": ["a"]}):
        with pytest.raises(
            MatchrunError, match=r"no match case passes .*; check the repository id"
        ):
            accept(yes=True, **keywords)
    await team.run(case_ids=["none"])
    with pytest.raises(MatchrunError, match=r"; accept from an unfiltered run$"):
        accept(yes=True)
    team.lists["a"] = "a:0.9"
    await team.run(case_ids=["a"])
    with pytest.raises(MatchrunError, match="on a scale of 0 to 1"):
        accept(yes=True)
    assert BASELINE.read_bytes() == before


async def test_one_case_is_taken_and_nothing_else_moves(team):
    team.has_many(4, "{}:90 x:80")
    await team.accept(meta={"v": 1})
    before = read(BASELINE)
    team.lists |= {"c0": "", "c1": "x:91 c1:90", "c2": "c2:95 x:80"}
    team.has("new", "new")
    await team.run(meta={"v": 2})
    assert accept(case_ids=["c2"]).slipped == []
    accept(case_ids=["c0"], yes=True, reason="c0 is mislabelled")
    after = read(BASELINE)
    assert [n for n in after["cases"] if after["cases"][n] != before["cases"].get(n)] == [
        "c0",
        "c2",
    ]
    assert after["meta"] == {"v": "1"}
    assert (await team.gate()).to_json()["gate"]["drops"]["mean_reciprocal_rank"]["cases"] == ["c1"]
    accept(case_ids=["c1", "new"], yes=True, reason="a trade")
    assert (await team.gate()).exit_code == 0
    entries = read(BASELINE)["cases"]
    assert {
        n: [r["reason"] for r in e["reasons"]] for n, e in entries.items() if "reasons" in e
    } == {
        "c0": ["c0 is mislabelled"],
        "c1": ["a trade"],
        "new": ["a trade"],
    }
    for idle in ("c3", "typo"):
        with pytest.raises(MatchrunError, match=f"nothing to accept for {idle}"):
            accept(case_ids=[idle], yes=True)


async def test_a_rename_moves_the_entry_and_a_deletion_needs_a_yes(team):
    team.has_many(3)
    await team.accept()
    del team.cases["c0"], team.cases["c1"]
    team.has("renamed", "c0", application_title="c0", expected_commit_hashes=sha("c0"))
    await team.run(case_ids=["renamed"])
    assert (accept().newly_guarded, passing_in(BASELINE)) == (0, ["c1", "c2", "renamed"])
    await team.run()
    assert accept(case_ids=["c1"], yes=True).forgiven == {"c1": None}
    assert passing_in(BASELINE) == ["c2", "renamed"]


async def test_a_case_without_an_answer_keeps_its_accepted_one(team):
    team.has_many(2)
    await team.accept()
    del team.lists["c0"]
    await team.run()
    assert (accept().unanswered, passing_in(BASELINE)) == (["c0"], ["c0", "c1"])
    await team.run(top_k=3)
    with pytest.raises(MatchrunError, match=r"other options than the baseline \(top_k\)"):
        accept(yes=True)


async def test_a_first_baseline_is_whole_unless_a_person_says_otherwise(team):
    team.has_many(2)
    team.has("q", "", tags="quarantine")
    del team.lists["q"], team.lists["c0"]
    await team.run()
    with pytest.raises(MatchrunError, match="no baseline yet"):
        accept(case_ids=["c1"], yes=True)
    with pytest.raises(MatchrunError, match="needs a confirmation"):
        accept()
    team.lists["c0"] = "c0"
    await team.run()
    assert accept().baseline.guarded_count == 2


async def test_new_options_list_the_cases_that_they_lose(team):
    team.has("a", "x a")
    team.has("b", "b")
    await team.accept()
    await team.run(top_k=1)
    with pytest.raises(MatchrunError, match="accepted whole"):
        accept(case_ids=["a"], yes=True)
    assert list(accept(yes=True).forgiven) == ["a"]


@pytest.mark.parametrize("damage", ["", "{}"])
def test_a_damaged_list_of_accepted_runs_changes_nothing(staging, matchrun, damage):
    staging.start_baseline()
    staging.spoil("a")
    staging.run()
    (staging.folder / "accepted.json").write_text(damage)
    result = matchrun("accept", "--yes")
    assert (result.code, staging.listed) == (2, ["a", "b", "c"])
    assert "accepted.json" in result.err


def test_a_baseline_of_format_1_guards_its_passes_until_accept_guards_more(staging, matchrun):
    staging.use_cases(case("a"), case("none", should_match=False), case("b"))
    staging.folder.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/format-1/baseline.json", staging.folder)
    stored = (staging.folder / "baseline.json").read_bytes()
    result = staging.gate()
    assert (result.code, "To guard their rankings too" in result.out) == (0, True)
    assert "0 regressed and 0 fixed" in result.out
    assert "Unanswered" not in result.out
    assert staging.gate("--case", "b").code == 2
    staging.service.fault = lambda call, _: "'a'" in str(call.applications) and error(400)
    assert staging.gate("--json").json["gate"]["regressed"] == []
    staging.service.fault = None
    staging.spoil("a")
    assert staging.gate("--json").json["gate"]["regressed"] == ["a"]
    assert "forgives a" in matchrun.process("accept").out
    staging.use_cases(case("none", should_match=False), case("b"))
    assert kinds(staging.gate("--json").json["gate"]) == {"missing_cases": ["a"]}
    assert (staging.folder / "baseline.json").read_bytes() == stored

    staging.use_cases(case("a"), case("none", should_match=False), case("b"))
    staging.mend("a")
    staging.run("--case", "a")
    assert (matchrun("accept").code, staging.listed) == (0, ["a", "none"])
    staging.service.commits["a"] = [commit("a"), commit("x", 10)]
    assert staging.gate("--json").json["gate"]["dropped"] == ["precision_at_k"]


def test_each_next_step_can_be_pasted(staging, matchrun):
    def paste(*more):
        step = staging.gate(*flags, "--json").json["gate"]["findings"][0]["next_step"]
        return matchrun(*shlex.split(step.split("`")[1])[1:], *more)

    hostile, flags = "-a $(touch x) 'b'", ("--results", "my runs", "--baseline", "ci.json")
    staging.use_cases(case(hostile), case("b"), case("c"))
    assert paste().code == 0
    staging.use_cases(case(hostile, application_title="reworded"), case("b"), case("c"))
    staging.service.commits["c"] = [commit("c", 91)]
    assert (paste().code, paste("--yes").code) == (2, 0)
    assert read("ci.json")["cases"]["c"]["commits"][0][1] == 90
    staging.spoil("b")
    assert (paste("--yes").code, staging.gate(*flags).code) == (0, 0)


@pytest.mark.parametrize(
    "worse", [{"c0": "c0:69"}, {"none": "weak:10"}, {"c0": "c0 c0"}, {"two": "two"}]
)
async def test_it_asks_before_any_loss_even_for_one_case(team, worse):
    team.has_many(30)
    team.has("none", "", should_match=False)
    team.has("two", "two too", expected_commit_hashes=[sha("two"), sha("too")])
    await team.accept()
    team.lists |= worse
    await team.run()
    for keywords in ({}, {"case_ids": list(worse)}):
        with pytest.raises(MatchrunError, match=f"these cases are worse: {next(iter(worse))};"):
            accept(**keywords)


async def test_quarantine_and_a_whole_accept_do_not_forgive_a_case(team):
    team.has_many(2)
    await team.accept()
    team.has("c0", "", tags="quarantine")
    team.lists["c1"] = "c1:95"
    await team.run()
    assert (accept().spared, (await team.gate()).exit_code) == (["c0"], 0)
    team.has("c0", "")
    assert (await team.gate()).exit_code == 1
    del team.cases["c0"]
    assert (await team.gate()).exit_code == 0
    team.has("c0", "", tags="quarantine")
    await team.run()
    accept(case_ids=["c0"], yes=True)
    team.has("c0", "")
    assert (await team.gate()).exit_code == 0


@pytest.mark.parametrize(
    ("spoil", "by_baseline", "by_snapshot"),
    [
        (lambda listed: listed, 0, 0),
        (lambda listed: listed[::-1], 1, 1),
        (lambda listed: [c | {"confidence": c["confidence"] / 10} for c in listed], 1, 1),
        (lambda listed: [c | {"commit_hash": c["commit_hash"][:7]} for c in listed], 1, 1),
        (lambda listed: [c | {"reason": ""} for c in listed], 0, 1),
        (lambda listed: [commit("newer", 95, reason="why"), *listed], 2, 2),
    ],
    ids=["same", "reversed", "weak", "cut hashes", "no reason", "grown"],
)
def test_files_of_format_2_guard_what_they_hold(staging, matchrun, spoil, by_baseline, by_snapshot):
    stored = ROOT / "tests/fixtures/format-2"
    staging.use_cases(*map(case, "abcd"), case("none", should_match=False))
    for name in "abcd":
        listed = [(name, 90), ("x", 80), *[("new", 75)] * (name == "d")]
        staging.service.commits[name] = spoil([commit(*entry, reason="why") for entry in listed])
    assert staging.gate("--baseline", stored / "baseline.json").code == by_baseline
    runs = stored / "snapshot.jsonl", staging.snapshots[-1]
    assert matchrun("diff", *runs, "--fail-on-regression").code == by_snapshot


@pytest.mark.parametrize(
    ("cases", "listed", "kind"),
    [(2, "x:95 c0", "dropped"), (25, "c0 x:80 x:80", "broken_list")],
)
async def test_a_whole_accept_takes_no_worse_list_from_quarantine(team, cases, listed, kind):
    team.has_many(cases, "{} x:80 y:80")
    await team.accept()
    team.has("c0", listed, tags="quarantine")
    await team.run()
    assert (accept().spared, (await team.gate()).exit_code) == (["c0"], 0)
    with pytest.raises(MatchrunError, match="these cases are worse: c0"):
        accept(case_ids=["c0"])
    team.has("c0", listed)
    report = await team.gate()
    assert (report.exit_code, list(kinds(report.to_json()["gate"]))) == (1, [kind])


async def test_a_new_case_in_quarantine_does_not_lift_a_rule_for_the_others(team):
    team.has_many(25, "{} x:80 y:80")
    await team.accept()
    team.has("new", "new new", tags="quarantine")
    await team.accept()
    team.lists["c0"] = "c0 x:80 x:80"
    assert (await team.gate()).exit_code == 1
