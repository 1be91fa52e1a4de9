"""The figures given for slope units and polygons, checked against the exported polygons themselves."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from slopewise.display.charts import data as data_charts
from slopewise.report.tables import ReportTable
from slopewise.study.folder import Study
from slopewise.workflow.maps.lookup import landslides_at
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.screening import frequency_tables
from slopewise.workflow.slope_units import write_study_units

UNITS = {"kind": "slope_units", "threshold_m2": 200_000}


@pytest.fixture(scope="module")
def points(valley):
    slides = gpd.read_file(valley / "landslides.gpkg")
    return gpd.GeoDataFrame(geometry=slides.representative_point())


@pytest.fixture(scope="module")
def study(valley, points, tmp_path_factory):
    path = tmp_path_factory.mktemp("points") / "points.gpkg"
    points.to_file(path)
    return Study.open(valley).changed(units=UNITS, inventory=str(path), area=None)


def saved(shapes, points, path):
    gpd.GeoSeries(shapes, crs=points.crs).to_file(path)
    return str(path)


def west_half(points):
    west, south, _, north = points.total_bounds
    return shapely.box(west - 1, south - 1, points.geometry.x.median() + 1, north + 1)


def exported(prepared, folder):
    write_study_units(folder / "units.gpkg", prepared)
    return gpd.read_file(folder / "units.gpkg")


def held(units, points):
    return [int(points.within(outline).sum()) for outline in units.geometry]


def test_lf_by_area_sets_landslides_against_ground_and_lf_against_units(study, tmp_path):
    study = study.with_screening(["slope"], breaks=(15, 25))
    prepared = prepare(study)
    units, table = exported(prepared, tmp_path), frequency_tables(prepared, study).query("factor == 'slope'")
    sums = units.assign(ground=units.area, count=1).groupby(pd.cut(units["slope"], [0, 15, 25, 90]))
    shares = sums[["landslides", "ground", "count"]].sum().transform(lambda column: column / column.sum())
    np.testing.assert_allclose(table["ground_share"], 100 * shares["ground"])
    np.testing.assert_allclose(table["lf_area"], shares["landslides"] / shares["ground"])
    np.testing.assert_allclose(table["lf"], shares["landslides"] / shares["count"])
    drawn = {bar.name: bar.x for bar in data_charts.plot_landslide_frequency(table).data}
    np.testing.assert_allclose(drawn["Frequency ratio by area"], table["lf_area"])


def test_units_that_are_not_sampled_still_show_their_landslides(study, points, tmp_path):
    prepared = prepare(study.changed(area=saved([west_half(points)], points, tmp_path / "area.gpkg")))
    units = exported(prepared, tmp_path)
    assert prepared.landslide_count < units["landslides"].sum()
    assert units["landslides"].tolist() == held(units, points)
    east = points.geometry[points.geometry.x.idxmax()]
    assert (
        landslides_at(prepared, prepared.study_units.unit_map, east.x, east.y)
        == units["landslides"][units.contains(east)].item()
    )


def test_own_polygons_count_points_by_their_outlines_and_not_by_cells(study, points, tmp_path):
    west, south, east, north = points.total_bounds
    seeds = np.random.default_rng(0).uniform((west, south), (east, north), (300, 2))
    tiles = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    own = {"kind": "polygons", "path": saved(tiles, points, tmp_path / "own.gpkg")}
    units = exported(prepare(study.changed(units=own)), tmp_path)
    assert units["landslides"].tolist() == held(units, points)


@pytest.mark.parametrize("units", [UNITS, {"kind": "cells"}])
def test_no_landslide_inside_the_mapped_area_is_said_to_be_outside(study, points, tmp_path, units):
    inside = points[points.within(west_half(points))]
    inside.to_file(tmp_path / "inside.gpkg")
    files = {
        "area": saved([inside.union_all().convex_hull.buffer(1)], points, tmp_path / "area.gpkg"),
        "units": units,
    }
    prepared = prepare(study.changed(inventory=str(tmp_path / "inside.gpkg"), **files))
    [warning] = prepared.warnings
    assert f"Left out {len(inside) - prepared.landslide_count} landslide" in warning
    assert "at the edge of the mapped area" in warning


def test_landslides_beyond_the_mapped_area_are_said_to_be_outside(study, points, tmp_path):
    prepared = prepare(study.changed(area=saved([west_half(points)], points, tmp_path / "area.gpkg")))
    assert any(warning.endswith("landslides outside the mapped area.") for warning in prepared.warnings)


def test_the_report_heads_a_class_s_share_of_the_area_as_the_page_does(study):
    table = frequency_tables(prepare(study), study)
    assert ReportTable("", table).headings[-2:] == ["Area %", "Frequency ratio by area"]
