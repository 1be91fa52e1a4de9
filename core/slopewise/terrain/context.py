"""Context factors: the ground around, above and below each cell, for models that can make use of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.geodata.cache import Cache
from slopewise.geodata.grid import STRIP_CELLS
from slopewise.geodata.layer import Layer
from slopewise.progress import Event, Reporter, share, silent
from slopewise.terrain.catchment import Reader, catchment_around, fall_to_stream, slope_above
from slopewise.terrain.coarsening import coarsen, refine
from slopewise.terrain.derive import write_together
from slopewise.terrain.formulas import Values
from slopewise.terrain.surroundings import ADJACENT, HALO, MIDDLE, NEAR, WIDE, Surroundings

# Finer DEMs are averaged to about this first. On them, a few cells around are the inside of one old scar.
FINEST_CELL_M = 10.0
_STAGE = "Measuring the surroundings"


@dataclass(frozen=True)
class Around:
    """A measure of `Surroundings` at one scale. `family` is the factor of `TERRAIN` that it belongs with."""

    family: str
    unit: str
    measure: Callable[[Surroundings, int], Values]
    scale: int


@dataclass(frozen=True)
class Draining:
    """Likewise, a measure that needs the drainage of the whole DEM."""

    family: str
    unit: str
    reader: Callable[[Layer, Cache, Any], Reader]
    scale: float


CONTEXT: dict[str, Around | Draining] = {
    "slope_nearby": Around("slope", "°", Surroundings.mean_slope, NEAR),
    "slope_variation": Around("slope", "°", Surroundings.slope_deviation, NEAR),
    "near_horizon": Around("slope", "°", Surroundings.horizon_deg, 3),
    "far_horizon": Around("slope", "°", Surroundings.horizon_deg, 8),
    "slope_above": Draining("slope", "°", slope_above, 0.7),
    "slope_of_catchment": Draining("slope", "°", slope_above, 1.0),
    "profile_nearby": Around("profile_curvature", "per 100 m", Surroundings.profile_curvature, NEAR),
    "profile_of_hillside": Around("profile_curvature", "per 100 m", Surroundings.profile_curvature, WIDE),
    "roughness_around": Around("tpi", "", Surroundings.log_roughness, MIDDLE),
    "height_above_low": Around("relief", "m", Surroundings.above_lowest, 11),
    "depth_below_high": Around("relief", "m", Surroundings.below_highest, 11),
    "catchment_nearby": Draining("twi", "", catchment_around, ADJACENT),
    "catchment_around": Draining("twi", "", catchment_around, MIDDLE),
    "fall_to_gully": Draining("height_above_drainage", "°", fall_to_stream, 40),
    "fall_to_stream": Draining("height_above_drainage", "°", fall_to_stream, 300),
    "fall_to_river": Draining("height_above_drainage", "°", fall_to_stream, 3000),
}


def derive_context(
    dem: Layer, names: Sequence[str], cache: Cache, report: Reporter = silent
) -> dict[str, Layer]:
    """The named factors of `CONTEXT`, each with a value exactly where the DEM has one."""
    paths = {name: cache.path("context", name, dem.path.name) for name in names}
    missing = [name for name, path in paths.items() if not path.exists()]
    times = round(FINEST_CELL_M / dem.grid.cell_m)
    if missing and times > 1:
        coarse = Layer.open(cache.file("coarse", dem.path.name, times, make=partial(coarsen, dem, times)))
        layers = derive_context(coarse, missing, cache, share(report, 0, 0.5))
        for done, name in enumerate(missing):
            report(Event(_STAGE, 0.5 + 0.5 * done / len(missing)))
            cache.file("context", name, dem.path.name, make=partial(refine, layers[name], dem))
    elif missing:
        _measure(dem, {paths[name]: CONTEXT[name] for name in missing}, cache, report)
    return {name: Layer.open(path) for name, path in paths.items()}


def _measure(dem: Layer, factors: dict[Path, Around | Draining], cache: Cache, report: Reporter) -> None:
    """One pass serves all that look around. Each of the others holds a whole grid, so they take turns."""
    around = {path: factor for path, factor in factors.items() if isinstance(factor, Around)}
    draining = {path: factor for path, factor in factors.items() if isinstance(factor, Draining)}

    def look_around(rows: slice) -> Values:
        surroundings = Surroundings(dem.read(rows, HALO), dem.grid.cell_m)
        return np.stack([factor.measure(surroundings, factor.scale) for factor in around.values()])

    report(Event(_STAGE, 0.0))
    if around:
        _write(dem, around, look_around)
    for done, (path, factor) in enumerate(draining.items(), 1):
        report(Event(_STAGE, done / (len(draining) + 1)))
        _write(dem, {path: factor}, factor.reader(dem, cache, factor.scale))


def _write(dem: Layer, factors: Mapping[Path, Around | Draining], read: Reader) -> None:
    def compute(rows: slice) -> Values:
        return np.where(np.isnan(dem.read(rows))[None], np.float32(np.nan), read(rows))

    facts = {path: {"unit": factor.unit} for path, factor in factors.items()}
    write_together(dem.grid, facts, compute, max(STRIP_CELLS, 2 * HALO * dem.grid.width))
