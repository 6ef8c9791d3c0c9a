"""What the baseline learns of an answer's form, and when it has seen too little to learn."""

import itertools

import pytest
from aiohttp import web

from matchrun.gate.broken import BY_LUCK, is_no_luck
from tests.support.builders import case, commit, sha
from tests.support.service import error
from tests.support.team import kinds


@pytest.fixture
def filled(staging):
    """Twenty cases whose answers have the fields that the back end needs."""
    staging.use_cases(*(case(f"c{n}", application_id=n) for n in range(20)))
    fields = {"repository_id": 1, "reason": "why", "count": 0, "ref": None}
    for name in list(staging.service.commits):
        staging.service.commits[name] = [commit(name, **fields), commit("x", 80, **fields)]
    staging.service.inline = True
    staging.start_baseline()
    return staging


def change(staging, names, **fields):
    for name in names:
        staging.service.commits[name] = [c | fields for c in staging.service.commits[name]]


@pytest.mark.parametrize(
    ("fields", "everywhere", "found", "named"),
    [
        ({"repository_id": None}, True, "broken_field", "repository_id of the recommendations"),
        ({"reason": ""}, True, "broken_field", "reason of the recommendations was always filled"),
        ({"count": "0"}, False, "broken_field", "count of the recommendations was of type number"),
        ({"repository_id": None}, False, "broken_list", "repository_id"),
        ({"repository_id": 2}, False, "broken_list", "repository_id"),
        ({"reason": ""}, False, None, ""),
        ({"ref": "main", "more": 1, "count": 0.5}, True, None, ""),
    ],
)
def test_a_field_stays_filled_and_keeps_its_type(
    filled, matchrun, fields, everywhere, found, named
):
    change(filled, list(filled.service.commits) if everywhere else ["c3"], **fields)
    result = filled.gate("--json")
    first = next(iter(result.json["gate"]["findings"]), {"kind": None, "message": ""})
    assert (result.code, first["kind"], named in first["message"]) == (
        int(bool(found)),
        found,
        True,
    )
    assert matchrun("diff", "--fail-on-regression").code == result.code
    assert matchrun("accept").code == 2 * result.code
    assert (matchrun("accept", "--yes").code, filled.gate().code) == (0, 0)


def test_an_id_must_come_back_only_where_one_is_sent(filled):
    def forgetful(call, _):
        return filled.service.answer(call._replace(body=call.body | {"application_id": None}))

    filled.service.fault = forgetful
    assert "application_id of the application was always filled" in filled.gate().out
    filled.service.fault = None
    filled.use_many_cases(20)
    assert filled.gate().code == 0


def test_cut_hashes_are_broken_though_they_score_alike(filled):
    filled.service.commits["c3"][0]["commit_hash"] = sha("c3")[:7]
    result = filled.gate("--json")
    assert (result.code, kinds(result.json["gate"])) == (1, {"broken_list": ["c3"]})
    assert "commit_hash" in result.json["gate"]["findings"][0]["message"]


@pytest.mark.parametrize("listed", ["c0 y:80 y:80", "c0 x:80 y:85", "c0 x:80 y:69"])
@pytest.mark.parametrize(
    ("cases", "other", "code"), [(20, False, 1), (19, False, 0), (20, True, 0)]
)
async def test_a_list_is_held_to_what_enough_accepted_lists_all_kept(
    team, listed, cases, other, code
):
    team.has_many(cases, "{} x:80")
    if other:
        team.has("other", "x:60 x:60 other")
    found, gate = await team.judges(c0=listed)
    assert (found, kinds(gate)) == (code, {"broken_list": ["c0"]} if code else {})


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({"repository_id": None}, ["broken_field", "broken_list"]),
        ({"reason": ""}, ["broken_field"]),
        ({"commit_hash": sha("x")[:7]}, ["broken_list"]),
        ({"reason": "", "commit_hash": sha("new")}, []),
        ({"confidence": 69}, []),
    ],
)
def test_a_tiny_baseline_doubts_its_own_commits_once_they_break(staging, fields, found):
    staging.use_cases(case("a", accepted_commit_hashes=[sha("x"), sha("new")]))
    filled = {"repository_id": 1, "reason": "why"}
    staging.service.commits["a"] = [commit("a", **filled), commit("x", 70, **filled)]
    staging.start_baseline()
    change(staging, ["a"], **{key: fields[key] for key in fields.keys() & filled.keys()})
    staging.service.commits["a"][1] |= fields
    result = staging.gate("--json")
    assert (result.code, list(kinds(result.json["gate"]))) == (2 if found else 0, found)
    assert all(finding["doubt"] == BY_LUCK for finding in result.json["gate"]["findings"])


def test_a_broken_answer_that_was_accepted_passes_among_many_whole_ones(filled, matchrun):
    filled.use_many_cases(21)
    filled.service.commits["c20"] = [commit("c20", repository_id=None)]
    assert filled.gate().code == 1
    assert (matchrun("accept", "--yes").code, filled.gate().code) == (0, 0)


async def test_a_filtered_run_is_held_to_what_the_whole_baseline_shows(team):
    team.has_many(20, "{} x:80")
    team.has("q", "x:60 q", tags="quarantine")
    await team.accept()
    team.lists["c0"] = "c0 x:60"
    assert (await team.gate(case_ids=["c0"])).exit_code == 1


async def test_a_new_question_may_get_weak_answers_but_no_broken_ones(team):
    team.has_many(20)
    await team.accept()
    for listed, code in [("x:40", 0), ("x:40 x:40", 1)]:
        team.has("new", listed, should_match=False)
        assert (await team.gate()).exit_code == code


@pytest.mark.parametrize(
    ("held", "broken", "asked", "due"),
    [
        (20, 0, 20, False),
        (20, 1, 500, True),
        (19, 1, 19, False),
        (19, 5, 19, True),
        (3, 3, 3, False),
        (4, 4, 4, True),
        (2, 5, 5, True),
        (0, 500, 500, False),
    ],
)
def test_few_answers_make_a_rule_only_against_a_wide_break(held, broken, asked, due):
    assert is_no_luck(held, broken, asked) is due


def gate_through(staging, calls, fault=lambda: error(500), concurrency=1):
    count = itertools.count()
    staging.service.fault = lambda call, _: call.is_match and next(count) in calls and fault()
    return staging.gate("--concurrency", concurrency, "--json")


def gateway():
    return web.Response(status=500, text="<h1>500 Internal Server Error</h1>")


@pytest.mark.parametrize(
    ("calls", "fault", "concurrency", "code"),
    [
        ([3, 12], lambda: error(500), 1, 1),
        (range(1, 99, 3), lambda: error(500), 4, 1),
        ([3], lambda: error(500), 1, 0),
        (range(6, 16), lambda: error(500), 4, 0),
        (range(1, 99, 3), gateway, 1, 0),
        (range(1, 99, 3), lambda: error(502), 1, 0),
        (range(1, 99, 3), lambda: error(500, "429 RESOURCE_EXHAUSTED"), 1, 0),
    ],
    ids=["a tenth", "a third", "once", "an outage", "gateway", "gemini", "quota"],
)
def test_crashes_count_though_retries_hide_them(filled, matchrun, calls, fault, concurrency, code):
    result = gate_through(filled, calls, fault, concurrency)
    assert (result.code, list(kinds(result.json["gate"]))) == (code, ["unstable_service"] * code)
    if code:
        assert matchrun("accept").code == 2
        assert matchrun("accept", "--yes").code == 0
        assert gate_through(filled, calls, fault, concurrency).code == 0


def test_a_service_that_always_crashed_a_little_is_not_blamed_for_a_bad_night(filled, matchrun):
    assert (gate_through(filled, [3]).code, matchrun("accept").code) == (0, 0)
    assert gate_through(filled, [3, 9, 15]).code == 2
    assert gate_through(filled, range(1, 24, 2)).code == 1
