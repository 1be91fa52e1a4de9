from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from slopewise.models.base import TrainingSet
from slopewise.models.networks.perceptron import Bp, Mlp, Perceptron
from slopewise.models.settings import BpSettings, MlpSettings
from slopewise.models.tensors import deduplicate_rows
from slopewise.models.training.network import MiniBatch

CPU = torch.device("cpu")


def plain_scores(network, weights, x):
    """One member in plain torch, with a real tanh."""
    d, h = network.inputs, network.width
    hidden, hidden_bias, output, bias = weights.split([d * h, h, h, 1])
    activation = torch.tanh if network.gain == 2 else torch.sigmoid
    return torch.sigmoid(activation(x.T @ hidden.view(h, d).T + hidden_bias) @ output + bias)


@given(st.integers(1, 6), st.integers(1, 5), st.sampled_from([1, 2]), st.integers(1, 4), st.integers(1, 9))
def test_scores_and_derivatives_equal_plain_torch(inputs, width, gain, members, n):
    network, generator = Perceptron(inputs, width, gain, (0, 1)), torch.Generator().manual_seed(n)
    weights = torch.randn(members, network.size, generator=generator)
    weights[0, :inputs] = weights[-1, :inputs]
    weights = torch.cat([weights, weights[:1]])
    x = torch.randn(members + 1, inputs, n, generator=generator)
    y = (x[:, 0] > 0).float()
    batch = MiniBatch(x, y[:, None], torch.full((1, 1, n), 1 / n), torch.empty(0))
    scores, gradients = (
        network.scorer(weights)(x[0]),
        network.gradient_function(weights, torch.zeros(1))(batch),
    )
    for index, member in enumerate(weights):
        torch.testing.assert_close(scores[index], plain_scores(network, member, x[0]))
        leaf = member.clone().requires_grad_()
        ((plain_scores(network, leaf, x[index]) - y[index]).square().mean() / 2).backward()
        torch.testing.assert_close(gradients[index], leaf.grad)
    expected = torch.autograd.functional.jacobian(lambda w: plain_scores(network, w, x[0]), weights[0])
    torch.testing.assert_close(network.jacobian(weights[0], x[0]), (scores[0], expected.T))


@given(st.lists(st.tuples(*[st.sampled_from([-1.0, 1.0, 1.0000001, 2.0])] * 3), min_size=1, max_size=60))
def test_each_distinct_row_is_kept_once(rows):
    table, places = deduplicate_rows(torch.tensor(rows))
    assert len(table) == len(set(rows))
    assert torch.equal(table[places], torch.tensor(rows))


def test_full_batch_training_equals_the_same_network_trained_alone_in_plain_torch(fit, simulate):
    part = replace(simulate(64), weight=np.ones(64, np.float32))
    [_, model] = fit(
        "mlp:adam", [simulate(90, 1), part], batch_size=64, epochs=30, ridge=0, average_weights=False
    )
    network = Mlp.network(MlpSettings(), 4)
    weights = torch.tensor(network.initial_weights(np.random.default_rng([0, 2])), dtype=torch.float32)
    adam = torch.optim.Adam([weights.requires_grad_()], lr=0.01)
    for _ in range(30):
        adam.zero_grad()
        error = plain_scores(network, weights, torch.tensor(part.x.T)) - torch.tensor(part.y)
        (error.square().mean() / 2).backward()
        adam.step()
    np.testing.assert_allclose(model.arrays["weights"], weights.detach(), atol=1e-4)


def test_garsons_shares_are_as_calculated_by_hand():
    # Neuron 1 splits its 2 as 1.5 and 0.5, neuron 2 its 6 as 3 and 3. Biases play no part.
    weights = np.float32([3, -1, 2, 2, 9, 9, -2, 6, 9])
    model = Bp(BpSettings(hidden=2, standardise=False), 2, {"weights": weights})
    np.testing.assert_allclose(model.input_weights(), [4.5 / 8, 3.5 / 8])


def test_bp_learns_from_small_frequency_values_and_weighs_the_factors_that_matter(fit):
    rng = np.random.default_rng(0)
    x = rng.choice(np.float32([0.12, 0.17, 0.2, 0.23, 0.28]), (3000, 4))
    log_odds = 30 * (x[:, 2] - 0.2) + 15 * (x[:, 0] - 0.2)
    y = (log_odds > rng.logistic(size=3000)).astype(np.float32)
    [model] = fit("bp:sgd", [TrainingSet(x, y, np.ones_like(y))])
    scores, shares = model.predict(x, CPU), model.input_weights()
    assert roc_auc_score(y, scores) > roc_auc_score(y, log_odds) - 0.01
    assert np.ptp(scores) > 0.7
    assert shares[2] > shares[0] > 2 * max(shares[1], shares[3])
    assert shares.sum() == pytest.approx(1)
