"""`explain` without a probe: what the stored runs show, and what they do not."""

import json
from datetime import datetime, timedelta

import pytest

from tests.support.builders import HOSTILE, case, commit, response, sha, write
from tests.support.service import FakeService, error

FILLERS = [commit(f"filler{number}") for number in range(6)]


def causes(cases):
    return {case_id: found["cause"] for case_id, found in cases.items()}


def scored(name, semantic, context, penalty=0):
    total = semantic + context - penalty
    parts = {"semantic": semantic, "context": context, "type_bonus": 0, "penalty": penalty}
    return commit(name, total, score_breakdown=parts | {"total": total})


def test_each_failing_case_gets_the_cause_that_the_run_shows(staging, matchrun, explain):
    staging.use_cases(
        *map(case, ["passes", "deep", "known", "lost"]), case("none", should_match=False)
    )
    staging.service.commits |= {
        "deep": [*FILLERS, commit("deep", 75)],
        "known": [],
        "lost": [],
        "none": [commit("known")],
    }
    staging.run("--top-k", 10)
    calls = len(staging.service.calls)

    cases = explain("--top-k", 5)
    assert causes(cases) == {
        "deep": "past_k",
        "known": "scored_too_low",
        "lost": "unknown",
        "none": "false_positive",
    }
    assert (cases["deep"]["standing"]["rank"], len(cases["deep"]["outranked_by"])) == (7, 5)
    assert cases["known"]["expected"][0]["subject"] == "do known"
    assert "--probe --repo DIR" in cases["lost"]["why"]
    shown = matchrun("explain", "--top-k", 5)
    assert (shown.code, len(staging.service.calls)) == (0, calls)
    assert "4 of 5 answered cases fail" in shown.out
    assert "    1  past_k" in shown.out


def test_a_hit_beside_a_confident_false_positive_fails_only_if_that_counts(staging, explain):
    staging.service.commits["a"] = [commit("x"), commit("a")]
    staging.run()
    assert explain() == {}
    assert causes(explain("--fail-on-false-positive")) == {"a": "false_positive"}


def test_one_command_says_where_the_commits_stand_and_which_part_falls_short(staging, matchrun):
    staging.use_cases(*map(case, ["hit", "weak1", "weak2", "deep", "absent"]))
    staging.service.commits |= {
        "hit": [scored("hit", 60, 20)],
        "weak1": [scored("weak1", 55, 0)],
        "weak2": [scored("weak2", 56, 9, penalty=3)],
        "deep": [*FILLERS, scored("deep", 54, 0)],
        "absent": [],
    }
    staging.run()
    shown = matchrun("explain", "--probe").out
    assert (
        "2 in the top 5 but under 70, 1 at ranks 6 to 7, 1 absent; context is 0 in 2 of 3" in shown
    )
    assert "falls short most is context: a mean of 3.0 over 3, against 20.0" in shown


def test_a_penalty_falls_short_by_being_high(staging, matchrun):
    staging.service.commits |= {"a": [scored("a", 60, 20)], "b": [scored("b", 55, 20, penalty=30)]}
    staging.run()
    assert matchrun("explain", "--json").json["shortfall"]["weakest_part"] == "penalty"


def test_one_case_is_shown_in_full_and_as_text(staging, matchrun, repo):
    fix = repo.commit("Retry the upload\n\nWith a body.")
    repo.commit("Paint the shed")
    decision = {"application_title": "retry upload", "application_reasons": [HOSTILE]}
    staging.use_cases(case("a", expected_commit_hashes=[fix[:9]]) | decision, case("b"))
    found = scored("", 50, 25) | {"commit_hash": fix}
    staging.service.commits["retry upload"] = [found]
    staging.run("--label", "good")
    staging.service.commits["retry upload"] = [commit("x", commit_message=HOSTILE), found]
    staging.run()

    shown = matchrun("explain", "--case", "a", "--top-k", 1, "--repo", repo.path).out
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert "a retry upload" in lines
    assert f"Expected {fix[:7]} Retry the upload" in lines
    assert "Its place rank 2 at 75 (semantic 50, context 25, type_bonus 0, penalty 0)" in lines
    assert "BM25 rank 1, so words alone would have found it" in lines
    assert f"Outranked by unlabelled {sha('x')[:7]} [feat/#63] [/x] :bug:" in " ".join(lines)
    assert f"came back {fix[:7]} is rank 1 at 75 in {staging.snapshots[0].stem} (good)" in " ".join(
        lines
    )
    assert "\x1b" not in shown
    passing = matchrun("explain", "--case", "b", "--repo", repo.path).out
    assert "it passes" in passing
    assert "not in the history of HEAD" in passing


def age(snapshot, days):
    header, rest = snapshot.read_text("utf-8").split("\n", 1)
    fields = json.loads(header)
    started = datetime.fromisoformat(fields["started_at"]) - timedelta(days=days)
    snapshot.write_text(
        f"{json.dumps(fields | {'started_at': started.isoformat()})}\n{rest}", "utf-8"
    )


@pytest.mark.parametrize(
    ("difference", "cause", "came_back"),
    [
        (None, "scored_too_low", True),
        ("age", "unknown", True),
        ("url", "unknown", False),
        ("repository", "unknown", False),
        ("header", "unknown", False),
    ],
)
def test_another_run_is_evidence_only_about_the_same_index(
    staging, explain, difference, cause, came_back
):
    with FakeService() as other:
        flags = {
            "url": ["--url", other.url],
            "repository": ["--repository-id", 2],
            "header": ["--header", "X-Deployment: canary"],
        }
        staging.use_cases(case("earlier"))
        other.commits["earlier"] = staging.service.commits["earlier"] = [commit("a")]
        staging.run(*flags.get(difference, []))
    if difference == "age":
        age(staging.snapshots[0], days=2)
    staging.use_cases(case("a"), case("b"))
    staging.spoil("a")
    staging.run()

    found = explain()["a"]
    assert (found["cause"], found["last_came_back"] is not None) == (cause, came_back)
    assert found["expected"][0]["subject"] == "do a"


def test_a_commit_that_vanished_everywhere_may_have_left_the_index(staging, explain):
    staging.service.commits["b"] = [commit("b"), *FILLERS, commit("a")]
    staging.run("--top-k", 10)
    staging.service.commits |= {"a": [], "b": [commit("b"), *FILLERS]}
    staging.run()
    found = explain()["a"]
    assert (found["cause"], found["last_came_back"]["rank"]) == ("unknown", 1)


def test_a_commit_that_was_indexed_later_was_not_known_then(staging, explain):
    staging.spoil("a")
    staging.run("--label", "then")
    staging.mend("a")
    staging.run()
    assert causes(explain("then")) == {"a": "unknown"}


@pytest.mark.parametrize(
    ("version", "confidence", "cause"),
    [("1", 90, "past_k"), ("2", 90, "scored_too_low"), ("1", 80, "scored_too_low")],
)
def test_a_longer_list_gives_a_rank_only_if_one_scorer_made_both(
    staging, explain, version, confidence, cause
):
    staging.service.commits["a"] = [*FILLERS, commit("a", 75)]
    staging.run("--label", "short", "--meta", "version=1")
    staging.service.commits["a"][0] = commit("filler0", confidence)
    staging.run("--top-k", 30, "--meta", f"version={version}")
    assert causes(explain("short")) == {"a": cause}


def test_a_list_of_other_repositories_does_not_show_the_commit_in_this_one(staging, explain):
    staging.use_cases(case("a"), case("b", repository_ids=[1, 2]))
    staging.service.commits |= {"a": [], "b": [commit("b"), commit("a")]}
    staging.run()
    assert causes(explain()) == {"a": "unknown"}


def test_an_error_has_no_cause_and_a_draft_is_only_evidence(staging, matchrun):
    staging.use_cases(case("a"), case("b"), case("draft", draft=True))
    staging.service.commits |= {"a": [], "draft": [commit("a")]}
    staging.service.fault = lambda call, _: "'b'" in str(call.applications) and error(400)
    staging.run()
    result = matchrun("explain", "--json")
    assert [(c["case_id"], c["cause"]) for c in result.json["cases"]] == [("a", "scored_too_low")]
    assert (result.code, result.json["unanswered"], result.json["drafts"]) == (3, ["b"], ["draft"])
    assert matchrun("explain").out.startswith("NO VERDICT")
    assert matchrun("explain", "--case", "a").code == 0
    assert "it has no answer" in matchrun("explain", "--case", "b").out


def test_a_damaged_or_unfinished_neighbour_is_passed_over(staging, matchrun):
    staging.spoil("a")
    for _ in range(3):
        staging.run()
    damaged, unfinished, _ = staging.snapshots
    damaged.write_text("not a snapshot\n")
    unfinished.write_bytes(unfinished.read_bytes().split(b"\n")[0] + b"\n")
    result = matchrun("explain", "--json")
    assert (result.code, result.json["causes"]["unknown"]) == (0, 1)
    assert f"passed over: {damaged.resolve()}" in result.err
    assert matchrun("explain", unfinished).code == 3


def test_a_saved_response_is_explained_by_itself_and_cannot_be_probed(staging, matchrun, explain):
    write("saved.json", response(a=[], b=[commit("b"), commit("a")], c=[]))
    assert causes(explain("saved.json")) == {"a": "scored_too_low", "c": "unknown"}
    refused = matchrun("explain", "saved.json", "--probe")
    assert (refused.code, "saved response" in refused.err) == (2, True)


def test_bad_input_is_refused(staging, matchrun):
    assert "holds no run yet" in matchrun("explain").err
    staging.run()
    for flags, why in [
        (["--case", "nobody"], "no case has the id nobody"),
        (["--repo", "cases"], "git"),
        (["--header", "A: b"], "go with --probe"),
    ]:
        result = matchrun("explain", *flags)
        assert (result.code, why in result.err) == (2, True), result.err
    staging.service.commits |= {name: [commit(name, 0.9)] for name in "abc"}
    staging.run()
    assert matchrun("explain").code == 3
