"""Finding the columns of an inventory that have so few distinct values that they could be a label."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from slopewise.geodata.columns.roles import is_date_name
from slopewise.geodata.columns.values import split_name
from slopewise.geodata.grid import Grid
from slopewise.geodata.inventory.landslides import (
    AttributeFilter,
    StableRowFilter,
    filter_mask,
    normalize_labels,
    read_landslides,
    stable_mask,
)
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache

_MAX_DISTINCT_VALUES = 12
_LANDSLIDE_WORDS = (
    r"(land)?slides?|ls|lsl|lslpts|deslizamiento|glissement|frana|rutschung|heyelan|longsor|滑坡|оползень"
)
_LABEL_NAME = re.compile(rf"{_LANDSLIDE_WORDS}|label|target|presence|occurred|occurrence|y")
_STABLE_WORDS = re.compile(
    rf"(no[nt]?|sin|kein|keine|sans|bukan|非|无)({_LANDSLIDE_WORDS})|stable|estable|estável|stabile?|absen(t|ce)|ausencia|"
    r"background|control"
)
_NO_WORDS = re.compile(r"0|-1|false|f|no|n|none|non|não|nao|nein|nee|nie|ne|falso|faux|falsch|tidak|нет|否")

# What a value says by its wording alone: that the place is stable, "no" to something unknown, or neither.
LabelMeaning = Literal["stable", "no", "unknown"]


@dataclass(frozen=True)
class LabelColumn:
    """A column that could be a label. `texts` has each row's value, as `normalize_labels` spells it."""

    name: str
    texts: NDArray[np.str_]

    def meaning(self, value: str) -> LabelMeaning:
        """Classify a value by its wording and the column's name, in any of several languages."""
        joined = re.sub(r"(?<=.)[\s_-]", "", value)
        is_no = bool(_NO_WORDS.fullmatch(joined))
        if _STABLE_WORDS.fullmatch(joined) or (
            is_no and _LABEL_NAME.fullmatch("".join(split_name(self.name)))
        ):
            return "stable"
        return "no" if is_no else "unknown"


def read_label_columns(
    source: Source, grid: Grid, cache: Cache, where: AttributeFilter, stable: list[StableRowFilter]
) -> tuple[NDArray[np.int64], list[LabelColumn]]:
    """Return the cell of each row that counts as a landslide, and the columns that could be a label of those rows."""
    if source.kind() == "raster":
        return np.empty(0, np.int64), []

    def save(path: Path) -> None:
        frame = read_landslides(source, grid).frame
        cells = grid.cells_at(shapely.get_coordinates(shapely.point_on_surface(frame.geometry.to_numpy())))
        kept = filter_mask(frame, where, source.name) & (cells >= 0) & ~stable_mask(frame, stable)
        columns = {name: _as_labels(frame[name][kept]) for name in frame.columns if name != "geometry"}
        labels = {name: texts for name, texts in columns.items() if texts is not None}
        np.savez(path, *labels.values(), cells=cells[kept], names=np.array(list(labels), str))

    key = source.key(), grid, sorted((name, list(values)) for name, values in where.items()), stable
    with np.load(cache.file("label columns", *key, make=save, suffix=".npz")) as saved:
        names = saved["names"].tolist()
        return saved["cells"], [LabelColumn(name, saved[f"arr_{place}"]) for place, name in enumerate(names)]


def _as_labels(column: pd.Series) -> NDArray[np.str_] | None:
    """Return a column's normalized values, or None if it holds dates, long texts, one value or many."""
    is_date = column.dtype.kind == "M" or is_date_name(str(column.name))
    if is_date or column.head(2_000).astype(str).nunique() > 3 * _MAX_DISTINCT_VALUES:
        return None
    texts = normalize_labels(column)
    is_label = 1 < texts.nunique() <= _MAX_DISTINCT_VALUES and texts.str.len().max() <= 60
    return texts.to_numpy(str) if is_label else None
