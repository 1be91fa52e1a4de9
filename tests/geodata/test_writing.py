import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_array_equal

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.geodata.writing import export_layer, to_csv_bytes, to_xlsx_bytes, write_cog


def test_a_cog_holds_its_strips_colours_and_tags_and_invents_no_class(tmp_path):
    grid = Grid("EPSG:32643", 350_000, 3_830_000, 10, 1100, 700)
    zones = np.random.default_rng(0).choice([1, 5, np.nan], grid.shape)
    strips = ((rows, zones[rows]) for rows in grid.strips(100_000))
    write_cog(
        tmp_path / "z.tif",
        grid,
        strips,
        dtype="uint8",
        nodata=0,
        colours={5: (9, 8, 7, 255)},
        tags={"a": "b"},
    )
    with rasterio.open(tmp_path / "z.tif") as cog:
        assert_array_equal(cog.read(1), np.nan_to_num(zones))
        assert (cog.crs, cog.transform, cog.nodata) == (grid.crs, grid.transform, 0)
        assert (cog.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], cog.overviews(1)) == ("COG", [2, 4])
        assert (cog.colormap(1)[5], cog.tags()["a"]) == ((9, 8, 7, 255), "b")
        assert set(np.unique(cog.read(1, out_shape=(175, 275)))) == {0, 1, 5}


def test_a_failed_write_leaves_the_old_file(tmp_path, grid, ramp):
    def failing():
        yield slice(0, 2), ramp[:2]
        raise KeyError

    (tmp_path / "map.tif").write_text("old")
    with pytest.raises(KeyError):
        write_cog(tmp_path / "map.tif", grid, failing())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("codes", "expected"), [((255, 0), [255, 0]), ((-3, 70_000), [-3, 70_000]), ((), [1, 2])]
)
def test_exported_classes_get_their_codes_back(tmp_path, codes, expected):
    strips, metadata = (
        [(slice(None), np.array([[0, 1, np.nan]]))],
        {"classes": ("slate", "gneiss"), "codes": codes},
    )
    layer = write_layer(
        tmp_path / "in.tif", Grid(None, 0, 10, 10, 3, 1), strips, scale="categorical", **metadata
    )
    assert layer.coverage == pytest.approx(2 / 3)
    export_layer(layer, tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as cog:
        assert cog.read(1, masked=True)[0].tolist() == [*expected, None]
        assert cog.tags()[f"CLASS_{expected[1]}"] == "gneiss"


def test_text_never_becomes_a_formula():
    frame = pd.DataFrame({"=name": ["=1+1", "{=A1}", "-5", "Mármol"], "lf": [-0.5, 1, np.nan, 2]})
    lines = to_csv_bytes(frame).decode("utf-8-sig").splitlines()
    assert lines == ["'=name,lf", "'=1+1,-0.5", "{=A1},1.0", "-5,", "Mármol,2.0"]
    book = openpyxl.load_workbook(io.BytesIO(to_xlsx_bytes({"a/b": frame, "A_B": frame})))
    assert book.sheetnames == ["a_b", "A_B 2"]
    assert [(cell.value, cell.data_type) for cell in book.active["A"]] == [
        (text, "s") for text in ["=name", *frame["=name"]]
    ]
    assert [cell.value for cell in book.active["B"]] == ["lf", -0.5, 1, None, 2]
