"""Parsing numbers as spreadsheets write them: with decimal commas, grouped thousands and other minus signs."""

import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata.columns.values import as_texts, is_number, number_candidates

_GROUP_SPACES = "[ '\u00a0\u202f\u2009\u2019]"
_PEEK_ROWS = 50


def convert_numeric_columns(frame: pd.DataFrame, file: str, likely_mark: str | None) -> pd.DataFrame:
    """Turn each text column that holds only numbers into floats.

    An ambiguous 1,234 is read by the decimal mark of its column, else of the file, else by `likely_mark`. With none
    of these, it is refused.
    """
    readings = {name: _parse_by_mark(frame[name]) for name in frame}
    proven = {next(iter(by_mark)) for by_mark in readings.values() if len(by_mark) == 1}
    file_mark = proven.pop() if len(proven) == 1 else None
    columns = {}
    for name, by_mark in readings.items():
        numbers = next(iter(by_mark.values()), None)
        if len(by_mark) == 2 and not by_mark["."].equals(by_mark[","]):
            cell = frame[name][(by_mark["."] != by_mark[","]).idxmax()]
            mark = file_mark or (likely_mark if "," in cell else ".")
            if mark is None:
                raise InputError(
                    f'{file}: "{cell}" in column "{name}" may have a decimal comma or a thousands separator. '
                    "Save the numbers without thousands separators and with a decimal point, or as XLSX."
                )
            numbers = by_mark[mark]
        columns[name] = as_texts(frame[name]) if numbers is None else numbers.reindex(frame.index)
    return pd.DataFrame(columns)


def _parse_by_mark(column: pd.Series) -> dict[str, pd.Series]:
    """Return the column's numbers under each decimal mark that fits all its cells."""
    texts = number_candidates(column)
    if not texts.iloc[:_PEEK_ROWS].str.contains(r"\d|(?i:inf)").all():
        return {}
    texts = texts.str.replace("\u2212", "-").str.removesuffix("%").str.removesuffix("°").str.rstrip()
    by_mark = {}
    for mark, group in ((".", ","), (",", r"\.")):
        if is_number(_normalize_numbers(texts.iloc[:_PEEK_ROWS], mark, group)).all():
            plain = _normalize_numbers(texts, mark, group)
            if is_number(plain).all():
                by_mark[mark] = plain.astype("float64")
    return by_mark


def _normalize_numbers(texts: pd.Series, mark: str, group: str) -> pd.Series:
    """Rewrite the cells with a decimal point and no grouping. Those that `mark` does not fit stay unreadable."""
    separator = f"(?:{group}|{_GROUP_SPACES})"
    grouped = texts.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:[{mark}]\d*)?")
    if grouped.any():
        texts = texts.mask(grouped, texts.str.replace(separator, "", regex=True))
    return texts if mark == "." else texts.str.replace(".", "x").str.replace(",", ".")
