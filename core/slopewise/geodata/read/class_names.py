"""The names that a raster's attribute table gives to its codes."""

from typing import Any
from xml.etree import ElementTree

import pandas as pd
import rasterio.shutil
from rasterio.io import MemoryFile

from slopewise.geodata.columns.values import as_numbers, as_texts
from slopewise.geodata.formats import dataset_files
from slopewise.geodata.read.raster_file import Raster
from slopewise.geodata.read.vector_file import read_dbf


def read_class_names(raster: Raster) -> dict[float, str]:
    """Return the name of each code in a raster's attribute table, or nothing if it has no names.

    They come from the text column that tells most codes apart, and of several such from the briefest.
    """
    table = read_attribute_table(raster)
    value = next((column for column in table if column.lower() == "value"), None)
    codes = as_numbers(table[value]) if value else pd.Series(range(len(table)))
    texts = [as_texts(table[column]) for column in table if as_numbers(table[column]) is None]
    if codes is None or not texts:
        return {}
    names = max(texts, key=lambda text: (text.nunique(), -text.str.len().mean()))
    return {float(code): name for code, name in zip(codes, names, strict=True) if isinstance(name, str)}


def read_attribute_table(raster: Raster) -> pd.DataFrame:
    """Read the table that describes a raster's codes. It has no rows if there is none."""
    for name, sidecar in dataset_files(raster.source.dataset()).items():
        if name.endswith(".vat.dbf"):
            return read_dbf(sidecar)
    # rasterio has no call for attribute tables, but GDAL lists them when it describes a raster as a VRT.
    with MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(raster.dataset, memory.name, driver="VRT")
        description = ElementTree.fromstring(memory.read().decode(errors="replace"))
    band: Any = description.findall("VRTRasterBand")[raster.band - 1]
    if rows := [[cell.text for cell in row] for row in band.iter("Row")]:
        return pd.DataFrame(rows, columns=[field.findtext("Name") for field in band.iter("FieldDefn")])
    return pd.DataFrame({"name": [category.text for category in band.iter("Category")]})
