"""Slope units from a DEM: the ground between a valley line and the ridge above it."""

from dataclasses import replace

import numpy as np

from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.cache import Cache
from slopewise.units.delineation import SlopeUnitDelineator
from slopewise.units.scale import at_threshold, automatic_threshold, threshold_for_count
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.unit_map import UnitMap, UnitMapData, cached_unit_map
from slopewise.versions import AUTOMATIC_SCALE_VERSION


def cut_slope_units(
    dem: Layer, settings: SlopeUnitSettings, cache: Cache, report: Reporter = silent
) -> UnitMap:
    """Cut a DEM into slope units at the threshold or count in `settings`, or else at the automatic scale.

    Giving the result's `threshold_m2` and `sliver_m2` as settings cuts the same units again.
    """
    if settings.threshold_m2 is not None:  # 250000 and 250000.0 are one cut
        settings = replace(settings, threshold_m2=float(settings.threshold_m2))
    return cached_unit_map(
        f"slope units at automatic scale {AUTOMATIC_SCALE_VERSION}"
        if settings.is_automatic
        else "slope units",
        dem.path.name,
        settings,
        grid=dem.grid,
        cache=cache,
        make=lambda: _delineate(dem, settings, cache, report),
    )


def _delineate(dem: Layer, settings: SlopeUnitSettings, cache: Cache, report: Reporter) -> UnitMapData:
    """Choose the threshold and cut the units, with notes on the choice and on the ground left out."""
    report(ProgressEvent("Routing flow", 0.0))
    delineator = SlopeUnitDelineator(dem, settings, cache)
    notes, sliver_m2 = [], settings.sliver_m2
    if settings.threshold_m2 is not None:
        threshold_m2 = settings.threshold_m2
    elif settings.count is not None:
        threshold_m2 = threshold_for_count(delineator, settings.count, sub_reporter(report, 0.3, 0.9))
        notes.append(f"A threshold of {threshold_m2:,.0f} m² came nearest to {settings.count:,} units.")
    else:
        threshold_m2 = automatic_threshold(delineator, dem, cache, sub_reporter(report, 0.3, 0.9))
        sliver_m2 = at_threshold(settings, threshold_m2, dem).sliver_m2
        smallest = f", and no unit is smaller than {sliver_m2:,.0f} m²" if sliver_m2 else ""
        notes.append(
            f"A threshold of {threshold_m2:,.0f} m² was chosen automatically{smallest}. This keeps the units small "
            "enough to tell steep or wet ground from the rest, and each of them facing one way."
        )

    report(ProgressEvent("Cutting slope units", 0.9))
    units = delineator.cut(threshold_m2, sliver_m2)
    labels = units.rasterize(np.arange(units.count + 1, dtype=np.float32))
    labels[delineator.valleys.flow.downstream < 0] = np.nan
    if excluded := np.count_nonzero(delineator.excluded):
        what = "sea (level ground at 0 m)"
        if settings.plains_slope_deg is not None:
            what = f"plains gentler than {settings.plains_slope_deg:g}°"
        notes.append(f"{excluded * delineator.cell_m2 / 1e6:,.1f} km² of {what} belong to no unit.")
    cells, centres = units.cells_and_centres()
    table = {
        "threshold_m2": threshold_m2,
        "area_m2": cells * float(delineator.cell_m2),
        "centres": dem.grid.centres(centres),
    }
    if sliver_m2 is not None:
        table["sliver_m2"] = sliver_m2
    return UnitMapData(labels.reshape(dem.grid.shape), table, notes)
