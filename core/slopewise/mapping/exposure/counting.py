"""Counting what lies in each zone, district and unit."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import Layer
from slopewise.mapping.exposure.gridding import GriddedAmounts
from slopewise.mapping.susceptibility import read_strips
from slopewise.mapping.zones.definitions import ZONE_CODE_COUNT


@dataclass(frozen=True)
class Asset:
    """Amounts of buildings, road or people on the grid, sorted by cell number, each with its district or -1."""

    cells: NDArray[np.int64]
    amounts: NDArray[np.float64]
    districts: NDArray[np.int32]
    outside: float  # the amount that lies off the grid
    notes: tuple[str, ...]

    @classmethod
    def open(cls, folder: Path) -> "Asset":
        """Open a saved asset. The arrays stay on disk, since people may fill every cell of a large grid."""
        arrays = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("cells", "amounts", "districts")
        )
        outside, notes = json.loads((folder / "about.json").read_text())
        return cls(next(arrays), next(arrays), next(arrays), outside, tuple(notes))

    def row_slice(self, rows: slice, grid: Grid) -> slice:
        """Return the slice of the asset's arrays that lies in the given rows of the grid."""
        return slice(*np.searchsorted(self.cells, [rows.start * grid.width, rows.stop * grid.width]))


def save_asset(folder: Path, gridded: GriddedAmounts, districts: NDArray[np.int32]) -> None:
    """Save gridded amounts and their districts in a new folder, for `Asset.open`."""
    folder.mkdir()
    np.save(folder / "cells.npy", gridded.cells)
    np.save(folder / "amounts.npy", gridded.amounts)
    np.save(folder / "districts.npy", districts)
    (folder / "about.json").write_text(json.dumps([gridded.outside, gridded.notes]))


def sample_raster_at_asset(asset: Asset, path: Path, grid: Grid) -> NDArray:
    """Return a raster's value under each entry of an asset. The raster must be on the grid."""
    return np.concatenate(
        [
            strip.ravel()[asset.cells[asset.row_slice(rows, grid)] - rows.start * grid.width]
            for rows, strip in read_strips(path, grid)
        ]
    )


def count_by_zone(asset: Asset, zones: Path, grid: Grid, districts: int) -> NDArray[np.float64]:
    """Sum an asset by district (rows) and zone code (columns). The first row is for the ground in no district."""
    return _cross_tabulate(
        asset.districts, sample_raster_at_asset(asset, zones, grid), asset.amounts, districts
    )


def area_by_zone_km2(zones: Path, grid: Grid, districts: Layer | None) -> NDArray[np.float64]:
    """Sum the area by district and zone code, in the layout of `count_by_zone`."""
    count = len(districts.classes) if districts else 0
    cells = np.zeros((count + 1, ZONE_CODE_COUNT))
    for rows, codes in read_strips(zones, grid):
        district = np.fmax(districts.read(rows), -1).astype(np.int32).ravel() if districts else np.int32(-1)
        cells += _cross_tabulate(district, codes.ravel(), None, count)
    return cells * grid.cell_m**2 / 1e6


def _cross_tabulate(
    district: NDArray | np.int32, code: NDArray, amounts: NDArray | None, count: int
) -> NDArray:
    return np.bincount(
        (district + 1) * ZONE_CODE_COUNT + code, amounts, (count + 1) * ZONE_CODE_COUNT
    ).reshape(-1, ZONE_CODE_COUNT)


def aggregation_grid(grid: Grid, side_m: float) -> Grid:
    """Return a grid of squares, each of whole cells and about `side_m` wide, that covers the grid.

    >>> aggregation_grid(Grid(None, 0, 0, cell_m=30, width=20, height=8), 250)
    Grid(crs=None, west=0, north=0, cell_m=240, width=3, height=1)
    """
    return grid.coarser(max(1, round(side_m / grid.cell_m)))
