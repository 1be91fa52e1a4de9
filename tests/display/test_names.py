import pytest

from slopewise.display.names import factor_titles, held_out_titles, run_name_title
from slopewise.errors import InputError
from slopewise.evaluation.scores import BASELINE_NAMES
from slopewise.models.registry import MODELS
from slopewise.study.runs.reading import find_run
from slopewise.study.settings.presets import PRESETS
from slopewise.workflow.runs.management import rename_run
from tests.simulated import copy_study_to


def test_no_two_run_names_share_a_title():
    names = {*PRESETS, *MODELS, *BASELINE_NAMES, "mlp-", "mlp 2"}
    names |= {f"{model}-{optimizer}" for model, spec in MODELS.items() for optimizer in spec.optimizers}
    for _ in range(2):  # a user may name a run after any title that they see
        names |= set(map(run_name_title, names))
    titles = set(map(run_name_title, names))
    assert len(titles) == len(names) and titles.isdisjoint(BASELINE_NAMES)


def test_a_run_named_after_a_baseline_is_told_apart_from_it(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path)
    rename_run(study, find_run(study, "logistic"), "Slope alone")
    titles = held_out_titles([find_run(study, "Slope alone")])
    assert titles == ["“Slope alone”", "Slope alone", "Coordinates alone"]


@pytest.mark.parametrize("name", ["forest", "mlp-bbo", "pso-dbn"])
def test_a_run_cannot_take_the_name_that_would_show_it_as_another_model(trained_valley, tmp_path, name):
    study = copy_study_to(trained_valley, tmp_path)
    with pytest.raises(InputError, match="stands for another model"):
        rename_run(study, find_run(study, "mlp"), name)


def test_a_renamed_run_can_take_its_own_name_again(trained_valley, tmp_path):
    study = copy_study_to(trained_valley, tmp_path)
    rename_run(study, find_run(study, "mlp"), "First try")
    rename_run(study, find_run(study, "First try"), "mlp")
    assert find_run(study, "mlp").model == "mlp"


def test_a_layer_named_like_a_terrain_factor_keeps_a_title_of_its_own():
    assert len(set(factor_titles(["plan_curvature", "Plan curvature"]).values())) == 2
