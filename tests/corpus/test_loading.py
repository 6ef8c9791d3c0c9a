"""`corpus add` and `corpus load`: what they write, what they pay for, and what they survive."""

import asyncio
import shutil
from collections import Counter
from pathlib import Path

import pytest

import matchrun as library
from matchrun.corpus import read_corpus
from tests.support.builders import read, write
from tests.support.commands import everything_written, finish, wait_until
from tests.support.indexing import ANALYZE
from tests.support.repository import GitRepository
from tests.support.service import error

SPENT = "502: 429 RESOURCE_EXHAUSTED {'quotaId': 'EmbedContentRequestsPerDayPerProject'}"


def paid_once(site):
    return Counter(site.service.paid) == Counter(list(site.hashes))


def test_add_writes_the_commits_that_are_no_merge_and_later_only_new_ones(site, matchrun):
    repo, first = site.repo, list(site.hashes.values())
    repo.git("switch", "--quiet", "--create", "side")
    side = repo.commit("on the side")
    assert "main lacks 1 of these" in matchrun("corpus", "add", "--corpus", "s.json").err
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--message", "merge", "side")
    assert "0 commits added" in matchrun("corpus", "add", "--until", first[-1]).out
    assert "1 commit added for repository 1" in matchrun("corpus", "add").out
    assert read("corpus.json") == {
        "matchrun_corpus": 1,
        "refused": {},
        "batches": [{"repository_id": 1, "commits": c} for c in (first, [side])],
    }


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "not a corpus"),
        ({"matchrun_corpus": 2}, "upgrade matchrun"),
        ({"matchrun_corpus": 1, "batches": []}, "holds no commit"),
        ({"matchrun_corpus": 1, "batches": [{"repository_id": 1, "commits": ["abc"]}]}, "whole"),
    ],
)
def test_a_file_that_is_no_corpus_is_refused_and_kept(matchrun, repo, document, message):
    repo.commit("start")
    write("f.json", document)
    result = matchrun("corpus", "add", "--corpus", "f.json", "--repo", f"1={repo.path}")
    assert (result.code, read("f.json")) == (2, document)
    assert message in result.err


def test_add_takes_several_clones_only_with_an_id_for_each(site, matchrun, tmp_path):
    theirs = GitRepository(tmp_path / "other").commit("start")
    both = ("corpus", "add", "--repo", "1=repo", "--repo")
    assert "N=DIR" in matchrun(*both, "other").err
    assert "one clone" in matchrun(*both, "2=other", "--repository-id", 2).err
    assert "another id" in matchrun("corpus", "add", "--repo", "2=other", "--repository-id", 3).err
    assert matchrun(*both, "2=other").code == 0
    assert read("corpus.json")["batches"][1:] == [{"repository_id": 2, "commits": [theirs]}]


def test_a_shallow_or_a_wrong_clone_is_named_before_any_call(site, matchrun):
    repo = site.repo
    repo.git("clone", "--quiet", "--depth=2", f"file://{repo.path}", "../shallow")
    for result in (site.load("--repo", "shallow"), matchrun("corpus", "add", "--repo", "shallow")):
        assert result.code == 2
        assert "git fetch --unshallow" in result.err
    repo.git("init", "--quiet", "../other")
    assert "cannot find 4 commits" in site.load("--repo", "other").err
    assert not site.service.calls


def test_load_states_its_price_and_sends_nothing_unconfirmed(site, matchrun):
    result = matchrun("corpus", "load")
    assert (result.code, site.service.calls) == (2, [])
    assert "4 commits to index" in result.out
    assert "8 paid calls" in result.out
    assert "--yes" in result.err


def test_a_second_load_is_free_and_a_grown_corpus_pays_for_the_new_commits(site, matchrun):
    assert site.load().code == 0
    asked = len(site.service.asked_titles)
    assert "0 sent now" in matchrun("corpus", "load").out
    assert len(site.service.asked_titles) == asked
    site.grow("speed up export")
    assert "5 commits loaded, 0 refused; 1 sent now" in site.load().out
    assert paid_once(site)
    assert not site.service.filled


@pytest.mark.parametrize("trouble", ["another machine", "a restart", "a torn record"])
def test_no_commit_is_paid_for_again_after(site, trouble):
    assert site.load().code == 0
    if trouble == "another machine":
        shutil.rmtree("results")
    elif trouble == "a restart":
        site.service.runs.clear()
    else:
        (record,) = Path("results").rglob("loaded")
        record.write_bytes(record.read_bytes()[:-120])
    assert site.load().code == 0
    assert paid_once(site)


def test_a_wiped_service_is_filled_again_whatever_the_record_says(site):
    assert site.load().code == 0
    site.service.lose()
    assert "4 sent now" in site.load().out
    assert site.matchrun("run", "--json").json["passed_cases"] == 3


@pytest.mark.parametrize("killed", ["before the 202", "before the poll", "and forgotten"])
def test_a_killed_load_resumes_and_pays_for_no_commit_twice(site, matchrun, killed):
    service, hung = site.service, []

    async def hang(call, _request):
        if len(service.paid) == 2 and call.path.startswith(ANALYZE):
            if killed == "before the 202":
                service.answer(call)
            elif call.path == ANALYZE:
                return
            hung.append(call)
            await asyncio.sleep(60)

    service.fault = hang
    process = matchrun.start("corpus", "load", "--yes", "--concurrency", 1)
    wait_until(lambda: hung)
    process.kill()
    finish(process)
    service.fault = None
    service.finish_runs()
    if killed == "and forgotten":
        service.runs.clear()
    assert "only part of the corpus" in matchrun("run").out
    assert site.load().code == 0
    assert paid_once(site)


def test_a_passing_quota_is_waited_out(site):
    errors = ["502: 429 RESOURCE_EXHAUSTED", "502: no cause given", "504: timed out"]
    site.service.failure = lambda _sent: errors.pop() if errors else None
    assert site.load().code == 0
    assert paid_once(site)


def test_a_spent_daily_quota_stops_the_load_at_once_and_the_next_goes_on(site):
    site.service.failure = lambda _sent: SPENT if len(site.service.paid) == 2 else None
    result = site.load("--concurrency", 1)
    assert (result.code, len(site.service.sent)) == (3, 3)
    assert "daily Gemini quota" in result.err
    site.service.failure = lambda _sent: None
    assert site.load().code == 0
    assert paid_once(site)


def test_yesterdays_failure_does_not_stop_todays_load(site):
    site.service.fault = lambda call, _: call.path.startswith(f"{ANALYZE}/") and error(403)
    assert site.load().code == 3
    site.service.failure = lambda _sent: SPENT
    site.service.finish_runs()
    site.service.fault, site.service.failure = None, lambda _sent: None
    assert site.load().code == 0
    assert paid_once(site)


def test_the_quota_is_named_although_a_failed_summary_hides_it(site):
    for subject in ("one", "two"):
        site.repo.commit(subject)
    Path("corpus.json").unlink()
    site.grow("three")
    site.service.failure = lambda _sent: "502: no cause given"
    result = site.load("--retries", 0)
    assert result.code == 3
    assert "Gemini quota" in result.err


def test_a_commit_that_always_fails_is_named_and_can_be_set_aside_for_free(site):
    broken = "remove dead queue"
    site.service.failure = lambda sent: "unexpected_error" if sent["message"] == broken else None
    result = site.load("--retries", 1)
    assert result.code == 3
    assert site.hashes[broken] in result.err
    write("corpus.json", read("corpus.json") | {"refused": {site.hashes[broken]: "it crashes"}})
    assert "3 commits loaded, 1 refused; 0 sent now" in site.load().out


def test_refused_commits_are_recorded_and_change_no_baseline(site, matchrun):
    site.grow("bump locks", files={"uv.lock": "x\n"})
    site.grow("new logo", files={"logo.png": b"\0"})
    site.grow("huge", files={"huge.py": "x\n"})
    site.service.fault = lambda call, _: call.body.get("message") == "huge" and error(413)
    before = read_corpus(Path("corpus.json")).digest
    assert "4 commits loaded, 3 refused" in site.load().out
    assert read("corpus.json")["refused"] == {
        site.hashes["bump locks"]: "it has only lock, binary or generated files",
        site.hashes["new logo"]: "it has no patch",
        site.hashes["huge"]: "it is too large",
    }
    assert read_corpus(Path("corpus.json")).digest == before
    assert "0 sent now" in matchrun("corpus", "load").out


def test_the_token_is_sent_and_never_shown_or_stored(site, monkeypatch):
    monkeypatch.setenv("MATCHRUN_TOKEN", "s3cret-t0ken")
    site.service.failure = lambda _sent: "unexpected_error: s3cret-t0ken"
    result = site.load("--retries", 1, "--verbose")
    assert result.code == 3
    assert {call.headers["Authorization"] for call in site.service.calls} == {"Bearer s3cret-t0ken"}
    for file in ("repo", "cases"):
        shutil.rmtree(file)
    assert "s3cret" not in everything_written(result)


async def test_the_library_adds_loads_and_runs(site):
    repo, service, steps = site.repo, library.WhyLog(site.service.url), []
    assert library.add_to_corpus("own.json", repo.path, 7) == 4
    assert (await library.load_corpus("own.json", repo.path, service, dry_run=True)).sent == 4
    assert not site.service.calls
    done = await library.load_corpus(
        "own.json", [repo.path], service, on_progress=lambda *step: steps.append(step)
    )
    assert (done.commits, done.sent, steps[-1]) == (4, 4, (4, 4))
    report = await library.run("cases/golden.json", service, corpus="own.json")
    assert report.to_json()["passed_cases"] == 3
    with pytest.raises(library.MatchrunError, match="goes with a service"):
        await library.run("cases/golden.json", lambda _query: [], corpus="own.json")
