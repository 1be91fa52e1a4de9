"""Writing the files that Slopewise exports: Cloud-Optimized GeoTIFFs, CSV and XLSX."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio.windows import Window

from slopewise.errors import InputError
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer, Strips
from slopewise.storage.atomic import atomic_write, write_bytes_atomic

_TILE = 512
_SHEET_ROWS = 1_048_575
# What a spreadsheet would run as a formula; a signed number is harmless.
_FORMULA = re.compile(r"(?![+-]?[\d.,]*$)\s*[=+\-@]|[\t\r]")


def write_cog(
    path: Path,
    grid: Grid,
    strips: Strips,
    *,
    dtype: str = "float32",
    nodata: float | None = np.nan,
    colours: Mapping[int, tuple[int, int, int, int]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write a Cloud-Optimized GeoTIFF atomically. NaN in a strip becomes `nodata`.

    Overviews take the nearest cell, so they hold no value that the map does not.
    """
    # GDAL's cache must hold a row of tiles, or it reads the plain file's rows again for each tile.
    cache_bytes = (32 << 20) + 2 * _TILE * grid.width * np.dtype(dtype).itemsize
    with atomic_write(path) as scratch, rasterio.Env(GDAL_CACHEMAX=cache_bytes, COG_TMP_COMPRESSION="NONE"):
        plain = scratch.with_name(f"plain-{scratch.name}")
        with rasterio.open(
            plain, "w", "GTiff", count=1, dtype=dtype, nodata=nodata, **grid.profile
        ) as dataset:
            if colours:
                dataset.write_colormap(1, dict(colours))
            dataset.update_tags(**(tags or {}))
            for rows, values in strips:
                if values.dtype.kind == "f" and nodata is not None and not np.isnan(nodata):
                    values = np.where(np.isnan(values), nodata, values)
                window = Window(0, rows.start or 0, grid.width, len(values))
                dataset.write(values.astype(dtype, copy=False)[None], window=window)
        rasterio.shutil.copy(
            plain,
            scratch,
            driver="COG",
            blocksize=_TILE,
            compress="DEFLATE",
            level=1,
            predictor="YES" if np.dtype(dtype).kind == "f" else "NO",
            overview_resampling="NEAREST",
            num_threads="ALL_CPUS",
            bigtiff="IF_SAFER",
        )


def export_layer(layer: Layer, path: Path) -> None:
    """Write a layer as a COG. Classes get their original codes, else 1, 2, ...; tags name each code."""
    grid, strips = layer.grid, layer.strips()
    if layer.scale != "categorical":
        write_cog(path, grid, strips, tags={"UNIT": layer.unit} if layer.unit else None)
        return
    codes = np.array(layer.codes or range(1, len(layer.classes) + 1), np.float64)
    dtype, nodata = _code_type(codes)
    lookup = np.append(codes, nodata).astype(dtype)
    coded = ((rows, lookup[np.nan_to_num(index, nan=len(codes)).astype(np.intp)]) for rows, index in strips)
    tags = {f"CLASS_{code:.15g}": name for code, name in zip(codes, layer.classes, strict=True)}
    write_cog(path, grid, coded, dtype=dtype, nodata=nodata, tags=tags)


def _code_type(codes: NDArray[np.float64]) -> tuple[str, float]:
    """Return the smallest type that holds the codes with a value to spare, and that value as nodata."""
    for dtype in ("uint8", "uint16", "int32"):
        limits = np.iinfo(dtype)
        if np.all((codes % 1 == 0) & (codes >= limits.min) & (codes < limits.max)):
            return dtype, limits.max
    return "float64", np.nan


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """Encode a table as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> to_csv_bytes(pd.DataFrame({"class": ["=1+1"], "lf": [-0.5]}))
    b"class,lf\\n'=1+1,-0.5\\n"
    """

    def escape_formula(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = frame.apply(lambda column: column.map(escape_formula) if column.dtype.kind in "OU" else column)
    text = safe.rename(columns=escape_formula).to_csv(index=False, lineterminator="\n")
    # Excel reads non-ASCII letters correctly only after a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def to_xlsx_bytes(frames: Mapping[str, pd.DataFrame]) -> bytes:
    """Encode tables as a workbook with one sheet each, in which text is never a formula or a link."""
    buffer, taken = io.BytesIO(), set[str]()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        for title, frame in frames.items():
            if len(frame) > _SHEET_ROWS:
                raise InputError(
                    f"{title} has {len(frame):,} rows, more than a sheet of a workbook can hold. Download it as CSV."
                )
            sheet = writer.book.add_worksheet(_sheet_name(title, taken))
            sheet.add_write_handler(str, _write_text)
            frame.to_excel(writer, sheet_name=sheet.name, index=False, freeze_panes=(1, 0))
            sheet.autofit()
    return buffer.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    """Write a string as text, where XlsxWriter would make a formula or a link of it. Leave an empty one blank."""
    return sheet.write_string(row, column, text, *style) if text else 0


def _sheet_name(title: str, taken: set[str]) -> str:
    """Return a sheet name that Excel accepts, and add it to `taken`.

    Names must differ in more than letter case, have at most 31 characters, and avoid some punctuation.
    """
    name = base = re.sub(r"[\[\]:*?/\\]", "_", title)[:31].strip("'") or "Sheet"
    number = 1
    while name.lower() in taken:
        number += 1
        name = f"{base[:26]} {number}"
    taken.add(name.lower())
    return name


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table as a CSV file atomically."""
    write_bytes_atomic(path, to_csv_bytes(table))
