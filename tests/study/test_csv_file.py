import pytest

from matchrun.plumbing.errors import InputError
from matchrun.study.observations import NoMatchCase, Question, from_csv, to_csv

ROWS = [
    Question("a", "q1", 2000, 2001, 3, {"top_gap": 0.125, "mine": 2.0, "ours": 1.0}),
    Question("b", "q2", 2000, 1, 1, {"top_gap": 0.5, "mine": -1.5, "ours": 0.0}),
    NoMatchCase("", "n1", False, True, {"top_gap": 0.0, "mine": 0.0, "ours": 0.0}),
]
TEXT = to_csv(ROWS)


def parse(text):
    return from_csv(text.encode(), "table.csv")


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace(",", "\t"),
        TEXT.replace(",", ";"),
        TEXT.replace(",", ";").replace(".", ","),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in TEXT.splitlines()),
        "\ufeffOur study\n\n" + TEXT.replace("top_gap", "Top Gap").replace("\n", ",\r\n") + ",,,",
        TEXT.replace(",0,1\n", ",FALSE,1.0\n").replace("2001", "2001.0"),
        TEXT.replace("\n", ",see run 2\n"),
    ],
    ids=["plain", "tabs", "semicolons", "decimal commas", "reordered", "titled", "typed", "notes"],
)
def test_the_same_rows_are_read_however_the_file_was_saved(text):
    rows = parse(text)
    assert rows == ROWS
    assert list(rows[0].features) == ["top_gap", "mine", "ours"]


def test_a_meeting_is_no_feature_and_has_a_column_only_where_there_is_one():
    rows = [ROWS[0]._replace(meeting_group="7"), *ROWS[1:]]
    assert parse(to_csv(rows)) == rows
    assert "meeting_group" not in TEXT


def test_a_name_that_looks_like_a_formula_stays_text():
    rows = [ROWS[0]._replace(group="=1+1", question="@x")]
    assert to_csv(rows).splitlines()[1].startswith("'=1+1,'@x,")
    assert parse(to_csv(rows)) == rows


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("helper_rank", "rank", "no column is named helper_rank"),
        ("2001", "2002", "line 2: baseline_rank: 2002 is not a whole number from 1 to 2,001"),
        ("2001", "1.000", "'1.000' could hold a decimal mark or a thousands separator"),
        ("0.125", '"1,250"', "top_gap: '1,250' could hold"),
        ("0.125", "nan", "top_gap: 'nan' is not a number"),
        ("b,q2", "A,q1", "repeated in its group: q1"),
        ("b,q2", "Total,", "line 3: a row needs its group and its question"),
        ("n1,,", "n1,5,1", "line 4: a row has ranks or"),
        (",0,1\n", ",0,2\n", "helper_false_positive: 2 is neither 0 nor 1"),
        (TEXT, to_csv(ROWS[2:]), "no question with ranks"),
        (TEXT, to_csv([ROWS[0]._replace(features={})]), "needs a feature"),
    ],
    ids=range(11),
)
def test_a_bad_cell_is_named(old, new, message):
    with pytest.raises(InputError) as raised:
        parse(TEXT.replace(old, new))
    assert message in str(raised.value)
