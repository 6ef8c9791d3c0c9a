import csv
import io
import itertools
import json
import unicodedata
from pathlib import Path

import pytest
from openpyxl import Workbook

from matchrun.curation.importing import merging
from tests.support.builders import case, commit, read, sha, write

URL = "https://example.invalid/org/shop"
ROWS = [
    ["case_id", "application_title", "application_reasons", "expected_commit_hashes"],
    [
        "cache",
        "세션 캐시 추가",
        "- 조회 지연, 비용 감소\n\n- 부하 분산",
        f"{sha(1)[:7]}, {URL}/commit/{sha(2)}",
    ],
    ["later", "로그 가림", "", ""],
]
CASES = [
    {
        "case_id": "cache",
        "application_title": "세션 캐시 추가",
        "application_reasons": ["조회 지연, 비용 감소", "부하 분산"],
        "expected_commit_hashes": [sha(1)[:7], sha(2)],
        "should_match": True,
    },
    {"case_id": "later", "application_title": "로그 가림", "should_match": True, "draft": True},
]
ITEM = {"timestamp": "00:01:00", "step": "적용합의", "content": "캐시 도입", "utterance": "넣죠"}
APPLICATIONS = [
    {
        "application_id": None,
        "application_title": "세션 캐시 추가",
        "application_reasons": ["조회 지연 감소"],
        "timeline": [ITEM | {"member_id": 4711}],
    },
    {"application_title": "로그 가림"},
]
REQUEST = {"meeting_id": "42", "analysis_result": {"applications": APPLICATIONS}}


def as_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    Path("sheet.csv").write_bytes(text.getvalue().encode(encoding))
    return "sheet.csv"


def as_xlsx(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save("sheet.xlsx")
    return "sheet.xlsx"


def enveloped(result):
    return {"isSuccess": True, "code": "OK", "message": "", "result": result}


@pytest.fixture
def run_import(matchrun):
    """The result, with the cases that it wrote to a new file."""
    numbers = itertools.count()

    def run_import(file, *flags):
        out = Path(f"out{next(numbers)}.json")
        result = matchrun("cases", "import", file, "--out", out, *flags)
        assert out.exists() == (result.code == 0)
        result.cases = read(out)["cases"] if out.exists() else None
        return result

    return run_import


def test_every_way_to_save_a_sheet_gives_the_same_cases(run_import):
    untidy = [
        ["Title", "Plans"],
        [],
        [" ID", "제목", "Reasons ", "Expected Commits"],
        *ROWS[1:],
        [],
    ]
    assert run_import(as_csv(ROWS)).cases == CASES
    assert run_import(as_csv(untidy, "utf-8-sig", delimiter=";")).cases == CASES
    assert run_import(as_xlsx(untidy)).cases == CASES


def test_korean_excels_csv_is_read_with_its_encoding_and_refused_without(run_import):
    file = as_csv(ROWS, "cp949")
    assert run_import(file, "--encoding", "cp949").cases == CASES
    assert "--encoding cp949" in run_import(file).err


def test_every_key_has_its_column_and_other_columns_are_notes(run_import):
    row = {
        "title": "Stop the mailer",
        "Should match": "No",
        "application_id": 9101,
        "Tags": "Mail, no_match",
        "distractor": sha(1).upper(),
        "wrong_commit_hashes": f"{URL}/pull/3/commits/{sha(2)}?w=1\n`{sha(3)}`",
        "accepted": "-",
        "Meeting": "Weekly",
        "repository_id": "2, 1",
        "timeline": "적용합의: 발송 중단: 즉시",
        "labelled_by": "model",
        "Due date": "soon",
    }
    result = run_import(as_xlsx([list(row), list(row.values())]))
    assert "kept as notes: Due date" in result.err
    (imported,) = result.cases
    assert imported.pop("case_id").startswith("case-")
    assert imported == {
        "application_title": "Stop the mailer",
        "application_id": 9101,
        "distractor_commit_hashes": [sha(1)],
        "wrong_commit_hashes": [sha(2), sha(3)],
        "should_match": False,
        "tags": ["mail", "no_match"],
        "timeline": [
            {"timestamp": "", "step": "적용합의", "content": "발송 중단: 즉시", "utterance": ""}
        ],
        "meeting_group": "weekly",
        "repository_ids": [1, 2],
        "labelled_by": "model",
        "due_date": "soon",
    }


def test_every_problem_is_reported_at_its_line(run_import):
    rows = [
        ["title", "commit", "should_match", "reasons"],
        ["a", f"{URL}/pull/3"],
        ["b", "1,23E+45"],
        ["c", "123456"],
        ["d", "", "maybe"],
        ["e", sha(1), "no"],
        ["", sha(1)],
        ["f", "", "", "#NAME?"],
        ["g", "", "", "one reason"],
        ["g", "", "", "another"],
    ]
    result = run_import(as_csv(rows))
    assert result.code == 2
    for problem in (
        f"line 2: commit: '{URL}/pull/3' is no commit URL",
        "line 3: commit: 1,23E+45 is a hash that a spreadsheet read as a number",
        "line 4: commit: 123456 is too short, and may have lost a leading zero",
        "line 5: should_match: 'maybe' is neither true nor false",
        "line 6: expected_commit_hashes: forbidden",
        "line 7: application_title: required",
        "line 8: reasons: #NAME? is a spreadsheet's error",
        "line 10: reasons: not the same as in line 9",
    ):
        assert problem in result.err


def test_repositories_resolve_short_hashes_and_urls_and_refuse_what_they_lack(run_import, repo):
    first, second = repo.commit("first"), repo.commit("second")
    rows = [["title", "commit"], ["a", f"{first[:7]}; {URL}/-/commit/{second[:9]}#diff, {first}"]]
    (imported,) = run_import(as_csv(rows), "--repo", repo.path).cases
    assert imported["expected_commit_hashes"] == [first, second]
    refused = run_import(as_csv([*rows, ["b", sha(1)]]), "--repo", repo.path)
    assert f"line 3: commit: {sha(1)} is on no branch or tag" in refused.err


def test_a_hash_that_excel_read_as_a_number_is_restored_or_doubted(run_import, repo):
    repo.commit("start")
    number = repo.commit_whose_hash(lambda full: full[0] == "0" != full[1] and full[:8].isdigit())
    file = as_xlsx([["title", "commit"], ["a", int(number[:8])]])
    assert run_import(file, "--repo", repo.path).cases[0]["expected_commit_hashes"] == [number]
    assert "line 2: a hash without a letter may have lost leading zeros" in run_import(file).err


@pytest.mark.parametrize(
    "document",
    [
        APPLICATIONS,
        REQUEST["analysis_result"],
        REQUEST,
        enveloped(REQUEST),
        enveloped({"run_id": "r", "status": "completed", "meeting_id": "42", "result": REQUEST}),
    ],
)
def test_a_meeting_analysis_in_any_shape_gives_one_group_of_drafts(run_import, document):
    first, second = run_import(write("meeting.json", document)).cases
    group = "meeting-42" if "meeting_id" in json.dumps(document) else second["meeting_group"]
    assert first == {
        "case_id": f"{group}-1",
        "application_title": "세션 캐시 추가",
        "application_reasons": ["조회 지연 감소"],
        "should_match": True,
        "tags": ["imported"],
        "timeline": [ITEM],
        "meeting_group": group,
        "draft": True,
    }
    assert (second["case_id"], second["draft"]) == (f"{group}-2", True)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"isSuccess": False, "message": "no key", "result": None}, "with an error: no key"),
        (enveloped({"run_id": "r", "status": "processing", "result": REQUEST}), "'processing'"),
        ({"applications": []}, "has no applications"),
        ({"applications": [{"recommended_commits": []}]}, "a match response"),
        (enveloped([{"decision_id": 1, "name": "a", "applications": []}]), "with --backend URL"),
        (enveloped({"commit_count": 0, "commits": []}), "with --backend URL"),
        ({"other": 1}, "not a meeting analysis"),
        (
            [{"application_title": "a", "timeline": [{"step": "적용합의"}]}],
            "application 1: timeline[0]",
        ),
    ],
)
def test_what_is_no_finished_analysis_is_refused_with_the_cause(run_import, document, message):
    assert message in run_import(write("meeting.json", document)).err


def test_speakers_stay_out_of_a_meetings_drafts(run_import):
    said = {"content": "테스터가 제안, Speaker 1 동의", "utterance": "member_id=4711 말대로"}
    application = APPLICATIONS[0] | {"owner": 4711, "timeline": [ITEM | said | {"who": 4711}]}
    document = {
        "transcript_segments": [{"speaker": "테스터", "member_id": 4711, "text": "비밀"}],
        "analysis_result": {"applications": [application]},
    }
    result = run_import(write("meeting.json", document))
    cleaned = {"content": "[speaker]가 제안, [speaker] 동의", "utterance": "[speaker] 말대로"}
    assert result.cases[0]["timeline"] == [ITEM | cleaned]
    assert "4711" not in json.dumps(result.cases)
    assert "application 1: [speaker] now stands for" in result.err


def test_speakers_stay_out_of_a_sheets_cases(run_import):
    timeline = json.dumps([ITEM | {"memberId": 4711, "speaker": "Speaker 0"}])
    header = ["id", "title", "Member ID", "화자", "timeline", "raw"]
    result = run_import(as_csv([header, ["a", "a", 4711, "테스터", timeline, timeline]]))
    assert "left out: Member ID, 화자" in result.err
    assert result.cases[0]["timeline"] == [ITEM]
    written = json.dumps(result.cases, ensure_ascii=False)
    assert [word for word in ("4711", "테스터", "Speaker 0") if word in written] == []


def test_a_file_is_added_to_only_on_request_and_keeps_what_it_holds(matchrun):
    document = {"owner": "팀", "cases": [case("old", note=1)]}
    golden = write("golden.json", document)
    arguments = ("cases", "import", write("meeting.json", REQUEST), "--out", golden)
    assert (matchrun(*arguments).code, read(golden)) == (2, document)

    assert "2 cases imported" in matchrun(*arguments, "--append").out
    grown = read(golden)
    assert grown | {"cases": grown["cases"][:1]} == document
    grown["cases"][1]["wrong_commit_hashes"] = [sha(1)]
    write(golden, grown)
    assert "0 cases imported" in matchrun(*arguments, "--append").out

    write("meeting.json", REQUEST | {"analysis_result": {"applications": APPLICATIONS[::-1]}})
    assert (matchrun(*arguments, "--append").code, read(golden)) == (0, grown)

    write("meeting.json", {"meeting_id": 42, "applications": [{"application_title": "새 결정"}]})
    assert "case 'meeting-42-2' is no longer there" in matchrun(*arguments, "--append").err
    *kept, new = read(golden)["cases"]
    assert (kept, new["case_id"]) == (grown["cases"], "meeting-42-1-2")


@pytest.mark.parametrize("ids", [["a", "a", "b"], ["", "", ""], ["a", "", "b"]])
def test_one_row_for_each_link_gives_one_case(run_import, ids):
    rows = [
        ["id", "title", "reasons", "commit", "tags", "message", "meeting"],
        [ids[0], "Cache", "slow", sha(1), "easy", "Add it", "March"],
        [ids[2], "Mask", "", sha(3), "", ""],
        [ids[1], "Cache", "", sha(2), "net", "Test it"],
    ]
    cache, mask = run_import(as_csv(rows)).cases
    assert (cache["expected_commit_hashes"], cache["tags"]) == ([sha(1), sha(2)], ["easy", "net"])
    assert (cache["application_reasons"], cache["message"]) == (["slow"], "Add it\nTest it")
    assert mask["expected_commit_hashes"] == [sha(3)]


def test_a_title_in_two_meetings_is_two_cases_that_a_saved_answer_tells_apart(matchrun, service):
    for meeting in ("March", "April"):
        sheet = as_csv([["title", "meeting", "commit"], ["Cache", meeting, sha(1)]])
        assert matchrun("cases", "import", sheet, "--out", "cases.json", "--append").code == 0
    both = as_csv(
        [["title", "meeting", "commit"], *(["Cache", m, sha(1)] for m in ("March", "April"))]
    )
    assert matchrun("cases", "import", both, "--out", "at-once.json").code == 0
    assert read("at-once.json") == read("cases.json")
    assert [each["meeting_group"] for each in read("cases.json")["cases"]] == ["march", "april"]

    service.commits["Cache"] = [commit(1)]
    asked = ("--url", service.url, "--repository-id", 1, "--fixture", "saved.json")
    assert matchrun("run", "--cases", "cases.json", *asked).code == 0
    scored = matchrun("evaluate", "--cases", "cases.json", "--response", "saved.json", "--json")
    assert scored.json["passed_cases"] == 2


def test_a_title_twice_in_one_meeting_is_refused_in_linear_time(run_import, monkeypatch):
    compared = []
    monkeypatch.setattr(merging, "normalise", lambda title: compared.append(title) or title)
    result = run_import(as_csv([["id", "title"], *([number, "Cache"] for number in range(300))]))
    assert "line 11 and 290 more: cases '0', '1'" in result.err
    assert 0 < len(compared) <= 2 * 300


@pytest.mark.parametrize(
    ("tags", "reasons", "ids"),
    [
        ("['easy', 'net']", """["it's slow", 'a, b']""", "[1, 2]"),
        ('["easy","net"]', '["it\'s slow","a, b"]', '["1", "2"]'),
        ("['easy' 'net']", """["it's slow"\n 'a, b']""", "[1 2]"),
        ("[easy, net]", """("it's slow", 'a, b')""", "1 2"),
    ],
)
def test_a_list_as_a_program_writes_it_is_read_as_a_list(run_import, tags, reasons, ids):
    header = ["title", "tags", "reasons", "repository_ids", "commits", "timeline"]
    filled = ["a", tags, reasons, ids, str([sha(1), sha(2)]), str([ITEM | {"member_id": None}])]
    rows = [header, filled, ["b", *["[]"] * 5], ["c", "", "[긴급] 장애 [P1]"]]
    full, empty, plain = run_import(as_csv(rows)).cases
    assert (full["tags"], full["application_reasons"]) == (["easy", "net"], ["it's slow", "a, b"])
    assert (full["repository_ids"], full["timeline"]) == ([1, 2], [ITEM])
    assert full["expected_commit_hashes"] == [sha(1), sha(2)]
    assert empty.keys() == {"case_id", "application_title", "should_match", "draft"}
    assert plain["application_reasons"] == ["[긴급] 장애 [P1]"]


def test_a_list_that_was_cut_short_is_refused(run_import):
    result = run_import(as_csv([["title", "tags"], ["a", "['easy', 'ne..."]]))
    assert """line 2: tags: "['easy', 'ne..." starts as a list""" in result.err


def test_a_cell_that_links_to_a_commit_stands_for_it_unless_its_text_names_one(run_import):
    book = Workbook()
    formula = f'=HYPERLINK("{URL}/commit/{sha(1)}","see here")'
    for row in (["title", "commit"], ["a", "Add the cache"], ["b", sha(2)], ["c", formula]):
        book.active.append(row)
    book.active["B2"].hyperlink = book.active["B3"].hyperlink = f"{URL}/commit/{sha(1)}"
    book.save("sheet.xlsx")
    hashes = [each["expected_commit_hashes"] for each in run_import("sheet.xlsx").cases]
    assert hashes == [[sha(1)], [sha(2)], [sha(1)]]


def test_a_huge_cell_is_refused_for_its_size(run_import):
    result = run_import(as_csv([["title", "reasons"], ["a", "b" * 140_000]]))
    assert "line 2: 140,014 characters is over the limit of 100,000" in result.err


def test_a_speaker_that_is_an_object_is_dropped_with_its_name(run_import):
    speaker = {"speaker": {"id": 4711, "name": "김시험", "role": "backend"}}
    item = ITEM | speaker | {"content": "김시험이 backend 제안, 시험님 동의"}
    meeting = write("meeting.json", [{"application_title": "a", "timeline": [item]}])
    header = ["title", "timeline", "raw"]
    sheet = as_csv([header, ["a", json.dumps([item]), json.dumps(speaker)]])
    by_pandas = as_xlsx([header, ["a", str([item]), str(speaker)]])
    for file in (meeting, sheet, by_pandas):
        (imported,) = run_import(file).cases
        assert imported["timeline"] == [
            ITEM | {"content": "[speaker]이 backend 제안, [speaker]님 동의"}
        ]
        assert imported.get("raw", "{}") == "{}"


def test_a_speaker_is_found_under_any_heading_and_in_any_form_of_address(run_import):
    said = "김시험하고 논의\n시험이가 담당\n발화자 3 동의\nspeaker 2 동의\n시험이 필요"
    row = {"title": "a", "reasons": said, "참여자": unicodedata.normalize("NFD", "김시험")}
    row |= {"speaker.profile_image": URL, "member.email": "a@example.invalid", "member count": 3}
    (imported,) = run_import(as_csv([list(row), list(row.values())])).cases
    assert imported["application_reasons"] == [
        *(f"[speaker]{rest}" for rest in ("하고 논의", "이가 담당", " 동의", " 동의")),
        "시험이 필요",
    ]
    assert imported.keys() - {*CASES[0], *CASES[1]} == {"member_count"}


def test_a_name_that_is_a_word_too_stays_in_the_title_and_its_phrases(run_import):
    reasons = "다크 모드 지원 요청\n지원하는 기기 확대\n지원이 제안"
    result = run_import(
        as_csv([["title", "reasons", "speaker"], ["다크 모드 지원", reasons, "지원"]])
    )
    assert result.cases[0]["application_title"] == "다크 모드 지원"
    kept = ["다크 모드 지원 요청", "지원하는 기기 확대", "[speaker]이 제안"]
    assert result.cases[0]["application_reasons"] == kept
    assert "line 2: the title may name a speaker, and is not changed" in result.err
