import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
from rasterio.enums import Resampling

from slopewise.errors import CancelledError, InputError
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.study.folder import Study
from slopewise.study.runs.provenance import read_provenance
from slopewise.study.runs.reading import find_run
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.training.run import run_study
from slopewise.workflow.transfer.prediction import UNVALIDATED_NOTE, predict


def read(folder, name="susceptibility"):
    with rasterio.open(folder / f"{name}.tif") as dataset:
        return dataset.read(1)


def with_factor(study, name, **changes):
    factors = [
        factor.model_dump() | (changes if factor.name == name else {}) for factor in study.settings.factors
    ]
    return study.changed(factors=factors)


def rewritten(source, path, change=lambda values: values, coarser=1):
    with rasterio.open(source) as dataset:
        shape = round(dataset.height / coarser), round(dataset.width / coarser)
        values = dataset.read(1, out_shape=shape, resampling=Resampling.bilinear)
        transform = dataset.transform @ dataset.transform.scale(coarser)
        profile = dataset.meta | {"height": shape[0], "width": shape[1], "transform": transform}
    with rasterio.open(path, "w", **profile) as dataset:
        dataset.write(change(values), 1)
    return str(path)


@pytest.fixture
def run(trained_valley):
    return trained_valley / "results" / "logistic"


@pytest.fixture
def unmapped(valley):
    """The same ground, as someone with no inventory has it."""
    return Study.open(valley).changed(inventory=None, area=None)


def test_a_runs_own_study_gets_its_own_maps_exactly(trained_valley, valley, tmp_path):
    run = shutil.copytree(trained_valley / "results" / "mlp", tmp_path / "alone")
    predict(run, valley, tmp_path / "out")
    for raster in ("susceptibility", "zones"):
        np.testing.assert_array_equal(read(tmp_path / "out", raster), read(run, raster))


@pytest.mark.parametrize("zones", [{"classes": 3, "min_area_m2": 9000}, {"method": "quantile"}])
def test_zones_changed_since_training_are_those_of_the_map_page(trained_valley, run, tmp_path, zones):
    study = Study.open(trained_valley).changed(zones=zones)
    predict(run, study, tmp_path)
    shown = classify_zones(study, find_run(study, run.name), prepare(study))
    np.testing.assert_array_equal(read(tmp_path, "zones"), read(shown.path.parent, "zones"))


@pytest.mark.parametrize(
    ("model", "units"), [("logistic", {"kind": "slope_units", "count": 600}), ("ensemble", {})]
)
def test_units_scales_and_context_are_the_runs_whatever_the_study_says(valley, tmp_path, model, units):
    study = Study.open(valley).changed(factors=[], terrain=["slope", "tpi"])
    made_with = study.changed(units=units, terrain_scales={"window_m": 600}, validation={"folds": 2})
    run_study(made_with.changed(models=[{"model": model, "budget": "quick"}]), tmp_path)
    predict(tmp_path / model, study.changed(terrain=[]), tmp_path / "out")
    for raster in ("susceptibility", "zones"):
        np.testing.assert_array_equal(read(tmp_path / "out", raster), read(tmp_path / model, raster))


def test_factors_are_matched_by_name_and_no_inventory_is_needed(run, unmapped, tmp_path):
    study = unmapped.changed(screening={"pga": {"use": False}})
    factors = [
        factor.model_dump() | {"name": factor.name.upper()} for factor in reversed(study.settings.factors)
    ]
    predict(run, study.changed(factors=factors), tmp_path)
    np.testing.assert_array_equal(read(tmp_path), read(run))
    assert LANDSLIDE.code not in read(tmp_path, "zones")


def test_classes_are_matched_by_name_and_an_unseen_one_is_average_and_counted(run, unmapped, tmp_path):
    geology = gpd.read_file(unmapped.folder / "geology.gpkg")
    by_area = geology.dissolve("rock").area.sort_values()
    # Merging the two smallest into a new class, and respelling the rest, also changes their order by area.
    geology["rock"] = geology["rock"].str.upper().mask(geology["rock"].isin(by_area.index[:2]), "Kryptonite")
    geology.to_file(tmp_path / "other.gpkg")
    study = with_factor(unmapped, "lithology", path=str(tmp_path / "other.gpkg"))
    found = predict(run, study, tmp_path / "out")

    with rasterio.open(run / "zones.tif") as dataset:
        new = geology.geometry[geology["rock"] == "Kryptonite"]
        is_new = rasterio.features.geometry_mask(new, dataset.shape, dataset.transform, invert=True)
    assert found.unseen["lithology"]["Kryptonite"] == pytest.approx(is_new.mean(), abs=0.002)
    assert np.mean(read(tmp_path / "out")[~is_new] == read(run)[~is_new]) > 0.998
    assert any("Kryptonite" in note for note in found.notes)


def test_a_target_area_is_zoned_by_the_runs_breaks_and_reported_as_extrapolated(run, unmapped, tmp_path):
    low, high = read_provenance(run).ranges["pga"]
    stronger = rewritten(
        unmapped.folder / "pga.tif", tmp_path / "pga.tif", lambda pga: pga + 2 * (high - low)
    )
    found = predict(run, with_factor(unmapped, "pga", path=stronger), tmp_path / "out")
    assert found.outside["pga"] == found.outside_share == 1
    zones, scores = read(tmp_path / "out", "zones"), read(tmp_path / "out")
    lowest_very_high = np.quantile(read(run)[read(run, "zones") == 5], 0.25)
    assert np.mean(zones[scores > lowest_very_high] == 5) > 0.98
    assert abs(np.mean(zones == 5) - np.mean(read(run, "zones") == 5)) > 0.05


def test_missing_factors_are_named_in_one_message(run, unmapped, tmp_path):
    kept = [factor for factor in unmapped.settings.factors if factor.name not in ("pga", "ndvi")]
    with pytest.raises(InputError, match="lacks 2 factors that the run was trained with: pga, ndvi"):
        predict(run, unmapped.changed(factors=kept), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_factor_of_another_kind_is_refused(run, unmapped, tmp_path):
    study = with_factor(unmapped, "lithology", path="pga.tif", kind="continuous", column=None)
    with pytest.raises(InputError, match="'lithology' holds amounts, but the run learnt it as classes"):
        predict(run, study, tmp_path)


def test_a_finer_dem_is_resampled_and_a_much_coarser_one_refused(run, unmapped, tmp_path):
    finer = rewritten(unmapped.folder / "dem.tif", tmp_path / "finer.tif", coarser=0.5)
    found = predict(run, unmapped.changed(dem=finer), tmp_path / "out")
    assert "The rasters were resampled from cells of 15 m to the run's own, of 30 m." in found.notes
    assert np.corrcoef(read(tmp_path / "out").ravel(), read(run).ravel())[0, 1] > 0.95
    coarser = rewritten(unmapped.folder / "dem.tif", tmp_path / "coarser.tif", coarser=2)
    with pytest.raises(InputError, match=r"cells of 60 m.*`cell_size` set to 60"):
        predict(run, unmapped.changed(dem=coarser), tmp_path / "out")


def test_a_run_on_a_table_maps_layers_and_scores_tables(unmapped, tmp_path):
    rng = np.random.default_rng(0)
    slope = rng.uniform(0, 50, 400)
    table = pd.DataFrame({"Slope": slope, "landslide": (rng.uniform(0, 50, 400) < slope).astype(int)})
    table.to_csv(tmp_path / "simulated.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "simulated.csv"\nlabel = "landslide"')
    run_study(tmp_path, models=["logistic"])
    run = tmp_path / "results" / "logistic"

    predict(run, tmp_path, tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out" / "scores.csv")
    assert scores["score"][np.argsort(slope)].is_monotonic_increasing
    assert scores["zone"][table["landslide"] == 1].isin(["High", "Very high"]).mean() == pytest.approx(
        0.8, abs=0.05
    )

    # New sites have no label, or a blank one, and the second has no place.
    (tmp_path / "sites.csv").write_text(f"x,y,slope,landslide\n1,1,{slope[7]},\n,,9,\n2,3,{slope[7]},0\n")
    for label in ("", 'label = "landslide"'):
        (tmp_path / "sites.toml").write_text(f'table = "sites.csv"\n{label}')
        predict(run, tmp_path / "sites.toml", tmp_path / "sites")
        sites = pd.read_csv(tmp_path / "sites" / "scores.csv")
        assert list(sites["row"]) == [1, 3] and list(sites["score"]) == pytest.approx(
            [scores["score"][7]] * 2
        )
    with pytest.raises(InputError, match=r"simulated\.csv has no label"):
        prepare(Study.open(tmp_path).changed(label=None))

    notes = predict(run, unmapped, tmp_path / "out").notes
    assert UNVALIDATED_NOTE in notes and any("less accurate than its scores" in note for note in notes)
    assert set(np.unique(read(tmp_path / "out", "zones"))) == {1, 2, 3, 4}  # too few landslides for a fifth


def test_a_folder_of_runs_is_no_run_and_a_run_is_never_overwritten(run, valley, tmp_path):
    with pytest.raises(InputError, match=r"not a saved run.*logistic"):
        predict(run.parent, valley, tmp_path)
    with pytest.raises(InputError, match="would be overwritten"):
        predict(run, valley, run)


def test_a_prediction_that_is_cut_off_leaves_both_earlier_maps(run, valley, tmp_path):
    def stop(event):
        if event.stage == "Zoning":
            raise CancelledError

    for name in ("susceptibility.tif", "zones.tif"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(CancelledError):
        predict(run, valley, tmp_path, report=stop)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"] * 2


def test_a_newer_run_is_refused_by_name(valley, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"run\.json has format 2.*Upgrade"):
        predict(tmp_path, valley, tmp_path / "out")


def test_an_input_with_the_name_of_a_result_is_never_overwritten(run, unmapped, tmp_path):
    path = shutil.copy(unmapped.folder / "pga.tif", tmp_path / "zones.tif")
    with pytest.raises(InputError, match=r"zones\.tif is an input"):
        predict(run, with_factor(unmapped, "pga", path=str(path)), tmp_path)
