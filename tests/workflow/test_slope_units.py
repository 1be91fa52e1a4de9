import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import slopewise
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.slope_units import write_study_units

UNITS = {"kind": "slope_units", "threshold_m2": 30_000}


@pytest.fixture(scope="module")
def on_units(valley):
    return Study.open(valley).changed(units=UNITS, area=None)


def test_each_landslide_counts_in_the_one_unit_that_holds_it(on_units, valley, tmp_path):
    write_study_units(tmp_path / "units.gpkg", prepare(on_units))
    units, slides = gpd.read_file(tmp_path / "units.gpkg"), gpd.read_file(valley / "landslides.gpkg")
    assert units.is_valid.all() and units["landslides"].sum() == len(slides)
    assert shapely.intersects(
        units[units["landslides"] > 0].geometry.to_numpy(), slides.buffer(30).union_all()
    ).all()
    assert {"slope", "slope_spread", "aspect", "lithology"} <= set(units)
    assert set(units["lithology"]) <= set(gpd.read_file(valley / "geology.gpkg")["rock"])


def test_the_tables_count_units(on_units):
    slope = slopewise.screen_factors(on_units).frequency.query("factor == 'slope'")
    assert slope["units"].sum() == prepare(on_units).study_units.unit_map.count


def test_few_positive_units_still_give_a_classifier_and_one_score_a_unit(on_units, tmp_path):
    [run] = slopewise.run_study(on_units, tmp_path, ["bp"])
    prepared = prepare(on_units)
    assert prepared.samples.label.mean() < 0.2
    assert run.scores.test["kappa"] > 0.15 and run.scores.held_out.capture > 0.62
    assert sum(run.factor_weights.values()) == pytest.approx(1) and "Unit area alone" in run.baselines
    with rasterio.open(tmp_path / "bp" / "susceptibility.tif") as raster:
        by_unit = pd.Series(raster.read(1).ravel()).groupby(
            prepared.study_units.unit_map.labels.read().ravel()
        )
    assert (by_unit.nunique() == 1).all()


def test_own_polygons_use_their_ready_columns_but_not_their_own_landslide_count(on_units, tmp_path):
    write_study_units(tmp_path / "all.gpkg", prepare(on_units))
    columns = ["slope", "lithology", "landslides", "area_m2", "geometry"]
    gpd.read_file(tmp_path / "all.gpkg")[columns].rename(columns={"landslides": "events"}).to_file(
        tmp_path / "own.gpkg"
    )
    polygons = {"kind": "polygons", "path": str(tmp_path / "own.gpkg")}
    ready = prepare(on_units.changed(units=polygons, dem=None, factors=[]))
    assert [factor.name for factor in ready.samples.factors] == ["slope", "lithology"]
    assert 'Left out "events"' in " ".join(ready.input_log_lines)
    selected = on_units.changed(units=polygons, dem=None, factors=[{"name": "slope"}, {"name": "events"}])
    assert [factor.name for factor in prepare(selected).samples.factors] == ["slope"]
    measured = prepare(on_units.changed(units=polygons)).samples
    np.testing.assert_allclose(measured.values, prepare(on_units).samples.values, rtol=1e-5)


def test_units_are_written_at_each_scale(valley, tmp_path):
    scales = [slopewise.SlopeUnitSettings(threshold_m2=threshold) for threshold in (50_000, 400_000)]
    slopewise.cut_units(valley / "dem.tif", tmp_path, scales, polygons=True)
    counts = pd.read_csv(tmp_path / "scales.csv")["units"]
    with rasterio.open(tmp_path / "units-50000.tif") as raster:
        assert len(np.unique(raster.read(1))) == counts[0] > counts[1]
    assert len(gpd.read_file(tmp_path / "units-400000.gpkg")) == counts[1]


@pytest.mark.parametrize("others", ["tested on", "filtered out"])
def test_a_count_that_includes_other_landslides_is_no_factor_either(on_units, valley, tmp_path, others):
    write_study_units(tmp_path / "all.gpkg", prepare(on_units))
    own = gpd.read_file(tmp_path / "all.gpkg")[["slope", "landslides", "geometry"]]
    own.rename(columns={"landslides": "events"}).to_file(tmp_path / "own.gpkg")
    slides = gpd.read_file(valley / "landslides.gpkg")
    slides["kind"] = np.where(slides.index % 4, "slide", "fall")
    slides.to_file(tmp_path / "both.gpkg")
    for kind, part in slides.groupby("kind"):
        part.to_file(tmp_path / f"{kind}.gpkg")
    files = {
        "tested on": {
            "inventory": str(tmp_path / "fall.gpkg"),
            "test_inventory": str(tmp_path / "slide.gpkg"),
        },
        "filtered out": {"inventory": {"path": str(tmp_path / "both.gpkg"), "where": {"kind": "fall"}}},
    }
    polygons = {"kind": "polygons", "path": str(tmp_path / "own.gpkg")}
    prepared = prepare(on_units.changed(units=polygons, dem=None, factors=[], **files[others]))
    assert [factor.name for factor in prepared.samples.factors] == ["slope"]
