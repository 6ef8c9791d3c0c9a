import asyncio
import gc
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import matchrun as library
from matchrun import Case, MatchrunError, Recommendation, TransientError, WhyLog, evaluate, run
from tests.support.builders import case, commit, read, sha, write
from tests.support.service import error
from tests.support.shared import ROOT
from tests.support.whylog import validate

CASES = [Case(**case(name)) for name in "abc"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def right(query):
    return [Recommendation(commit_hash=sha(query.title), confidence=90)]


def test_the_import_is_lazy_and_every_public_name_has_a_contract():
    code = "import sys, matchrun; print(*sorted(sys.modules))"
    env = {"PYTHONPATH": str(ROOT / "runner")}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    heavy = [name for name in loaded if name.startswith(("matchrun.", "pydantic", "aiohttp"))]
    assert heavy == ["matchrun.plumbing", "matchrun.plumbing.version"]
    assert all(getattr(library, name).__doc__ for name in library.__all__)
    assert not hasattr(library, "nothing")


async def test_a_run_prints_nothing_and_leaves_the_process_as_it_was(service, capfd, monkeypatch):
    def state():
        return gc.isenabled(), gc.get_threshold(), signal.getsignal(signal.SIGTERM)

    Path("matchrun.toml").write_text("not even TOML")
    monkeypatch.setenv("MATCHRUN_TOP_K", "1")
    faults, before = [error(503)], state()
    service.commits["a"] = [commit("x"), commit("a")]
    service.fault = lambda *_: faults and faults.pop()
    report = await run(CASES, WhyLog(service.url, repository_ids=[1]), target="t", backoff=0.001)
    assert (report.verdict, report.exit_code, report.metrics["recall_at_k"]) == ("scored", 0, 1 / 3)
    assert (tuple(capfd.readouterr()), state(), service.filled) == (("", ""), before, {})
    with pytest.raises(AttributeError):
        report.stopped = "a report is frozen"


async def test_to_json_is_what_the_command_prints(matchrun):
    report = await run(CASES, right, target="t")
    assert evaluate().to_json() == matchrun("evaluate", "--response", "t", "--json").json
    assert json.loads(json.dumps(report.to_json())) == report.to_json()


async def test_runs_share_a_loop_or_take_threads_but_not_a_target():
    in_a_thread = asyncio.to_thread(asyncio.run, run(CASES, right, target="thread"))
    others = (run(CASES, right, target=name) for name in ("one", "two", "two"))
    *reports, refused = await asyncio.gather(in_a_thread, *others, return_exceptions=True)
    assert [report.metrics["recall_at_k"] for report in reports] == [1, 1, 1]
    assert "another matchrun holds the target two" in str(refused)


async def test_a_cancelled_run_clears_its_meetings_and_can_be_resumed(service):
    asked = asyncio.Event()
    service.delay, whylog = 0.02, WhyLog(service.url, [1])
    task = asyncio.create_task(
        run(CASES, whylog, concurrency=1, on_progress=lambda *_: asked.set())
    )
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert service.filled == {}
    assert (await run(CASES, whylog, resume=True)).exit_code == 0


async def test_a_query_holds_the_question_and_no_label():
    seen = []
    golden = case(
        "id",
        application_title=" the  title",
        application_reasons=["why", ""],
        repository_ids=2,
        tags="x",
    )
    await run([Case(**golden)], lambda query: seen.append(query) or [], top_k=3)
    assert seen == [library.Query("the title", ("why",), (), (2,), 3, None)]


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize(
    ("trouble", "attempts", "message"),
    [
        (KeyError("k"), 1, "raised KeyError: 'k'"),
        (SystemExit(0), 1, "raised SystemExit: 0"),
        (StopIteration(), 1, "StopIteration"),
        (asyncio.CancelledError(), 1, "raised CancelledError"),
        (ValueError("GET http://u:s3cr3t@h/?key=s3cr3t"), 1, "http://[redacted]@h/?[redacted]"),
        (TransientError("busy"), 3, "busy"),
        (ConnectionResetError(), 3, "raised ConnectionResetError"),
        (TimeoutError("its own"), 3, "raised TimeoutError: its own"),
        (None, 1, "returned NoneType"),
        ([sha("b")], 1, "list holds a str"),
        ([Recommendation(sha("b"), "high")], 1, "raised ValueError"),
    ],
)
async def test_a_matcher_that_fails_makes_that_case_an_error(is_plain, trouble, attempts, message):
    asked = []

    def plain(query):
        asked.append(query.title)
        if query.title != "b":
            return [Recommendation(sha(query.title))]
        if isinstance(trouble, BaseException):
            raise trouble
        return trouble

    async def awaited(query):
        return plain(query)

    report = await run(CASES, plain if is_plain else awaited, retries=2, backoff=0.001)
    assert (report.exit_code, report.unanswered, asked.count("b")) == (3, ["b"], attempts)
    assert message in report.outcomes[1].error


async def test_concurrency_and_the_timeout_hold_for_a_function():
    in_flight, peaks = [], []

    async def slow(query):
        in_flight.append(query)
        peaks.append(len(in_flight))
        try:
            await asyncio.sleep(60 if query.title == "c0" else 0)
        finally:
            in_flight.pop()
        return []

    cases = [Case(**case(f"c{n}")) for n in range(12)]
    report = await run(cases, slow, concurrency=3, timeout=0.5, retries=0)
    assert (max(peaks), report.outcomes[0].error) == (3, "the matcher timed out after 0.5 s")


async def test_a_functions_answers_are_stored_and_make_a_fixture_like_a_services(shared):
    def numeric(query):
        found = f" {sha(query.title).upper()}"
        yield Recommendation(found, np.float32(75), "subject\nbody", {"keyword": np.int64(30)})

    report = await run(CASES, numeric, fail_on_failure=True)
    report.write(fixture="f.json")
    validate(shared, read("f.json"), "ApiResponse_ApplicationCommitMatchResponse_")
    assert report.outcomes[0].top == (Recommendation(sha("a"), 75, "subject", (("keyword", 30),)),)
    for again in (evaluate(), evaluate("f.json", CASES)):
        assert again.to_json()["cases"] == report.to_json()["cases"]


@pytest.mark.parametrize(
    ("cases", "matcher", "keywords", "message"),
    [
        (CASES, right, {"topk": 3}, "did you mean top_k"),
        (CASES, right, {"top_k": True}, "top_k"),
        (CASES, right, {"target": "../x"}, "may hold only"),
        (CASES, "http://127.0.0.1", {}, "give a matchrun.WhyLog"),
        (CASES * 2, right, {}, "used by 2 cases"),
        ([case("a")], right, {}, "give one matchrun.Case"),
        ("absent.json", right, {}, "cannot be read"),
    ],
)
async def test_bad_input_is_refused_before_anything_is_stored(cases, matcher, keywords, message):
    with pytest.raises(MatchrunError, match=message):
        await run(cases, matcher, **keywords)
    assert list(Path().iterdir()) == []


def test_the_command_gates_a_function_whatever_it_prints(matchrun, monkeypatch):
    def gate(body, *flags):
        Path("mine.py").write_text(
            f"from matchrun import *\nprint('loading')\ndef match(query):\n {body}"
        )
        flags = ("--matcher", "mine:match", "--fail-on-regression", "--json", *flags)
        return matchrun.process("run", *flags)

    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write("cases/golden.json", [case("a")])
    found = f"print('asked'); return [Recommendation('{sha('a')}', 90)]"
    assert gate(found).json["verdict"] == "gate not applied"
    assert matchrun("accept").code == 0
    assert [gate(body).code for body in (found, "return []", "exit(0)", "(")] == [0, 1, 3, 2]
    hung = gate("__import__('time').sleep(600)", "--timeout", 0.1, "--retries", 0)
    assert "timed out" in hung.json["cases"][0]["error"]


async def test_the_deadline_holds_for_a_matcher_that_never_awaits():
    async def blocking(_query):
        time.sleep(0.01)  # noqa: ASYNC251
        return []

    cases = [Case(**case(f"c{n}")) for n in range(200)]
    assert (await run(cases, blocking, deadline=0.05)).stopped == "the deadline of 0.05 s passed"


async def test_meta_keeps_a_version_that_only_looks_like_a_password():
    meta = {"image": "app:1.2@sha256:abc", "source": "git+https://host/team/app@abc1234"}
    assert (await run(CASES, right, meta=meta)).to_json()["meta"] == meta
