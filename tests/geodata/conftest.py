import geopandas as gpd
import numpy as np
import pytest
import rasterio
from affine import Affine

from slopewise.geodata.grid import Grid
from slopewise.geodata.source import Source

GRID = Grid("EPSG:32643", west=350_000, north=3_830_000, cell_m=10, width=20, height=16)


@pytest.fixture
def grid():
    return GRID


@pytest.fixture
def raster(tmp_path):
    """Save values, by default on the cells of `grid`; `attributes` are set on the dataset."""

    def save(values, name="layer.tif", transform=GRID.transform, crs=GRID.crs, nodata=None, **attributes):
        bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
        count, height, width = bands.shape
        path = tmp_path / name
        profile = {"crs": crs, "transform": transform, "dtype": bands.dtype, "nodata": nodata}
        with rasterio.open(path, "w", count=count, height=height, width=width, **profile) as dataset:
            dataset.write(bands)
            for key, value in attributes.items():
                setattr(dataset, key, value)
        return Source(path)

    return save


@pytest.fixture
def vector(tmp_path):
    """Save shapes given in metres east and north of the south-west corner of `grid`."""

    def save(shapes, name="shapes.gpkg", crs=GRID.crs, layer=None, **columns):
        frame = gpd.GeoDataFrame(columns, geometry=list(shapes), crs=GRID.crs)
        frame.geometry = frame.translate(*GRID.bounds[:2])
        frame = frame.to_crs(crs) if crs else frame.set_crs(None, allow_override=True)
        frame.to_file(tmp_path / name, layer=layer, driver="LIBKML" if name.endswith(".kml") else None)
        return Source(tmp_path / name)

    return save


@pytest.fixture
def text(tmp_path):
    def save(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode())
        return Source(tmp_path / name, **options)

    return save


@pytest.fixture
def ramp():
    """Heights on `grid` that rise by 1 m a column and 20 m a row."""
    return 1000 + np.arange(GRID.size, dtype=np.float32).reshape(GRID.shape)


@pytest.fixture
def north_up():
    return lambda west, north, cell: Affine(cell, 0, west, 0, -cell, north)
