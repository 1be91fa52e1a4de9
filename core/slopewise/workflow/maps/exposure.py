"""What lies in a run's zones: buildings, roads and people, by zone, by district and by unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from slopewise.errors import InputError
from slopewise.geodata.crs import WGS84, transform_points
from slopewise.geodata.extent import no_overlap_error
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.source import Source
from slopewise.mapping.exposure import counting
from slopewise.mapping.exposure.counting import Asset
from slopewise.mapping.exposure.districts import district_layer, read_districts
from slopewise.mapping.exposure.gridding import (
    GriddedAmounts,
    rasterize_buildings,
    rasterize_roads,
    resample_population,
)
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.study.settings.files import FileSettings
from slopewise.text import format_number, join_names
from slopewise.workflow.maps.masks import runout_mask, unsearched_mask
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import classify_zones, open_mapped_run
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.settings_edits import with_shown_units

# The tables' columns, and how a sentence names each.
ASSET_NOUNS = {"people": "people", "buildings": "buildings", "roads_km": "km of road"}
NOT_MAPPED, OUTSIDE, NO_DISTRICT = "Not mapped", "Outside the map", "In no district"
RANKING_SQUARE_M = 250  # on cells, exposure is ranked by squares of about this size
EXPOSURE_NOTE = (
    "Exposure counts what stands where landslides may start. It is not risk or loss, and what lies in a low "
    "zone below a high one may still be reached by debris."
)


@dataclass(frozen=True)
class Assets:
    """The study's buildings, roads and people on its grid, by the name of their column in the tables."""

    by_name: dict[str, Asset]
    districts: Layer | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Exposure:
    """Tables of the buildings, roads and people in each zone and district.

    Each table has a column for each of `assets`, which adds up to all that its file holds. `by_district` has a row
    for each district and zone that meet, and is empty without districts. `exposed_zones` names the high zones and
    the mapped landslides.
    """

    assets: tuple[str, ...]
    exposed_zones: tuple[str, ...]
    by_zone: pd.DataFrame
    by_district: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def exposed_totals(self) -> pd.Series:
        """Each asset's amount in the high zones and on mapped landslides."""
        return self.by_zone.loc[self.by_zone["zone"].isin(self.exposed_zones), list(self.assets)].sum()

    @property
    def map_totals(self) -> pd.Series:
        """Each asset's amount within the map's extent."""
        return self.by_zone.loc[self.by_zone["zone"] != OUTSIDE, list(self.assets)].sum()

    @property
    def district_totals(self) -> pd.DataFrame:
        """A row for each district, the most exposed first, with its totals and their exposed part, `<asset>_worst`."""
        table, assets = self.by_district, list(self.assets)
        exposed = table[assets].mul(table["zone"].isin(self.exposed_zones), axis=0).add_suffix("_worst")
        totals = table.join(exposed).groupby("district", sort=False).sum(numeric_only=True)
        columns = [name for asset in assets for name in (f"{asset}_worst", asset)]
        return totals[columns].sort_values(columns[0], ascending=False, kind="stable").reset_index()

    @property
    def summary(self) -> tuple[str, ...]:
        """A sentence for each asset on how much of it is exposed."""
        return tuple(
            f"{format_amount(name, exposed)} of {format_amount(name, total)} {ASSET_NOUNS[name]} on the map "
            f"({exposed / total:.0%}) are in a high zone or on a mapped landslide."
            for name, exposed, total in zip(self.assets, self.exposed_totals, self.map_totals, strict=True)
        )


def format_amount(asset: str, amount: float, sign: str = "") -> str:
    """Format an amount of an asset: roads to 0.1 km, and people and buildings as whole numbers.

    >>> format_amount("people", 1234.4), format_amount("roads_km", -0.01, "+")
    ('1,234', '+0.0')
    """
    return format_number(amount, f"{sign}z,.{1 if asset == 'roads_km' else 0}f")


def read_assets(study: Study, grid: Grid, report: Reporter = silent) -> Assets:
    """Put the study's exposure files on the grid, and cache them. This is also how those files are checked."""
    settings = study.settings.exposure
    source = study.source(settings.districts) if settings.districts else None
    layer = district_layer(source, settings.district_name, grid, study.cache) if source else None
    polygons = cache(lambda: read_districts(source, settings.district_name, grid) if source else None)

    def make(file: Source, put_on_grid: Callable[[Source, Grid], GriddedAmounts], folder: Path) -> None:
        gridded = put_on_grid(file, grid)
        if not len(gridded.cells):
            raise no_overlap_error(file.name)
        districts = np.full(len(gridded.cells), -1, np.int32)
        if layer and gridded.xy is None:
            districts[:] = np.fmax(layer.at(gridded.cells), -1)
        elif gridded.xy is not None and (shapes := polygons()):
            districts = shapes.at(gridded.xy)
        counting.save_asset(folder, gridded, districts)

    files: dict[str, tuple[FileSettings | None, Callable[[Source, Grid], GriddedAmounts]]] = {
        "people": (
            settings.population,
            partial(resample_population, per_km2=settings.population_per == "km2"),
        ),
        "buildings": (settings.buildings, rasterize_buildings),
        "roads_km": (settings.roads, rasterize_roads),
    }
    assets, notes = {}, []
    for done, (name, (given, put_on_grid)) in enumerate(files.items()):
        if given:
            file = study.source(given)
            report(ProgressEvent(f"Placing {file.name}", done / len(files)))
            key = (
                name,
                file.key(),
                name == "people" and settings.population_per,
                grid,
                layer and layer.path.name,
            )
            folder = study.cache.file("asset", *key, make=partial(make, file, put_on_grid), suffix="")
            assets[name] = Asset.open(folder)
            notes += [f"{file.name}: {note}" for note in assets[name].notes]
    if source and layer:
        notes += [f"{source.name}: {note}" for note in layer.notes]
    return Assets(assets, layer, tuple(notes))


def assess_exposure(study: Study | Path | str, run: Run | str, *, report: Reporter = silent) -> Exposure:
    """Count the buildings, roads and people in each of a run's zones, and in each district.

    Parameters
    ----------
    study : Study, Path or str
        The study, or its file or folder. Its exposure settings name the files to count.
    run : Run or str
        A run in the study's results folder, or its name.
    report : callable, optional
        Is given each progress event.

    Returns
    -------
    Exposure
        The tables `by_zone`, `by_district` and `district_totals`, and a `summary` in sentences.

    Raises
    ------
    InputError
        If the study has no such run or nothing to count, or the run is stale or has no map.

    Examples
    --------
    >>> import slopewise
    >>> print(slopewise.assess_exposure("valley", "logistic").by_zone)  # doctest: +SKIP
    """
    study, run, prepared = open_mapped_run(study, run, sub_reporter(report, 0, 0.5))
    if exposure := count_exposure(study, classify_zones(study, run, prepared), sub_reporter(report, 0.5, 1)):
        return exposure
    raise InputError(
        "The study has no buildings, roads or people to count. Give a file for `buildings` under [exposure], "
        "`roads` under [exposure] or `population` under [exposure]."
    )


def count_exposure(study: Study, zones: ZonedMap, report: Reporter = silent) -> Exposure | None:
    """Count the assets in each zone and district. Returns None if the study has no buildings, roads or people."""
    if not study.settings.exposure.has_assets:
        return None
    assets, grid = read_assets(study, zones.grid, report), zones.grid
    names = [NO_DISTRICT, *(assets.districts.classes if assets.districts else ())]
    counts = {"area_km2": counting.area_by_zone_km2(zones.path, grid, assets.districts)}
    for name, asset in assets.by_name.items():
        counts[name] = counting.count_by_zone(asset, zones.path, grid, len(names) - 1)

    listed = {zone.code: zone.name for zone in zones.legend_zones} | {0: NOT_MAPPED}
    district, code = (axis.ravel() for axis in np.meshgrid(range(len(names)), list(listed), indexing="ij"))
    table = pd.DataFrame(
        {"district": np.array(names, object)[district], "zone": [listed[one] for one in code]}
    )
    table = table.assign(**{name: count[district, code] for name, count in counts.items()})
    outside = {name: asset.outside for name, asset in assets.by_name.items()}
    table.loc[len(table)] = {"district": OUTSIDE, "zone": OUTSIDE, "area_km2": 0.0, **outside}
    if "buildings" in table:
        table["buildings"] = table["buildings"].astype(np.int64)
    by_zone = table.groupby("zone", sort=False)[list(counts)].sum()
    by_zone = by_zone[by_zone.any(axis=1) | ~by_zone.index.isin([NOT_MAPPED, OUTSIDE])]
    by_district = table[table[list(counts)].any(axis=1) & bool(assets.districts)].reset_index(drop=True)
    exposed = tuple(zone.name for zone in zones.exposed_zones)
    return Exposure(tuple(assets.by_name), exposed, by_zone.reset_index(), by_district, assets.notes)


def compare_cells_and_units(study: Study, run: Run, prepared: Prepared, zones: ZonedMap) -> str:
    """Say what exposure is counted on, and how the count differs between cells and units. No model is loaded.

    Units are set against cells, and cells against the study's own units if it has any.
    """
    counted = f"These counts are on {zones.shown_on}."
    why = "All that stands in a unit takes the unit's zone, on its safer and its worse parts alike."
    if zones.cell_scores_path is None:
        return f"{counted} {why} A map on cells would give other counts."
    if not (zones.unit_map or run.has_unequal_units):
        return f"{counted} A map on slope units would give other counts, since a whole hillside then takes one zone."
    other = classify_zones(
        with_shown_units(study, shown_on="cells" if zones.unit_map else "study_units"), run, prepared
    )
    here, there = count_exposure(study, zones), count_exposure(study, other)
    if not (here and there and other.high_zones):
        return counted
    amounts = [
        f"{format_amount(name, there.exposed_totals[name])} {ASSET_NOUNS[name]} (here "
        f"{format_amount(name, here.exposed_totals[name])})"
        for name in here.assets
    ]
    return f"{counted} On {other.shown_on}, the same run counts as exposed {join_names(amounts)}. {why}"


def count_exposure_in_masks(study: Study, prepared: Prepared, zones: ZonedMap) -> pd.DataFrame:
    """Count the assets that the zones alone would overlook: in the runout, and on unsearched ground."""
    assets, rows = read_assets(study, zones.grid).by_name, []
    for mask in filter(None, (runout_mask(study, zones, prepared), unsearched_mask(study, prepared))):
        amounts = {
            name: asset.amounts[counting.sample_raster_at_asset(asset, mask.layer.path, zones.grid) > 0].sum()
            for name, asset in assets.items()
        }
        rows.append({"ground": mask.name, "area_km2": mask.area_km2, **amounts})
    return pd.DataFrame(rows)


def rank_units_by_exposure(study: Study, zones: ZonedMap, by: str | None = None) -> pd.DataFrame:
    """Rank the units by how much of the asset `by` is exposed in them, and then by their highest score.

    `by` defaults to the study's first asset: people, buildings or roads. A score is not a probability, so it is not
    multiplied in: a town on safe ground would outrank a hamlet on a failing slope. Cells are ranked by squares of
    about `RANKING_SQUARE_M`, whose `unit` is their number, counted row by row.
    """
    grid, unit_map = zones.grid, zones.unit_map
    assets, squares = read_assets(study, grid), counting.aggregation_grid(grid, RANKING_SQUARE_M)
    by = by or next(iter(assets.by_name), "people")
    if by not in assets.by_name:
        raise InputError(f"The study has no {by} to rank by. Add their file to it first.")
    count = (unit_map.count if unit_map else squares.size) + 1
    amounts, highest = {}, np.full(count, np.nan, np.float32)
    for name, asset in assets.by_name.items():
        under = partial(counting.sample_raster_at_asset, asset, grid=grid)
        exposed = np.isin(under(zones.path), [zone.code for zone in zones.exposed_zones])
        if unit_map:
            unit = np.fmax(under(unit_map.labels.path)[exposed], 0).astype(np.int64)
        else:
            unit = squares.cells_at(grid.centres(asset.cells[exposed])) + 1
        amounts[name] = np.bincount(unit, asset.amounts[exposed], count)
        if name == by:
            np.fmax.at(highest, unit, under(zones.scores_path)[exposed])
    numbers = np.flatnonzero(amounts[by][1:]) + 1
    numbers = numbers[np.lexsort((-highest[numbers], -amounts[by][numbers]))]
    xy = unit_map.centres[numbers - 1] if unit_map else squares.centres(numbers - 1)
    xy = xy.clip(np.add(grid.bounds[:2], grid.cell_m / 2), np.subtract(grid.bounds[2:], grid.cell_m / 2))

    table = pd.DataFrame({"rank": np.arange(1, len(numbers) + 1), "unit": numbers})
    if layer := assets.districts:
        district = np.fmax(layer.at(grid.cells_at(xy)), -1).astype(np.intp)
        table["district"] = np.array([*layer.classes, NO_DISTRICT], object)[district]
    for name, amount in amounts.items():
        table[name] = amount[numbers].astype(np.int64 if name == "buildings" else np.float64)
    table = table.assign(highest_score=highest[numbers], x=xy[:, 0], y=xy[:, 1])
    if grid.crs:
        table["latitude"], table["longitude"] = transform_points(xy, grid.crs, WGS84).T[::-1]
    return table


def unit_at(zones: ZonedMap, x: float, y: float) -> int:
    """Return the number that `rank_units_by_exposure` gives the unit or square at a point, or 0 for none."""
    grid, unit_map = zones.grid, zones.unit_map
    if unit_map:
        return int(np.fmax(unit_map.labels.at(grid.cells_at([[x, y]]))[0], 0))
    return int(counting.aggregation_grid(grid, RANKING_SQUARE_M).cells_at([[x, y]])[0]) + 1
