"""The rows of the popup that a click on the map opens."""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from slopewise.display.names import factor_title, format_area, format_rounded
from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones.definitions import Zone
from slopewise.screening.classes import COMPASS
from slopewise.study.runs.reading import Run
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.maps.lookup import (
    FactorAttribution,
    PointExplanation,
    display_value,
    factor_values_at,
    landslides_at,
    score_at,
)
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.prepare.input_log import InputLogEntry
from slopewise.workflow.prepare.prepared import Prepared

PopupRows = list[tuple[str, str]]  # a row with no value is a heading

_MIN_CONTRIBUTION = 0.01
_MAX_ATTRIBUTIONS = 3
_LEVELS = ("very low", "low", "middling", "high", "very high")


def describe_layer_at(layer: Layer, title: str, x: float, y: float) -> PopupRows:
    """Return the row with one layer's value at a place."""
    factor = layer.as_factor(title)
    return [(title, _format_value(factor, display_value(factor, layer.at(layer.grid.cells_at([[x, y]]))[0])))]


def describe_inputs_at(input_log: list[InputLogEntry], x: float, y: float) -> PopupRows:
    """Return rows for the DEM and the user's factors at a place. Masks have no value to show."""
    layers = {one.title: one.layer for one in input_log if one.layer and one.has_values}
    return [
        row for title, layer in layers.items() for row in describe_layer_at(layer, factor_title(title), x, y)
    ]


def describe_unit_at(unit_map: UnitMap, x: float, y: float) -> PopupRows:
    """Return the row with the number and area of the unit at a place."""
    label = unit_map.labels.at(unit_map.labels.grid.cells_at([[x, y]]))[0]
    if np.isnan(label) or label == 0:
        return [("Unit", "None")]
    return [("Unit", f"No. {label:.0f}, {format_area(unit_map.area_m2[int(label) - 1])}")]


def describe_run_at(run: Run, zoned: ZonedMap, prepared: Prepared | None, x: float, y: float) -> PopupRows:
    """Return the rows with a run's zone and score at a place, and the unit and the factor values there.

    `prepared` is None for a run on other data than the study has now, which leaves only the zone and the score.
    """
    score, zone = score_at(zoned, x, y)
    rows = [
        ("Zone", zone.name if zone else "Not mapped"),
        ("Score", "None" if score is None else f"{score:.3f}"),
    ]
    if score is not None and zone in zoned.scored_zones and zone != (own := _zone_of(zoned, score)):
        rows.append(
            ("Zone by its score", f"{own.name}, but its patch was too small and joined a neighbouring zone")
        )
    if prepared is None:
        return rows
    if zoned.unit_map:
        rows += describe_unit_at(zoned.unit_map, x, y)
        rows.append(("Landslides in the unit", f"{landslides_at(prepared, zoned.unit_map, x, y):,}"))
    values = factor_values_at(prepared, zoned, x, y)
    rows += [("Factors over the unit" if zoned.unit_map else "Factors", "")] if values else []
    for factor, value in values.items():
        pooled = value in run.pooled_classes.get(factor.name, ())
        flag = " (too few samples to learn from, so treated as average)" if pooled else ""
        rows.append((factor_title(factor.name), _format_value(factor, value) + flag))
    return rows


def describe_masks_at(masks: Mapping[str, MaskLayer | None], x: float, y: float) -> PopupRows:
    """Return a row for each mask that covers a place. `masks` maps the rows' labels to their layers."""
    return [
        (heading, one.name)
        for heading, one in masks.items()
        if one and np.isfinite(one.layer.at(one.layer.grid.cells_at([[x, y]]))[0])
    ]


def describe_attribution(explanation: PointExplanation | None, zoned: ZonedMap) -> PopupRows:
    """Return the rows that say how certain a score is, and which factors raised and lowered it most."""
    if explanation is None:
        return []
    low, high = explanation.min_score, explanation.max_score
    zones = " to ".join(dict.fromkeys(_zone_of(zoned, score).name.lower() for score in (low, high)))
    rows = [("Score could be", f"{low:.2f} to {high:.2f} ({zones})")]
    if explanation.outside_applicability:
        rows.append(("Warning", "This place is unlike the ground that the model learnt from"))
    rows.append((f"Why the score differs from the usual score of {explanation.base_value:.2f}", ""))
    for heading, sign in (("Pushed up by", 1), ("Pushed down by", -1)):
        strong = [one for one in explanation.attributions if sign * one.contribution >= _MIN_CONTRIBUTION][
            :_MAX_ATTRIBUTIONS
        ]
        rows.append((heading, "\n".join(map(_format_attribution, strong)) or "No factor has much effect"))
    return rows


def _zone_of(zoned: ZonedMap, score: float) -> Zone:
    """Return the zone of a score by the breaks alone, before small patches are merged."""
    return zoned.scored_zones[np.count_nonzero(np.array(zoned.breaks, np.float32) <= score)]


def _format_attribution(attribution: FactorAttribution) -> str:
    """Write one factor's line, such as "Slope: very high here (+0.21)"."""
    if attribution.quantile is not None:
        level = _LEVELS[bisect_right((0.1, 0.33, 0.67, 0.9), attribution.quantile)]
        here = f"{level} here"
    elif attribution.factor.scale == "circular" and isinstance(attribution.value, float):
        here = f"facing {COMPASS[round(attribution.value / 45) % 8].lower()}"
    else:
        here = _format_value(attribution.factor, attribution.value)
    return f"{factor_title(attribution.family)}: {here} ({attribution.contribution:+.2f})"


def _format_value(factor: Factor, value: float | str | None) -> str:
    if value is None:
        return "Flat" if factor.scale == "circular" else "No value"
    return (
        value
        if isinstance(value, str)
        else f"{format_rounded(value)} {factor.unit}".replace(" °", "°").strip()
    )
