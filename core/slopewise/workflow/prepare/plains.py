"""Leaving plains and water out of a study's scores, since any model can tell them from hillsides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopewise.arrays import Ids
from slopewise.geodata.gap_filling import measure_coverage
from slopewise.geodata.layer import Layer, Strips, cached_layer
from slopewise.sampling.folds import MIN_LANDSLIDES
from slopewise.sampling.samples import LandslideSites
from slopewise.study.folder import Study
from slopewise.text import count_notes
from slopewise.units.plains import plains_mask
from slopewise.units.unit_map import UnitMap
from slopewise.units.zonal import zonal_statistics
from slopewise.workflow.prepare.input_log import InputLogEntry

_LOG_TITLE = "Plains and water"

_NEGLIGIBLE_SHARE = 0.02  # of the searched area; so little raises an AUC by under 0.01
_MIN_FLAT_SHARE_OF_UNIT = 0.75
_MAX_LANDSLIDE_SHARE = 0.25


@dataclass(frozen=True)
class Plains:
    """Plains and water. `layer` is 1 on them, and they are `share` of the searched area.

    `flat_units` says which slope units or polygons lie on them. It is None if the units are cells.
    """

    layer: Layer
    share: float
    flat_units: NDArray[np.bool_] | None

    def contains(self, ids: Ids) -> NDArray[np.bool_]:
        """Tell whether each of these units is on a plain."""
        return np.isfinite(self.layer.at(ids)) if self.flat_units is None else self.flat_units[ids]


def find_plains(
    study: Study, dem: Layer | None, area: Layer | None, unit_map: UnitMap | None, sites: LandslideSites
) -> tuple[Plains | None, list[InputLogEntry]]:
    """Return the plains to leave out of the scores in `area`, if any, and the input log's entry on them.

    Their outline comes from the DEM alone. The landslides, `sites`, can only cancel the correction: level ground
    that holds many of them is not easy to score.
    """
    if not (dem and study.settings.corrections.exclude_plains):
        return None, []
    layer = plains_mask(dem, study.cache)
    flat, land = (measure_coverage(one, area or dem, study.cache) for one in (layer, dem))
    share = flat / land if flat else 0.0
    if share < _NEGLIGIBLE_SHARE:
        return None, []
    plains = Plains(layer, share, _flat_units(unit_map, layer, study) if unit_map else None)
    if plains.flat_units is not None and not plains.flat_units.any():
        return None, []

    # Reports that are piled on one place say no more about the plains than one does.
    first = np.unique(sites.landslide, return_index=True)[1]
    assert sites.xy is not None
    places = first[np.unique(sites.xy[first], axis=0, return_index=True)[1]]
    on_plain = plains.contains(sites.unit[places])
    if on_plain.mean() > _MAX_LANDSLIDE_SHARE or (on_plain.any() and (~on_plain).sum() < MIN_LANDSLIDES):
        notes = [
            f"They hold {on_plain.mean():.0%} of the landslides, so they are scored like any other ground."
        ]
        return None, [InputLogEntry(_LOG_TITLE, "", (*layer.notes, *notes), layer)]
    notes = [
        f"They are {share:.0%} of the searched ground. They are mapped, but do not count in the scores or in "
        "each zone's share of the ground.",
        *count_notes(
            (on_plain.sum(), "landslide", "Each zone's share of the landslides still counts the {} on them.")
        ),
    ]
    return plains, [InputLogEntry(_LOG_TITLE, "", (*layer.notes, *notes), layer)]


def _flat_units(unit_map: UnitMap, plains: Layer, study: Study) -> NDArray[np.bool_]:
    """Tell which slope units or polygons lie mostly on the plains."""
    strips: Strips = ((rows, np.isfinite(values)) for rows, values in plains.strips())
    is_plain = cached_layer("is plain", plains.path.name, grid=plains.grid, cache=study.cache, strips=strips)
    return zonal_statistics(unit_map, {"plain": is_plain}, study.cache)[1][:, 0] >= _MIN_FLAT_SHARE_OF_UNIT
