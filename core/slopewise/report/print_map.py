"""The print map: one sheet at a round scale, which says all that must travel with the zones."""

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
from slopewise.report.maps import Hatching, MapRenderer
from slopewise.text import format_metres
from slopewise.workflow.runs.comparison import format_interval, ranking_score

ZONES_NOTE = (
    "The zones rank the ground by how likely landslides like the mapped ones are to start there. They do not say "
    "when, how large or how harmful, and low is not safe."
)

_SCALES = (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 8, 10)
_MARGIN_MM = 14
_GAP_MM = 9
_MM_PER_POINT = MM_PER_INCH / 72
_LETTER_WIDTH = 0.56  # of its size, on average
_WARNING = "#a4161a"
_INKS = {"debris_reach": "Blue", "unsearched_ground": "Grey", "unfamiliar_ground": "Black"}


@dataclass(frozen=True)
class PageLayout:
    """The text stands in one column to the right of the map, or in three at its foot. `scale` is a denominator."""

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
    """The largest round scale that fits and is allowed, on the smaller paper if that holds it too.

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


def write_print_map(painter: MapRenderer, pdf: Path, png: Path) -> None:
    grid, settings = painter.grid, painter.data.study.settings
    sheet = choose_page_layout(grid, painter.map_data.zones.largest_scale)
    figure = new_figure(sheet.width_mm, sheet.height_mm)
    across, down = (1000 * cells * grid.cell_m / sheet.scale for cells in (grid.width, grid.height))
    left, bottom = (
        _MARGIN_MM + (room - size) / 2 for room, size in zip(sheet.map_size_mm, (across, down), strict=True)
    )
    bottom += sheet.foot_mm and sheet.foot_mm + _GAP_MM
    painter.draw(
        maps.add_axes_mm(figure, left, bottom, across, down),
        painter.render_zones,
        painter.data.zone_map_overlays,
    )
    # No warning may fall off the sheet, so the type shrinks until all of the panel fits.
    points = 9.0
    while _write_panel(_Panel(new_figure(1, 1), sheet, points), painter) < _MARGIN_MM - 2 and points > 3:
        points *= 0.94
    _write_panel(_Panel(figure, sheet, points), painter)
    about = {"Title": f"Landslide susceptibility: {settings.name}"}
    figure.savefig(pdf, dpi=300, metadata=about | {"Creator": "Slopewise"})
    dpi = PIXELS_PER_MM * MM_PER_INCH
    figure.savefig(png, dpi=dpi, metadata=about | {"Software": "Slopewise"}, pil_kwargs={"compress_level": 3})


class _Panel:
    """Writes downwards. `y` is how far above the foot of the sheet it has come, in millimetres."""

    def __init__(self, figure: Figure, sheet: PageLayout, points: float) -> None:
        self.figure, self.sheet, self.points, self.paper = figure, sheet, points, maps.paper_transform(figure)
        self.x, self.y = sheet.width_mm - _MARGIN_MM - sheet.column_mm, sheet.height_mm - _MARGIN_MM
        if sheet.foot_mm:
            self.x, self.y = _MARGIN_MM, _MARGIN_MM + sheet.foot_mm
        self.line_mm, self.lowest = 1.35 * points * _MM_PER_POINT, self.y

    def next_column(self) -> None:
        """On a sheet that has one."""
        if self.sheet.foot_mm:
            self.x += self.sheet.column_mm + _GAP_MM
            self.y = _MARGIN_MM + self.sheet.foot_mm

    def text(
        self, text: str, size: float = 1, colour: str = INK, bold: bool = False, indent_mm: float = 0
    ) -> None:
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

    def key(self, look: str | Hatching | Line2D, name: str, figures: str = "") -> None:
        """A line of the legend, for a colour, a hatching or a line."""
        bottom, width = self.y - self.line_mm, 2.2 * self.line_mm
        if isinstance(look, Line2D):
            look.set(data=([self.x, self.x + width], [bottom + self.line_mm / 2] * 2), transform=self.paper)
            self.figure.add_artist(look)
        else:
            swatch = maps.add_axes_mm(self.figure, self.x, bottom, width, self.line_mm)
            if isinstance(look, Hatching):
                swatch.imshow(look.swatch(width, self.line_mm), aspect="auto")
            swatch.set(facecolor=look if isinstance(look, str) else "white", xticks=[], yticks=[])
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


def _write_panel(panel: _Panel, painter: MapRenderer) -> float:
    findings, mapped, grid = painter.data, painter.map_data, painter.grid
    settings, run, zones = findings.study.settings, findings.run, mapped.zones
    panel.text("Landslide susceptibility", 1.2, MUTED)
    panel.text(settings.name, 2.1 if len(settings.name) < 40 else 1.4, bold=True)
    panel.text(f"Trigger: {truncate_text(settings.trigger or 'not stated', 300)}")
    for warning in findings.warnings:
        panel.text(warning, 0.95, _WARNING, bold=True)

    panel.heading("Source")
    score, interval = ranking_score(run)
    panel.text(
        f"{run_name_title(run.name)}, trained with Slopewise on {format_date(run.finished)} from an inventory of "
        f"{run.landslides:,} landslides. Held-out {'AUC' if run.ranking_metric == 'auc' else run.ranking_metric} {score:.3f} "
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
    overlays = {name: one for name, one in mapped.overlays.items() if name in findings.zone_map_overlays}
    for name, marked in overlays.items():
        panel.key(maps.HATCHINGS[name], marked.name, format_area(1e6 * marked.area_km2))
    for name in painter.reference_lines:
        panel.key(Line2D([], [], **maps.LINE_STYLES[name]), name)

    panel.heading(f"Scale 1:{panel.sheet.scale:,} on {panel.sheet.paper}")
    panel.scale_bar()
    panel.text(
        f"CRS: {describe_grid_crs(grid)}. Grid in metres; the arrow points to grid north. Cells of {format_metres(grid.cell_m)}.",
        0.9,
    )

    panel.next_column()
    panel.heading("Reading this map")
    hatchings = (f"{_INKS[name]} hatching: {marked.description}" for name, marked in overlays.items())
    for note in (ZONES_NOTE, *zones.notes, *hatchings):
        panel.text(note, 0.9)
    if (
        "unsearched_ground" not in overlays
        and findings.prepared.layers
        and not findings.prepared.layers.searched_area
    ):
        panel.text("No mapped area was given, so all of the ground is taken as searched for landslides.", 0.9)
    return panel.lowest
