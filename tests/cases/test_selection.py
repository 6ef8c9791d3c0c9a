import json

import pytest

from tests.support.builders import case


@pytest.fixture
def tagged(staging):
    staging.use_cases(
        case("a", tags=["easy"]), case("b", tags=["easy", "holdout"]), case("c", tags=["mined"])
    )
    return staging


@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        (["--exclude-tag", "Holdout"], "ac"),
        (["--exclude-tag", "holdout", "--exclude-tag", "mined"], "a"),
        (["--tag", "easy", "--exclude-tag", "holdout"], "a"),
        (["--case", "b", "--case", "c", "--exclude-tag", "holdout"], "c"),
    ],
)
def test_an_excluded_tag_takes_cases_out_of_a_run_and_its_reading(tagged, matchrun, flags, asked):
    def ids(result):
        return "".join(each["case_id"] for each in result.json["cases"])

    tagged.run()
    assert ids(matchrun("evaluate", "--response", "staging", *flags, "--json")) == asked
    assert ids(tagged.run(*flags, "--json")) == asked


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--exclude-tag", "holdot"], "no case has the tag holdot"),
        (["--case", "b", "--exclude-tag", "easy"], "no case is left without the tag easy"),
    ],
)
def test_an_exclusion_that_fits_no_case_or_all_is_refused(tagged, flags, message):
    result = tagged.run(*flags)
    assert (result.code, message in result.err, tagged.snapshots) == (2, True, [])


def test_a_run_without_a_tag_is_stored_as_filtered_for_older_releases_too(tagged, matchrun):
    tagged.run()
    tagged.run("--exclude-tag", "holdout")
    header, *_, closing = map(json.loads, tagged.snapshots[-1].read_text().splitlines())
    assert header["selection"] == {"tags": ["NOT holdout"], "case_ids": []}
    assert not closing["complete"]
    assert matchrun("diff", "--exclude-tag", "holdout", "--json").json["compared_cases"] == 2


@pytest.mark.parametrize(
    ("flags", "explained"),
    [([], "ac"), (["--tag", "easy"], "a"), (["--tag", "holdout"], "b"), (["--case", "b"], "b")],
)
def test_explain_leaves_out_a_holdout_case_unless_it_is_named(tagged, matchrun, flags, explained):
    for name in "abc":
        tagged.spoil(name)
    tagged.run()
    found = matchrun("explain", *flags, "--json").json
    assert "".join(each["case_id"] for each in found["cases"]) == explained
    assert ("1 case tagged holdout" in matchrun("explain", *flags).out) == ("b" not in explained)
