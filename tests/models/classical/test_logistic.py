import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from slopewise.models.base import TrainingSet

CPU = torch.device("cpu")


def test_ecuador_gives_the_published_training_auc(fit, real_data):
    table = pd.read_csv(real_data / "ecuador" / "lsl.csv")
    x, y = table.drop(columns=["x", "y", "lslpts"]).to_numpy(np.float32), table.lslpts.to_numpy(np.float32)
    x = (x - x.mean(0)) / x.std(0)
    [model] = fit("logistic", [TrainingSet(x, y, np.ones_like(y))])
    assert roc_auc_score(y, model.predict(x, CPU)) == pytest.approx(0.8216, abs=0.003)


def test_the_default_equals_scikit_learns(fit, simulate):
    part = simulate(300, offset=-2)
    [model] = fit("logistic", [part])
    peer = LogisticRegression(tol=1e-8).fit(part.x.astype(float), part.y, sample_weight=part.weight)
    np.testing.assert_allclose(model.arrays["coefficients"], peer.coef_, atol=1e-4)
    np.testing.assert_allclose(model.predict(part.x, CPU), peer.predict_proba(part.x)[:, 1], atol=1e-4)
    assert model.input_weights() is None


def test_with_no_penalty_it_equals_statsmodels_even_with_collinear_columns(fit, simulate):
    part = simulate(300, offset=-2)
    x = np.c_[part.x, -part.x[:, 0]]
    [model] = fit("logistic", [TrainingSet(x, part.y, part.weight)], ridge=0)
    peer = sm.GLM(part.y, sm.add_constant(part.x), sm.families.Binomial(), var_weights=part.weight).fit()
    np.testing.assert_allclose(model.predict(x, CPU), peer.fittedvalues, atol=1e-4)


def test_a_separable_class_keeps_a_modest_coefficient(fit):
    y = np.repeat(np.float32([0, 1]), 20)
    [model] = fit("logistic", [TrainingSet(y[:, None] - 0.5, y, np.ones_like(y))])
    assert 1 < model.arrays["coefficients"].item() < 5
