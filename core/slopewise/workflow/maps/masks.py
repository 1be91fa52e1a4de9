"""What a map must show beside its zones, made without predicting: each is a cached layer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.cut_scores import zone_codes
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.zones import ZonedMap, read_held_out_scores
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.searched_ground import infer_searched_area
from slopewise.workflow.runs.earlier_versions import restore_prepared

Masks = Iterable[tuple[slice, NDArray[np.bool_]]]


@dataclass(frozen=True)
class MaskLayer:
    """`layer` is 1 on the marked cells and NaN elsewhere. `name` is for a legend, and `meaning` a sentence."""

    layer: Layer
    name: str
    description: str

    @property
    def area_km2(self) -> float:
        grid = self.layer.grid
        return self.layer.coverage * grid.size * grid.cell_m**2 / 1e6


def runout_mask(study: Study, zoned: ZonedMap, prepared: Prepared) -> MaskLayer | None:
    """Ground outside the high zones that debris from them or from mapped landslides could reach.

    It takes a DEM, and a run that ranks the ground.
    """
    dem, angle = prepared.layers and prepared.layers.dem, study.settings.zones.reach_angle_deg
    if not (dem and zoned.high_zones and dem.grid == zoned.grid):
        return None

    def masks() -> Masks:
        from slopewise.mapping import runout  # these load numba
        from slopewise.terrain.flow import cached_flow

        starts = [zone.code for zone in zoned.exposed_zones]
        sources = np.vstack([np.isin(codes, starts) for _, codes in read_strips(zoned.path, zoned.grid)])
        downstream = cached_flow(dem, study.cache).downstream
        reached = runout.compute_runout(dem.read(), sources, downstream, dem.grid.cell_m, angle)
        return ((rows, reached[rows]) for rows in dem.grid.strips())

    return MaskLayer(
        _mask(study, ("reach", zoned.key, dem.path.name, angle), zoned.grid, masks),
        f"Debris could reach ({angle:g}°)",
        f"Debris from a high zone or a mapped landslide could run here, within a reach angle of {angle:g}°. "
        "Debris flows in channels and very large landslides run further.",
    )


def unsearched_mask(study: Study, prepared: Prepared) -> MaskLayer | None:
    """Mark the ground outside the mapped or the inferred area. It is None if all of it may have been searched."""
    layers = prepared.layers
    if layers is None or (prepared.study.settings.is_all_searched and not layers.searched_area):
        return None
    area, name = layers.searched_area, "Probably not searched"
    if area and layers.training.is_area_inferred:
        meaning = (
            "No landslide is mapped here, though similar ground has many, so probably nobody looked. The score is "
            "carried over from the searched ground."
        )
    elif area:
        name = "Outside the mapped area"
        meaning = "Nobody looked for landslides here: the score is carried over from the mapped area."
    else:  # a run of an earlier version, or one that was told not to infer the area
        area = infer_searched_area(study, layers, layers.training.inventory)
        meaning = (
            "No landslide is mapped here, though similar ground has many. The model took it as searched and stable, so "
            "the map is too low if nobody looked."
        )
    if area is None:
        return None
    inside, land = area, layers.land_mask

    def masks() -> Masks:
        for rows in layers.grid.strips():
            yield rows, np.isnan(inside.read(rows)) & (np.isfinite(land.read(rows)) if land else True)

    key = "unsearched", land and land.path.name, area.path.name
    return MaskLayer(_mask(study, key, layers.grid, masks), name, meaning)


def hit_and_miss_masks(
    study: Study, run: Run, zoned: ZonedMap, prepared: Prepared
) -> tuple[MaskLayer, MaskLayer] | None:
    """The landslide samples that a model which had not seen them scored high, and those that it did not."""
    if not zoned.high_zones or run.changes(study):
        return None
    samples, grid = restore_prepared(study, run, prepared).samples, zoned.grid
    assert samples.sites.xy is not None
    codes = zone_codes(read_held_out_scores(study, run)[samples.site_rows], zoned.breaks)
    cells, is_hit = grid.cells_at(samples.sites.xy), codes >= zoned.high_zones[0].code

    def marked(name: str, chosen: NDArray[np.bool_], where: str) -> MaskLayer:
        def masks() -> Masks:
            for rows in grid.strips():
                mask, here = np.zeros((rows.stop - rows.start, grid.width), bool), cells[chosen]
                here = here - rows.start * grid.width
                mask.flat[here[(here >= 0) & (here < mask.size)]] = True
                yield rows, mask

        meaning = f"A model that had not seen them put {samples.sites.weight[chosen].sum():,.0f} landslides {where}."
        return MaskLayer(_mask(study, (name, zoned.key), grid, masks), name, meaning)

    hits = marked("Hit", is_hit, "in a high zone")
    return hits, marked("Miss", ~is_hit & (codes > 0), "in a lower zone")


def zone_disagreement(study: Study, maps: Sequence[ZonedMap]) -> Layer | None:
    """How many zones lie between the runs' highest and lowest. It takes two runs that rank the ground.

    Zones are compared, since the scores of two models are on different scales.
    """
    ranked = [one for one in maps if one.breaks]
    if len(ranked) < 2:
        return None
    grid = ranked[0].grid

    def write(path: Path) -> None:
        def strips() -> Iterable[tuple[slice, NDArray[np.float32]]]:
            for parts in zip(*(read_strips(one.path, grid) for one in ranked), strict=True):
                codes = np.array([strip for _, strip in parts])
                low, high = codes.min(axis=0), codes.max(axis=0)
                scored = (low > 0) & (high < LANDSLIDE.code)
                yield parts[0][0], np.where(scored, high - low, np.float32(np.nan))

        write_layer(path, grid, strips())

    return Layer.open(study.cache.file("disagreement", sorted(one.key for one in ranked), make=write))


def _mask(study: Study, key: tuple[object, ...], grid: Grid, masks: Callable[[], Masks]) -> Layer:
    def write(path: Path) -> None:
        write_layer(path, grid, ((rows, np.where(mask, np.float32(1), np.nan)) for rows, mask in masks()))

    return Layer.open(study.cache.file(*key, make=write))
