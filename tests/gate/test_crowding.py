"""New commits can push an expected one out of a live service's pool, and show in no list."""

import pytest

from tests.support.builders import case, commit


def matches(staging):
    return [call.body["top_k"] for call in staging.service.calls if call.is_match]


def crowd_out(staging, title):
    """Its commit comes back only from the wider pool of a K over 10."""
    service, listed = staging.service, staging.service.commits[title]

    def pool(call, _request):
        service.commits[title] = listed if call.body.get("top_k", 0) > 10 else []

    service.fault, service.calls = pool, []


@pytest.mark.parametrize(
    ("flags", "asked"), [((), [5, 5, 5, 30]), (("--meeting-id", "real"), [5, 30])]
)
def test_a_commit_that_a_wider_pool_brings_back_is_not_held_against_the_matcher(
    staging, matchrun, flags, asked
):
    staging.service.meetings["real"] = [{"application_title": title} for title in "abc"]
    staging.run("--label", "before", *flags)
    matchrun("accept")
    crowd_out(staging, "c")
    gated = staging.gate("--json", "--label", "after", "--concurrency", 1, *flags)
    doubts = {finding["doubt"] for finding in gated.json["gate"]["findings"]}
    assert (gated.code, doubts, gated.json["passed_cases"]) == (
        2,
        {"the index may have changed"},
        2,
    )
    assert (matches(staging), staging.service.asked_titles.count("c")) == (asked, not flags)
    assert matchrun("diff", "before", "after", "--fail-on-regression").code == 2


def test_a_diff_of_two_runs_needs_no_baseline_to_see_it(staging, matchrun):
    staging.run()
    crowd_out(staging, "c")
    assert staging.run("--json").json["verdict"] == "undecided"
    assert matchrun("diff", "--fail-on-regression").code == 2


def test_a_wrong_commit_that_leaves_is_not_looked_for(staging):
    staging.service.commits["c"].append(commit("junk"))
    staging.start_baseline()
    staging.mend("c")
    assert (staging.gate().code, set(matches(staging))) == (0, {5})


def test_a_renamed_case_is_followed(staging):
    staging.start_baseline()
    staging.use_cases(case("a"), case("b"), case("c") | {"case_id": "renamed"})
    crowd_out(staging, "c")
    assert staging.gate().code == 2


def test_a_commit_that_stays_away_is_the_matchers_loss(staging):
    staging.start_baseline()
    staging.spoil("c")
    assert (staging.gate().code, matches(staging).count(30)) == (1, 1)


def test_it_excuses_no_change_of_scores(staging):
    staging.start_baseline()
    staging.service.commits["a"][0]["confidence"] -= 5
    crowd_out(staging, "c")
    assert staging.gate().code == 1


def test_a_commit_that_comes_and_goes_between_repeats_is_the_matchers_loss(staging, matchrun):
    staging.run("--repeat", 2)
    matchrun("accept")
    service, listed = staging.service, staging.service.commits["c"]

    def lose_it_once(_call, _request):
        service.commits["c"] = [] if matches(staging) == [5] * 3 else listed

    service.fault, service.calls = lose_it_once, []
    assert (staging.gate("--repeat", 2, "--concurrency", 1).code, 30 in matches(staging)) == (1, 1)


def test_an_unchanged_list_is_matched_once(staging):
    staging.start_baseline()
    assert (staging.gate().code, set(matches(staging))) == (0, {5})
