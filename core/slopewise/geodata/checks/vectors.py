"""The checks that a vector file must pass before GDAL opens it.

pyogrio cannot be restricted to one driver, and some drivers follow links to files and URLs. GDAL also reads many a
damaged file as one with fewer features. So each format is first checked by a parser that does neither.
"""

import json
import re
import sqlite3
import struct
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

import numpy as np

from slopewise.errors import InputError
from slopewise.geodata import limits
from slopewise.geodata.checks.crs_text import crs_references_file, validate_prj
from slopewise.geodata.formats import (
    dataset_files,
    external_reference_error,
    sidecar_candidates,
    unreadable_file_error,
)
from slopewise.geodata.limits import CLIP_HINT, TRIM_TABLE_HINT, check_limit

_SHAPEFILE_CODE, _SHAPEFILE_HEADER_BYTES = 9994, 100
_NULL_WORDS, _EMPTY_WORDS = 2, 38  # the longest records of no shape, and of a shape with no points
_SNIFFED_BYTES = 1000  # GDAL chooses a driver by a file's first 1,024
_OTHER_DRIVERS = re.compile(rb"<(OGRVRT|OGRWFS|(wfs:)?WFS_Capabilities|CSW_)", re.IGNORECASE)
_SPATIAL_INDEX = re.compile(
    r'CREATE VIRTUAL TABLE ("([^"]|"")+"|\w+) USING rtree\([\w\s,"]+\)', re.IGNORECASE
)
# An old version of the standard asked for these. GDAL never reads them.
_HARMLESS_VIEWS = "st_spatial_ref_sys", "spatial_ref_sys", "st_geometry_columns", "geometry_columns"


def validate_vector_file(path: Path, name: str, version: str) -> None:
    """Refuse a vector file that is damaged, is past a limit, or leads to another file or a URL.

    `version` identifies the content, so that each version of a file is parsed only once.
    """
    validate_prj(path)
    for sidecar in sidecar_candidates(path):
        if sidecar.name in (f"{path.name}-wal", f"{path.name}-journal") and sidecar.stat().st_size:
            raise InputError(
                f"{name} has changes that are so far saved only in {sidecar.name}. Close it in the program that has "
                f"it open, and then use {name} on its own."
            )
    _check_content(path, name, version)


@lru_cache(maxsize=256)
def _check_content(path: Path, name: str, version: str) -> None:
    """Run the check of the file's format. Every suffix in `formats.VECTOR_SUFFIXES` needs one."""
    check = {
        ".shp": _check_shapefile,
        ".gpkg": _check_geopackage,
        ".geojson": _check_geojson,
        ".json": _check_geojson,
        ".kml": _check_kml,
    }[path.suffix.lower()]
    try:
        check(path, name)
    except (ValueError, LookupError, TypeError, RecursionError, expat.ExpatError, sqlite3.Error) as error:
        raise unreadable_file_error(name, "a vector file") from error


def _read_text(path: Path, name: str) -> bytes:
    check_limit(limits.MAX_TEXT_BYTES, path.stat().st_size, name, "bytes", "Save it as a GeoPackage.")
    return path.read_bytes()


def _check_geojson(path: Path, name: str) -> None:
    """Refuse a GeoJSON file with a linked CRS, a malformed feature or too many columns.

    Any object may have a `crs`, which GDAL downloads if it is a link. GDAL silently skips a malformed feature.
    """
    properties: set[str] = set()

    def check(pairs: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        members = [(key.partition("\0")[0].lower(), value) for key, value in pairs]  # as GDAL compares them
        objects = [(key, value) for key, value in members if isinstance(value, tuple)]
        for key, value in objects:
            if key == "crs" and _is_linked(value):
                raise external_reference_error(name)
            if key == "properties":
                properties.update(inner for inner, _ in value)
        if ("type", "FeatureCollection") in members and not all(
            isinstance(one, tuple) and ("type", "Feature") in one for one in dict(members)["features"]
        ):
            raise ValueError("GDAL would skip a feature.")
        # Lists are dropped, so that the coordinates are never all in memory at once.
        return [(key, value) for key, value in members if not isinstance(value, list)]

    text = _read_text(path, name).decode("utf-8-sig", errors="replace")
    json.loads(text, object_pairs_hook=lambda pairs: tuple(check(pairs)), parse_float=len, strict=False)
    check_limit(limits.MAX_COLUMNS, len(properties), name, "columns", TRIM_TABLE_HINT)


def _is_linked(members: tuple[tuple[str, Any], ...]) -> bool:
    """Return whether the members of a `crs` object, at any depth, name a file or a URL."""
    return any(
        key in ("href", "url")
        or (_is_linked(value) if isinstance(value, tuple) else crs_references_file(str(value)))
        for key, value in members
    )


def _check_kml(path: Path, name: str) -> None:
    """Refuse a KML file that declares entities, or that another of GDAL's drivers would open.

    The root `<kml` must lie within the first bytes. Otherwise the GML driver, which fetches schemas, can take the
    file.
    """
    content, parser = _read_text(path, name), expat.ParserCreate()

    def refuse(*_: object) -> NoReturn:
        raise external_reference_error(name)

    def check_root(tag: str, attributes: object) -> None:
        if tag not in ("kml", "kml:kml") or parser.CurrentByteIndex > _SNIFFED_BYTES:
            raise ValueError(tag)
        parser.StartElementHandler = None

    if _OTHER_DRIVERS.search(content, 0, 1 << 16):
        raise ValueError("Another driver would take it.")
    parser.StartElementHandler, parser.EntityDeclHandler = check_root, refuse
    parser.Parse(content, True)


def _check_geopackage(path: Path, name: str) -> None:
    """Refuse a GeoPackage that runs SQL of its own, is damaged, or has a CRS that names a file.

    GDAL evaluates views, virtual tables and generated columns without any bound. It also reads a file with no
    spatial index whose last page is cut short, and returns wrong features.
    """
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        database.executescript("PRAGMA trusted_schema = OFF; PRAGMA ignore_check_constraints = ON")
        entries = database.execute("SELECT lower(type), name, rootpage, sql FROM sqlite_master").fetchall()
        views = [entry for kind, entry, *_ in entries if kind == "view"]
        tables = [entry for kind, entry, page, _ in entries if kind == "table" and page]
        virtual = [sql for kind, _, page, sql in entries if kind == "table" and not page]
        check_limit(
            10 * limits.MAX_LAYERS, len(tables), name, "tables", "Export only the layer that you need."
        )
        generated = "SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden = 2"
        listed = "SELECT 1 FROM gpkg_contents WHERE lower(table_name) = ?"
        if (
            set(views).difference(_HARMLESS_VIEWS)
            or not all(map(_SPATIAL_INDEX.fullmatch, virtual))
            or any(database.execute(generated, [table]).fetchone() for table in tables)
            or any(database.execute(listed, [view]).fetchone() for view in views)
        ):
            raise InputError(
                f"{name} holds a view, a virtual table or a computed column, and only plain tables are read. "
                "Export the layer to a new GeoPackage."
            )
        pages, page_bytes = (
            database.execute(f"PRAGMA page_{key}").fetchone()[0] for key in ("count", "size")
        )
        if pages * page_bytes > path.stat().st_size or database.execute(
            "PRAGMA quick_check(1)"
        ).fetchone() != ("ok",):
            raise ValueError("The database is not whole.")
        for row in database.execute("SELECT * FROM gpkg_spatial_ref_sys"):
            if any(crs_references_file(str(value)) for value in row):
                raise external_reference_error(name)


def _check_shapefile(path: Path, name: str) -> None:
    """Refuse a shapefile whose .shp, .shx and .dbf do not agree on every record.

    GDAL reads one that is cut short or zero-filled without an error, and returns features with no shape or no
    values.
    """
    files = {file.suffix.lower(): file for file in dataset_files(path).values()}
    for file in files[".shp"], files[".shx"]:
        code, words = struct.unpack(">i20xi", _read_header(file, 28))
        if code != _SHAPEFILE_CODE or not _SHAPEFILE_HEADER_BYTES <= 2 * words <= file.stat().st_size:
            raise unreadable_file_error(file.name, "part of a shapefile")
    count = (2 * words - _SHAPEFILE_HEADER_BYTES) // 8
    check_limit(limits.MAX_ROWS, count, name, "features", CLIP_HINT)
    check_limit(32 * limits.MAX_VERTICES, path.stat().st_size, name, "bytes", CLIP_HINT)
    if count_dbf_rows(files[".dbf"], "part of a shapefile") != count:
        raise unreadable_file_error(files[".dbf"].name, "part of a shapefile")
    index = np.fromfile(files[".shx"], ">u4", 2 * count, offset=_SHAPEFILE_HEADER_BYTES).astype(np.int64)
    starts, lengths = index.reshape(-1, 2).T  # in words of two bytes, as all lengths in a shapefile
    content = np.memmap(path, ">u2", "r", shape=path.stat().st_size // 2)
    stated = content[starts + 2].astype(np.int64) << 16 | content[starts + 3]
    order = np.argsort(starts)
    ends = np.append(_SHAPEFILE_HEADER_BYTES // 2, (starts + 4 + lengths)[order])
    if (stated != lengths).any() or (ends > np.append(starts[order], len(content))).any():
        raise ValueError("The index does not fit the shapes.")
    if count:
        # If its type or its count of points is overwritten with zeros, GDAL reads a feature with no shape.
        last = content[starts[order[-1]] + 4 : ends[-1]]
        if (len(last) > _NULL_WORDS and not last.any()) or (len(last) > _EMPTY_WORDS and not last[20:].any()):
            raise ValueError("The last shape is filled with zeros.")


def count_dbf_rows(path: Path, kind: str) -> int:
    """Count the rows of a dBase table, and refuse one that is cut short or ends in zeros.

    GDAL reads zero-filled rows as blank ones. `kind` says in the message what the file should have been.
    """
    rows, header_bytes, row_bytes = struct.unpack("<4xIHH", _read_header(path, 12))
    end = header_bytes + rows * row_bytes
    if header_bytes < 32 or not row_bytes or end > path.stat().st_size:
        raise unreadable_file_error(path.name, kind)
    check_limit(limits.MAX_ROWS, rows, path.name, "rows", CLIP_HINT)
    with path.open("rb") as file:
        file.seek(end - row_bytes if rows else 0)
        if not any(file.read(row_bytes)):  # a copy that stopped, in a file that had its full size already
            raise unreadable_file_error(path.name, kind)
    return rows


def _read_header(path: Path, size: int) -> bytes:
    """Return the first `size` bytes of a file, padded with zeros if it is shorter."""
    with path.open("rb") as file:
        return file.read(size).ljust(size, b"\0")
