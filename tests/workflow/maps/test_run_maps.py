import shutil
import subprocess
import sys
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.features
import shapely

from slopewise.errors import InputError
from slopewise.geodata.writing import write_cog
from slopewise.mapping.zones.cut_scores import zone_codes
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.workflow.maps import masks, uncertainty
from slopewise.workflow.maps.lookup import Explainer, landslides_at, score_at
from slopewise.workflow.maps.polygons import write_zone_geopackage, zone_polygons
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.training.run import run_study


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


@pytest.fixture(scope="module")
def study(trained_valley):
    return Study.open(trained_valley)


@pytest.fixture(scope="module")
def prepared(study):
    return prepare(study)


@pytest.fixture(scope="module")
def run(study):
    return read_runs(study.results)[-1]


@pytest.fixture(scope="module")
def zones(study, run, prepared):
    return classify_zones(study, run, prepared)


def test_under_unchanged_settings_the_zones_are_the_runs_own_file(study, run, prepared, zones):
    assert zones.path == run.folder(study.results) / "zones.tif"
    assert classify_zones(study.changed(zones={"reach_angle_deg": 20}), run, prepared) == zones


def test_typed_breaks_redraw_the_zones_from_the_scores(study, run, prepared, zones):
    typed = classify_zones(study.changed(zones={"breaks": [0.25, 0.75], "min_area_m2": 0}), run, prepared)
    scores, codes = read(zones.scores_path), read(typed.path)
    ground = np.isfinite(scores) & (codes != LANDSLIDE.code)
    assert (codes == 1 + (scores >= 0.25) + (scores >= 0.75))[ground].all()
    assert typed.table["zone"].tolist() == ["High", "Moderate", "Low", "Mapped landslide"]


def test_redrawn_zones_are_those_that_a_new_run_would_write(study, run, prepared, tmp_path):
    other = study.changed(zones={"method": "geometric_interval", "classes": 4, "min_area_m2": 20_000})
    run_study(other, tmp_path, [run.name])
    assert (read(classify_zones(other, run, prepared).path) == read(tmp_path / run.name / "zones.tif")).all()


def test_redrawing_zones_loads_no_torch(study):
    script = (
        "import sys; import slopewise.web.panels.map.view, slopewise.web.panels.map.zones; "
        "study = slopewise.Study.open(sys.argv[1]).changed(zones={'classes': 3, 'min_area_m2': 0}); "
        "slopewise.map_zones(study, 'logistic'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, study.folder], check=True, capture_output=True)


def test_a_run_on_other_data_keeps_its_zones(study, run, prepared, zones):
    assert classify_zones(study.changed(seed=5, zones={"classes": 3}), run, prepared).path == zones.path


def test_a_run_whose_map_was_moved_away_says_so(study, run, prepared, tmp_path):
    moved = shutil.copytree(study.results, tmp_path / "results", ignore=shutil.ignore_patterns("susc*"))
    with pytest.raises(InputError, match=r"lost its susceptibility\.tif"):
        classify_zones(replace(study, results_override=moved), run, prepared)


def test_bad_breaks_in_the_study_file_are_refused_by_name(study):
    with pytest.raises(InputError, match=r"study\.toml: zone breaks must be two to four"):
        study.changed(zones={"breaks": [0.9, 0.1]})


def test_the_table_the_raster_and_the_polygons_have_the_same_areas(zones):
    table, polygons = zones.table.set_index("zone"), zone_polygons(zones).set_index("zone")
    assert polygons.is_valid.all()
    assert (polygons.area / 1e6).to_dict() == pytest.approx(
        table["area_km2"][table["area_km2"] > 0].to_dict()
    )
    shapes = zip(polygons.geometry, polygons["code"], strict=True)
    assert (
        rasterio.features.rasterize(shapes, zones.grid.shape, transform=zones.grid.transform)
        == read(zones.path)
    ).all()
    assert table[["area_share", "pc", "pl_held_out", "pl_fitted"]].sum().tolist() == pytest.approx([100] * 4)
    assert table["ld_held_out"]["Very high"] > 1 > table["ld_held_out"]["Low"]


def test_a_low_zone_that_is_dense_in_landslides_is_warned_of(zones):
    assert zones.warnings == ()
    upside_down = replace(zones, zoning=replace(zones.zoning, held_out=(0, 0, 90, 0, 10, 0, 0, 0, 0)))
    assert "low zone is not safe" in upside_down.warnings[0]


def test_a_runs_warnings_go_wherever_its_map_does(study, run, prepared, tmp_path):
    with_warning = run.model_copy(update={"score_warnings": ("The periods disagree.",)})
    shown = classify_zones(study, with_warning, prepared)
    assert shown.warnings[0] == "The periods disagree."
    write_zone_geopackage(tmp_path / "zones.gpkg", shown, {})
    assert " ".join(shown.warnings) in pyogrio.read_info(tmp_path / "zones.gpkg")["layer_metadata"]["NOTES"]


def test_the_geopackage_has_patches_of_the_minimum_area_and_the_runout(study, run, prepared, tmp_path):
    larger = classify_zones(study.changed(zones={"min_area_m2": 30_000}), run, prepared)
    reach = masks.runout_mask(study, larger, prepared)
    write_zone_geopackage(tmp_path / "zones.gpkg", larger, {"debris_reach": reach, "none": None})
    patches = gpd.read_file(tmp_path / "zones.gpkg", layer="zones").query("code < 6")
    for small in patches[patches.area < 30_000].geometry:  # only what landslides wall in
        assert (patches.intersection(small).length > 0).sum() == 1
    assert gpd.read_file(tmp_path / "zones.gpkg", layer="debris_reach").area.sum() == pytest.approx(
        reach.area_km2 * 1e6
    )


def test_debris_reaches_only_lower_zones_and_further_at_a_lower_angle(study, prepared, zones):
    near, far = (
        masks.runout_mask(study.changed(zones={"reach_angle_deg": angle}), zones, prepared)
        for angle in (30, 15)
    )
    assert 0 < near.area_km2 < far.area_km2
    assert read(zones.path)[np.isfinite(far.layer.read())].max() == 3


def test_hits_are_the_stated_share_of_the_landslides(study, run, prepared, zones):
    hits, misses = masks.hit_and_miss_masks(study, run, zones, prepared)
    # Of about 240 landslides, it takes 83.5% to be 90% sure of 80%.
    assert hits.area_km2 / (hits.area_km2 + misses.area_km2) == pytest.approx(0.835, abs=0.02)


def test_disagreement_counts_the_zones_between_runs(study, prepared):
    maps = [classify_zones(study, run, prepared) for run in read_runs(study.results)]
    first, second = (read(one.path).astype(int) for one in maps)
    expected = np.where((first > 0) & (first < 6), np.abs(first - second), np.nan)
    np.testing.assert_array_equal(masks.zone_disagreement(study, maps).read(), expected)
    assert masks.zone_disagreement(study, maps[:1]) is None


def test_a_click_agrees_with_the_uncertainty_and_applicability_layers(study, run, prepared, zones, cache):
    study = replace(study, cache=cache)  # other tests make these layers too
    assert not uncertainty.is_layer_cached("uncertainty", study, run, prepared)
    events = []
    spread = uncertainty.uncertainty(study, run, prepared, events.append).read().ravel()
    unfamiliar = np.isfinite(
        uncertainty.outside_applicability_mask(study, run, prepared).layer.read()
    ).ravel()
    assert uncertainty.is_layer_cached("uncertainty", study, run, prepared) and events[-1].fraction == 1
    assert unfamiliar.mean() < 0.25
    explainer = Explainer.open(study, run, prepared)
    for cell in (np.nanargmax(spread), np.nanargmin(spread), unfamiliar.argmax()):
        [place] = zones.grid.centres([cell])
        why, (score, _) = explainer.explain(*place), score_at(zones, *place)
        assert why.base_value + sum(reason.contribution for reason in why.attributions) == pytest.approx(
            score, abs=1e-5
        )
        assert why.max_score - why.min_score == pytest.approx(spread[cell], abs=1e-5)
        assert why.outside_applicability == unfamiliar[cell]
    assert explainer.explain(0, 0) is None


def test_the_overview_of_uncertainty_holds_the_middle_cell_of_each_block(study, run, prepared, monkeypatch):
    full = uncertainty.uncertainty(study, run, prepared)
    assert uncertainty.uncertainty_overview(study, run, prepared) == full
    monkeypatch.setattr(uncertainty, "_OVERVIEW_CELLS", full.grid.size // 9)
    overview = uncertainty.uncertainty_overview(study, run, prepared)
    assert overview.grid.shape == (86, 86)
    middles = full.grid.cells_at(overview.grid.centres(np.arange(overview.grid.size)))
    np.testing.assert_allclose(overview.read().ravel(), full.at(middles), atol=1e-5)


def test_ground_far_from_a_small_mapped_area_is_outside_the_area_of_applicability(valley, prepared, tmp_path):
    folder, grid = shutil.copytree(valley, tmp_path / "corner"), prepared.grid
    west, south, east, north = grid.bounds
    gpd.GeoSeries([shapely.box(west, south, (west + east) / 2, north)], crs=grid.crs).to_file(
        folder / "half.gpkg"
    )
    eastness = np.indices(grid.shape)[1] + prepared.layers.dem.read() / 100
    write_cog(folder / "eastness.tif", grid, [(slice(None), eastness)])
    factor = {"name": "eastness", "path": "eastness.tif", "kind": "continuous"}
    study = Study.open(folder).changed(area="half.gpkg", terrain=[], factors=[factor])
    [run], half = run_study(study, models=["logistic"]), prepare(study)
    unfamiliar = np.isfinite(uncertainty.outside_applicability_mask(study, run, half).layer.read())
    assert unfamiliar[:, :120].mean() < 0.02 and unfamiliar[:, 230:].all()
    assert Explainer.open(study, run, half).explain(east - 50, north - 50).outside_applicability
    unsearched = np.isfinite(masks.unsearched_mask(study, half).layer.read())
    assert unsearched[:, 131:].all() and not unsearched[:, :129].any()


def test_a_slope_unit_has_one_zone_and_one_attribution_for_a_factor_and_its_spread(valley, tmp_path):
    study = Study.open(shutil.copytree(valley, tmp_path / "units")).changed(
        units={"kind": "slope_units", "count": 600}
    )
    [run], prepared = run_study(study, models=["logistic"]), prepare(study)
    zones = classify_zones(study, run, prepared)
    codes = read(zones.path)
    assert (codes == zone_codes(read(zones.scores_path), zones.breaks))[codes < LANDSLIDE.code].all()
    assert (
        landslides_at(prepared, zones.unit_map, *prepared.samples.xy[0]) == prepared.samples.landslides[0] > 0
    )
    why = Explainer.open(study, run, prepared).explain(*prepared.samples.xy[0])
    assert {reason.family for reason in why.attributions} == {
        f.name for f in prepared.samples.factors if not f.family
    }


def test_balakots_default_zones_barely_move_with_the_sample_ratio(real_data, tmp_path):
    study = Study.open(real_data / "balakot").changed(terrain=["elevation", "slope", "aspect"])
    high = []
    for ratio in (1, 5):
        run_study(study.changed(sampling={"ratio": ratio}), tmp_path / str(ratio), ["logistic"])
        high.append(np.isin(read(tmp_path / str(ratio) / "logistic" / "zones.tif"), (4, 5)))
    assert high[0].mean() == pytest.approx(high[1].mean(), abs=0.02)
    assert np.mean(high[0] == high[1]) > 0.95
