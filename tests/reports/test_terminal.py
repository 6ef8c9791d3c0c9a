from rich.cells import cell_len

from tests.support.builders import HOSTILE, case, commit, sha


def test_the_verdict_comes_first_then_the_metrics_then_why(staging):
    def scored(confidence, keyword):
        return commit(
            "b",
            confidence,
            score_breakdown={"semantic": 40, "keyword": keyword, "total": confidence},
        )

    staging.service.commits |= {"a": [commit("x"), commit("a", 74)], "b": [scored(80, 30)]}
    staging.run()
    staging.service.commits |= {"a": [commit("x")], "b": [scored(73, 23)]}
    out = staging.run().out
    assert out.startswith("REGRESSED  2 of 3 cases pass; 1 regressed and 0 fixed")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    a, b = sha("a")[:7], sha("b")[:7]
    wanted = [
        "Recall@5 0.667 2/3 0.21 to 0.94 -0.333",
        "No-match accuracy n/a 0/0 n/a",
        f"expected {a} was rank 2 at 74, now absent do a",
        f"expected {b} was rank 1 at 80, now rank 1 at 73 (keyword 30 → 23) do b",
        f"expected {b} is at 73, with the threshold at 70 do b",
    ]
    assert [line for line in lines if line in wanted] == wanted


def test_near_misses_and_ties_at_the_last_place_are_pointed_out(staging):
    staging.use_cases(
        *map(case, "abc"), case("near", should_match=False), case("far", should_match=False)
    )
    staging.service.commits = {
        "a": [commit("x", 80), commit("a", 80)],
        "b": [commit("x", 81), commit("b", 74)],
        "c": [commit("c", 70)],
        "near": [commit("x", 67)],
        "far": [commit("x", 66)],
    }
    result = staging.run("--top-k", 2, "--json").json
    assert (result["at_risk"], result["tied_at_k"]) == (["c", "near"], ["a"])
    assert "is tied at 80 for place 2" in staging.run("--top-k", 2).out


def test_the_table_of_tags_lines_up_in_korean(staging):
    staging.use_cases(case("a", tags=["로그 가림", "log"]), case("b", tags=["log"]))
    staging.spoil("b")
    lines = staging.run().out.splitlines()
    table = [line for line in lines if line.startswith(("Tag", "log", "로그"))]
    assert len(table) == 3
    assert len({cell_len(line) for line in table}) == 1
    tags = staging.run("--json").json["tags"]
    assert {tag: scores["recall_at_k"] for tag, scores in tags.items()} == {
        "log": 0.5,
        "로그 가림": 1,
    }


def test_users_text_stays_text_in_every_command(staging, matchrun):
    staging.use_cases(case("b"), case(HOSTILE, application_title="a", tags=[HOSTILE]))
    staging.service.commits["a"] = [commit(HOSTILE, commit_message=HOSTILE)]
    staging.start_baseline()
    staging.spoil("a")
    results = [staging.gate("--label", HOSTILE), matchrun("diff"), matchrun("history")]
    results += [matchrun("history", "--case", HOSTILE), matchrun("accept", "--yes")]
    for result in results:
        assert "[feat/#63] [/x] :bug: <script>" in result.out
        assert not {"\x1b", "\x00"} & set(result.out + result.err)
