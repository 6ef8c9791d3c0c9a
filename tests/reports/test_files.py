from pathlib import Path
from xml.etree import ElementTree

import ir_measures
import pytest
import pytrec_eval
from markdown_it import MarkdownIt

from tests.support.builders import HOSTILE, case, commit, read, response, sha, write
from tests.support.service import error
from tests.support.whylog import recorded_commits, validate


def junit(name="junit.xml"):
    """Each test's result by its name, once the counts are seen to agree with them."""
    (suite,) = ElementTree.parse(name).getroot()
    results = {test.get("name"): "".join(child.tag for child in test) for test in suite}
    counts = [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")]
    assert counts == [
        len(results),
        *map([*results.values()].count, ("failure", "error", "skipped")),
    ]
    return results


def test_junit_keeps_failures_errors_and_quarantine_apart(staging):
    hostile = case(HOSTILE, application_title=f"{HOSTILE}!")
    staging.use_cases(case("a"), hostile, case("c"), case("q", tags="quarantine"))
    staging.spoil("q")
    staging.run("--fail-on-failure", "--junit", "out/junit.xml")
    assert [*junit("out/junit.xml").values()] == ["", "failure", "", "skipped", "failure"]
    assert "<script>alert(1)</script> | ]]>" in ElementTree.parse("out/junit.xml").findtext(
        ".//failure"
    )
    staging.service.fault = lambda call, _: "'c'" in str(call.applications) and error(400, HOSTILE)
    assert staging.run("--junit", "junit.xml").code == 3
    assert [*junit().values()] == ["", "skipped", "error", "skipped"]


@pytest.mark.parametrize(
    ("answer", "flags", "code", "red"),
    [
        ([commit("a"), commit("b")], ["--fail-on-regression"], 0, {}),
        ([], [], 0, {}),
        ([], ["--fail-on-regression"], 1, {"a": "failure", "(gate)": "failure"}),
        ([commit("a")], ["--fail-on-regression"], 1, {"a": "failure", "(gate)": "failure"}),
        ([commit("a"), commit("b")], ["--min", "recall_at_k=1"], 1, {"(gate)": "failure"}),
        ([commit("new")], ["--fail-on-regression"], 2, {"(gate)": "error"}),
    ],
    ids=["a known failure", "no gate", "regressed", "a lost commit", "a bound", "undecided"],
)
def test_junit_is_red_exactly_when_the_exit_code_is(staging, answer, flags, code, red):
    staging.use_cases(case("a", expected_commit_hashes=[sha("a"), sha("b")]), case("c"), case("d"))
    staging.service.commits |= {"a": [commit("a"), commit("b")], "c": []}
    staging.start_baseline()
    staging.service.commits["a"] = answer
    assert staging.run(*flags, "--junit", "junit.xml").code == code
    results = junit()
    assert {name: kind for name, kind in results.items() if kind in ("failure", "error")} == red
    assert results["c"] == "skipped"


def test_junit_is_red_when_the_gate_is_though_every_case_passes(staging):
    staging.gate("--junit", "junit.xml")
    # Jenkins' schema allows no `skipped` on the root.
    assert ElementTree.parse("junit.xml").getroot().attrib == {
        "tests": "4",
        "failures": "0",
        "errors": "1",
    }


def test_markdown_holds_users_text_only_in_code_spans(staging):
    staging.use_cases(case(HOSTILE, application_title="a", tags=[HOSTILE]))
    staging.service.commits["a"] = [commit(HOSTILE, commit_message=HOSTILE)]
    staging.run("--label", HOSTILE)
    staging.spoil("a")
    staging.run("--markdown", "comment.md")
    text = Path("comment.md").read_text("utf-8")
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    tokens = [token for block in blocks for token in block.children or []]
    spans = [token.content for token in tokens if token.type == "code_inline"]
    prose = "".join(token.content for token in tokens if token.type != "code_inline")
    assert text.startswith("## matchrun: REGRESSED")
    assert (
        sum("[feat/#63] [/x] :bug: <script>alert(1)</script> | ]]> @name `x`" in s for s in spans)
        >= 3
    )
    assert "[feat/#63] [/x] :bug: <scri…" in spans  # The tag's row.
    assert not set("@#<`\x1b") & set(prose)


def test_markdown_fits_a_comment_at_any_size(matchrun):
    names = [f"{number} " + "긴" * 300 for number in range(1000)]
    write("cases/golden.json", [case(name, tags=name, should_match=False) for name in names])
    wrong = [commit(n, 70, commit_message="m" * 300) for n in range(5)]
    write("old.json", response(**{name: wrong * (n % 2) for n, name in enumerate(names)}))
    write("new.json", response(**{name: wrong * (n % 3 > 0) for n, name in enumerate(names)}))
    matchrun("diff", "old.json", "new.json", "--markdown", "comment.md")
    text = Path("comment.md").read_text("utf-8")
    assert len(text.splitlines()) <= 50
    assert len(text) < 10_000
    assert "The rest is in `--json` and `--html`" in text


@pytest.mark.parametrize("top_k", [2, 5])
def test_ir_measures_gets_our_figures_from_the_trec_files(matchrun, top_k):
    lists = {
        "all tied": [commit(n, 80) for n in ("z", "y", "all tied", "x")],
        "short hash": [commit("x", commit_hash=sha("short hash")[:8])],
        "long hash": [commit("x", 71), commit("long hash", 99)],
        "repeats": [commit("x"), commit("x"), commit("x", commit_hash=None), commit("repeats")],
        "accepted\x00": [commit("ok"), commit("accepted\x00")],
        "empty": [],
        "several": [commit("x"), commit("several"), commit("several"), commit("second")],
        "none": [commit("x")],
    }
    cases = [
        case(name, accepted_commit_hashes=sha("ok"), should_match=name != "none") for name in lists
    ]
    cases[2]["expected_commit_hashes"] = sha("long hash")[:7]
    cases[6]["expected_commit_hashes"] = [
        *map(sha, ("several", "second", "third")),
        sha("second")[:7],
    ]
    write("cases/golden.json", [*cases, case("unanswered")])
    flags = ("--top-k", top_k, "--trec", "trec", "--json")
    ours = matchrun("evaluate", "--response", write("saved.json", response(**lists)), *flags).json
    success, rr = ir_measures.Success @ top_k, ir_measures.RR @ top_k
    qrels, run = (
        ir_measures.read_trec_qrels("trec/qrels.txt"),
        ir_measures.read_trec_run("trec/run.txt"),
    )
    theirs = ir_measures.calc_aggregate(
        [success, rr, ir_measures.nDCG @ top_k], list(qrels), list(run)
    )
    assert 0 < ours["recall_at_k"] == pytest.approx(theirs[success])
    assert ours["mean_reciprocal_rank"] == pytest.approx(theirs[rr])
    assert ours["ndcg_at_k"] == pytest.approx(theirs[ir_measures.nDCG @ top_k])

    # pytrec_eval leaves a query without rows out of its mean, and refuses a commit judged twice.
    qrels, run = (Path("trec", name).read_text().splitlines() for name in ("qrels.txt", "run.txt"))
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), {"recip_rank"})
    ranks = [
        scores["recip_rank"] for scores in evaluator.evaluate(pytrec_eval.parse_run(run)).values()
    ]
    assert ours["mean_reciprocal_rank"] == pytest.approx(sum(ranks) / len(ranks))


def test_a_fixture_is_valid_under_the_services_schema(staging, shared):
    staging.service.commits = recorded_commits(shared, "v3")
    staging.run("--cases", shared / "whylog/cases-20.json", "--fixture", "fixture.json")
    validate(shared, read("fixture.json"), "ApiResponse_ApplicationCommitMatchResponse_")
    assert read("fixture.json")["result"]["matched_applications"] == 15


def test_a_report_sent_to_stdout_is_added_to_the_log_behind_it(staging, matchrun):
    Path("cron.log").write_text("yesterday\n")
    with Path("cron.log").open("a") as log:
        matchrun.process(*staging.arguments("--markdown", "/dev/stdout"), stdout=log)
    logged = Path("cron.log").read_text("utf-8")
    assert logged.startswith("yesterday\nSCORED")
    assert "## matchrun: SCORED" in logged
