import pytest

from matchrun.gate.bounds import Bounds, read_limits
from matchrun.plumbing.options import read
from tests.support.builders import response, write


@pytest.mark.parametrize(
    "given",
    [
        "recall_at_k=0.5, false_positive_count = 3",
        ["recall_at_k=0.5", "false_positive_count=3"],
        {"recall_at_k": 0.5, "false_positive_count": "3"},
    ],
)
def test_a_variable_flags_and_a_table_read_alike(given):
    assert read(Bounds, {"min": given})["min"] == {"recall_at_k": 0.5, "false_positive_count": 3}


@pytest.mark.parametrize(("setting", "kept"), [("min", 0.6), ("max", 0.4), ("max_drop", 0.4)])
def test_of_two_limits_the_stricter_holds(setting, kept):
    given = [f"recall_at_k={limit}" for limit in (0.4, 0.6, 0.5)]
    assert read_limits(given, setting) == {"recall_at_k": kept}


@pytest.mark.parametrize(
    ("setting", "given", "message"),
    [
        ("min", 0.5, "^takes METRIC=VALUE$"),
        ("min", "recall=1", "with one of recall_at_k, precision_at_k"),
        ("min", "recall_at_k=1.5", "^recall_at_k takes a number from 0 to 1, not '1.5'$"),
        ("min", "latency_p50_ms=1", "with one of"),
        ("max", "latency_p50_ms=slow", "takes a time, not"),
        ("min", "recall_at_k=1=1", "not '1=1'"),
        ("min", "recall_at_k=high", "not 'high'"),
        ("min", {"recall_at_k": True}, "not True"),
        ("max", "false_positive_count=-1", "takes a count, not"),
        ("max", "false_positive_count=inf", "takes a count, not"),
        ("max_drop", "false_positive_count=2", "a number from 0 to 1"),
    ],
)
def test_a_limit_that_cannot_be_meant_is_refused(setting, given, message):
    with pytest.raises(ValueError, match=message):
        read_limits(given, setting)


def test_latency_has_a_limit_only_when_one_is_given(staging, matchrun):
    staging.start_baseline()
    staging.service.delay = 0.02
    slow = staging.gate("--json")
    assert slow.code == 0

    def held_to(limit, stored=staging.snapshots[-1], *flags):
        return matchrun("evaluate", "--response", stored, "--max", limit, *flags)

    for key in ("latency_p50_ms", "latency_p95_ms"):
        assert held_to(f"{key}={slow.json[key]}").code == 0
        refused = held_to(f"{key}=15")
        assert (refused.code, f"{key} is {slow.json[key]:g}" in refused.out) == (1, True)
    saved = write("saved.json", response(a=[], b=[], c=[]))
    untimed = held_to("latency_p50_ms=15", saved, "--cases", "cases/golden.json")
    assert (untimed.code, "was not measured" in untimed.out) == (2, True)
