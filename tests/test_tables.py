import io
import subprocess
import sys
from zipfile import ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.tables import as_text, column_key, from_text, parse_table
from matchrun.plumbing.workbooks import read_sheets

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


def rewritten(raw, replacements):
    """The workbook with these texts replaced in its XML, as another program would write it."""
    file = io.BytesIO()
    with ZipFile(io.BytesIO(raw)) as old, ZipFile(file, "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            for before, after in replacements.items():
                text = text.replace(before, after)
            new.writestr(name, text)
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
        f"```csv\n{CLEAN}```\n",
        f"Here it is:\n\n~~~\n{CLEAN}~~~\n\nTell me, please, if more are needed.\n",
        CLEAN.replace("log", "```\nAnd the rest:\n```csv\nname,why\nlog").join(["```\n", "```"]),
        f"{CLEAN}```",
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
    assert "calamine" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_cell_may_be_of_any_length():
    assert cells(f"name\n{'a' * 140_000}\n") == [{"name": "a" * 140_000}]


def test_a_table_may_start_anywhere_in_its_sheet():
    book = workbook(a=[[], [], [None, None, "name", "why"], [None, None, "log", 1234500]])
    book["a"]["D4"].number_format = "0.0E+0"
    book["a"]["C4"].hyperlink = "https://example.invalid/log"
    table = parse(saved(book))
    assert table.rows == [(4, {"name": "log", "why": "1.234500E+6"})]
    assert table.links == {(4, "name"): "https://example.invalid/log"}


def test_a_strict_workbook_is_read():
    kinds = ("spreadsheetml", "officeDocument")
    strict = {f"schemas.openxmlformats.org/{k}/2006/": f"purl.oclc.org/ooxml/{k}/" for k in kinds}
    raw = saved(workbook(a=[["name", "why"], *(list(row.values()) for row in ROWS)]))
    assert cells(rewritten(raw, strict)) == ROWS


def test_a_pivot_table_is_never_opened():
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    cache = f'<Relationship Id="p" Type="{relation}/pivotCacheDefinition" Target="pivot.xml"/>'
    caches = f'<pivotCaches><pivotCache xmlns:r="{relation}" cacheId="1" r:id="p"/></pivotCaches>'
    pivoted = {"</workbook>": f"{caches}</workbook>"}
    pivoted["</Relationships>"] = f"{cache}</Relationships>"
    file = io.BytesIO(rewritten(saved(workbook(a=[["name"], ["log"]])), pivoted))
    with ZipFile(file, "a") as archive:
        archive.writestr("xl/pivot.xml", '<pivotCacheDefinition refreshedDate="soon"/>')
    assert cells(file.getvalue()) == [{"name": "log"}]


def test_the_zero_that_a_script_stores_for_a_formula_is_no_result():
    raw = saved(workbook(a=[["name"], ["=B2"]]))
    zero = {"<v />": "<v>0</v>", "<v></v>": "<v>0</v>", "<v/>": "<v>0</v>"}
    with pytest.raises(InputError, match="the formula in A2 of 'a' has no saved result"):
        parse(rewritten(raw, zero))
    assert cells(rewritten(raw, zero | {' fullCalcOnLoad="1"': ""})) == [{"name": "0"}]


def test_a_link_formula_needs_no_saved_result():
    raw = saved(workbook(a=[["name"], ['=HYPERLINK("https://example.invalid/1", "log")']]))
    assert cells(raw) == [{"name": "log"}]
    assert parse(raw).links == {(2, "name"): "https://example.invalid/1"}


def test_a_far_cell_costs_no_memory(tmp_path):
    for number, (blank, filled) in enumerate([("XFD1048576", "B2"), ("B2", "CA1048576")]):
        book = workbook(a=[["name", "why"], ["log"]])
        book["a"][blank].font, book["a"][filled] = Font(bold=True), "slow"
        (tmp_path / f"{number}.xlsx").write_bytes(saved(book))
    code = """
import resource, sys
from matchrun.plumbing.tables import InputError, parse_table
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
for number in "01":
    try:
        print(parse_table(open(f"{number}.xlsx", "rb").read(), "t", ["name"]).rows[0].cells)
    except InputError as error:
        print(error)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path) == (
        "{'name': 'log', 'why': 'slow'}\nt: CA1048576 of 'a' is far from the table; clear it\n"
    )


def test_a_far_column_widens_only_its_own_row():
    book = workbook(a=[["name"], ["log"], ["cache"]])
    book["a"]["XFD2"] = "stray"
    assert [len(row) for row in read_sheets(saved(book), "t")["a"].rows.values()] == [1, 16384, 1]
    with pytest.raises(InputError, match="line 2: 'stray' is under no heading"):
        parse(saved(book))


CHANGED_BY_EXCEL = "=1+1 +82 -x @a #N/A TRUE 007 1234567 12e3456 dec2024 1.10 3-1 3월1일 50% '=a"


@pytest.mark.parametrize("cell", CHANGED_BY_EXCEL.split())
def test_what_a_spreadsheet_would_change_is_marked_as_text(cell):
    assert (as_text(cell), from_text(as_text(cell))) == (f"'{cell}", cell)


@pytest.mark.parametrize("cell", ["9101", "89f142c", "3회 재시도", "'quoted' name", "may", ""])
def test_other_text_stays_as_it_is(cell):
    assert as_text(cell) == from_text(cell) == cell
