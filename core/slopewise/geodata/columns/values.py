"""Finding a column by name, and reading it as numbers, text or classes."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.nodata import is_sentinel
from slopewise.text import join_names

_BLANK = ("", "na", "n/a", "nan", "null", "<null>", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "nodata")
_NOT_BLANK = ("Na", "Nan")  # a map symbol and a place name; programs write a blank as NA, NaN or nan
_NO_NUMBER = "nan?|none|--?|[\u2013\u2014?.]|n[.][ad][.]|nd|no data|missing|unknown"
_PLAIN_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"


def split_name(name: str) -> list[str]:
    """Split a name into lower-case words and numbers, also at changes of letter case.

    >>> split_name("LandCover_2020 (class)")
    ['land', 'cover', '2020', 'class']
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def match_name(names: Iterable[Any], wanted: str, file: str, thing: str = "column") -> str:
    """Return the column or layer called `wanted`, whatever its letter case and spacing, or raise an InputError."""
    present = [name for name in names if name != "geometry"]
    if wanted in present:
        return wanted
    plain = re.compile(r"[\s_]+")
    matches = [name for name in present if plain.sub("", name.casefold()) == plain.sub("", wanted.casefold())]
    if len(matches) != 1:
        raise InputError(
            f'{file} has no {thing} "{wanted}". Its {thing}s are: {join_names(present, 40) or "none"}.'
        )
    return matches[0]


def number_to_text(number: float) -> str:
    """Format a number to 15 significant digits, without a needless ".0".

    >>> number_to_text(12.0), number_to_text(0.5)
    ('12', '0.5')
    """
    return f"{number + 0.0:.15g}"


def as_texts(column: pd.Series) -> pd.Series:
    """Return the column as trimmed text, missing where a cell is blank or a word such as "NA"."""
    if column.dtype.kind == "f":
        column = column.map(number_to_text, na_action="ignore")
    texts = column.astype("str").str.strip()
    return texts.mask(texts.str.lower().isin(_BLANK) & ~texts.isin(_NOT_BLANK))


def number_candidates(column: pd.Series) -> pd.Series:
    """Return, as text, the cells that are neither blank nor one of the ways of typing "no number"."""
    texts = as_texts(column).dropna()
    return texts[~texts.str.fullmatch(_NO_NUMBER, case=False)]


def is_number(texts: pd.Series) -> pd.Series:
    """Return which texts are plain numbers, with a decimal point and no grouping."""
    return texts.str.fullmatch(_PLAIN_NUMBER)


def as_numbers(column: pd.Series) -> pd.Series | None:
    """Return the column as floats, or None if it holds text."""
    if column.dtype.kind in "iufb":
        return column.astype(np.float64)
    texts = number_candidates(column).str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    return texts.astype(np.float64).reindex(column.index) if is_number(texts).all() else None


def parse_numeric_column(column: pd.Series, file: str) -> NDArray[np.float64]:
    """Return the column as floats, with NaN for blanks and for sentinels such as -9999. Refuse one with text."""
    numbers = as_numbers(column)
    if numbers is None:
        texts = number_candidates(column)
        invalid = texts[~is_number(texts.str.replace(",", "."))]
        invalid = invalid if len(invalid) else texts[~is_number(texts)]
        remedy = "Write decimal degrees." if "°" in invalid.iloc[0] else "Correct or empty that cell."
        raise InputError(
            f'{file}: column "{column.name}" should hold numbers, but data row {invalid.index[0] + 1} holds '
            f'"{invalid.iloc[0][:40]}". {remedy}'
        )
    values = numbers.to_numpy()
    return np.where(is_sentinel(values), np.nan, values)


def as_classes(column: pd.Series) -> tuple[NDArray[np.float64], list[str]]:
    """Return each row's class index, NaN for none, and the class names in order of appearance.

    "Forest" and "forest" are one class, but map symbols as short as "Tk" and "TK" are two.
    """
    if column.dtype.kind in "iuf":
        column = column.mask(is_sentinel(column.to_numpy(np.float64, na_value=np.nan)))
    texts = as_texts(column)
    keys = texts.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    index, _ = pd.factorize(keys.where(keys.str.len() <= 3, keys.str.lower().str.removesuffix(".")))
    first = pd.Series(index).drop_duplicates()
    return np.where(index < 0, np.nan, index), texts.iloc[first.index[first >= 0]].tolist()
