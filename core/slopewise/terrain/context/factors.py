"""Context factors: the ground around, above and below each cell, for models that can make use of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.arrays import Values
from slopewise.geodata.grid import STRIP_CELLS
from slopewise.geodata.layer import Layer
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.storage.cache import Cache
from slopewise.terrain.context.catchment import (
    StripReader,
    slope_to_stream,
    smoothed_log_catchment,
    upslope_mean_slope,
)
from slopewise.terrain.context.focal import ADJACENT, HALO, MIDDLE, NEAR, WIDE, FocalStatistics
from slopewise.terrain.context.resampling import downsample_layer, upsample_layer
from slopewise.terrain.derive import write_layers

# Finer DEMs are averaged to about this first. On them, a few cells around are the inside of one old scar.
FINEST_CELL_M = 10.0
_STAGE = "Measuring the surroundings"


@dataclass(frozen=True)
class FocalFactor:
    """A context factor that is a measure of `FocalStatistics` at one scale.

    `family` names the factor of `TERRAIN_FACTORS` that it is grouped with.
    """

    family: str
    unit: str
    measure: Callable[[FocalStatistics, int], Values]
    scale: int


@dataclass(frozen=True)
class FlowFactor:
    """A context factor that needs the drainage of the whole DEM. `family` is as in `FocalFactor`."""

    family: str
    unit: str
    reader: Callable[[Layer, Cache, Any], StripReader]
    scale: float


CONTEXT_FACTORS: dict[str, FocalFactor | FlowFactor] = {
    "slope_nearby": FocalFactor("slope", "°", FocalStatistics.mean_slope, NEAR),
    "slope_variation": FocalFactor("slope", "°", FocalStatistics.slope_deviation, NEAR),
    "near_horizon": FocalFactor("slope", "°", FocalStatistics.horizon_deg, 3),
    "far_horizon": FocalFactor("slope", "°", FocalStatistics.horizon_deg, 8),
    "slope_above": FlowFactor("slope", "°", upslope_mean_slope, 0.7),
    "slope_of_catchment": FlowFactor("slope", "°", upslope_mean_slope, 1.0),
    "profile_nearby": FocalFactor("profile_curvature", "per 100 m", FocalStatistics.profile_curvature, NEAR),
    "profile_of_hillside": FocalFactor(
        "profile_curvature", "per 100 m", FocalStatistics.profile_curvature, WIDE
    ),
    "roughness_around": FocalFactor("tpi", "", FocalStatistics.log_roughness, MIDDLE),
    "height_above_low": FocalFactor("relief", "m", FocalStatistics.above_lowest, 11),
    "depth_below_high": FocalFactor("relief", "m", FocalStatistics.below_highest, 11),
    "catchment_nearby": FlowFactor("twi", "", smoothed_log_catchment, ADJACENT),
    "catchment_around": FlowFactor("twi", "", smoothed_log_catchment, MIDDLE),
    "fall_to_gully": FlowFactor("height_above_drainage", "°", slope_to_stream, 40),
    "fall_to_stream": FlowFactor("height_above_drainage", "°", slope_to_stream, 300),
    "fall_to_river": FlowFactor("height_above_drainage", "°", slope_to_stream, 3000),
}


def derive_context(
    dem: Layer, names: Sequence[str], cache: Cache, report: Reporter = silent
) -> dict[str, Layer]:
    """Return the named `CONTEXT_FACTORS` as cached layers, each with a value exactly where the DEM has one."""
    paths = {name: cache.path("context", name, dem.path.name) for name in names}
    missing = [name for name, path in paths.items() if not path.exists()]
    times = round(FINEST_CELL_M / dem.grid.cell_m)
    if missing and times > 1:
        coarse = Layer.open(
            cache.file("coarse", dem.path.name, times, make=partial(downsample_layer, dem, times))
        )
        layers = derive_context(coarse, missing, cache, sub_reporter(report, 0, 0.5))
        for done, name in enumerate(missing):
            report(ProgressEvent(_STAGE, 0.5 + 0.5 * done / len(missing)))
            cache.file("context", name, dem.path.name, make=partial(upsample_layer, layers[name], dem))
    elif missing:
        _measure(dem, {paths[name]: CONTEXT_FACTORS[name] for name in missing}, cache, report)
    return {name: Layer.open(path) for name, path in paths.items()}


def _measure(
    dem: Layer, factors: dict[Path, FocalFactor | FlowFactor], cache: Cache, report: Reporter
) -> None:
    """Compute and write the factors.

    The focal factors share one pass over the DEM. Each flow factor holds a whole grid, so they run one by one.
    """
    focal = {path: factor for path, factor in factors.items() if isinstance(factor, FocalFactor)}
    flow = {path: factor for path, factor in factors.items() if isinstance(factor, FlowFactor)}

    def measure_focal(rows: slice) -> Values:
        statistics = FocalStatistics(dem.read(rows, HALO), dem.grid.cell_m)
        return np.stack([factor.measure(statistics, factor.scale) for factor in focal.values()])

    report(ProgressEvent(_STAGE, 0.0))
    if focal:
        _write(dem, focal, measure_focal)
    for done, (path, factor) in enumerate(flow.items(), 1):
        report(ProgressEvent(_STAGE, done / (len(flow) + 1)))
        _write(dem, {path: factor}, factor.reader(dem, cache, factor.scale))


def _write(dem: Layer, factors: Mapping[Path, FocalFactor | FlowFactor], read: StripReader) -> None:
    """Write the strips that `read` returns as layers, with no value where the DEM has none."""

    def compute(rows: slice) -> Values:
        return np.where(np.isnan(dem.read(rows))[None], np.float32(np.nan), read(rows))

    metadata = {path: {"unit": factor.unit} for path, factor in factors.items()}
    write_layers(dem.grid, metadata, compute, max(STRIP_CELLS, 2 * HALO * dem.grid.width))
