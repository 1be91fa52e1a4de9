"""The ensemble's networks: several small ReLU networks, trained as one tensor and averaged in the log-odds."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.classical.tree_inference import Arrays
from slopewise.models.ensemble.settings import HIDDEN_NEURONS
from slopewise.models.splits import effective_sample_size, shuffled_rows
from slopewise.models.tensors import chunk_length, to_device
from slopewise.optimizers.descent import Adam
from slopewise.optimizers.settings import AdamSettings
from slopewise.progress import ProgressEvent, Reporter

_STEPS = 500
_ADAM = AdamSettings(batch_size=128, learning_rate=0.03)
_STEPS_DRAWN_AT_ONCE, _STEPS_BETWEEN_REPORTS = 100, 25


def fit_networks(
    samples: TrainingSet, count: int, seed: int, device: torch.device, report: Reporter
) -> Arrays:
    """Train `count` networks on the cross-entropy, each from its own start and batches, and merge them into one.

    A ridge penalty and a learning rate that falls to zero take the place of early stopping, which would need a
    validation set, and would judge by the neighbours of the training samples.
    """
    rng, inputs = np.random.default_rng(seed), samples.x.shape[1]
    lengths = [HIDDEN_NEURONS * inputs, HIDDEN_NEURONS, HIDDEN_NEURONS, 1]
    spreads = np.repeat([0.5 / inputs**0.5, 0.3, 0.5 / HIDDEN_NEURONS**0.5, 0], lengths)
    weights = to_device(rng.normal(0, spreads, (count, len(spreads))), device)
    penalty = to_device(np.repeat([1, 0, 1, 0], lengths) * effective_sample_size(samples) ** -0.75, device)
    hidden, hidden_bias, output, output_bias = weights.unsqueeze(1).split_with_sizes(lengths, 2)
    layers = hidden.view(count, HIDDEN_NEURONS, inputs), hidden_bias.mT, output, output_bias

    x, y, adam = to_device(samples.x, device).contiguous(), to_device(samples.y, device), Adam(_ADAM, weights)
    batches = shuffled_rows(samples, _STEPS_DRAWN_AT_ONCE * count * _ADAM.batch_size, rng)
    rates = to_device(_ADAM.learning_rate * (1 - np.arange(_STEPS) / _STEPS), device)
    for first in range(0, _STEPS, _STEPS_DRAWN_AT_ONCE):
        drawn = torch.as_tensor(next(batches), device=device).view(_STEPS_DRAWN_AT_ONCE, -1)
        for step, rows in enumerate(drawn, first):
            batch = (
                x.index_select(0, rows).view(count, -1, inputs),
                y.index_select(0, rows).view(count, 1, -1),
            )
            if step % _STEPS_BETWEEN_REPORTS == 0:
                error = _forward(*layers, batch[0])[1].sub_(batch[1]).square_().mean().item()
                report(
                    ProgressEvent("Training networks", step / _STEPS, step, {"train_loss": error}, trial=True)
                )
            adam.step(cross_entropy_gradient(*layers, *batch).addcmul_(penalty, weights), rates[step])

    # The mean of the networks' log-odds is one network with all their neurons.
    merged = {
        "hidden": hidden.reshape(-1, inputs),
        "hidden_bias": hidden_bias.reshape(-1, 1),
        "output": output.flatten() / count,
        "output_bias": output_bias.mean().reshape(1),
    }
    return {name: values.contiguous().cpu().numpy() for name, values in merged.items()}


def _forward(
    hidden: Tensor, hidden_bias: Tensor, output: Tensor, output_bias: Tensor, x: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the networks' hidden activations and scores."""
    neurons = torch.baddbmm(hidden_bias, hidden, x.mT).relu_()
    return neurons, torch.baddbmm(output_bias, output, neurons).sigmoid_()


def cross_entropy_gradient(
    hidden: Tensor, hidden_bias: Tensor, output: Tensor, output_bias: Tensor, x: Tensor, y: Tensor
) -> Tensor:
    """Return the gradient of each network's mean cross-entropy on its own batch.

    `x` is `(networks, n, d)` and `y` is `(networks, 1, n)`.
    """
    neurons, scores = _forward(hidden, hidden_bias, output, output_bias, x)
    error = scores.sub_(y).div_(x.shape[1])
    output_grad = torch.bmm(error, neurons.mT)[:, 0]
    neuron_grad = neurons.sign_().mul_(error).mul_(output.mT)
    return torch.cat(
        [torch.bmm(neuron_grad, x).flatten(1), neuron_grad.sum(2), output_grad, error.sum(2)], dim=1
    )


def networks_scorer(arrays: Arrays, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Return the function from scaled inputs `(d, n)` to the scores of the merged network in `arrays`."""
    hidden, hidden_bias, output, output_bias = (
        to_device(arrays[name], device) for name in ("hidden", "hidden_bias", "output", "output_bias")
    )

    def log_odds(x: Tensor) -> Tensor:
        return torch.addmv(output_bias, torch.addmm(hidden_bias, hidden, x).relu_().T, output)

    length = chunk_length(4 * len(hidden), device)
    return lambda x: torch.cat([log_odds(chunk) for chunk in x.split(length, dim=1)]).sigmoid_()
