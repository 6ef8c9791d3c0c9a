"""The make-up of the bundled sets, as docs/bundled.md describes it."""

import re
from collections import Counter

import pytest

from tests.support.builders import read
from tests.support.shared import ROOT

GOLDEN = read(ROOT / "cases/golden.json")["cases"]
SAMPLE = read(ROOT / "cases/sample/cases.json")["cases"]
SAMPLE_CAUSES = {"vague-message", "cross-language", "paraphrase", "wordy-reason"}


def tagged(cases, *tags):
    return {case["case_id"] for case in cases if set(tags) & set(case["tags"])}


def failing(report):
    return {case["case_id"] for case in report["cases"] if not case["passed"]}


@pytest.mark.parametrize("name", ["golden.json", "sample/cases.json"])
def test_each_set_says_that_a_model_labelled_it(name):
    assert "model-labelled" in read(ROOT / "cases" / name)["description"]


def test_the_golden_set_has_a_hundred_distinct_cases_that_name_their_labeller():
    assert len({case["application_title"] for case in GOLDEN}) == len(GOLDEN) >= 100
    assert all(case["labelled_by"] for case in GOLDEN)


def test_about_a_fifth_is_plain_speech_and_the_rest_is_worded_as_production_words_it():
    plain = tagged(GOLDEN, "paraphrase")
    assert 0.15 <= len(plain) / len(GOLDEN) <= 0.25
    for case in GOLDEN:
        texts = [case["application_title"], *case["application_reasons"]]
        ends_in_a_verb = {text.rstrip(".").endswith("다") for text in texts}
        assert ends_in_a_verb == {case["case_id"] in plain}, case["case_id"]


def test_every_timeline_has_the_three_steps_in_order_and_names_no_speaker():
    for case in GOLDEN:
        timeline = case["timeline"]
        assert [item["step"] for item in timeline] == ["이슈제기", "대안논의", "적용합의"]
        assert timeline == sorted(timeline, key=lambda item: item["timestamp"])
        for item in timeline:
            assert item.keys() == {"timestamp", "step", "content", "utterance"}
            assert re.fullmatch(r"\d\d:[0-5]\d:[0-5]\d", item["timestamp"])
            assert all(item.values())


def test_a_third_of_the_cases_sit_in_meetings_of_three_to_six():
    sizes = Counter(case["meeting_group"] for case in GOLDEN if "meeting_group" in case)
    assert 3 * sizes.total() >= len(GOLDEN)
    assert all(3 <= size <= 6 for size in sizes.values())


def test_in_a_pair_the_commit_of_one_case_is_a_distractor_for_its_opposite():
    paired = {case["case_id"]: case for case in GOLDEN if "opposite_case" in case}
    assert paired.keys() == tagged(GOLDEN, "add-remove")
    assert len(paired) >= 10
    sharing_a_meeting = 0
    for case in paired.values():
        opposite = paired[case["opposite_case"]]
        assert opposite["opposite_case"] == case["case_id"]
        assert any(
            set(one.get("expected_commit_hashes", ()))
            & set(other.get("distractor_commit_hashes", ()))
            for one, other in ((case, opposite), (opposite, case))
        ), case["case_id"]
        sharing_a_meeting += case.get("meeting_group", "alone") == opposite.get("meeting_group")
    assert sharing_a_meeting, "only opposites in one meeting reach the service's conflict rule"


def test_many_no_match_cases_share_technical_terms_with_the_code():
    no_match = {case["case_id"] for case in GOLDEN if not case["should_match"]}
    assert no_match == tagged(GOLDEN, "no_match")
    assert tagged(GOLDEN, "shared-terms") <= no_match
    assert len(tagged(GOLDEN, "shared-terms")) >= 10


def test_every_miss_in_the_sample_is_tagged_with_its_cause(matchrun):
    missed = failing(matchrun("run", "--sample", "--json").json) - tagged(SAMPLE, "no_match")
    assert missed <= tagged(SAMPLE, *SAMPLE_CAUSES)
    assert not tagged(SAMPLE, "easy") & tagged(SAMPLE, *SAMPLE_CAUSES)


def test_the_helper_gains_exactly_the_cases_written_to_show_it(matchrun):
    without = failing(matchrun("run", "--sample", "--json").json)
    helped = failing(matchrun("run", "--sample", "--helper", "--json").json)
    assert without - helped == tagged(SAMPLE, "shows-helper") != set()
