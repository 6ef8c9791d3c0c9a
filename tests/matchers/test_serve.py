from contextlib import contextmanager
from pathlib import Path

from tests.support.builders import case, commit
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
