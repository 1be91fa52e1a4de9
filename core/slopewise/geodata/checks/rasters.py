"""The checks that a raster must pass before its cells are read.

GDAL follows the names that it finds in headers and sidecar files, takes stated sizes on trust, and reads some
damaged files as zeros. See "Security considerations" in its manual. A binary raster that is simply cut short needs
no check, since GDAL fails on reading the missing part.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError  # GDAL's own errors, which rasterio passes on but does not export
from rasterio.enums import Compression, Interleaving
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from slopewise.errors import InputError
from slopewise.geodata import formats, limits
from slopewise.geodata.checks.crs_text import crs_references_file, validate_prj
from slopewise.geodata.limits import CLIP_HINT, check_limit
from slopewise.storage.digests import file_hash

_TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_ASCII_HEADER = re.compile(rb"\W*(ncols|nrows|[xy]ll|cellsize|d[xy]|nodata)|\s*$", re.IGNORECASE)
_FROM_GRID_KEY = re.compile(rb"(?:proj4_grids|parameterfile|grids\s*=)[^\0]*")
_CHUNK_BYTES, _LONGEST_WKT, _HEADER_BYTES = 1 << 22, 1 << 16, 4096


@contextmanager
def open_validated_raster(path: Path, driver: str, name: str) -> Iterator[Any]:
    """Check a raster, and open it with the given driver and no other.

    A failure to read it, on opening or inside the block, is raised as an InputError about `name`.
    """
    try:
        _check_sidecars(path)
        if driver in ("GTiff", "HFA"):
            _check_embedded_wkt(path, name, file_hash(path))
        if driver == "HFA":
            _check_erdas_data_file(path, name)
        with rasterio.Env(GDAL_CACHEMAX=128 << 20), _open(path, driver, name) as dataset:
            _check_size(dataset, name)
            _check_integrity(dataset, path, name)
            yield dataset
    except (RasterioError, CPLE_BaseError, CRSError, UnicodeDecodeError) as error:
        hint = " An SRTM tile must keep its name, such as N27E086.hgt." if driver == "SRTMHGT" else ""
        raise InputError(f"{formats.unreadable_file_error(name, 'a raster')}{hint}") from error


@contextmanager
def _open(path: Path, driver: str, name: str) -> Iterator[Any]:
    """Open a raster, and refuse it if its metadata names an overview file."""
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        dataset = rasterio.open(path, driver=driver)
    with dataset:
        if dataset.tags(ns="OVERVIEWS"):  # names a dataset, which any driver may then open
            raise formats.external_reference_error(name)
        yield dataset


def _check_sidecars(path: Path) -> None:
    """Refuse sidecar files that lead to other files.

    GDAL opens masks and pyramids with any driver, so each of them must be a TIFF.
    """
    validate_prj(path)
    for sidecar in formats.sidecar_candidates(path):
        suffix = sidecar.suffix.lower()
        if suffix == ".aux":  # an ERDAS file, from which GDAL takes the CRS
            _check_embedded_wkt(sidecar, sidecar.name, file_hash(sidecar))
        if not sidecar.name.lower().startswith(path.name.lower()):
            continue
        if suffix in (".msk", ".ovr"):
            with sidecar.open("rb") as file:
                if file.read(4) not in _TIFF_SIGNATURES:
                    raise formats.unreadable_file_error(sidecar.name, "a mask or pyramid")
        elif sidecar.name.lower().endswith(".aux.xml"):
            _check_aux_xml(sidecar)


def _check_aux_xml(path: Path) -> None:
    """Refuse an .aux.xml that is damaged or that names another file.

    GDAL silently ignores one that is cut short, and the raster would lose its nodata, scale or classes.
    """
    check_limit(limits.MAX_SIDECAR_BYTES, path.stat().st_size, path.name, "bytes", "Remove it.")
    text = path.read_text("utf-8-sig", errors="replace")
    if "<!DOCTYPE" in text:
        raise formats.external_reference_error(path.name)
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise formats.unreadable_file_error(path.name, "a raster's side file") from error
    for element in root.iter():
        for key, value in ((element.tag, element.text), *element.attrib.items()):
            if key.upper() in ("SRS", "WKT", "PROJECTION") and crs_references_file(value or ""):
                raise formats.external_reference_error(path.name)


@lru_cache(maxsize=256)
def _check_embedded_wkt(path: Path, name: str, version: str) -> None:
    """Refuse a GeoTIFF or ERDAS file whose WKT names a grid file, which GDAL would open.

    The WKT can lie anywhere in the file, so all of it is searched, once for each `version` of its content.
    """
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, _CHUNK_BYTES):
            file.seek(start)
            chunk = file.read(_CHUNK_BYTES + _LONGEST_WKT).lower()
            if b"grids" in chunk or b"parameterfile" in chunk:
                for text in _FROM_GRID_KEY.findall(chunk):
                    if len(text) > _LONGEST_WKT // 2 or crs_references_file(text.decode("latin-1")):
                        raise formats.external_reference_error(name)


def _check_erdas_data_file(path: Path, name: str) -> None:
    """Refuse an ERDAS header that names a data file in another folder, which GDAL would read."""
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), _open(path, "HFA", name) as dataset:
        if any(Path(file).parent != path.parent for file in dataset.files):
            raise formats.external_reference_error(name)


def _check_size(dataset: Any, name: str) -> None:
    """Refuse a raster that is past a limit or holds complex numbers.

    The size of a block is limited because GDAL decodes a whole block, however few of its cells are asked for.
    """
    check_limit(limits.MAX_BANDS, dataset.count, name, "bands", "Export only the band that you need.")
    side = max(dataset.shape)
    check_limit(limits.MAX_RASTER_SIDE, side, name, "cells along one side", CLIP_HINT)
    if any("complex" in dtype for dtype in dataset.dtypes):
        raise InputError(f"{name} holds complex numbers. Export the amplitude or the phase as a raster.")
    bands_per_block = dataset.count if dataset.interleaving == Interleaving.pixel else 1
    for (rows, columns), dtype in set(zip(dataset.block_shapes, dataset.dtypes, strict=True)):
        size = rows * columns * bands_per_block * np.dtype(dtype).itemsize
        check_limit(limits.MAX_BLOCK_BYTES, size, name, "bytes in one block", "Export it as a tiled GeoTIFF.")


def _check_integrity(dataset: Any, path: Path, name: str) -> None:
    """Refuse the damaged rasters that GDAL would read without an error."""
    cells, is_complete = dataset.width * dataset.height, True
    if dataset.driver == "AAIGrid":
        is_complete = _count_values(path, name, file_hash(path)) == cells
    elif dataset.driver == "SAGA":
        header = formats.dataset_files(path)[f"{path.stem}.sgrd"].read_bytes()
        # GDAL shifts the rows if the header's width is wrong, and loses the nodata value if the header is cut short.
        size = cells * np.dtype(dataset.dtypes[0]).itemsize
        is_complete = path.stat().st_size == size and bool(re.search(rb"(?i)NODATA_VALUE.*\n", header))
    elif dataset.compression in (Compression.deflate, Compression.lzw) and dataset.driver == "GTiff":
        is_complete = _has_last_block(dataset, path)
    if not is_complete:
        raise formats.unreadable_file_error(name, "a raster")
    if dataset.driver != "AAIGrid" and dataset.nodata != 0 and _has_zero_filled_tail(dataset, path):
        raise InputError(
            f"{name} holds only zeros from the middle of one row to its end, so it is probably an unfinished copy. "
            "Copy it again. If the zeros are real values, export it as a compressed GeoTIFF."
        )


def _has_last_block(dataset: Any, path: Path) -> bool:
    """Return whether the last block of a Deflate or LZW GeoTIFF was written to its end.

    Neither stream ends in zeros, yet GDAL can decode a zero-filled tail into wrong cells without an error. A sparse
    file may lack the block altogether.
    """
    row, column = (
        (side - 1) // block for side, block in zip(dataset.shape, dataset.block_shapes[0], strict=True)
    )
    end = sum(
        int(dataset.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", bidx=dataset.count) or 0)
        for item in ("OFFSET", "SIZE")
    )
    with path.open("rb") as file:
        file.seek(min(max(end - 4, 0), path.stat().st_size))
        return any(file.read(4))


def _has_zero_filled_tail(dataset: Any, path: Path) -> bool:
    """Return whether an uncompressed raster looks like a copy that stopped in a file of full size.

    GDAL reads such a tail as cells of value 0. It is recognised by zeros that start in the middle of a row and run
    to the end of the file, below a row that has none. No sea or padding has that shape.
    """
    cell_bytes, size = np.dtype(dataset.dtypes[0]).itemsize, path.stat().st_size
    row_bytes, zeros = dataset.width * cell_bytes, 0
    with path.open("rb") as file:
        while zeros < size:
            file.seek(max(0, size - zeros - (1 << 16)))
            chunk = file.read(min(1 << 16, size - zeros))
            zeros += len(chunk) - len(kept := chunk.rstrip(b"\0"))
            if kept:
                break
        rows, rest = divmod(zeros, row_bytes)
        if (
            dataset.compression
            or not 0 < rows < dataset.height - 1
            or rest < cell_bytes
            or size < (rows + 2) * row_bytes
        ):
            return False
        file.seek(size - (rows + 2) * row_bytes)
        return bool(np.frombuffer(file.read(row_bytes), np.uint8).reshape(-1, cell_bytes).any(axis=1).all())


@lru_cache(maxsize=256)
def _count_values(path: Path, name: str, version: str) -> int:
    """Count the values of an ASCII grid, and refuse one that holds words.

    GDAL reads any word among the values as 0, and shifts the rows if the header states too few columns.
    """
    with path.open("rb") as file:
        header = b"".join(takewhile(_ASCII_HEADER.match, file.read(_HEADER_BYTES).splitlines(keepends=True)))
        line = len(header.splitlines()) + 1
        file.seek(len(header))
        count, rest = 0, b""
        while len(rest) < 100 and (chunk := file.read(_CHUNK_BYTES)):
            text = rest + chunk.lower().replace(b"\x1a", b" ").replace(b"\r", b" ").replace(b"\t", b" ")
            end = max(text.rfind(b" "), text.rfind(b"\n")) + 1
            count += _count_numbers(text[:end], name, line)
            line, rest = line + text.count(b"\n"), text[end:]
    return count + _count_numbers(rest + b" ", name, line)


def _count_numbers(text: bytes, name: str, first_line: int) -> int:
    """Count the numbers in a piece of an ASCII grid, which must end with a space or a line break."""
    non_numeric = text.replace(b"nan", b"").replace(b"null", b"").translate(None, b"0123456789+-.,e ")
    if words := non_numeric.lstrip(b"\n"):
        raise InputError(
            f"{name}: line {first_line + len(non_numeric) - len(words)} holds something other than numbers. Write "
            "missing cells as the NODATA_value, or export the grid again."
        )
    filled = np.frombuffer(text, np.uint8) > ord(" ")
    return int(np.count_nonzero(filled[:-1] > filled[1:]))
