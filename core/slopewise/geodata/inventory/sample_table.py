"""Reading ready-made samples: a table, or a file of polygons or points, with a label and factor columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.columns.coordinates import find_coordinate_columns, read_coordinates
from slopewise.geodata.columns.roles import (
    exclusion_reason,
    infer_scale,
    is_area_proxy,
    is_size_name,
    leaks_label,
    parse_label,
)
from slopewise.geodata.columns.values import as_classes, as_numbers, match_name, parse_numeric_column
from slopewise.geodata.crs import WGS84, bounds_of, could_be_degrees, crs_name, metric_crs, transform_points
from slopewise.geodata.extent import Extent, validate_georeferencing
from slopewise.geodata.factor import Factor, MeasurementScale
from slopewise.geodata.inventory.duplicates import duplicate_notes, find_duplicate_points, find_duplicate_rows
from slopewise.geodata.limits import MAX_CLASSES
from slopewise.geodata.nodata import as_bearings
from slopewise.geodata.read.storing import too_many_classes_error
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source
from slopewise.text import count_notes, join_names, pluralize


@dataclass(frozen=True)
class SampleTable:
    """The factor values, landslide count and position of each usable row of a file.

    `rows` are their positions in the frame that `read_table` or `read_features` gives. `xy` is in metres.
    """

    factors: tuple[Factor, ...]
    values: NDArray[np.float32]
    landslides: NDArray[np.int64]
    xy: NDArray[np.float64] | None
    rows: NDArray[np.int64]
    has_polygons: bool
    notes: tuple[str, ...] = ()


def read_sample_table(
    source: Source,
    label: str | None,
    columns: Sequence[str] | None = None,
    scales: Mapping[str, MeasurementScale] | None = None,
) -> SampleTable:
    """Read a file's label, coordinates and factor columns, dropping the rows that lack a label or a position.

    `columns` are the factors, which keep those names; by default every usable column is one. A column's measurement
    scale is inferred unless `scales` gives it. With no `label`, no row has a landslide.
    """
    source.validate_options()
    file, shapes = source.name, None
    if source.kind() == "table":
        frame = read_table(source)
        notes = list(frame.attrs["notes"])
    else:
        features = read_features(source, None)
        frame, notes = pd.DataFrame(features.frame.drop(columns="geometry")), list(features.notes)
        shapes = features.frame.geometry.to_numpy()
    label = label and match_name(frame.columns, label, file)
    counts = parse_label(frame[label], file) if label else pd.Series(0.0, frame.index)
    keep = counts.notna().to_numpy()
    notes += count_notes(((~keep).sum(), "row", "Dropped {} with no label."))
    others = [name for name in frame.columns if name != label]

    xy, xy_columns = None, None
    if shapes is not None:
        xy = shapely.get_coordinates(shapely.point_on_surface(shapes))
    elif xy_columns := find_coordinate_columns(source, others):
        xy, crs_notes = _coordinates_m(source, frame, *xy_columns)
        placed = np.isfinite(xy).all(axis=1)
        notes += crs_notes + count_notes(((keep & ~placed).sum(), "row", "Dropped {} with no coordinates."))
        keep = keep & placed
    frame, landslides = frame[keep], counts[keep].to_numpy(np.int64)
    if label and (landslides.all() or not landslides.any()):
        raise InputError(
            f'{file}: the label "{label}" marks {"every" if landslides.any() else "no"} row as a landslide. '
            "A model needs rows with landslides and rows with none (0, FALSE or no)."
        )

    areas = None if shapes is None else shapely.area(shapes[keep])
    has_polygons = areas is not None and bool(areas.any())
    areas = areas if has_polygons else None
    if columns is None:
        columns, left_out = _usable_columns(
            frame[[name for name in others if name not in (xy_columns or ())]], areas, landslides > 0
        )
        notes += left_out
    if not columns:
        raise InputError(f"{file} has no column that can serve as a factor. {' '.join(notes)}".strip())
    given = {match_name(frame.columns, name, file): scale for name, scale in (scales or {}).items()}
    factors, values = [], np.empty((len(frame), len(columns)), np.float32)
    for index, name in enumerate(columns):
        column = frame[match_name(frame.columns, name, file)]
        if column.name == label:
            raise InputError(f'{file}: "{name}" is the label, so it cannot be a factor too.')
        scale = given.get(column.name) or infer_scale(column)
        values[:, index], classes = _parse_factor(column, scale, areas, file)
        factors.append(Factor(name, scale, classes, "°" if scale == "circular" else ""))
        notes += _factor_notes(factors[-1], values[:, index], is_inferred=column.name not in given)
        if leaks_label(column, landslides > 0):
            notes.append(
                f'"{name}" repeats the label in another form, so scores that use it mean nothing. Leave it out.'
            )
    kept_xy = None if xy is None else xy[keep]
    return SampleTable(
        tuple(factors), values, landslides, kept_xy, np.flatnonzero(keep), has_polygons, tuple(notes)
    )


def merge_duplicate_rows(table: SampleTable) -> SampleTable:
    """Keep one landslide row of each pile of duplicates. Polygons are mapping units, so all of them stay."""
    if table.has_polygons:
        return table
    positives = np.flatnonzero(table.landslides)
    if table.xy is None:
        representative = find_duplicate_rows(
            table.values[positives], np.delete(table.values, positives, axis=0)
        )
    else:
        representative = find_duplicate_points(table.xy[positives])
    kept = np.delete(np.arange(len(table.rows)), positives[representative != np.arange(len(positives))])
    return replace(
        table,
        values=table.values[kept],
        landslides=table.landslides[kept],
        xy=None if table.xy is None else table.xy[kept],
        rows=table.rows[kept],
        notes=(*table.notes, *duplicate_notes(representative)),
    )


def _coordinates_m(
    source: Source, frame: pd.DataFrame, x: str, y: str
) -> tuple[NDArray[np.float64], list[str]]:
    """Read two columns as coordinates, projected to metres if they are degrees, with notes on what was done."""
    xy, crs = read_coordinates(source, frame, x, y)
    notes = [f'Took "{x}" and "{y}" as the coordinates.']
    known = xy[np.isfinite(xy).all(axis=1)]
    if not len(known):
        raise InputError(
            f'{source.name} has no usable coordinates in "{x}" and "{y}". Fill those columns in or remove them.'
        )
    bounds = bounds_of(known)
    if crs is None:
        if not (could_be_degrees(bounds) and max(abs(bounds[1]), abs(bounds[3])) <= 90 and (known % 1).any()):
            return xy, notes
        crs = WGS84
    validate_georeferencing(Extent.from_features(source, crs, bounds))
    target = metric_crs(crs, bounds)
    if target != crs:
        notes.append(f"Converted them from {crs_name(crs)} to metres in {crs_name(target)}.")
    return transform_points(xy, crs, target), notes


def _usable_columns(
    frame: pd.DataFrame, areas: NDArray[np.float64] | None, is_landslide: NDArray[np.bool_]
) -> tuple[list[str], list[str]]:
    """Return the columns that can serve as factors, and notes on why the others cannot."""
    stated = (as_numbers(frame[name]) for name in frame.columns if is_size_name(name))
    sizes = next(stated, None) if areas is None else pd.Series(areas, frame.index)
    by_reason: dict[str | None, list[str]] = {}
    for name in frame.columns:
        reason = exclusion_reason(frame[name])
        if reason is None and sizes is not None and is_area_proxy(frame[name], sizes):
            reason = "the size of a unit"
        if reason is None and leaks_label(frame[name], is_landslide):
            reason = "a restatement of the label"
        by_reason.setdefault(reason, []).append(name)
    usable = by_reason.pop(None, [])
    return usable, [
        f"Left out as {reason}: {join_names(names, len(names))}." for reason, names in by_reason.items()
    ]


def _parse_factor(
    column: pd.Series, scale: MeasurementScale, areas: NDArray[np.float64] | None, file: str
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Parse a column as numbers, bearings or class codes, and return them with any class names.

    Classes are numbered from the commonest, by area if the rows are polygons.
    """
    if scale != "categorical":
        numbers = parse_numeric_column(column, file)
        if scale == "continuous":
            return numbers, ()
        # One negative value is the code for flat ground; many are bearings from -180 to 180.
        negative = numbers < 0
        signed = numbers[negative].min(initial=0) < -2 and len(np.unique(numbers[negative])) > 1
        return as_bearings(numbers if signed else np.where(negative, np.nan, numbers)), ()
    index, names = as_classes(column)
    if len(names) > MAX_CLASSES:
        raise too_many_classes_error(f'{file}: column "{column.name}"')
    known = ~np.isnan(index)
    sizes = np.bincount(index[known].astype(np.int64), None if areas is None else areas[known])
    order = np.argsort(-sizes, kind="stable")
    index[known] = np.argsort(order)[index[known].astype(np.int64)]
    return index, tuple(names[code] for code in order)


def _factor_notes(factor: Factor, values: NDArray[np.float32], is_inferred: bool) -> list[str]:
    """Return notes on a factor's inferred scale and on its missing values."""
    notes = []
    if is_inferred and factor.scale == "categorical":
        notes.append(f'Read "{factor.name}" as {pluralize(len(factor.classes), "class")}.')
    if is_inferred and factor.scale == "circular":
        notes.append(f'Read "{factor.name}" as compass bearings.')
    lacking = "is flat or missing" if factor.scale == "circular" else "is missing"
    return notes + count_notes((np.isnan(values).sum(), "row", f'"{factor.name}" {lacking} in {{}}.'))
