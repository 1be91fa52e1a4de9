"""A DEM that shows the landslides is smoothed until it does not, and any other is left alone."""

import numpy as np
import pytest
import rasterio
import shapely
from scipy import ndimage

import slopewise
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.study.settings.corrections import Corrections
from slopewise.terrain import smoothing
from slopewise.workflow.prepare.steps import align_layers, prepare
from tests.flawed.cases import SimulatedTerrain, steep_and_shaded, steep_spurs


def lidar(seed, law=steep_and_shaded):
    """Hills 1.2 km wide on cells of 2.5 m, with some noise."""
    hills = SimulatedTerrain(seed, law, side=60, cell_m=20)
    hills.heights, hills.true_density = (
        ndimage.zoom(one, 8, mode="nearest") for one in (hills.heights, hills.true_density)
    )
    hills.true_density = hills.true_density.clip(0)
    hills.side, hills.cell_m, hills.transform = 480, 2.5, hills.transform @ hills.transform.scale(1 / 8)
    hills.heights += 0.1 * hills.smooth_noise(1)
    return hills


def scar(hills, cells, shape="bowl"):
    """Leave a scar about 25 m wide at each of the cells."""
    centres = np.zeros(hills.heights.shape)
    centres[cells] = 1
    bumps = ndimage.gaussian_filter(centres, 2) * 8 * np.pi
    southward, eastward = np.gradient(ndimage.gaussian_filter(hills.heights, 4))
    uphill = (np.gradient(bumps) * np.array([southward, eastward])).sum(axis=0) / np.hypot(
        southward, eastward
    )
    hills.heights += {
        "bowl": -2 * bumps,
        "scarp and toe": 8 * uphill,
        "hummocks": bumps.clip(0, 1) * hills.smooth_noise(0.7),
    }[shape]


def scarred(folder, seed=0, law=steep_and_shaded, shape="bowl", outlined=True, count=300, **settings):
    hills = lidar(seed, law)
    cells = hills.sample_landslides(count)
    scar(hills, cells, shape)
    points = hills.points(*cells)
    return hills, hills.study(folder, shapely.buffer(points, 10) if outlined else points, **settings)


@pytest.mark.parametrize(
    "case",
    [
        {"seed": 0},
        {"seed": 1, "law": steep_spurs, "cell_size": 10},
        {"seed": 2, "shape": "hummocks", "outlined": False},
        {"seed": 3, "shape": "scarp and toe", "outlined": False},
    ],
    ids=["outlines", "wider cells", "points on hummocks", "points on scarps"],
)
def test_the_score_on_a_dem_with_scars_is_true_of_its_map(tmp_path, case):
    hills, study = scarred(tmp_path, **case)
    assessment = hills.assess(study)
    assert (
        assessment.reported_auc <= assessment.true_auc + 0.04
        and assessment.true_auc > 0.62
        and assessment.share_in_low <= 0.1
    )
    assert "shows the landslides' own scars" in " ".join(prepare(study).input_log_lines)


def test_without_the_correction_the_scars_inflate_the_score(tmp_path):
    hills, study = scarred(tmp_path, cell_size=10, corrections={"hide_scars": False})
    assessment = hills.assess(study)
    assert assessment.reported_auc > assessment.true_auc + 0.15


@pytest.mark.parametrize(
    ("seed", "law", "count"), [(3, steep_and_shaded, 300), (4, steep_spurs, 300), (5, steep_spurs, 12)]
)
def test_a_fine_dem_that_shows_no_scars_is_left_as_it_is(tmp_path, seed, law, count):
    hills = lidar(seed, law)
    study = hills.study(tmp_path, shapely.buffer(hills.points(*hills.sample_landslides(count)), 10))
    assert (
        align_layers(study).factors
        == align_layers(study.changed(corrections=Corrections.legacy_defaults())).factors
    )


def test_the_scars_of_test_landslides_do_not_affect_the_smoothing(tmp_path):
    hills = lidar(6)
    early, late = hills.sample_landslides(100), hills.sample_landslides(200)
    scar(hills, late)
    shapes, years = [*hills.points(*early), *hills.points(*late)], {"year": [2001] * 100 + [2011] * 200}
    study = hills.study(tmp_path, shapes, years, inventory={"path": "landslides.gpkg", "date": "year"})
    assert align_layers(study).smoothing_m > 0
    assert (
        align_layers(study.changed(validation={"scheme": "temporal", "date": "2010-01-01"})).smoothing_m == 0
    )


def test_the_ground_of_hidden_scars_is_drawn_like_any_other(tmp_path):
    prepared = prepare(scarred(tmp_path, cell_size=10)[1])
    samples, footprint = prepared.samples, prepared.layers.inventory.footprint
    on_scars = np.isfinite(footprint.at(prepared.grid.cells_at(samples.xy[~samples.label])))
    assert on_scars.mean() == pytest.approx(footprint.coverage, abs=0.03) and footprint.coverage > 0.1
    assert len(np.unique(samples.xy, axis=0)) == len(samples)


def test_a_prediction_measures_terrain_as_training_did_with_or_without_landslides(tmp_path):
    _, study = scarred(tmp_path / "study", cell_size=10)
    [run] = slopewise.run_study(study, models=[slopewise.ModelEntry(model="ensemble", networks=1, trees=5)])
    folder = run.folder(study.results)
    for name, ground in {"own": study, "bare": study.changed(inventory=None, cell_size=None)}.items():
        slopewise.predict(folder, ground, tmp_path / name)
        np.testing.assert_allclose(scores_in(tmp_path / name), scores_in(folder), atol=1e-6)


def scores_in(folder):
    with rasterio.open(folder / "susceptibility.tif") as raster:
        return raster.read(1)


def smoothed(folder, heights, sigma_m):
    folder.mkdir(exist_ok=True)
    grid = Grid(None, 0, 0, 2, *heights.shape[::-1])
    dem = write_layer(folder / "dem.tif", grid, [(slice(None), heights)])
    return smoothing.smooth_dem(dem, sigma_m, Cache(folder)).read()


def test_smoothing_in_strips_matches_scipy(tmp_path, monkeypatch):
    monkeypatch.setattr(smoothing, "STRIP_CELLS", 1)
    heights = np.random.default_rng(0).normal(500, 10, (200, 70))
    inner = np.s_[12:-12, 12:-12]
    expected = ndimage.gaussian_filter(heights, 3)
    np.testing.assert_allclose(smoothed(tmp_path, heights, 6)[inner], expected[inner], atol=1e-3)


def test_smoothing_keeps_an_even_slope_up_to_its_edges_and_voids(tmp_path):
    heights = 500 + np.tensordot([0.7, -0.4], np.indices((90, 90)), 1)
    heights[40:46, 30:38] = np.nan
    np.testing.assert_allclose(smoothed(tmp_path, heights, 6), heights, atol=1e-3)
