"""The columns of an inventory that have so few values that they could be a label."""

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
from slopewise.geodata.inventory.landslides import AttributeFilter, filter_mask, read_landslides
from slopewise.geodata.inventory.stable_rows import StableRowFilter, normalize_labels
from slopewise.geodata.source import Source
from slopewise.storage.cache import Cache

_MOST_VALUES = 12
_SLIDE = (
    r"(land)?slides?|ls|lsl|lslpts|deslizamiento|glissement|frana|rutschung|heyelan|longsor|滑坡|оползень"
)
_LABEL_NAME = re.compile(rf"{_SLIDE}|label|target|presence|occurred|occurrence|y")
_STABLE = re.compile(
    rf"(no[nt]?|sin|kein|keine|sans|bukan|非|无)({_SLIDE})|stable|estable|estável|stabile?|absen(t|ce)|ausencia|"
    r"background|control"
)
_NO = re.compile(r"0|-1|false|f|no|n|none|non|não|nao|nein|nee|nie|ne|falso|faux|falsch|tidak|нет|否")

# What the words alone say of some rows: that they are stable, a no to something, or nothing that is known here.
LabelMeaning = Literal["stable", "no", "unknown"]


@dataclass(frozen=True)
class LabelColumn:
    """`texts` has each row's value, as `normalize_labels` spells it."""

    name: str
    texts: NDArray[np.str_]

    def meaning(self, value: str) -> LabelMeaning:
        joined = re.sub(r"(?<=.)[\s_-]", "", value)
        is_no = bool(_NO.fullmatch(joined))
        if _STABLE.fullmatch(joined) or (is_no and _LABEL_NAME.fullmatch("".join(split_name(self.name)))):
            return "stable"
        return "no" if is_no else "unknown"


def read_label_columns(
    source: Source, grid: Grid, cache: Cache, where: AttributeFilter, stable: list[StableRowFilter]
) -> tuple[NDArray[np.int64], list[LabelColumn]]:
    """Read the cell of each row that counts as a landslide, and the columns that vary a little among them."""
    if source.kind() == "raster":
        return np.empty(0, np.int64), []

    def save(path: Path) -> None:
        frame = read_landslides(source, grid).frame
        cells = grid.cells_at(shapely.get_coordinates(shapely.point_on_surface(frame.geometry.to_numpy())))
        kept = filter_mask(frame, where, source.name) & (cells >= 0)
        for rows in stable:
            kept &= ~rows.matches(frame)
        columns = {name: _few_values(frame[name][kept]) for name in frame.columns if name != "geometry"}
        few = {name: texts for name, texts in columns.items() if texts is not None}
        np.savez(path, *few.values(), cells=cells[kept], names=np.array(list(few), str))

    key = source.key(), grid, sorted((name, list(values)) for name, values in where.items()), stable
    with np.load(cache.file("label columns", *key, make=save, suffix=".npz")) as saved:
        names = saved["names"].tolist()
        return saved["cells"], [LabelColumn(name, saved[f"arr_{place}"]) for place, name in enumerate(names)]


def _few_values(column: pd.Series) -> NDArray[np.str_] | None:
    is_date = column.dtype.kind == "M" or is_date_name(str(column.name))
    if is_date or column.head(2_000).astype(str).nunique() > 3 * _MOST_VALUES:
        return None
    texts = normalize_labels(column)
    is_label = 1 < texts.nunique() <= _MOST_VALUES and texts.str.len().max() <= 60
    return texts.to_numpy(str) if is_label else None
