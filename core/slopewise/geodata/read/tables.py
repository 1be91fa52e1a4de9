"""Reading CSV and XLSX tables as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from slopewise.errors import InputError
from slopewise.geodata.checks.workbooks import check_workbook_size
from slopewise.geodata.columns.numerals import convert_numeric_columns
from slopewise.geodata.columns.values import is_number, match_name, number_candidates, number_to_text
from slopewise.geodata.formats import unreadable_file_error
from slopewise.geodata.limits import (
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_TABLE_CELLS,
    MAX_TEXT_BYTES,
    TRIM_TABLE_HINT,
    check_limit,
)
from slopewise.geodata.source import Source
from slopewise.text import join_names, pluralize

_HEAD_LINES, _TAIL_LINES = 200, 20
_SUMMARY = "((grand )?totals?|sum|mean|average):?"
_MEASUREMENT = r"[<>~+-]?\s*[.,]?\d"  # how a value starts, also one such as <5 or 12 m
_RATIO = r"1/\D.*|0/1|1/0"  # units that start with a digit


def read_table(source: Source) -> pd.DataFrame:
    """Read the rows under the header, numbered from 0. A column is floats if it holds only numbers, else text.

    `attrs["notes"]` names the rows that were skipped, and gives the number that were read, since nothing else
    reveals a file that was cut off at the end of a row.
    """
    cells, decimal_mark = read_raw_table(source)
    rows, notes = _data_rows(cells, source.name)
    table = convert_numeric_columns(rows, source.name, decimal_mark)
    table.attrs["notes"] = (f"Read {pluralize(len(table), 'row')}.", *notes)
    return table


def read_raw_table(source: Source) -> tuple[pd.DataFrame, str | None]:
    """Read every cell as text, titles and header included, and the decimal mark if the file implies one."""
    if source.kind() != "table":
        raise InputError(f"{source.name} is not a table. Use a CSV or XLSX file here.")
    path = source.dataset()
    check_limit(MAX_TEXT_BYTES, path.stat().st_size, source.name, "bytes", TRIM_TABLE_HINT)
    if path.suffix.lower() == ".xlsx":
        return _sheet_cells(source), None
    cells, separator = _text_cells(source.name, path)
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    return cells, "," if separator == ";" else None


def sheet_names(source: Source) -> list[str]:
    """List the sheets of a workbook that are large enough to hold a table."""
    with _open_workbook(source) as book:
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        return [sheet.name for sheet in sheets if min(sheet.height, sheet.width) > 1]


@contextmanager
def _open_workbook(source: Source) -> Iterator[CalamineWorkbook]:
    """Check the size of a workbook and open it. A failure to read it is raised as an InputError."""
    check_workbook_size(source.dataset(), source.name, Source(source.path).key())
    try:
        with CalamineWorkbook.from_path(source.dataset()) as book:
            yield book
    except (CalamineError, OSError, ValueError) as error:
        raise unreadable_file_error(source.name, "an XLSX workbook") from error


def _sheet_cells(source: Source) -> pd.DataFrame:
    """Read the named sheet as text, or else the one with most cells: the others tend to be covers and notes."""
    with _open_workbook(source) as book:
        names = book.sheet_names
        names = [match_name(names, source.layer, source.name, "sheet")] if source.layer else names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        check_limit(MAX_COLUMNS, sheet.width, source.name, "columns", TRIM_TABLE_HINT)
        rows = sheet.to_python(skip_empty_area=False)
    # A value merged down a column holds for each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return pd.DataFrame([[_cell_text(cell) for cell in row] for row in rows], dtype="str")


def _cell_text(cell: object) -> str:
    """Return the value of a cell as text, from which a number reads back exactly."""
    if not isinstance(cell, float):
        return str(cell)
    text = number_to_text(cell) if cell.is_integer() else repr(cell)
    # A fourth decimal keeps a stored 1.234 from being taken for grouped thousands.
    return text + "0" if text[-4:-3] == "." else text


def _text_cells(name: str, path: Path) -> tuple[pd.DataFrame, str]:
    """Read the cells of a delimited text file, and return them with the separator."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8" or as XLSX.') from error
    if "\0" in text or not text.strip():
        raise unreadable_file_error(name, "a table") if text.strip() else _no_rows_error(name)
    check_limit(MAX_ROWS, text.count("\n") - 1, name, "rows", TRIM_TABLE_HINT)
    try:
        separator, widths = _detect_separator(
            [line for line in text.split("\n", _HEAD_LINES)[:_HEAD_LINES] if line.strip()]
        )
        check_limit(MAX_COLUMNS, max(widths), name, "columns", TRIM_TABLE_HINT)
        check_limit(MAX_TABLE_CELLS, max(widths) * text.count("\n"), name, "cells", TRIM_TABLE_HINT)
        cells = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(max(widths, default=1)),
            dtype="str",
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        line = re.search(r"(?:line|row) \d+", str(error))
        raise InputError(
            f"{name} has a stray quote or a row with too many values{' near ' + line[0] if line else ''}. "
            "Correct it, or save the table again from a spreadsheet."
        ) from error
    _check_last_row(text, separator, name)
    return cells, separator


def _check_last_row(text: str, separator: str, name: str) -> None:
    """Refuse a text file that stops in the middle of a row of values.

    pandas fills such a row with blanks, and reads the stump of a number as a smaller number.
    """
    *above, last = text.rsplit("\n", _TAIL_LINES + 1)
    if len(above) < 3 or separator == " " or not re.search(r"\d", last) or last.count('"') % 2:
        return
    *rows, row = (next(csv.reader([line], delimiter=separator)) for line in (*above[1:], last))
    if (len(row) == 1 and " " in last.strip()) or re.match(rf"#|{_SUMMARY}\W", last, re.IGNORECASE):
        return  # the last line is a remark, not a row of values
    endings = {len("".join(other[-1:])) for other in rows}
    is_value_cut = len(rows) == _TAIL_LINES and len(endings) == 1 and len(row[-1]) < min(endings)
    if len(row) < len(rows[-1]) == len(rows[-2]) or is_value_cut:
        raise InputError(
            f"{name} stops in the middle of its last row, so it may be cut short. Copy or export it again. "
            "If that row is right as it is, add a line break after it."
        )


def _detect_separator(lines: list[str]) -> tuple[str, list[int]]:
    """Return the separator that splits most lines into the same number of cells, and each line's number of cells.

    `csv.Sniffer` finds no separator in a short file that has a title above its header.
    """

    def split(separator: str) -> tuple[int, str, list[int]]:
        spaced = [" ".join(line.split()) for line in lines] if separator == " " else lines
        widths = [len(row) for row in csv.reader(spaced, delimiter=separator, skipinitialspace=True)]
        return max(Counter(width for width in widths if width > 1).values(), default=0), separator, widths

    best = max(map(split, "\t;|,"), key=lambda candidate: candidate[0])
    if best[0] < len(lines) / 2:
        best = max(best, split(" "), key=lambda candidate: candidate[0])
    return best[1:]


def _no_rows_error(name: str) -> InputError:
    return InputError(f"{name} has no rows of data. It needs a row of column names and rows of values below.")


def _data_rows(cells: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of data under their column names, and notes on the rows that were skipped.

    Titles, empty rows, empty columns and repeats of the header are dropped without a note.
    """
    if cells.empty:
        raise _no_rows_error(name)
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any()]
    if len(cells) < 2:
        raise _no_rows_error(name)
    top = _header_row(cells.iloc[:_HEAD_LINES])
    header, rows = cells.iloc[top], cells.iloc[top + 1 :]
    if is_number(header[header != ""].str.replace(",", ".")).all():
        raise InputError(f"{name} has no column names. Add a row of names above the values.")
    rows, notes = rows[~rows.eq(header).all(axis=1)], []
    for what, find in ("comments", _comment_rows), ("a summary", _summary_rows), ("units", _units_row):
        if skipped := find(rows):
            rows, lines = rows.drop(skipped), join_names(row + 1 for row in skipped)
            notes.append(f"Skipped {'rows' if skipped[1:] else 'row'} {lines} as {what}.")
    if rows.empty:
        raise _no_rows_error(name)
    rows = rows.loc[:, (header != "") | (rows != "").any()]
    if header[rows.columns[-1]] == "":
        line = (rows.iloc[:, -1] != "").idxmax() + 1
        raise InputError(
            f"{name}: row {line} has more values than there are column names. Name every column, and put "
            "values that hold the separator in quotes."
        )
    return rows.set_axis(_distinct_names(header[rows.columns]), axis=1).reset_index(drop=True), notes


def _header_row(head: pd.DataFrame) -> int:
    """Find the header: the first row that is about as wide as the table. Titles above it are narrower."""
    filled = head.to_numpy() != ""
    counts = filled.sum(axis=1)
    usual = np.sort(counts)[len(counts) * 3 // 4]
    # pandas and R leave the first column, of row numbers, unnamed.
    unnamed_first = ~filled[:, 0] & (counts > 1)
    return int(np.argmax(counts + unnamed_first >= 0.75 * usual))


def _comment_rows(rows: pd.DataFrame) -> list[int]:
    """Find the rows that start with "#". A "# 12" before other values is an id, not a comment."""
    first = rows.iloc[:, 0]
    alone = (rows.iloc[:, 1:] == "").all(axis=1) & (rows.shape[1] > 1)
    remark = first.str.startswith("# ") & ~first.str.fullmatch(r"# +\d+")
    return rows.index[remark | (alone & first.str.startswith("#"))].tolist()


def _summary_rows(rows: pd.DataFrame) -> list[int]:
    """Find the closing rows that start with a word such as "Total", unless that word is also a value elsewhere."""
    starts = rows.tail(_TAIL_LINES).apply(
        lambda row: next(filter(None, row), ""), axis=1, result_type="reduce"
    )
    closing = list(
        takewhile(lambda row: re.fullmatch(_SUMMARY, starts[row], re.IGNORECASE), starts.index[::-1])
    )
    return [row for row in reversed(closing) if (rows.eq(starts[row]).sum() <= 1).all()]


def _units_row(rows: pd.DataFrame) -> list[int]:
    """Find a first row of units: it has words such as "m" above the numbers, and none of the table's own values."""
    if len(rows) < 3 or is_number(rows.iloc[0]).any():
        return []
    row, below = rows.iloc[0], rows.iloc[1:_HEAD_LINES]
    values = {column: number_candidates(below[column]).str.replace(",", ".") for column in below}
    numeric = [column for column, cells in values.items() if len(cells) and is_number(cells).mean() > 0.5]
    cells = number_candidates(row)
    over_numbers = cells[cells.index.isin(numeric)]
    has_measurement = (over_numbers.str.match(_MEASUREMENT) & ~over_numbers.str.fullmatch(_RATIO)).any()
    has_class = any(values[column].eq(cell).any() for column, cell in cells.items())
    # One word among other cells is more likely a typing error.
    is_units = len(over_numbers) > 1 or len(over_numbers) == len(cells) == 1
    return [rows.index[0]] if is_units and not (has_measurement or has_class) else []


def _distinct_names(header: pd.Series) -> list[str]:
    """Return the column names with their spaces tidied, and a number after each name that repeats."""
    names, seen = [], Counter[str]()
    for cell in header:
        name = " ".join(cell.split()) or "unnamed"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
