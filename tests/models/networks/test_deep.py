"""The batched networks against the same ones written in plain torch, with autograd and torch's optimizers."""

import math
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as nn

from slopewise.models.fitted import FitContext, FitTask
from slopewise.models.networks.dbn import Dbn, pretrain_rbms
from slopewise.models.networks.rbm import Rbm
from slopewise.models.networks.scaling import fit_minmax, scale_members
from slopewise.models.registry import MODELS
from slopewise.models.training.descent_fitter import row_order
from slopewise.models.training.fit import fit_models
from slopewise.models.training.network import MiniBatch
from slopewise.models.training.plan import make_plan
from slopewise.progress import silent

CPU = torch.device("cpu")
PLAIN = {"validation_share": 0, "target_error": 0, "patience_steps": 0, "average_weights": False}
NETWORKS = [
    ("dbn", "sgd", {"rbm_epochs": 0, "standardise": False}),
    ("dnn", "adam", {"depth": 2}),
    ("cnn", "adam", {"filters": 3}),
    ("drnn", "adam", {"filters": 3, "depth": 4, "hidden": 6, "drop_inputs": True}),
    ("drnn", "adam", {"filters": 3, "depth": 4, "hidden": 6, "residual": False}),
]


def plain_log_odds(model, settings, parts, x, noise=None):
    """For rows `x`. Each mask, and the choice of layers, takes the next of the step's random numbers."""
    parts, numbers = iter(parts), iter([] if noise is None else noise.tolist())

    def masked(x):
        if noise is None:
            return x
        return x * torch.tensor([next(numbers) >= settings.node_drop for _ in x.T]) / (1 - settings.node_drop)

    def dense(x):
        return x @ next(parts) + next(parts)[:, 0]

    if model == "dbn":
        return dense(dense(dense(x).sigmoid()).sigmoid())[:, 0]
    if model == "dnn":
        for _ in range(settings.depth):
            x = masked(dense(x).relu())
        return dense(x)[:, 0]
    x = masked(x) if getattr(settings, "drop_inputs", False) else x
    x = nn.pad(x, (0, max(4 - x.shape[1], x.shape[1] % 2)))
    x = nn.max_pool1d(nn.conv1d(x[:, None], next(parts)[:, None], next(parts)[:, 0]).relu(), 2)
    x = masked(dense(x.flatten(1)).relu())
    if model == "drnn":
        weights, biases, layers, say = next(parts), next(parts), range(4), 0.5
        if noise is not None:
            layers, say = sorted(np.argsort([next(numbers) for _ in layers])[:2]), 1
        for layer in layers:
            out = masked(nn.linear(x, weights[layer], biases[layer, :, 0]).relu())
            x = x + say * out if settings.residual else out
    return dense(x)[:, 0]


def train_alone(plan, part):
    task = FitTask(plan.settings, plan.optimizer_settings, part)
    [member] = resolve_name(MODELS[plan.model].implementation).members([task], 0)
    network, fitted, descent = member.network, member.split.training, plan.optimizer_settings
    row = torch.tensor(member.initial_weights, dtype=torch.float32)
    parts = [
        part[0].clone().requires_grad_() for layer in network.layer_parameters(row[None]) for part in layer
    ]
    groups = [
        {"params": parts[::2], "weight_decay": plan.settings.ridge / len(fitted.y)},
        {"params": parts[1::2]},
    ]
    optimizer = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[plan.optimizer](
        groups, descent.learning_rate
    )
    steps = math.ceil(descent.epochs * len(fitted.y) / descent.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: descent.rate_decay ** (4 * step // steps)
    )
    noise = np.random.default_rng([0, 4]).random((steps, network.noise_size(0)), np.float32)
    for rows, numbers in zip(
        np.resize(row_order(fitted, 0), (steps, descent.batch_size)), noise, strict=True
    ):
        optimizer.zero_grad()
        log_odds = plain_log_odds(plan.model, plan.settings, parts, torch.tensor(fitted.x[rows]), numbers)
        nn.binary_cross_entropy_with_logits(log_odds, torch.tensor(fitted.y[rows])).backward()
        optimizer.step()
        schedule.step()
    return plain_log_odds(plan.model, plan.settings, parts, torch.tensor(part.x)).sigmoid().detach().numpy()


@pytest.mark.parametrize(("model", "optimizer", "shape"), NETWORKS)
def test_each_member_of_a_mixed_population_equals_its_network_trained_alone(
    simulate, model, optimizer, shape
):
    sets = [simulate(70), simulate(95, seed=1)]
    sets = [replace(s, x=(s.x - s.x.min(0)) / np.ptp(s.x, axis=0), weight=np.ones_like(s.y)) for s in sets]
    mixed = [
        {
            "batch_size": 17,
            "epochs": 5,
            "learning_rate": 0.01,
            "ridge": 0,
            "node_drop": 0.5,
            "rate_decay": 0.7,
        },
        {"batch_size": 30, "epochs": 3, "learning_rate": 0.03, "ridge": 2, "node_drop": 0.0},
        {"batch_size": 50, "epochs": 8, "learning_rate": 0.02, "ridge": 1, "node_drop": 0.2},
    ]
    plans = [make_plan(model, optimizer, given=PLAIN | shape | keys) for keys in mixed]
    for plan, models in zip(plans, fit_models(plans, sets, seed=0, device=CPU), strict=True):
        for part, member in zip(sets, models, strict=True):
            np.testing.assert_allclose(member.predict(part.x, CPU), train_alone(plan, part), atol=2e-5)


@given(st.sampled_from(NETWORKS), st.integers(1, 9))
def test_any_number_of_inputs_is_scored_as_in_plain_torch_and_none_is_ignored(case, inputs):
    model, optimizer, shape = case
    settings, generator = (
        make_plan(model, optimizer, given=shape).settings,
        torch.Generator().manual_seed(inputs),
    )
    network = resolve_name(MODELS[model].implementation).network(settings, inputs)
    weights = torch.rand(2, network.size, generator=generator) * 0.4 - 0.15
    x = torch.randn(50, inputs, generator=generator).requires_grad_()
    log_odds = plain_log_odds(
        model, settings, [part[1] for layer in network.layer_parameters(weights) for part in layer], x
    )
    torch.testing.assert_close(network.scorer(weights)(x.detach().T)[1], log_odds.sigmoid())
    assert torch.autograd.grad(log_odds.sum(), x)[0].any(0).all()


def test_contrastive_divergence_is_as_calculated_by_hand():
    # Two visible nodes and one hidden, with weights ln 3 and -ln 3. For (1, 0) the hidden probability is 3/4.
    weights = torch.tensor([[math.log(3), -math.log(3), 0, 0, 0]])
    gradient = Rbm((2, 1)).gradient_function(weights, torch.zeros(1))
    x, share = (
        torch.tensor([[[1.0, 9.0], [0.0, 9.0]]]),
        torch.tensor([[[1.0, 0.0]]]),
    )  # the second row is padding
    # A draw of 0.7 turns it on. That gives (3/4, 1/4), whose hidden probability is root 3 / (1 + root 3) = 0.634.
    on = gradient(MiniBatch(x, x[:, :1], share, torch.tensor([0.7, 0.7])))
    assert on[0].tolist() == pytest.approx([0.4755 - 0.75, 0.1585, 0.634 - 0.75, -0.25, 0.25], abs=1e-4)
    # A draw of 0.8 leaves it off. That gives (1/2, 1/2), whose hidden probability is 1/2.
    off = gradient(MiniBatch(x, x[:, :1], share, torch.tensor([0.8, 0.8])))
    assert off[0].tolist() == pytest.approx([0.25 - 0.75, 0.25, 0.5 - 0.75, -0.5, 0.5], abs=1e-6)


def two_patterns(simulate):
    part = simulate(400)
    flips = np.random.default_rng(0).random((400, 8)) < 0.05
    return replace(part, x=((np.arange(8) < 4) ^ (part.y[:, None] > 0) ^ flips).astype(np.float32))


def test_each_rbm_learns_to_reconstruct_before_fine_tuning_starts(fit, simulate):
    events = []
    fit("dbn:adam", [two_patterns(simulate)], rbm_epochs=60, batch_size=32, epochs=2, report=events.append)
    stages = list(dict.fromkeys(event.stage for event in events))
    assert stages == ["Pre-training RBM 1", "Pre-training RBM 2", "Training"]
    for name in ("reconstruction_1", "reconstruction_2"):
        errors = [event.values[name] for event in events if name in event.values]
        assert errors[-1] < errors[0] / 3


def test_pre_training_sees_no_labels_and_the_second_rbm_leaves_the_first_alone(simulate):
    part, context = two_patterns(simulate), FitContext(None, 0, CPU, silent)
    learnt = []
    for second_hidden, flip in ((16, False), (16, True), (5, False)):
        plan = make_plan("dbn", "adam", given={"second_hidden": second_hidden})
        [member] = Dbn.members([FitTask(plan.settings, plan.optimizer_settings, part)], 0)
        fitted = replace(member.split.training, y=abs(flip - member.split.training.y))
        members, _ = scale_members(
            [replace(member, split=replace(member.split, training=fitted))], [fit_minmax]
        )
        learnt += pretrain_rbms(members, context)
    np.testing.assert_array_equal(learnt[0], learnt[1])
    np.testing.assert_array_equal(learnt[0][: 9 * 32], learnt[2][: 9 * 32])


def test_fine_tuning_starts_from_the_rbms_whatever_its_scaling(fit, simulate):
    part, idle = simulate(200), {"epochs": 1, "learning_rate": 1e-9}
    cases = [{"standardise": True}, {"standardise": False}, {"standardise": False, "rbm_epochs": 20}]
    scaled, unscaled, longer = (
        fit("dbn:sgd", [part], **idle, **keys)[0].predict(part.x, CPU) for keys in cases
    )
    np.testing.assert_allclose(scaled, unscaled, atol=1e-5)
    assert np.abs(longer - unscaled).max() > 1e-3


def test_boosting_mends_what_one_weak_network_cannot_learn(fit, simulate):
    part, events = simulate(1000), []
    fit("adaann", [part], hidden=1, rounds=5, shrinkage=1, epochs=40, report=events.append)
    losses = [event.values["train_loss"] for event in events if event.values and not event.trial]
    assert len(losses) == 5
    assert losses[-1] < 0.85 * losses[0]


def test_the_boosted_score_is_the_one_that_its_rounds_were_judged_by(fit, simulate):
    part, events = simulate(300), []
    [model] = fit("adaann", [part], brief=True, validation_share=0, report=events.append)
    error = np.average((model.predict(part.x, CPU) - part.y) ** 2, weights=part.weight)
    assert events[-1].values["train_loss"] == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize("model", ["dnn", "drnn"])
def test_a_network_that_its_penalty_flattens_is_trained_again_with_less(fit, simulate, model):
    part = simulate(150)
    [crushed], [usual] = fit(model, [part], ridge=100, epochs=150), fit(model, [part], ridge=4, epochs=150)
    assert crushed.settings.ridge < 100
    assert np.corrcoef(crushed.predict(part.x, CPU), part.y)[0, 1] > 0.4
    assert usual.settings.ridge == 4
