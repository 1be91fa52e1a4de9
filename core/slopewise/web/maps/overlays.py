"""The overlays that pages put on the map."""

from pathlib import Path

import numpy as np

from slopewise.display import map_colours
from slopewise.display.text import number
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones import LANDSLIDE, PLAIN, Zone
from slopewise.screening.classes import Classes, classify
from slopewise.screening.settings import ScreeningSettings
from slopewise.study import results
from slopewise.study.results import Run
from slopewise.terrain.derive import hillshade
from slopewise.units.unit_map import UnitMap
from slopewise.web.maps.styles import DISTINCT, VIRIDIS, Coded, Hatch, Marks, Outlines, Palette, Ramp, blend
from slopewise.web.maps.tiles import Overlay
from slopewise.workflow.maps.marks import Marked
from slopewise.workflow.maps.zoned import ZonedMap
from slopewise.workflow.preparation import Prepared

_LEGEND_ROWS = 14
_FEW_MARKED_CELLS = 0.004  # a footprint this sparse is points, which need widening to be seen


def backdrop(prepared: Prepared) -> Overlay | None:
    if not (prepared.layers and prepared.layers.dem):
        return None
    shade = hillshade(prepared.layers.dem, prepared.study.cache)
    return Overlay(shade.path, shade.grid, Ramp(0, 255, ("#585858", "#ffffff"), resampling="bilinear"), None)


def marked(
    marks: Layer, name: str = LANDSLIDE.name, colour: str = LANDSLIDE.colour, opacity: float = 1
) -> Overlay:
    style = Marks(name, colour, grow=marks.coverage < _FEW_MARKED_CELLS)
    return Overlay(marks.path, marks.grid, style, opacity=opacity)


def outlines(unit_map: UnitMap, colour: str = "#1b1b1b", *, plains: bool = False) -> Overlay:
    labels = unit_map.labels
    style = Outlines(colour, PLAIN.colour if plains else None, float(np.sqrt(unit_map.area_m2.mean())))
    return Overlay(labels.path, labels.grid, style)


def classed(layer: Layer, classes: Classes, title: str) -> Overlay:
    count = len(classes.names)
    if classes.breaks is None:
        colours = tuple(DISTINCT[index % len(DISTINCT)] for index in range(count))
    else:
        colours = tuple(f"#{bytes(colour[:3]).hex()}" for colour in blend(VIRIDIS, count))
    listed = tuple(range(min(count - classes.compass, _LEGEND_ROWS)))
    return Overlay(layer.path, layer.grid, Palette(classes, colours, listed), _with_unit(title, layer), 0.7)


def values(layer: Layer, title: str) -> Overlay:
    """A layer as it is: classes in their colours, and numbers on a ramp that outliers do not stretch."""
    if layer.scale != "continuous":
        return classed(
            layer, classify(layer.as_factor(title), np.empty(0, np.float32), ScreeningSettings()), title
        )
    sample = layer.at(np.random.default_rng(0).integers(layer.grid.size, size=20_000))
    low, high = np.nanquantile(sample, [0.01, 0.99]).tolist() if np.isfinite(sample).any() else (0, 1)
    ramp = Ramp(low, high, ends=(number(low), number(high)))
    return Overlay(layer.path, layer.grid, ramp, _with_unit(title, layer), 0.7)


def scores(run: Run, folder: Path, opacity: float) -> Overlay:
    assert run.grid is not None
    ramp = Ramp(0, 1, map_colours.SCORE, ("0 lower", "higher 1"))
    return Overlay(folder / results.SUSCEPTIBILITY, run.grid, ramp, "Susceptibility score", opacity)


def zones(zoned: ZonedMap, opacity: float, path: Path | None = None) -> Overlay:
    """`path` is another raster in the same codes."""
    return Overlay(path or zoned.path, zoned.grid, Coded(tuple(zoned.top_down)), "Susceptibility", opacity)


def reach(ground: Marked) -> Overlay:
    return _hatched(ground, map_colours.REACH, "/", 70)


def unsearched(ground: Marked) -> Overlay:
    return _hatched(ground, map_colours.UNSEARCHED, "\\", 25)


def unfamiliar(ground: Marked) -> Overlay:
    return _hatched(ground, map_colours.UNFAMILIAR, ".", 70)


def hits_and_misses(hits: Marked, misses: Marked) -> list[Overlay]:
    """Misses lie on top, since they are what a reader must not overlook."""
    return [
        Overlay(one.layer.path, one.layer.grid, Marks(one.name, colour, grow=True), title)
        for one, colour, title in ((hits, "#00f5a0", "Unseen landslides"), (misses, "#000000", ""))
    ]


def uncertainty(layer: Layer, opacity: float) -> Overlay:
    widest = map_colours.WIDEST_RANGE
    ramp = Ramp(0, widest, map_colours.UNCERTAINTY, ("0 steady", f"{widest} or more"))
    return Overlay(layer.path, layer.grid, ramp, "Score range over folds", opacity)


def disagreement(layer: Layer, most: int, opacity: float) -> Overlay:
    names = "Same zone", "1 zone apart", *(f"{count} zones apart" for count in range(2, most + 1))
    steps = tuple(Zone(code, name, map_colours.UNCERTAINTY[code]) for code, name in enumerate(names))
    return Overlay(layer.path, layer.grid, Coded(steps), "Runs", opacity)


def _hatched(ground: Marked, ink: str, pattern: str, tint: int) -> Overlay:
    return Overlay(ground.layer.path, ground.layer.grid, Hatch(ground.name, ink, pattern, tint))


def _with_unit(title: str, layer: Layer) -> str:
    return f"{title} ({layer.unit})" if layer.unit and layer.scale == "continuous" else title
