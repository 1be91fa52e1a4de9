"""Keeping the ground, and the landslides on it, where a factor has no value."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from slopewise.geodata.factor import find_slope
from slopewise.geodata.gap_filling import fill_narrow_gaps
from slopewise.geodata.inventory.landslides import Inventory
from slopewise.geodata.layer import Layer, Strips, cached_layer
from slopewise.study.folder import Study
from slopewise.text import count_notes
from slopewise.workflow.prepare.layers import AlignedLayers


def fill_factor_gaps(study: Study, layers: AlignedLayers) -> AlignedLayers:
    """Return the layers with their `ground` set, and with the narrow gaps of the user's own factors filled.

    Wide gaps stay missing, since a guess there would draw patterns that are not on the ground. A bearing is never
    filled, since flat ground has none.
    """
    settings = study.settings
    if not (settings.corrections.fill_gaps and layers.factors):
        return layers
    own = {
        factor.name: layers.factors[factor.name]
        for factor in settings.factors
        if factor.path and layers.factors[factor.name].scale != "circular"
    }
    ground = layers.dem or _ground_without_dem(study, own)
    if ground is None:
        return layers
    filled = {
        name: _filled(study, layer, ground, layers.inventory)
        for name, layer in own.items()
        if layer.coverage < 1
    }
    return replace(layers, factors=layers.factors | filled, valid_mask=ground)


def _filled(study: Study, layer: Layer, ground: Layer, inventory: Inventory) -> Layer:
    filled, cells = fill_narrow_gaps(layer, ground, study.cache), inventory.cells
    in_gaps = inventory.weight[np.isnan(layer.at(cells)) & np.isfinite(ground.at(cells))].sum()
    notes = count_notes((round(in_gaps), "landslide", "Kept {} where it has no value."))
    return replace(filled, notes=(*filled.notes, *notes))


def _ground_without_dem(study: Study, layers: Mapping[str, Layer]) -> Layer | None:
    """Mark the cells that half or more of the maps in use cover, less any wide gap in a layer of slope.

    Distances and interpolated surfaces have no say, since they cover the whole grid.
    """
    settings = study.settings
    maps = {
        factor.name: layers[factor.name]
        for factor in settings.factors
        if factor.name in layers
        and factor.kind not in ("distance", "interpolated")
        and settings.screening_of(factor.name).use
    }
    if not maps:
        return None
    ground = _covered(study, list(maps.values()), len(maps) / 2)
    slope = find_slope([layer.as_factor(name) for name, layer in maps.items()])
    if slope is None:
        return ground
    return _covered(study, [ground, fill_narrow_gaps(list(maps.values())[slope], ground, study.cache)], 2)


def _covered(study: Study, layers: list[Layer], fewest: float) -> Layer:
    """Mark the cells on which at least `fewest` of the layers have a value."""
    grid = layers[0].grid

    def strips() -> Strips:
        for rows in grid.strips():
            known = sum(np.isfinite(layer.read(rows)) for layer in layers)
            yield rows, np.where(known >= fewest, np.float32(1), np.nan)

    names = sorted(layer.path.name for layer in layers)
    return cached_layer("covered", names, fewest, grid=grid, cache=study.cache, strips=strips())
