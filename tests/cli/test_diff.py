from pathlib import Path

import pytest

from tests.support.builders import case, commit, response, sha, write
from tests.support.service import FakeService, error


def test_the_real_policy_changes(matchrun, shared):
    def diff(old, new, *flags):
        sides = (shared / f"whylog/responses/{version}.json" for version in (old, new))
        return matchrun("diff", *sides, "--cases", shared / "whylog/cases-20.json", *flags)

    assert diff("v1", "v2", "--fail-on-regression").code == 0
    assert diff("v2", "v3", "--fail-on-regression").code == 1
    result = diff("v2", "v3")
    assert result.code == 0
    assert "expected 7db3df8 was rank 5 at 74, now absent" in result.out
    assert result.out.count(": could be chance.") == 1


def test_each_kind_of_change_is_listed_by_id(staging, matchrun):
    names = ["regressed", "fixed", "changed", "removed", "edited", "same"]
    staging.use_cases(*map(case, names))
    staging.spoil("fixed")
    staging.run("--label", "before")
    kept = [case(name) for name in ("regressed", "fixed", "changed", "same", "added")]
    staging.use_cases(*kept, case("edited", application_reasons=["new"]))
    staging.spoil("regressed")
    staging.mend("fixed")
    staging.service.commits["changed"] = [commit("changed", 80)]
    staging.run("--label", "after")

    diff = matchrun("diff", "--json").json
    for kind in ("regressed", "fixed", "changed", "added", "removed", "edited"):
        assert diff[kind] == [kind]
    assert diff["metrics"]["recall_at_k"] == {"old": 0.75, "new": 0.75, "delta": 0}
    assert matchrun("diff", "before", "after", "--json").json == diff
    assert "no run or label" in matchrun("diff", "before", "typo").err


def test_new_labels_apply_to_both_sides(staging):
    staging.run()
    staging.use_cases(case("a", expected_commit_hashes=[sha("other")]), case("b"), case("c"))
    assert staging.run("--json").json["diff"]["regressed"] == []


def test_different_ks_are_compared_at_the_smaller(staging, matchrun):
    staging.service.commits["a"] = [commit("x"), commit("y"), commit("a")]
    staging.run()
    staging.run("--top-k", 2)
    assert matchrun("diff", "--json").json["regressed"] == []
    assert "so the diff uses K = 2" in matchrun("diff").out


def test_a_snapshot_lends_its_cases_to_a_saved_response(staging, matchrun):
    snapshot = staging.run("--json").json["snapshot"]
    staging.use_cases(case("unrelated"))
    saved = write("saved.json", response(a=[], b=[commit("b")], c=[commit("c")]))
    assert matchrun("diff", snapshot, saved, "--json").json["regressed"] == ["a"]


def test_an_outage_on_either_side_never_passes_the_gate(matchrun):
    write("cases/golden.json", [case("a"), case("b")])
    whole, gappy = write("1.json", response(a=[], b=[])), write("2.json", response(a=[]))
    assert matchrun("diff", whole, gappy, "--json").json["unanswered"] == ["b"]
    ungated = matchrun("diff", whole, gappy)
    assert (ungated.code, ungated.out[:10]) == (3, "NO VERDICT")
    for sides in ((whole, gappy), (gappy, whole)):
        assert matchrun("diff", *sides, "--fail-on-regression").code == 3


def test_runs_with_nothing_in_common_cannot_be_gated(staging, matchrun):
    staging.run()
    assert "fewer than two complete runs" in matchrun("diff").err
    staging.use_cases(case("z"))
    staging.run()
    assert matchrun("diff", "--fail-on-regression").code == 2


def test_a_flaky_service_is_not_worse_just_for_being_asked_more_often(staging, matchrun):
    staging.run()
    staging.service.calls.clear()
    staging.service.fault = lambda *_: len(staging.service.asked_titles) > 3 and staging.spoil("a")
    repeated = staging.run("--repeat", 2, "--concurrency", 1, "--json").json
    assert (repeated["unstable"], repeated["diff"]["regressed"]) == (["a"], [])
    assert "uses the first 1 answer of each case" in matchrun("diff").out


def test_older_runs_do_not_pass_for_a_newer_one_that_lacks_answers(staging, matchrun):
    staging.run()
    staging.run()
    staging.service.fault = lambda *_: error(401)
    staging.run()
    assert staging.snapshots[-1].stem in matchrun("diff").err
    assert (matchrun("diff").code, matchrun("diff", "--fail-on-regression").code) == (0, 3)


def test_edited_cases_do_not_hide_an_emptied_index(staging, matchrun):
    staging.run()
    staging.use_cases(*(case(name, application_reasons="reworded") for name in "abc"))
    staging.service.commits.clear()
    staging.run()
    result = matchrun("diff", "--fail-on-regression", "--json")
    assert (result.code, result.json["regressed"], result.json["edited"]) == (
        2,
        list("abc"),
        list("abc"),
    )


@pytest.mark.parametrize(
    ("later_runs", "flags", "code"),
    [
        ([("--top-k", 1), ()], (), 1),
        ([(), ("--top-k", 1)], (), 2),
        ([("--top-k", 1)], (), 1),
        ([("--case", "a")], ("--case", "a"), 1),
        ([("--case", "a")], ("--case", "b"), 2),
        ([("--case", "a")], (), 2),
    ],
)
def test_a_gated_diff_judges_the_run_that_is_meant_or_none(
    staging, matchrun, later_runs, flags, code
):
    staging.run()
    staging.run()
    staging.service.commits |= {name: [commit(name, 9)] for name in "abc"}
    for run_flags in later_runs:
        staging.run(*run_flags)
    assert matchrun("diff", "--fail-on-regression", *flags).code == code


def test_a_trial_never_becomes_the_nightlys_other_side(staging):
    nightly = Path(staging.run("--json").json["snapshot"]).stem
    with FakeService() as candidate:
        staging.run("--url", candidate.url)
    staging.run("--cases", write("trial.json", [case("a")]))
    staging.run("--confidence-threshold", 50)
    assert staging.run("--json").json["diff"]["old"] == nightly


def test_a_target_names_its_newest_run_and_meta_says_what_differs(staging, matchrun):
    staging.run("--target", "production", "--meta", "version=2", "--meta", "model=m")
    staging.run("--label", "first")
    staging.spoil("a")
    ran = staging.run(
        "--against", "production", "--meta", "version=3=rc", "--meta", "model=m", "--json"
    ).json
    assert (ran["meta"], ran["diff"]["regressed"]) == ({"model": "m", "version": "3=rc"}, ["a"])
    assert ran["diff"]["meta"] == {"version": {"old": "2", "new": "3=rc"}}
    assert ": version 2 → 3=rc" in matchrun("diff", "production", "staging").out
    assert "model=m, version=3=rc" in matchrun("history", "--target", "staging").out
    assert staging.run("--against", "first", "--json").json["diff"]["regressed"] == ["a"]

    staging.service.calls.clear()
    for flags in (("--against", "typo"), ("--meta", "version"), ("--meta", "v=1", "--meta", "v=2")):
        assert (staging.run(*flags).code, staging.service.calls) == (2, [])


def test_max_drop_loosens_a_gated_diff(matchrun):
    write("cases/golden.json", [case("a")])
    sides = (
        write("1.json", response(a=[commit("a")])),
        write("2.json", response(a=[commit("a")] * 2)),
    )
    for share, code in (("0.49", 1), ("0.5", 0), ("5", 2)):
        flags = ("--fail-on-regression", "--max-drop", f"precision_at_k={share}")
        assert matchrun("diff", *sides, *flags).code == code


def test_a_trial_case_file_does_not_turn_a_red_diff_green(staging, matchrun):
    staging.run()
    staging.spoil("a")
    staging.run()
    staging.run("--cases", write("trial.json", [case("b")]))
    assert matchrun("diff", "--fail-on-regression").code == 2
