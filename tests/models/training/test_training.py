from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from slopewise.errors import CancelledError, InputError
from slopewise.models.registry import MODELS
from slopewise.models.training import trainer

CPU = torch.device("cpu")


def auc(model, part):
    return roc_auc_score(part.y, model.predict(part.x, CPU))


@pytest.mark.parametrize(
    "pair",
    [
        "forest",
        "boosting",
        "dbn:adam",
        "dnn",
        "cnn",
        "drnn",
        "adaann",
        *(f"mlp:{o}" for o in MODELS["mlp"].optimizers),
    ],
)
def test_a_model_learns_a_curved_law_that_logistic_regression_cannot(fit, simulate, pair):
    seen, unseen = simulate(1000), simulate(3000, seed=1)
    [network], [line] = fit(pair, [seen], trees=40, iterations=400, epochs=150), fit("logistic", [seen])
    assert auc(network, unseen) > auc(line, unseen) + 0.04
    assert np.ptp(np.quantile(network.predict(unseen.x, CPU), [0.05, 0.95])) > 0.5


def test_a_rare_class_is_still_predicted(fit, simulate, pair):
    seen, unseen = simulate(4000, offset=-7), simulate(20_000, seed=1, offset=-7)
    assert seen.y.mean() < 0.03
    [model] = fit(pair, [seen], iterations=150, epochs=12, fitness_samples=1000, leaf_samples=20)
    called = model.predict(unseen.x, CPU) > 0.5
    assert called[unseen.y == 1].mean() > 0.6
    assert called[unseen.y == 0].mean() < 0.35


def test_weights_decide_between_contradicting_samples(fit, simulate, pair):
    x = np.tile(simulate(300).x, (2, 1))
    y = np.r_[x[:300, 0] > 0, x[:300, 0] <= 0].astype(np.float32)
    part = replace(simulate(600), x=x, y=y, weight=np.repeat(np.float32([1.8, 0.2]), 300))
    [model] = fit(pair, [part], iterations=150, epochs=50)
    assert roc_auc_score(y[:300], model.predict(x[:300], CPU)) > 0.9


@pytest.mark.parametrize("place", [0, 2])
def test_a_set_does_not_depend_on_the_other_sets(fit, simulate, pair, place):
    own = simulate(500)
    noise = [replace(part, y=part.y[::-1].copy()) for part in (simulate(77, 3), simulate(1500, 4))]
    scores = []
    for others in ([simulate(450, 1), simulate(640, 2)], noise):
        models = fit(
            pair, [*others[:place], own, *others[place:]], brief=True, patience=10, patience_steps=10
        )
        scores.append(models[place].predict(own.x, CPU))
    np.testing.assert_array_equal(*scores)


def test_a_set_trains_alike_alone_and_with_others(fit, simulate, pair):
    own = simulate(500)
    [alone], [_, together] = fit(pair, [own], brief=True), fit(pair, [simulate(300, 1), own], brief=True)
    np.testing.assert_allclose(alone.predict(own.x, CPU), together.predict(own.x, CPU), atol=1e-3)


def test_one_seed_gives_one_result(fit, simulate, pair):
    part = simulate(500)
    first, again, other = (fit(pair, [part], brief=True, seed=s)[0].predict(part.x, CPU) for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert np.array_equal(first, other) == (pair == "logistic")


def test_reporting_every_step_changes_no_result(fit, simulate, pair, monkeypatch):
    part, scores = simulate(500), []
    for seconds in (1e-9, 1e3):
        monkeypatch.setattr(trainer, "REPORT_EVERY_S", seconds)
        scores.append(fit(pair, [part], brief=True, patience=10, patience_steps=10)[0].predict(part.x, CPU))
    np.testing.assert_array_equal(*scores)


def test_progress_rises_to_one(fit, simulate, pair):
    events = []
    fit(pair, [simulate(900), simulate(500)], brief=True, report=events.append)
    fractions = [event.fraction for event in events]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert events[-1].stage == "Training"


def test_the_curves_are_those_of_the_last_set_from_the_first_step(fit, simulate):
    last, events = simulate(500), []
    plain = {"ridge": 0, "validation_share": 0}
    models = fit("mlp:bbo", [simulate(300, 1), last], brief=True, report=events.append, **plain)
    error = np.average((models[-1].predict(last.x, CPU) - last.y) ** 2, weights=last.weight)
    assert (events[0].step, events[-1].step) == (1, 25)
    assert events[-1].values["best"] == pytest.approx(error, rel=1e-4)
    assert events[-1].values["train_loss"] == pytest.approx(error, rel=1e-4)
    assert events[0].values["mean"] > events[0].values["best"] > error


@pytest.mark.parametrize(("optimizer", "more"), [("adam", set()), ("pso", {"best", "mean", "spread"})])
def test_each_optimizer_reports_the_curves_that_apply(fit, simulate, optimizer, more):
    events = []
    fit(f"mlp:{optimizer}", [simulate(500)], brief=True, report=events.append)
    assert all(set(event.values) == {"train_loss", "validation_loss"} | more for event in events)


def test_a_reporter_can_cancel(fit, simulate, pair):
    def cancel(event):
        raise CancelledError

    threads = torch.get_num_threads()
    with pytest.raises(CancelledError):
        fit(pair, [simulate(200)], report=cancel)
    assert torch.get_num_threads() == threads


def test_training_stops_on_a_plateau_unless_patience_is_zero(fit, simulate):
    patient, endless = [], []
    fit("mlp:lm", [simulate(500)], iterations=60, patience=3, report=patient.append)
    fit("mlp:lm", [simulate(500)], iterations=60, patience=0, report=endless.append)
    assert patient[-1].step < endless[-1].step == 60


def test_training_stops_at_the_target_error(fit, simulate):
    events = []
    fit("bp:sgd", [simulate(500)], target_error=0.2, report=events.append)
    assert events[-1].values["train_loss"] <= 0.2 < events[-2].values["train_loss"]


@pytest.mark.parametrize(
    "pair", ["logistic", "mlp:adam", "mlp:lm", "mlp:bbo", "bp:sgd", "dbn:adam", "dnn", "drnn"]
)
def test_a_small_table_of_noise_is_not_overfitted(fit, simulate, pair):
    noise = replace(simulate(120), x=simulate(120, seed=5).x)
    [model] = fit(pair, [noise], iterations=300, epochs=150)
    assert auc(model, noise) < 0.75


def test_one_sample_of_each_class_and_a_constant_column_give_finite_scores(fit, simulate, pair):
    x = np.float32([[-1, 3], [1, 3]])
    part = replace(simulate(50), x=x, y=np.float32([0, 1]), weight=np.ones(2, np.float32))
    assert np.isfinite(fit(pair, [part], brief=True)[0].predict(x, CPU)).all()


def test_the_default_optimizer_is_the_first(fit, simulate):
    part = simulate(200)
    [default] = fit("mlp", [part])
    np.testing.assert_array_equal(
        default.predict(part.x, CPU), fit("mlp:adam", [part])[0].predict(part.x, CPU)
    )


def test_what_cannot_be_trained_is_refused_with_a_remedy(fit, simulate):
    part = simulate(100)
    with pytest.raises(InputError, match="holds no landslides"):
        fit("mlp:adam", [part, replace(part, y=part.y * 0)])
    with pytest.raises(InputError, match="missing or infinite"):
        fit("logistic", [replace(part, x=part.x * np.nan)])
    with pytest.raises(InputError, match="it needs none"):
        fit("frequency_ratio:bbo", [part])
    with pytest.raises(InputError, match="fewer hidden neurons"):
        fit("mlp:lm", [replace(part, x=np.tile(part.x, 10))], hidden=64)
