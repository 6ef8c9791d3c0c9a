import io
import subprocess
import sys

import pytest
from openpyxl import Workbook

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.tables import column_key, parse_table

CLEAN = 'name,why\n캐시,"slow, and\ncostly"\nlog,\n'
ROWS = [{"name": "캐시", "why": "slow, and\ncostly"}, {"name": "log", "why": ""}]


def parse(content, **options):
    raw = content if isinstance(content, bytes) else content.encode()
    return parse_table(raw, "t", ["name"], **options)


def cells(content, **options):
    return [row.cells for row in parse(content, **options).rows]


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'name;why\n캐시;"slow, and\ncostly"\nlog\n',
        'name\twhy\n캐시\t"slow, and\ncostly"\nlog\t\n',
        'sep=|\nname|why\n캐시|"slow, and\ncostly"\nlog|\n',
        "Plans; all, so far\n\n" + CLEAN,
        ' Name , WHY ,,\n,,,\n 캐시 , "slow, and\ncostly",,\n\nlog,,,\n,,,',
        ',name,why\n0,캐시,"slow, and\ncostly"\n,name,why\n1,log,\n2,,\n',
    ],
)
def test_every_way_to_save_a_table_gives_the_same_rows(text):
    assert cells(text) == ROWS


def test_a_title_that_looks_like_a_header_loses_to_the_row_with_more_known_columns():
    assert cells("Name,Plans\n" + CLEAN, known=["why"]) == ROWS


def test_rows_know_their_lines_and_columns_keep_their_headings_and_order():
    table = parse('sep=;\nA title\nWhy So;Name\n"a\nb";c\n\nd;e\n')
    assert list(table.columns.items()) == [("why_so", "Why So"), ("name", "Name")]
    assert ([row.line for row in table.rows], table.separator) == ([4, 7], ";")


@pytest.mark.parametrize("heading", ["case_id", " Case  ID ", "case-id", "caseId", "CASE\nID*"])
def test_a_heading_has_one_key(heading):
    assert column_key(heading) == "case_id"


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_another_encoding_is_read_only_when_it_is_named(encoding):
    assert cells(CLEAN.encode(encoding), encoding=encoding) == ROWS
    with pytest.raises(InputError, match=f"not UTF-8 text.*--encoding {encoding}"):
        parse(CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "the file is empty"),
        ("A title\nnmae;why\na;b\n", "no column is named name; found 'nmae', 'why'"),
        ("name,Name\na,b\n", "line 1: 2 columns stand for name"),
        ("name,why\na,slow, and costly\n", "line 2: 'and costly' is under no heading"),
        ('name,why\na,"slow\nb,fast\n', "line 2: not valid CSV"),
        (b"\xd0\xcf\x11\xe0 and so on", "an .xls or password-protected file"),
        (saved(workbook(a=[["name"]]))[:200], "cannot be read as .xlsx"),
        (saved(workbook(a=[["name"], ["=B2"]])), "the formula in A2 of 'a' has no saved result"),
    ],
    ids=range(8),
)
def test_a_table_that_cannot_be_read_safely_is_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        parse(content)


def test_a_workbook_gives_the_rows_of_the_sheet_that_has_the_header():
    rows = [["Plans"], [], ["Name", "Why"], ["캐시", "slow, and_x000D_\ncostly"], [], ["log"]]
    book = workbook(cover=[["Read me"]], plans=rows, old=rows)
    with pytest.raises(InputError, match="choose a sheet with --sheet: plans, old"):
        parse(saved(book))
    assert cells(saved(book), sheet="old") == ROWS
    book["old"].sheet_state = "hidden"
    assert parse(saved(book)).rows == [(4, ROWS[0]), (6, ROWS[1])]


def test_cells_merged_across_rows_hold_for_each_row():
    book = workbook(a=[["why", "name"], ["slow", "a"], [None, "b"], [None, "c"]])
    book["a"].merge_cells("A2:A3")
    assert [row["why"] for row in cells(saved(book))] == ["slow", "slow", ""]


def test_a_number_that_excel_may_have_changed_keeps_its_exponent():
    book = workbook(a=[["name"], [1234567.0], [0.1], [True], [1.23e45], [1234500]])
    book["a"]["A6"].number_format = "0.00E+00"
    texts = [row["name"] for row in cells(saved(book))]
    assert texts == ["1234567", "0.1", "TRUE", "1.23E+45", "1.234500E+6"]


def test_reading_csv_does_not_import_the_workbook_library():
    code = "import sys, matchrun.plumbing.tables as t"
    code += "; t.parse_table(b'a', '', 'a'); print(*sys.modules)"
    assert "openpyxl" not in subprocess.check_output([sys.executable, "-c", code], text=True)
