import asyncio
import gzip
import random
import socket
import threading
import time
from collections import Counter

import pytest
from aiohttp import web

from matchrun.matchers.retrying import Pacer
from matchrun.matchers.whylog import failures
from matchrun.scoring.metrics import METRICS
from tests.support.builders import case, commit
from tests.support.commands import finish, wait_until
from tests.support.service import FakeService, error

QUOTA = "429 RESOURCE_EXHAUSTED"


async def hang(_request):
    await asyncio.sleep(3)
    return error(500)


async def hang_up(request):
    request.transport.abort()
    return web.Response()


async def trickle(request):
    response = web.StreamResponse()
    await response.prepare(request)
    for _ in range(6000):
        await response.write(b" ")
        await asyncio.sleep(0.01)
    return response


RETRYABLE = {
    **{str(s): lambda _, s=s: error(s) for s in (404, 408, 429, 500, 502, 503, 504, 520, 530)},
    "quota": lambda _: error(502, QUOTA),
    "html": lambda _: web.Response(text="<html>"),
    "empty": lambda _: web.Response(),
    "no application": lambda _: web.json_response({"applications": []}),
    "error in a 200": lambda _: web.json_response({"isSuccess": False}),
    "hang": hang,
    "hang up": hang_up,
}


def title_in(service, call):
    held = call.applications or service.meetings.get(call.body.get("meeting_id"))
    return held[0]["application_title"] if held and not call.is_clear else None


@pytest.mark.parametrize("name", RETRYABLE)
def test_a_transient_fault_is_retried(staging, name):
    faults = [RETRYABLE[name]]
    staging.service.fault = lambda call, request: call.is_match and faults and faults.pop()(request)
    result = staging.run("--json", "--timeout", 1, "--fail-on-failure")
    assert (result.code, result.json["retries"]) == (0, 1)
    assert "retrying" in result.err
    rewritten = name in ("no application", "error in a 200")
    assert len(staging.service.asked_titles) == 3 + rewritten


def test_thirty_percent_of_requests_failing_changes_no_figure(staging, matchrun):
    staging.use_cases(*(case(f"c{n}", should_match=n % 5 > 0) for n in range(500)))
    for n in range(0, 500, 3):
        staging.spoil(f"c{n}")
    clean = staging.run("--json").json
    dice, thrown = random.Random(7), Counter()

    def unreliable(call, request):
        name = dice.choice(list(RETRYABLE))
        if dice.random() >= 0.3 or (name == "no application" and not call.is_match):
            return None
        thrown[name] += 1
        return RETRYABLE[name](request)

    staging.service.fault = unreliable
    flags = ("--retries", 40, "--timeout", 0.5, "--concurrency", 32, "--json")
    result = matchrun.process(*staging.arguments(*flags))
    assert (result.code, set(thrown)) == (0, set(RETRYABLE))
    for key in (*METRICS, "cases"):
        assert result.json[key] == clean[key]
    assert staging.service.filled == {}


def test_a_refused_connection_is_retried_until_the_service_is_back(staging, matchrun):
    staging.service.stop_listening()
    process = matchrun.start(*staging.arguments("--retries", 1000))
    first_line = process.stderr.readline()
    staging.service.listen()
    assert finish(process).code == 0
    assert "connection refused" in first_line


def test_another_4xx_errors_its_case_without_a_retry(staging):
    staging.service.fault = lambda call, _: (
        title_in(staging.service, call) == "b" and error(400, "no")
    )
    result = staging.run("--json")
    assert (result.code, result.json["passed_cases"], result.json["retries"]) == (3, 2, 0)
    assert "HTTP 400" in result.json["cases"][1]["error"]


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (401, "access was refused"),
        (403, "access was refused"),
        (302, "redirects"),
        (405, "path is wrong"),
    ],
)
def test_a_fault_that_no_case_can_escape_stops_the_run_at_once(staging, status, cause):
    staging.use_many_cases(30)
    with FakeService() as elsewhere:
        headers = {"Location": elsewhere.url}
        staging.service.fault = lambda call, _: call.is_match and error(status, headers=headers)
        result = staging.run("--concurrency", 2)
    assert (result.code, elsewhere.calls, staging.service.filled) == (3, [], {})
    assert result.out.count(cause) == 1
    assert len(staging.service.asked_titles) <= 2


def test_an_unknown_host_stops_the_run_at_once(staging, monkeypatch):
    lookups = []

    def resolve_nothing(host, *_, **__):
        lookups.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", resolve_nothing)
    result = staging.run("--url", "http://whylog.invalid")
    assert (result.code, lookups) == (3, ["whylog.invalid"])
    assert "unknown host whylog.invalid" in result.out


def test_three_cases_in_a_row_out_of_retries_mean_the_service_is_down(staging):
    staging.use_many_cases(30)
    staging.service.fault = lambda call, _: call.is_write and error(500)
    result = staging.run("--concurrency", 1, "--retries", 1, "--json")
    assert (result.code, result.json["error_cases"]) == (3, 30)
    assert len(staging.service.asked_titles) == 3 * 2
    assert "the service is down" in result.err


def test_cases_that_always_fail_between_successes_do_not_end_the_run(staging):
    staging.use_many_cases(9)
    doomed = {"c0", "c1", "c3", "c4", "c6"}
    staging.service.fault = lambda call, _: title_in(staging.service, call) in doomed and error(500)
    assert staging.run("--concurrency", 1, "--retries", 0, "--json").json["passed_cases"] == 4


@pytest.mark.parametrize("outcome", ["timeout", "gateway"])
def test_a_write_that_lands_late_changes_no_answer_and_is_cleared(staging, outcome):
    service, late = staging.service, []

    def delay_the_first_write(call, request):
        if call.is_write and not late:
            late.append(call)
            return hang(request) if outcome == "timeout" else web.Response(status=504)
        if call.is_match:
            service.answer(late[0])
        return None

    service.fault = delay_the_first_write
    assert staging.run("--concurrency", 1, "--timeout", 1, "--fail-on-failure").code == 0
    doubtful = late[0].body["meeting_id"]
    assert all(call.body["meeting_id"] != doubtful for call in service.calls if call.is_match)
    assert (service.filled, staging.scratch_ids) == ({}, [doubtful])

    service.fault = None
    service.answer(late[0])
    staging.run()
    assert (service.filled, staging.scratch_ids) == ({}, [])


def test_a_meeting_that_cannot_be_cleared_is_named_and_left_for_the_next_run(staging):
    service = staging.service
    service.fault = lambda call, _: call.is_clear and service.filled and error(500)
    result = staging.run("--quiet")
    assert (result.code, sorted(service.filled)) == (0, staging.scratch_ids)
    assert "could not clear" in result.err
    service.fault = None
    staging.run()
    assert service.filled == {}


def test_retry_after_holds_back_every_worker(staging):
    moments = []

    def overloaded_once(_call, _request):
        moments.append(time.monotonic())
        return len(moments) == 2 and error(429, headers={"Retry-After": "1"})

    staging.use_many_cases(10)
    staging.service.fault, staging.service.delay = overloaded_once, 0.05
    assert staging.run("--concurrency", 2).code == 0
    assert sum(moment < moments[1] + 1 for moment in moments) <= 4


def test_the_deadline_ends_the_run_with_no_verdict_and_nothing_filled(staging):
    release = threading.Event()

    async def stall(call, _):
        while call.is_match and not release.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    staging.service.fault = stall
    result = staging.run("--deadline", 0.5)
    release.set()
    wait_until(lambda: not staging.service.in_flight)
    assert (result.code, staging.service.filled) == (3, {})
    assert "the deadline of 0.5 s passed" in result.out


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            lambda _: web.Response(
                body=gzip.compress(b" " * 17_000_000), headers={"Content-Encoding": "gzip"}
            ),
            "limit of 16 MB",
        ),
        (lambda _: web.Response(body=b"[" * 100_000), "nested too deep"),
        (lambda _: web.Response(body=b"[" * 101 + b"1" + b"]" * 101), "nested too deep"),
        (trickle, "timed out after 1 s"),
    ],
)
def test_an_outsized_or_endless_body_errors_its_case(staging, fault, message):
    staging.use_cases(case("a"))
    staging.service.fault = lambda call, request: call.is_match and fault(request)
    result = staging.run("--json", "--timeout", 1, "--retries", 0)
    assert result.code == 3
    assert message in result.json["cases"][0]["error"]


def test_the_answer_to_a_namesake_is_not_taken(staging):
    staging.use_cases(*(case(n, application_title="t", application_id=n) for n in "12"))
    stale = {"application_id": 1, "application_title": "t", "recommended_commits": [commit("2")]}
    staging.service.fault = lambda call, _: (
        call.is_match and web.json_response({"applications": [stale]})
    )
    assert "lacks the application" in staging.run("--json").json["cases"][1]["error"]


def test_a_case_that_loses_each_quota_window_to_others_is_not_given_up(staging):
    staging.use_many_cases(30)
    refusals = Counter()

    def quota(call, _):
        title = call.is_write and title_in(staging.service, call)
        if title and refusals[title] < {"c0": 4, "c1": 1}.get(title, 0):
            refusals[title] += 1
            return error(502, QUOTA)
        return None

    staging.service.fault, staging.service.delay = quota, 0.005
    assert staging.run("--retries", 2, "--concurrency", 2, "--backoff", 0.05).code == 0


def test_a_case_that_alone_is_refused_gets_only_its_retries(staging):
    staging.service.fault = lambda call, _: title_in(staging.service, call) == "a" and error(429)
    assert staging.run("--retries", 2, "--backoff", 0.05).code == 3
    assert staging.service.asked_titles.count("a") == 3


def test_a_redeploy_that_loses_the_meetings_costs_no_further_retry(staging):
    faults = [error(503)]

    def redeploy(call, _):
        if call.is_match and faults:
            staging.service.meetings.clear()
            return faults.pop()
        return None

    staging.service.fault = redeploy
    assert staging.run("--retries", 1, "--concurrency", 1).code == 0


def test_a_stopped_run_does_not_wait_out_retry_after_to_clear(staging):
    held = {"Retry-After": "100"}
    staging.service.fault = lambda call, _: call.is_match and error(429, headers=held)
    assert (staging.run("--deadline", 0.5).code, staging.service.filled) == (3, {})


def test_a_404_before_any_answer_stops_the_run_at_once(staging):
    staging.service.fault = lambda *_: error(404)
    result = staging.run("--concurrency", 1)
    assert (result.code, len(staging.service.calls)) == (3, 2)
    assert "path is wrong" in result.out


def from_gemini(code, status, message="no", quotas=(), delay="0s"):
    """As the service words it. Google puts the quota's name after a long message."""
    details = [{"violations": [{"quotaId": name} for name in quotas]}, {"retryDelay": delay}]
    body = {"error": {"code": code, "message": message + " See the docs." * 40, "details": details}}
    return f"Gemini 임베딩 생성 실패: {code} {status}. {body}"


PER_MINUTE, PER_DAY = "EmbedRequestsPerMinute-FreeTier", "EmbedRequestsPerDay-FreeTier"


@pytest.mark.parametrize(
    ("status", "text", "cause"),
    [
        (500, "GEMINI_API_KEY가 설정되지 않았습니다.", "key is bad or missing"),
        (502, from_gemini(400, "INVALID_ARGUMENT", "API key not valid."), "key is bad or missing"),
        (502, from_gemini(403, "PERMISSION_DENIED", "Check quota."), "may be revoked"),
        (502, from_gemini(401, "UNAUTHENTICATED"), "may be revoked"),
        (502, from_gemini(404, "NOT_FOUND"), "may be retired"),
        (502, from_gemini(404, "Not Found"), "may be retired"),
        (502, from_gemini(400, "FAILED_PRECONDITION"), "region or account"),
        (502, from_gemini(429, "RESOURCE_EXHAUSTED", "limit: 0, model"), "no further call"),
        (
            502,
            from_gemini(429, "RESOURCE_EXHAUSTED", quotas=[PER_MINUTE, PER_DAY]),
            f"daily Gemini quota is spent ({PER_DAY})",
        ),
    ],
    ids=lambda value: str(value)[:45],
)
def test_a_refusal_by_gemini_that_no_retry_cures_stops_the_run_at_once(
    staging, status, text, cause
):
    staging.service.fault = lambda call, _: call.is_write and error(status, text)
    result = staging.run("--concurrency", 1)
    assert (result.code, staging.service.asked_titles, staging.scratch_ids) == (3, ["a"], [])
    assert cause in result.out


@pytest.mark.parametrize(
    ("text", "attempts", "cause"),
    [
        (from_gemini(400, "INVALID_ARGUMENT"), 1, "Gemini refuses the request"),
        (
            from_gemini(429, "RESOURCE_EXHAUSTED", "limit: 100", [PER_MINUTE], "0.01s"),
            3,
            PER_MINUTE,
        ),
        (from_gemini(503, "UNAVAILABLE"), 3, "503 UNAVAILABLE"),
        ("upstream 10.0.0.4:404 is unreachable", 3, "unreachable"),
    ],
    ids=range(4),
)
def test_any_other_502_costs_only_its_case(staging, text, attempts, cause):
    service = staging.service
    service.fault = lambda call, _: title_in(service, call) == "a" and error(502, text)
    report = staging.run("--retries", 2, "--json").json
    assert (report["passed_cases"], service.asked_titles.count("a")) == (2, attempts)
    assert cause in report["cases"][0]["error"]


@pytest.mark.parametrize(("delay", "wait"), [("34.5s", 34.5), ("9000s", 120)])
def test_the_wait_that_gemini_asks_for_is_honoured(delay, wait):
    text = "502: " + from_gemini(429, "RESOURCE_EXHAUSTED", quotas=[PER_MINUTE], delay=delay)
    assert failures.from_gemini(text).retry_after == wait


def test_rate_spaces_the_requests_of_a_run(staging):
    moments = []
    staging.service.fault = lambda *_: moments.append(time.monotonic())
    began = time.monotonic()
    assert staging.run("--rate", 20).code == 0
    assert moments[6] - began >= 6 / 20  # A slow machine only makes this more true.


def test_the_run_speeds_up_again_after_an_overload(staging, monkeypatch):
    gaps, turn = [], Pacer.turn
    monkeypatch.setattr(Pacer, "turn", lambda pacer: gaps.append(pacer.gap) or turn(pacer))
    faults = [error(503)]
    staging.use_many_cases(12)
    staging.service.fault = lambda *_: faults and faults.pop()
    assert staging.run("--concurrency", 1).code == 0
    assert (gaps[0], gaps[1] > 0, gaps[20]) == (0, True, 0)
