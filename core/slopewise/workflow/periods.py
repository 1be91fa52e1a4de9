"""A dated inventory, period by period."""

import numpy as np
import pandas as pd

from slopewise.geodata.cache import Cache, digest
from slopewise.geodata.inventory import Inventory
from slopewise.geodata.layer import Layer, write_layer

UNDATED = "No date"


def periods_of(inventory: Inventory) -> pd.Series:
    """Each sample's year, or its month if all fall in one year."""
    dates = pd.Series(inventory.dates)
    return dates.dt.strftime("%Y" if dates.dt.year.nunique() > 1 else "%Y-%m").fillna(UNDATED)


def period_counts(inventory: Inventory) -> pd.DataFrame:
    counts = pd.Series(inventory.weight).groupby(periods_of(inventory)).sum().round().astype(int)
    return counts.rename_axis("period").reset_index(name="landslides")


def period_layer(inventory: Inventory, period: str, cache: Cache) -> Layer:
    """1 on the sample cells of one period's landslides."""
    grid, cells = inventory.footprint.grid, inventory.cells[periods_of(inventory) == period]
    row, column = np.divmod(cells, grid.width)

    def strip(rows: slice) -> np.ndarray:
        marks = np.full((rows.stop - rows.start, grid.width), np.nan, np.float32)
        here = (row >= rows.start) & (row < rows.stop)
        marks[row[here] - rows.start, column[here]] = 1
        return marks

    strips = ((rows, strip(rows)) for rows in grid.strips())
    return Layer.open(
        cache.file("marks", grid, digest(cells.tolist()), make=lambda p: write_layer(p, grid, strips))
    )
