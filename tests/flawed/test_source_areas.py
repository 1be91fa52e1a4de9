"""Outlines that include the runout are sampled where the landslide started."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from rasterio.features import rasterize
from scipy import ndimage

from slopewise.study.settings.corrections import Corrections
from slopewise.workflow.prepare.steps import align_layers, prepare
from tests.flawed.cases import CRS, SimulatedTerrain, steep_and_shaded, steep_spurs

MIDDLE = Corrections(sample_at="middle")


def tracks(hills, rows, columns, steps=8):
    """Lines that run downhill from the given cells."""
    southward, eastward = np.gradient(ndimage.gaussian_filter(hills.heights, 1.5))
    path = [np.array([rows, columns], float)]
    for _ in range(steps):
        rise = np.array([ndimage.map_coordinates(one, path[-1], order=1) for one in (southward, eastward)])
        path.append(np.clip(path[-1] - rise / (np.hypot(*rise) + 1), 0, hills.side - 1))
    rows, columns = np.transpose(path, (1, 2, 0)) + 0.5
    return shapely.linestrings(np.dstack(hills.transform @ (columns, rows)))


@pytest.fixture
def ramp():
    """An even slope that falls to the south, on cells of 10 m."""
    hills = SimulatedTerrain(side=60, cell_m=10)
    hills.heights = 900 - 5.0 * np.indices((60, 60))[0]
    return hills


def on_ramp(ramp, shapes):
    """Shapes that are given in metres east and south of the ramp's top left corner."""
    return shapely.transform(shapes, lambda xy: xy * (1, -1) + (ramp.transform.c, ramp.transform.f))


def sampled(study):
    layers = align_layers(study)
    return np.column_stack(np.divmod(layers.inventory.cells, layers.grid.width)).tolist()


@pytest.mark.parametrize(("seed", "law"), [(2, steep_and_shaded), (3, steep_spurs)])
def test_polygons_with_a_runout_give_the_map_of_their_sources(tmp_path, seed, law):
    hills = SimulatedTerrain(seed, law)
    starts = hills.sample_landslides()
    clean = hills.assess(hills.study(tmp_path / "clean", hills.points(*starts)))
    study = hills.study(tmp_path / "runout", shapely.buffer(tracks(hills, *starts), 18))
    hills.assess(study).assert_as_good_as(clean)
    assert hills.assess(study.changed(corrections=MIDDLE)).true_auc < clean.true_auc - 0.03


def test_outlines_that_lie_anywhere_earn_no_score_from_where_they_are_sampled(tmp_path):
    """The highest cell of each would be a bump more often than not, and score about 0.6."""
    hills = SimulatedTerrain(4)
    hills.heights += hills.smooth_noise(0.7)
    hills.true_density = np.ones_like(hills.true_density)
    study = hills.study(tmp_path, shapely.buffer(hills.points(*hills.sample_landslides(600)), 45))
    assert hills.assess(study).reported_auc < 0.54


def test_each_kind_of_shape_is_sampled_at_its_head(ramp, tmp_path):
    shapes = {
        (10, 5): shapely.LineString([(55, 105), (55, 400)]).buffer(9),
        (12, 10): shapely.LineString([(105, 400), (105, 122)]),
        (20, 15): shapely.MultiPolygon([shapely.box(140, 400, 200, 500), shapely.box(150, 200, 160, 210)]),
        (30, 25): shapely.box(252, 302, 255, 306),
        (40, 30): shapely.Point(305, 405),
        (5, 40): shapely.Polygon(
            [(400, 50), (410, 50), (410, 62), (407, 70), (407, 300), (403, 300), (403, 70)]
        ),
        (0, 50): shapely.box(501, -200, 509, 200),
    }
    study = ramp.study(tmp_path, on_ramp(ramp, list(shapes.values())))
    assert sampled(study) == [list(cell) for cell in shapes]
    assert (
        "Sampled 6 outlines in the source area, the upper part where a landslide starts."
        in align_layers(study).inventory.notes
    )


def test_a_patch_of_a_raster_is_sampled_at_its_head(ramp, tmp_path):
    patch = rasterize(on_ramp(ramp, [shapely.box(200, 100, 210, 400)]), (60, 60), transform=ramp.transform)
    ramp.write_raster(tmp_path / "patches.tif", patch)
    assert sampled(ramp.study(tmp_path, ramp.points([1], [1]), inventory="patches.tif")) == [[10, 20]]


def test_several_samples_all_lie_in_the_upper_part(ramp, tmp_path):
    inventory = {"path": "landslides.gpkg", "samples_per_landslide": 6}
    study = ramp.study(tmp_path, on_ramp(ramp, [shapely.box(200, 100, 300, 500)]), inventory=inventory)
    rows = np.array(sampled(study))[:, 0]
    assert len(rows) == 6 and rows.min() >= 10 and rows.max() < 20


def test_test_landslides_are_sampled_at_their_source_and_stable_ground_all_over(ramp, tmp_path):
    for name, west in ("test", 100), ("stable", 400):
        strip = on_ramp(ramp, [shapely.box(west, 100, west + 10, 400)])
        gpd.GeoSeries(strip, crs=CRS).to_file(tmp_path / f"{name}.gpkg")
    files = {"test_inventory": "test.gpkg", "non_landslides": "stable.gpkg"}
    layers = align_layers(ramp.study(tmp_path, ramp.points([1], [1]), **files))
    assert layers.test.cells.tolist() == [10 * 60 + 10]
    rows = layers.non_landslides.cells // 60
    assert (rows.min(), rows.max()) == (10, 39)


def test_a_landslide_that_was_mapped_again_with_a_higher_crown_is_not_tested_on(ramp, tmp_path):
    again = on_ramp(ramp, [shapely.box(100, 50, 120, 400), shapely.box(300, 50, 320, 400)])
    gpd.GeoSeries(again, crs=CRS).to_file(tmp_path / "test.gpkg")
    study = ramp.study(tmp_path, on_ramp(ramp, [shapely.box(100, 100, 120, 400)]), test_inventory="test.gpkg")
    assert align_layers(study).test.count == 1


def test_a_landslide_counts_in_the_unit_of_its_source(ramp, tmp_path):
    bands = on_ramp(ramp, [shapely.box(0, top, 600, top + 150) for top in range(0, 600, 150)])
    gpd.GeoSeries(bands, crs=CRS).to_file(tmp_path / "units.gpkg")
    slide = on_ramp(ramp, [shapely.box(200, 100, 220, 590)])
    study = ramp.study(tmp_path, slide, units={"kind": "polygons", "path": "units.gpkg"})
    assert prepare(study).landslides_by_unit.tolist() == [1, 0, 0, 0]
    assert prepare(study.changed(corrections=MIDDLE)).landslides_by_unit.tolist() == [0, 0, 1, 0]


def test_a_study_with_no_dem_says_that_it_samples_the_middle(ramp, tmp_path):
    slide = on_ramp(ramp, [shapely.Point(205, 255).buffer(80)])
    study = ramp.study(tmp_path, slide, rasters={"rain": ramp.smooth_noise(5)}).changed(dem=None)
    assert sampled(study) == [[25, 20]]
    assert "sampled at their middle" in " ".join(prepare(study).input_log_lines)
