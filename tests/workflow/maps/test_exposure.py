import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.maps.exposure import (
    NO_DISTRICT,
    OUTSIDE,
    count_exposure,
    count_exposure_in_masks,
    rank_units_by_exposure,
    unit_at,
)
from slopewise.workflow.maps.masks import runout_mask
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare


@pytest.fixture(scope="module")
def study(trained_valley, tmp_path_factory):
    return Study.open(shutil.copytree(trained_valley, tmp_path_factory.mktemp("exposure") / "valley"))


@pytest.fixture(scope="module")
def prepared(study):
    return prepare(study)


@pytest.fixture(scope="module")
def zones(study, prepared):
    return classify_zones(study, read_runs(study.results)[0], prepared)


@pytest.fixture(scope="module")
def buildings(study, zones):
    """Each with its zone and district, as a GIS would join them."""
    frame = gpd.read_file(study.folder / "buildings.gpkg").sjoin(
        gpd.read_file(study.folder / "districts.gpkg")
    )
    with rasterio.open(zones.path) as raster:
        codes = [code for (code,) in raster.sample(shapely.get_coordinates(frame.geometry))]
    return frame.assign(zone=pd.Series(codes, frame.index).map({one.code: one.name for one in zones.zones}))


def test_totals_are_those_of_the_files_in_every_table(study, zones):
    exposure = count_exposure(study, zones)
    with rasterio.open(study.folder / "population.tif") as raster:
        people = raster.read(1).sum()
    totals = {
        "people": people,
        "buildings": len(gpd.read_file(study.folder / "buildings.gpkg")),
        "roads_km": gpd.read_file(study.folder / "roads.gpkg").length.sum() / 1000,
    }
    for table in exposure.by_zone, exposure.by_district, exposure.district_totals:
        assert table[list(totals)].sum().to_dict() == pytest.approx(totals)
    assert exposure.by_zone["area_km2"].sum() == pytest.approx(zones.grid.size * 0.03**2)


def test_buildings_by_district_and_zone_match_a_spatial_join(study, zones, buildings):
    exposure = count_exposure(study, zones)
    counted = exposure.by_district.set_index(["district", "zone"])["buildings"]
    assert counted[counted > 0].to_dict() == buildings.groupby(["name", "zone"]).size().to_dict()
    worst = buildings["zone"].isin(["High", "Very high", "Mapped landslide"]).sum()
    assert exposure.exposed_totals["buildings"] == exposure.district_totals["buildings_worst"].sum() == worst


def test_what_lies_off_the_map_or_in_no_district_has_its_own_row(study, zones):
    west, south, _, north = zones.grid.bounds
    crs, folder = zones.grid.crs, study.folder
    gpd.GeoSeries.from_xy(np.add(west, [-99, 99, 999]), [north - 99] * 3, crs=crs).to_file(
        folder / "few.gpkg"
    )
    ward = [shapely.box(west, south, west + 500, north)]
    gpd.GeoDataFrame({"Ward": ["<b>x</b>"]}, geometry=ward, crs=crs).to_crs(4326).to_file(
        folder / "ward.gpkg"
    )
    exposure = count_exposure(
        study.changed(exposure={"buildings": "few.gpkg", "districts": "ward.gpkg"}), zones
    )
    by_district = exposure.district_totals.set_index("district")["buildings"].to_dict()
    assert by_district == {"<b>x</b>": 1, NO_DISTRICT: 1, OUTSIDE: 1}
    assert exposure.map_totals["buildings"] == 2


def test_squares_are_ranked_by_what_they_hold_in_the_exposed_zones(study, prepared, zones, buildings):
    exposed = buildings[buildings["zone"].isin(count_exposure(study, zones).exposed_zones)].geometry
    squares = pd.concat([(exposed.x - zones.grid.west) // 240, (zones.grid.north - exposed.y) // 240], axis=1)
    ranked = rank_units_by_exposure(study, zones, "buildings")
    assert ranked["buildings"].tolist() == squares.value_counts().tolist()
    assert unit_at(zones, ranked["x"][0], ranked["y"][0]) == ranked["unit"][0]


def test_buildings_in_the_runout_and_on_unsearched_ground_are_counted(study, prepared, zones, buildings):
    reach, unsearched = count_exposure_in_masks(study, prepared, zones)["buildings"]
    with rasterio.open(runout_mask(study, zones, prepared).layer.path) as raster:
        assert reach == np.nansum(list(raster.sample(shapely.get_coordinates(buildings.geometry)))) > 0
    outside = ~buildings.within(gpd.read_file(study.folder / "mapped_area.gpkg").geometry[0])
    assert unsearched == pytest.approx(outside.sum(), abs=0.01 * len(buildings))


def test_a_study_without_assets_has_no_exposure(study, prepared, zones):
    bare = study.changed(exposure={})
    assert count_exposure(bare, zones) is None
    assert bare.fingerprint_digest() == study.fingerprint_digest()
    with pytest.raises(InputError, match="no people to rank by"):
        rank_units_by_exposure(bare, zones)
