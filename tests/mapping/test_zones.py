import mapclassify
import numpy as np
import pytest
import rasterio
from scipy import ndimage

from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.geodata.writing import write_cog
from slopewise.mapping.zones.choose_breaks import ZoningLandslides, choose_breaks
from slopewise.mapping.zones.cut_scores import apply_zone_rule
from slopewise.mapping.zones.definitions import LANDSLIDE, UNRANKED
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.mapping.zones.write_zones import ZoningLayers, write_zones
from slopewise.workflow.maps.zoned_map import ZonedMap

GRID = Grid("EPSG:32645", 500_000, 3_000_000, 10, 120, 100)


@pytest.fixture
def scores():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=GRID.shape), 1)
    return (1 / (1 + np.exp(-4 * field))).astype(np.float32)


@pytest.fixture
def draw(tmp_path):
    """Zone simulated scores, with landslides that favour the high ones."""

    def zones_of(scores, capture=0.8, marked=False, searched_area=None, test_area=None, **settings):
        odds = scores.ravel().astype(np.float64) ** 4
        cells = np.random.default_rng(1).choice(GRID.size, 400, replace=False, p=odds / odds.sum())
        landslides = ZoningLandslides(cells, np.ones(400), scores.flat[cells], capture)
        footprint = np.where(np.isin(np.arange(GRID.size), cells), 1, np.nan).reshape(GRID.shape)
        given = {
            "landslides": footprint if marked else None,
            "searched_area": searched_area,
            "test_area": test_area,
        }
        layers = {
            name: write_layer(tmp_path / f"{name}.tif", GRID, [(slice(None), values)])
            for name, values in given.items()
            if values is not None
        }
        write_cog(tmp_path / "scores.tif", GRID, [(slice(None), scores)])
        paths = tmp_path / "zones.tif", tmp_path / "scores.tif"
        ground, fitted = ZoningLayers(GRID, **layers), np.ones(400, bool)
        zoning = write_zones(*paths, ground, landslides, fitted, ZoneSettings(**settings), {})
        with rasterio.open(paths[0]) as dataset:
            return zoning, dataset.read(1), cells

    return zones_of


@pytest.mark.parametrize(
    ("classes", "shares"), [(5, [0.99, 0.95, 0.8, 0.5]), (4, [0.95, 0.8, 0.5]), (3, [0.95, 0.8])]
)
def test_zones_with_no_margin_capture_the_stated_shares(draw, scores, classes, shares):
    _, codes, cells = draw(scores, classes=classes, min_area_m2=0, confidence=0)
    assert [np.mean(codes.flat[cells] >= zone) for zone in range(2, classes + 1)] == pytest.approx(shares)


@pytest.mark.parametrize("min_area_m2", [None, 2000, 20_000])
def test_a_minimum_area_costs_no_zone_its_landslides_and_the_tallies_are_of_the_file(
    draw, scores, min_area_m2
):
    zoning, codes, cells = draw(scores, min_area_m2=min_area_m2)
    for zone, share in {5: 0.5, 4: 0.8, 3: 0.95, 2: 0.99}.items():
        assert np.mean(codes.flat[cells] >= zone) >= share
    assert zoning.raised_cells > 0
    assert list(zoning.cells) == np.bincount(codes.ravel(), minlength=9).tolist()
    assert (
        list(zoning.held_out) == list(zoning.fitted) == np.bincount(codes.flat[cells], minlength=9).tolist()
    )


@pytest.mark.parametrize("min_area_m2", [None, 2000])
def test_a_stored_zoning_gives_its_own_map_again(draw, scores, tmp_path, min_area_m2):
    zoning, codes, _ = draw(scores, marked=True, min_area_m2=min_area_m2)
    assert (apply_zone_rule(zoning, tmp_path / "scores.tif", GRID, [(slice(None), codes)]) == codes).all()


def test_a_mapped_landslide_is_its_own_class_and_still_counts_to_the_zone_beneath(draw, scores):
    zoning, codes, cells = draw(scores, marked=True)
    assert (codes.flat[cells] == LANDSLIDE.code).all()
    assert zoning.cells[LANDSLIDE.code] == sum(zoning.fitted[1:6]) == 400
    assert sum(zoning.searched_cells[1:6]) == GRID.size


def test_shares_of_ground_count_only_the_searched_area(draw, scores):
    searched = np.where(np.indices(GRID.shape)[1] < 30, 1, np.nan)
    zoning, codes, _ = draw(scores, searched_area=searched)
    assert list(zoning.searched_cells) == np.bincount(codes[:, :30].ravel(), minlength=9).tolist()
    assert zoning.tested_cells == zoning.searched_cells


def test_held_out_landslides_are_set_against_the_ground_that_they_were_looked_for_on(draw, scores):
    zoning, codes, _ = draw(scores, test_area=np.where(scores > np.median(scores), 1, np.nan))
    top = ZonedMap(None, None, GRID, "", 1, zoning, ()).table.iloc[0]
    assert top["pc"] == pytest.approx(100 * np.mean(codes[scores > np.median(scores)] == 5))
    assert top["ld_fitted"] == pytest.approx(2 * top["ld_held_out"], rel=0.05)


@pytest.mark.parametrize("method", ["landslides_captured", "quantile", "natural_breaks"])
@pytest.mark.parametrize(
    ("spread", "capture", "cause"), [(0, 0.8, "same score"), (1e-4, 0.8, "same score"), (1, 0.52, "chance")]
)
def test_a_run_that_cannot_rank_the_ground_gets_no_zones(draw, scores, method, spread, capture, cause):
    zoning, codes, _ = draw(0.5 + spread * (scores - 0.5), capture, method=method)
    assert zoning.zones == (UNRANKED,)
    assert (codes == UNRANKED.code).all()
    assert cause in zoning.warnings[0]


@pytest.mark.parametrize("method", ["landslides_captured", "quantile", "natural_breaks"])
def test_tied_scores_get_a_warning_and_the_higher_is_never_a_low_zone(draw, scores, method):
    two_levels = np.where(scores > 0.5, 0.7, 0.3).astype(np.float32)
    zoning, codes, _ = draw(two_levels, method=method, min_area_m2=0)
    assert zoning.warnings[0].startswith("Some zones are empty") and "%" not in zoning.warnings[0]
    assert (codes[scores > 0.5] == 5).all()


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("quantile", mapclassify.Quantiles),
        ("equal_interval", mapclassify.EqualInterval),
        ("natural_breaks", mapclassify.FisherJenks),
    ],
)
def test_breaks_by_score_agree_with_mapclassify(scores, method, peer):
    ground = scores.ravel()[:900]
    breaks = choose_breaks(ZoneSettings(method=method, classes=4), ground, ground, ground)
    assert breaks == pytest.approx(peer(ground, 4).bins[:-1], abs=0.003)


@pytest.mark.parametrize(
    "breaks", [(), (0.5,), (0.6, 0.3), (0.3, 0.3), (30, 60), (0.1, 0.2, 0.3, 0.4, 0.5), (0.2, np.nan)]
)
def test_typed_breaks_that_cannot_make_three_to_five_zones_are_refused(breaks):
    with pytest.raises(ValueError, match="two to four rising scores"):
        ZoneSettings(method="typed", breaks=breaks)
