"""A sheet that goes out and comes back, and two case files that are joined."""

import csv
import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import matchrun as library
from matchrun.cases import reader
from matchrun.plumbing import files
from matchrun.plumbing.text import normalise
from tests.support.builders import HOSTILE, case, commit, read, sha, write
from tests.support.shared import ROOT

A, B, C = map(sha, "abc")
DRAFT = {"case_id": "d", "application_title": "Mask the tokens", "draft": True}


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def bring(matchrun):
    """Imports rows into cases.json. The result has that file's cases by id."""

    def bring(rows, *flags):
        with Path("back.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
            writer.writeheader()
            writer.writerows(rows)
        result = matchrun("cases", "import", "back.csv", "--out", "cases.json", "--append", *flags)
        result.cases = {each["case_id"]: each for each in read("cases.json")}
        return result

    return bring


@pytest.fixture
def export(matchrun):
    def export(*flags):
        result = matchrun("cases", "export", "--cases", "cases.json", "--out", "out.csv", *flags)
        assert result.code == 0, result
        return rows_of("out.csv")

    return export


def test_a_draft_is_filled_by_a_hash_or_by_no(export, bring):
    write(
        "cases.json",
        [DRAFT | {"labelled_by": "model"}, DRAFT | case("e", expected_commit_hashes=[])],
    )
    first, second = export()
    result = bring([first | {"expected_commit_hashes": A}, second | {"should_match": "no"}])
    assert (result.code, "draft" in result.cases["d"]) == (0, False)
    assert result.cases["d"]["expected_commit_hashes"] == [A]
    assert result.cases["d"]["labelled_by"] == "model, back.csv"
    assert (result.cases["e"]["should_match"], "draft" in result.cases["e"]) == (False, False)


@pytest.mark.parametrize(
    ("cells", "difference", "taken"),
    [
        (
            {"expected_commit_hashes": B},
            f"{A[:7]} is expected here, and unlabelled there",
            {"expected_commit_hashes": [B]},
        ),
        (
            {"expected_commit_hashes": "", "wrong_commit_hashes": A},
            f"{A[:7]} is expected here, and wrong there",
            {"wrong_commit_hashes": [A], "draft": True},
        ),
        (
            {"expected_commit_hashes": "", "should_match": "no"},
            "it is a match case here, and a no-match case there",
            {"should_match": False, "draft": None, "expected_commit_hashes": None},
        ),
        ({"draft": "yes"}, "it is a match case here, and a draft there", {"draft": True}),
        ({"tags": ""}, "tag easy is set here, and absent there", {"tags": None}),
        ({"owner": "web"}, 'owner is "ai" here, and "web" there', {"owner": "web"}),
        (
            {"application_reasons": "slow"},
            'application_reasons is empty here, and ["slow"] there',
            {"application_reasons": ["slow"]},
        ),
    ],
)
def test_a_conflict_is_named_and_taken_only_on_request(export, bring, cells, difference, taken):
    held = case("a", tags=["easy"], owner="ai")
    write("cases.json", [held])
    rows = [export()[0] | cells]
    result = bring(rows)
    assert (result.code, result.cases["a"]) == (1, held)
    assert f"differs: case 'a': {difference}" in result.out
    assert "--take ID" in result.out
    result = bring(rows, "--take", "a")
    assert (result.code, {key: result.cases["a"].get(key) for key in taken}) == (0, taken)
    assert "0 changes" in bring(rows).out


def test_a_sheet_says_nothing_of_a_column_that_it_lacks(bring):
    held = case("a", wrong_commit_hashes=[B], tags=["easy"], meeting_group="m")
    write("cases.json", [held])
    result = bring([{"title": "a", "commit": f"{A[:7]} {C}"}])
    assert result.code == 0
    assert result.cases == {
        "a": held | {"expected_commit_hashes": [A, C], "labelled_by": "back.csv"}
    }


def test_a_title_alone_finds_its_case_and_is_refused_where_two_have_it(bring):
    row = {"title": "Mask the tokens", "candidate_commit": A, "candidate_label": "O"}
    march = DRAFT | {"meeting_group": "march", "application_id": 1}
    write("cases.json", [march])
    assert [c["expected_commit_hashes"] for c in bring([row]).cases.values()] == [[A]]

    both = [march, DRAFT | {"case_id": "e", "meeting_group": "april", "application_id": 2}]
    write("cases.json", both)
    result = bring([row])
    assert (result.code, list(result.cases.values())) == (2, both)
    assert 'several cases have the title "Mask the tokens"' in result.err


def test_a_row_that_still_says_draft_gains_its_hash_and_stays_one(bring):
    write("cases.json", [DRAFT])
    result = bring([DRAFT | {"commit": A}])
    assert (result.cases["d"]["expected_commit_hashes"], result.cases["d"]["draft"]) == ([A], True)
    assert "case 'd': it stays a draft" in result.out


def test_the_speakers_that_a_file_holds_are_no_difference_to_its_sheet(export, bring):
    item = {"timestamp": "", "step": "적용합의", "content": "Speaker 1", "utterance": ""}
    held = case("a", timeline=[item | {"member_id": 3}], participants="테스터")
    write("cases.json", [held])
    result = bring(export())
    assert (result.code, result.cases["a"]) == (0, held)


def test_another_id_or_labeller_is_not_passed_over(export, bring):
    write("cases.json", [case("a", labelled_by="model")])
    result = bring([export()[0] | {"case_id": "b", "labelled_by": "reader"}])
    assert result.cases == {"a": case("a", labelled_by="model, reader")}
    assert "case 'b' is the file's case 'a'" in result.err


def test_labels_for_another_decision_under_the_same_id_are_not_added(bring):
    write("cases.json", [DRAFT])
    result = bring([{"id": "d", "title": "Cache the sessions", "commit": A}])
    assert (result.code, result.cases["d"]) == (1, DRAFT)


@pytest.mark.parametrize("with_the_cases_own_rows", [True, False])
def test_labels_on_the_unlabelled_results_come_back(
    matchrun, service, export, bring, with_the_cases_own_rows
):
    write("cases.json", [case("a", application_reasons=["slow"]), DRAFT])
    service.commits = {
        "a": [commit("a"), commit("b", commit_message="=cmd()"), commit("c")],
        "Mask the tokens": [commit("", commit_hash="0123456"), commit("", commit_hash="12e3456")],
    }
    matchrun("run", "--cases", "cases.json", "--url", service.url, "--repository-id", 1)
    rows = export("--unlabelled")
    subjects = {row["candidate_commit"]: row["candidate_subject"] for row in rows}
    assert subjects == {"": "", B: "'=cmd()", C: "do c", "'0123456": "do", "'12e3456": "do"}

    labels = {B: "Accepted", "'0123456": "O", "'12e3456": "d"}
    rows = [row | {"candidate_label": labels.get(row["candidate_commit"], "")} for row in rows]
    result = bring(
        [row for row in rows[::-1] if with_the_cases_own_rows or row["candidate_commit"]]
    )
    assert (result.code, result.err) == (0, "")
    signed = {"labelled_by": "back.csv"}
    assert result.cases["a"] == case(
        "a", application_reasons=["slow"], accepted_commit_hashes=[B], **signed
    )
    assert result.cases["d"] == {
        "case_id": "d",
        "application_title": "Mask the tokens",
        "expected_commit_hashes": ["0123456"],
        "distractor_commit_hashes": ["12e3456"],
        **signed,
    }
    assert "'maybe' is none of expected," in bring([rows[1] | {"candidate_label": "maybe"}]).err


def test_the_sheet_is_safe_to_open_and_never_overwrites(matchrun, export):
    write(
        "cases.json", [case("3-1", application_title="=1+1 한글", expected_commit_hashes="1234567")]
    )
    (row,) = export()
    assert list(row.values())[:5] == ["'3-1", "'=1+1 한글", "", "yes", "'1234567"]
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    for out, message in (("out.csv", "exists already"), ("out.xlsx", "name a .csv file")):
        assert message in matchrun("cases", "export", "--cases", "cases.json", "--out", out).err


def round_trip(cases):
    with tempfile.TemporaryDirectory() as folder:
        sheet, out = Path(folder, "sheet.csv"), Path(folder, "cases.json")
        library.export_cases(cases, sheet)
        library.import_cases(sheet, out)
        again = library.import_cases(sheet, out, append=True)
        assert (again.known, again.changes, again.differences) == (len(cases), [], [])
        return library.read_cases(out)


def test_the_golden_set_survives_the_round_trip():
    golden = library.read_cases(ROOT / "cases/golden.json")
    assert round_trip(golden) == golden


PIECES = [
    "=",
    "'",
    '"',
    "- ",
    "1. ",
    "[",
    "]",
    ",",
    ";",
    "\n",
    "\r",
    "007",
    "#N/A",
    "```",
    "가",
    "a",
]
TEXT = st.lists(st.sampled_from([*PIECES, HOSTILE]), min_size=1, max_size=4).map("".join)
WORDS = TEXT.map(normalise).filter(bool)


@given(
    st.fixed_dictionaries(
        {"case_id": WORDS, "application_title": WORDS, "draft": st.just(True)},
        optional={
            "application_reasons": st.lists(TEXT, max_size=3),
            "tags": st.lists(WORDS, max_size=3, unique=True),
            "application_id": st.integers(-5, 10**18),
            "expected_commit_hashes": st.lists(
                st.sampled_from(["0012345", "1234e56", A]), unique=True
            ),
            "meeting_group": WORDS,
            "labelled_by": WORDS,
            "repository_ids": st.lists(st.integers(0, 10**12), max_size=2),
            "title": TEXT,
            "Due date": TEXT,
            "remark": TEXT | st.lists(TEXT, max_size=2) | st.integers(),
        },
    )
)
def test_any_case_survives_the_round_trip(entry):
    cases = [reader.parse_case(entry)]
    assert round_trip(cases) == cases


def test_two_case_files_are_joined_by_the_same_rule(matchrun):
    ours = [case("a", application_id=1), DRAFT, case("c")]
    said = {"application_reasons": ["Speaker 1 asked"], "application_id": 1, "note": {"a": 1}}
    filled = DRAFT | {"case_id": "other", "draft": False, "expected_commit_hashes": [B]}
    theirs = [case("b", **said), filled, case("c", expected_commit_hashes=[A])]
    arguments = ("import", write("theirs.json", theirs), "--out", write("cases.json", ours))
    result = matchrun("cases", *arguments, "--append")
    a, d, c, b = read("cases.json")
    assert (result.code, a, c, d["expected_commit_hashes"]) == (1, ours[0], ours[2], [B])
    assert b == case("b", should_match=True, application_reasons=["Speaker 1 asked"], note={"a": 1})
    assert "case 'b' goes without its application_id 1" in result.err
    assert matchrun("cases", *arguments, "--append", "--take-all").code == 0
    assert len(read("cases.json")) == 4


def test_a_case_file_may_come_through_a_pipe(matchrun):
    reading, writing = os.pipe()
    os.write(writing, json.dumps([case("a")]).encode())
    os.close(writing)
    result = matchrun("cases", "import", f"/dev/fd/{reading}", "--out", "cases.json")
    os.close(reading)
    assert result.out == "cases.json: 1 case imported, of which 0 drafts.\n"


@pytest.mark.parametrize(
    ("module", "limit", "size"), [(reader, "MAX_CASES", 2), (files, "MAX_FILE_BYTES", 300)]
)
def test_a_file_that_would_not_open_is_not_written(bring, monkeypatch, module, limit, size):
    write("cases.json", [case("a"), case("b")])
    monkeypatch.setattr(module, limit, size)
    result = bring([{"title": "c"}])
    assert (result.code, list(result.cases)) == (2, ["a", "b"])
    assert "nothing is saved, since the file would not open" in result.err
