from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from slopewise.errors import CancelledError
from slopewise.models.base import TrainingSet
from slopewise.models.ensemble.curves import curves_scorer, fit_curves
from slopewise.models.ensemble.model import Ensemble, ensemble_weights
from slopewise.models.ensemble.networks import cross_entropy_gradient
from slopewise.models.ensemble.settings import EnsembleSettings
from slopewise.models.fitted import FitContext, FitTask
from slopewise.models.storage import load_model, save_model
from slopewise.progress import silent

CPU = torch.device("cpu")


def log_odds(x):
    """A simulated law with a slope, a valley and an interaction. Further inputs mean nothing."""
    return 1.5 * x[:, 0] + 2 * np.abs(x[:, 1]) + 1.5 * x[:, 0] * x[:, 2] - 4


def balanced_set(x, y):
    weight = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    return TrainingSet(x.astype(np.float32), y.astype(np.float32), weight.astype(np.float32))


def simulated(count, seed=0, inputs=5):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, inputs))
    return balanced_set(x, log_odds(x) > rng.logistic(size=count))


def train(*sets, seed=0, report=silent, device=CPU):
    tasks = [FitTask(EnsembleSettings(networks=2, trees=10), None, part) for part in sets]
    return Ensemble.fit_tasks(tasks, FitContext(None, seed, device, report))


@pytest.fixture(scope="module")
def model():
    return train(simulated(4000))[0]


def test_it_comes_close_to_the_true_law_where_logistic_regression_does_not(model):
    seen, new = simulated(4000), simulated(8000, seed=1)
    best = roc_auc_score(new.y, log_odds(new.x))
    assert roc_auc_score(new.y, model.predict(new.x, CPU)) > best - 0.015
    assert (
        roc_auc_score(new.y, LogisticRegression().fit(seen.x, seen.y).decision_function(new.x)) < best - 0.1
    )


def test_scores_are_the_probabilities_that_balanced_classes_would_have(model):
    new = simulated(20_000, seed=1)
    probabilities = expit(log_odds(new.x) - np.log(new.y.mean() / (1 - new.y.mean())))
    assert np.abs(model.predict(new.x, CPU) - probabilities).mean() < 0.08


def test_a_few_heavy_landslides_are_not_overfitted():
    rng = np.random.default_rng(0)
    noise = balanced_set(rng.standard_normal((2060, 4)), np.arange(2060) < 60)
    [model] = train(noise)
    assert model.predict(noise.x[:60], CPU).mean() < 0.6
    assert model.predict(rng.standard_normal((2000, 4)), CPU).mean() > 0.38


def test_values_beyond_the_training_range_score_as_its_edge(model):
    x = np.zeros((2, 5), np.float32)
    x[:, 0] = 6, 1e30
    at_edge, far_beyond = model.predict(x, CPU)
    assert at_edge == pytest.approx(far_beyond)


def test_the_unit_of_an_input_does_not_matter():
    part = simulated(600)
    rescaled = replace(part, x=part.x * np.array([1 / 1024, 1, 4096, 1, 1], np.float32))
    first, second = train(part, rescaled)
    np.testing.assert_allclose(first.predict(part.x, CPU), second.predict(rescaled.x, CPU), atol=1e-4)


def test_a_set_depends_on_the_seed_but_not_on_the_other_sets():
    part = simulated(300)
    models = train(part)[0], train(simulated(500, seed=1), part)[1], train(part, seed=1)[0]
    alone, in_company, reseeded = (model.predict(part.x, CPU) for model in models)
    np.testing.assert_array_equal(alone, in_company)
    assert not np.array_equal(alone, reseeded)


@settings(max_examples=8)
@given(
    seed=st.integers(0, 99),
    count=st.sampled_from([2, 9, 400]),
    columns=st.sets(st.integers(0, 3), min_size=1),
)
def test_awkward_columns_give_scores_from_zero_to_one(seed, count, columns):
    rng, row = np.random.default_rng(seed), np.arange(count)
    constant, class_of_one, mostly_zero = np.full(count, 7.0), row == 0, np.where(row < 4, row, 0)
    x = np.column_stack([constant, class_of_one, mostly_zero, rng.standard_cauchy(count)])[:, sorted(columns)]
    [model] = train(balanced_set(x, row % 2 == 1), seed=seed)
    scores = model.predict(np.vstack([x, x + 100]), CPU)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_progress_rises_to_one_and_a_reporter_can_cancel():
    part, events = simulated(200), []
    train(part, part, report=events.append)
    fractions = [event.fraction for event in events]
    assert (np.diff(fractions) > -1e-9).all() and fractions[-1] == pytest.approx(1)

    def cancel(event):
        if event.fraction > 0.1:
            raise CancelledError

    threads = torch.get_num_threads()
    with pytest.raises(CancelledError):
        train(part, part, report=cancel)
    assert torch.get_num_threads() == threads


def test_a_saved_ensemble_predicts_the_same_in_any_memory_order(model, tmp_path):
    x = simulated(500, seed=2).x
    save_model(model, tmp_path)
    np.testing.assert_array_equal(load_model(tmp_path).predict(x, CPU), model.predict(x, CPU))
    np.testing.assert_allclose(model.predict(np.asfortranarray(x), CPU), model.predict(x, CPU), atol=1e-6)


def test_the_written_out_gradient_is_autograds():
    rng = np.random.default_rng(0)
    layers = [
        torch.tensor(rng.normal(size=(2, *shape)), requires_grad=True)
        for shape in ((4, 3), (4, 1), (1, 4), (1, 1))
    ]
    x, y = torch.tensor(rng.normal(size=(2, 9, 3))), torch.tensor(rng.integers(2, size=(2, 1, 9)) * 1.0)
    odds = layers[2] @ (layers[0] @ x.mT + layers[1]).relu() + layers[3]
    (2 * torch.nn.functional.binary_cross_entropy_with_logits(odds, y)).backward()
    expected = torch.cat([layer.grad.flatten(1) for layer in layers], dim=1)
    torch.testing.assert_close(cross_entropy_gradient(*(layer.detach() for layer in layers), x, y), expected)


def test_the_curves_find_a_valley_and_leave_idle_inputs_flat():
    score = curves_scorer(fit_curves(simulated(4000, inputs=12), silent), CPU)

    def along(column):
        x = torch.zeros(12, 3)
        x[column] = torch.tensor([-1.5, 0, 1.5])
        return score(x).logit().numpy()

    left, middle, right = along(1)
    assert min(left, right) > middle + 1
    assert max(np.ptp(along(column)) for column in range(3, 12)) < 0.4


@given(st.floats(2, 1e7))
def test_the_members_weights_add_up_to_one(samples):
    assert sum(ensemble_weights(samples)) == pytest.approx(1)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
def test_a_gpu_trains_as_well_as_the_cpu_and_scores_alike(model):
    gpu, new = torch.device("cuda"), simulated(4000, seed=1)
    np.testing.assert_allclose(model.predict(new.x, gpu), model.predict(new.x, CPU), atol=1e-4)
    scores = train(simulated(4000), device=gpu)[0].predict(new.x, gpu)
    assert roc_auc_score(new.y, scores) > roc_auc_score(new.y, model.predict(new.x, CPU)) - 0.01
