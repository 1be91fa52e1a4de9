"""Opening one band of a user's raster, and reading its values with scale, offset and nodata applied."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from slopewise.errors import InputError
from slopewise.geodata import formats
from slopewise.geodata.checks.rasters import open_validated_raster
from slopewise.geodata.crs import (
    Bounds,
    bounds_centre,
    bounds_of,
    grid_points,
    ground_distance_m,
    parse_crs,
    resolve_crs,
    transform_points,
)
from slopewise.geodata.extent import Extent
from slopewise.geodata.grid import STRIP_CELLS, Grid
from slopewise.geodata.nodata import HEIGHT_SENTINELS, is_sentinel
from slopewise.geodata.source import Source
from slopewise.text import pluralize

_FOOT_M = 0.3048
_MIN_ELEVATION = -12_000


class Raster:
    """One band of an open raster. `found_sentinels` says whether `read` has met nodata that the file does not
    declare.
    """

    def __init__(self, source: Source, dataset: Any) -> None:
        self.source, self.dataset, self.band = source, dataset, source.band
        self.transform = dataset.transform
        self.stated_crs = dataset.crs.to_wkt(version="WKT2_2019") if dataset.crs else None
        self.crs = resolve_crs(source, self.stated_crs)
        self.cell_size = math.sqrt(abs(self.transform.determinant))
        self.full_window = Window(0, 0, dataset.width, dataset.height)
        self.scale, self.offset = dataset.scales[self.band - 1], dataset.offsets[self.band - 1]
        self.unit = dataset.units[self.band - 1] or ""
        self.found_sentinels = False
        corners = grid_points((0, 0, dataset.width, dataset.height), 2)
        bounds = bounds_of(np.column_stack(self.transform @ tuple(corners.T)))
        self.extent = Extent(source.name, self.crs, bounds, study_path=source.study_path)

    def cell_sides_m(self, grid: Grid | None = None) -> tuple[float, float]:
        """Return a cell's width and height on the ground, at the centre of `grid` or else of the raster."""
        t, bounds = self.transform, grid.bounds if grid else self.extent.bounds
        centre = transform_points(bounds_centre(bounds), grid.crs if grid else None, self.crs)
        width, height = (ground_distance_m(centre, step, self.crs)[0] for step in ((t.a, t.d), (t.b, t.e)))
        return float(width), float(height)

    def pixels(self, xy: NDArray[np.float64], crs: str | None) -> NDArray[np.float64]:
        """Return the fractional column and row of each point. Points that have no place in the CRS are left out."""
        own = transform_points(xy, crs, self.crs).copy()
        if self.crs and parse_crs(self.crs).is_geographic:
            start = (self.extent.bounds[0] + self.extent.bounds[2]) / 2 - 180
            own[:, 0] = (own[:, 0] - start) % 360 + start
        return np.column_stack(~self.transform @ tuple(own[np.isfinite(own).all(axis=1)].T))

    def window_over(self, bounds: Bounds, crs: str | None, margin: int = 0) -> Window | None:
        """Return the part of the raster under `bounds`, with `margin` more cells around it, or None if it is empty."""
        pixels = self.pixels(grid_points(bounds, 21), crs)
        if not len(pixels):
            return None
        size = [self.dataset.width, self.dataset.height]
        left, top = np.clip(np.floor(pixels.min(axis=0)) - margin, 0, size).astype(int).tolist()
        right, bottom = np.clip(np.ceil(pixels.max(axis=0)) + margin, 0, size).astype(int).tolist()
        return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None

    def strips(self, window: Window) -> Iterator[Window]:
        """Split a window into strips of whole rows that are small enough to read at once."""
        rows, end = max(1, STRIP_CELLS // window.width), window.row_off + window.height
        for top in range(window.row_off, end, rows):
            yield Window(window.col_off, top, window.width, min(rows, end - top))

    def read(self, window: Window, dtype: Any = np.float32, elevation: bool = False) -> NDArray[Any]:
        """Read values with their scale and offset applied, and NaN for every kind of nodata.

        With `elevation`, values that no height can have, such as 9999, are nodata too.
        """
        stored = self.dataset.read(self.band, window=window)
        missing = np.zeros(stored.shape, bool)
        for nodata in (self.dataset.nodatavals[self.band - 1], self.source.nodata):
            if nodata is not None and math.isfinite(nodata):
                # A tag is decimal text, and often has fewer digits than the value it stands for.
                tolerance = (
                    0
                    if stored.dtype.kind != "f" or (nodata % 1 == 0 and abs(nodata) < 1e7)
                    else abs(nodata) * 1e-5
                )
                low, high = np.float64(nodata - tolerance), np.float64(nodata + tolerance)
                missing |= (stored >= low) & (stored <= high) if tolerance else stored == low
        if MaskFlags.per_dataset in self.dataset.mask_flag_enums[self.band - 1]:
            missing |= self.dataset.read_masks(self.band, window=window) == 0
        high_sentinels: tuple[float, ...] = HEIGHT_SENTINELS if elevation and self.scale == 1 else ()
        if stored.dtype.kind in "iu" and stored.itemsize > 1:
            high_sentinels += (np.iinfo(stored.dtype).max,)
        untagged = is_sentinel(stored, high_sentinels) & ~missing
        if elevation and self.scale == 1:
            untagged |= (stored < _MIN_ELEVATION) & ~missing
        self.found_sentinels |= bool(untagged.any())
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(dtype, copy=False)
        np.putmask(values, missing | untagged, np.nan)
        return values if (self.scale, self.offset) == (1, 0) else values * self.scale + self.offset

    def height_unit(self) -> tuple[float, str | None]:
        """Return the metres in one unit of height, and a note for the user if the unit is not metres."""
        unit = (self.source.height_unit or self.unit).lower()
        axes = (
            parse_crs(self.source.crs or self.stated_crs).axis_info
            if self.source.crs or self.stated_crs
            else []
        )
        unit = unit or next((axis.unit_name for axis in axes if axis.direction == "up"), "")
        if any(word in unit for word in ("ft", "foot", "feet")):
            return _FOOT_M, "Heights were converted from feet to metres."
        if not unit and self.crs and "foot" in parse_crs(self.crs).axis_info[0].unit_name.lower():
            return _FOOT_M, (
                "The file's CRS is in feet and it names no unit of height, so heights were converted from "
                'feet too. If they are metres, set `height_unit` for this file to "m".'
            )
        return 1.0, None


@contextmanager
def open_raster(source: Source) -> Iterator[Raster]:
    """Open the source's band. A failure to read it, then or later, is an InputError."""
    path = source.dataset()
    driver = formats.RASTER_DRIVERS.get(formats.format_suffix(path))
    if driver is None:
        raise InputError(
            f"{source.name} is not a raster. Use a GeoTIFF, ESRI ASCII, ERDAS, SAGA or .hgt file here."
        )
    with open_validated_raster(path, driver, source.name) as dataset:
        _check_band_and_transform(source, dataset)
        yield Raster(source, dataset)


def _check_band_and_transform(source: Source, dataset: Any) -> None:
    """Refuse a raster that lacks the chosen band or is not georeferenced."""
    if not 1 <= source.band <= dataset.count:
        raise InputError(
            f"{source.name} has {pluralize(dataset.count, 'band')}, so band {source.band} cannot be used."
        )
    transform = dataset.transform
    if transform.is_identity or transform.is_degenerate or not np.isfinite(tuple(transform)).all():
        raise InputError(
            f"{source.name} is not georeferenced. Add its world file (.tfw) or export it as a GeoTIFF."
        )
