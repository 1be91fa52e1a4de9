"""Judging what a column of a sample table is, from its name and its values."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.coordinates import is_coordinate_name
from slopewise.geodata.columns.values import as_numbers, as_texts, is_number, number_candidates, split_name
from slopewise.geodata.factor import MeasurementScale
from slopewise.geodata.nodata import is_sentinel

_ID = re.compile(
    r"(f|o|g|u|uu|object|point|unit|su|sample|row|ogcf)?id\d*|no|nr|row|index|unnamed\d*|systemindex"
)
_SIZE = re.compile(
    r"(shape|st|su|unit|poly|polygon)?(area|perimeter|perim)(m|km|ha|sqm|sqkm)?2?|shapelen?g?t?h?"
)
_TIME = "date|year|time|datetime|timestamp|yr|fecha|datum"
_CLASS = (
    r"geol\w*|lith\w*|formation|rock|soils?|landcover|landcove|landuse|cover|use|lulc|lc|lu|clc|corine|class\w*"
    r"|type|code|cat|category|zone|unit|landforms?|geomorph\w*|vegetation|soiltype"
)
_MEASURE = "dist|distance|depth|density|thickness|percent|pct|fraction|mean|index"
_YES = "true|yes|y|t|landslide|presence|present|wahr|vrai|verdadero"
_NO = "false|no|n|f|non?landslide|stable|absence|absent|falsch|faux|falso"
_MAX_CLASS_CODES = 60


def _has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in split_name(name))


def is_categorical_name(name: str) -> bool:
    """Return whether a name suggests classes, such as geology or land cover, and not a measurement.

    >>> is_categorical_name("LandCover"), is_categorical_name("soil_depth")
    (True, False)
    """
    return _has_word(name, _CLASS) and not _has_word(name, _MEASURE)


def is_date_name(name: str) -> bool:
    """Return whether a name has a word such as "date" or "year" in it."""
    return _has_word(name, _TIME)


def is_aspect_name(name: str) -> bool:
    """Return whether a name suggests the aspect itself, and not its sine, its spread or its classes."""
    return _has_word(name, "aspect") and not _has_word(name, "sin|cos|std|sd|ratio|class")


def exclusion_reason(column: pd.Series) -> str | None:
    """Return why a column is not used as a factor by default, such as "an id", or None if it is used."""
    name = str(column.name)
    joined = "".join(split_name(name))
    numbers = as_numbers(column)
    known = (as_texts(column) if numbers is None else numbers[~is_sentinel(numbers.to_numpy())]).dropna()
    distinct = known.nunique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if is_coordinate_name(name):
        return "a coordinate"
    if is_size_name(name):
        return "the size of a unit"
    if _ID.fullmatch(joined) or (
        split_name(name)[-1:] == ["id"] and not (is_categorical_name(name) and distinct <= _MAX_CLASS_CODES)
    ):
        return "an id"
    if column.dtype.kind == "M" or (
        is_date_name(name) and (numbers is None or known.between(1800, 2200).all())
    ):
        return "a date"
    if numbers is not None:
        counts_rows = distinct == len(column) >= 10 and (np.diff(np.sort(known)) == 1).all()
        return "an id" if counts_rows else None
    if not _mostly_numbers(column) and distinct > max(10, min(len(known) / 2, 250)):
        return "free text or an id"
    return None


def is_size_name(name: str) -> bool:
    """Return whether a name suggests a mapping unit's area or perimeter."""
    return bool(_SIZE.fullmatch("".join(split_name(name))))


def is_area_proxy(column: pd.Series, areas: pd.Series) -> bool:
    """Return whether a column is the units' area under another name, or classes of it.

    Large units hold more landslides by size alone, so such a column inflates the score and spoils the map.
    """
    if len(areas) < 50 or areas.nunique() < len(areas) / 2 or areas.std() < 0.1 * areas.mean():
        return False
    by_area = column.loc[areas.sort_values().index]
    numbers = as_numbers(by_area)
    if numbers is not None and numbers.nunique() > _MAX_CLASS_CODES:
        return abs(numbers.rank().corr(areas.rank())) > 0.99
    codes, _ = pd.factorize(by_area, use_na_sentinel=False)
    expected_changes = len(codes) - np.sum(np.bincount(codes) ** 2) / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) < 0.1 * expected_changes)


def leaks_label(column: pd.Series, is_landslide: NDArray[np.bool_]) -> bool:
    """Return whether nearly all stable rows share one value, or a blank, that few landslides have.

    That is how a column which describes the landslides, such as their type or volume, gives the label away.
    """
    if min(is_landslide.sum(), (~is_landslide).sum()) < 10:
        return False
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    has_stable_value = codes == np.bincount(codes[~is_landslide]).argmax()
    return bool(
        has_stable_value[~is_landslide].mean() >= 0.98 and has_stable_value[is_landslide].mean() <= 0.2
    )


def _mostly_numbers(column: pd.Series) -> bool:
    """Return whether a text column holds measurements with a few typing errors, and not codes such as 1, 2 and 2a."""
    texts = number_candidates(column)
    numeric = texts[is_number(texts.str.replace(",", "."))]
    many = numeric.nunique() > _MAX_CLASS_CODES or numeric.str.contains("[.,]").any()
    return len(numeric) > 0.6 * len(texts) and (many or not is_categorical_name(str(column.name)))


def infer_scale(column: pd.Series) -> MeasurementScale:
    """Guess the measurement scale of a column from its name and its values."""
    numbers = as_numbers(column)
    if numbers is None:
        return "continuous" if _mostly_numbers(column) else "categorical"
    name, known = str(column.name), numbers[~is_sentinel(numbers.to_numpy())].dropna()
    few_codes = (known % 1 == 0).all() and known.nunique() <= _MAX_CLASS_CODES
    if is_aspect_name(name) and 20 < known.max() <= 360:
        return "circular"
    return (
        "categorical" if few_codes and (is_categorical_name(name) or is_aspect_name(name)) else "continuous"
    )


def parse_label(column: pd.Series, file: str) -> pd.Series:
    """Parse a label column as the number of landslides in each row, with NaN where it is not given."""
    texts = number_candidates(column)
    word = texts.str.lower().str.replace(r"[\s_-]", "", regex=True)
    texts = texts.mask(word.str.fullmatch(_YES), "1").mask(word.str.fullmatch(_NO), "0")
    counts = texts.where(is_number(texts)).astype(np.float64)
    counts = counts[~is_sentinel(counts.to_numpy())]
    invalid = counts.index[~((counts >= 0) & (counts % 1 == 0))]
    if len(invalid):
        raise InputError(
            f'{file}: the label "{column.name}" holds "{texts[invalid[0]][:40]}" in data row {invalid[0] + 1}. '
            "A label is 0 or 1, TRUE or FALSE, yes or no, or a count of landslides."
        )
    return counts.reindex(column.index)
