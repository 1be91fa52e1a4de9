"""An inventory whose column marks stable places raises a question, and an ordinary attribute does not."""

import numpy as np
import pytest

from slopewise import InputError, Study
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.questions import unanswered_questions
from tests.flawed.cases import SimulatedTerrain, steep_and_shaded, steep_spurs

COUNT = 200


def with_stable_points(folder, hills, column, values, gentle=True, **settings):
    """A study of `COUNT` landslides, and then as many stable places, none of which share a cell."""
    slid = np.ravel_multi_index(hills.sample_landslides(2 * COUNT), hills.true_density.shape)
    slid = hills.rng.permutation(np.unique(slid))[:COUNT]
    stable = np.setdiff1d(np.flatnonzero(hills.slope_deg < (14 if gentle else 90)), slid)
    cells = np.r_[slid, hills.rng.choice(stable, COUNT, replace=False)]
    points = hills.points(*np.unravel_index(cells, hills.true_density.shape))
    return hills.study(folder, points, {column: np.repeat(values, COUNT)}, **settings), cells


@pytest.mark.parametrize(
    ("column", "values", "gentle", "expected"),
    [
        ("occurred", [1, 0], True, "0"),
        ("wert", [True, False], False, "false"),
        ("类别", ["甲", "乙"], True, "乙"),
        ("tila", ["sortuma", "vakaa"], False, "vakaa"),
        ("code", [2, 1], True, "1"),
        ("is_safe", [0, 1], True, "1"),
        ("mark", ["x", None], True, ""),
    ],
)
def test_stable_rows_are_found_by_where_they_lie(tmp_path, column, values, gentle, expected):
    study, _ = with_stable_points(tmp_path, SimulatedTerrain(0), column, values, gentle)
    [question] = unanswered_questions(prepare(study))
    assert (question.about, question.answer_entry("drop_stable")["values"]) == (column, [expected])
    assert prepare(study.with_answer(question, "drop_stable")).landslide_count == COUNT


@pytest.mark.parametrize(("seed", "law"), [(1, steep_and_shaded), (2, steep_spurs)])
def test_ordinary_attributes_of_landslides_raise_no_question(tmp_path, seed, law):
    hills = SimulatedTerrain(seed, law)
    cells = hills.sample_landslides()
    slope, count = hills.slope_deg[cells], len(cells[0])
    columns = {
        "active": hills.rng.integers(2, size=count),
        "visited": np.where(cells[1] < 100, "yes", "no"),
        "state": hills.rng.choice(["active", "dormant", "stable"], count),
        "slope_class": np.digitize(slope, [20, 28, 35]) + 1,
        "deaths": hills.rng.poisson(0.3, count),
    }
    assert not unanswered_questions(prepare(hills.study(tmp_path, hills.points(*cells), columns)))


def test_rows_that_are_left_out_are_neither_landslides_nor_mapped_as_such(tmp_path):
    study, cells = with_stable_points(tmp_path, SimulatedTerrain(3), "occurred", [1, 0])
    [question] = unanswered_questions(prepare(study))
    prepared = prepare(study.with_answer(question, "drop_stable"))
    assert np.array_equal(
        np.flatnonzero(np.isfinite(prepared.layers.inventory.footprint.read())), np.sort(cells[:COUNT])
    )
    assert prepared.layers.non_landslides is None and not unanswered_questions(prepared)


def test_stable_rows_can_be_the_non_landslides(tmp_path):
    study, cells = with_stable_points(tmp_path, SimulatedTerrain(3), "occurred", [1, 0], area="dem.tif")
    [question] = unanswered_questions(prepare(study))
    prepared = prepare(study.with_answer(question, "use_stable"))
    samples = prepared.samples
    trained_on = prepared.grid.cells_at(samples.xy[samples.trainable & ~samples.label])
    assert sorted(trained_on) == sorted(cells[COUNT:]) and prepared.landslide_count == COUNT


def test_a_filter_that_keeps_only_the_landslides_needs_no_question(tmp_path):
    inventory = {"path": "landslides.gpkg", "where": {"occurred": 1}}
    study, _ = with_stable_points(tmp_path, SimulatedTerrain(3), "occurred", [1, 0], inventory=inventory)
    assert not unanswered_questions(prepare(study))


def test_an_answer_about_a_column_that_has_gone_does_no_harm(tmp_path):
    hills = SimulatedTerrain(3)
    study, _ = with_stable_points(tmp_path, hills, "occurred", [1, 0])
    [question] = unanswered_questions(prepare(study))
    answered = study.with_answer(question, "use_stable")
    (tmp_path / "landslides.gpkg").unlink()
    unlabelled = hills.study(tmp_path, hills.points(*hills.sample_landslides(150)))
    assert prepare(answered).landslide_count == prepare(unlabelled).landslide_count


def test_an_answer_that_leaves_no_landslide_is_refused(tmp_path):
    answer = {"question": "label_column", "about": "occurred", "answer": "drop_stable", "values": [0, 1]}
    study, _ = with_stable_points(tmp_path, SimulatedTerrain(3), "occurred", [1, 0], answers=[answer])
    with pytest.raises(InputError, match="every row"):
        prepare(study)


def test_ecuadors_sample_table_as_an_inventory_has_175_landslides(real_data):
    study = Study.open(real_data / "ecuador" / "study.toml").changed(inventory="lsl.csv", crs="EPSG:32717")
    [question] = unanswered_questions(prepare(study))
    assert question.about == "lslpts"
    assert prepare(study.with_answer(question, "drop_stable")).layers.inventory.count == 175


@pytest.mark.parametrize("name", ["ecuador/study.toml", "ecuador/table.toml", "iguana", "balakot"])
def test_the_real_studies_raise_no_question(real_data, name):
    assert not unanswered_questions(prepare(Study.open(real_data / name)))
