"""`run`, `cases check` and `explain` on a corpus."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from tests.support.builders import case, read, write
from tests.support.commands import finish, wait_until
from tests.support.indexing import IndexingService
from tests.support.repository import GitRepository
from tests.support.service import error


def test_the_service_sees_no_real_hash_or_id_and_the_user_no_alias(site, matchrun):
    service, reverted = site.service, site.hashes["tidy imports"]
    subject = f"revert {reverted[:9]}"
    site.grow(subject, files={"notes.md": f"see {reverted}\n"})
    site.use_cases("add login form", subject)
    site.load()
    result = matchrun("run", "--json", "--fixture", "fixture.json", "--html", "page.html")
    assert result.json["passed_cases"] == 3

    sent = json.dumps([call.body for call in service.calls])
    assert not any(commit[:7] in sent for commit in site.hashes.values())
    ids = {n for c in service.calls for n in c.body.get("repository_ids", [])}
    assert 1 not in ids | {request["repository_id"] for request in service.sent}

    shown = [Path("fixture.json"), Path("page.html"), *Path("results").glob("*/*.jsonl")]
    text = result.out + "".join(file.read_text() for file in shown)
    assert not any(name in text for name in (*(a[:8] for a in service.index), *map(str, ids)))
    fixture, real = read("fixture.json")["result"], site.hashes["add login form"]
    (commit,) = fixture["applications"][0]["recommended_commits"]
    assert (fixture["repository_ids"], commit["repository_id"]) == ([1], 1)
    assert commit["reason"] == f"commit_{real} ({real[:8]}) of repository-1"


def test_the_live_index_and_the_corpus_leave_each_other_alone(site, matchrun):
    service = site.service
    service.put(site.hashes["add login form"], 1, "add login form")
    live = dict(service.index)
    site.load()
    site.accept()
    assert live.items() <= service.index.items()
    service.put("f" * 40, 1, "paint it")
    paid = len(service.paid)
    result = site.gate("--quiet")
    assert (result.code, result.out, result.err, len(service.paid)) == (0, "", "", paid)


def test_a_commit_from_outside_is_no_pass_even_if_it_is_the_expected_one(watched):
    service = watched.service
    service.put(watched.hashes["add login form"], 1, "add login form")
    service.ignores_repository_ids = True
    result = watched.gate()
    assert result.code == 3
    assert "from outside the corpus" in result.out


def test_a_repository_id_that_is_right_only_by_chance_is_a_broken_answer(watched):
    for commit in watched.service.index.values():
        commit["repository_id"] = 1
    watched.service.ignores_repository_ids = True
    result = watched.gate()
    assert result.code != 0
    assert "a repository_id that was not asked for" in result.out


def test_a_loss_between_a_live_index_and_a_corpus_is_not_blamed_on_the_matcher(site, matchrun):
    for subject, commit in site.hashes.items():
        site.service.put(commit, 1, subject)
    settings = Path("matchrun.toml").read_text()
    Path("matchrun.toml").write_text(settings.replace("corpus.json", ""))
    matchrun("run", "--label", "live")
    Path("matchrun.toml").write_text(settings)
    site.load()
    # The repository id is embedded, so the same matcher scores the copy differently.
    site.service.rescore = lambda c, score: score - (30 if "login" in c["commit_message"] else 3)
    assert matchrun("run", "--label", "fixed").out.startswith("UNDECIDED")
    assert matchrun("diff", "live", "fixed", "--fail-on-regression").code == 2


def test_a_loss_between_two_services_that_each_loaded_the_corpus_is_in_doubt(site, matchrun):
    def reworded(commit, score):
        return score - (30 if "login" in commit["commit_message"] else 3)

    def judge(*flags):
        matchrun("run", "--target", "other", *flags)
        return matchrun("diff", "first", "other", "--fail-on-regression").code

    site.load()
    matchrun("run", "--label", "first")
    with IndexingService() as other:
        assert site.load("--url", other.url).code == 0
        other.rescore = site.service.rescore = reworded
        assert (judge("--url", other.url), judge("--url", site.service.url)) == (2, 1)


def test_corpora_that_grew_apart_or_shrank_do_not_disturb_each_other(watched, matchrun):
    shutil.copy("corpus.json", "ours.json")
    watched.grow("paint it", "--corpus", "ours.json")
    assert "1 sent now" in watched.load("--corpus", "ours.json").out
    assert watched.gate().code == 0
    assert watched.gate("--corpus", "ours.json").code == 2
    assert matchrun("run", "--corpus", "ours.json", "--json").json["passed_cases"] == 2

    smaller = read("ours.json")
    smaller["batches"][0]["commits"].remove(watched.hashes["cache search results"])
    write("smaller.json", smaller)
    assert "3 sent now" in watched.load("--corpus", "smaller.json").out
    assert matchrun("run", "--corpus", "smaller.json", "--json").json["passed_cases"] == 1
    assert watched.gate().code == 0


def test_a_comparison_says_when_its_runs_searched_other_commits(watched, matchrun):
    matchrun("run", "--label", "before")
    watched.grow("paint it")
    watched.load()
    matchrun("run", "--label", "after")
    assert "did not all search one corpus" in matchrun("compare", "before", "after").out
    assert "one corpus" not in matchrun("compare", "after", "after").out


def test_a_commit_that_two_merged_branches_added_is_searched_once(site, matchrun):
    merged = read("corpus.json")
    merged["batches"].append({"repository_id": 1, "commits": [site.hashes["add login form"]]})
    write("corpus.json", merged)
    assert "4 sent now" in site.load().out


def test_each_case_searches_its_own_repositories(site, matchrun, tmp_path):
    other = GitRepository(tmp_path / "other")
    theirs = other.commit("add login form", {"form.ts": "x\n"})
    assert matchrun("corpus", "add", "--repo", "other", "--repository-id", 2).code == 0
    assert "cannot find 1 commit" in site.load().err
    assert site.load("--repo", "repo", "--repo", "other").code == 0
    front = case("front", expected_commit_hashes=[theirs], repository_ids=[2])
    site.use_cases("add login form", more=[front | {"application_title": "add login form too"}])
    report = matchrun("run", "--json").json
    assert (report["passed_cases"], report["false_positive_count"]) == (3, 0)
    both = matchrun("run", "--json", "--repository-id", 1, "--repository-id", 2).json
    assert both["false_positive_count"] == 1
    assert "has no repository 3" in matchrun("run", "--repository-id", 3).err


def test_a_corpus_that_was_never_loaded_costs_no_case_and_no_commit(site, matchrun):
    result = matchrun("run")
    assert (result.code, site.service.sent) == (3, [])
    assert "paint it" not in site.service.asked_titles
    assert site.mend(result).code == 0
    assert matchrun("run").code == 0


LOSSES = {"all": (), "an expected one": ("add login form",), "the newest": ("tidy imports",)}


@pytest.mark.parametrize("lost", LOSSES.values(), ids=LOSSES)
@pytest.mark.parametrize("has_record", [True, False])
def test_a_lost_commit_gives_no_verdict_and_the_command_that_mends_it(watched, lost, has_record):
    watched.service.lose(*lost)
    if not has_record:
        shutil.rmtree("results")
    result = watched.gate()
    assert result.code == 3
    assert watched.matchrun("accept", "--yes").code != 0
    assert f"{len(lost) or 4} sent now" in watched.mend(result).out
    # Only the record can show that the new summaries are the old ones.
    assert watched.gate().code == (0 if has_record else 2)


def stop_at(site, title):
    """A run of one case at a time, in which the service turns matchrun away at that case."""
    site.service.fault = lambda call, _: title in str(call.applications) and error(401)
    assert site.gate("--concurrency", 1).code == 3
    site.service.fault, site.service.calls = None, []


def kill_at(site, title):
    service = site.service
    service.fault = lambda call, _: title in str(call.applications) and asyncio.Event().wait()
    service.calls = []
    process = site.matchrun.start("run", "--concurrency", 1)
    wait_until(lambda: title in service.asked_titles)
    process.kill()
    finish(process)
    service.fault = None


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_a_resume_carries_no_miss_from_before_a_mending(site, ending):
    site.use_cases(*site.hashes)
    site.load()
    site.accept()
    site.service.lose("cache search results")
    (stop_at if ending == "stopped" else kill_at)(site, "paint it")
    assert "1 sent now" in site.load("--recheck").out
    assert site.gate("--resume").code == 0


def test_a_stopped_run_keeps_no_miss_that_a_filter_could_judge(watched, matchrun):
    matchrun("run", "--label", "before")
    watched.service.lose("cache search results")
    stop_at(watched, "paint it")
    judge = ("diff", "--fail-on-regression", "--case")
    after = max(Path("results").glob("*/*.jsonl"))
    codes = [matchrun(*judge, name, "before", after).code for name in list(watched.hashes)[:2]]
    assert codes == [0, 3]


def test_a_carried_answer_does_not_show_that_its_commit_is_still_there(site):
    again = case(
        "cache search results now", expected_commit_hashes=site.hashes["cache search results"]
    )
    site.use_cases(*site.hashes, more=[again])
    site.load()
    site.accept()
    stop_at(site, "paint it")
    site.service.lose("cache search results")
    result = site.gate("--resume", "--json")
    assert (result.code, "has lost commits" in result.err) == (3, True)


@pytest.mark.parametrize(("has_baseline", "carried"), [(False, 1), (True, 2)])
def test_a_resume_on_a_corpus_carries_the_answers_that_lack_nothing(site, has_baseline, carried):
    miss = case("tidy imports again", expected_commit_hashes=site.hashes["add login form"])
    site.use_cases(*site.hashes, more=[miss, case("last", should_match=False)])
    site.load()
    if has_baseline:
        site.accept()
    stop_at(site, "last")
    assert site.matchrun("run", "--resume", "--json").json["carried"]["answers"] == carried


def test_a_loss_that_only_makes_room_for_another_commit_gives_no_verdict(site):
    Path("corpus.json").unlink()
    for subject in ("paint it red", "one", "two", "three"):
        site.hashes[subject] = site.repo.commit(subject)
    site.grow("four")
    site.service.pool = 4
    site.load("--concurrency", 1)
    site.accept()
    site.service.lose("remove dead queue")
    result = site.gate()
    assert result.code == 3
    assert site.hashes["remove dead queue"][:7] in result.out


def test_a_wider_pool_is_the_matchers_doing(site):
    site.grow("paint it red")
    site.service.pool = 4
    site.load("--concurrency", 1)
    site.accept()
    site.service.pool = 5
    assert site.gate().code == 1


def test_a_load_that_failed_for_one_commit_gives_another_machine_no_verdict(site, matchrun):
    Path("corpus.json").unlink()
    for subject in ("one", "two"):
        site.repo.commit(subject)
    site.grow("three")
    site.service.failure = lambda sent: "unexpected_error" if "queue" in sent["message"] else None
    assert site.load("--retries", 0).code == 3
    shutil.rmtree("results")
    assert matchrun("run").code == 3


def test_a_matcher_is_not_blamed_for_the_new_summaries_of_mended_commits(watched, matchrun):
    committed = Path("corpus.json").read_text()
    watched.service.lose("add login form")
    watched.service.wording = "in other words"
    assert "other summaries" in watched.mend(watched.gate()).out
    assert watched.gate().code == 2
    Path("corpus.json").write_text(committed)
    assert watched.gate().code == 2
    assert matchrun("accept", "--yes").code == 0
    assert (watched.gate().code, matchrun("explain").err) == (0, "")


def test_nor_for_those_of_a_load_from_a_machine_that_never_saw_the_old_ones(watched):
    watched.service.lose()
    shutil.rmtree("results")
    assert "other summaries" in watched.load().out
    shutil.rmtree("results")
    watched.service.rescore = lambda commit, confidence: confidence * ("login" not in str(commit))
    assert watched.gate().code == 2


@pytest.mark.parametrize(("wording", "code"), [("as at first", 0), ("in other words", 2)])
def test_a_baseline_judges_a_second_service_only_if_it_has_the_same_summaries(
    watched, wording, code
):
    with IndexingService() as second:
        second.wording = wording
        assert watched.load("--url", second.url).code == 0
        assert watched.gate("--url", second.url).code == code


def test_a_loss_is_found_without_a_baseline_and_without_the_repo_setting(site, matchrun):
    site.load()
    Path("matchrun.toml").unlink()
    site.service.lose("cache search results")
    result = matchrun("run", "--corpus", "corpus.json", "--url", site.service.url)
    assert result.code == 3
    assert site.mend(result).code == 0


POLICIES = {
    "returns nothing": lambda _commit, _confidence: 0,
    "hides one commit": lambda commit, confidence: confidence * ("login" not in str(commit)),
}


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
@pytest.mark.parametrize("machine", ["the same", "one with no record and no clone"])
def test_a_worse_matcher_is_not_excused_as_a_loss(watched, policy, machine):
    if machine != "the same":
        shutil.rmtree("results")
        settings = Path("matchrun.toml")
        settings.write_text(settings.read_text().replace('repo = ["repo"]\n', ""))
    held, unchanged = dict(watched.service.index), watched.service.rescore
    watched.service.rescore = policy
    assert watched.gate().code == 1
    assert held.items() <= watched.service.index.items()
    watched.service.rescore = unchanged
    assert watched.gate().code == 0


def test_a_commit_that_nothing_brings_back_is_paid_for_once_and_stops_no_run(site, matchrun):
    site.service.rescore = lambda commit, confidence: confidence * ("tidy" not in str(commit))
    site.load()
    assert [matchrun("run").code for _ in range(2)] == [0, 0]
    assert site.service.paid.count("tidy imports") == 2


def test_a_twin_that_scores_by_luck_stops_the_gate_only_until_the_mending(watched):
    own = set(watched.service.index)

    def by_luck(commit, confidence):
        return confidence * ("login" not in str(commit) or commit["commit_hash"] not in own)

    watched.service.rescore = by_luck
    assert watched.mend(watched.gate()).code == 0
    assert watched.gate().code == 1


@pytest.mark.parametrize("has_baseline", [True, False])
@pytest.mark.parametrize("cut", ["a floor", "a margin"])
def test_a_twin_that_clears_a_new_cut_by_a_point_shows_no_loss(site, cut, has_baseline):
    Path("corpus.json").unlink()
    site.grow("add login")
    site.load()
    if has_baseline:
        site.accept()
    own = set(site.service.index)

    def rescore(commit, confidence):
        confidence -= commit["commit_hash"] in own and "form" in commit["commit_message"]
        return confidence - (25 if cut == "a floor" else 2)

    site.service.rescore, site.service.margin = rescore, 0 if cut == "a margin" else 100
    result = site.gate() if has_baseline else site.matchrun("run")
    assert result.code == (1 if has_baseline else 0)
    assert site.service.paid.count("add login form") == 2


def test_a_loss_is_found_beside_a_change_of_the_matcher(watched):
    watched.service.rescore = lambda _commit, confidence: confidence + 1
    watched.service.lose("add login form")
    assert watched.gate().code == 3


def test_repo_selects_the_built_in_matcher_only_as_a_flag_and_without_a_corpus(watched, matchrun):
    def asked(*flags):
        calls = len(watched.service.calls)
        assert matchrun("run", *flags).code == 0
        return "service" if len(watched.service.calls) > calls else "built-in"

    assert asked("--repo", "repo") == "service"
    assert asked("--repo", "repo", "--helper") == asked("--sample") == "built-in"
    settings = Path("matchrun.toml")
    settings.write_text(settings.read_text().replace('"corpus.json"', '""'))
    assert (asked(), asked("--repo", "repo")) == ("service", "built-in")
    assert watched.gate().code == 2


@pytest.fixture
def behind(site):
    """Cases expect a commit that the service refused, and one that is newer than the corpus."""
    site.grow("bump locks", files={"uv.lock": "x\n"})
    site.load()
    site.hashes["too new"] = site.repo.commit("too new")
    shy = case("shy", expected_commit_hashes=[site.hashes["tidy imports"]])
    site.use_cases("add login form", "bump locks", "too new", more=[shy])
    return site


def test_an_expected_commit_beyond_reach_is_named_before_any_call(behind, matchrun):
    calls, new = len(behind.service.calls), behind.hashes["too new"]
    check, floor = matchrun("cases", "check"), matchrun("run", "--min", "recall_at_k=0.1")
    assert (check.code, floor.code, len(behind.service.calls)) == (1, 2, calls)
    assert f"{behind.hashes['bump locks']} was refused by the service" in check.out
    for text in (check.out, floor.err, matchrun("run").err):
        assert f"{new} is not in the corpus" in text


def test_explain_knows_what_is_indexed_and_probes_only_the_corpus(behind, matchrun):
    matchrun("run")
    matchrun("corpus", "add")
    calls = len(behind.service.calls)
    for flags in ((), ("--probe",)):
        causes = {
            c["case_id"]: c["cause"] for c in matchrun("explain", "--json", *flags).json["cases"]
        }
        assert causes == {
            "bump locks": "not_indexed",
            "too new": "not_indexed",
            "shy": "scored_too_low",
        }
    (match,) = (call for call in behind.service.calls[calls:] if call.is_match)
    assert 1 not in match.body["repository_ids"]
    Path("corpus.json").unlink()
    assert "would search the live index" in matchrun("explain", "--probe").err
