"""Answers that would read as a result, and are none."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.builders import case, commit, write


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (
            '{"application_title":"n","recommended_commits":[{}],"recommended_commits":[]}',
            "is repeated",
        ),
        ('{"application_title":"n","error":"quota","recommended_commits":null}', "quota"),
        (
            '{"applications":[{"application_title":"n","error":"quota","recommended_commits":[]}]}',
            "quota",
        ),
        ('{"applications":[{"application_title":"n","recommended_commits":null}]}', "is null"),
        ('{"errors":["quota"],"applications":[{"application_title":"n"}]}', "quota"),
    ],
)
def test_live_or_saved_it_is_an_error(staging, matchrun, body, why):
    staging.use_cases(case("n", should_match=False))
    staging.service.fault = lambda call, _: call.is_match and web.Response(text=body)
    live = staging.run("--retries", 1, "--fail-on-failure")
    assert (live.code, why in live.out) == (3, True)
    Path("saved.json").write_text(body)
    saved = matchrun("evaluate", "--response", "saved.json", "--fail-on-failure")
    assert (saved.code in (2, 3), why in saved.out + saved.err) == (True, True)


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
@pytest.mark.parametrize("message", ["whole", "cut \\ud83d"])
def test_what_is_stored_and_written_is_strict_json(staging, matchrun, number, message):
    def refuse(constant):
        raise AssertionError(constant)

    staging.use_cases(case("n", should_match=False))
    listed = f'[{{"commit_hash":"abcdef1","confidence":{number},"commit_message":"{message}"}}]'
    body = f'{{"application_title":"n","recommended_commits":{listed}}}'
    staging.service.fault = lambda call, _: call.is_match and web.Response(text=body)
    assert staging.run("--fixture", "live.json", "--fail-on-failure").code == 1
    Path("saved.json").write_text(body)
    matchrun("evaluate", "--response", "saved.json", "--fixture", "again.json")
    texts = [Path(name).read_text() for name in ("live.json", "again.json")]
    for text in [*texts, *staging.snapshots[0].read_text().splitlines()]:
        json.loads(text, parse_constant=refuse)


def test_confidences_from_0_to_1_have_no_verdict_until_the_threshold_is_a_fraction(
    staging, matchrun
):
    staging.use_cases(case("a"), case("n", should_match=False))
    staging.run("--label", "percent")
    staging.service.commits = {"a": [commit("a", 1)], "n": [commit("junk", 0.99)]}
    result = staging.run("--fail-on-failure", "--junit", "j.xml", "--label", "fraction")
    assert (result.code, "between 0 and 1" in result.out) == (3, True)
    assert "between 0 and 1" in Path("j.xml").read_text()
    assert matchrun("accept", "--yes").code == 2
    assert [
        matchrun("diff", *sides).code
        for sides in (["percent", "fraction"], ["fraction", "percent"])
    ] == [3, 3]
    for threshold, code in ((0.99, 1), (0.995, 0), (1, 0), (1.5, 3)):
        assert staging.run("--fail-on-failure", "--confidence-threshold", threshold).code == code


def test_a_case_retitled_since_its_meeting_was_stored_is_an_error(staging, matchrun):
    staging.use_cases(case("a", application_id=1, application_title="new title"))
    staging.service.meetings["real"] = [{"application_id": 1, "application_title": "a"}]
    result = staging.run("--meeting-id", "real")
    assert (result.code, "under another title, 'a'" in result.out) == (3, True)
    saved = {"application_id": 1, "application_title": "a", "recommended_commits": [commit("a")]}
    assert matchrun("evaluate", "--response", write("s.json", saved), "--fail-on-failure").code == 0
