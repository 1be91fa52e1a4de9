"""Parsing dates in the spellings that landslide inventories use."""

import re
from datetime import date

import numpy as np
import pandas as pd
from dateutil import parser
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.values import number_candidates
from slopewise.text import count_notes, join_names, pluralize

_TIME = r"(?:[T ,]+\d\d?:.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?{_TIME}")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}){_TIME}")
_MAX_MISTYPED_SHARE = 0.05  # with a larger share, the fault lies in the column and not in a few rows


def parse_dates(column: pd.Series, file: str) -> NDArray[np.datetime64]:
    """Parse each row's date to a day. A bare year or month stands for its first day.

    A row that is blank or 0 gets NaT. So does a mistyped one, whose date is never guessed; if over 5% are mistyped,
    the column is refused.
    """
    texts = _stated_dates(column)
    index, spellings = pd.factorize(texts.reindex(column.index))
    where = f'{file}: column "{column.name}"'
    day_first = _is_day_first(list(spellings), where)
    days: list[date | None] = []
    for text in spellings:
        try:
            days.append(_parse_day(text, day_first))
        except (ValueError, OverflowError):
            days.append(None)
    read = np.array([*days, None], "datetime64[D]")[index]
    mistyped = _mistyped(column, read)
    if len(mistyped) > _MAX_MISTYPED_SHARE * len(texts):
        text = mistyped.iloc[0]
        what = "a spreadsheet's day number" if re.fullmatch(r"\d{5}", text) else "not a full date"
        raise InputError(f'{where} holds "{text[:40]}", which is {what}. Write dates as 2005-10-08 or 2005.')
    return read


def undated_notes(column: pd.Series, days: NDArray[np.datetime64]) -> list[str]:
    """Say how many landslides got no day from `parse_dates`, and quote the entries that it could not read."""
    mistyped = _mistyped(column, days)
    notes = count_notes((np.isnat(days).sum() - len(mistyped), "landslide", "Found no date for {}."))
    if len(mistyped):
        quoted = join_names(f'"{text[:40]}"' for text in mistyped.unique())
        notes.append(
            f"Kept {pluralize(len(mistyped), 'landslide')} as undated, since these are not dates: {quoted}."
        )
    return notes


def _stated_dates(column: pd.Series) -> pd.Series:
    """Return the entries that are neither blank nor a code for unknown, such as 0."""
    texts = number_candidates(column)
    return texts[~texts.isin(["0", "-1", "-999", "-9999", "9999", "0000-00-00"])]


def _mistyped(column: pd.Series, days: NDArray[np.datetime64]) -> pd.Series:
    """Return the entries that state a date, yet were given no day."""
    return _stated_dates(column[np.isnat(days)])


def _is_day_first(spellings: list[str], where: str) -> bool:
    """Return whether 08/10/2005 is in October. One date such as 25/10/2005 settles it; an unclear column is
    refused.
    """
    matches = [match for text in spellings if (match := _YEAR_LAST.fullmatch(text))]
    day_first, month_first = (any(int(match[part]) > 12 for match in matches) for part in (1, 3))
    if day_first != month_first:
        return day_first
    # No country writes the month first with dots.
    unclear = [match[0] for match in matches if int(match[1]) != int(match[3]) and match[2] != "."]
    if unclear:
        raise InputError(
            f'{where} does not show whether the day or the month comes first, as in "{unclear[0]}". '
            "Write dates as 2005-10-08."
        )
    return True


def _parse_day(text: str, day_first: bool) -> date:
    """Parse one date, and raise ValueError if it is in no known spelling."""
    if re.fullmatch(r"\d{4}\.\d", text):  # a decimal year, or 2005.10 that was read as a number
        raise ValueError(text)
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return date(*(int(part or 1) for part in match.groups()))
    if match := _MONTH_YEAR.fullmatch(text):
        return date(int(match[2]), int(match[1]), 1)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        return date(int(match[4]), int(month), int(day))
    if re.search(r"[A-Za-z]{3}", text) and re.search(r"\d{4}", text):
        return parser.parse(text, default=pd.Timestamp(2000, 1, 1).to_pydatetime(), ignoretz=True).date()
    raise ValueError(text)
