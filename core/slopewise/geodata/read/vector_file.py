"""Opening a user's vector file or table of coordinates, in its own CRS."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import CRSError, DataLayerError, DataSourceError

from slopewise.errors import InputError
from slopewise.geodata import limits
from slopewise.geodata.checks.vectors import count_dbf_rows, validate_vector_file
from slopewise.geodata.columns.coordinates import find_coordinate_columns, read_coordinates
from slopewise.geodata.columns.values import match_name
from slopewise.geodata.crs import WGS84, Bounds, could_be_degrees, resolve_crs
from slopewise.geodata.extent import Extent
from slopewise.geodata.formats import unreadable_file_error
from slopewise.geodata.limits import CLIP_HINT, TRIM_TABLE_HINT, check_limit
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.source import Source
from slopewise.text import join_names

_KML_STYLING = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon")


def layer_names(source: Source) -> list[str]:
    """List the layers of a vector file that hold shapes."""
    with _validated_path(source) as target:
        names = _spatial_layers(target)
    check_limit(limits.MAX_LAYERS, len(names), source.name, "layers", "Export only those that you need.")
    return names


def feature_count(source: Source) -> int:
    """Count the features of the source's layer, or of all the folders of a KML file."""
    with _validated_path(source) as target:
        layers = _chosen_layers(source, target)
        return sum(
            pyogrio.read_info(target, layer=name, force_feature_count=True)["features"] for name in layers
        )


def read_vector(source: Source, max_features: int | None = None) -> tuple[gpd.GeoDataFrame, str | None]:
    """Read the features of a vector file or a table of coordinates, and return them with their CRS.

    They stay in the file's own coordinates, except that `swap_xy` is applied and heights are dropped.
    `max_features` limits how many are read from each layer of a vector file.
    """
    if source.kind() == "table":
        return _read_points(source)
    with _validated_path(source) as target:
        parts, count = {}, 0
        for layer in _chosen_layers(source, target):
            info = pyogrio.read_info(target, layer=layer, force_feature_count=True)
            count += info["features"]
            check_limit(limits.MAX_ROWS, count, source.name, "features", CLIP_HINT)
            check_limit(limits.MAX_COLUMNS, len(info["fields"]), source.name, "columns", TRIM_TABLE_HINT)
            check_limit(
                10 * limits.MAX_TABLE_CELLS,
                count * len(info["fields"]),
                source.name,
                "values",
                TRIM_TABLE_HINT,
            )
            parts[layer] = pyogrio.read_dataframe(
                target,
                layer=layer,
                force_2d=True,
                max_features=max_features,
                on_invalid="fix",
                datetime_as_string=True,
            )
    if len(parts) > 1:
        frame = pd.concat([part.assign(folder=layer) for layer, part in parts.items()], ignore_index=True)
    else:
        (frame,) = parts.values()
    if target.lower().endswith(".kml"):
        frame = frame.drop(columns=list(_KML_STYLING), errors="ignore")
    shapes = frame.geometry.to_numpy()
    check_limit(
        limits.MAX_VERTICES, shapely.get_num_coordinates(shapes).sum(), source.name, "vertices", CLIP_HINT
    )
    if target.lower().endswith(".shp"):
        _check_bounds(info["total_bounds"], bounds_of_shapes(shapes, source.name), source.name)
    if source.swap_xy:
        shapes = shapely.transform(shapes, lambda xy: xy[:, ::-1])
    frame = gpd.GeoDataFrame(pd.DataFrame(frame).drop(columns=frame.geometry.name), geometry=shapes)
    return frame, _vector_crs(source, target, info["crs"], bounds_of_shapes(shapes, source.name))


def vector_extent(source: Source) -> Extent:
    """Return where the file lies. Of a shapefile or GeoPackage, only the header is read if it says so."""
    # Sources that differ only in `study_path` are equal, and so share one cached extent.
    return replace(_cached_extent(source, source.key()), study_path=source.study_path)


@lru_cache(maxsize=256)
def _cached_extent(source: Source, version: str) -> Extent:
    if source.dataset().suffix.lower() in (".shp", ".gpkg"):
        with _validated_path(source) as target:
            info = pyogrio.read_info(target, layer=_chosen_layers(source, target)[0], force_total_bounds=True)
        if info["features"] and info["total_bounds"] and np.isfinite(info["total_bounds"]).all():
            west, south, east, north = info["total_bounds"]
            bounds = (south, west, north, east) if source.swap_xy else (west, south, east, north)
            return Extent.from_features(source, _vector_crs(source, target, info["crs"], bounds), bounds)
    frame, crs = read_vector(source)
    return Extent.from_features(source, crs, bounds_of_shapes(frame.geometry.to_numpy(), source.name))


def bounds_of_shapes(shapes: np.ndarray, name: str) -> Bounds:
    """Return the bounding box of the shapes, and refuse the file called `name` if it has none."""
    boxes = shapely.bounds(shapes).reshape(-1, 4)
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    if not len(boxes):
        raise _no_shapes_error(name)
    return (*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def _check_bounds(stated: Bounds | None, actual: Bounds, name: str) -> None:
    """Refuse a shapefile that has shapes far outside the bounds in its header.

    GDAL reads coordinates that were overwritten with zeros as corners at (0, 0).
    """
    if stated:
        low, high = np.reshape(stated, (2, 2))
        tolerance = (high - low).max() + 1e-3 * np.abs(stated).max()
        if (actual[:2] < low - tolerance).any() or (actual[2:] > high + tolerance).any():
            raise unreadable_file_error(name, "a vector file")


def read_dbf(path: Path) -> pd.DataFrame:
    """Read a dBase table that stands on its own, such as a raster's attribute table."""
    count_dbf_rows(path, "an attribute table")
    with _translate_read_errors(path.name):
        return pyogrio.read_dataframe(path, read_geometry=False)


def _no_shapes_error(name: str) -> InputError:
    return InputError(f"{name} holds no points, lines or polygons. Export it again with its features.")


def _read_points(source: Source) -> tuple[gpd.GeoDataFrame, str | None]:
    """Read a table as points, from its coordinate columns. A row without coordinates gets no shape."""
    table = read_table(source)
    columns = find_coordinate_columns(source, table.columns)
    if columns is None:
        raise InputError(
            f"{source.name} has no columns called x and y, or longitude and latitude. Set `x` and `y` for this "
            f"file to two of its columns: {join_names(table.columns)}."
        )
    xy, crs = read_coordinates(source, table, *columns)
    points = np.where(np.isnan(xy[:, 0]), None, shapely.points(xy))
    frame = gpd.GeoDataFrame(table.drop(columns="geometry", errors="ignore"), geometry=points)
    frame.attrs = table.attrs
    return frame, crs


def _vector_crs(source: Source, target: str, stated: str | None, bounds: Bounds) -> str | None:
    """Return the CRS in force, given the one that GDAL reports for the file."""
    # GDAL calls every GeoJSON without a CRS WGS84, also those that hold metres.
    implied = target.startswith("GeoJSON:") and stated in (WGS84, "EPSG:4979")
    return resolve_crs(source, None if implied and not could_be_degrees(bounds) else stated)


def _spatial_layers(target: str) -> list[str]:
    return [str(name) for name, shape in pyogrio.list_layers(target) if shape]


def _chosen_layers(source: Source, target: str) -> list[str]:
    """List the layers to read: the source's own, or all the folders of a KML file, which GDAL calls layers."""
    names = _spatial_layers(target)
    if not names:
        raise _no_shapes_error(source.name)
    if source.layer:
        return [match_name(names, source.layer, source.name, "layer")]
    if len(names) > 1 and not target.lower().endswith(".kml"):
        raise InputError(
            f"{source.name} has several layers: {join_names(names)}. Set `layer` for this file to one of them."
        )
    return names


@contextmanager
def _translate_read_errors(name: str) -> Iterator[None]:
    """Raise the errors of pyogrio and shapely as InputErrors about the file called `name`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} has text that is not in the encoding it states. Export it again as UTF-8."
        ) from error
    except (
        DataSourceError,
        DataLayerError,
        shapely.errors.ShapelyError,
        CRSError,
        ValueError,
    ) as error:
        raise unreadable_file_error(name, "a vector file") from error


@contextmanager
def _validated_path(source: Source) -> Iterator[str]:
    """Check a vector file, and yield the path to give pyogrio. A failure to read it is raised as an InputError."""
    if source.kind() != "vector":
        raise InputError(
            f"{source.name} is not a vector file. Use a shapefile, GeoPackage, GeoJSON or KML here."
        )
    path = source.dataset()
    validate_vector_file(path, source.name, Source(source.path).key())
    with _translate_read_errors(source.name):
        yield f"GeoJSON:{path}" if path.suffix.lower() in (".json", ".geojson") else str(path)
