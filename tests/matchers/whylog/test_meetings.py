"""Cases as production sends them: in meetings, with their own repositories, and as drafts."""

import json

import pytest

from tests.support.builders import case, commit, read
from tests.support.service import error

STEP = {"timestamp": "00:01", "step": "적용합의", "content": "c", "utterance": "u"}


@pytest.fixture
def grouped(staging):
    members = [case(name, meeting_group="retro") for name in "abc"]
    staging.use_cases(members[0], case("alone"), *members[1:])
    return staging


def meetings(service):
    written = (call.applications for call in service.calls if call.is_write)
    return sorted([a["application_title"] for a in applications] for applications in written)


def test_a_group_is_one_write_and_one_match(grouped):
    assert grouped.run("--fail-on-failure").code == 0
    assert meetings(grouped.service) == [["a", "b", "c"], ["alone"]]
    assert (sum(call.is_match for call in grouped.service.calls), grouped.service.filled) == (2, {})


def test_a_filter_sends_the_whole_group_and_scores_only_its_own(grouped):
    scored = grouped.run("--case", "b", "--json").json["cases"]
    assert ([c["case_id"] for c in scored], meetings(grouped.service)) == (["b"], [["a", "b", "c"]])


def test_a_resume_carries_a_group_only_whole_and_in_the_same_company(staging):
    loners = [case(f"c{n}") for n in range(6)]
    group = [case(name, meeting_group="retro") for name in "ab"]

    def resumed_after(cut, now):
        staging.use_cases(loners[0], *group, *loners[1:])
        staging.run("--concurrency", 1)
        lines = staging.snapshots[-1].read_text().splitlines(keepends=True)[:-1]
        staging.snapshots[-1].write_text("".join(line for line in lines if cut not in line))
        staging.use_cases(loners[0], *now, *loners[1:])
        staging.service.calls.clear()
        assert staging.run("--resume", "--fail-on-failure").code == 0
        return [meeting for meeting in meetings(staging.service) if "a" in meeting]

    assert resumed_after('"c5"', group) == []
    assert resumed_after('"case_id":"b"', group) == [["a", "b"]]
    edited = [group[0], case("b", meeting_group="retro", application_reasons="new")]
    assert resumed_after('"c5"', edited) == [["a", "b"]]


def test_a_group_that_fails_errors_each_member_and_no_other(grouped):
    grouped.service.fault = lambda call, _: len(call.applications) > 1 and error(400)
    assert [bool(c["error"]) for c in grouped.run("--json").json["cases"]] == [
        True,
        False,
        True,
        True,
    ]


def test_inline_has_no_meetings_so_each_member_goes_alone(grouped):
    grouped.service.inline = True
    assert grouped.run("--fail-on-failure", "--case", "b").code == 0
    assert [call.body["application_title"] for call in grouped.service.calls if call.is_match] == [
        "b"
    ]


@pytest.mark.parametrize("flags", [(), ("--meeting-id", "real")])
def test_a_case_searches_its_own_repositories(staging, flags):
    staging.use_cases(case("a"), case("b", repository_ids=[3, 2]))
    staging.service.meetings["real"] = [{"application_title": title} for title in "ab"]
    assert staging.run("--concurrency", 1, "--fixture", "f.json", *flags).code == 0
    assert [call.body["repository_ids"] for call in staging.service.calls if call.is_match] == [
        [1],
        [2, 3],
    ]
    assert read("f.json")["result"]["repository_ids"] == [1, 2, 3]


def test_a_draft_is_asked_and_stored_but_never_scored_or_gated(staging, matchrun):
    draft = {"case_id": "d", "application_title": "d", "draft": True}
    staging.use_cases(case("a"), draft)
    staging.start_baseline()
    result = staging.gate("--fail-on-failure", "--json", "--fixture", "f.json")
    assert (result.code, result.json["total_cases"], result.json["drafts"]) == (0, 1, ["d"])
    assert read("f.json")["result"]["applications"][1]["recommended_commits"] == [commit("d")]
    assert list(read(staging.folder / "baseline.json")["cases"]) == ["a"]
    staging.service.fault = lambda call, _: '"d"' in json.dumps(call.body) and error(500)
    assert staging.gate("--retries", 0).code == 0


def test_a_run_of_drafts_alone_is_scored_as_nothing_and_passes_no_gate(staging, matchrun):
    staging.use_cases({"case_id": "d", "application_title": "d", "draft": True})
    result = staging.run("--html", "h", "--junit", "j", "--markdown", "m")
    assert (result.code, "1 draft not scored" in result.out) == (0, True)
    assert matchrun("history").code == 0
    assert "no case has a scored answer" in matchrun("sweep").err
    assert staging.run("--fail-on-failure").code == 2


def test_a_timeline_that_the_service_would_refuse_costs_no_call(staging):
    staging.use_cases(case("a"), case("b", timeline=[STEP, {"step": "적용합의", "content": "c"}]))
    result = staging.run()
    assert (result.code, staging.service.calls) == (2, [])
    assert "case 'b': timeline[1]: needs timestamp, utterance" in result.err
    staging.use_cases(case("a", timeline=[STEP | {"step": "agreement"}]))
    assert "skips unknown timeline steps" in staging.run().err


@pytest.mark.parametrize(
    ("size", "member_id", "problem"),
    [
        (101, None, "has 101 cases"),
        (1, "kim", "member_id must be a whole number"),
        (1, 1.5, "member_id must be a whole number"),
        (100, "7", None),
    ],
)
def test_check_and_run_refuse_what_the_service_would(staging, matchrun, size, member_id, problem):
    keys = {"meeting_group": "retro", "timeline": [STEP | {"member_id": member_id}]}
    staging.use_cases(*(case(f"c{n}", **keys) for n in range(size)))
    checked, run = matchrun("cases", "check"), staging.run("--case", "c0")
    if problem:
        assert (checked.code, run.code, staging.service.calls) == (1, 2, [])
        assert (problem in checked.out, problem in run.err) == (True, True)
    else:
        assert (checked.code, run.code) == (0, 0)


def test_a_meetings_retry_is_counted_once(grouped, matchrun):
    faults = [error(500), error(500)]
    grouped.service.fault = lambda call, _: len(call.applications) > 1 and faults and faults.pop()
    assert grouped.run("--json", "--repeat", 2).json["retries"] == 2
    assert matchrun("evaluate", "--response", "staging", "--json").json["retries"] == 2
