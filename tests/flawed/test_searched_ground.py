"""With no mapped area, the searched ground is inferred, and gaps that are merely stable are left alone."""

import numpy as np
import pytest
import shapely
from scipy import ndimage

from slopewise.errors import InputError
from slopewise.progress import silent
from slopewise.report.data import collect_report_data
from slopewise.sampling.inventory_gaps import find_inventory_gaps
from slopewise.workflow.inputs.drawn_area import remove_drawn_area, save_drawn_area
from slopewise.workflow.maps.masks import unsearched_mask
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions.searched_ground import searched_area_question
from tests.flawed.cases import SimulatedTerrain, steep_and_shaded, steep_spurs

ROW, COLUMN = np.indices((SimulatedTerrain.side, SimulatedTerrain.side))
WEST = SimulatedTerrain.side // 3 > COLUMN
ROUND = np.hypot(ROW - 150, COLUMN - 90) < 75


def study_of(hills, folder, where, count=400, **settings):
    return hills.study(folder, hills.points(*hills.sample_landslides(count, where)), **settings)


def searched(layer):
    return np.isfinite(layer.read())


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(("seed", "law", "where"), [(0, steep_and_shaded, WEST), (1, steep_spurs, ROUND)])
def test_a_part_mapped_inventory_gives_as_good_a_map_as_a_whole_one(tmp_path, seed, law, where):
    hills = SimulatedTerrain(seed, law)
    rain = {"rain": 1000 + COLUMN + 15 * hills.smooth_noise(20)}
    clean = hills.assess(study_of(hills, tmp_path / "clean", 1, rasters=rain))
    study = study_of(hills, tmp_path / "part", where, rasters=rain)
    assert hills.assess(study.changed(corrections={"infer_area": False})).true_auc < clean.true_auc - 0.01
    assessment = hills.assess(study)
    assessment.assert_as_good_as(clean)
    assert "of the ground was searched" in " ".join(assessment.run.notes)


@pytest.mark.parametrize(("cell_m", "count"), [(2, 400), (25, 80), (25, 3000), (200, 400)])
def test_the_outline_follows_the_true_one_whatever_the_spacing_of_the_landslides(tmp_path, cell_m, count):
    hills = SimulatedTerrain(count, cell_m=cell_m)
    area = searched(prepare(study_of(hills, tmp_path, ROUND, count, terrain=["slope"])).layers.searched_area)
    assert overlap(area, ROUND) > 0.8
    assert area.sum() / ROUND.sum() == pytest.approx(1, abs=0.12)
    assert ndimage.label(area)[1] == 1 and (ndimage.binary_fill_holes(area) == area).all()


def test_a_few_stray_reports_do_not_make_the_rest_searched(tmp_path):
    hills = SimulatedTerrain()
    points = [
        *hills.points(*hills.sample_landslides(400, WEST)),
        *hills.points([40, 120, 200], [150, 220, 170]),
    ]
    prepared = prepare(hills.study(tmp_path, points, terrain=["slope"]))
    assert overlap(searched(prepared.layers.searched_area), WEST) > 0.9
    assert not any("Left out" in warning for warning in prepared.warnings)


@pytest.mark.parametrize("count", [12, 30, 50, 100, 1000])
def test_gaps_by_chance_are_taken_as_searched(count):
    rng, shape = np.random.default_rng(count), (60, 100)
    for _ in range(100):
        places, visited = rng.integers(shape, size=(count, 2)), np.zeros(shape, bool)
        visited[tuple(places.T)] = True
        expected = np.full(shape, count / visited.size)
        assert not find_inventory_gaps(places, visited, expected, expected).mask.any()


def test_gentle_ground_with_no_landslides_is_taken_as_searched(tmp_path):
    hills = SimulatedTerrain()
    hills.heights = 2000 + (hills.heights - 2000) * np.clip((130 - COLUMN) / 40, 0.15, 1)
    slope_deg = np.degrees(np.arctan(np.hypot(*np.gradient(hills.heights, hills.cell_m))))
    hills.true_density = steep_and_shaded(slope_deg, 0, 0) * (slope_deg > 10)
    assert prepare(study_of(hills, tmp_path, 1, terrain=["slope"])).layers.searched_area is None


def test_high_ground_with_no_landslides_is_taken_as_searched(tmp_path):
    hills = SimulatedTerrain()
    hills.heights += 1500 * np.exp(-((np.hypot(ROW - 150, COLUMN - 90) / 90) ** 2))
    is_low = hills.heights < np.median(hills.heights)
    assert prepare(study_of(hills, tmp_path, is_low, terrain=["slope"])).layers.searched_area is None


def test_a_rock_with_no_landslides_is_taken_as_searched(tmp_path):
    hills = SimulatedTerrain()
    hills.write_raster(tmp_path / "rock.tif", 1 + ROUND)
    rock = {"name": "rock", "path": "rock.tif", "kind": "categorical"}
    assert (
        prepare(study_of(hills, tmp_path, ~ROUND, terrain=["slope"], factors=[rock])).layers.searched_area
        is None
    )


def test_the_outline_is_no_clue_to_landslides_that_lie_at_random(tmp_path):
    hills = SimulatedTerrain(law=lambda slope_deg, *_: np.ones_like(slope_deg))
    study = study_of(hills, tmp_path, ROUND, 1000, rasters={"from_middle": np.hypot(ROW - 150, COLUMN - 90)})
    assert hills.assess(study).reported_auc == pytest.approx(0.5, abs=0.03)


def test_the_ground_that_was_left_out_is_masked_and_so_is_that_which_should_have_been(tmp_path):
    study = study_of(SimulatedTerrain(), tmp_path, WEST, terrain=["slope"])
    uncorrected = study.changed(corrections={"infer_area": False})
    for one, words in ((study, "from the searched ground"), (uncorrected, "understates")):
        mask = unsearched_mask(one, prepare(one))
        assert overlap(searched(mask.layer), ~WEST) > 0.95 and words in mask.description


def test_later_landslides_are_all_scored_and_do_not_shape_the_training_ground(tmp_path):
    hills = SimulatedTerrain()
    earlier, trained_on = hills.points(*hills.sample_landslides(300, WEST)), []
    for name, where in (("west", WEST), ("everywhere", 1)):
        study = hills.study(
            tmp_path / name,
            [*earlier, *hills.points(*hills.sample_landslides(300, where))],
            {"year": np.repeat([2000, 2010], 300)},
            inventory={"path": "landslides.gpkg", "date": "year"},
            validation={"scheme": "temporal", "date": "2005-01-01"},
            terrain=["slope"],
        )
        prepared = prepare(study)
        trained_on.append(prepared.samples.xy[prepared.samples.trainable])
        assert (
            overlap(searched(prepared.layers.test.searched_area), np.broadcast_to(where, WEST.shape) > 0)
            > 0.9
        )
        assert not any("outside" in warning for warning in prepared.warnings)
    assert np.array_equal(*trained_on)


def test_a_test_inventory_is_scored_on_the_ground_that_it_covers(tmp_path):
    hills = SimulatedTerrain()
    study_of(hills, tmp_path / "test", ROUND)
    layers = prepare(
        study_of(hills, tmp_path, 1, terrain=["slope"], test_inventory="test/landslides.gpkg")
    ).layers
    assert layers.searched_area is None and overlap(searched(layers.test.searched_area), ROUND) > 0.85


def test_slope_units_outside_the_outline_are_mapped_and_not_trained_on(tmp_path):
    prepared = prepare(
        study_of(SimulatedTerrain(), tmp_path, WEST, terrain=["slope"], units={"kind": "slope_units"})
    )
    columns = prepared.grid.cells_at(prepared.samples.xy) % SimulatedTerrain.side
    assert columns.max() < 90 and len(columns) < 0.45 * prepared.study_units.unit_map.count
    assert prepared.study_units.units.complete.all()


def test_an_outline_that_is_accepted_after_training_leaves_the_run_current_and_is_reported(tmp_path):
    hills = SimulatedTerrain(side=120)
    study = study_of(hills, tmp_path, np.arange(120) < 40, terrain=["slope"])
    prepared, run = prepare(study), hills.assess(study).run
    accepted = study.with_answer(searched_area_question(study.settings, prepared), "keep")
    accepted.save()
    assert not run.changes(accepted) and searched_area_question(accepted.settings, prepared) is None
    assert "is accepted" in collect_report_data(accepted, run, "cpu", silent).notes[0]


def test_saying_that_all_was_searched_ends_the_outline_its_warning_and_its_hatching(tmp_path):
    study = study_of(SimulatedTerrain(), tmp_path, WEST, terrain=["slope"])
    answered = study.with_answer(searched_area_question(study.settings, prepare(study)), "all_searched")
    prepared = prepare(answered)
    assert prepared.layers.searched_area is None and unsearched_mask(answered, prepared) is None
    assert not prepared.warnings and searched_area_question(answered.settings, prepared) is None
    assert answered.fingerprint_digest() != study.fingerprint_digest()


def test_a_drawn_outline_replaces_the_last_and_a_refused_one_leaves_nothing(tmp_path):
    study = study_of(SimulatedTerrain(), tmp_path, WEST, terrain=["slope"])
    grid = prepare(study).grid
    west, south, east, north = grid.bounds
    for columns in (120, 100):
        save_drawn_area(study, shapely.box(west, south, west + columns * grid.cell_m, north), grid)
        assert (searched(prepare(study.reload()).layers.searched_area) == (columns > COLUMN)).all()
    kept = study.reload()
    with pytest.raises(InputError, match="outside the mapped area"):
        save_drawn_area(study, shapely.box(east - 1000, south, east, north), grid)
    assert study.reload() == kept and len(list(tmp_path.rglob("drawn*"))) == 1
    remove_drawn_area(study)
    assert prepare(study.reload()).layers.training.is_area_inferred and not list(tmp_path.rglob("drawn*"))


def test_a_study_file_with_the_releases_distance_for_unsearched_ground_still_opens(tmp_path):
    study = study_of(SimulatedTerrain(), tmp_path, WEST, zones={"unsearched_beyond_m": 2000, "classes": 4})
    assert study.settings.zones.classes == 4
