"""The masks that are drawn over a run's zones. Each is a cached layer, and none needs the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.cut_scores import zone_codes
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.progress import Reporter, silent
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.held_out_samples import held_out_samples
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import classify_zones, open_mapped_run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.searched_ground import infer_searched_area

BoolStrips = Iterable[tuple[slice, NDArray[np.bool_]]]


@dataclass(frozen=True)
class MaskLayer:
    """A mask: `layer` is 1 on its cells and NaN elsewhere. `name` is for a legend, and `description` explains it."""

    layer: Layer
    name: str
    description: str

    @property
    def area_km2(self) -> float:
        grid = self.layer.grid
        return self.layer.coverage * grid.size * grid.cell_m**2 / 1e6


def map_runout(study: Study | Path | str, run: Run | str, *, report: Reporter = silent) -> MaskLayer:
    """Map the ground that debris from a run's high zones or from mapped landslides could reach.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder. Its zone settings give the zones and the reach angle.
    run : Run or str
        A run in the study's results folder, or its name.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    MaskLayer
        Its `layer` is 1 where debris could reach and NaN elsewhere, and `area_km2` is that area. The high
        zones and the landslides themselves are not part of it.

    Raises
    ------
    InputError
        If the study has no such run or no DEM, or the run is stale or has no zones.

    Examples
    --------
    >>> import slopewise
    >>> runout = slopewise.map_runout("valley", "logistic")  # doctest: +SKIP
    >>> print(runout.area_km2, runout.layer.path)  # doctest: +SKIP
    """
    study, run, prepared = open_mapped_run(study, run, report)
    zones = classify_zones(study, run, prepared)
    if mask := runout_mask(study, zones, prepared):
        return mask
    why = ["The study has no DEM. Add one."] if zones.high_zones else zones.zoning.warnings
    raise InputError(" ".join(["The reach of debris cannot be mapped.", *why]))


def runout_mask(study: Study, zoned: ZonedMap, prepared: Prepared) -> MaskLayer | None:
    """Return the ground outside the high zones that debris from them or from mapped landslides could reach.

    Returns None if the study has no DEM on the run's grid, or the run has no high zones.
    """
    dem, angle = prepared.layers and prepared.layers.dem, study.settings.zones.reach_angle_deg
    if not (dem and zoned.high_zones and dem.grid == zoned.grid):
        return None

    def masks() -> BoolStrips:
        from slopewise.mapping import runout  # these load numba
        from slopewise.terrain.flow import cached_flow

        starts = [zone.code for zone in zoned.exposed_zones]
        sources = np.vstack([np.isin(codes, starts) for _, codes in read_strips(zoned.path, zoned.grid)])
        downstream = cached_flow(dem, study.cache).downstream
        reached = runout.compute_runout(dem.read(), sources, downstream, dem.grid.cell_m, angle)
        return ((rows, reached[rows]) for rows in dem.grid.strips())

    return MaskLayer(
        _cached_mask(study, ("reach", zoned.key, dem.path.name, angle), zoned.grid, masks),
        f"Debris could reach ({angle:g}°)",
        f"Debris from a high zone or a mapped landslide could run here, within a reach angle of {angle:g}°. "
        "Debris flows in channels and very large landslides run further.",
    )


def unsearched_mask(study: Study, prepared: Prepared) -> MaskLayer | None:
    """Return the ground outside the mapped or the inferred area, or None if all of it may have been searched."""
    layers = prepared.layers
    if layers is None or (prepared.study.settings.is_all_searched and not layers.searched_area):
        return None
    area, name = layers.searched_area, "Probably not searched"
    if area and layers.training.is_area_inferred:
        description = (
            "No landslide is mapped here, though similar ground has many, so probably nobody looked. The "
            "scores here rest on what the model learnt from the searched ground."
        )
    elif area:
        name = "Outside the mapped area"
        description = (
            "Nobody looked for landslides here. The scores rest on what was learnt from the mapped area."
        )
    else:  # a run of an earlier version, or one that was told not to infer the area
        area = infer_searched_area(study, layers, layers.training)
        description = (
            "No landslide is mapped here, though similar ground has many. The model took it as searched and stable, "
            "so if nobody looked here, the map understates the susceptibility."
        )
    if area is None:
        return None
    inside, land = area, layers.land_mask

    def masks() -> BoolStrips:
        for rows in layers.grid.strips():
            yield rows, np.isnan(inside.read(rows)) & (np.isfinite(land.read(rows)) if land else True)

    key = "unsearched", land and land.path.name, area.path.name
    return MaskLayer(_cached_mask(study, key, layers.grid, masks), name, description)


def hit_and_miss_masks(
    study: Study, run: Run, zoned: ZonedMap, prepared: Prepared
) -> tuple[MaskLayer, MaskLayer] | None:
    """Return the landslide samples whose held-out score is in a high zone, and those whose score is lower.

    The score is that of the cell or unit that is shown. Returns None for a run that is stale or has no high zones.
    """
    if not zoned.high_zones or run.changes(study):
        return None
    held_out = held_out_samples(study, run, prepared)
    samples, grid = held_out.prepared.samples, zoned.grid
    assert samples.sites.xy is not None
    codes = zone_codes(held_out.scores[samples.site_rows], zoned.breaks)
    cells, is_hit = grid.cells_at(samples.sites.xy), codes >= zoned.high_zones[0].code

    def landslide_mask(name: str, chosen: NDArray[np.bool_], where: str) -> MaskLayer:
        def masks() -> BoolStrips:
            for rows in grid.strips():
                mask, here = np.zeros((rows.stop - rows.start, grid.width), bool), cells[chosen]
                here = here - rows.start * grid.width
                mask.flat[here[(here >= 0) & (here < mask.size)]] = True
                yield rows, mask

        count = samples.sites.weight[chosen].sum()
        description = f"{count:,.0f} landslides were placed {where} by a model that had not seen them."
        return MaskLayer(_cached_mask(study, (name, zoned.key), grid, masks), name, description)

    hits = landslide_mask("Hit", is_hit, "in a high zone")
    return hits, landslide_mask("Miss", ~is_hit & (codes > 0), "in a lower zone")


def zone_disagreement(study: Study, maps: Sequence[ZonedMap]) -> Layer | None:
    """Return, for each cell, how many zones lie between the highest and the lowest that the maps give it.

    Returns None unless two of the maps have zones. Zones are compared because two models' scores are on different
    scales.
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


def _cached_mask(study: Study, key: tuple[object, ...], grid: Grid, masks: Callable[[], BoolStrips]) -> Layer:
    """Open the mask that is cached under `key`, writing it from its strips first if need be."""

    def write(path: Path) -> None:
        write_layer(path, grid, ((rows, np.where(mask, np.float32(1), np.nan)) for rows, mask in masks()))

    return Layer.open(study.cache.file(*key, make=write))
