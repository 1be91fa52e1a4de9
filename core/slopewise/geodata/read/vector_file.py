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
    """The layers that hold shapes."""
    with _opened(source) as target:
        names = _layers(target)
    check_limit(limits.MAX_LAYERS, len(names), source.name, "layers", "Export only those that you need.")
    return names


def feature_count(source: Source) -> int:
    with _opened(source) as target:
        layers = _chosen_layers(source, target)
        return sum(
            pyogrio.read_info(target, layer=name, force_feature_count=True)["features"] for name in layers
        )


def read_vector(source: Source, max_features: int | None = None) -> tuple[gpd.GeoDataFrame, str | None]:
    """The features (the first `most`) as they are but for `swap_xy` and heights, and their CRS."""
    if source.kind() == "table":
        return _read_points(source)
    with _opened(source) as target:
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
        _require_within(info["total_bounds"], bounds_of_shapes(shapes, source.name), source.name)
    if source.swap_xy:
        shapes = shapely.transform(shapes, lambda xy: xy[:, ::-1])
    frame = gpd.GeoDataFrame(pd.DataFrame(frame).drop(columns=frame.geometry.name), geometry=shapes)
    return frame, _crs(source, target, info["crs"], bounds_of_shapes(shapes, source.name))


def vector_extent(source: Source) -> Extent:
    """Where the file lies, from its header if it has one."""
    return replace(
        _extent(source, source.key()), study_path=source.study_path
    )  # which the cache does not tell apart


@lru_cache(maxsize=256)
def _extent(source: Source, version: str) -> Extent:
    if source.dataset().suffix.lower() in (".shp", ".gpkg"):
        with _opened(source) as target:
            info = pyogrio.read_info(target, layer=_chosen_layers(source, target)[0], force_total_bounds=True)
        if info["features"] and info["total_bounds"] and np.isfinite(info["total_bounds"]).all():
            west, south, east, north = info["total_bounds"]
            bounds = (south, west, north, east) if source.swap_xy else (west, south, east, north)
            return Extent.from_features(source, _crs(source, target, info["crs"], bounds), bounds)
    frame, crs = read_vector(source)
    return Extent.from_features(source, crs, bounds_of_shapes(frame.geometry.to_numpy(), source.name))


def bounds_of_shapes(shapes: np.ndarray, name: str) -> Bounds:
    boxes = shapely.bounds(shapes).reshape(-1, 4)
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    if not len(boxes):
        raise _no_shapes(name)
    return (*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def _require_within(stated: Bounds | None, found: Bounds, name: str) -> None:
    """A shapefile's header says where its shapes lie. One far outside has had its coordinates overwritten."""
    if stated:
        low, high = np.reshape(stated, (2, 2))
        slack = (high - low).max() + 1e-3 * np.abs(stated).max()
        if (found[:2] < low - slack).any() or (found[2:] > high + slack).any():
            raise unreadable_file_error(name, "a vector file")


def read_dbf(path: Path) -> pd.DataFrame:
    count_dbf_rows(path, "an attribute table")
    with _reading(path.name):
        return pyogrio.read_dataframe(path, read_geometry=False)


def _no_shapes(name: str) -> InputError:
    return InputError(f"{name} holds no points, lines or polygons. Export it again with its features.")


def _read_points(source: Source) -> tuple[gpd.GeoDataFrame, str | None]:
    table = read_table(source)
    columns = find_coordinate_columns(source, table.columns)
    if columns is None:
        raise InputError(
            f"{source.name} has no columns called x and y, or longitude and latitude. Set x and y on it "
            f"to two of its columns: {join_names(table.columns)}."
        )
    xy, crs = read_coordinates(source, table, *columns)
    points = np.where(np.isnan(xy[:, 0]), None, shapely.points(xy))
    frame = gpd.GeoDataFrame(table.drop(columns="geometry", errors="ignore"), geometry=points)
    frame.attrs = table.attrs
    return frame, crs


def _crs(source: Source, target: str, stated: str | None, bounds: Bounds) -> str | None:
    # GDAL calls every GeoJSON without a CRS WGS84, also those that hold metres.
    implied = target.startswith("GeoJSON:") and stated in (WGS84, "EPSG:4979")
    return resolve_crs(source, None if implied and not could_be_degrees(bounds) else stated)


def _layers(target: str) -> list[str]:
    return [str(name) for name, shape in pyogrio.list_layers(target) if shape]


def _chosen_layers(source: Source, target: str) -> list[str]:
    """The source's layer. The folders of a KML file, which GDAL calls layers, are read together."""
    names = _layers(target)
    if not names:
        raise _no_shapes(source.name)
    if source.layer:
        return [match_name(names, source.layer, source.name, "layer")]
    if len(names) > 1 and not target.lower().endswith(".kml"):
        raise InputError(
            f'{source.name} has several layers: {join_names(names)}. Choose one, as in layer = "{names[0]}".'
        )
    return names


@contextmanager
def _reading(name: str) -> Iterator[None]:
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
def _opened(source: Source) -> Iterator[str]:
    """The name to give pyogrio, once the content is known to be sound."""
    if source.kind() != "vector":
        raise InputError(
            f"{source.name} is not a vector file. Use a shapefile, GeoPackage, GeoJSON or KML here."
        )
    path = source.dataset()
    validate_vector_file(path, source.name, Source(source.path).key())
    with _reading(source.name):
        yield f"GeoJSON:{path}" if path.suffix.lower() in (".json", ".geojson") else str(path)
