from dataclasses import replace

import numpy as np
import pytest

from slopewise.geodata.discover.datasets import discover_datasets
from slopewise.geodata.inventory.landslides import read_inventory
from slopewise.geodata.inventory.sample_table import read_sample_table
from slopewise.geodata.read.placement import check_placement
from slopewise.geodata.read.rasters import align_raster, grid_from_raster
from slopewise.geodata.read.vectors import rasterize_area, rasterize_column
from slopewise.geodata.source import Source
from slopewise.questions import GeoreferenceError


def test_balakot_keeps_its_sub_cell_landslides(real_data, cache):
    grid = grid_from_raster(Source(real_data / "balakot/AW3D30.tif"))
    inventory = read_inventory(Source(real_data / "balakot/landslides.shp"), grid, cache, date="year_obs")
    assert inventory.count == 3820
    assert any("1,792 polygons smaller than a cell" in note for note in inventory.notes)
    assert (inventory.dates < np.datetime64("2005")).sum() == 145
    assert (inventory.footprint.at(inventory.cells) == 1).all()


def test_balakots_polygons_rasterize_as_in_their_publishers_raster(real_data, cache):
    grid = grid_from_raster(Source(real_data / "balakot/AW3D30.tif"))
    theirs = align_raster(Source(real_data / "balakot/Landcover.tif"), grid, "categorical", cache)
    ours = rasterize_column(
        Source(real_data / "balakot/Landcover.shp"), "landcove_d", grid, "categorical", cache
    )
    assert (theirs.notes, theirs.classes[:2]) == ((), ("Forest", "Shrub land"))
    assert (ours.read() == theirs.read()).mean() > 0.999


def test_ecuadors_mapped_area_is_three_fifths_of_its_dem(real_data, cache):
    grid = grid_from_raster(Source(real_data / "ecuador/dem.tif"))
    area = rasterize_area(Source(real_data / "ecuador/study_area.gpkg"), grid, cache)
    assert area.coverage == pytest.approx(0.6, abs=0.02)


def test_hungary_is_corrected_file_by_file(real_data, cache):
    sources = [
        Source(real_data / f"hungary/{name}.sdat") for name in ("SRTM31_EG_GF_m", "scarps", "fdt100_14k")
    ]
    with pytest.raises(GeoreferenceError, match="garbled"):
        check_placement(sources[:2])
    for place in (0, 1):
        with pytest.raises(GeoreferenceError) as caught:
            check_placement(sources)
        assert (caught.value.file, caught.value.correction) == (sources[place].name, {"crs": "EPSG:23700"})
        sources[place] = replace(sources[place], **caught.value.correction)
    check_placement(sources)
    grid = grid_from_raster(sources[0])
    assert read_inventory(sources[1], grid, cache).count == 41
    assert len(align_raster(sources[2], grid, "categorical", cache).classes) == 14


def test_nagaland_and_vaud_give_their_real_factors(real_data):
    nagaland = read_sample_table(Source(real_data / "nagaland/input_variables.shp"), "y")
    assert [factor.name for factor in nagaland.factors] == [
        "Elev_mean",
        "RnSum_mean",
        "Slope_mean",
        "NDVI_mean",
    ]
    vaud = read_sample_table(Source(real_data / "vaud/Landslides.csv"), "LS")
    assert vaud.values.shape == (5185, 8)
    assert [factor.name for factor in vaud.factors if factor.classes] == ["Geology", "LandCover"]


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (
            "balakot",
            "AW3D30:dem Confirmed_faults:factor Geology:factor Landcover:factor landslides:inventory",
        ),
        ("ecuador", "dem:dem landslides:inventory study_area:area"),
        ("hungary", "fdt100_14k:factor scarps:inventory SRTM31_EG_GF_m:dem"),
        ("nagaland", "input_variables:table"),
        ("vaud", "Landslides:table"),
    ],
)
def test_each_study_is_proposed_whole(real_data, study, expected):
    datasets = discover_datasets(real_data / study)
    assert not any(metadata.problem for metadata in datasets)
    assert [f"{f.source.path.stem}:{f.role}" for f in datasets if f.role != "unused"] == expected.split()
