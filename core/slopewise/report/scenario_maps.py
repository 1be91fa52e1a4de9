"""The report's maps of a scenario, which zoom to the ground that it is about and keep its outline drawn."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from rasterio.features import shapes
from rasterio.windows import Window

from slopewise.display import symbology
from slopewise.geodata.grid import Grid
from slopewise.geodata.rasterize import explode_shapes
from slopewise.mapping.what_if import NO_ANSWER, OUT_OF_RANGE, Bounds
from slopewise.report.drawing import MUTED
from slopewise.report.maps import Lines, MapRenderer, RenderFunction, Shape
from slopewise.workflow.scenarios.result import ScenarioResult

OUTLINE_COLOUR = "#0b57d0"
DIFFERENCE_RAMP = symbology.difference_ramp(
    0.2
)  # the same for every scenario, so that their maps can be compared
STATE_HATCHINGS = {OUT_OF_RANGE: symbology.OUT_OF_RANGE_HATCHING, NO_ANSWER: symbology.NO_ANSWER_HATCHING}

_MARGIN = 0.25  # of the ground's longer side, which is shown around it
_MIN_SIDE_CELLS = 40
_MAX_OUTLINED_UNITS = 400  # the boundaries of more would hide their colours


def draw_scenario_maps(
    renderer: MapRenderer, result: ScenarioResult, width_mm: float, height_mm: float
) -> tuple[Figure, Figure, Figure]:
    """Draw the zones before and after a scenario, and its change of score, all of the same ground."""
    zoomed = replace(renderer, window=zoom_window(result.before.grid, result.bounds))
    units, outline = _unit_boundaries(zoomed, result), _lines(result.outline)

    def figure(render: RenderFunction, states: Path | None) -> Figure:
        def hatchings(shape: Shape) -> list[tuple[symbology.Hatching, np.ndarray]]:
            codes = zoomed.read(states, shape) if states else np.zeros(shape)
            return [(hatching, codes == state) for state, hatching in STATE_HATCHINGS.items()]

        drawn = zoomed.figure(render, (), width_mm, height_mm, hatchings)
        axes, halo = drawn.axes[0], [withStroke(linewidth=2.4, foreground="white")]
        axes.add_collection(LineCollection(units, color=MUTED, linewidth=0.25), autolim=False)
        axes.add_collection(
            LineCollection(outline, color=OUTLINE_COLOUR, linewidth=1.2, path_effects=halo), autolim=False
        )
        return drawn

    return (
        figure(zoomed.render_zones, None),
        figure(partial(zoomed.render_zones, path=result.zones_path), result.states_path),
        figure(partial(zoomed.render_continuous, result.difference_path, DIFFERENCE_RAMP, shaded=True), None),
    )


def zoom_window(grid: Grid, bounds: Bounds) -> Window:
    """Return a window of the grid that holds the bounds with a margin, and is square as far as the grid allows.

    >>> zoom_window(Grid(None, 0, 3000, 10, 300, 300), (0, 1000, 400, 2000))
    Window(col_off=0, row_off=75, width=150, height=150)
    """
    west, south, east, north = bounds
    side = max(round((1 + 2 * _MARGIN) * max(east - west, north - south) / grid.cell_m), _MIN_SIDE_CELLS)
    width, height = min(side, grid.width), min(side, grid.height)
    column, row = (
        ((west + east) / 2 - grid.west) / grid.cell_m,
        (grid.north - (south + north) / 2) / grid.cell_m,
    )
    left = min(max(round(column - width / 2), 0), grid.width - width)
    return Window(left, min(max(round(row - height / 2), 0), grid.height - height), width, height)


def _unit_boundaries(zoomed: MapRenderer, result: ScenarioResult) -> Lines:
    """Trace the units in view, if they are few enough to be told apart."""
    numbers = result.outcome.today.numbers
    if numbers is None or zoomed.window is None:
        return []
    shown = np.ascontiguousarray(numbers[zoomed.window.toslices()])
    if np.count_nonzero(np.bincount(shown.ravel())) > _MAX_OUTLINED_UNITS:
        return []
    traced = shapes(shown, shown > 0, transform=zoomed.grid.transform)
    return [np.array(ring) for polygon, _ in traced for ring in polygon["coordinates"]]


def _lines(outline: shapely.Geometry | None) -> Lines:
    """Return the rings and lines of an outline. A point is drawn as a small ring."""
    parts, _ = explode_shapes(np.array([outline] if outline else [], object))
    parts = np.where(shapely.get_dimensions(parts) == 0, shapely.buffer(parts, 10), parts)
    is_line = shapely.get_dimensions(parts) == 1
    return [shapely.get_coordinates(one) for one in (*parts[is_line], *shapely.get_rings(parts[~is_line]))]
