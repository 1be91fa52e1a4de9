"""Keeping the cells on which a factor has no value, and the landslides on them."""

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
    """Return the layers with their `valid_mask` set, and with the narrow gaps of the user's own factors filled.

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
    valid_mask = layers.dem or _valid_mask_without_dem(study, own)
    if valid_mask is None:
        return layers
    filled = {
        name: _fill_layer(study, layer, valid_mask, layers.inventory)
        for name, layer in own.items()
        if layer.coverage < 1
    }
    return replace(layers, factors=layers.factors | filled, valid_mask=valid_mask)


def _fill_layer(study: Study, layer: Layer, valid_mask: Layer, inventory: Inventory) -> Layer:
    """Fill a layer's narrow gaps, and note how many landslides lie in its gaps of any width."""
    filled, cells = fill_narrow_gaps(layer, valid_mask, study.cache), inventory.cells
    in_gaps = inventory.weight[np.isnan(layer.at(cells)) & np.isfinite(valid_mask.at(cells))].sum()
    notes = count_notes((round(in_gaps), "landslide", "Kept {} where it has no value."))
    return replace(filled, notes=(*filled.notes, *notes))


def _valid_mask_without_dem(study: Study, layers: Mapping[str, Layer]) -> Layer | None:
    """Return a mask of the cells that half or more of the factors in use cover, less wide gaps in a slope layer.

    Distances and interpolated surfaces do not count, since they cover the whole grid.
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
    valid_mask = _covered_mask(study, list(maps.values()), len(maps) / 2)
    slope = find_slope([layer.as_factor(name) for name, layer in maps.items()])
    if slope is None:
        return valid_mask
    return _covered_mask(
        study, [valid_mask, fill_narrow_gaps(list(maps.values())[slope], valid_mask, study.cache)], 2
    )


def _covered_mask(study: Study, layers: list[Layer], min_layers: float) -> Layer:
    """Return a mask of the cells on which at least `min_layers` of the layers have a value."""
    grid = layers[0].grid

    def strips() -> Strips:
        for rows in grid.strips():
            known = sum(np.isfinite(layer.read(rows)) for layer in layers)
            yield rows, np.where(known >= min_layers, np.float32(1), np.nan)

    names = sorted(layer.path.name for layer in layers)
    return cached_layer("covered", names, min_layers, grid=grid, cache=study.cache, strips=strips())
