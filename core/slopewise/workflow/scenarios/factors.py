"""Which factors a scenario may change, and the edits that its changes make to their layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry import LineString

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.geodata.read.vectors import read_features
from slopewise.mapping import what_if
from slopewise.mapping.training_domain import MIN_SUPPORT, TrainingDomain
from slopewise.mapping.what_if import CellMask, LayerEdit
from slopewise.study.folder import Study
from slopewise.study.scenarios import AddRoad, FactorChange, Reclass, Replace, Scale, Shift
from slopewise.study.settings.answers import HOLD_CONSTANT
from slopewise.study.settings.files import FactorSettings
from slopewise.study.settings.study import validate_settings
from slopewise.terrain.distance import distance_to_features
from slopewise.text import join_names
from slopewise.units.regions import TableUnits
from slopewise.workflow.prepare.layers import build_factor_layer
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.scenarios.areas import trace_outline

TERRAIN_FIXED_NOTE = (
    "Terrain factors all come from one DEM, so one changed alone would describe ground that cannot exist. To "
    "try earthworks, give a design DEM."
)
_CHANGE_VERBS = {
    "scale": "scaled",
    "shift": "shifted",
    "reclass": "given another class",
    "replace": "replaced by a file",
    "add_road": "given a new road",
}


@dataclass(frozen=True)
class ChangeableFactor:
    """A factor that a scenario may change. `entry` and `layer` are None for a column of a polygon file.

    `lowest` and `highest` are its extremes on today's map.
    """

    factor: Factor
    entry: FactorSettings | None
    layer: Layer | None
    lowest: float
    highest: float

    @property
    def is_distance(self) -> bool:
        return self.entry is not None and self.entry.kind == "distance"

    @property
    def is_ndvi(self) -> bool:
        named = "ndvi" in self.factor.name.casefold() or (
            self.entry is not None and self.entry.kind == "ndvi"
        )
        return named and self.lowest >= -1 and self.highest <= 1

    @property
    def possible_range(self) -> tuple[float, float]:
        """The values that the factor can take. One that is negative nowhere in the study, such as rain, cannot be."""
        return (-1, 1) if self.is_ndvi else (0 if self.lowest >= 0 else -np.inf, np.inf)

    @property
    def stops_at_limits(self) -> bool:
        """Whether a slider's change stops at the ends of `possible_range`. Some cells always lie near them."""
        return self.is_distance or self.is_ndvi

    @property
    def change_kinds(self) -> tuple[str, ...]:
        """The kinds of change that suit the factor."""
        own = {"continuous": ("scale", "shift"), "categorical": ("reclass",), "circular": ()}
        return own[self.factor.scale] + ("replace",) * bool(self.entry) + ("add_road",) * self.is_distance


def changeable_factors(prepared: Prepared) -> dict[str, ChangeableFactor]:
    """Return the user's own factors that affect the map, by name.

    A factor that is derived from one of them follows its changes, and terrain factors cannot be changed.
    """
    settings, layers = prepared.study.settings, prepared.layers.factors if prepared.layers else {}
    in_use = {factor.family or factor.name for factor in prepared.samples.factors}
    in_use -= settings.corridor_widths(HOLD_CONSTANT).keys()
    entries, units = (
        {entry.name: entry for entry in settings.factors if entry.path},
        prepared.study_units.units,
    )
    changeable = {}
    for factor in prepared.study_units.available_factors:
        if factor.name in in_use and factor.name in entries:
            layer = layers[factor.name]
            changeable[factor.name] = ChangeableFactor(factor, entries[factor.name], layer, *_extremes(layer))
        elif factor.name in in_use and factor.name not in layers:
            assert isinstance(units, TableUnits)
            column = units.table[:, units.factors.index(factor)]
            extremes = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
            changeable[factor.name] = ChangeableFactor(factor, None, None, *extremes)
    return changeable


@lru_cache(256)
def _extremes(layer: Layer) -> tuple[float, float]:
    ends = [(np.fmin.reduce(values, None), np.fmax.reduce(values, None)) for _, values in layer.strips()]
    return float(np.fmin.reduce(ends, None)), float(np.fmax.reduce(ends, None))


def factor_edit(
    study: Study,
    change: FactorChange,
    area: CellMask | None,
    changeable: dict[str, ChangeableFactor],
    domain: TrainingDomain,
) -> LayerEdit:
    """Return the edit that a change makes to its factor in an area, or refuse a change that has no answer."""
    target = _check_target(study, change, changeable)
    if isinstance(change, AddRoad):
        assert target.layer is not None
        grid = target.layer.grid
        roads = new_roads(study, grid, change, area)
        make = partial(distance_to_features, roads, grid)
        near = Layer.open(study.cache.file("new road", shapely.to_wkb(roads).tolist(), grid, make=make))
        return LayerEdit(
            change.factor, lambda rows, values: np.minimum(values, near.read(rows)), None, "measured"
        )
    if isinstance(change, Replace):
        return LayerEdit(change.factor, _file_edit(study, change, target), area, "file")
    if isinstance(change, Reclass):
        _require_support(change, target.factor, domain)
    edit = _value_edit(change, target)
    return LayerEdit(change.factor, lambda rows, values: edit(values), area)


def require_possible_values(target: ChangeableFactor, values: Values) -> None:
    """Refuse changed values that the factor cannot take, such as negative rain."""
    lowest, highest = target.possible_range
    low, high = np.fmin.reduce(values, None, initial=lowest), np.fmax.reduce(values, None, initial=highest)
    if low < lowest or high > highest:
        name, unit = target.factor.name, f" {target.factor.unit}".rstrip()
        limit = "lies between -1 and 1" if target.is_ndvi else "cannot be negative"
        raise InputError(
            f"The scenario would take '{name}' to {low if low < lowest else high:,.4g}{unit}, but it {limit}. Make "
            "a smaller change or, if the values come from a file, check the file and its value for missing data."
        )


def _check_target(
    study: Study, change: FactorChange, changeable: dict[str, ChangeableFactor]
) -> ChangeableFactor:
    """Return the factor that a change applies to, or refuse a change that does not suit it."""
    if change.factor in study.settings.terrain_factors:
        raise InputError(f"'{change.factor}' cannot be changed. {TERRAIN_FIXED_NOTE}")
    if change.factor in study.settings.corridor_widths(HOLD_CONSTANT):
        raise InputError(
            f"'{change.factor}' is held constant on the map, because it shows where people looked for landslides, "
            "so changing it would have no effect. To use it, undo that answer and train again."
        )
    if change.factor not in changeable:
        choices = (
            f"Choose from {join_names(changeable)}."
            if changeable
            else "Add a factor of your own and train again."
        )
        raise InputError(f"The run has no factor '{change.factor}' that can be changed. {choices}")
    target = changeable[change.factor]
    if change.kind not in target.change_kinds:
        ways = join_names(_CHANGE_VERBS[kind] for kind in target.change_kinds) or "left as it is"
        raise InputError(f"'{change.factor}' cannot be {_CHANGE_VERBS[change.kind]}. It can be {ways}.")
    return target


def _require_support(change: Reclass, factor: Factor, domain: TrainingDomain) -> None:
    """Refuse a change of class that names an unknown class, or leads to one with too few training samples."""
    for name in (*change.classes, change.to):
        if name not in factor.classes:
            raise InputError(
                f"'{factor.name}' has no class '{name}'. Choose from {join_names(factor.classes)}."
            )
    classes = domain.class_support[factor.name]
    wanted = classes[factor.classes.index(change.to)]
    if not wanted.is_sufficient:
        known = join_names(one.name for one in classes if one.is_sufficient)
        raise InputError(
            f"No answer: training saw too little of '{wanted.name}' (landslides: {wanted.landslides:,}, "
            f"non-landslides: {wanted.non_landslides:,}), so the model's score for it would be a guess. These count "
            f"as a support of {wanted.support} samples, and {MIN_SUPPORT} are needed. "
            + (f"It can answer for {known}." if known else "Map more landslides first.")
        )


def _value_edit(change: Scale | Shift | Reclass, target: ChangeableFactor) -> Callable[[Values], Values]:
    """Return the function that makes a change to an array of the factor's values."""
    if isinstance(change, Reclass):
        names = target.factor.classes
        classes = [names.index(name) for name in change.classes or names]
        return partial(what_if.reclassify_values, classes=classes, to=names.index(change.to))

    def edit(values: Values) -> Values:
        if isinstance(change, Scale):
            values = what_if.scale_by_percent(values, change.percent)
        else:
            values = values + np.float32(change.by)
        return values.clip(*target.possible_range) if target.stops_at_limits else values

    return edit


def _file_edit(study: Study, change: Replace, target: ChangeableFactor) -> Callable[[slice, Values], Values]:
    """Return the function that takes a file's values in some rows of the grid, given the rows and the old values."""
    old = target.layer
    assert old is not None
    new = _replacement(study, old, change, target)
    if old.scale != "categorical":
        return lambda rows, values: what_if.replace_values(values, new.read(rows))
    as_old = np.array([*_matching_classes(new, old, change), np.nan], np.float32)
    return lambda rows, values: what_if.replace_values(
        values, as_old[np.nan_to_num(new.read(rows), nan=-1).astype(np.intp)]
    )


def new_roads(study: Study, grid: Grid, change: AddRoad, area: CellMask | None) -> list[shapely.Geometry]:
    """Return the new roads, clipped to the area. Ground outside the area may still come nearer to one."""
    file = change.file
    roads = (
        list(read_features(study.source(file), grid).frame.geometry) if file else [LineString(change.line)]
    )
    if area:
        roads = list(shapely.intersection(roads, trace_outline(area, grid)))
        if shapely.is_empty(roads).all():
            raise InputError(
                "None of the new road lies in the area. Choose another area, or make the change everywhere."
            )
    return roads


def _replacement(study: Study, old: Layer, change: Replace, target: ChangeableFactor) -> Layer:
    """Read a replacement file as a layer. Features are read as the factor's own were, and a raster as it is."""
    entry, source = target.entry, study.source(change.file)
    assert entry is not None
    is_raster = source.kind() == "raster"
    kind = entry.kind if entry.kind in ("distance", "interpolated") and not is_raster else old.scale
    written = dict(change.file) | {"name": entry.name, "kind": kind}
    if not (is_raster or kind == "distance"):
        written["column"] = change.column or entry.column
    if kind == "interpolated":
        written["method"] = entry.method
    new = build_factor_layer(study, validate_settings(FactorSettings, written, source.name), old.grid)
    if new.unit and old.unit and new.unit != old.unit:
        raise InputError(
            f"{source.name} is in {new.unit}, but '{entry.name}' is in {old.unit}. Convert the file to {old.unit}."
        )
    return new


def _matching_classes(new: Layer, old: Layer, change: Replace) -> list[int]:
    """Return the study's class for each class of the new layer, matched by name or, for a bare number, by code."""
    index = {f"{code:.15g}": number for number, code in enumerate(old.codes)}
    index |= {name.casefold(): number for number, name in enumerate(old.classes)}
    index |= {name: number for number, name in enumerate(old.classes)}
    matches = {name: index.get(name, index.get(name.casefold())) for name in new.classes}
    if unknown := [name for name, number in matches.items() if number is None]:
        raise InputError(
            f"No answer: {Path(change.file.path).name} has classes of '{change.factor}' that the model has "
            f"never seen ({join_names(unknown)}). Name each as one of {join_names(old.classes)}."
        )
    return [number for number in matches.values() if number is not None]
