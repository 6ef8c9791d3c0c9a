import asyncio
import json
import os
import pty
from pathlib import Path

import pytest
from aiohttp import web

from matchrun.matchers.whylog.responses import MatchResponse, ResponseError
from tests.support.builders import case, commit, read, response, sha, write
from tests.support.commands import finish
from tests.support.service import EMBEDDINGS, MATCH, error
from tests.support.whylog import recorded_commits, validate


def test_v2_then_v3_regresses_exactly_two_cases_within_the_request_budget(staging, shared):
    service = staging.service
    flags = ("--cases", shared / "whylog/cases-20.json", "--concurrency", 4, "--json")
    service.commits, service.delay = recorded_commits(shared, "v2"), 0.03
    assert staging.run(*flags).json["diff"] is None

    service.commits, service.calls = recorded_commits(shared, "v3"), []
    result = staging.run(*flags)
    assert result.code == 0
    assert result.json["diff"]["regressed"] == ["async-analyze", "meeting-title"]
    assert len(service.calls) <= 2 * 20 + 4 + 3
    assert (service.most_in_flight, service.filled) == (4, {})
    for call in service.calls:
        name = "ApplicationCommitMatchRequest" if call.is_match else "ApplicationEmbeddingRequest"
        validate(shared, call.body, name)


def test_every_recorded_match_answer_is_read_or_refused_with_its_code(shared):
    exchanges = [e for e in read(shared / "whylog/exchanges.json") if e["request"]["path"] == MATCH]
    assert len(exchanges) > 10
    for exchange in exchanges:
        body = exchange["response"]["body"]
        if exchange["response"]["status"] == 200:
            assert len(MatchResponse(body).raw) == body["result"]["total_applications"]
        else:
            with pytest.raises(ResponseError, match=body["code"]):
                MatchResponse(body)


def test_each_case_is_alone_in_a_reused_scratch_meeting_and_no_label_is_sent(staging):
    timeline = [{"timestamp": "0", "step": "s", "content": "c", "utterance": "u"}]
    staging.use_cases(*(case(f"c{n}", tags=["label"], timeline=timeline) for n in range(12)))
    assert staging.run("--concurrency", 3, "--fail-on-failure").code == 0
    writes = [call for call in staging.service.calls if call.is_write]
    assert len(staging.service.calls) == 1 + 2 * 12 + 3
    assert all([a["timeline"] for a in call.applications] == [timeline] for call in writes)
    meetings = {call.body["meeting_id"] for call in writes}
    assert len(meetings) == 3
    assert all(meeting.startswith("matchrun-") for meeting in meetings)
    sent = json.dumps([call.body for call in staging.service.calls])
    assert "label" not in sent
    assert sha("c0") not in sent
    assert (staging.service.filled, staging.scratch_ids) == ({}, [])


def test_a_concurrency_past_aiohttps_default_pool_is_reached(staging):
    full = asyncio.Event()

    async def hold_until_full(_call, _request):
        if staging.service.in_flight == 110:
            asyncio.get_running_loop().call_later(0.05, full.set)  # Time for one too many.
        await full.wait()

    staging.use_many_cases(120)
    staging.service.inline, staging.service.fault = True, hold_until_full
    assert staging.run("--concurrency", 110, "--protocol", "inline", "--deadline", 30).code == 0
    assert staging.service.most_in_flight == 110


@pytest.mark.parametrize("bare", [False, True])
def test_auto_falls_back_to_inline_where_meetings_cannot_be_stored(staging, bare):
    def one_application(call, _):
        title = call.body.get("application_title")
        return title and web.json_response(
            {"application_title": title, "recommended_commits": [commit(title)]}
        )

    staging.service.inline, staging.service.fault = True, one_application if bare else None
    assert staging.run("--fail-on-failure", "--concurrency", 1).code == 0
    assert [call.path for call in staging.service.calls] == [EMBEDDINGS, MATCH, MATCH, MATCH]
    assert staging.service.calls[1].body == {
        "application_id": None,
        "application_title": "a",
        "application_reasons": [],
        "repository_ids": [1],
        "top_k": 5,
    }


def test_inline_against_a_service_that_wants_a_meeting_stops_and_says_why(staging):
    staging.service.fault = lambda call, _: call.path == EMBEDDINGS and error(405)
    result = staging.run("--concurrency", 1)
    assert (result.code, len(staging.service.calls)) == (3, 2)
    assert "wants a meeting_id" in result.out


def test_meeting_id_makes_one_request_and_writes_nothing(staging):
    staging.service.meetings["real-7"] = [{"application_title": title} for title in "ab"]
    result = staging.run("--meeting-id", "real-7", "--json")
    assert [call.path for call in staging.service.calls] == [MATCH]
    assert [c["passed"] for c in result.json["cases"]] == [True, True, False]
    assert "has no such application" in result.json["cases"][2]["error"]
    assert len(staging.service.meetings["real-7"]) == 2


def test_an_unknown_meeting_is_no_verdict(staging):
    staging.use_cases(case("a", should_match=False), case("b", should_match=False))
    result = staging.run("--meeting-id", "nope")
    assert (result.code, len(staging.service.calls)) == (3, 1)
    assert "unknown or has no applications" in result.out


def test_empty_lists_point_to_the_repository_id_and_the_index(staging):
    staging.service.commits = {}
    assert "Check the repository id (1), and that the service's index" in staging.run().out


def test_a_filtered_run_asks_only_its_cases_and_removes_none(staging):
    staging.use_cases(case("a", tags=["x"]), case("b"), case("c"))
    staging.run()
    staging.service.calls.clear()
    result = staging.run("--tag", "x", "--case", "b", "--json").json
    assert sorted(staging.service.asked_titles) == ["a", "b"]
    assert result["diff"]["removed"] == []


def test_the_diff_skips_filtered_and_errored_runs(staging):
    first = staging.run("--json").json["snapshot"]
    staging.spoil("a")
    staging.run("--case", "a")
    staging.service.fault = lambda call, _: call.is_write and error(400)
    assert staging.run().code == 3
    staging.service.fault = None
    diff = staging.run("--json").json["diff"]
    assert (diff["old"], diff["regressed"]) == (Path(first).stem, ["a"])


def test_the_same_answers_give_the_same_fixture_which_scores_alike(staging, matchrun):
    staging.use_cases(case("b", application_id=5), case("a"), case("n", should_match=False))
    ran = staging.run("--fixture", "one.json", "--json").json
    staging.run("--fixture", "two.json", "--concurrency", 1)
    assert Path("one.json").read_bytes() == Path("two.json").read_bytes()
    result = read("one.json")["result"]
    assert [a["application_id"] for a in result["applications"]] == [5, None, None]
    assert (result["total_applications"], result["matched_applications"]) == (3, 2)
    assert matchrun("evaluate", "--response", "one.json", "--json").json["cases"] == ran["cases"]


def test_no_fixture_is_written_when_a_case_errored(staging):
    write("fixture.json", "older")
    staging.service.fault = lambda call, _: call.is_write and error(400)
    assert "the older file was left" in staging.run("--fixture", "fixture.json").err
    assert read("fixture.json") == "older"


def test_under_repeat_the_worst_answer_counts_and_the_case_is_named(staging):
    lists = iter([[commit("a")], [commit("wrong")], [commit("a")]])

    def vary(call, _):
        if call.is_write and call.applications[0]["application_title"] == "a":
            staging.service.commits["a"] = next(lists)

    staging.service.fault = vary
    result = staging.run("--repeat", 3, "--concurrency", 1, "--json", "--fixture", "f.json").json
    assert len(staging.service.asked_titles) == 9
    assert (result["unstable"], result["passed_cases"], result["recall_at_k"]) == (["a"], 2, 2 / 3)
    assert read("f.json")["result"]["applications"][0]["recommended_commits"] == [commit("wrong")]


def test_a_lone_surrogate_in_an_answer_reaches_every_output(staging, matchrun):
    staging.run()
    staging.service.commits["a"] = [commit("x", commit_message="cut \ud83d", commit_hash="\ud83d")]
    outputs = (
        "--fixture",
        "f.json",
        "--html",
        "h",
        "--junit",
        "j",
        "--markdown",
        "m",
        "--trec",
        "t",
    )
    assert staging.run("--json", *outputs).json["diff"]["regressed"] == ["a"]
    assert "cut \ufffd" in matchrun("diff").out
    assert (
        read("f.json")["result"]["applications"][0]["recommended_commits"][0]["commit_message"]
        == "cut \ud83d"
    )


def test_a_terminal_gets_a_progress_bar_and_stdout_stays_json(staging, matchrun):
    leader, follower = pty.openpty()
    process = matchrun.start(*staging.arguments("--json"), stderr=follower, env={"TERM": "xterm"})
    assert finish(process).json["passed_cases"] == 3
    assert "Asking" in os.read(leader, 65536).decode(errors="replace")
    os.close(leader)
    os.close(follower)


def test_a_reader_that_hangs_up_does_not_change_the_exit_code(staging, matchrun):
    reader, writer = os.pipe()
    os.close(reader)
    result = matchrun.process(*staging.arguments(), stdout=writer)
    os.close(writer)
    assert (result.code, result.err) == (0, "")


def test_an_indented_answer_with_a_byte_order_mark_is_stored_on_one_line(staging, matchrun):
    body = json.dumps(response(a=[commit("a", float("nan"))], b=[], c=[]), indent=2)
    resaved = body.replace("\n", "\r\n").encode("utf-8-sig")
    staging.service.fault = lambda call, _: call.is_match and web.Response(body=resaved)
    ran = staging.run("--json", "--fixture", "f.json").json
    assert matchrun("evaluate", "--response", ran["snapshot"], "--json").json["passed_cases"] == 1
    assert read("f.json")["result"]["applications"][0]["recommended_commits"] == [commit("a", None)]
