"""Context factors: the ground around and above each cell, for models that can make use of it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from slopewise.geodata.cache import Cache, replacing
from slopewise.geodata.grid import STRIP_CELLS
from slopewise.geodata.layer import Layer, layer_writer
from slopewise.terrain.coarsening import coarsen, refine
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.formulas import Values
from slopewise.terrain.surroundings import ADJACENT, HALO, MIDDLE, NEAR, WIDE, Surroundings, blurred
from slopewise.terrain.threads import map_strips

# Finer DEMs are averaged to about this first. On them, a few cells around are the inside of one old scar.
FINEST_CELL_M = 10.0

Reader = Callable[[slice], Values]


@dataclass(frozen=True)
class ContextFactor:
    """`family` is a factor of `TERRAIN`. A factor measures the `around` of a cell or else needs its `flow`."""

    title: str
    family: str
    unit: str
    around: Callable[[Surroundings], Values] | None = None
    flow: Callable[[Layer, Cache], Reader] | None = None


def _upslope_slope(dem: Layer, cache: Cache, fading: float) -> Reader:
    from slopewise.terrain.flow import flow_of  # loads numba, which cached layers need not wait for
    from slopewise.terrain.upslope import upslope_mean

    slope = derive_terrain(dem, ["slope"], cache)["slope"]
    return upslope_mean(flow_of(dem, cache), slope.read(), fading).__getitem__


def _catchment_around(dem: Layer, cache: Cache, level: int) -> Reader:
    from slopewise.terrain.flow import flow_of

    cells, reach = flow_of(dem, cache).upstream_cells.reshape(dem.grid.shape), 2 ** (level + 1) - 2

    def read(rows: slice) -> Values:
        top, bottom = max(rows.start - reach, 0), min(rows.stop + reach, len(cells))
        beyond = (reach - rows.start + top, reach + rows.stop - bottom), (reach, reach)
        padded = np.pad(cells[top:bottom].astype(np.float32), beyond)
        known = blurred(np.sign(padded), level)
        mean = blurred(np.log(np.maximum(padded, 1)), level) / np.where(known > 0, known, np.nan)
        return mean + np.float32(2 * np.log(dem.grid.cell_m))

    return read


CONTEXT: dict[str, ContextFactor] = {
    "slope_nearby": ContextFactor("Slope nearby", "slope", "°", lambda s: s.mean_slope(NEAR)),
    "slope_variation": ContextFactor("Variation of slope", "slope", "°", lambda s: s.slope_deviation(NEAR)),
    "near_horizon": ContextFactor("Near horizon", "slope", "°", lambda s: s.horizon_deg(3)),
    "far_horizon": ContextFactor("Far horizon", "slope", "°", lambda s: s.horizon_deg(8)),
    "slope_above": ContextFactor("Slope above", "slope", "°", flow=partial(_upslope_slope, fading=0.7)),
    "catchment_slope": ContextFactor("Catchment slope", "slope", "°", flow=partial(_upslope_slope, fading=1.0)),
    "profile_nearby": ContextFactor("Profile curvature nearby", "profile_curvature", "per 100 m", lambda s: s.profile_curvature(NEAR)),
    "hillside_profile": ContextFactor("Profile of the hillside", "profile_curvature", "per 100 m", lambda s: s.profile_curvature(WIDE)),
    "rough1": ContextFactor("Roughness", "tpi", "ln m", lambda s: np.log(s.roughness(ADJACENT) + 0.01)),
    "roughness_around": ContextFactor("Roughness around", "tpi", "ln m", lambda s: np.log(s.roughness(MIDDLE) + 0.01)),
    "above_near_low": ContextFactor("Height above the near low", "relief", "m", lambda s: s.above_lowest(3)),
    "above_far_low": ContextFactor("Height above the far low", "relief", "m", lambda s: s.above_lowest(11)),
    "below_far_high": ContextFactor("Depth below the far high", "relief", "m", lambda s: s.below_highest(11)),
    "catchment_nearby": ContextFactor("Catchment nearby", "twi", "ln m²", flow=partial(_catchment_around, level=ADJACENT)),
    "catchment_around": ContextFactor("Catchment around", "twi", "ln m²", flow=partial(_catchment_around, level=MIDDLE)),
}  # fmt: skip


def derive_context(dem: Layer, names: Sequence[str], cache: Cache) -> dict[str, Layer]:
    """The named factors of `CONTEXT`, each with a value exactly where the DEM has one."""
    paths = {name: cache.path("context", name, dem.path.name) for name in names}
    missing = {name: path for name, path in paths.items() if not path.exists()}
    times = round(FINEST_CELL_M / dem.grid.cell_m)
    if missing and times > 1:
        coarse = Layer.open(cache.file("coarse", dem.path.name, times, make=partial(coarsen, dem, times)))
        for name, layer in derive_context(coarse, list(missing), cache).items():
            cache.file("context", name, dem.path.name, make=partial(refine, layer, dem))
    elif missing:
        _measure(dem, {path: CONTEXT[name] for name, path in missing.items()}, cache)
    return {name: Layer.open(path) for name, path in paths.items()}


def _measure(dem: Layer, factors: dict[Path, ContextFactor], cache: Cache) -> None:
    """One pass for all that look around, and one for each of the others, which may hold a whole grid."""
    around = {path: factor for path, factor in factors.items() if factor.around}

    def look_around(rows: slice) -> list[Values]:
        surroundings = Surroundings(dem.read(rows, HALO), dem.grid.cell_m)
        return [factor.around(surroundings) for factor in factors.values() if factor.around]

    if around:
        _write(dem, around, look_around)
    for path, factor in factors.items():
        if factor.flow:
            read = factor.flow(dem, cache)
            _write(dem, {path: factor}, lambda rows, read=read: [read(rows)])


def _write(dem: Layer, factors: dict[Path, ContextFactor], compute: Callable[[slice], list[Values]]) -> None:
    grid = dem.grid
    with ExitStack() as stack:
        writers = [
            stack.enter_context(layer_writer(stack.enter_context(replacing(path)), grid, unit=factor.unit))
            for path, factor in factors.items()
        ]
        for rows, strips in map_strips(compute, grid.strips(max(STRIP_CELLS, 2 * HALO * grid.width))):
            voids = np.isnan(dem.read(rows))
            for writer, values in zip(writers, strips, strict=True):
                writer.write(rows, np.where(voids, np.float32(np.nan), values))
