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

from slopewise.errors import InputError
from slopewise.geodata.burning import burn
from slopewise.geodata.factor import Factor
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, write_layer
from slopewise.geodata.vectors import burn_area, read_features
from slopewise.geodata.wording import listed
from slopewise.mapping.what_if import changes as edits
from slopewise.mapping.what_if.evidence import MIN_SUPPORT, Evidence
from slopewise.progress import Event, Reporter
from slopewise.study.answers import HOLD_CONSTANT
from slopewise.study.files import FactorSettings
from slopewise.study.folder import Study
from slopewise.study.scenarios import AddRoad, Area, Change, Reclass, Replace, Scale, Shift
from slopewise.study.settings import checked
from slopewise.terrain.distance import distance_to
from slopewise.units.base import Values
from slopewise.units.cells import Cells
from slopewise.units.regions import Regions
from slopewise.units.zonal import summarise
from slopewise.workflow.factor_layers import factor_layer
from slopewise.workflow.preparation import Prepared

TERRAIN_STAYS = (
    "Terrain factors all come from one DEM, so one changed alone would describe ground that cannot exist. To "
    "try earthworks, make a study with the new DEM and apply the run to it."
)
_ASKED = {
    "scale": "scaled",
    "shift": "shifted",
    "reclass": "given another class",
    "replace": "replaced by a file",
    "add_road": "given a new road",
}


@dataclass(frozen=True)
class Changeable:
    """A factor with the kinds of change that suit it. `entry` is None for a ready column, which has no layer."""

    factor: Factor
    entry: FactorSettings | None

    @property
    def is_distance(self) -> bool:
        return self.entry is not None and self.entry.kind == "distance"

    @property
    def kinds(self) -> tuple[str, ...]:
        own = {"continuous": ("scale", "shift"), "categorical": ("reclass",), "circular": ()}
        return own[self.factor.scale] + ("replace",) * bool(self.entry) + ("add_road",) * self.is_distance


def changeable_factors(prepared: Prepared) -> dict[str, Changeable]:
    """The user's own factors that have a say in the map. What is derived from one follows it, and terrain stays."""
    settings, layers = prepared.study.settings, prepared.layers.factors if prepared.layers else {}
    in_use = {factor.family or factor.name for factor in prepared.samples.factors}
    in_use -= settings.corridors(HOLD_CONSTANT).keys()
    entries = {entry.name: entry for entry in settings.factors if entry.path}
    return {
        factor.name: Changeable(factor, entries.get(factor.name))
        for factor in prepared.built.offered
        if factor.name in in_use and (factor.name in entries or factor.name not in layers)
    }


def with_changes(
    study: Study, prepared: Prepared, changes: Sequence[Change], evidence: Evidence, report: Reporter
) -> Prepared:
    """Layers change cell by cell and units are summed up anew, so a unit's spread and majority follow."""
    offered = changeable_factors(prepared)
    for done, change in enumerate(changes):
        report(Event("Changing the layers", done / len(changes)))
        target = _target(study, change, offered)
        if isinstance(change, Reclass):
            _require_support(change, target.factor, evidence)
        prepared = (_with_layer if target.entry else _with_column)(study, prepared, change, target)
    return prepared


def area_layer(study: Study, prepared: Prepared, area: Area) -> Layer:
    """1 on the cells whose centres lie in the area, and NaN elsewhere."""
    grid, unit_map = prepared.grid, prepared.built.unit_map
    assert grid is not None
    if area.file:
        return burn_area(study.source(area.file), grid, study.cache)
    if area.units_at and not unit_map:
        raise InputError("The area is made of picked units, and the study now maps cells. Draw it instead.")
    labels = unit_map.labels if unit_map and area.units_at else None

    def make(path: Path) -> None:
        if labels:
            picked = labels.at(grid.cells_at(area.units_at))
            inside = (np.isin(labels.read(rows), picked[picked > 0]) for rows in grid.strips())
            strips = zip(grid.strips(), (np.where(cells, 1, np.nan) for cells in inside), strict=True)
            layer = write_layer(path, grid, strips)
        else:
            drawn = shapely.make_valid(
                shapely.Polygon(area.polygon), method="structure", keep_collapsed=False
            )
            layer = write_layer(path, grid, burn(np.array([drawn]), 1, grid))
        if not layer.coverage:
            raise InputError("The area holds no cell of the map. Draw it larger, or on the mapped ground.")

    key = area.polygon, area.units_at, labels and labels.path.name, grid
    return Layer.open(study.cache.file("scenario area", *key, make=make))


def _target(study: Study, change: Change, offered: dict[str, Changeable]) -> Changeable:
    if change.factor in study.settings.terrain_factors:
        raise InputError(f"'{change.factor}' cannot be changed. {TERRAIN_STAYS}")
    if change.factor in study.settings.corridors(HOLD_CONSTANT):
        raise InputError(
            f"'{change.factor}' is held constant on the map, as it tells where people looked, so changing it would "
            "change nothing. Undo that answer and train again."
        )
    if change.factor not in offered:
        choices = (
            f"Choose from {listed(offered)}." if offered else "Add a factor of your own and train again."
        )
        raise InputError(f"The run has no factor '{change.factor}' that can be changed. {choices}")
    target = offered[change.factor]
    if change.kind not in target.kinds:
        ways = listed(_ASKED[kind] for kind in target.kinds) or "left as it is"
        raise InputError(f"'{change.factor}' cannot be {_ASKED[change.kind]}. It can be {ways}.")
    return target


def _require_support(change: Reclass, factor: Factor, evidence: Evidence) -> None:
    for name in (*change.classes, change.to):
        if name not in factor.classes:
            raise InputError(f"'{factor.name}' has no class '{name}'. Choose from {listed(factor.classes)}.")
    classes = evidence.classes[factor.name]
    wanted = classes[factor.classes.index(change.to)]
    if not wanted.is_enough:
        known = listed(one.name for one in classes if one.is_enough)
        raise InputError(
            f"No answer: training saw too little of '{wanted.name}' (landslides: {wanted.landslides:,}, "
            f"non-landslides: {wanted.non_landslides:,}; a support of {wanted.support}, where {MIN_SUPPORT} is "
            "needed), so the model's score for it is a guess. "
            + (f"It can answer for {known}." if known else "Map more landslides first.")
        )


def _value_edit(change: Scale | Shift | Reclass, target: Changeable) -> Callable[[Values], Values]:
    if isinstance(change, Scale):
        return partial(edits.scaled, percent=change.percent)
    if isinstance(change, Shift):
        return partial(edits.shifted, by=change.by, lowest=0 if target.is_distance else -np.inf)
    names = target.factor.classes
    classes = [names.index(name) for name in change.classes or names]
    return partial(edits.reclassed, classes=classes, to=names.index(change.to))


def _with_column(study: Study, prepared: Prepared, change: Change, target: Changeable) -> Prepared:
    """A ready column has one value a unit, which changes if the unit's centre lies in the area."""
    units = prepared.mapped
    assert isinstance(units, Regions) and units.xy is not None and isinstance(change, Scale | Shift | Reclass)
    inside: NDArray[np.bool_] = np.ones(len(units.table), bool)
    if change.area:
        inside = np.isfinite(area_layer(study, prepared, change.area).at(units.grid.cells_at(units.xy)))
    table, column = units.table.copy(), units.factors.index(target.factor)
    table[inside, column] = _value_edit(change, target)(table[inside, column])
    return replace(prepared, built=replace(prepared.built, units=replace(units, table=table)))


def _with_layer(study: Study, prepared: Prepared, change: Change, target: Changeable) -> Prepared:
    layers, units, name = prepared.layers, prepared.mapped, change.factor
    assert layers is not None
    layer = _changed_layer(study, prepared, layers.factors[name], change, target)
    if isinstance(units, Cells):
        units = replace(units, layers={**units.layers, name: layer})
    else:
        assert isinstance(units, Regions) and prepared.built.unit_map is not None
        factors, values = summarise(prepared.built.unit_map, {name: layer}, study.cache)
        table = units.table.copy()
        for factor, column in zip(factors, values.T, strict=True):
            if factor in units.factors:
                table[:, units.factors.index(factor)] = column
        units = replace(units, table=table)
    layers = replace(layers, factors=layers.factors | {name: layer})
    return replace(prepared, layers=layers, built=replace(prepared.built, units=units))


def _changed_layer(study: Study, prepared: Prepared, old: Layer, change: Change, target: Changeable) -> Layer:
    area = area_layer(study, prepared, change.area) if change.area else None

    def make(path: Path) -> None:
        if isinstance(change, AddRoad):
            roads = distance_to(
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

        facts = {"scale": old.scale, "unit": old.unit, "classes": old.classes, "codes": old.codes}
        write_layer(path, old.grid, map(strip, old.grid.strips()), **facts)

    files = [study.source(file).key() for file in change.files()]
    key = old.path.name, change.model_dump_json(exclude={"area"}), files, area and area.path.name
    return Layer.open(study.cache.file("changed factor", *key, make=make))


def _layer_edit(
    study: Study, old: Layer, change: Scale | Shift | Reclass | Replace, target: Changeable
) -> Callable[[slice, Values], Values]:
    if not isinstance(change, Replace):
        edit = _value_edit(change, target)
        return lambda rows, values: edit(values)
    new = _replacement(study, old, change, target)
    if old.scale != "categorical":
        return lambda rows, values: edits.replaced(values, new.read(rows))
    as_old = np.array([*_matching_classes(new, old, change), np.nan], np.float32)
    return lambda rows, values: edits.replaced(
        values, as_old[np.nan_to_num(new.read(rows), nan=-1).astype(np.intp)]
    )


def _new_roads(study: Study, grid: Grid, change: AddRoad, area: Layer | None) -> list[shapely.Geometry]:
    """An area limits the roads themselves; ground outside it may still come nearer to one."""
    file = change.file
    roads = (
        list(read_features(study.source(file), grid).frame.geometry) if file else [LineString(change.line)]
    )
    if area:
        inside = np.isfinite(area.read()).view(np.uint8)
        outlines = [shape(outline) for outline, _ in shapes(inside, inside, transform=grid.transform)]
        roads = list(shapely.intersection(roads, shapely.union_all(outlines)))
        if shapely.is_empty(roads).all():
            raise InputError("None of the new road lies in the area. Choose another area, or everywhere.")
    return roads


def _replacement(study: Study, old: Layer, change: Replace, target: Changeable) -> Layer:
    """Features are read as the factor's own were; a raster holds the values themselves."""
    entry, source = target.entry, study.source(change.file)
    assert entry is not None
    is_raster = source.kind() == "raster"
    kind = entry.kind if entry.kind in ("distance", "interpolated") and not is_raster else old.scale
    written = dict(change.file) | {"name": entry.name, "kind": kind}
    if not (is_raster or kind == "distance"):
        written["column"] = change.column or entry.column
    if kind == "interpolated":
        written["method"] = entry.method
    new = factor_layer(study, checked(FactorSettings, written, source.name), old.grid)
    if new.unit and old.unit and new.unit != old.unit:
        raise InputError(f"{source.name} is in {new.unit}, but '{entry.name}' is in {old.unit}. Convert it.")
    return new


def _matching_classes(new: Layer, old: Layer, change: Replace) -> list[int]:
    """The study's class for each of the new layer's: by name or, for a bare number, by code."""
    index = {f"{code:.15g}": number for number, code in enumerate(old.codes)}
    index |= {name.casefold(): number for number, name in enumerate(old.classes)}
    index |= {name: number for number, name in enumerate(old.classes)}
    matches = {name: index.get(name, index.get(name.casefold())) for name in new.classes}
    if unknown := [name for name, number in matches.items() if number is None]:
        raise InputError(
            f"No answer: {Path(change.file.path).name} has classes of '{change.factor}' that the model has "
            f"never seen ({listed(unknown)}). Name each as one of {listed(old.classes)}."
        )
    return [number for number in matches.values() if number is not None]
