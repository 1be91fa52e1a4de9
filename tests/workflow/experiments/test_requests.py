"""What an experiment is asked to vary is what its trials vary, and what its labels say."""

import numpy as np
import pytest

import slopewise
from slopewise.display.charts.experiments import plot_sweep_overview
from slopewise.errors import InputError
from slopewise.models.registry import MODELS
from slopewise.study.folder import Study
from slopewise.workflow.experiments.editing import edit_request
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request
from slopewise.workflow.experiments.trials import plan_trials
from slopewise.workflow.experiments.values import format_values, parse_values, settings_to_vary
from slopewise.workflow.prepare.steps import prepare
from tests.simulated import copy_study_to

SHARES = ExperimentRequest(name="training-share", models=("logistic",))
SCALES = ExperimentRequest(name="unit-scale")
NEURONS = ExperimentRequest(name="hidden-neurons")


@pytest.fixture
def study(valley):
    return Study.open(valley)


@pytest.mark.parametrize("name", [None, "mlp"])
def test_a_model_keeps_its_optimizer_whatever_the_study_lists(study, tmp_path, name):
    listed = study.changed(models=[{"model": "mlp", "optimizer": "pso", "ridge": 9, "name": name}])
    trials = plan_trials(listed, ExperimentRequest(name="setting"), tmp_path)
    assert {trial.entry.effective_optimizer for trial in trials} == {"adam"}
    assert [one.path for one in trials] == [
        one.path for one in plan_trials(study, ExperimentRequest(name="setting"), tmp_path)
    ]


def test_a_model_takes_the_settings_of_the_entry_with_its_optimizer(study):
    study = study.changed(
        models=[
            {"model": "mlp", "optimizer": "pso", "ridge": 9},
            {"model": "mlp", "ridge": 2, "name": "mine"},
        ]
    )
    request = ExperimentRequest(name="setting", models=("mlp", "mlp:pso", "mlp:lm"))
    assert request.inherited_settings(study) == {"mlp": {"ridge": 2}, "mlp:pso": {"ridge": 9}}
    assert request.entry(study, "mine").explicit_settings == {"ridge": 2}


def test_random_settings_keep_the_optimizer_that_was_asked_for(study, tmp_path):
    request = ExperimentRequest(
        name="random-settings", models=("mlp:lm", "dbn:sgd", "mlp:bbo"), values=(1, 2)
    )
    *drawn, _ = plan_trials(study, request, tmp_path)
    assert [trial.entry.run_name for trial in drawn] == [trial.model for trial in drawn]
    assert len({trial.path for trial in drawn}) == 6


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"name": "training-share", "values": (80, 50, 20)}, "cannot be 80.*0.8 or 80%"),
        ({"name": "training-share", "values": (0.9, 0.5)}, "90% is more than the 80%"),
        ({"name": "training-share", "values": ("half",)}, "cannot be 'half'"),
        ({"name": "training-share", "setting": "ridge"}, "varies only training_share"),
        ({"name": "random-settings", "values": (1.5,)}, "Draw cannot be 1.5"),
        ({"name": "random-settings", "values": (-1,)}, "Draw cannot be -1"),
        ({"name": "random-settings", "models": ("ensemble",)}, "no settings to draw"),
        ({"name": "random-settings", "models": ("dbn:pso",)}, "searches the settings"),
        ({"name": "unit-scale", "values": (0,)}, "cannot be 0"),
        ({"name": "unit-scale", "values": (float("inf"),)}, "cannot be inf"),
        ({"name": "setting", "setting": "name", "values": ("a", "b")}, "no setting 'name'"),
        ({"name": "setting", "setting": "seed", "values": (1, 2)}, "no setting 'seed'"),
    ],
)
def test_a_request_whose_rows_would_be_untrue_is_refused(study, tmp_path, asked, cause):
    with pytest.raises(InputError, match=cause):
        plan_trials(study, ExperimentRequest(**asked), tmp_path)


@pytest.mark.parametrize(
    "validation", [{}, {"folds": 2}, {"scheme": "random"}, {"scheme": "holdout"}], ids=str
)
def test_a_training_share_is_that_share_of_all_samples(study, tmp_path, validation):
    study = study.changed(validation=validation)
    prepared = prepare(study)
    folds, weight = prepared.folds, prepared.samples.landslides
    left = np.mean([weight[folds.fold != number].sum() / weight.sum() for number in range(folds.count)])
    trials = plan_trials(study, SHARES, tmp_path)
    assert [trial.entry.sampling.share * left for trial in trials] == pytest.approx(
        [trial.value for trial in trials], abs=0.01
    )
    assert trials[0].value > left - 0.1


@pytest.mark.parametrize(
    ("asked", "text", "values"),
    [
        (SHARES, "80; 50; 20", (0.8, 0.5, 0.2)),
        (SHARES, "50%", (0.5,)),
        (SHARES, "0,5; 0,7", (0.5, 0.7)),
        (SHARES, "0,5", (0.5,)),
        (SCALES, "10,000", (10_000,)),
        (NEURONS, "1,2,3", (1, 2, 3)),
        (NEURONS, "2,4", (2, 4)),
        (ExperimentRequest(name="population"), "100,200,300", (100, 200, 300)),
        (ExperimentRequest(name="drnn-node-ratio"), "10%, 25%", (0.1, 0.25)),
        (
            ExperimentRequest(name="setting", models=("forest",), setting="splits"),
            "Best,random",
            ("best", "random"),
        ),
        (
            ExperimentRequest(name="setting", models=("bp",), setting="standardise"),
            "on; False",
            (True, False),
        ),
    ],
)
def test_typed_values_are_read_as_the_setting_means_them(study, asked, text, values):
    assert parse_values(text, study, asked) == values
    assert parse_values(format_values(values), study, asked) == values


@pytest.mark.parametrize(
    ("asked", "text", "cause"),
    [
        (NEURONS, "50%", "percent sign"),
        (NEURONS, "0,5; 0,7", "Hidden neurons cannot be 0.5"),
        (NEURONS, "10,000", "cannot be 10000.*64"),
        (SCALES, "12,500", "could mean"),
        (SHARES, "80; 0.5", "cannot be 80"),
    ],
)
def test_typed_values_that_do_not_suit_the_setting_are_refused(study, asked, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_values(text, study, asked)


@pytest.mark.parametrize("model", MODELS)
def test_every_setting_of_a_model_starts_with_distinct_values(study, tmp_path, model):
    for pair in (model, *(f"{model}:{optimizer}" for optimizer in MODELS[model].optimizers[:2])):
        for setting in settings_to_vary(study, ExperimentRequest(name="setting", models=(pair,))):
            trials = plan_trials(
                study, ExperimentRequest(name="setting", models=(pair,), setting=setting), tmp_path
            )
            assert len({trial.path for trial in trials}) == len(trials) >= 2, (pair, setting)


def test_a_tuning_swarm_starts_from_its_own_budget(study, tmp_path):
    request = ExperimentRequest(name="setting", models=("dbn:pso",), setting="iterations", budget="standard")
    assert [trial.value for trial in plan_trials(study, request, tmp_path)] == [2, 4, 8, 16]


def test_models_with_no_setting_in_common_lead_from_one_to_the_other(valley, tmp_path):
    study = copy_study_to(valley, tmp_path)
    edit_request(study, ExperimentRequest(name="setting"), models=("mlp", "ensemble"))
    with pytest.raises(InputError, match="ensemble has no setting 'hidden'"):
        plan_trials(study, read_last_request(study), study.experiments)
    edit_request(study, read_last_request(study), models=("ensemble",))
    assert (read_last_request(study).varied_setting, read_last_request(study).values) == (
        "networks",
        (1, 2, 4, 8),
    )


def test_a_logarithmic_axis_labels_small_values_in_full(valley, tmp_path):
    sweep = slopewise.run_experiment(
        "setting",
        valley,
        tmp_path,
        models=["logistic"],
        setting="ridge",
        values=np.array([0.01, 0.1, 1, 1000]),
    )
    axis = plot_sweep_overview(sweep, "auc").layout.xaxis
    assert (axis.type, axis.ticktext) == ("log", ("0.01", "0.1", "1", "1,000"))
