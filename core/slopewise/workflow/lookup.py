"""What a study and a run say about one place."""

from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

from slopewise.geodata.factor import Factor
from slopewise.mapping.zones import LANDSLIDE, SCORED_ZONES, ZONES, Zoning
from slopewise.study import results
from slopewise.workflow.preparation import Prepared


def shown_value(factor: Factor, value: float) -> float | str | None:
    """A class by its name, and a missing value as None."""
    return None if np.isnan(value) else factor.classes[int(value)] if factor.classes else float(value)


def place_at(prepared: Prepared, x: float, y: float) -> dict[Factor, float | str | None]:
    """The factor values of the unit at a point; none where there is no unit."""
    units = prepared.mapped
    assert units is not None
    ids = units.locate(units.grid.cells_at([[x, y]]))
    values = units.values(ids)[0] if ids[0] >= 0 else ()
    return {factor: shown_value(factor, value) for factor, value in zip(units.factors, values, strict=False)}


def score_at(folder: Path, x: float, y: float) -> tuple[float | None, str | None]:
    """The score and the zone, read from the run's own two files so that they cannot disagree with them."""
    with (
        rasterio.open(folder / results.SUSCEPTIBILITY) as scores,
        rasterio.open(folder / results.ZONES) as zones,
    ):
        score, code = (next(raster.sample([(x, y)]))[0] for raster in (scores, zones))
    return None if np.isnan(score) else float(score), next(
        (zone.name for zone in ZONES if zone.code == code), None
    )


def zone_table(zoning: Zoning) -> pd.DataFrame:
    """From the top zone down, with shares in percent. The held-out landslides are counted by their scores."""
    areas, lowest = zoning.areas_km2, dict(zip(SCORED_ZONES, (0.0, *zoning.breaks), strict=True))
    captured = dict(zip(SCORED_ZONES, zoning.held_out_shares, strict=True))
    zones = [*reversed(SCORED_ZONES), *(zone for zone in ZONES[LANDSLIDE.code - 1 :] if areas[zone.code])]
    return pd.DataFrame(
        {
            "zone": zone.name,
            "lowest_score": lowest.get(zone),
            "area_km2": areas[zone.code],
            "area_share": 100 * areas[zone.code] / sum(areas.values()),
            "landslide_share": 100 * captured.get(zone, np.nan),
        }
        for zone in zones
    )
