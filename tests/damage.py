"""Seeded damage to files, and small simulated files of every format to do it to."""

import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine

from slopewise.geodata.discover.metadata import preview_dataset
from slopewise.geodata.read.raster_file import open_raster
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.read.vectors import read_features

RASTERS = {
    "plain.tif": {},
    "tiled.tif": {"compress": "deflate", "tiled": True, "blockxsize": 16, "blockysize": 16},
    "grid.asc": {},
    "erdas.img": {},
    "saga.sdat": {},
}
VECTORS = "shapes.shp", "shapes.gpkg", "shapes.geojson", "shapes.kml", "shapes.kmz", "shapes.zip"
FORMATS = *RASTERS, *VECTORS, "points.csv", "points.xlsx"


def write_raster(path, values, transform, crs):
    height, width = values.shape
    profile = {"dtype": values.dtype, "transform": transform, "crs": crs, **RASTERS.get(path.name, {})}
    with rasterio.open(path, "w", count=1, height=height, width=width, **profile) as dataset:
        dataset.write(values, 1)


def write_shapes(path, frame):
    if path.suffix in (".zip", ".kmz"):
        inner = path.with_name("inner.shp" if path.suffix == ".zip" else "inner.kml")
        write_shapes(inner, frame)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(path.parent.glob("inner.*")):
                archive.write(file, file.name)
                file.unlink()
    elif path.suffix in (".csv", ".xlsx"):
        points = frame.centroid.to_crs(4326)
        table = pd.DataFrame({"lon": points.x.round(6), "lat": points.y.round(6), "year": 2005})
        (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)
    else:
        frame.to_file(path, driver="LIBKML" if path.suffix == ".kml" else None)


def write_sample_file(path):
    rng = np.random.default_rng(0)
    if path.name in RASTERS:
        values = rng.uniform(500, 900, (32, 32)).astype(np.float32)
        write_raster(path, values, Affine(10, 0, 350_000, 0, -10, 3_830_000), "EPSG:32643")
    else:
        x, y = rng.uniform(0, 3000, (2, 40)) + np.array([[350_000], [3_830_000]])
        shapes = shapely.box(x, y, x + 20, y + 20)
        write_shapes(path, gpd.GeoDataFrame({"year": range(2000, 2040)}, geometry=shapes, crs=32643))


def corrupt_bytes(content, kind, rng):
    """Cut the content short, fill its tail with zeros (a copy that stopped), zero all of it, or flip one bit."""
    share = rng.choice([rng.random(), rng.random() ** 6, 1 - rng.random() ** 6])  # both ends hold directories
    at = min(int(share * len(content)), len(content) - 1)
    if kind == "flipped":
        return content[:at] + bytes([content[at] ^ 1 << rng.integers(8)]) + content[at + 1 :]
    return {
        "cut": content[:at],
        "zero tail": content[:at].ljust(len(content), b"\0"),
        "zeros": bytes(len(content)),
    }[kind]


def read_as_array(source):
    """Return all that is read from a file, as an array of numbers."""
    preview_dataset(source)
    if source.kind() == "raster":
        with open_raster(source) as raster:
            return raster.read(raster.full_window)
    if source.kind() == "table":
        return read_table(source).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    frame = read_features(source, None).frame
    return shapely.get_coordinates(frame.geometry.to_numpy())
