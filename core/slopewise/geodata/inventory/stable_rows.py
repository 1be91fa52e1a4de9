"""The rows of an inventory that one of its columns marks as stable places."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.values import as_texts, match_name


@dataclass(frozen=True)
class StableRowFilter:
    """The rows that have one of `values` in `column`, in any letter case. An empty value stands for a blank."""

    column: str
    values: tuple[str, ...]

    def matches(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Mark them in a frame. One that lacks the column has none."""
        with suppress(InputError):
            texts = normalize_labels(frame[match_name(frame.columns, self.column, "")])
            return texts.isin([value.strip().lower() for value in self.values]).to_numpy()
        return np.zeros(len(frame), bool)


def normalize_labels(column: pd.Series) -> pd.Series:
    """Spell a column's values as answers do.

    >>> normalize_labels(pd.Series([1.0, None])).tolist(), normalize_labels(pd.Series([" No", True])).tolist()
    (['1', ''], ['no', 'true'])
    """
    return as_texts(column).str.lower().fillna("")
