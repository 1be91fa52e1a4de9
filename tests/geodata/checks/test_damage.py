import itertools
import os
import zipfile

import geopandas as gpd
import numpy as np
import pytest
from pyproj import CRS

from slopewise.errors import InputError
from slopewise.geodata.archives import extract_zip
from slopewise.geodata.read.tables import read_table
from slopewise.geodata.source import Source
from tests.damage import FORMATS, corrupt_bytes, read_as_array, write_sample_file

pytestmark = pytest.mark.filterwarnings(
    "ignore::pytest.PytestUnraisableExceptionWarning"
)  # GDAL's garbled log


def damaged_versions(folder, kinds, seed):
    """Damage each file of the folder in each way, one at a time."""
    rng, clock = np.random.default_rng(seed), itertools.count()
    for file in sorted(folder.iterdir()):
        whole = file.read_bytes()
        for content in [*(corrupt_bytes(whole, kind, rng) for kind in kinds), whole]:
            file.write_bytes(content)
            os.utime(file, (next(clock),) * 2)
            yield content


def read_or_none(path):
    try:
        return read_as_array(Source(path))
    except InputError:
        return None


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "points.csv"])
def test_a_file_that_is_cut_short_is_refused_or_gives_all_its_data(tmp_path, name):
    write_sample_file(tmp_path / name)
    whole = read_or_none(tmp_path / name)
    read = [read_or_none(tmp_path / name) for _ in damaged_versions(tmp_path, ["cut"] * 8, seed=1)]
    assert any(values is None for values in read)
    for values in read:
        if values is not None:
            np.testing.assert_allclose(values, whole, atol=1e-3)


@pytest.mark.parametrize("name", FORMATS)
def test_flipped_bits_and_zeros_give_data_or_a_message(tmp_path, name):
    write_sample_file(tmp_path / name)
    read = [
        read_or_none(tmp_path / name) for _ in damaged_versions(tmp_path, ["zeros", *["flipped"] * 4], seed=2)
    ]
    assert any(values is None for values in read) and read[-1] is not None


@pytest.mark.parametrize("share", [0.3, 0.61, 0.93])
@pytest.mark.parametrize(
    "name",
    [
        "plain.tif",
        "tiled.tif",
        "grid.asc",
        "saga.sdat",
        "shapes.shp",
        "shapes.dbf",
        "shapes.shx",
        "shapes.gpkg",
        "points.csv",
    ],
)
def test_a_copy_that_stopped_in_a_file_of_full_size_is_refused(tmp_path, name, share):
    main = tmp_path / name.replace("dbf", "shp").replace("shx", "shp")
    write_sample_file(main)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(share * len(content))].ljust(len(content), b"\0"))
    assert read_or_none(main) is None


def test_a_coast_and_a_padded_edge_are_not_taken_for_a_stopped_copy(raster, ramp):
    rows, columns = np.indices(ramp.shape)
    for number, is_land in enumerate([rows + columns < 12, rows < 9, (rows == 3) & (columns == 4)]):
        assert read_as_array(raster(ramp * is_land, f"{number}.tif")).sum() == (ramp * is_land).sum()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("grid.asc", b"ncols        32", b"ncols        31"), ("shapes.geojson", b'"Feature",', b'"Featurd",')],
)
def test_a_change_that_gdal_would_pass_over_is_refused(tmp_path, name, old, new):
    write_sample_file(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(old, new, 1))
    assert read_or_none(tmp_path / name) is None


def test_a_shapefile_with_the_attributes_of_another_is_refused(vector, tmp_path):
    write_sample_file(tmp_path / "shapes.shp")
    content = bytearray((tmp_path / "shapes.dbf").read_bytes())
    content[4] -= 1
    (tmp_path / "shapes.dbf").write_bytes(content)
    with pytest.raises(InputError, match=r"shapes\.dbf cannot be read"):
        read_as_array(Source(tmp_path / "shapes.shp"))


def test_a_geopackage_with_no_spatial_index_is_refused_if_its_last_page_is_cut_short(tmp_path):
    points = gpd.points_from_xy(350_000 + np.arange(4000), np.full(4000, 3_830_000))
    gpd.GeoDataFrame(geometry=points, crs=32643).to_file(path := tmp_path / "a.gpkg", SPATIAL_INDEX="NO")
    path.write_bytes(path.read_bytes()[:-20])
    assert read_or_none(path) is None


def test_a_zip_whose_damaged_directory_hides_a_file_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("dem.asc", "1")
        archive.writestr("dem.prj", "2")
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\1\2") + 33] ^= 1  # the first entry's comment now covers the second entry
    path.write_bytes(content)
    with pytest.raises(InputError, match="cannot be read as a zip"):
        extract_zip(path, tmp_path / "out")


def test_a_table_that_stops_in_a_row_is_refused_but_not_one_that_ends_in_a_remark(text):
    rows = "x,y,year\n1,2,2001\n3,4,2002\n5,6,2003\n"
    for cut in ("7", "7,8", "7,8,2004\n" * 20 + "7,8,20"):
        with pytest.raises(InputError, match="cut short"):
            read_table(text(rows + cut))
    for ending, count in (("7,8,2004", 4), ("7,8,", 4), ("Total,12", 3), ("# 3 rows", 3)):
        assert len(read_table(text(rows + ending))) == count


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_an_srtm_tile_that_is_cut_short_or_ends_in_zeros_is_refused(tmp_path, share):
    whole, path = np.full(1201 * 1201, 700, ">i2").tobytes(), tmp_path / "N27E086.hgt"
    for content in (
        start := whole[: int(share * len(whole))],
        *[start.ljust(len(whole), b"\0")] * bool(share),
    ):
        path.write_bytes(content)
        assert read_or_none(path) is None


@pytest.mark.parametrize(
    "crs", ["IAU_2015:49900", CRS(32643).to_wkt("WKT1_ESRI").replace('"Meter",1.0', '"Meter",0.0')]
)
def test_a_crs_that_leads_to_no_place_on_earth_gets_a_message(raster, ramp, text, crs):
    source = raster(ramp, "a.asc")
    text(CRS(crs).to_wkt("WKT1_ESRI") if crs.startswith("IAU") else crs, "a.prj")
    assert read_or_none(source.path) is None


def test_a_shapefile_whose_last_shape_turns_to_zeros_is_refused(tmp_path):
    write_sample_file(path := tmp_path / "shapes.shp")
    whole = path.read_bytes()
    for zeros in (4 + 16, 60, 90, 110, 128):
        path.write_bytes(whole[:-zeros] + bytes(zeros))
        os.utime(path, (zeros, zeros))
        assert read_or_none(path) is None


@pytest.mark.parametrize("ending", [b"\r", b"\r\n", b" \n\n"])
def test_an_ascii_grid_is_counted_alike_with_any_line_ending(tmp_path, ending):
    write_sample_file(path := tmp_path / "grid.asc")
    whole = read_or_none(path)
    path.write_bytes(path.read_bytes().replace(b"\n", ending))
    np.testing.assert_array_equal(read_or_none(path), whole)
