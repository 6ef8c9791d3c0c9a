from tests.support.builders import case, commit, sha
from tests.support.service import error


def test_history_lists_labels_verdicts_and_accepted_runs(staging, matchrun):
    staging.start_baseline()
    staging.service.commits["a"] = [commit("wrong")]
    staging.gate("--label", "rerank")
    runs = matchrun("history", "--json").json["runs"]
    assert [(r["label"], r["verdict"], r["accepted"]) for r in runs] == [
        (None, "scored", True),
        ("rerank", "undecided", False),
    ]
    rows = [line.split() for line in matchrun("history").out.splitlines()[-2:]]
    assert rows[0][1:5] == ["accepted", "scored", "5", "3/3"]
    assert rows[1][1:] == ["rerank", "undecided", "5", "2/3", *["0.667"] * 4, "n/a", "0.667", "1"]


def test_history_of_a_case_shows_when_it_broke(staging, matchrun):
    staging.run()
    staging.service.fault = lambda *_: error(401)
    staging.run()
    staging.service.fault = None
    staging.spoil("a")
    staging.run()
    staging.run()
    runs = matchrun("history", "--case", "a", "--json").json["runs"]
    assert [run["event"] for run in runs] == [None, None, "broke", None]
    assert f"It last broke in {staging.snapshots[2].stem}" in matchrun("history", "--case", "a").out
    assert matchrun("history", "--case", "typo").code == 2


def test_a_run_without_answers_is_nothing_to_compare_with(staging):
    staging.service.fault = lambda *_: error(401)
    staging.run("--label", "outage")
    staging.service.fault = None
    assert "old side" not in staging.run("--case", "a").out
    assert staging.run("--against", "outage").out.startswith("SCORED  3 of 3 cases pass\n")


def test_prune_spares_what_is_still_needed(staging, matchrun):
    staging.start_baseline()
    for flags in [(), ("--label", "keep"), (), (), ("--case", "a"), ("--case", "b")]:
        staging.run(*flags)
    accepted, _, labelled, damaged, complete, _, newest = before = staging.snapshots
    damaged.write_text("spoilt")
    others = {path.name for path in staging.folder.glob("*.json")}

    assert "Would remove 2 runs" in matchrun("prune", "--keep", 1, "--dry-run").out
    assert staging.snapshots == before
    assert damaged.name in matchrun("prune", "--keep", 1).err
    assert staging.snapshots == [accepted, labelled, damaged, complete, newest]
    assert {path.name for path in staging.folder.glob("*.json")} == others >= {"scratch.json"}


def test_a_break_that_came_with_new_labels_is_told_apart(staging, matchrun):
    staging.run()
    staging.use_cases(case("a", expected_commit_hashes=sha("other")))
    staging.run()
    assert "It last broke after an edit" in matchrun("history", "--case", "a").out


def test_prune_keeps_a_readable_run_when_the_newest_is_damaged_inside(staging, matchrun):
    for _ in range(3):
        staging.run()
    _, sound, damaged = staging.snapshots
    damaged.write_text(damaged.read_text().replace('{"position":1', "garbage"))
    assert damaged.name in matchrun("prune", "--keep", 1).err
    assert staging.snapshots == [sound, damaged]
