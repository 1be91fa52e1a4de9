"""Dividing one DEM into slope units at any threshold, in memory."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.geodata.layer import Layer
from slopewise.storage.cache import Cache
from slopewise.units.plains import aspect_vectors, excluded_cells
from slopewise.units.run_length import RunLengthUnits
from slopewise.units.settings import SlopeUnitSettings
from slopewise.units.stream_network import cached_stream_network

# Below this, streams begin on open slopes and units are a few cells of noise.
SMALLEST_THRESHOLD_CELLS = 10
SLIVER_SHARE = 0.2
_SPLIT_SHARE = 0.5


class SlopeUnitDelineator:
    """Cuts one DEM into slope units at any threshold, and holds the flow routing that all thresholds share.

    The threshold and the count in `settings` are not read.
    """

    def __init__(self, dem: Layer, settings: SlopeUnitSettings, cache: Cache) -> None:
        self.grid, self.settings = dem.grid, settings
        self.cell_m2 = dem.grid.cell_m**2
        with ThreadPoolExecutor(1) as pool:  # the kernels release the GIL, so both routings run at once
            ridges = (
                pool.submit(cached_stream_network, dem, cache, True) if settings.method == "overlay" else None
            )
            self.valleys = cached_stream_network(dem, cache)
            self.aspect = aspect_vectors(dem, cache)
            self.excluded = excluded_cells(dem, settings.plains_slope_deg, cache)
            self.ridges = ridges.result() if ridges else None
        self.ground_m2 = (self.valleys.flow.order.size - np.count_nonzero(self.excluded)) * self.cell_m2
        self.min_threshold_m2 = math.ceil(SMALLEST_THRESHOLD_CELLS * self.cell_m2)
        self.max_threshold_m2 = math.floor(self.valleys.flow.largest_catchment_m2)
        if not self.ground_m2 and settings.plains_slope_deg is not None:
            raise InputError(
                f"All of the DEM is a plain gentler than {settings.plains_slope_deg:g}°, so no slope units "
                "are left. Lower `plains_slope_deg` under [units], or leave it unset."
            )
        if not self.ground_m2 or self.max_threshold_m2 < self.min_threshold_m2:
            raise InputError(
                f"The DEM has no catchment of {SMALLEST_THRESHOLD_CELLS} cells on land, so it cannot be cut "
                "into slope units. Use a larger or finer DEM, or model on cells."
            )

    def cut(self, threshold_m2: float, sliver_m2: float | None = None) -> RunLengthUnits:
        """Return the units for streams that begin at this catchment area, with slivers merged and mixed units split.

        `sliver_m2` takes the place of that in the settings.
        """
        self._check_threshold(threshold_m2)
        sliver_m2 = self.settings.sliver_m2 if sliver_m2 is None else sliver_m2
        sliver_cells = self._cells(SLIVER_SHARE * threshold_m2 if sliver_m2 is None else sliver_m2)
        units = RunLengthUnits.from_overlay(self.grid, self.aspect, *self._basins(threshold_m2))
        units = units.merge_slivers(sliver_cells)
        if self.settings.split_variance is None:
            return units

        # As in Alvioli et al. 2016, mixed units are cut again at half the threshold, and again. Below half
        # the sliver size, new pieces would only be merged back.
        large_cells = self._cells(self.settings.split_above_m2 or _SPLIT_SHARE * threshold_m2)
        while (threshold_m2 := threshold_m2 / 2) >= max(
            self.min_threshold_m2, sliver_cells * self.cell_m2 / 2
        ):
            totals = units.totals
            is_mixed = (totals.cells > large_cells) & (
                totals.circular_variance > self.settings.split_variance
            )
            if not is_mixed[1:].any():
                break
            mixed = units.rasterize(is_mixed)
            finer = [np.where(mixed, basins, np.int32(1)) for basins in self._basins(threshold_m2)]
            numbers = units.rasterize(np.arange(units.count + 1, dtype=np.int32))
            units = RunLengthUnits.from_overlay(self.grid, self.aspect, numbers, *finer).merge_slivers(
                sliver_cells
            )
        return units

    def _basins(self, threshold_m2: float) -> list[NDArray[np.int32]]:
        """Return the label grids whose overlay gives the units: half-basins, or valley and ridge catchments."""
        cells = self._cells(threshold_m2)
        if self.ridges is None:
            labellings = [self.valleys.half_basins(cells, self.aspect)]
        else:
            labellings = [self.valleys.catchments(cells), self.ridges.catchments(cells)]
        for labels in labellings:
            labels[self.excluded] = 0
        return labellings

    def _cells(self, area_m2: float) -> int:
        """Convert an area to a number of cells, rounded up."""
        return math.ceil(min(area_m2 / self.cell_m2, self.grid.size) - 1e-9)

    def _check_threshold(self, threshold_m2: float) -> None:
        remedy = (
            f"Choose between {self.min_threshold_m2:,} and {self.max_threshold_m2:,} m², "
            "or let it be chosen automatically."
        )
        if not threshold_m2 >= self.min_threshold_m2:
            raise InputError(
                f"A threshold of {threshold_m2:,.10g} m² is less than {SMALLEST_THRESHOLD_CELLS} cells of "
                f"{self.grid.cell_m:.3g} m, too small to form slope units. {remedy}"
            )
        if threshold_m2 > self.max_threshold_m2:
            raise InputError(
                f"A threshold of {threshold_m2:,.0f} m² is more than the DEM's largest catchment, so no "
                f"stream would begin. {remedy}"
            )
