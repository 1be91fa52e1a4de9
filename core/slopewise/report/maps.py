"""Drawing a map on paper: colours over relief, hatched overlays, places, a grid, a scale bar and a north arrow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import StrMethodFormatter
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform
from numpy.typing import NDArray
from PIL import Image
from rasterio.windows import Window
from scipy import ndimage

from slopewise.display import symbology
from slopewise.display.symbology import ColourRamp, Hatching
from slopewise.geodata.grid import Grid
from slopewise.geodata.read.vectors import read_features
from slopewise.mapping.susceptibility import read_float_window
from slopewise.mapping.zones.definitions import LANDSLIDE, ZONE_CODE_COUNT
from slopewise.report.data import ReportData, ReportMapData
from slopewise.report.drawing import INK, MM_PER_INCH, MUTED, PIXELS_PER_MM, new_figure, truncate_text
from slopewise.terrain.derive import hillshade
from slopewise.workflow.maps.exposure import read_assets

Picture = NDArray[np.float32]  # red, green and blue from 0 to 1
Shape = tuple[int, int]
RenderFunction = Callable[[Shape], Picture]
Lines = list[NDArray[np.float64]]
HatchFunction = Callable[[Shape], Sequence[tuple[Hatching, NDArray[np.bool_]]]]

_MAX_DISTRICT_NAMES = 40
_GRID_MM = 55  # between grid lines, at most
_HALO = [withStroke(linewidth=2, foreground="white")]


# By the name of each mask's GIS layer.
HATCHINGS = {
    "debris_reach": symbology.RUNOUT_HATCHING,
    "unsearched_ground": symbology.UNSEARCHED_HATCHING,
    "unfamiliar_ground": symbology.OUTSIDE_APPLICABILITY_HATCHING,
}
LINE_STYLES: dict[str, dict[str, Any]] = {
    "Road": {"color": "#000000", "linewidth": 0.6},
    "District boundary": {"color": "#00695c", "linewidth": 1.0, "linestyle": (0, (5, 1.5, 1, 1.5))},
}


@dataclass(frozen=True)
class MapRenderer:
    """The renderer of one report's maps, which share their relief, roads and districts.

    With a `window`, it draws only that part of the study's grid.
    """

    data: ReportData
    map_data: ReportMapData
    window: Window | None = None

    @property
    def grid(self) -> Grid:
        """The part of the study's grid that is drawn."""
        grid, window = self.map_data.zones.grid, self.window
        if window is None:
            return grid
        west = grid.west + window.col_off * grid.cell_m
        return replace(grid.subgrid(window.toslices()[0]), west=west, width=window.width)

    def read(self, path: Path, shape: Shape) -> NDArray[np.float32]:
        """Read the part of a raster that is drawn, resampled to `shape`."""
        with rasterio.open(path) as dataset:
            return read_float_window(
                dataset, self.window or Window(0, 0, dataset.width, dataset.height), shape
            )

    def render_zones(self, shape: Shape, path: Path | None = None) -> Picture:
        """Colour the run's zones, or those at `path`, over the relief, in a picture of at most the grid's own size."""
        colours = np.ones((ZONE_CODE_COUNT, 3), np.float32)
        for zone in self.map_data.zones.zones:
            colours[zone.code] = to_rgb(zone.colour)
        codes = np.nan_to_num(self.read(path or self.map_data.zones.path, shape)).astype(np.uint8)
        if codes.shape != self.grid.shape and (layers := self.data.prepared.layers):
            # Thinning a large grid must not leave a small landslide in the colour of the ground around it.
            cells = self.grid.cells_at(layers.grid.centres(layers.inventory.cells))
            rows, columns = np.divmod(cells[cells >= 0], self.grid.width)
            codes[rows * len(codes) // self.grid.height, columns * codes.shape[1] // self.grid.width] = (
                LANDSLIDE.code
            )
        return colours[codes] * self._relief(shape)

    def render_continuous(
        self, path: Path, ramp: ColourRamp, shape: Shape, *, shaded: bool = False
    ) -> Picture:
        """Colour a raster by a ramp.

        Relief could be mistaken for values, so it is `shaded` in only where a map is mostly blank.
        """
        picture = (ramp.palette[ramp.palette_indices(self.read(path, shape)), :3] / 255).astype(np.float32)
        return picture * self._relief(shape) if shaded else picture

    def draw(
        self,
        axes: Axes,
        render: RenderFunction,
        overlays: Sequence[str] = (),
        *,
        annotated: bool = True,
        hatch: HatchFunction | None = None,
    ) -> None:
        """Draw a map with its hatched masks into axes that already have the grid's proportions.

        An `annotated` map also has roads, districts, a coordinate grid and a north arrow. `hatch` gives masks other
        than the run's own `overlays`.
        """
        west, south, east, north = self.grid.bounds
        extent, width_mm = (west, east, south, north), axes.bbox.width / axes.figure.dpi * MM_PER_INCH
        shape = _pixels(width_mm, width_mm * self.grid.height / self.grid.width)
        picture = render(self._reduced_shape(max(shape)))
        image = Image.fromarray((picture * 255).clip(0, 255).astype(np.uint8))
        hatched = [
            (HATCHINGS[name], np.isfinite(self.read(self.map_data.overlays[name].layer.path, shape)))
            for name in overlays
            if name in self.map_data.overlays
        ]
        if hatched := [*hatched, *(hatch(shape) if hatch else ())]:
            image = image.resize(shape[::-1], Image.Resampling.NEAREST)
            for hatching, mask in hatched:
                _draw_hatching(image, hatching, mask)
        axes.imshow(image, extent=extent, interpolation="none" if annotated else "auto", aspect="auto")
        axes.spines[:].set(visible=True, color=INK)
        if annotated:
            self._draw_places(axes)
            _draw_grid(axes, self.grid, _round_length(_GRID_MM * (east - west) / width_mm))
            _draw_north_arrow(axes)
        else:
            axes.set(xticks=[], yticks=[])
        axes.set(xlim=(west, east), ylim=(south, north))

    def figure(
        self,
        render: RenderFunction,
        overlays: Sequence[str],
        width_mm: float,
        height_mm: float,
        hatch: HatchFunction | None = None,
    ) -> Figure:
        """Return a map for the report, as large as fits. A narrow one is one of a pair, and is not annotated."""
        annotated = width_mm > 100
        left, bottom = (6, 15) if annotated else (0.5, 10)
        mm_per_cell = min(
            (width_mm - left - 1) / self.grid.width, (height_mm - bottom - 1) / self.grid.height
        )
        across, down = self.grid.width * mm_per_cell, self.grid.height * mm_per_cell
        figure = new_figure(width_mm, down + bottom + 1)
        left = (width_mm + left - 1 - across) / 2
        self.draw(
            add_axes_mm(figure, left, bottom, across, down),
            render,
            overlays,
            annotated=annotated,
            hatch=hatch,
        )
        metres_per_mm = self.grid.cell_m / mm_per_cell
        draw_scale_bar(figure, min(left + 1, width_mm / 3), 5, metres_per_mm, width_mm / 3)
        return figure

    @cached_property
    def reference_lines(self) -> dict[str, Lines]:
        """The study's roads and districts, by which readers find their place."""
        study, exposure, lines = self.data.study, self.data.study.settings.exposure, {}
        for name, file in zip(LINE_STYLES, (exposure.roads, exposure.districts), strict=True):
            if file:
                shapes = read_features(study.source(file), self.grid).frame.geometry.to_numpy()
                outlines = np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
                # Merged, or a boundary that two districts share would be drawn twice and fill its own dashes.
                merged = outlines if name == "Road" else shapely.line_merge(shapely.union_all(outlines))
                lines[name] = [shapely.get_coordinates(part) for part in shapely.get_parts(merged)]
        return lines

    @cached_property
    def _district_labels(self) -> list[tuple[float, float, str]]:
        """Each district's name, at the point deepest inside it."""
        study = self.data.study
        layer = (
            read_assets(study, self.map_data.zones.grid).districts
            if study.settings.exposure.districts
            else None
        )
        if layer is None or len(layer.classes) > _MAX_DISTRICT_NAMES:
            return []
        west, south, east, north = self.grid.bounds
        numbers, names = self.read(layer.path, self._reduced_shape(200)), []
        for number, name in enumerate(layer.classes):
            depth = ndimage.distance_transform_edt(np.pad(numbers == number, 1))[1:-1, 1:-1]
            down, across = (np.array(np.unravel_index(depth.argmax(), depth.shape)) + 0.5) / depth.shape
            if depth.max() > 2:
                names.append((west + across * (east - west), north - down * (north - south), name))
        return names

    def _relief(self, shape: Shape) -> Picture:
        """Return the factor by which hillshade darkens each pixel.

        Level ground keeps the legend's colour, and the shade is light, so that zones can still be told apart.
        """
        layers = self.data.prepared.layers
        if not (layers and layers.dem):
            return np.ones((1, 1, 1), np.float32)
        shade = self.read(hillshade(layers.dem, self.data.study.cache).path, shape)
        return np.nan_to_num(1 + (shade - 180) / 800, nan=1).clip(max=1.02)[..., None]

    def _draw_places(self, axes: Axes) -> None:
        """Draw the roads, the district boundaries and the districts' names."""
        for name, lines in self.reference_lines.items():
            axes.add_collection(LineCollection(lines, rasterized=len(lines) > 5000, **LINE_STYLES[name]))
        for x, y, name in self._district_labels:
            axes.text(
                x, y, truncate_text(name, 24), ha="center", va="center", weight="bold", path_effects=_HALO
            )

    def _reduced_shape(self, max_side: int) -> Shape:
        thinning = max(1, max(self.grid.shape) / max_side)
        return math.ceil(self.grid.height / thinning), math.ceil(self.grid.width / thinning)


def hatching_swatch(hatching: Hatching, width_mm: float, height_mm: float) -> Image.Image:
    """Return a sample of a hatching on white, for a legend."""
    shape = _pixels(width_mm, height_mm)
    image = Image.new("RGB", shape[::-1], "white")
    _draw_hatching(image, hatching, np.ones(shape, bool))
    return image


def _draw_hatching(image: Image.Image, hatching: Hatching, mask: NDArray[np.bool_]) -> None:
    """Hatch a mask into the pixels, since PDF viewers differ on patterns and a traced outline could be huge."""
    alpha = np.where(hatching.inked(mask.shape), np.uint8(hatching.ink_alpha), np.uint8(hatching.fill_alpha))
    image.paste(hatching.colour, mask=Image.fromarray(mask * alpha))


def _pixels(width_mm: float, height_mm: float) -> Shape:
    return math.ceil(height_mm * PIXELS_PER_MM), math.ceil(width_mm * PIXELS_PER_MM)


def add_axes_mm(figure: Figure, left_mm: float, bottom_mm: float, width_mm: float, height_mm: float) -> Axes:
    """Add axes to a figure, placed in millimetres from its lower left corner."""
    page = np.tile(figure.get_size_inches() * MM_PER_INCH, 2)
    return figure.add_axes(tuple(np.array([left_mm, bottom_mm, width_mm, height_mm]) / page))


def paper_transform(figure: Figure) -> Transform:
    """Return the transform from millimetres, measured from a figure's lower left corner."""
    return Affine2D().scale(1 / MM_PER_INCH) + figure.dpi_scale_trans


def draw_scale_bar(
    figure: Figure, left_mm: float, bottom_mm: float, metres_per_mm: float, max_mm: float
) -> None:
    """Draw a scale bar of a round length, no longer than `max_mm`."""
    length_m, paper = _round_length(max_mm * metres_per_mm), paper_transform(figure)
    parts = 4 if f"{length_m:g}".startswith("2") else 5
    part_mm, (per_unit, unit) = (
        length_m / parts / metres_per_mm,
        (1000, "km") if length_m >= 2000 else (1, "m"),
    )
    for part in range(parts):
        style: dict[str, Any] = {
            "facecolor": "white" if part % 2 else INK,
            "edgecolor": INK,
            "linewidth": 0.5,
        }
        figure.add_artist(
            Rectangle((left_mm + part * part_mm, bottom_mm), part_mm, 1.4, transform=paper, **style)
        )
    for part, text in ((0, "0"), (parts, f"{length_m / per_unit:,g} {unit}")):
        figure.text(
            left_mm + part * part_mm, bottom_mm - 0.8, text, ha="center", va="top", size=7, transform=paper
        )


def _round_length(max_m: float) -> float:
    """Round a length down to 1, 2 or 5 times a power of ten.

    >>> _round_length(7300), _round_length(199)
    (5000, 100)
    """
    decade = 10 ** math.floor(math.log10(max_m))
    return next(step * decade for step in (5, 2, 1) if step * decade <= max_m)


def _draw_grid(axes: Axes, grid: Grid, step_m: float) -> None:
    """Draw a coordinate grid, leaving out any line so near the edge that its label would overhang the map."""
    for axis, (low, high) in ((axes.xaxis, grid.bounds[::2]), (axes.yaxis, grid.bounds[1::2])):
        axis.set_ticks(step_m * np.arange(math.ceil(low / step_m + 0.1), high / step_m - 0.1))
        axis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    axes.tick_params(labelsize=6.5, length=2, pad=1.5, top=True, right=True)
    axes.tick_params(axis="y", labelrotation=90)
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")
    axes.grid(color=MUTED, linewidth=0.3, alpha=0.7)


def _draw_north_arrow(axes: Axes) -> None:
    """Draw an arrow to grid north in the upper right corner."""
    corner = paper_transform(axes.figure) + ScaledTranslation(1, 1, axes.transAxes)  # type: ignore[arg-type]
    outline = [(-7, -7), (-4.5, -16), (-7, -14), (-9.5, -16)]
    axes.add_artist(
        Polygon(outline, facecolor=INK, edgecolor="white", transform=corner, zorder=5, clip_on=False)
    )
    axes.text(
        -7, -6.5, "N", ha="center", size=10, weight="bold", transform=corner, path_effects=_HALO, zorder=5
    )
