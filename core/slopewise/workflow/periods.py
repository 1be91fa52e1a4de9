"""A dated inventory, period by period."""

import numpy as np
import pandas as pd

from slopewise.evaluation.periods import periods_of
from slopewise.geodata.cache import Cache, digest
from slopewise.geodata.inventory import Inventory
from slopewise.geodata.layer import Layer, write_layer


def _periods(inventory: Inventory) -> pd.Series:
    assert inventory.dates is not None
    return periods_of(inventory.dates)


def period_counts(inventory: Inventory) -> pd.DataFrame:
    counts = pd.Series(inventory.weight).groupby(_periods(inventory)).sum().round().astype(int)
    return counts.rename_axis("period").reset_index(name="landslides")


def period_layer(inventory: Inventory, period: str, cache: Cache) -> Layer:
    """1 on the sample cells of one period's landslides."""
    grid, cells = inventory.footprint.grid, inventory.cells[_periods(inventory) == period]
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
