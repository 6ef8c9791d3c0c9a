import aiohttp
import pytest

from matchrun.api.serve import built_in_backend
from matchrun.matchers.bm25 import confidence, sample_commits
from matchrun.matchers.whylog.server import serving
from tests.support.builders import case, read, write
from tests.support.shared import ROOT
from tests.support.whylog import validate


def test_the_sample_is_large_enough_and_some_of_it_honestly_fails(matchrun):
    result = matchrun("run", "--sample", "--json").json
    assert len(sample_commits()) >= 80
    assert 24 <= result["total_cases"] < 2 * result["passed_cases"] < 2 * result["total_cases"]
    assert {"ko", "en", "easy", "hard_negative", "no_match"} <= result["tags"].keys()
    known = {commit.hash for commit in sample_commits()}
    for golden in read(ROOT / "cases/sample/cases.json")["cases"]:
        assert {h for key in golden if key.endswith("_hashes") for h in golden[key]} <= known


def test_the_confidence_formula():
    assert [confidence(score, 100) for score in (0, 5, 11, 12, 100)] == [0, 50, 69, 71, 95]


async def test_the_server_answers_the_recorded_requests_as_whylog_did(shared, repo):
    exchanges = [
        e
        for e in read(shared / "whylog/exchanges.json")
        if not e["name"].startswith(("analyze", "embed-quota"))
    ]
    schemas = {
        "match": "ApplicationCommitMatchResponse_",
        "embeddings": "ApplicationEmbeddingResponse_",
        "health": "dict_str__str__",
    }
    repo.commit("Gemini 모델 환경변수")
    recommended = 0
    async with (
        serving(built_in_backend(repo.path, None, False)) as url,
        aiohttp.ClientSession(url) as session,
    ):
        for exchange in exchanges:
            method, path, sent = exchange["request"].values()
            async with session.request(method, path, json=sent) as answer:
                body = await answer.json()
            assert answer.status == exchange["response"]["status"], exchange["name"]
            schema = (
                f"ApiResponse_{schemas[path.split('/')[-1]]}" if answer.ok else "ApiErrorResponse"
            )
            validate(shared, body, schema)
            if answer.ok and path.endswith("match"):
                ours, theirs = (
                    b["result"]["applications"] for b in (body, exchange["response"]["body"])
                )
                assert [a["application_title"] for a in ours] == [
                    a["application_title"] for a in theirs
                ]
                recommended += sum(len(a["recommended_commits"]) for a in ours)
    assert recommended


@pytest.fixture
def history(repo):
    commits = {
        "로그에서 토큰을 가림": repo.commit("토큰 로그 가림 처리"),
        "billing invoices": repo.commit("tidy", {"billing/invoices 청구.py": "x = 1\n"}),
        "backoff jitter": repo.commit("tweak", {"a.py": "backoff_jitter = 2\n"}),
        "parse server": repo.commit("more", {"b.go": "func parseHTTPServer() {}\n"}),
    }
    repo.commit("empty", {})
    repo.commit(
        "logo", {"logo.png": b"\x00\xff", "odd.txt": b"\x01\n\xff\n", "uv.lock": "backoff jitter"}
    )
    write(
        "cases/golden.json", [case(title, expected_commit_hashes=h) for title, h in commits.items()]
    )
    return list(commits.values())


@pytest.mark.parametrize(("flags", "ranks"), [((), [1, 1, 1, None]), (("--helper",), [1, 1, 1, 1])])
def test_a_repository_is_searched_by_message_path_and_identifier(
    matchrun, repo, history, flags, ranks
):
    result = matchrun("run", "--repo", repo.path, "--json", *flags).json
    assert [c["first_expected_rank"] for c in result["cases"]] == ranks
    assert result["false_positive_count"] == 0


def test_until_hides_later_commits(matchrun, repo, history):
    assert (
        matchrun("run", "--repo", repo.path, "--until", history[1], "--json").json["passed_cases"]
        == 2
    )


def test_a_users_git_configuration_changes_nothing(matchrun, repo, history, monkeypatch):
    plain = matchrun("run", "--repo", repo.path, "--json").json
    for setting in (
        "color.ui=always",
        "diff.noprefix=true",
        "log.showRoot=false",
        "diff.external=false",
        "format.pretty=oneline",
    ):
        repo.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    assert matchrun("run", "--repo", repo.path, "--json").json["cases"] == plain["cases"]


def test_a_folder_with_no_history_is_refused(matchrun, repo):
    write("cases/golden.json", [case("a")])
    assert "HEAD names no commit" in matchrun("run", "--repo", repo.path).err
    assert "not a git repository" in matchrun("run", "--repo", "cases").err
    repo.commit("start")
    (repo.path / "stray").mkdir()
    assert "not a git repository" in matchrun("run", "--repo", repo.path / "stray").err
