"""A scenario's area as cells and as an outline, and choosing its units on a map."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import shapely
from cachetools import LRUCache, cached
from rasterio.features import shapes

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.rasterize import rasterize_shapes
from slopewise.geodata.read.vectors import rasterize_area
from slopewise.mapping.what_if import CellMask
from slopewise.study.folder import Study
from slopewise.study.scenarios import Point, ScenarioArea
from slopewise.units.scale import at_threshold
from slopewise.units.slope_units import cut_slope_units
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.maps.shown_units import slope_unit_dem
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared

_KEPT_CELLS = 100_000_000


def area_cells(study: Study, zones: ZonedMap, prepared: Prepared, area: ScenarioArea) -> CellMask:
    """Return the cells whose centres lie in an area, or refuse an area that holds no cell of the map.

    Equal areas give the same object, as long as it is remembered.
    """
    if area.file:
        cells = _layer_cells(rasterize_area(study.source(area.file), zones.grid, study.cache))
    elif area.units_at:
        cells = _unit_cells(_units_to_pick(study, zones, prepared).labels, area.units_at)
    else:
        cells = _polygon_cells(area.polygon, zones.grid)
    ground = prepared.layers.land_mask if prepared.layers else None
    ground = zones.unit_map.labels if zones.unit_map else ground
    if cells.is_empty or (ground and np.isnan(ground.read(cells.rows)[cells.inside]).all()):
        raise InputError("The area holds no cell of the map. Draw it larger, or move it onto the map.")
    return cells


def area_outline(study: Study, zones: ZonedMap, prepared: Prepared, area: ScenarioArea) -> shapely.Geometry:
    """Return an area as polygons in the grid's CRS, or refuse one that holds no cell of the map."""
    cells = area_cells(study, zones, prepared, area)
    return _valid_polygon(area.polygon) if area.polygon else trace_outline(cells, zones.grid)


@cached(LRUCache(8), lock=Lock())
def trace_outline(cells: CellMask, grid: Grid) -> shapely.Geometry:
    """Return the polygons that cover some cells."""
    inside = cells.inside.view(np.uint8)
    traced = shapes(inside, inside, transform=grid.subgrid(cells.rows).transform)
    return shapely.MultiPolygon([shapely.geometry.shape(outline) for outline, _ in traced])


def units_within(unit_map: UnitMap, polygon: shapely.Geometry) -> tuple[Point, ...]:
    """Return a point in each unit whose centre lies in a polygon, such as a lasso."""
    inside = shapely.contains_xy(shapely.make_valid(polygon, method="structure"), *unit_map.centres.T)
    inside[unit_map.without_cells - 1] = False
    return tuple((x, y) for x, y in unit_map.centres[inside].round(2).tolist())


def one_point_per_unit(unit_map: UnitMap, points: Sequence[Point]) -> tuple[Point, ...]:
    """Keep the first of the points in each unit, and drop those that lie in none."""
    numbers = np.fmax(unit_map.labels.at(unit_map.labels.grid.cells_at(np.reshape(points, (-1, 2)))), 0)
    first = np.sort(np.unique(numbers, return_index=True)[1])
    return tuple(points[index] for index in first if numbers[index])


def toggle_unit(unit_map: UnitMap, points: Sequence[Point], point: Point) -> tuple[Point, ...]:
    """Add a point to those that select units or, if its unit is selected already, take that unit out.

    A point that lies in no unit changes nothing.
    """
    *selected, number = unit_map.labels.at(unit_map.labels.grid.cells_at([*points, point])).tolist()
    if number in selected and number > 0:
        return tuple(one for one, other in zip(points, selected, strict=True) if other != number)
    return (*points, (round(point[0], 2), round(point[1], 2))) if number > 0 else tuple(points)


def _units_to_pick(study: Study, zones: ZonedMap, prepared: Prepared) -> UnitMap:
    """Return the units that are shown or, on a map of cells, those that the study has or would show."""
    if unit_map := zones.unit_map or prepared.study_units.unit_map:
        return unit_map
    if dem := slope_unit_dem(prepared):
        cutting = study.settings.units.slope_unit_settings()
        if threshold_m2 := study.settings.zones.unit_threshold_m2:
            cutting = at_threshold(cutting, threshold_m2, dem)
        return cut_slope_units(dem, cutting, study.cache)
    raise InputError(
        "The scenario's area was chosen as a set of units, but the study now maps cells. Draw the area instead."
    )


_remember = cached(
    LRUCache(_KEPT_CELLS, lambda cells: cells.inside.size + 1), key=lambda *key: key, lock=Lock()
)


@_remember
def _layer_cells(layer: Layer) -> CellMask:
    return CellMask.trimmed(np.vstack([np.isfinite(values) for _, values in layer.strips()]))


@_remember
def _unit_cells(labels: Layer, points: tuple[Point, ...]) -> CellMask:
    numbers = labels.at(labels.grid.cells_at(points))
    return CellMask.trimmed(np.vstack([np.isin(strip, numbers[numbers > 0]) for _, strip in labels.strips()]))


@_remember
def _polygon_cells(corners: tuple[Point, ...], grid: Grid) -> CellMask:
    northings = np.array(corners)[:, 1]
    top, bottom = (grid.north - np.array([northings.max(), northings.min()])) / grid.cell_m
    rows = slice(int(np.clip(top, 0, grid.height - 1)), int(np.clip(bottom + 1, 1, grid.height)))
    strips = rasterize_shapes(np.array([_valid_polygon(corners)]), 1, grid.subgrid(rows))
    return CellMask.trimmed(np.vstack([np.isfinite(strip) for _, strip in strips]), rows.start)


def _valid_polygon(corners: Sequence[Point]) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(corners), method="structure", keep_collapsed=False)
