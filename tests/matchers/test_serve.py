import json
from contextlib import contextmanager
from pathlib import Path

from aiohttp import ClientSession, web

from matchrun import Case, Recommendation, WhyLog, run
from matchrun.api.serve import replay_backend
from matchrun.matchers.whylog.server import serving
from tests.support.builders import case, commit, read, sha
from tests.support.commands import finish
from tests.support.shared import ROOT


@contextmanager
def served(matchrun, *flags):
    process = matchrun.start("serve", "--port", 0, *flags)
    try:
        yield process.stdout.readline().strip()
    finally:
        process.terminate()
        assert finish(process).code == 143


def test_the_served_sample_answers_as_run_sample_does(matchrun):
    with served(matchrun, "--sample") as url:
        target = ("--url", url, "--repository-id", 1, "--cases", ROOT / "cases/sample/cases.json")
        over_http = matchrun("run", *target, "--json").json
        assert "cannot listen" in matchrun("serve", "--sample", "--port", url.split(":")[-1]).err
    assert over_http["cases"] == matchrun("run", "--sample", "--json").json["cases"]


def test_a_replay_gives_the_recorded_answers_and_an_error_for_anything_else(staging, matchrun):
    staging.use_cases(case("a", application_reasons="why"), case("none", should_match=False))
    staging.service.commits["a"] = [commit("x"), commit("a")]
    staging.run("--fixture", "live.json", "--top-k", 2)
    with served(matchrun, "--snapshot", staging.snapshots[0]) as url:
        assert staging.run("--url", url, "--fixture", "replayed.json", "--top-k", 2).code == 0
        assert "only its first 2 commits" in staging.run("--url", url).out
        staging.use_cases(case("a", application_reasons="other"), case("new", should_match=False))
        unknown = staging.run("--url", url, "--json").json
    assert Path("live.json").read_bytes() == Path("replayed.json").read_bytes()
    assert all("not recorded" in scored["error"] for scored in unknown["cases"])


async def test_a_replay_knows_its_meetings_its_repositories_and_its_notice(team, service):
    def with_a_notice(call, _):
        body = json.loads(service.answer(call).body)
        return web.json_response({"result": body["result"] | {"notice": "estimates"}})

    service.fault = with_a_notice
    service.meetings["real-7"] = [{"application_title": "a"}]
    service.commits["a"] = [commit("a", repository_id=1), commit("x", repository_id=2)]
    whylog = WhyLog(service.url, [1, 2], meeting_id="real-7")
    report = await run([Case(**case("a"))], whylog)
    report.write(fixture="f.json")
    fixture = read("f.json")["result"]
    assert fixture["notice"] == "estimates"

    async with serving(replay_backend(report.run.path)) as url, ClientSession(url) as session:

        async def match(meeting_id, *repository_ids):
            request = {"meeting_id": meeting_id, "repository_ids": repository_ids}
            async with session.post("/api/commit/match", json=request) as answer:
                return (await answer.json())["result"]

        assert await match(fixture["meeting_id"], 1, 2) == fixture
        for repository_ids, kept in ([1, 2, 3], slice(2)), ([2], slice(1, 2)), ([3], slice(0)):
            (application,) = (await match("real-7", *repository_ids))["applications"]
            assert application["recommended_commits"] == service.commits["a"][kept]
        assert (await match("unknown", 1))["applications"] == []


def test_the_built_in_matchers_fixture_names_each_commits_repository(matchrun):
    matchrun("run", "--sample", "--fixture", "f.json")
    applications = read("f.json")["result"]["applications"]
    assert {c["repository_id"] for a in applications for c in a["recommended_commits"]} == {1}


async def test_a_functions_replay_names_the_repository_that_is_searched(team):
    cases = [Case(**case("a")), Case(**case("b", repository_ids=[4]))]
    report = await run(cases, lambda query: [Recommendation(sha(query.title))])
    async with serving(replay_backend(report.run.path)) as url:
        (await run(cases, WhyLog(url, [7]))).write(fixture="f.json")
    applications = read("f.json")["result"]["applications"]
    assert [a["recommended_commits"][0]["repository_id"] for a in applications] == [7, 4]
