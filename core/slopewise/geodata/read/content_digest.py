"""A digest of the data in a file, which stays the same however the file is named, packed or annotated.

Stored runs are matched to their data by it. So it covers cells, shapes and text as the libraries decode them, and
none of the interpretation that a later Slopewise may improve.
"""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
from rasterio.enums import MaskFlags

from slopewise.errors import InputError
from slopewise.geodata.crs import parse_crs
from slopewise.geodata.read.class_names import read_attribute_table
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.tables import read_raw_table
from slopewise.geodata.read.vector_file import read_vector
from slopewise.geodata.source import Source
from slopewise.storage.atomic import write_bytes_atomic
from slopewise.storage.cache import Cache
from slopewise.storage.digests import canonical_digest, file_hash

# Hashed in order: arrays by their bytes, and anything else as JSON.
Parts = Iterator[object]
# A larger raster is hashed by its bytes, since a study reads only a window of it, or refuses it.
_MAX_DECODED_CELLS = 250_000_000


def content_digest(source: Source, cache: Cache) -> str:
    """Return a digest of the data that a source holds. Each version of a file is decoded once, and the result
    cached.
    """
    return _digest_of_version(source, source.key(), cache)


@lru_cache(maxsize=4096)
def _digest_of_version(source: Source, version: str, cache: Cache) -> str:
    path = cache.path("content", version, suffix=".txt")
    with suppress(OSError):
        return path.read_text("ascii")
    hasher = hashlib.sha256()
    try:
        for part in {"raster": _raster_parts, "vector": _vector_parts, "table": _table_parts}[source.kind()](
            source
        ):
            hasher.update(part.data if isinstance(part, np.ndarray) else canonical_digest(part).encode())
    except InputError:  # its reader reports the fault, and meanwhile the runs made before it stay listed
        return version
    digest = hasher.hexdigest()[:24]
    with suppress(OSError):  # a full disk must not keep anyone from looking at their runs
        write_bytes_atomic(path, digest.encode("ascii"))
    return digest


def _raster_parts(source: Source) -> Parts:
    with open_raster(source) as raster:
        dataset, band = raster.dataset, raster.band
        nodata = dataset.nodatavals[band - 1]
        yield dataset.shape, dataset.dtypes[band - 1], tuple(raster.transform)[:6], _canonical_crs(raster.crs)
        yield None if nodata is None or np.isnan(nodata) else nodata
        yield raster.scale, raster.offset, raster.unit, raster.height_unit()[0]
        yield from _column_parts(read_attribute_table(raster))
        if dataset.width * dataset.height > _MAX_DECODED_CELLS:  # only a window of it is ever decoded
            yield [file_hash(path) for path in source.files() if path.suffix.lower() != ".xml"]
            return
        for window in raster.strips(raster.full_window):
            yield _little_endian(dataset.read(band, window=window))
        if MaskFlags.per_dataset in dataset.mask_flag_enums[band - 1]:
            for window in raster.strips(raster.full_window):
                yield dataset.read_masks(band, window=window) > 0


def _vector_parts(source: Source) -> Parts:
    frame, crs = read_vector(source)
    yield len(frame), _canonical_crs(crs)
    shapes = shapely.to_wkb(frame.geometry.to_numpy(), byte_order=1)
    yield np.frombuffer(b"".join(shape or b"\0" for shape in shapes), np.uint8)
    yield from _column_parts(pd.DataFrame(frame).drop(columns=frame.geometry.name))


def _table_parts(source: Source) -> Parts:
    cells, decimal_mark = read_raw_table(source)
    yield decimal_mark
    yield from _column_parts(cells[cells.fillna("").ne("").any(axis=1)])  # an empty row says nothing


def _column_parts(table: pd.DataFrame) -> Parts:
    for name, column in table.items():
        yield str(name), len(column)
        if column.dtype.kind in "biuf":
            yield _little_endian(column.to_numpy(np.float64, na_value=np.nan))
        else:
            yield column.astype("str").fillna("").tolist()


def _little_endian(values: ArrayLike) -> np.ndarray:
    """Return an array whose bytes are the same on every machine: little-endian, with one bit pattern for NaN."""
    array = np.asarray(values)
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), array.dtype.type("nan"), array)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _canonical_crs(crs: str | None) -> str | None:
    """Return a CRS's code, or else its PROJ string, since the wording of WKT differs between versions of PROJ."""
    if crs is None or "[" not in crs:
        return crs
    with warnings.catch_warnings(action="ignore"):  # pyproj warns that a PROJ string leaves out names
        return parse_crs(crs).to_proj4()
