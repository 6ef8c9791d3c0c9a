import hashlib
import itertools

import pytest

from tests.support.builders import case, sha, write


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


def test_an_ambiguous_prefix_fails(check, repo, tmp_path):
    head = f"tree {repo.git('rev-parse', 'HEAD^{tree}')}\n"
    head += "".join(f"{role} T <t@example.invalid> 1 +0000\n" for role in ("author", "committer"))
    seen = {}
    for number in itertools.count():
        body = f"{head}\n{number}\n"
        prefix = hashlib.sha1(f"commit {len(body)}\0{body}".encode()).hexdigest()[:7]
        if seen.setdefault(prefix, body) != body:
            break
    for name, text in (("one", seen[prefix]), ("two", body)):
        (tmp_path / name).write_text(text)
        repo.git("branch", name, repo.git("hash-object", "-w", "-t", "commit", tmp_path / name))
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
