import shutil
import zipfile

import pytest
from shapely import Point

from slopewise.errors import InputError
from slopewise.geodata import archives
from slopewise.geodata.archives import extract_zip
from slopewise.geodata.read.rasters import grid_from_raster
from slopewise.geodata.read.vectors import read_features
from slopewise.geodata.source import Source


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_sidecars_are_found_in_any_letter_case(vector, grid, tmp_path):
    for file in vector([Point(5, 5)], "a.shp", place=["Muzaffarābād"]).files():
        file.rename(tmp_path / ("slides!.shp" if file.suffix == ".shp" else f"Slides!{file.suffix.upper()}"))
    source = Source(tmp_path / "slides!.shp")
    assert len(source.files()) == 5
    assert read_features(source, grid).frame.place[0] == "Muzaffarābād"


def test_a_missing_file_or_side_file_is_named(vector, tmp_path):
    source = vector([Point(5, 5)], "a.shp")
    (tmp_path / "a.shx").unlink()
    with pytest.raises(InputError, match=r"without a\.shx"):
        source.files()
    with pytest.raises(InputError, match=r"b\.tif was not found"):
        Source(tmp_path / "b.tif").key()


def test_a_saga_header_stands_for_its_grid(raster, ramp, grid, tmp_path):
    raster(ramp, "a.sdat")
    assert grid_from_raster(Source(tmp_path / "a.sgrd")) == grid


def test_the_key_follows_content_and_options_but_not_the_folder(vector, tmp_path):
    source = vector([Point(5, 5)], "a.shp")
    (tmp_path / "copy").mkdir()
    for file in source.files():
        shutil.copy(file, tmp_path / "copy")
    key = source.key()
    assert Source(tmp_path / "copy" / "a.shp").key() == key != Source(source.path, swap_xy=True).key()
    (tmp_path / "a.prj").write_text("")
    assert source.key() != key


def test_a_shapefile_zipped_on_a_mac_is_one_dataset(vector, grid, tmp_path):
    members = {f"data/{file.name}": file.read_bytes() for file in vector([Point(5, 5)], "a.shp").files()}
    path = zipped(tmp_path / "a.zip", members | {"__MACOSX/data/._a.shp": "x", "data/.DS_Store": "x"})
    assert extract_zip(path, tmp_path / "out") == [tmp_path / "out" / name for name in members]
    assert len(read_features(Source(path), grid).frame) == 1


def test_a_zip_of_several_datasets_is_no_source(tmp_path):
    with pytest.raises(InputError, match=r"several datasets \(a.tif, b.tif\)"):
        Source(zipped(tmp_path / "a.zip", {"a.tif": "", "b.tif": ""})).dataset()


def test_a_zip_cannot_write_outside_its_folder(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    for member in ("../up.txt", "a\\..\\..\\up.txt", str(tmp_path / "up.txt"), link):
        with pytest.raises(InputError, match="outside the zip's folder"):
            extract_zip(zipped(tmp_path / "a.zip", {"fine.txt": "x", member: "x"}), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize("limit", ["MAX_ZIP_BYTES", "MAX_ZIP_MEMBERS"])
def test_a_zip_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(InputError, match="the limit is 1"):
        extract_zip(zipped(tmp_path / "a.zip", {"a": "x", "b": "x"}), tmp_path / "out")


def test_a_damaged_zip_writes_nothing(tmp_path):
    path = zipped(tmp_path / "a.zip", {"a": "sound", "b": "content"})
    path.write_bytes(path.read_bytes().replace(b"content", b"damaged"))
    with pytest.raises(InputError, match="cannot be read as a zip"):
        extract_zip(path, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a;b.gpkg", "a!b.gpkg"])
def test_a_name_that_looks_like_part_of_a_uri_is_only_a_name(vector, grid, tmp_path, name):
    path = vector([Point(5, 5)]).path.rename(tmp_path / name)
    assert len(read_features(Source(path), grid).frame) == 1


def test_the_key_changes_when_a_file_of_the_same_size_and_time_takes_the_name(text):
    first, second = text("a\n1\n"), text("a\n2\n", "other.csv")
    shutil.copystat(first.path, second.path)
    key = first.key()
    second.path.replace(first.path)
    assert first.key() != key


def test_the_notes_on_a_table_of_points_count_its_rows(text, grid):
    source = text("x,y\nm,m\n350005,3829995\n350015,3829995\n", crs=grid.crs)
    assert read_features(source, grid).notes == ("Read 2 rows.", "Skipped row 2 as units.")
