"""Counting and mapping a dated inventory by year or by month."""

import pandas as pd

from slopewise.evaluation.periods import choose_latest_period, period_labels
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer, mask_from_cells
from slopewise.storage.cache import Cache
from slopewise.workflow.prepare.prepared import Prepared


def _periods(inventory: Inventory) -> pd.Series:
    assert inventory.dates is not None
    return period_labels(inventory.dates)


def period_counts(inventory: Inventory) -> pd.DataFrame:
    """Return a table of the number of landslides in each period."""
    counts = pd.Series(inventory.weight).groupby(_periods(inventory)).sum().round().astype(int)
    return counts.rename_axis("period").reset_index(name="landslides")


def period_mask(inventory: Inventory, period: str, cache: Cache) -> Layer:
    """Return a mask that is 1 on the sample cells of one period's landslides."""
    return mask_from_cells(inventory.footprint.grid, inventory.cells[_periods(inventory) == period], cache)


def latest_period_test_start(prepared: Prepared) -> str | None:
    """Return the year or month from which a run is also tested on later landslides, or None for no such test.

    Temporal validation has none, since its held-out score is one already.
    """
    if prepared.layers is None or prepared.study.settings.scheme == "temporal":
        return None
    inventory = prepared.layers.training
    return None if inventory.dates is None else choose_latest_period(inventory.dates, inventory.weight)
