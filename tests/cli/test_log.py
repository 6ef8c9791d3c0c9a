import json
from collections import Counter

import pytest

from tests.support.service import error


@pytest.fixture
def flaky(staging):
    faults = [error(503, "busy\n\x1b[2J")]
    staging.service.fault = lambda call, _: call.is_match and faults and faults.pop()
    return staging


def test_log_json_has_one_event_for_each_run_attempt_and_case(flaky):
    result = flaky.run("--log-json", "--json", "--resume", "--concurrency", 1)
    events = [json.loads(line) for line in result.err.splitlines()]
    assert result.json["passed_cases"] == 3
    assert all({"level", "timestamp"} <= event.keys() for event in events)
    attempts = Counter((e["subject"], e["outcome"]) for e in events if e["event"] == "attempt")
    assert attempts == dict.fromkeys(
        [("a", "retrying"), *((name, "answered") for name in ("probe", *"abc", "clean-up"))], 1
    )
    assert [(e["case_id"], e["attempts"]) for e in events if e["event"] == "case"] == [
        ("a", 2),
        ("b", 1),
        ("c", 1),
    ]
    assert (events[1]["event"], events[-1]["verdict"]) == ("run started", "scored")


def test_an_error_is_json_too(staging):
    assert json.loads(staging.run("--log-json", "--top-k", 0).err)["level"] == "error"


@pytest.mark.parametrize(("flags", "lines"), [(["--quiet"], 0), ([], 1), (["--verbose"], 11)])
def test_how_much_is_said(flaky, flags, lines):
    err = flaky.run("--concurrency", 1, *flags).err
    assert (len(err.splitlines()), "\x1b" in err) == (lines, False)
