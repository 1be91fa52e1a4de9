from dataclasses import replace
from statistics import mean, stdev

import pandas as pd
import pytest

import slopewise
from slopewise.display.charts.experiments import sweep_charts
from slopewise.errors import CancelledError, InputError
from slopewise.study.folder import Study
from slopewise.workflow.experiments import evaluate
from slopewise.workflow.experiments.registry import EXPERIMENTS
from slopewise.workflow.experiments.requests import ExperimentRequest, read_last_request, write_request
from slopewise.workflow.experiments.trials import Sweep, plan_trials
from tests.simulated import copy_study_to


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_plans_distinct_valid_trials(valley, tmp_path, name):
    trials = plan_trials(Study.open(valley), ExperimentRequest(name=name), tmp_path)
    assert len({trial.path for trial in trials}) == len(trials) >= 4


def test_a_trial_in_a_batch_scores_as_the_same_run_alone(valley, tmp_path):
    sweep = slopewise.run_experiment(
        "setting", valley, tmp_path, models=["mlp"], setting="learning_rate", values=[0.003, 0.03]
    )
    entry = slopewise.ModelEntry(model="mlp", learning_rate=0.03, budget="quick")
    [alone] = slopewise.run_study(valley, tmp_path / "alone", [entry])
    aucs = sweep.table()["auc"]
    assert aucs[1] == pytest.approx(alone.scores.test["auc"], abs=1e-3) and aucs[0] != aucs[1]
    assert (tmp_path / "setting.csv").exists()


def test_a_stopped_sweep_resumes_and_changed_data_starts_afresh(valley, tmp_path):
    study, seen = Study.open(valley), set()
    request = ExperimentRequest(name="training-share", models=("logistic",), values=(0.8, 0.4, 0.1))

    def stop_at_the_third(event):
        if event.run and event.run.startswith("Trial 3"):
            raise CancelledError

    with pytest.raises(CancelledError):
        slopewise.run_experiment(study=study, out=tmp_path, report=stop_at_the_third, **request.model_dump())
    sweep = slopewise.run_experiment(
        study=study, out=tmp_path, report=lambda e: seen.add(e.run), **request.model_dump()
    )
    assert seen - {None} == {"Trial 3 of 3"}  # checking the study belongs to no trial
    assert sweep.table()["auc"][0] > sweep.table()["auc"][2]
    assert not Sweep.from_trials(request, plan_trials(study.changed(seed=1), request, tmp_path)).finished


def test_scales_are_ranked_by_capture_and_one_that_cannot_work_says_why(valley, tmp_path):
    sweep = slopewise.run_experiment(
        "unit-scale", valley, tmp_path, models=["logistic"], values=[2e4, 1e5, 1e12]
    )
    table = sweep.table()
    assert table["units"][0] > table["units"][1] and table["rank"][table["capture"].idxmax()] == 1
    assert len(sweep.refusals) == 1 and "threshold" in sweep.refusals[0]


def test_a_swarms_sweep_charts_its_mean_fitness(valley, tmp_path):
    study = Study.open(valley).changed(models=[{"model": "mlp", "optimizer": "pso", "iterations": 15}])
    sweep = slopewise.run_experiment("inertia", study, tmp_path, models=["mlp:pso"], values=[0.2, 0.9])
    low, high = sweep_charts(sweep)["Mean fitness of MLP with PSO"].data
    assert low.y != high.y and low.y[-1] < low.y[0]
    best = sweep_charts(sweep)["Best fitness of MLP with PSO"].data[0]
    assert all(lowest <= average for lowest, average in zip(best.y, low.y, strict=True))


def test_each_model_is_ranked_by_itself_and_a_lower_error_earns_more(valley, tmp_path):
    sweep = slopewise.run_experiment(
        "training-share", valley, tmp_path, models=["logistic", "frequency_ratio"], values=[0.8, 0.3, 0.1]
    )
    for _, own in sweep.ranking("rmse").groupby("model"):
        assert own.sort_values("test_rmse")["test_points"].tolist() == [3, 2, 1]
        assert (own["rank_score"] == own["train_points"] + own["test_points"]).all()
    written = pd.read_csv(tmp_path / "training-share-ranking.csv")
    assert written["test_kappa"].tolist() == pytest.approx(sweep.table()["kappa"].tolist())


def test_other_seeds_give_a_mean_and_a_deviation_and_no_rank(valley, tmp_path):
    sweep = slopewise.run_experiment("seeds", valley, tmp_path, models=["logistic"], values=[0, 1, 2])
    aucs, spread = sweep.table()["auc"].tolist(), pd.read_csv(tmp_path / "seeds-spread.csv").iloc[0]
    assert len(set(aucs)) == 3 and "rank" not in sweep.table()
    assert [spread["auc"], spread["auc_deviation"]] == pytest.approx([mean(aucs), stdev(aucs)])


def test_a_setting_that_the_model_lacks_is_refused(valley, tmp_path):
    with pytest.raises(InputError, match="no setting 'hidden'"):
        slopewise.run_experiment("hidden-neurons", valley, tmp_path, models=["logistic"])


def test_a_trial_that_diverges_leaves_the_rest_of_its_batch_their_scores(valley, tmp_path, monkeypatch):
    real, batches = evaluate.cross_validate, []

    def diverging(recipes, *arguments, **options):
        batches.append(len(recipes))
        if any(recipe.plan.optimizer_settings.learning_rate > 0.1 for recipe in recipes):
            raise InputError("Training diverged.")
        return real(recipes, *arguments, **options)

    monkeypatch.setattr(evaluate, "cross_validate", diverging)
    sweep = slopewise.run_experiment("setting", valley, tmp_path, setting="learning_rate", values=[0.03, 0.5])
    assert batches[0] == 2 and sweep.table()["learning_rate"].tolist() == [0.03]
    assert sweep.refusals == ["mlp at 0.5: Training diverged."]


def test_another_encoding_of_a_factor_is_another_trial(valley, tmp_path):
    study, request = Study.open(valley), ExperimentRequest(name="setting")
    first, *others = study.settings.factors
    recoded = study.changed(factors=[first.model_copy(update={"encoding": "frequency"}), *others])
    assert plan_trials(study, request, tmp_path)[0].path != plan_trials(recoded, request, tmp_path)[0].path


def test_newer_results_and_requests_are_refused_by_name(valley, tmp_path):
    study, request = copy_study_to(valley, tmp_path), ExperimentRequest(name="setting")
    write_request(study, request)
    assert read_last_request(study) == request
    trial = plan_trials(study, request, study.experiments)[0]
    trial.path.parent.mkdir()
    for path, read in (
        (trial.path, trial.read_result),
        (study.experiments / "setting.request", lambda: read_last_request(study)),
    ):
        path.write_text('{"format": 99}')
        with pytest.raises(InputError, match=f"{path.name}.*99"):
            read()


def test_a_read_only_study_is_swept_only_into_another_folder(valley, tmp_path):
    study, options = replace(Study.open(valley), read_only=True), {"models": ["logistic"], "values": [0.5]}
    with pytest.raises(InputError, match="read-only"):
        slopewise.run_experiment("training-share", study, **options)
    with pytest.raises(InputError, match="read-only"):
        write_request(study, ExperimentRequest(name="setting"))
    assert len(slopewise.run_experiment("training-share", study, tmp_path, **options).table()) == 1


def test_a_trial_that_did_not_keep_its_ridge_says_so(valley, tmp_path):
    study = Study.open(valley).changed(models=[{"model": "dnn", "epochs": 20}])
    sweep = slopewise.run_experiment(
        "setting", study, tmp_path, models=["dnn"], setting="ridge", values=[1, 1000]
    )
    kept, eased = sweep.table()["note"]
    assert pd.isna(kept) and eased.startswith("A ridge penalty of 1000 made 6 of the 6")
