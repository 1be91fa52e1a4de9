"""The overlays that pages put on the map."""

from pathlib import Path

import numpy as np

from slopewise.geodata.layer import Layer
from slopewise.mapping.zones import LANDSLIDE, PLAIN, SCORED_ZONES
from slopewise.screening.classes import Classes, classify
from slopewise.screening.settings import ScreeningSettings
from slopewise.study import results
from slopewise.study.results import Run
from slopewise.terrain.derive import hillshade
from slopewise.units.unit_map import UnitMap
from slopewise.web.maps.styles import DISTINCT, VIRIDIS, Coded, Marks, Outlines, Palette, Ramp, blend
from slopewise.web.maps.tiles import Overlay
from slopewise.web.text import number
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.run_maps import ZonedMap

_LEGEND_ROWS = 14
_FEW_MARKED_CELLS = 0.004  # a footprint this sparse is points, which need widening to be seen


def backdrop(prepared: Prepared) -> Overlay | None:
    if not (prepared.layers and prepared.layers.dem):
        return None
    shade = hillshade(prepared.layers.dem, prepared.study.cache)
    return Overlay(shade.path, shade.grid, Ramp(0, 255, ("#303030", "#ffffff"), resampling="bilinear"), None)


def marked(
    marks: Layer, name: str = LANDSLIDE.name, colour: str = LANDSLIDE.colour, opacity: float = 1
) -> Overlay:
    style = Marks(name, colour, grow=marks.coverage < _FEW_MARKED_CELLS)
    return Overlay(marks.path, marks.grid, style, opacity=opacity)


def outlines(unit_map: UnitMap, colour: str = "#1b1b1b", *, plains: bool = False) -> Overlay:
    labels = unit_map.labels
    return Overlay(labels.path, labels.grid, Outlines(colour, PLAIN.colour if plains else None))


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
    ramp = Ramp(0, 1, tuple(zone.colour for zone in SCORED_ZONES), ("0 lower", "higher 1"))
    return Overlay(folder / results.SUSCEPTIBILITY, run.grid, ramp, "Susceptibility score", opacity)


def zones(zoned: ZonedMap, opacity: float, path: Path | None = None) -> Overlay:
    """`path` is another raster in the same codes."""
    listed = (*reversed(zoned.scored), *zoned.zones[len(zoned.scored) :])
    return Overlay(path or zoned.path, zoned.grid, Coded(listed), "Susceptibility", opacity)


def _with_unit(title: str, layer: Layer) -> str:
    return f"{title} ({layer.unit})" if layer.unit and layer.scale == "continuous" else title
