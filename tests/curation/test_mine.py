from pathlib import Path

import pytest

from matchrun.curation.messages import plain_title
from matchrun.curation.mining import People
from tests.support.builders import read


@pytest.fixture
def mine(matchrun, repo):
    def mine(*flags, out="mined.json"):
        assert matchrun("cases", "mine", "--repo", repo.path, "--out", out, *flags).code == 0
        assert matchrun("cases", "check", "--repo", repo.path, "--cases", out).code == 0
        return {case["application_title"]: case for case in read(out)["cases"]}

    return mine


@pytest.mark.parametrize(
    ("subject", "title"),
    [
        ("[feat/#63] - 로그 가림", "로그 가림"),
        ("fix(api)!: Retry a call (#12)", "Retry a call"),
        ("feat : 캐시 추가 #4", "캐시 추가"),
        ("Feat/#7 캐시 추가", "캐시 추가"),
        ("pkg/store: :bug: PROJ-12 close the file.", "close the file"),
        ("[Fix]: 패널 레이아웃 수정 (#119)", "패널 레이아웃 수정"),
        ("[Feat] : [ui]:Add a panel", "Add a panel"),
        ("#12: [x] :bug: close the file", "close the file"),
        ("UTF-8 names in std::vector", "UTF-8 names in std::vector"),
    ],
)
def test_prefixes_are_dropped(subject, title):
    assert plain_title(subject) == title


def test_a_merged_pull_request_is_one_case_even_behind_a_develop_branch(mine, repo):
    lookalike = repo.commit("Drop the old session cache")
    repo.git("checkout", "-b", "develop")
    repo.git("checkout", "-b", "topic")
    built = repo.commit("[feat/#2] Keep sessions in a cache\n\nLooking them up was slow.")
    repo.git("checkout", "develop")
    repo.commit("Rename the billing module")
    repo.git("checkout", "topic")
    repo.git("merge", "--no-edit", "develop")
    tested = repo.commit("[test/#2] Test the session cache lookups")
    repo.git("checkout", "develop")
    repo.git(
        "merge",
        "--no-ff",
        "topic",
        "-m",
        "Merge pull request #3 from org/topic\n\nfeat: Cache the session lookups",
    )
    repo.git("checkout", "main")
    repo.git(
        "merge", "--no-ff", "develop", "-m", "Merge pull request #4 from org/next\n\nShip all of it"
    )

    cases = mine()
    assert list(cases) == [
        "Cache the session lookups",
        "Rename the billing module",
        "Drop the old session cache",
    ]
    drafted = cases["Cache the session lookups"]
    assert (drafted["expected_commit_hashes"], drafted["accepted_commit_hashes"]) == (
        [built],
        [tested],
    )
    assert drafted["distractor_commit_hashes"][0] == lookalike
    assert (drafted["application_reasons"][0], drafted["tags"]) == (
        "Looking them up was slow",
        ["mined"],
    )


def test_neighbours_with_one_ticket_are_one_change_in_a_linear_history(mine, repo):
    built = repo.commit("SHOP-1 Add a wish list", {"한글 경로/wish.py": "wish_list = []\n"})
    documented = repo.commit("docs: SHOP-1 Describe the wish list")
    repo.commit("Sort the wish list (#9)")
    cases = mine()
    assert list(cases) == ["Sort the wish list", "Add a wish list"]
    assert cases["Add a wish list"]["expected_commit_hashes"] == [built]
    assert cases["Add a wish list"]["accepted_commit_hashes"] == [documented]


def test_commits_with_nothing_to_match_are_left_out(mine, repo):
    repo.commit("Add the real feature")
    repo.commit("Trigger the build again", {})
    repo.commit("Replace the big logo", {"logo.png": b"\x00\x01"})
    repo.commit("Reformat the whole tree", {f"f{n}.py": "value = 1\n" for n in range(150)})
    for _ in range(2):
        repo.commit("Fix a small typo")
    repo.commit("Bump a library to 2")
    assert list(mine()) == ["Add the real feature"]


def test_people_and_trailers_are_left_out(mine, repo):
    repo.commit(
        "Retry failed uploads once\n\nUploads fail at night. Test Author saw it first. "
        "Ask @handle about it. Second Tester agrees with that. Write to x@example.invalid now.\n\n"
        "Fixes #12 in the tracker\n\nChange-Id: I1 of the review\n"
        "Co-authored-by: Second Tester <y@example.invalid>"
    )
    repo.commit("Add Test Author to the credits")
    (drafted,) = mine().values()
    assert drafted["application_reasons"] == ["Uploads fail at night."]


def test_work_after_until_becomes_no_match_cases_that_the_matcher_cannot_find(mine, repo, matchrun):
    cut = repo.commit("Index books by title")
    repo.commit("Refund cancelled orders quickly")
    cases = mine("--until", cut)
    assert [case["should_match"] for case in cases.values()] == [True, False]
    run = ("run", "--repo", repo.path, "--cases", "mined.json", "--fail-on-failure")
    assert (matchrun(*run, "--until", cut).code, matchrun(*run).code) == (0, 1)


def test_mining_is_deterministic_and_never_overwrites(repo, matchrun):
    for number in range(6):
        repo.commit(f"Change the cache setting number {number}")
    arguments = ("cases", "mine", "--repo", repo.path, "--out")
    matchrun(*arguments, "1.json")
    matchrun.process(*arguments, "2.json", env={"PYTHONHASHSEED": "2"})  # Sets have another order.
    assert Path("1.json").read_bytes() == Path("2.json").read_bytes()
    Path("2.json").write_text("mine")
    assert (matchrun(*arguments, "2.json").code, Path("2.json").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    "text",
    [
        "Include Tésterone's review notes",
        "Testerone Sampleson asked",
        "as thandle42 asked",
        "가나 의견 반영",
        "누구님 리뷰 반영",
        "Signed off by Somebody Else",
        "write to x at example dot invalid",
    ],
)
def test_a_person_is_recognised_by_part_of_a_name_or_by_a_credit(text):
    identities = ["Tésterone Sampleson", "thandle42@example.invalid", "가나", "Mark Tester", "user"]
    people = People(identities, ["we mark it", "they mark that"])
    assert people.appear_in(text)
    assert not people.appear_in("Mark the user as gone")


def test_a_pull_request_from_a_forks_main_branch_is_one_change(mine, repo):
    repo.commit("start")
    repo.git("checkout", "-b", "fork")
    both = {repo.commit("Release the file lock"), repo.commit("Release the socket lock")}
    repo.git("checkout", "main")
    repo.git(
        "merge",
        "--no-ff",
        "fork",
        "-m",
        "Merge pull request #1 from fork/main\n\nRelease locks on error",
    )
    drafted = mine()["Release locks on error"]
    assert {*drafted["expected_commit_hashes"], *drafted["accepted_commit_hashes"]} == both


RELEASES = [
    "Prepare release 26.5.1 (#12)",
    "Prepare for 25.11.0 release",
    "Increment version to 3.13.3.dev0",
    "chore(release): publish the shop packages",
    "Bookshop 7.0.1",
    "Bookshop 7.2 RC3",
    "v1.2.0",
    "Post release bump",
    "[chore/#4] 1.2.0 릴리스 준비",
]


def test_a_release_is_neither_a_case_nor_a_distractor(mine, repo):
    repo.commit("Cache the release notes page for version 2")
    releases = {repo.commit(subject): subject for subject in RELEASES}
    cases = mine()
    assert list(cases) == ["Cache the release notes page for version 2"]
    assert [subject for commit, subject in releases.items() if commit in str(cases)] == []


def test_work_that_only_sounds_like_a_release_is_kept(mine, repo):
    subjects = ["Release the file lock", "Drop Python 3.8 support", "Upgrade to jemalloc 5.3.0"]
    for subject in reversed(subjects):
        repo.commit(subject)
    assert list(mine()) == subjects


SIBLINGS = [
    "Add changelog entry for the session cache",
    "Rename the billing module",
    "Address review comments on the cache",
    "Expire a cached session after an hour",
]


def test_only_a_sibling_on_the_same_topic_gives_a_reason(mine, repo):
    repo.commit("start")
    repo.git("checkout", "-b", "topic")
    for subject in ["Cache the session lookups", *SIBLINGS]:
        repo.commit(subject)
    repo.git("checkout", "main")
    message = "Merge pull request #1 from org/topic\n\nCache the session lookups"
    repo.git("merge", "--no-ff", "topic", "-m", message)
    assert mine()["Cache the session lookups"]["application_reasons"] == [SIBLINGS[-1]]


def test_the_same_holds_for_the_siblings_that_a_squashed_message_lists(mine, repo):
    listed = "".join(f"\n\n* {s}\n\nThis is why number {n} is due" for n, s in enumerate(SIBLINGS))
    repo.commit(f"Cache the session lookups (#1){listed}")
    reasons = mine()["Cache the session lookups"]["application_reasons"]
    assert reasons == [SIBLINGS[-1], "This is why number 3 is due"]


def test_the_ticket_zero_joins_nothing_and_a_changelog_alone_is_no_case(mine, repo):
    repo.commit("[chore/#0] Set up the pipeline")
    repo.commit("[chore/#0] Delete old images nightly")
    repo.commit("Mention the new pipeline", {"CHANGES.md": "pipeline\n"})
    assert list(mine()) == ["Delete old images nightly", "Set up the pipeline"]


def test_a_subject_that_names_only_a_file_is_no_case(mine, repo):
    repo.commit("Update README.md", {"README.md": "one line\n"})
    repo.commit("docs: README.md 내용 수정", {"README.md": "another line\n"})
    repo.commit("Create deploy.yml", {"ci/deploy.yml": "jobs: none\n"})
    repo.commit("Add files via upload")
    repo.commit("Explain the retries in README.md", {"README.md": "it retries\n"})
    repo.commit("Add Client.close")
    assert list(mine()) == ["Add Client.close", "Explain the retries in README.md"]


def test_cases_carry_the_repositorys_id_if_one_is_given(mine, matchrun, repo):
    repo.commit("Keep sessions in a cache")
    assert [case.get("repository_ids") for case in mine().values()] == [None]
    (by_flag,) = mine("--repository-id", 7, out="flag.json").values()
    matchrun("cases", "mine", "--repo", f"7={repo.path}", "--out", "prefix.json")
    assert (by_flag["repository_ids"], [by_flag]) == ([7], read("prefix.json")["cases"])
