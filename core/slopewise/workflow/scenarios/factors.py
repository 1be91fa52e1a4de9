"""Which factors a scenario may change, and the study as it would be with those changes made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import shapes
from shapely.geometry import LineString, shape

from slopewise.arrays import Values
from slopewise.errors import InputError
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.geodata.rasterize import rasterize_shapes
from slopewise.geodata.read.vectors import rasterize_area, read_features
from slopewise.mapping import what_if
from slopewise.mapping.training_domain import MIN_SUPPORT, TrainingDomain
from slopewise.progress import ProgressEvent, Reporter
from slopewise.study.folder import Study
from slopewise.study.scenarios import AddRoad, Change, Reclass, Replace, Scale, ScenarioArea, Shift
from slopewise.study.settings.answers import HOLD_CONSTANT
from slopewise.study.settings.files import FactorSettings
from slopewise.study.settings.study import validate_settings
from slopewise.terrain.distance import distance_to_features
from slopewise.text import join_names
from slopewise.units.cells import CellUnits
from slopewise.units.regions import RegionUnits
from slopewise.units.zonal import zonal_statistics
from slopewise.workflow.prepare.layers import build_factor_layer
from slopewise.workflow.prepare.prepared import Prepared

TERRAIN_FIXED_NOTE = (
    "Terrain factors all come from one DEM, so one changed alone would describe ground that cannot exist. To "
    "try earthworks, make a study with the new DEM and apply the run to it."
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
    """A factor that a scenario may change. `entry` is None for a column of a polygon file, which has no layer."""

    factor: Factor
    entry: FactorSettings | None

    @property
    def is_distance(self) -> bool:
        return self.entry is not None and self.entry.kind == "distance"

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
    entries = {entry.name: entry for entry in settings.factors if entry.path}
    return {
        factor.name: ChangeableFactor(factor, entries.get(factor.name))
        for factor in prepared.study_units.available_factors
        if factor.name in in_use and (factor.name in entries or factor.name not in layers)
    }


def apply_changes(
    study: Study, prepared: Prepared, changes: Sequence[Change], domain: TrainingDomain, report: Reporter
) -> Prepared:
    """Return the prepared study as it would be after the changes, made in order.

    Layers change cell by cell and each unit is summarised again, so its spread and commonest class follow.
    """
    changeable = changeable_factors(prepared)
    for done, change in enumerate(changes):
        report(ProgressEvent("Changing the layers", done / len(changes)))
        target = _check_target(study, change, changeable)
        if isinstance(change, Reclass):
            _require_support(change, target.factor, domain)
        prepared = (_with_layer if target.entry else _with_column)(study, prepared, change, target)
    return prepared


def rasterize_scenario_area(study: Study, prepared: Prepared, area: ScenarioArea) -> Layer:
    """Return a layer that is 1 on the cells whose centres lie in the area, and NaN elsewhere."""
    grid, unit_map = prepared.grid, prepared.study_units.unit_map
    assert grid is not None
    if area.file:
        return rasterize_area(study.source(area.file), grid, study.cache)
    if area.units_at and not unit_map:
        raise InputError(
            "The scenario's area was chosen as a set of units, but the study now maps cells. Draw the area instead."
        )
    labels = unit_map.labels if unit_map and area.units_at else None

    def make(path: Path) -> None:
        if labels:
            selected = labels.at(grid.cells_at(area.units_at))
            inside = (np.isin(labels.read(rows), selected[selected > 0]) for rows in grid.strips())
            strips = zip(grid.strips(), (np.where(cells, 1, np.nan) for cells in inside), strict=True)
            layer = write_layer(path, grid, strips)
        else:
            drawn = shapely.make_valid(
                shapely.Polygon(area.polygon), method="structure", keep_collapsed=False
            )
            layer = write_layer(path, grid, rasterize_shapes(np.array([drawn]), 1, grid))
        if not layer.coverage:
            raise InputError("The area holds no cell of the map. Draw it larger, or move it onto the map.")

    key = area.polygon, area.units_at, labels and labels.path.name, grid
    return Layer.open(study.cache.file("scenario area", *key, make=make))


def _check_target(study: Study, change: Change, changeable: dict[str, ChangeableFactor]) -> ChangeableFactor:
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
    if isinstance(change, Scale):
        return partial(what_if.scale_by_percent, percent=change.percent)
    if isinstance(change, Shift):
        return partial(what_if.shift_values, by=change.by, lowest=0 if target.is_distance else -np.inf)
    names = target.factor.classes
    classes = [names.index(name) for name in change.classes or names]
    return partial(what_if.reclassify_values, classes=classes, to=names.index(change.to))


def _with_column(study: Study, prepared: Prepared, change: Change, target: ChangeableFactor) -> Prepared:
    """Change a column of a polygon file, in the units whose centres lie in the change's area."""
    units = prepared.mapped_units
    assert (
        isinstance(units, RegionUnits)
        and units.xy is not None
        and isinstance(change, Scale | Shift | Reclass)
    )
    inside: NDArray[np.bool_] = np.ones(len(units.table), bool)
    if change.area:
        inside = np.isfinite(
            rasterize_scenario_area(study, prepared, change.area).at(units.grid.cells_at(units.xy))
        )
    table, column = units.table.copy(), units.factors.index(target.factor)
    table[inside, column] = _value_edit(change, target)(table[inside, column])
    return replace(prepared, study_units=replace(prepared.study_units, units=replace(units, table=table)))


def _with_layer(study: Study, prepared: Prepared, change: Change, target: ChangeableFactor) -> Prepared:
    """Change a factor's layer, and update the units' values from it."""
    layers, units, name = prepared.layers, prepared.mapped_units, change.factor
    assert layers is not None
    layer = _changed_layer(study, prepared, layers.factors[name], change, target)
    if isinstance(units, CellUnits):
        units = replace(units, layers={**units.layers, name: layer})
    else:
        assert isinstance(units, RegionUnits) and prepared.study_units.unit_map is not None
        factors, values = zonal_statistics(prepared.study_units.unit_map, {name: layer}, study.cache)
        table = units.table.copy()
        for factor, column in zip(factors, values.T, strict=True):
            if factor in units.factors:
                table[:, units.factors.index(factor)] = column
        units = replace(units, table=table)
    layers = replace(layers, factors=layers.factors | {name: layer})
    return replace(prepared, layers=layers, study_units=replace(prepared.study_units, units=units))


def _changed_layer(
    study: Study, prepared: Prepared, old: Layer, change: Change, target: ChangeableFactor
) -> Layer:
    """Return a factor's layer with the change made in its area, from the cache if it is there."""
    area = rasterize_scenario_area(study, prepared, change.area) if change.area else None

    def make(path: Path) -> None:
        if isinstance(change, AddRoad):
            roads = distance_to_features(
                _new_roads(study, old.grid, change, area), old.grid, path.with_name("new.tif")
            )
        else:
            edit = _layer_edit(study, old, change, target)

        def strip(rows: slice) -> tuple[slice, Values]:
            values = old.read(rows)
            if isinstance(change, AddRoad):
                return rows, np.minimum(values, roads.read(rows))
            new = edit(rows, values)
            return rows, np.where(np.isnan(area.read(rows)), values, new) if area else new

        metadata = {"scale": old.scale, "unit": old.unit, "classes": old.classes, "codes": old.codes}
        write_layer(path, old.grid, map(strip, old.grid.strips()), **metadata)

    files = [study.source(file).key() for file in change.files()]
    key = old.path.name, change.model_dump_json(exclude={"area"}), files, area and area.path.name
    return Layer.open(study.cache.file("changed factor", *key, make=make))


def _layer_edit(
    study: Study, old: Layer, change: Scale | Shift | Reclass | Replace, target: ChangeableFactor
) -> Callable[[slice, Values], Values]:
    """Return the function that makes a change to one strip of a layer, given its rows and values."""
    if not isinstance(change, Replace):
        edit = _value_edit(change, target)
        return lambda rows, values: edit(values)
    new = _replacement(study, old, change, target)
    if old.scale != "categorical":
        return lambda rows, values: what_if.replace_values(values, new.read(rows))
    as_old = np.array([*_matching_classes(new, old, change), np.nan], np.float32)
    return lambda rows, values: what_if.replace_values(
        values, as_old[np.nan_to_num(new.read(rows), nan=-1).astype(np.intp)]
    )


def _new_roads(study: Study, grid: Grid, change: AddRoad, area: Layer | None) -> list[shapely.Geometry]:
    """Return the new roads, clipped to the area. Ground outside the area may still come nearer to one."""
    file = change.file
    roads = (
        list(read_features(study.source(file), grid).frame.geometry) if file else [LineString(change.line)]
    )
    if area:
        inside = np.isfinite(area.read()).view(np.uint8)
        outlines = [shape(outline) for outline, _ in shapes(inside, inside, transform=grid.transform)]
        roads = list(shapely.intersection(roads, shapely.union_all(outlines)))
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
