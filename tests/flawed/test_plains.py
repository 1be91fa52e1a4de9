"""Plains and water are mapped, and earn no score."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import slopewise
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.study.settings.corrections import Corrections
from slopewise.units import plains
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from tests.flawed.cases import CRS, SimulatedTerrain, steep_and_shaded, steep_spurs

WITH_PLAINS = Corrections(exclude_plains=False)
SIDE = 200


def add_plain(hills, roughness_m=0.4):
    """Add level ground to the east, twice as wide as the hills. A strip with no DEM parts them."""
    plain = hills.heights.min() + np.tile(hills.smooth_noise(2), 2) * roughness_m
    plain[:, :2] = np.nan
    hills.heights = np.hstack([hills.heights, plain])
    hills.true_density = np.hstack([hills.true_density, np.full(plain.shape, np.nan)])


def all_searched(hills, folder):
    folder.mkdir(exist_ok=True)
    outline = shapely.box(*rasterio.transform.array_bounds(*hills.heights.shape, hills.transform))
    gpd.GeoSeries([outline], crs=CRS).to_file(folder / "area.gpkg")
    return {"area": "area.gpkg"}


def plains_in(heights, cell_m, folder):
    grid = Grid(None, 0, 0, cell_m, *heights.shape[::-1])
    dem = write_layer(folder / "dem.tif", grid, [(slice(None), heights)])
    return np.isfinite(plains.plains_mask(dem, Cache(folder / "cache")).read())


@pytest.mark.parametrize(
    ("seed", "law", "roughness_m", "is_area_given"),
    [(0, steep_and_shaded, 1, False), (1, steep_spurs, 0, True)],
)
def test_a_wide_plain_or_a_sea_changes_neither_the_scores_nor_the_map(
    tmp_path, seed, law, roughness_m, is_area_given
):
    hills = SimulatedTerrain(seed, law, SIDE)
    slides = hills.points(*hills.sample_landslides())
    small = hills.study(tmp_path / "clean", slides)
    clean = hills.assess(small)
    add_plain(hills, roughness_m)
    area = all_searched(hills, tmp_path / "wide") if is_area_given else {}
    study = hills.study(tmp_path / "wide", slides, **area)
    wide = hills.assess(study)
    wide.assert_as_good_as(clean)

    ours, theirs = (
        pd.read_csv(one.results / "metrics.csv").set_index("part")[["auc", "kappa"]] for one in (study, small)
    )
    np.testing.assert_allclose(ours["auc"], theirs["auc"], atol=0.015)
    np.testing.assert_allclose(ours["kappa"], theirs["kappa"], atol=0.05)
    assert wide.run.scores.held_out.captured(0.2) == pytest.approx(
        clean.run.scores.held_out.captured(0.2), abs=0.03
    )
    for name, baseline in wide.run.baselines.items():
        assert baseline.auc == pytest.approx(clean.run.baselines[name].auc, abs=0.04)

    zones, clean_zones = (
        classify_zones(study, wide.run, prepare(study)),
        classify_zones(small, clean.run, prepare(small)),
    )
    assert zones.table["pc"][:2].sum() == pytest.approx(clean_zones.table["pc"][:2].sum(), abs=4)
    assert "not counting plains and water" in zones.headline and "plains" not in clean_zones.headline
    with rasterio.open(zones.path) as raster:
        assert (raster.read(1)[:, SIDE + 2 :] <= 2).mean() > 0.99
    assert hills.assess(study.changed(corrections=WITH_PLAINS)).reported_auc > clean.reported_auc + 0.03


def test_slope_units_on_a_plain_earn_nothing(tmp_path):
    hills, units = SimulatedTerrain(side=SIDE), {"kind": "slope_units", "threshold_m2": 30_000}
    slides = hills.points(*hills.sample_landslides())
    clean = hills.assess(hills.study(tmp_path / "clean", slides, units=units))
    add_plain(hills)
    wide = hills.assess(hills.study(tmp_path / "wide", slides, units=units))
    assert wide.run.scores.held_out.capture == pytest.approx(clean.run.scores.held_out.capture, abs=0.02)
    assert wide.true_auc >= clean.true_auc - 0.02 and wide.mapped_share == 1


def on_hills_and_plain(folder, on_plain, columns=None, **settings):
    hills = SimulatedTerrain(side=SIDE)
    slides = hills.points(*hills.sample_landslides(300))
    add_plain(hills)
    places = hills.rng.integers(SIDE, size=on_plain), hills.rng.integers(SIDE + 5, 3 * SIDE, size=on_plain)
    shapes = [*slides, *hills.points(*places)]
    return hills.study(folder, shapes, columns, **all_searched(hills, folder), **settings)


def test_the_odd_landslide_on_a_plain_is_learnt_and_counts_against_the_low_zones(tmp_path):
    study = on_hills_and_plain(tmp_path, 12)
    [run], prepared = slopewise.run_study(study, models=["logistic"]), prepare(study)
    assert run.landslides == 312 and prepared.samples.landslides[prepared.samples.scored].sum() == 300
    held_out = classify_zones(study, run, prepared).zoning.held_out
    assert sum(held_out) == 312 and sum(held_out[1:3]) <= 0.05 * 312


def test_a_plain_with_many_of_the_landslides_is_scored(tmp_path):
    prepared = prepare(on_hills_and_plain(tmp_path, 200))
    assert prepared.plains is None and prepared.samples.scored.all()
    assert any("hold 40% of the landslides" in line for line in prepared.input_log_lines)


def test_later_landslides_on_a_plain_change_nothing_that_is_trained_on(tmp_path):
    def trained_on(later):
        dates = {"day": ["2001-01-01"] * 200 + ["2011-01-01"] * (100 + later)}
        settings = {
            "inventory": {"path": "landslides.gpkg", "date": "day"},
            "validation": {"scheme": "temporal", "date": "2010-01-01"},
        }
        samples = prepare(on_hills_and_plain(tmp_path / str(later), later, dates, **settings)).samples
        assert samples.on_plain[samples.scorable].any() == (later == 1)
        return samples.xy[samples.trainable], samples.on_plain[samples.trainable], samples.plain_weight

    np.testing.assert_equal(trained_on(1), trained_on(200))


def test_the_samples_on_a_plain_are_few_and_stand_for_all_of_it(tmp_path):
    samples = prepare(on_hills_and_plain(tmp_path, 1)).samples
    level, sloping = (~samples.label & side for side in (samples.on_plain, ~samples.on_plain))
    assert sloping.sum() == pytest.approx(20_000, rel=0.02) and level.sum() == pytest.approx(2_000, rel=0.02)
    assert samples.area_m2[level].sum() == pytest.approx(2 * (SIDE * 25) ** 2, rel=0.02)


def test_country_that_is_gentle_all_over_keeps_its_hillsides(tmp_path):
    hills = SimulatedTerrain(side=SIDE)
    hills.heights /= 8  # half of it is then gentler than 3 degrees
    add_plain(hills, 0.05)
    is_plain = plains_in(hills.heights, 25, tmp_path)
    assert is_plain[:, :SIDE].mean() < 0.02 and is_plain[:, SIDE + 2 :].mean() > 0.99


@pytest.mark.parametrize(("cell_m", "most_blocks"), [(2, 1 << 22), (25, 1 << 22), (10, 3000)])
def test_a_rough_plain_is_found_and_a_bank_across_it_is_not(tmp_path, monkeypatch, cell_m, most_blocks):
    monkeypatch.setattr(plains, "_MAX_BLOCKS", most_blocks)
    east_m = np.arange(0, 2002, cell_m)
    heights = np.clip(east_m - 960, 0, 80) * 0.6 + np.random.default_rng(0).normal(0, 0.3, (len(east_m),) * 2)
    is_plain = plains_in(heights, cell_m, tmp_path)
    assert not is_plain[:, abs(east_m - 1000) < 35].any()
    assert is_plain[:, abs(east_m - 1000) > 120].mean() > 0.99
