"""`explain --probe`: what it asks, whom, and what it makes of the answers."""

import asyncio
import signal
from pathlib import Path

import pytest

import matchrun as library
from matchrun.runs import BuiltIn, Target
from matchrun.store.folder import TargetFolder
from tests.support.builders import case, commit, sha
from tests.support.commands import finish, wait_until
from tests.support.service import FakeService, error


@pytest.fixture
def missed(staging, repo):
    """Three misses, whose commits are in `repo`. The service lacks the one of `gone`."""
    hashes = {name: repo.commit(f"do {name}\n\nbody") for name in ("deep", "low", "gone")}
    staging.use_cases(case("a"), *(case(n, expected_commit_hashes=[h]) for n, h in hashes.items()))
    staging.service.commits |= {
        "deep": [*(commit(n) for n in range(7)), commit("deep", commit_hash=hashes["deep"])],
        "low": [],
        "do low": [commit("low", commit_hash=hashes["low"])],
        "gone": [commit("other")],
    }
    staging.run()
    staging.service.calls.clear()
    return staging


def test_a_probe_tells_the_three_kinds_of_miss_apart_and_leaves_nothing(missed, matchrun, repo):
    stored = {path: path.read_bytes() for path in missed.snapshots}
    result = matchrun("explain", "--probe", "--repo", repo.path, "--json")

    assert [(c["case_id"], c["cause"]) for c in result.json["cases"]] == [
        ("deep", "past_k"),
        ("low", "scored_too_low"),
        ("gone", "not_indexed"),
    ]
    service = missed.service
    assert sorted(service.asked_titles) == ["deep", "do gone", "do low", "gone", "low"]
    assert {(c.body["top_k"], *c.body["repository_ids"]) for c in service.calls if c.is_match} == {
        (30, 1)
    }
    assert "at most 6 paid calls" in result.err
    assert (result.code, result.json["probe"]) == (0, {"calls": 5, "errors": [], "changed": []})
    assert (service.filled, missed.scratch_ids) == ({}, [])
    assert {path: path.read_bytes() for path in missed.snapshots} == stored


async def test_the_cost_is_told_before_the_first_call(service, tmp_path):
    told = []
    cases = [library.Case(**case("a"))]
    await library.run(cases, library.WhyLog(service.url, [1]), results=tmp_path)
    service.calls.clear()
    await library.explain(
        results=tmp_path,
        probe=True,
        on_probe=lambda *counts: told.append((*counts, *service.calls)),
    )
    assert (told, service.asked_titles) == ([(1, 0)], ["a"])


def test_a_run_without_misses_costs_nothing(staging, matchrun):
    staging.run()
    staging.service.calls.clear()
    assert (matchrun("explain", "--probe").code, staging.service.calls) == (0, [])


def test_without_the_repository_a_subject_comes_from_any_stored_list(staging, explain):
    staging.run("--target", "production", "--case", "a")
    staging.spoil("a")
    staging.spoil("b")
    staging.run()
    cases = explain("staging", "--probe")
    assert (cases["a"]["cause"], cases["b"]["cause"]) == ("not_indexed", "unknown")
    assert "--repo DIR" in cases["b"]["why"]


def test_a_case_is_not_indexed_only_if_each_of_its_commits_was_asked_for(staging, explain, repo):
    staging.use_cases(case("a", expected_commit_hashes=[repo.commit("do a"), sha("unfetched")]))
    staging.spoil("a")
    staging.run()
    found = explain("--probe", "--repo", repo.path)["a"]
    assert found["cause"] == "unknown"
    assert f"the repository lacks {sha('unfetched')[:7]}" in found["why"]


@pytest.mark.parametrize("fails", ["do gone", "everything"])
def test_a_probe_that_fails_is_no_evidence(missed, matchrun, repo, fails):
    missed.service.fault = lambda call, _: (
        error(401) if fails == "everything" else fails in str(call.applications) and error(400)
    )
    result = matchrun("explain", "--probe", "--repo", repo.path, "--json")
    gone = result.json["cases"][-1]
    assert (result.code, gone["cause"], missed.service.filled) == (3, "unknown", {})
    assert "its probe failed" in gone["why"]
    shown = matchrun("explain", "--probe", "--repo", repo.path).out
    assert (shown[:10], "which is no evidence" in shown) == ("NO VERDICT", True)


@pytest.mark.parametrize(("confidence", "cause"), [(55, "scored_too_low"), (90, "unknown")])
def test_a_lowered_floor_explains_a_miss_but_a_mended_service_does_not(
    staging, matchrun, explain, confidence, cause
):
    staging.service.commits["a"] = [commit("wrong")]
    staging.run()
    staging.service.commits["a"] = [commit("a", confidence)]
    found = explain("--probe")["a"]
    assert (found["cause"], found["standing"]["confidence"]) == (cause, confidence)
    assert "lists differ from the run's for 1 case (a)" in matchrun("explain", "--probe").out


def test_a_commit_lost_to_a_meeting_mate_comes_back_alone(staging, explain):
    service = staging.service
    staging.use_cases(*(case(name, meeting_group="sprint") for name in ("add", "remove")))
    service.commits |= {"add": [], "remove": [commit("remove"), commit("add")]}
    staging.run()
    assert "may have taken it" in explain()["add"]["why"]
    assert "does not get it alone either" in explain("--probe")["add"]["why"]
    service.commits["add"] = [commit("add")]
    service.calls.clear()
    found = explain("--probe")["add"]
    assert (found["cause"], found["meeting_mate"]) == ("scored_too_low", "remove")
    assert (service.asked_titles, "went to remove" in found["why"]) == (["add"], True)


def secrets_sent(service):
    return {(c.headers.get("Authorization"), c.headers.get("X-Key")) for c in service.calls}


@pytest.mark.parametrize("table", ["[targets.staging]", "[targets.other]", ""])
@pytest.mark.parametrize(
    ("is_for_the_run", "names_the_url"), [(True, False), (False, False), (False, True)]
)
def test_the_secrets_of_the_settings_go_only_to_their_own_url(
    missed, matchrun, monkeypatch, table, is_for_the_run, names_the_url
):
    monkeypatch.setenv("KEY", "the-header")
    with FakeService() as other:
        url = missed.service.url if is_for_the_run else other.url
        settings = f'url = "{url}"\ntoken = "the-token"\nheader_env = {{ X-Key = "KEY" }}'
        chosen = 'target = "other"\n' if "other" in table else ""
        Path("matchrun.toml").write_text(f"{chosen}{table}\n{settings}")
        flags = ["--url", missed.service.url] * names_the_url
        result = matchrun("explain", missed.snapshots[0], "--probe", *flags)
    expected = ("Bearer the-token", "the-header") if is_for_the_run else (None, None)
    assert (result.code, secrets_sent(missed.service), other.calls) == (0, {expected}, [])
    assert "the-token" not in result.out + result.err


def test_a_token_in_a_variable_needs_a_url_beside_it(missed, matchrun, monkeypatch):
    monkeypatch.setenv("MATCHRUN_TOKEN", "the-token")
    assert "gets no token" in matchrun("explain", "--probe").err
    assert secrets_sent(missed.service) == {(None, None)}
    missed.service.calls.clear()
    result = matchrun("explain", "--probe", "--url", missed.service.url, "--header", "X-Key: k")
    assert secrets_sent(missed.service) == {("Bearer the-token", "k")}
    assert "may reach another deployment" in result.err


def test_only_the_runs_own_matcher_is_probed(missed, matchrun):
    with FakeService() as other:
        assert matchrun("explain", "--probe", "--url", other.url).code == 2
        with pytest.raises(library.MatchrunError, match="would prove nothing"):
            asyncio.run(library.explain(probe=library.WhyLog(other.url, [1])))
    assert other.calls == missed.service.calls == []


def test_a_snapshot_never_makes_explain_import_code(staging, matchrun):
    Path("own_matcher.py").write_text("print('imported')\ndef match(query):\n    return []\n")
    named = ("--matcher", "own_matcher:match")
    matchrun.process("run", *named)
    refused = matchrun.process("explain", "--probe")
    assert (refused.code, "imported" in refused.err) == (2, False)
    assert matchrun.process("explain", "--probe", "--json", *named).json["probe"]["calls"] == 3


def test_a_run_of_a_stored_meeting_is_not_probed(staging, matchrun):
    staging.service.meetings["real"] = [{"application_title": name} for name in "abc"]
    staging.spoil("a")
    staging.run("--meeting-id", "real")
    result = matchrun("explain", "--probe")
    assert (result.code, staging.service.asked_titles) == (2, [])


def test_the_built_in_matcher_is_probed_at_the_commit_that_it_indexed(staging, matchrun, repo):
    repo.commit("Paint the shed")
    matchrun("run", "--sample")
    assert matchrun("explain", "--probe", "--json").json["causes"]["unknown"] == 0
    staging.use_cases(case("later", expected_commit_hashes=[repo.commit("Mend the fence")]))
    matchrun("run", "--repo", repo.path, "--until", "HEAD~1", "--label", "early")
    assert matchrun("explain", "early", "--probe").code == 2
    found = matchrun("explain", "early", "--probe", "--repo", repo.path, "--json").json
    assert found["causes"]["not_indexed"] == 1


@pytest.mark.parametrize(
    ("words", "tip", "helper"),
    [
        ("the sample", None, False),
        ("the sample, with the helper", None, True),
        ("x at deadbeefcafe at 0123456789ab, with the helper", "0123456789ab", True),
    ],
)
def test_an_older_snapshot_says_in_words_what_the_built_in_matcher_indexed(words, tip, helper):
    assert Target(name="t", matcher=words).built_in == BuiltIn(tip=tip, helper=helper)


def test_a_probe_waits_for_no_locked_target(missed, matchrun):
    with TargetFolder(Path("results"), "staging").locked():
        assert matchrun("explain").code == 0
        result = matchrun("explain", "--probe")
    assert (result.code, "holds the target" in result.err, missed.service.calls) == (3, True, [])


def test_an_interrupted_probe_clears_its_meetings(missed, matchrun):
    service = missed.service
    service.fault = lambda call, _: call.is_match and asyncio.Event().wait()
    process = matchrun.start("explain", "--probe")
    wait_until(lambda: any(call.is_match for call in service.calls))
    process.send_signal(signal.SIGINT)
    assert (finish(process).code, service.filled, len(missed.snapshots)) == (130, {}, 1)
