import pytest

from tests.support.builders import case, sha, write
from tests.support.repository import GitRepository


@pytest.fixture
def check(matchrun, repo):
    repo.commit("start")

    def check(*hashes, path=repo.path, **keys):
        write("cases/golden.json", [case("a", expected_commit_hashes=hashes, **keys)])
        return matchrun("cases", "check", "--repo", path)

    return check


def test_a_commit_on_a_branch_or_a_tag_passes(check, repo):
    tagged = repo.commit("tagged")
    repo.git("tag", "v1")
    repo.git("reset", "--hard", "HEAD~")
    assert check(repo.head[:7], tagged).code == 0


def test_an_unknown_hash_and_a_blob_fail(check, repo):
    result = check(
        sha("nothing"), distractor_commit_hashes=repo.git("ls-tree", "--object-only", "HEAD")
    )
    assert result.code == 1
    assert f"case 'a': expected_commit_hashes: {sha('nothing')} is unknown" in result.out
    assert "is a blob, not a commit" in result.out


def test_an_ambiguous_prefix_fails(check, repo):
    seen = {}
    prefix = repo.commit_whose_hash(lambda full: seen.setdefault(full[:7], full) != full)[:7]
    repo.commit_whose_hash(lambda full: full == seen[prefix])
    result = check(prefix)
    assert result.code == 1
    assert "is ambiguous" in result.out


def test_a_reworded_commit_is_found_by_its_patch_id(check, repo):
    lost = repo.commit("first wording")
    repo.git("commit", "--amend", "--message", "second wording")
    result = check(lost)
    assert result.code == 1
    assert f"no branch or tag; by patch id, its successor is {repo.head}" in result.out


def test_an_amended_commit_is_found_by_its_subject_among_those_on_its_files(check, repo):
    repo.commit("add the cache", {"elsewhere.py": "0\n"})
    lost = repo.commit("add the cache", {"cache.py": "1\n"})
    repo.git("reset", "--hard", "HEAD~")
    successor = repo.commit("add the cache (#12)", {"cache.py": "2\n"})
    assert f"by subject, its successor is {successor} (add the cache (#12))\n" in check(lost).out


def test_a_squashed_commit_is_found_in_the_message(check, repo):
    lost = repo.commit("add the cache", {"cache.py": "1\n"})
    repo.git("reset", "--hard", "HEAD~")
    squash = repo.commit("Cache (#3)\n\n* add the cache\n\n* test it", {"cache.py": "2\n"})
    assert f"by a squashed subject, its successor is {squash}" in check(lost).out


def test_a_commit_that_is_gone_is_found_where_a_message_names_it_but_not_in_a_revert(check, repo):
    repo.commit(f"Revert\n\nThis reverts commit {sha('gone')}.")
    assert "successor" not in check(sha("gone")).out
    picked = repo.commit(f"fix\n\n(cherry picked from commit {sha('gone')})")
    assert f"its successor is {picked}" in check(sha("gone")).out


def test_a_shallow_clone_is_blamed_instead_of_the_hashes(check, repo, tmp_path):
    old = repo.head
    repo.commit("newer")
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    result = check(old, path=tmp_path / "shallow")
    assert (result.code, result.out) == (2, "")
    assert "shallow clone" in result.err


def test_advice_does_not_fail_the_check(check, repo):
    original = repo.commit("[feat/#63] Add the cache")
    repo.git("checkout", "-b", "release", "HEAD~")
    repo.git("cherry-pick", original)
    result = check(original, application_title="add the cache")
    assert result.code == 0
    for advice in (
        f"twin, {repo.head}",
        "copies its commit's subject",
        "no hard-negative",
        "no no-match",
    ):
        assert advice in result.out
    assert "twin" not in check(original, repo.head).out
    assert (
        "no easy case"
        in check(original, distractor_commit_hashes=repo.git("rev-parse", "HEAD~")).out
    )


@pytest.fixture
def side_commit(repo):
    """The first of two commits on a branch that is not merged."""
    repo.commit("prepare", {"cache.py": "import time\n"})
    repo.git("checkout", "-b", "topic")
    first = repo.commit("add the cache", {"cache.py": "import time\nsize = 1\nttl = 2\n"})
    repo.commit("tune it", {"cache.py": "import time\nsize = 1\nttl = 3\n"})
    repo.git("checkout", "main")
    return first


def test_a_commit_on_a_side_branch_fails_and_its_squashed_successor_is_proposed(
    check, side_commit, repo
):
    assert "WhyLog indexes main alone\n" in check(side_commit).out
    repo.git("merge", "--squash", "topic")
    repo.git("commit", "--message", "Keep lookups for a while (#4)")
    result = check(side_commit)
    assert result.code == 1
    assert "is only on a side branch" in result.out
    assert f"by its changed lines, its successor is {repo.head}" in result.out
    beside_it = check(side_commit, repo.head)
    assert (beside_it.code, "advice: case 'a'" in beside_it.out) == (0, True)


def test_a_merge_fails_and_its_commits_are_proposed(check, side_commit, repo):
    repo.git("merge", "--no-ff", "--no-edit", "topic")
    result = check(repo.head)
    assert result.code == 1
    assert f"is a merge, which WhyLog never indexes; it brought in {side_commit}" in result.out
    assert check(side_commit, accepted_commit_hashes=repo.head).code == 0


def test_the_default_branch_is_origins_unless_one_is_named(
    check, side_commit, repo, tmp_path, matchrun
):
    clone = tmp_path / "clone"
    repo.git("clone", repo.path, clone)
    repo.git("-C", clone, "checkout", "topic")
    assert check(side_commit, path=clone).code == 1
    assert matchrun("cases", "check", "--repo", clone, "--branch", "topic").code == 0
    assert "names no commit" in matchrun("cases", "check", "--repo", clone, "--branch", "x").err


def test_a_bare_repository_whose_head_names_no_branch_is_checked(check, repo, tmp_path):
    repo.git("init", "--bare", "--initial-branch=unborn", tmp_path / "bare")
    repo.git("push", tmp_path / "bare", "main")
    assert check(repo.head, path=tmp_path / "bare").code == 0


def test_each_hash_is_looked_up_in_the_repositories_of_its_case(matchrun, repo, tmp_path):
    other = GitRepository(tmp_path / "other")
    here, there = repo.commit("here"), other.commit("there")
    cases = [
        case("a", expected_commit_hashes=here),
        case("b", expected_commit_hashes=there, repository_ids=[2]),
    ]
    write("cases/golden.json", cases)

    def check(*places):
        return matchrun("cases", "check", *(f"--repo={place}" for place in places))

    assert check(repo.path, other.path).code == 0
    assert check(f"1={repo.path}", f"2={other.path}").code == 0
    assert "its repository_ids are 2: pass a --repo for each" in check(repo.path).out
    swapped = check(f"2={repo.path}", f"1={other.path}")
    assert swapped.code == 1
    assert f"is in repository 1 ({other.path}), but the case's repository_ids are 2" in swapped.out


def test_a_wrong_commit_is_checked_too(check, repo):
    assert "wrong_commit_hashes" in check(repo.head, wrong_commit_hashes=sha("nothing")).out


def test_a_timeline_that_the_service_would_refuse_or_skip_fails_without_a_repository(matchrun):
    item = {"timestamp": "00:01:00", "step": "적용합의", "content": "c", "utterance": "u"}
    timeline = [item, item | {"step": "agreement"}, {"step": "대안논의", "content": "c"}]
    write("cases/golden.json", [case("a", timeline=timeline)])
    result = matchrun("cases", "check")
    assert (result.code, result.out.count("problem: ")) == (1, 2)
    assert "timeline[1]: the service skips the step 'agreement'" in result.out
    assert "timeline[2]: needs timestamp, utterance" in result.out
