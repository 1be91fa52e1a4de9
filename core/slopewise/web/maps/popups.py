"""The rows of the popup that a click on the map opens."""

import numpy as np

from slopewise.geodata.factor import Factor
from slopewise.geodata.layer import Layer
from slopewise.study.results import Run
from slopewise.units.unit_map import UnitMap
from slopewise.web.text import area, factor_title, number
from slopewise.workflow.accounts import Account
from slopewise.workflow.lookup import place_at, score_at, shown_value
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.run_maps import ZonedMap

Rows = list[tuple[str, str]]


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
    if prepared is None:
        return rows
    if prepared.built.unit_map:
        rows += of_unit(prepared.built.unit_map, x, y)
    for factor, value in place_at(prepared, x, y).items():
        flag = (
            " (too few samples: scored as average)"
            if value in run.pooled_classes.get(factor.name, ())
            else ""
        )
        rows.append((factor_title(factor.name), _text(factor, value) + flag))
    return rows


def _text(factor: Factor, value: float | str | None) -> str:
    if value is None:
        return "Flat" if factor.scale == "circular" else "No value"
    return value if isinstance(value, str) else f"{number(value)} {factor.unit}".replace(" °", "°").strip()
