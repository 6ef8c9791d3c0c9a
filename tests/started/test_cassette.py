"""Recording Gemini's answers, replaying them, and keeping the folder."""

import json
import random
from pathlib import Path

import pytest
from aiohttp import web

from matchrun.matchers.whylog.started.cassette import Cassette, Entry, Request
from tests.support.builders import read, write
from tests.support.gemini import refusal, written

ANSWERS = 9  # A summary and a vector for each of three commits, and a vector for each case.


def is_prompt(call):
    return "contents" in call.body


def lists(result):
    return {case["case_id"]: case["recommended_hashes"] for case in result.json["cases"]}


def test_a_replay_gives_the_recordings_lists_and_no_key_or_prompt_is_kept(unrecorded, gemini):
    recorded = unrecorded.run("--record", "--json")
    assert (recorded.code, len(gemini.calls), len(unrecorded.answers)) == (0, ANSWERS, ANSWERS)
    assert {call.headers["x-goog-api-key"] for call in gemini.calls} == {unrecorded.key}
    gemini.stop_listening()
    assert lists(unrecorded.run("--json")) == lists(recorded)
    assert all(lists(recorded)[case["case_id"]] for case in read("cases/golden.json")[:2])
    stored = b"".join(unrecorded.answers.values()).decode()
    for secret in (unrecorded.key, "Summarise", "value_17", "paint it"):
        assert secret not in stored


def test_a_recording_pays_only_for_what_is_missing(checkout, gemini):
    before, cases = checkout.answers, read("cases/golden.json")
    write("cases/golden.json", [case | {"meeting_group": "monday"} for case in cases])
    checkout.add_case("hire a baker", meeting_group="monday", application_id=6)
    checkout.add_case("hire a baker", case_id="again", application_id=7)
    result = checkout.run("--record", "--repeat", 2)
    assert (result.code, gemini.prompts, gemini.embedded) == (0, [], ["hire a baker"])
    assert "recorded 1 answer in cases/cassette" in result.err
    assert before.items() < checkout.answers.items()


@pytest.mark.parametrize(
    ("code", "subject", "why"),
    [
        ({"prompt": "Describe"}, "(add login form)", "the service has changed its prompt"),
        ({"temperature": 0}, "(add login form)", "the request's parameters have changed"),
        ({"embedding_call": "e-2:batchEmbedContents"}, "commit", "now e-2, and was embedder-1"),
        ({"title_starts": "title: "}, "case add login", "has changed its embedded text"),
        ({"reranks": True}, "case add login", "no prompt was recorded for it"),
        ({"title_starts": "title: ", "swallows_errors": True}, "case", "changed its embedded text"),
    ],
)
def test_a_missing_request_exits_3_and_says_what_changed(checkout, code, subject, why):
    checkout.change(**code)
    before, result = checkout.answers, checkout.gate("--concurrency", 1)
    assert (result.code, checkout.gemini.calls, checkout.answers) == (3, [], before)
    for part in (subject, why, "`matchrun run --target pr --record`"):
        assert part in result.err


def test_mending_staging_leaves_the_baseline_of_a_started_service_alone(checkout):
    write("cases/corpus.json", read("cases/corpus.json") | {"reworded": "2026-06-05T00:00:00Z"})
    assert checkout.gate().code == 0


def test_a_new_case_or_commit_is_named_as_new(checkout, matchrun, repo):
    checkout.add_case("hire a baker")
    assert "case hire a baker (hire a baker): it is new, or was edited" in checkout.gate().err
    added = repo.commit("add a queue")
    assert matchrun("corpus", "add").code == 0
    assert "(gate pull requests): it is new" in checkout.gate().err
    assert checkout.run("--record").code == 0
    assert (len(checkout.gemini.prompts), added[:7] in checkout.gate().err) == (2, False)


def test_a_call_that_a_cassette_cannot_hold_is_not_passed_on(checkout):
    checkout.change(embedding_call="embedder-1:countTokens")
    result = checkout.run("--record")
    assert (result.code, checkout.gemini.calls) == (3, [])
    assert "countTokens, which a cassette cannot hold" in result.err


@pytest.mark.parametrize(
    "failure",
    [
        lambda: refusal(429, "RESOURCE_EXHAUSTED", "slow down"),
        lambda: web.json_response({"promptFeedback": {"blockReason": "OTHER"}}),
        lambda: web.Response(text="<html>"),
        lambda: written("I cannot help with that"),
    ],
    ids=["quota", "blocked", "not JSON", "unreadable"],
)
def test_a_failure_of_gemini_is_retried_and_never_stored(unrecorded, gemini, failure):
    gemini.fault = lambda *_: len(gemini.calls) == 1 and failure()
    assert unrecorded.run("--record", "--fail-on-failure").code == 0
    assert (len(gemini.calls), len(unrecorded.answers)) == (ANSWERS + 1, ANSWERS)
    assert unrecorded.run("--fail-on-failure").code == 0


def test_a_recording_waits_as_long_as_gemini_asks_though_the_service_hides_it(unrecorded, gemini):
    wait = "'retryDelay': '0.21s'"
    gemini.fault = lambda *_: len(gemini.calls) == 1 and refusal(429, "RESOURCE_EXHAUSTED", wait)
    result = unrecorded.run("--record", "--log-json")
    (retry,) = (event for event in map(json.loads, result.err.splitlines()) if "wait" in event)
    assert (result.code, retry["wait"], "RESOURCE_EXHAUSTED" in retry["cause"]) == (0, 0.21, True)


def test_a_recording_stops_at_a_revoked_key_and_goes_on_later(unrecorded, gemini):
    denied = f"Consumer 'api_key:{unrecorded.key}' has been suspended."
    gemini.fault = lambda *_: len(gemini.calls) > 3 and refusal(403, "PERMISSION_DENIED", denied)
    stopped = unrecorded.run("--record")
    assert (stopped.code, len(gemini.calls), len(unrecorded.answers)) == (3, 4, 3)
    assert ("suspended" in stopped.err, unrecorded.key in stopped.err) == (True, False)
    gemini.fault = None
    assert (unrecorded.run("--record").code, len(gemini.calls)) == (0, ANSWERS + 1)


def test_a_service_that_hides_a_failure_of_gemini_gives_nothing_to_accept(checkout, matchrun):
    checkout.change(swallows_errors=True)
    checkout.add_case("hire a baker")
    checkout.gemini.fault = lambda *_: refusal(503, "UNAVAILABLE", "overloaded")
    result = checkout.gate("--record")
    assert (result.code, "Gemini left 1 request unanswered" in result.err) == (3, True)
    assert matchrun("accept", "--yes").code != 0


def test_a_summary_that_the_service_can_no_longer_read_is_replaced(checkout, gemini):
    checkout.change(summary_starts="gist:")
    before, result = checkout.answers, checkout.gate()
    assert (result.code, checkout.answers) == (3, before)
    assert "--record asks for another" in result.out + result.err
    assert (checkout.run("--record").code, checkout.answers) == (3, before)
    gemini.fault = lambda call, _: is_prompt(call) and written(f"gist: {len(gemini.calls)}")
    assert checkout.run("--record").code == 0
    assert b"summary:" not in b"".join(checkout.answers.values())


def test_other_summaries_of_the_same_prompts_are_not_blamed_on_the_matcher(unrecorded, gemini):
    gemini.fault = lambda call, _: is_prompt(call) and written("summary: tidy up")
    same_code = unrecorded.gate("--record", "--json")
    doubts = {finding["doubt"] for finding in same_code.json["gate"]["findings"]}
    assert (same_code.code, doubts) == (2, {"the cassette has other summaries"})
    unrecorded.change(prompt="Be vague")
    assert unrecorded.gate("--record").code == 1


def test_once_other_summaries_are_accepted_a_fault_is_blamed_again(unrecorded, gemini, matchrun):
    gemini.fault = lambda call, _: len(gemini.calls) == 1 and written("summary: add login form")
    assert (unrecorded.run("--record").code, matchrun("accept").code) == (0, 0)
    unrecorded.change(floor=101)
    assert unrecorded.gate().code == 1


def test_a_commit_that_gemini_always_blocks_can_be_left_out(unrecorded, gemini):
    blocked = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    gemini.fault = lambda call, _: "dead queue" in str(call.body) and web.json_response(blocked)
    stuck = unrecorded.run("--record")
    assert (stuck.code, "PROHIBITED_CONTENT" in stuck.out + stuck.err) == (3, True)
    assert sum("dead queue" in prompt for prompt in gemini.prompts) == 3
    corpus = read("cases/corpus.json")
    refused = {corpus["batches"][0]["commits"][-1]: "Gemini blocks it"}
    write("cases/corpus.json", corpus | {"refused": refused})
    assert (unrecorded.run("--record").code, unrecorded.gate().code) == (0, 0)


def test_two_branches_merge_cleanly_even_where_both_recorded_one_prompt(checkout, matchrun, repo):
    for branch in ("ours", "theirs"):
        repo.git("switch", "--create", branch, "main")
        checkout.change(prompt="Describe", title_starts=f"{branch} ")
        assert checkout.run("--record").code == 0
        Path("code.json").unlink()
        repo.commit(f"record on {branch}", {})
    repo.git("merge", "--no-edit", "ours")
    checkout.gemini.stop_listening()
    for branch in ("ours", "theirs"):
        checkout.change(prompt="Describe", title_starts=f"{branch} ")
        result = checkout.gate()
        assert (result.code, "two answers to 3 requests" in result.err) == (0, True)
    assert matchrun("cassette", "prune").code == 0
    assert (len(checkout.answers), checkout.gate().err) == (ANSWERS, "")


def test_prune_removes_just_what_no_case_or_commit_uses(checkout, matchrun):
    write("cases/golden.json", read("cases/golden.json")[:2])
    (checkout.cassette / "README.md").write_text("Ours.")
    before = checkout.answers
    listed, said = matchrun("cassette", "prune", "--dry-run").out.splitlines()
    assert (said, checkout.answers) == ("Would remove 1 answer of 9 from cases/cassette.", before)
    assert matchrun("cassette", "prune").code == 0
    assert before.keys() - checkout.answers.keys() == {Path(listed).name}
    assert (checkout.run().code, checkout.gemini.calls) == (0, [])


@pytest.mark.parametrize("code", [{"dies_at": "match"}, {"title_starts": "title: "}])
def test_prune_removes_nothing_unless_every_case_is_answered(checkout, matchrun, code):
    checkout.change(**code)
    before = checkout.answers
    assert (matchrun("cassette", "prune").code, checkout.answers) == (3, before)


def test_a_checkout_with_windows_line_ends_replays(checkout):
    for name, content in checkout.answers.items():
        (checkout.cassette / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert checkout.gate().code == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: json.dumps(json.loads(text) | {"matchrun_cassette": 2}), "newer"),
        (lambda text: text[:40], "JSON"),
        (lambda text: json.dumps(json.loads(text) | {"vector": "", "candidates": []}), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_by_name(checkout, spoil, cause):
    path = max(checkout.cassette.iterdir())
    assert read(path)["matchrun_cassette"] == 1
    path.write_text(spoil(path.read_text()))
    result = checkout.gate()
    assert (result.code, path.name in result.err, cause in result.err) == (2, True, True)


def test_240_vectors_of_3072_numbers_take_4_mb_and_keep_single_precision(tmp_path):
    numbers = random.Random(1)
    vector = [numbers.gauss(0, 0.02) for _ in range(3072)]
    requests = [Request("embedder", {"content": {"text": str(n)}}) for n in range(240)]
    recording = Cassette(tmp_path)
    for request in requests:
        recording.keep(request, Entry.of(request, {"values": vector}))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 4_000_000
    assert Cassette(tmp_path).play(requests[0])["values"] == pytest.approx(vector, rel=1e-7)
