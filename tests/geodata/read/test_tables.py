import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from slopewise.errors import InputError
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.source import Source

CLEAN = pd.DataFrame(
    {"elev": [1200.5, 980, 7], "curv": [-0.125, None, 1.125], "rock": ["Mármol", "a, b", "c"]}
)


@pytest.mark.parametrize(
    "content",
    [
        'elev,curv,rock\n1200.5,-0.125,Mármol\n980,,"a, b"\n7,1.125,c',
        "\ufeffelev;curv;rock\r\n1.200,5;-0,125;Mármol\r\n980;#N/A;a, b\r\n7;1,125;c\r\n",
        "Survey\n\nelev\tcurv\trock\n1 200.5\t\u22120.125\tMármol\n\t\t\n980\tNA\ta, b\n7\t1.125\tc\n",
        'Title,,,,\n, elev , curv ,rock,\n,"1,200.5", -0.125, Mármol ,\n,980,-,"a, b",\n,7,1.125,c,\n'
        ",Total,1,,\n",
        'elev  curv rock\n1200.5 -1.25e-1 Mármol\n 980   NaN "a, b"\n7 1.125 c\n',
        "sep=;\nelev;curv;rock\nm;per m;\n1200,5;-0,125;Mármol\n980;;a, b\nelev;curv;rock\n7;1,125;c\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, content):
    assert_frame_equal(read_table(text(content)), CLEAN)


def test_a_workbook_is_read_from_its_fullest_sheet_below_the_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        pd.DataFrame({"about": ["cover"]}).to_excel(writer, sheet_name="Notes", index=False)
        CLEAN.to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=1)
        writer.sheets["Data"].write(0, 0, "Survey of 2005")
    assert_frame_equal(read_table(Source(tmp_path / "a.xlsx")), CLEAN)
    assert list(read_table(Source(tmp_path / "a.xlsx", layer="notes"))) == ["about"]


def test_a_value_merged_down_a_column_holds_for_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [], [None, "rock", "slope"], [None, "slate", 10], [None, None, 20]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "a.xlsx")
    assert list(read_table(Source(tmp_path / "a.xlsx")).rock) == ["slate", "slate"]


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_before_loading(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="column XFD and row 1000000"):
        read_table(Source(tmp_path / "a.xlsx"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.sampled_from([",.", ";,", ";.", "\t."]))
def test_numbers_survive_any_separator_and_decimal_mark(text, numbers, marks):
    frame = pd.DataFrame({"a": numbers, "b": numbers[::-1]})
    assert_frame_equal(read_table(text(frame.to_csv(index=False, sep=marks[0], decimal=marks[1]))), frame)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\tb\n1,234\t5\n", "decimal comma or a thousands separator"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n1,1\n", "row 3 has more values"),
        ('a,b\n1,"2\n3,4\n', "stray quote"),
        ("1,2\n3,4\n", "no column names"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ("\0" * 99, "damaged"),
    ],
)
def test_an_unclear_table_gets_a_message_with_the_cause(text, content, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        read_table(text(content))


def test_other_encodings_and_false_workbooks_get_a_message(tmp_path, text):
    (tmp_path / "a.csv").write_bytes("a,b\nMármol,1\n".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(Source(tmp_path / "a.csv"))
    with pytest.raises(InputError, match="XLSX workbook"):
        read_table(text("a,b\n1,2\n", "a.xlsx"))


ROWS = "A,10,3,no\nB,4,3,yes\nC,5,3,no\n"


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        (",deg,,\n" + ROWS, "Skipped row 2 as units."),
        ("text,[m],1/m,yes/no\n" + ROWS, "Skipped row 2 as units."),
        (ROWS + "Total,19,9,\nMean,6.3,3,\n", "Skipped rows 5, 6 as a summary."),
        ("# mapped in 2005, 2006\n" + ROWS, "Skipped row 2 as comments."),
    ],
)
def test_a_row_that_is_no_data_is_skipped_and_named(text, rows, note):
    table = read_table(text("site,a,b,damage\n" + rows))
    assert (list(table["a"]), table.attrs["notes"]) == ([10, 4, 5], ("Read 3 rows.", note))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS + "D,1,1,total\n",
        "total,1,1,no\nA,2,2,no\nB,3,3,no\ntotal,4,4,no\n",
        "D,<5,trace,maybe\n" + ROWS,
        "D,steep,high,yes\n" + ROWS,
        "# 1,1,1,no\n" + ROWS,
    ],
)
def test_a_row_of_data_is_never_taken_for_a_total_units_or_a_comment(text, rows):
    assert read_table(text("site,a,b,damage\n" + rows)).attrs["notes"] == ("Read 4 rows.",)


def test_the_map_symbol_na_is_a_class_but_no_number(text):
    table = read_table(text("rock,slope\nNa,1\nNA,Na\nQa,3\n"))
    assert list(table["rock"].fillna("")) == ["Na", "", "Qa"] and list(table["slope"].fillna(0)) == [1, 0, 3]
