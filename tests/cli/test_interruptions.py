import asyncio
import json
import random
import re
import resource
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from matchrun.batch.resume import SPOT_CHECKS
from matchrun.scoring.metrics import METRICS
from tests.support.builders import case, commit, write
from tests.support.commands import finish, wait_until
from tests.support.service import error

CONCURRENCY = 4


def start_and_hold(staging, calls, *flags, cold=False):
    """A real process, caught with the service's answers held back after so many calls."""
    service, held = staging.service, [True]
    service.calls = []

    async def hold(_call, _request):
        while len(service.calls) > calls and held:  # noqa: ASYNC110
            await asyncio.sleep(0.002)

    service.fault = hold
    arguments = staging.arguments("--concurrency", CONCURRENCY, *flags)
    process = staging.matchrun.start(*arguments, cold=cold)
    wait_until(lambda: len(service.calls) > calls)
    return process, held.clear


def kill_after(staging, calls, *flags):
    process, release = start_and_hold(staging, calls, *flags)
    process.kill()
    finish(process)
    release()
    wait_until(lambda: not staging.service.in_flight)


@pytest.mark.parametrize("names", ["SIGINT", "SIGTERM", "SIGHUP", "SIGINT SIGTERM"])
def test_a_signal_keeps_what_arrived_and_clears_the_meetings(staging, matchrun, names):
    numbers = [signal.Signals[name] for name in names.split()]
    staging.use_many_cases(200)
    process, release = start_and_hold(staging, 30)
    for number in numbers:
        process.send_signal(number)
    release()
    result = finish(process)
    assert (result.code, result.out, staging.service.filled) == (128 + numbers[0], "", {})
    assert "Traceback" not in result.err
    (snapshot,) = staging.snapshots
    assert len(snapshot.read_text("utf-8").splitlines()) > 10
    assert "unfinished" in matchrun("evaluate", "--response", snapshot).err


def test_a_second_signal_ends_a_clean_up_that_hangs(staging):
    process, release = start_and_hold(staging, 2)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    result = finish(process)
    release()
    assert (result.code, "could not clear" in result.err) == (130, True)
    assert staging.scratch_ids


def test_a_hang_up_is_ignored_under_nohup(staging):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    process, release = start_and_hold(staging, 2, cold=True)
    signal.signal(signal.SIGHUP, earlier)
    process.send_signal(signal.SIGHUP)
    release()
    assert finish(process).code == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_kill_then_resume_gives_the_same_summary(staging, seed):
    staging.use_many_cases(40)
    staging.spoil("c7")
    clean = staging.run("--json").json
    earlier = staging.snapshots[0].read_bytes()
    kill_after(staging, random.Random(seed).randrange(1, 2 * 40 + CONCURRENCY))

    resumed = staging.run("--resume", "--json")
    assert resumed.code == 0
    for key in (*METRICS, "cases"):
        assert resumed.json[key] == clean[key]
    assert len(staging.service.asked_titles) <= 40 + CONCURRENCY + SPOT_CHECKS
    assert (staging.service.filled, staging.snapshots[0].read_bytes()) == ({}, earlier)


def test_resume_finishes_a_torn_file_and_asks_edited_cases_again(staging, matchrun):
    staging.run("--concurrency", 1, "--label", "rc")
    (snapshot,) = staging.snapshots
    header, a, b, c, _ = snapshot.read_bytes().splitlines(keepends=True)
    snapshot.write_bytes(header + a + b + c[:50])
    staging.use_cases(case("b", application_reasons=["edited"]), case("c"), case("a"))
    staging.service.calls.clear()

    assert staging.run("--resume").code == 0
    assert staging.service.asked_titles[0] == "a"  # The spot check.
    assert snapshot.read_bytes() == header + a + b + c[:50]  # It alone holds b's old answer.
    scored = matchrun("evaluate", "--response", "rc", "--json").json
    assert [c["case_id"] for c in scored["cases"] if c["passed"]] == ["b", "c", "a"]


@pytest.fixture
def errored(staging):
    """The snapshot of a finished run of twelve cases, in which `b` has no answer."""
    staging.use_cases(*map(case, "abcdefghijkl"))
    staging.service.fault = lambda call, _: '"b"' in json.dumps(call.body) and error(400)
    assert staging.run().code == 3
    staging.service.fault, staging.service.calls = None, []
    return staging.snapshots[0]


def test_a_finished_runs_errors_go_into_a_new_snapshot(staging, errored):
    before = errored.read_bytes()
    assert staging.run("--resume").code == 0
    assert (sorted(staging.service.asked_titles), len(staging.snapshots)) == (list("abgl"), 2)
    assert errored.read_bytes() == before
    assert "lacks no answer" in staging.run("--resume").err


@pytest.mark.parametrize("flags", [("--top-k", 3), ("--repository-id", 2), ("--header", "X: y")])
def test_resume_starts_afresh_under_other_request_options(staging, errored, flags):
    assert "had other options" in staging.run("--resume", *flags).err
    assert len(staging.service.asked_titles) == 12


def test_old_answers_do_not_vouch_for_a_new_deployment(staging, errored):
    long_ago = (datetime.now(UTC) - timedelta(minutes=61)).isoformat()
    errored.write_text(re.sub('"at":"[^"]*"', f'"at":"{long_ago}"', errored.read_text("utf-8")))
    assert "over an hour old" in staging.run("--resume").err
    assert len(staging.service.asked_titles) == 12


def test_a_second_run_names_the_holder_and_a_killed_one_leaves_no_lock(staging):
    process, release = start_and_hold(staging, 1, cold=True)
    second = staging.run()
    process.kill()
    finish(process)
    release()
    assert second.code == 3
    assert f"pid {process.pid}" in second.err
    assert staging.run().code == 0


def test_a_full_disk_is_no_verdict_and_spoils_nothing(staging, matchrun):
    staging.start_baseline()
    stored = {
        path: path.read_bytes() for path in (*staging.snapshots, staging.folder / "baseline.json")
    }
    staging.use_many_cases(50)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    result = matchrun.process(*staging.arguments(), preexec_fn=limit_file_size)
    assert (result.code, staging.service.filled) == (3, {})
    assert "cannot be written" in result.err
    assert "Traceback" not in result.err
    assert {path: path.read_bytes() for path in stored} == stored
    assert staging.run("--resume", "--json").json["passed_cases"] == 50


def test_resume_names_a_damaged_run_and_starts_afresh(staging, errored):
    errored.write_text("spoilt\n")
    result = staging.run("--resume")
    assert (result.code, len(staging.service.asked_titles)) == (0, 12)
    assert f"starting afresh: {errored}: damaged" in result.err


@pytest.mark.parametrize(("deployment", "asked"), [("v1", 1 + SPOT_CHECKS), ("v2", 12)])
def test_resume_tells_deployments_apart_by_a_headers_value(staging, deployment, asked):
    staging.use_cases(*map(case, "abcdefghijkl"))
    staging.service.fault = lambda call, _: '"b"' in json.dumps(call.body) and error(400)
    staging.run("--header", "X-Deploy: v1")
    staging.service.fault, staging.service.calls = None, []
    staging.run("--header", f"X-Deploy: {deployment}", "--resume")
    assert len(staging.service.asked_titles) == asked


def test_resume_under_another_case_file_loses_no_paid_answer(staging):
    staging.use_many_cases(20)
    kill_after(staging, 24)
    (killed,) = staging.snapshots
    paid = killed.read_bytes()
    staging.service.commits["z"] = [commit("z")]
    assert staging.run("--resume", "--cases", write("other.json", [case("z")])).code == 0
    assert killed.read_bytes() == paid

    staging.service.calls.clear()
    resumed = staging.run("--resume", "--json").json
    carried = len(paid.splitlines()) - 1 - SPOT_CHECKS
    assert (resumed["carried"]["answers"], len(staging.service.asked_titles)) == (
        carried,
        20 - carried,
    )
    assert not killed.exists()


def test_resume_starts_afresh_when_the_answers_have_changed(staging, matchrun):
    staging.use_cases(*(case(f"n{n}", should_match=False) for n in range(6)), *map(case, "abcdef"))
    staging.start_baseline()
    staging.service.fault = lambda call, _: '"b"' in json.dumps(call.body) and error(400)
    staging.run()
    staging.service.fault, staging.service.commits = None, {"b": [commit("b")]}
    result = staging.gate("--resume", "--json")
    assert (result.code, result.json["passed_cases"], result.json["carried"]) == (1, 7, None)
    assert "starting afresh: the answer to a has changed" in result.err


def test_a_resume_never_renews_the_hour(staging, errored):
    def age(snapshot, minutes):
        def earlier(found):
            moment = datetime.fromisoformat(found[1]) - timedelta(minutes=minutes)
            return f'"at":"{moment.isoformat()}"'

        snapshot.write_text(re.sub('"at":"([^"]*)"', earlier, snapshot.read_text("utf-8")))

    age(errored, 40)
    staging.service.fault = lambda call, _: '"b"' in json.dumps(call.body) and error(400)
    assert (
        "8 answers carried from an earlier run, up to 40 minutes old" in staging.run("--resume").out
    )
    age(staging.snapshots[-1], 40)
    staging.service.fault, staging.service.calls = None, []
    assert staging.run("--resume", "--json").json["carried"] is None
    assert len(staging.service.asked_titles) == 12


def test_an_outage_in_between_does_not_cost_the_earlier_answers(staging, errored):
    staging.service.fault = lambda *_: error(401)
    assert staging.run("--resume").code == 3
    staging.service.fault = None
    assert staging.run("--resume", "--json").json["carried"]["answers"] == 8


def test_an_interrupted_run_is_not_replaced_by_an_older_one_of_its_label(staging, matchrun):
    staging.run("--label", "before")
    staging.run("--label", "after")
    kill_after(staging, 1, "--label", "after")
    for line in ("diff before after --fail-on-regression", "accept after", "sweep staging"):
        result = matchrun(*line.split())
        assert (result.code, "is unfinished" in result.err) == (3, True)


def test_a_kill_leaves_no_older_verdict_behind(staging):
    staging.run("--fail-on-failure", "--markdown", "summary.md")
    kill_after(staging, 1, "--markdown", "summary.md")
    assert Path("summary.md").read_text().startswith("## matchrun: NO VERDICT")


@pytest.mark.parametrize(("redeployed", "kept"), [(False, ["rc", {"v": "1"}]), (True, [None, {}])])
def test_a_resume_keeps_the_label_and_meta_only_with_the_answers(
    staging, matchrun, redeployed, kept
):
    staging.service.fault = lambda call, _: '"b"' in json.dumps(call.body) and error(400)
    staging.run("--label", "rc", "--meta", "v=1")
    staging.service.fault = None
    if redeployed:
        staging.spoil("a")
    staging.run("--resume")
    newest = matchrun("history", "--json").json["runs"][-1]
    assert [newest["label"], newest["meta"]] == kept
