"""The print map: one sheet at a round scale, with the legend and the warnings that belong with the zones."""

import math
import textwrap
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pyproj import CRS

from slopewise.display.names import format_area, run_name_title
from slopewise.display.symbology import Hatching
from slopewise.geodata.crs import WGS84, transform_points
from slopewise.geodata.grid import Grid
from slopewise.report import maps
from slopewise.report.drawing import (
    INK,
    MM_PER_INCH,
    MUTED,
    PIXELS_PER_MM,
    format_date,
    new_figure,
    truncate_text,
)
from slopewise.report.maps import MapRenderer
from slopewise.text import format_metres
from slopewise.workflow.runs.comparison import format_interval, ranking_score

ZONES_NOTE = (
    "The zones rank the ground by how likely landslides like the mapped ones are to start there. They do not say "
    "when, how large or how harmful, and a low zone is not the same as safe ground."
)

_SCALES = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 8, 10)
_MARGIN_MM = 14
_GAP_MM = 9
_MM_PER_POINT = MM_PER_INCH / 72
_LETTER_WIDTH = 0.56  # of its size, on average
_WARNING = "#a4161a"


@dataclass(frozen=True)
class PageLayout:
    """A sheet of paper, with the text in one column right of the map or in three at its foot.

    `scale` is the denominator of the map's scale.
    """

    paper: str
    width_mm: float
    height_mm: float
    column_mm: float
    foot_mm: float = 0
    scale: int = 0

    @property
    def map_size_mm(self) -> tuple[float, float]:
        """The width and height that are left for the map."""
        across, down = self.width_mm - 2 * _MARGIN_MM, self.height_mm - 2 * _MARGIN_MM
        return (
            (across, down - self.foot_mm - _GAP_MM)
            if self.foot_mm
            else (across - self.column_mm - _GAP_MM, down)
        )


_PAPERS = (
    PageLayout("A4", 297, 210, 80),
    PageLayout("A3", 420, 297, 98),
    PageLayout("A3", 297, 420, 83.6, foot_mm=92),
)


def choose_page_layout(grid: Grid, largest_scale: int) -> PageLayout:
    """Choose the largest round scale that fits and is allowed, on the smaller paper if that holds it too.

    >>> sheet = choose_page_layout(Grid(None, 0, 0, cell_m=30, width=800, height=950), largest_scale=60_000)
    >>> sheet.width_mm, sheet.height_mm, sheet.scale
    (297, 420, 100000)
    """
    sheets = []
    for paper in _PAPERS:
        across, down = paper.map_size_mm
        needed = max(1000 * grid.cell_m * max(grid.width / across, grid.height / down), largest_scale)
        decade = 10 ** math.floor(math.log10(needed))
        sheets.append(replace(paper, scale=round(next(s * decade for s in _SCALES if s * decade >= needed))))
    return min(sheets, key=lambda sheet: sheet.scale)


def describe_grid_crs(grid: Grid) -> str:
    """Name a grid's CRS and give the latitude and longitude of its centre, as text that follows "CRS:"."""
    if grid.crs is None:
        return "not stated by any file"
    crs = CRS.from_user_input(grid.crs)
    code = crs.to_authority(min_confidence=100)
    [[east, north]] = transform_points(
        np.reshape(grid.bounds, (2, 2)).mean(axis=0, keepdims=True), grid.crs, WGS84
    )
    centre = f"{abs(north):.3f}° {'NS'[int(north < 0)]}, {abs(east):.3f}° {'EW'[int(east < 0)]}"
    return (
        f"{crs.name} ({':'.join(code) if code else 'defined in zones.tif'}). The map's centre is at {centre}"
    )


def write_print_map(renderer: MapRenderer, pdf: Path, png: Path) -> None:
    """Draw the print map, and save it as both PDF and PNG."""
    grid, settings = renderer.grid, renderer.data.study.settings
    sheet = choose_page_layout(grid, renderer.map_data.zones.largest_scale)
    figure = new_figure(sheet.width_mm, sheet.height_mm)
    across, down = (1000 * cells * grid.cell_m / sheet.scale for cells in (grid.width, grid.height))
    left, bottom = (
        _MARGIN_MM + (room - size) / 2 for room, size in zip(sheet.map_size_mm, (across, down), strict=True)
    )
    bottom += sheet.foot_mm and sheet.foot_mm + _GAP_MM
    renderer.draw(
        maps.add_axes_mm(figure, left, bottom, across, down),
        renderer.render_zones,
        renderer.data.zone_map_overlays,
    )
    # No warning may fall off the sheet, so the type shrinks until all of the panel fits.
    points = 9.0
    while _write_panel(_TextPanel(new_figure(1, 1), sheet, points), renderer) < _MARGIN_MM - 2 and points > 3:
        points *= 0.94
    _write_panel(_TextPanel(figure, sheet, points), renderer)
    metadata = {"Title": f"Landslide susceptibility: {settings.name}"}
    figure.savefig(pdf, dpi=300, metadata=metadata | {"Creator": "Slopewise"})
    dpi = PIXELS_PER_MM * MM_PER_INCH
    figure.savefig(
        png, dpi=dpi, metadata=metadata | {"Software": "Slopewise"}, pil_kwargs={"compress_level": 3}
    )


class _TextPanel:
    """The text and legend of a sheet, written from the top down. `y` is the height reached so far, in mm."""

    def __init__(self, figure: Figure, sheet: PageLayout, points: float) -> None:
        self.figure, self.sheet, self.points, self.paper = figure, sheet, points, maps.paper_transform(figure)
        self.x, self.y = sheet.width_mm - _MARGIN_MM - sheet.column_mm, sheet.height_mm - _MARGIN_MM
        if sheet.foot_mm:
            self.x, self.y = _MARGIN_MM, _MARGIN_MM + sheet.foot_mm
        self.line_mm, self.lowest = 1.35 * points * _MM_PER_POINT, self.y

    def next_column(self) -> None:
        """Move to the top of the next column, if the sheet has several."""
        if self.sheet.foot_mm:
            self.x += self.sheet.column_mm + _GAP_MM
            self.y = _MARGIN_MM + self.sheet.foot_mm

    def text(
        self, text: str, size: float = 1, colour: str = INK, bold: bool = False, indent_mm: float = 0
    ) -> None:
        """Write a paragraph, wrapped to the column. `size` is relative to the panel's type size."""
        wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text) / max(len(text), 1)
        letter_mm = _LETTER_WIDTH * size * self.points * _MM_PER_POINT * (1.17 if bold else 1) * (1 + wide)
        style = {"size": size * self.points, "color": colour, "weight": "bold" if bold else "normal"}
        for line in textwrap.wrap(text, int((self.sheet.column_mm - indent_mm) / letter_mm)):
            self.y -= size * self.line_mm
            self.figure.text(
                self.x + indent_mm, self.y + size * self.line_mm / 4, line, style, transform=self.paper
            )
        self.y -= 0.4 * self.line_mm
        self.lowest = min(self.lowest, self.y)

    def heading(self, text: str) -> None:
        self.y -= 0.7 * self.line_mm
        self.text(text, bold=True)

    def key(self, symbol: str | Hatching | Line2D, name: str, figures: str = "") -> None:
        """Write one row of the legend, for a colour, a hatching or a line."""
        bottom, width = self.y - self.line_mm, 2.2 * self.line_mm
        if isinstance(symbol, Line2D):
            symbol.set(data=([self.x, self.x + width], [bottom + self.line_mm / 2] * 2), transform=self.paper)
            self.figure.add_artist(symbol)
        else:
            swatch = maps.add_axes_mm(self.figure, self.x, bottom, width, self.line_mm)
            if isinstance(symbol, Hatching):
                swatch.imshow(maps.hatching_swatch(symbol, width, self.line_mm), aspect="auto")
            swatch.set(facecolor=symbol if isinstance(symbol, str) else "white", xticks=[], yticks=[])
            swatch.spines[:].set(visible=True, linewidth=0.4)
        right, style = self.x + self.sheet.column_mm, {"size": self.points, "ha": "right", "color": MUTED}
        self.figure.text(right, bottom + self.line_mm / 4, figures, style, transform=self.paper)
        self.text(name, indent_mm=width + 2.5)

    def scale_bar(self) -> None:
        self.y -= 2
        maps.draw_scale_bar(
            self.figure, self.x + 1, self.y, self.sheet.scale / 1000, self.sheet.column_mm - 10
        )
        self.y -= 5.5


def _write_panel(panel: _TextPanel, renderer: MapRenderer) -> float:
    """Write the title, warnings, legend and notes. Return the lowest height reached, in mm above the sheet's foot."""
    data, map_data, grid = renderer.data, renderer.map_data, renderer.grid
    settings, run, zones = data.study.settings, data.run, map_data.zones
    panel.text("Landslide susceptibility", 1.2, MUTED)
    panel.text(settings.name, 2.1 if len(settings.name) < 40 else 1.4, bold=True)
    panel.text(f"Trigger: {truncate_text(settings.trigger or 'not stated', 300)}")
    for warning in data.warnings:
        panel.text(warning, 0.95, _WARNING, bold=True)

    panel.heading("Source")
    score, interval = ranking_score(run)
    metric = "AUC" if run.ranking_metric == "auc" else run.ranking_metric
    panel.text(
        f"{run_name_title(run.name)}, trained with Slopewise on {format_date(run.finished)} from an inventory of "
        f"{run.landslides:,} landslides. On landslides that it had not seen, its {metric} is {score:.3f} "
        f"({format_interval(interval)}), where 0.5 is guessing and 1 is perfect. The report gives the method and its "
        "limits.",
        0.85,
        MUTED,
    )
    panel.text(truncate_text(settings.credit or "", 700), 0.85, MUTED)

    panel.next_column()
    panel.heading("Zones")
    rows = zones.table.set_index("zone")
    for zone in zones.legend_zones:
        panel.key(zone.colour, zone.name, format_area(1e6 * rows.at[zone.name, "area_km2"]))
    if zones.zoning.cells[0]:
        panel.key("white", "Not mapped")
    overlays = {name: one for name, one in map_data.overlays.items() if name in data.zone_map_overlays}
    for name, mask in overlays.items():
        panel.key(maps.HATCHINGS[name], mask.name, format_area(1e6 * mask.area_km2))
    for name in renderer.reference_lines:
        panel.key(Line2D([], [], **maps.LINE_STYLES[name]), name)

    panel.heading(f"Scale 1:{panel.sheet.scale:,} on {panel.sheet.paper}")
    panel.scale_bar()
    panel.text(
        f"CRS: {describe_grid_crs(grid)}. The grid is in metres, and the arrow points to grid north. "
        f"Cells are {format_metres(grid.cell_m)} wide.",
        0.9,
    )

    panel.next_column()
    panel.heading("Reading this map")
    hatchings = (f"{maps.HATCHINGS[name].name}: {mask.description}" for name, mask in overlays.items())
    for note in (ZONES_NOTE, *zones.notes, *hatchings):
        panel.text(note, 0.9)
    if (
        "unsearched_ground" not in overlays
        and data.prepared.layers
        and not data.prepared.layers.searched_area
    ):
        panel.text("No mapped area was given, so all of the ground is taken as searched for landslides.", 0.9)
    return panel.lowest
