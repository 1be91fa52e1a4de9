"""Leaving plains and water out of a study's scores."""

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

PLAINS_TITLE = "Plains and water"

_NEGLIGIBLE_SHARE = 0.02  # of the searched ground; so little lifts an AUC by under 0.01
_LEVEL_SHARE_OF_UNIT = 0.75
_MOST_LANDSLIDE_SHARE = 0.25


@dataclass(frozen=True)
class Plains:
    """`layer` is 1 on plains and water, which are `share` of the searched ground.

    `level_units` says which slope units or polygons lie on them. It is None on cells.
    """

    layer: Layer
    share: float
    flat_units: NDArray[np.bool_] | None

    def contains(self, ids: Ids) -> NDArray[np.bool_]:
        """Whether each of these units is on a plain."""
        return np.isfinite(self.layer.at(ids)) if self.flat_units is None else self.flat_units[ids]


def find_plains(
    study: Study, dem: Layer | None, area: Layer | None, unit_map: UnitMap | None, sites: LandslideSites
) -> tuple[Plains | None, list[InputLogEntry]]:
    """Return the plains to leave out of a survey's scores, if any, and the account of them.

    Their outline comes from the DEM alone. The survey's landslides, `sites`, can only call the correction off: level
    ground that holds many of them is not easy ground.
    """
    if not (dem and study.settings.corrections.exclude_plains):
        return None, []
    layer = plains_mask(dem, study.cache)
    level, land = (measure_coverage(one, area or dem, study.cache) for one in (layer, dem))
    share = level / land if level else 0.0
    if share < _NEGLIGIBLE_SHARE:
        return None, []
    plains = Plains(layer, share, _level_units(unit_map, layer, study) if unit_map else None)
    if plains.flat_units is not None and not plains.flat_units.any():
        return None, []

    # Reports that are piled on one place say no more about the plains than one does.
    first = np.unique(sites.landslide, return_index=True)[1]
    assert sites.xy is not None
    places = first[np.unique(sites.xy[first], axis=0, return_index=True)[1]]
    is_level = plains.contains(sites.unit[places])
    if is_level.mean() > _MOST_LANDSLIDE_SHARE or (is_level.any() and (~is_level).sum() < MIN_LANDSLIDES):
        notes = [
            f"They hold {is_level.mean():.0%} of the landslides, so they are scored like any other ground."
        ]
        return None, [InputLogEntry(PLAINS_TITLE, "", (*layer.notes, *notes), layer)]
    notes = [
        f"They are {share:.0%} of the searched ground. They are mapped, but left out of the scores and of the "
        "zones' shares of the ground.",
        *count_notes(
            (is_level.sum(), "landslide", "The zones' shares of the landslides still count the {} on them.")
        ),
    ]
    return plains, [InputLogEntry(PLAINS_TITLE, "", (*layer.notes, *notes), layer)]


def _level_units(unit_map: UnitMap, plains: Layer, study: Study) -> NDArray[np.bool_]:
    strips: Strips = ((rows, np.isfinite(values)) for rows, values in plains.strips())
    is_plain = cached_layer("is plain", plains.path.name, grid=plains.grid, cache=study.cache, strips=strips)
    return zonal_statistics(unit_map, {"plain": is_plain}, study.cache)[1][:, 0] >= _LEVEL_SHARE_OF_UNIT
