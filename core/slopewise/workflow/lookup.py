"""What a study and a run say about one place."""

import numpy as np
import rasterio

from slopewise.geodata.factor import Factor
from slopewise.mapping.zones import Zone
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.run_maps import ZonedMap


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


def score_at(zoned: ZonedMap, x: float, y: float) -> tuple[float | None, Zone | None]:
    """The score and the zone, read from the two exported files so that they cannot disagree with them."""
    with rasterio.open(zoned.scores) as scores, rasterio.open(zoned.path) as zones:
        score, code = (next(raster.sample([(x, y)]))[0] for raster in (scores, zones))
    return None if np.isnan(score) else float(score), {zone.code: zone for zone in zoned.zones}.get(code)
