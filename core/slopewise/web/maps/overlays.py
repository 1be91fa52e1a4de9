"""The overlays that pages put on the map."""

from pathlib import Path

import numpy as np

from slopewise.display import symbology
from slopewise.display.names import format_rounded
from slopewise.display.symbology import ColourRamp, Hatching, interpolate_colours
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones.definitions import LANDSLIDE, PLAIN, Zone
from slopewise.screening.classes import FactorClasses, classify_factor
from slopewise.screening.settings import ScreeningSettings
from slopewise.terrain.derive import hillshade
from slopewise.units.unit_map import UnitMap
from slopewise.web.maps.styles import (
    CATEGORICAL_COLOURS,
    VIRIDIS,
    CodedStyle,
    HatchStyle,
    MaskStyle,
    OutlineStyle,
    PaletteStyle,
    RampStyle,
)
from slopewise.web.maps.tiles import Overlay
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.prepared import Prepared

_LEGEND_ROWS = 14
_SPARSE_COVERAGE = 0.004  # a mask this sparse holds points, which need widening to be seen


def hillshade_overlay(prepared: Prepared) -> Overlay | None:
    """Return the DEM's shaded relief as a backdrop, or None if the study has no DEM."""
    if not (prepared.layers and prepared.layers.dem):
        return None
    shade = hillshade(prepared.layers.dem, prepared.study.cache)
    return Overlay(
        shade.path,
        shade.grid,
        RampStyle(ColourRamp(("#585858", "#ffffff"), 0, 255), resampling="bilinear"),
        None,
    )


def mask_overlay(
    mask: Layer, name: str = LANDSLIDE.name, colour: str = LANDSLIDE.colour, opacity: float = 1
) -> Overlay:
    """Return an overlay that fills a mask with one colour, by default as landslides."""
    style = MaskStyle(name, colour, dilate=mask.coverage < _SPARSE_COVERAGE)
    return Overlay(mask.path, mask.grid, style, opacity=opacity)


def unit_outline_overlay(unit_map: UnitMap, colour: str = "#1b1b1b", *, plains: bool = False) -> Overlay:
    """Return the boundaries of the units. With `plains`, the ground that they leave out is filled too."""
    labels = unit_map.labels
    style = OutlineStyle(colour, PLAIN.colour if plains else None, float(np.sqrt(unit_map.area_m2.mean())))
    return Overlay(labels.path, labels.grid, style)


def classified_overlay(layer: Layer, classes: FactorClasses, title: str) -> Overlay:
    """Return a layer coloured by its classes: ranges along a ramp, and other classes in distinct colours."""
    count = len(classes.names)
    if classes.breaks is None:
        colours = tuple(CATEGORICAL_COLOURS[index % len(CATEGORICAL_COLOURS)] for index in range(count))
    else:
        colours = tuple(f"#{bytes(colour[:3]).hex()}" for colour in interpolate_colours(VIRIDIS, count))
    listed = tuple(range(min(count - classes.compass, _LEGEND_ROWS)))
    return Overlay(
        layer.path, layer.grid, PaletteStyle(classes, colours, listed), _with_unit(title, layer), 0.7
    )


def layer_overlay(layer: Layer, title: str) -> Overlay:
    """Return a layer as it is: classes in their colours, and numbers on a ramp that outliers do not stretch."""
    if layer.scale != "continuous":
        return classified_overlay(
            layer,
            classify_factor(layer.as_factor(title), np.empty(0, np.float32), ScreeningSettings()),
            title,
        )
    sample = layer.at(np.random.default_rng(0).integers(layer.grid.size, size=20_000))
    low, high = np.nanquantile(sample, [0.01, 0.99]).tolist() if np.isfinite(sample).any() else (0, 1)
    ramp = RampStyle(ColourRamp(VIRIDIS, low, high, (format_rounded(low), format_rounded(high))))
    return Overlay(layer.path, layer.grid, ramp, _with_unit(title, layer), 0.7)


def score_overlay(zoned: ZonedMap, opacity: float) -> Overlay:
    """Return the susceptibility scores that the zones are cut from."""
    ramp = RampStyle(symbology.SCORE_RAMP)
    return Overlay(zoned.scores_path, zoned.grid, ramp, "Susceptibility score", opacity)


def zone_overlay(zoned: ZonedMap, opacity: float, path: Path | None = None) -> Overlay:
    """Return the zones in their colours. `path` names another raster with the same codes, to show in their place."""
    return Overlay(
        path or zoned.path, zoned.grid, CodedStyle(tuple(zoned.legend_zones)), "Susceptibility", opacity
    )


def runout_overlay(mask_layer: MaskLayer) -> Overlay:
    """Return the hatching of the ground within the reach of debris."""
    return _hatched(mask_layer, symbology.RUNOUT_HATCHING)


def unsearched_overlay(mask_layer: MaskLayer) -> Overlay:
    """Return the hatching of the ground where landslides were not looked for."""
    return _hatched(mask_layer, symbology.UNSEARCHED_HATCHING)


def unfamiliar_overlay(mask_layer: MaskLayer) -> Overlay:
    """Return the hatching of the ground outside the model's area of applicability."""
    return _hatched(mask_layer, symbology.OUTSIDE_APPLICABILITY_HATCHING)


def hit_and_miss_overlays(hits: MaskLayer, misses: MaskLayer) -> list[Overlay]:
    """Return the held-out landslides that the zones capture and those that they miss.

    The misses lie on top, since they are what a reader must not overlook.
    """
    return [
        Overlay(one.layer.path, one.layer.grid, MaskStyle(one.name, colour, dilate=True), title)
        for one, colour, title in (
            (hits, "#00f5a0", "Landslides that the model had not seen"),
            (misses, "#000000", ""),
        )
    ]


def uncertainty_overlay(layer: Layer, opacity: float) -> Overlay:
    """Return the range of each place's score over the folds' models."""
    ramp = RampStyle(symbology.UNCERTAINTY_RAMP)
    return Overlay(layer.path, layer.grid, ramp, "How far the score could vary", opacity)


def disagreement_overlay(layer: Layer, most: int, opacity: float) -> Overlay:
    """Return how many zones apart two runs put each place, from none up to `most`."""
    names = "Same zone", "1 zone apart", *(f"{count} zones apart" for count in range(2, most + 1))
    steps = tuple(
        Zone(code, name, symbology.UNCERTAINTY_RAMP.colours[code]) for code, name in enumerate(names)
    )
    return Overlay(layer.path, layer.grid, CodedStyle(steps), "Difference between the runs", opacity)


def _hatched(mask_layer: MaskLayer, hatching: Hatching) -> Overlay:
    return Overlay(mask_layer.layer.path, mask_layer.layer.grid, HatchStyle(mask_layer.name, hatching))


def _with_unit(title: str, layer: Layer) -> str:
    return f"{title} ({layer.unit})" if layer.unit and layer.scale == "continuous" else title
