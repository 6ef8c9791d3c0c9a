"""`--repo` on one folder of a monorepo."""

from types import SimpleNamespace

import pytest

from matchrun.commits.git import Repository
from matchrun.commits.history import in_folder
from tests.support.builders import case, read, write
from tests.support.repository import GitRepository


@pytest.fixture
def commits(repo, tmp_path):
    """`ai/` and `web/` were repositories of their own, and `web` has a folder named `ai` too."""
    repo.commit("Start the big repository")
    made = {}
    for name, file in (("ai", "app/rank.py"), ("web", "ai/panel.js")):
        old = GitRepository(tmp_path / name)
        made[f"old_{name}"] = old.commit(f"Cache the {name} session lookups", {file: "cache = 1\n"})
        repo.git("fetch", "--quiet", old.path, "main")
        repo.git("merge", "-s", "ours", "--no-commit", "--allow-unrelated-histories", "FETCH_HEAD")
        repo.git("read-tree", f"--prefix={name}/", "-u", "FETCH_HEAD")
        repo.commit(f"Add '{name}/' from commit '{old.head}'\n\ngit-subtree-dir: {name}", {})
    made["ai"] = repo.commit("Expire the session cache", {"ai/expiry.py": "expiry = 1\n"})
    made["web"] = repo.commit("Show the session cache", {"web/view.js": "view = 1\n"})
    return SimpleNamespace(**made)


def test_a_folder_holds_the_commits_that_touched_it_also_before_it_was_added(repo, commits):
    every = repo.git("rev-list", "HEAD").split()
    assert in_folder(Repository(repo.path), every) == set(every)
    assert in_folder(Repository(repo.path / "ai"), every) == {commits.old_ai, commits.ai}
    assert in_folder(Repository(repo.path / "ai/app"), every) == {commits.old_ai}


def test_a_corpus_of_a_folder_may_end_before_the_folder_was_added(matchrun, repo, commits):
    add = ("corpus", "add", "--corpus", "c.json", "--repo", f"1={repo.path / 'ai'}")
    assert matchrun(*add, "--until", commits.old_ai).code == matchrun(*add).code == 0
    assert [b["commits"] for b in read("c.json")["batches"]] == [[commits.old_ai], [commits.ai]]


def test_each_command_takes_only_the_folders_commits(matchrun, repo, commits):
    folder, own = repo.path / "ai", {commits.old_ai, commits.ai}
    assert matchrun("cases", "mine", "--repo", folder, "--out", "mined.json").code == 0
    assert {c["expected_commit_hashes"][0] for c in read("mined.json")["cases"]} == own

    outside = case("Show the session cache", expected_commit_hashes=[commits.web])
    inside = ("--repo", folder, "--cases", write("cases.json", [outside]))
    assert "changes nothing in ai/" in matchrun("cases", "check", *inside).out
    assert matchrun("run", *inside, "--fixture", "answers.json").code == 0
    (answer,) = read("answers.json")["result"]["applications"]
    assert {found["commit_hash"] for found in answer["recommended_commits"]} == own
