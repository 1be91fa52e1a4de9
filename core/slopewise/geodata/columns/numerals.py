"""Numbers as spreadsheets write them: decimal commas, grouped thousands, other minus signs."""

import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata.columns.values import as_texts, is_number, number_candidates

_GAP = "[ '\u00a0\u202f\u2009\u2019]"
_PEEK_ROWS = 50


def convert_numeric_columns(frame: pd.DataFrame, file: str, likely_mark: str | None) -> pd.DataFrame:
    """Turn each text column that holds only numbers into floats.

    1,234 is read by the decimal mark of its column, else of the file, else by `likely_mark`.
    """
    readings = {name: _readings(frame[name]) for name in frame}
    proven = {next(iter(found)) for found in readings.values() if len(found) == 1}
    file_mark = proven.pop() if len(proven) == 1 else None
    columns = {}
    for name, found in readings.items():
        numbers = next(iter(found.values()), None)
        if len(found) == 2 and not found["."].equals(found[","]):
            cell = frame[name][(found["."] != found[","]).idxmax()]
            mark = file_mark or (likely_mark if "," in cell else ".")
            if mark is None:
                raise InputError(
                    f'{file}: "{cell}" in column "{name}" may have a decimal comma or a thousands separator. '
                    "Save the numbers without thousands separators and with a decimal point, or as XLSX."
                )
            numbers = found[mark]
        columns[name] = as_texts(frame[name]) if numbers is None else numbers.reindex(frame.index)
    return pd.DataFrame(columns)


def _readings(column: pd.Series) -> dict[str, pd.Series]:
    """The column's numbers under each decimal mark that fits all its cells."""
    texts = number_candidates(column)
    if not texts.iloc[:_PEEK_ROWS].str.contains(r"\d|(?i:inf)").all():
        return {}
    texts = texts.str.replace("\u2212", "-").str.removesuffix("%").str.removesuffix("°").str.rstrip()
    found = {}
    for mark, group in ((".", ","), (",", r"\.")):
        if is_number(_plain(texts.iloc[:_PEEK_ROWS], mark, group)).all():
            plain = _plain(texts, mark, group)
            if is_number(plain).all():
                found[mark] = plain.astype("float64")
    return found


def _plain(texts: pd.Series, mark: str, group: str) -> pd.Series:
    """The cells with no grouping and a decimal point. Those that `mark` does not fit stay unreadable."""
    separator = f"(?:{group}|{_GAP})"
    grouped = texts.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:[{mark}]\d*)?")
    if grouped.any():
        texts = texts.mask(grouped, texts.str.replace(separator, "", regex=True))
    return texts if mark == "." else texts.str.replace(".", "x").str.replace(",", ".")
