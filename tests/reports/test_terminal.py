import re
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.support.builders import HOSTILE, case, commit, sha
from tests.support.service import error


def test_the_verdict_comes_first_then_why_then_the_metrics(staging, matchrun):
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
        f"expected {a} was rank 2 at 74, now absent do a",
        f"expected {b} is at 73, with the threshold at 70 do b",
        "Recall@5 0.667 2/3 0.21 to 0.94 -0.333",
        "No-match accuracy n/a 0/0 n/a",
    ]
    assert [line for line in lines if line in wanted] == wanted
    moved = f"expected {b} was rank 1 at 80, now rank 1 at 73 (keyword 30 → 23)"
    assert matchrun("diff", "--json").json["cases"][1]["why"] == [moved]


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


@pytest.mark.parametrize(
    ("is_a_terminal", "variables", "has_colour"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_colour_is_all_that_a_terminal_gets_beside_the_text(
    staging, matchrun, monkeypatch, is_a_terminal, variables, has_colour
):
    staging.use_cases(case("a", tags="\x1b[5mblink"), case("b", tags="로그"))
    staging.run()
    staging.spoil("a")
    staging.run("--label", "\x1b[5mblink")
    usual = {"TERM": "xterm", "COLUMNS": "40", "NO_COLOR": "", "FORCE_COLOR": ""}
    plain = [matchrun(command).out for command in ("diff", "history")]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_a_terminal)
    for name, value in (usual | variables).items():
        monkeypatch.setenv(name, value)
    shown = [matchrun(command).out for command in ("diff", "history")]
    assert shown[0].startswith("\x1b[1;31mREGRESSED\x1b[0m") == has_colour
    without_ours = [re.sub(r"\x1b\[(0|1|2|(1;)?3[123])m", "", text) for text in shown]
    assert (without_ours, "\x1b" in "".join(plain)) == (plain, False)


def test_a_mail_about_one_regression_is_fifteen_lines_at_most(staging):
    staging.use_cases(*map(case, "abc"), *(case(f"old{n}", tags=f"t{n}") for n in range(30)))
    for n in range(30):
        staging.spoil(f"old{n}")
    staging.run("--meta", "version=1")
    staging.matchrun("accept")
    staging.service.commits["a"] = [commit(n, 69) for n in range(5)]
    staging.service.commits["b"] = [commit("b", 80)]
    lines = staging.gate("--quiet", "--meta", "version=2").out.splitlines()
    assert len(lines) <= 15
    for due in (
        "1 case regressed",
        "was rank 1 at 90, now absent",
        "version 1 → 2",
        "matchrun accept",
    ):
        assert any(due in line for line in lines), due


def test_what_changed_comes_first_and_long_failures_are_one_line(staging):
    staging.use_many_cases(60)
    for n in range(50):
        staging.spoil(f"c{n}")
    assert "\nFailing, 50 cases\n" in staging.run().out
    staging.mend("c49")
    lines = staging.run().out.splitlines()
    (still,) = (line for line in lines if "c1," in line)
    assert still.startswith("Still failing, 49 cases: c0, c1,")
    assert lines.index("Fixed, 1 case") < min(20, lines.index(still))


def row(out, name):
    return next(" ".join(line.split()) for line in out.splitlines() if line.startswith(name))


def test_a_value_and_its_change_cover_the_same_cases(staging):
    staging.use_many_cases(4)
    staging.spoil("c0")
    staging.run()
    staging.mend("c0")
    staging.service.fault = lambda call, _: "'c3'" in str(call.applications) and error(400)
    errored = staging.run().out
    assert "On the 3 answered" in errored
    assert row(errored, "Recall@5") == "Recall@5 1.000 3/3 0.44 to 1.00 +0.333"

    staging.service.fault = None
    staging.use_many_cases(5)
    staging.spoil("c4")
    grown = staging.run().out
    assert "On the 4 cases compared" in grown
    assert row(grown, "Recall@5") == "Recall@5 0.800 4/5 0.38 to 0.96 0.750 → 1.000 (+0.250)"


def test_an_outage_shows_no_metrics_though_its_json_keeps_them(staging, matchrun):
    staging.run()
    staging.service.fault = lambda *_: error(401)
    out = staging.run("--markdown", "m.md").out
    assert "Recall" not in out + Path("m.md").read_text()
    assert "0.000" not in matchrun("history").out
    assert staging.run("--json").json["recall_at_k"] == 0


@pytest.mark.parametrize(
    ("moved", "reading"), [(4, "could be chance"), (12, "unlikely to be chance")]
)
def test_an_interval_never_contradicts_the_words_beside_it(staging, moved, reading):
    staging.use_many_cases(14)
    staging.run()
    for n in range(moved):
        staging.service.commits[f"c{n}"].insert(0, commit("x", 95))
    line = row(staging.run().out, "F1@5:")
    assert (line.endswith(f"{reading}."), "to +0.000" in line) == (True, moved == 4)


def test_answers_under_the_threshold_are_pointed_out(staging):
    staging.use_cases(
        case("a"), case("b"), case("junk", should_match=False), case("n", should_match=False)
    )
    assert "under the threshold" not in staging.run().out
    staging.service.commits |= {"a": [commit("a", 40)], "junk": [commit("x", 40)]}
    assert (
        "recall has 1 such hit, and 1 no-match case passed with such answers" in staging.run().out
    )
