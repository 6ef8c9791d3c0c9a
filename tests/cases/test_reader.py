import json
import unicodedata

import jsonschema
import pytest

from matchrun.cases.reader import read_cases
from matchrun.cases.schema import case_file_schema
from matchrun.plumbing.errors import InputError
from tests.support.builders import case, read, sha, write
from tests.support.shared import ROOT

CLEAN = case("로그", application_id=9101, application_reasons=["왜"], tags=["태그a"])


@pytest.fixture
def load(tmp_path):
    def load(document):
        path = tmp_path / "cases.json"
        if isinstance(document, bytes):
            path.write_bytes(document)
            return read_cases(path)
        return read_cases(write(path, document))

    return load


@pytest.fixture
def refusal(load):
    def refusal(document):
        with pytest.raises(InputError, match=r"cases\.json") as raised:
            load(document)
        return str(raised.value)

    return refusal


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_reads_alike(load, encoding):
    text = json.dumps({"cases": [CLEAN]}, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert load(text.encode(encoding)) == load([CLEAN])


@pytest.mark.parametrize(
    "typed",
    [
        {"expected_commit_hashes": sha("로그")},
        {"expected_commit_hashes": [f" {sha('로그').upper()}\n"]},
        {"application_id": "9101"},
        {"application_id": 9101.0},
        {"application_reasons": "왜"},
        {"accepted_commit_hashes": None, "distractor_commit_hashes": ""},
        {"should_match": "true"},
        {"tags": unicodedata.normalize("NFD", " 태그A")},
        {"tags": "태그\N{FULLWIDTH LATIN SMALL LETTER A}"},
        {"case_id": unicodedata.normalize("NFD", "로그 ")},
    ],
)
def test_a_loosely_typed_value_reads_as_the_clean_one(load, typed):
    assert load([CLEAN | typed]) == load([CLEAN])


@pytest.mark.parametrize("false", ["false", "False", "FALSE", 0, "no"])
def test_false_as_text_is_false(load, false):
    assert load([case("a", should_match=False) | {"should_match": false}])[0].should_match is False


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"should_match": False}, "expected_commit_hashes: forbidden"),
        ({"expected_commit_hashes": []}, "expected_commit_hashes: required"),
        ({"expected_commit_hashes": ["abc123"]}, "expected_commit_hashes[0]: must be one hash"),
        ({"expected_commit_hashes": "abc1234, def5678"}, "must be one hash"),
        ({"expected_commit_hashes": [1234567]}, "must be text, in quotes"),
        ({"distractor_commit_hashes": [sha("a")[:7]]}, "is also expected"),
        ({"accepted_commit_hashes": sha(1), "distractor_commit_hashes": sha(1)}, "also accepted"),
        ({"application_id": True}, "application_id: must be an integer"),
        ({"application_title": " \t"}, "application_title: must not be blank"),
        ({"should_match": None}, "should_match"),
        ({"should_macth": False}, "did you mean should_match?"),
        ({"shouldMatch": False}, "did you mean should_match?"),
        ({"distractors": []}, "did you mean distractor_commit_hashes?"),
        ({"accepted_commits": []}, "did you mean accepted_commit_hashes?"),
        ({"reasons": []}, "did you mean application_reasons?"),
        ({"repositories": [2]}, "did you mean repository_ids?"),
        ({"tag": "x"}, "did you mean tags?"),
    ],
)
def test_a_bad_case_is_refused_by_case_and_key(refusal, keys, message):
    text = refusal([case("a") | keys])
    assert "case 'a'" in text
    assert message in text


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "no cases"),
        ({"version": 1, "cases": []}, "no cases"),
        ({"case": [CLEAN]}, 'no "cases" key'),
        ({"version": 2, "cases": [CLEAN]}, "newer than this matchrun"),
        (["text"], "case number 1: must be an object"),
        (b"", "empty"),
        (b'[{"case_id": "a",}]', "no comma after the last item"),
        (b"// note\n[]", "line 1, column 1: JSON allows no comment"),
        (b"[{'case_id': 1}]", "double quotes, near"),
        ('["한글"]'.encode("cp949"), "save it as UTF-8"),
        (b'[{"case_id": "a", "application_title": "\\ud800"}]', "surrogate"),
        (json.dumps([case("a", application_reasons=["\ud800"])]).encode(), "surrogate"),
        (json.dumps([case("a", timeline=[{"content": "\ud800"}])]).encode(), "surrogate"),
        pytest.param(b"[" * 100_000, "nested too deep", id="deep"),
        ([case("a", note=json.loads("[" * 150 + "]" * 150))], "nested too deep"),
        pytest.param([0] * 200_001, "limit of 200,000", id="many"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(refusal, document, message):
    assert message in refusal(document)


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(256 * 1024 * 1024 + 1)
    with pytest.raises(InputError, match="256 MB"):
        read_cases(tmp_path / "big.json")


def test_all_problems_come_at_once(refusal):
    cases = [
        case("a", application_id=1),
        case("a", application_id=1, application_title="other"),
        case("b", application_title="같은  제목"),
        case("c", application_title=unicodedata.normalize("NFD", "같은 제목")),
        case("d", tgas=[], tags=["first"]),
    ]
    text = refusal(json.dumps(cases).replace('"tags"', '"tags": [], "tags"').encode())
    assert "has 5 problems" in text
    for problem in ("case_id: used by 2", "application_id: 1 is", "title: repeated", "tgas"):
        assert problem in text
    assert "case 'd': tags: the key is repeated" in text


def test_one_title_may_repeat_under_different_application_ids(load):
    assert len(load([case(n, application_title="t", application_id=n) for n in "12"])) == 2


def test_other_keys_are_kept_as_notes(load):
    notes = {"notes": "n", "task": "x", "application_note": 1, "title": "short", "id": 3}
    (loaded,) = load([case("a") | notes])
    assert loaded.notes == notes
    assert load([loaded.to_json()]) == [loaded]


@pytest.mark.parametrize("name", ["golden.json", "sample/cases.json"])
def test_the_shipped_schema_is_the_models_and_fits_the_shipped_cases(name):
    schema = read(ROOT / "cases/schema.json")
    assert schema == case_file_schema()
    jsonschema.validate(read(ROOT / "cases" / name), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([case("a", expected_commit_hashes=["xyz"])], schema)


def test_the_golden_set_is_balanced_and_says_who_labelled_it():
    cases = read_cases(ROOT / "cases/golden.json")
    assert len(cases) >= 50
    assert sum("hard_negative" in c.tags and bool(c.distractor_commit_hashes) for c in cases) >= 15
    assert sum(not c.should_match for c in cases) >= 10
    assert "model-labelled" in read(ROOT / "cases/golden.json")["description"]


def test_one_repository_id_is_a_list_of_one(load, refusal):
    for keys in ({"repository_id": 2}, {"repository_id": "2"}, {"repository_ids": [2, 2]}):
        assert load([case("a", **keys)])[0].repository_ids == (2,)
    assert "not both" in refusal([case("a", repository_id=1, repository_ids=[2])])


def test_a_meeting_searches_one_set_of_repositories(refusal):
    cases = [case("a", meeting_group="M", repository_id=1), case("b", meeting_group="m ")]
    assert "must be the same in one meeting_group" in refusal(cases)


def test_a_draft_needs_no_label_and_a_wrong_commit_is_not_right(load, refusal):
    assert load([{"case_id": "a", "application_title": "t", "draft": True}])[0].draft
    assert "is also expected" in refusal([case("a", wrong_commit_hashes=sha("a")[:7])])


def test_notes_that_look_like_the_newer_keys_stay_notes(load):
    notes = {"repository": "ours", "labeled_by": "a model", "craft": 1, "wrong": True}
    notes["repositories"] = ["team/app"]
    assert load([case("a") | notes])[0].notes == notes
