"""The rows of the popup that a click on the map opens."""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from slopewise.display.text import area, factor_title, number
from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer
from slopewise.mapping.zones import Zone
from slopewise.screening.classes import COMPASS
from slopewise.study.results import Run
from slopewise.units.unit_map import UnitMap
from slopewise.workflow.accounts import Account
from slopewise.workflow.maps.lookup import Explanation, Reason, landslides_at, place_at, score_at, shown_value
from slopewise.workflow.maps.marks import Marked
from slopewise.workflow.maps.zoned import ZonedMap
from slopewise.workflow.preparation import Prepared

Rows = list[tuple[str, str]]  # a row with no value is a heading

_LEAST_PUSH = 0.01
_MOST_REASONS = 3
_LEVELS = ("very low", "low", "middling", "high", "very high")


def of_layer(layer: Layer, title: str, x: float, y: float) -> Rows:
    factor = layer.as_factor(title)
    return [(title, _text(factor, shown_value(factor, layer.at(layer.grid.cells_at([[x, y]]))[0])))]


def of_inputs(accounts: list[Account], x: float, y: float) -> Rows:
    """The DEM and the user's factors; marks and masks have no value to show."""
    layers = {one.title: one.layer for one in accounts if one.layer and one.has_values}
    return [row for title, layer in layers.items() for row in of_layer(layer, factor_title(title), x, y)]


def of_unit(unit_map: UnitMap, x: float, y: float) -> Rows:
    label = unit_map.labels.at(unit_map.labels.grid.cells_at([[x, y]]))[0]
    if np.isnan(label) or label == 0:
        return [("Unit", "None")]
    return [("Unit", f"No. {label:.0f}, {area(unit_map.area_m2[int(label) - 1])}")]


def of_run(run: Run, zoned: ZonedMap, prepared: Prepared | None, x: float, y: float) -> Rows:
    """`prepared` adds the factor values, and is None for a run on other data than the study has now."""
    score, zone = score_at(zoned, x, y)
    rows = [
        ("Zone", zone.name if zone else "Not mapped"),
        ("Score", "None" if score is None else f"{score:.3f}"),
    ]
    if score is not None and zone in zoned.scored and zone != (own := _zone_of(zoned, score)):
        rows.append(("By score alone", f"{own.name}, in a patch under the minimum area"))
    if prepared is None:
        return rows
    if prepared.built.unit_map:
        rows += of_unit(prepared.built.unit_map, x, y)
        rows.append(("Landslides in it", f"{landslides_at(prepared, x, y):,}"))
    values = place_at(prepared, x, y)
    rows += [("Factors", "")] if values else []
    for factor, value in values.items():
        pooled = value in run.pooled_classes.get(factor.name, ())
        flag = " (too few samples: scored as average)" if pooled else ""
        rows.append((factor_title(factor.name), _text(factor, value) + flag))
    return rows


def of_marks(marks: Mapping[str, Marked | None], x: float, y: float) -> Rows:
    """A row, under its heading, for each kind of marked ground that the place lies on."""
    return [
        (heading, one.name)
        for heading, one in marks.items()
        if one and np.isfinite(one.layer.at(one.layer.grid.cells_at([[x, y]]))[0])
    ]


def of_explanation(explanation: Explanation | None, zoned: ZonedMap) -> Rows:
    if explanation is None:
        return []
    low, high = explanation.low, explanation.high
    zones = " to ".join(dict.fromkeys(_zone_of(zoned, score).name.lower() for score in (low, high)))
    rows = [("Score could be", f"{low:.2f} to {high:.2f} ({zones})")]
    if explanation.unfamiliar:
        rows.append(("Caution", "Unlike the ground that the model learnt from"))
    rows.append((f"Why it differs from the usual {explanation.usual:.2f}", ""))
    for heading, sign in (("Pushed up by", 1), ("Pushed down by", -1)):
        strong = [one for one in explanation.reasons if sign * one.push >= _LEAST_PUSH][:_MOST_REASONS]
        rows.append((heading, "\n".join(map(_reason, strong)) or "Nothing much"))
    return rows


def _zone_of(zoned: ZonedMap, score: float) -> Zone:
    return zoned.scored[np.count_nonzero(np.array(zoned.breaks, np.float32) <= score)]


def _reason(reason: Reason) -> str:
    if reason.rank is not None:
        level = _LEVELS[bisect_right((0.1, 0.33, 0.67, 0.9), reason.rank)]
        here = f"{level} here"
    elif reason.factor.scale == "circular" and isinstance(reason.value, float):
        here = f"facing {COMPASS[round(reason.value / 45) % 8].lower()}"
    else:
        here = _text(reason.factor, reason.value)
    return f"{factor_title(reason.family)}: {here} ({reason.push:+.2f})"


def _text(factor: Factor, value: float | str | None) -> str:
    if value is None:
        return "Flat" if factor.scale == "circular" else "No value"
    return value if isinstance(value, str) else f"{number(value)} {factor.unit}".replace(" °", "°").strip()
