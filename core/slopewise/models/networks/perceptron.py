"""Networks of one hidden layer and a sigmoid output: the MLP (tanh) and the BP network (sigmoid)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from slopewise.models.networks.model import NetworkModel
from slopewise.models.networks.scaling import Scaler, fit_zscore, no_scaling
from slopewise.models.settings import BpSettings, MlpSettings
from slopewise.models.tensors import deduplicate_rows
from slopewise.models.training.network import RIDGE_SCALE, MiniBatch, Network

_SHOWN_NEURONS = 5


@dataclass(frozen=True)
class Perceptron(Network):
    """A network of one hidden layer. A member's row holds hidden weights, hidden biases, output weights and bias.

    The hidden weights run neuron by neuron. A neuron gives g sigmoid(g z) - (g - 1), which is the sigmoid for a
    `gain` g of 1 and tanh for 2. torch's sigmoid is several times quicker than its tanh, and g folds into the
    weights around it.
    """

    inputs: int
    width: int
    gain: int
    initial_range: tuple[float, float]
    ridge_scale = RIDGE_SCALE

    @property
    def size(self) -> int:
        return (self.inputs + 2) * self.width + 1

    def initial_weights(self, rng: np.random.Generator) -> NDArray[np.float64]:
        return rng.uniform(*self.initial_range, self.size)

    def penalty_mask(self) -> NDArray[np.bool_]:
        return np.repeat([True, False, True, False], self._lengths())

    def plotted_weights(self) -> dict[str, int]:
        first = self.size - 1 - self.width
        neurons = {f"weight of neuron {n + 1}": first + n for n in range(min(self.width, _SHOWN_NEURONS))}
        return neurons | {"output bias": self.size - 1}

    def layers(self, weights: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return views of a row's four parts, each a stack of matrices with one for each member."""
        hidden, hidden_bias, output, output_bias = weights.unsqueeze(1).split_with_sizes(self._lengths(), 2)
        return hidden.view(-1, self.width, self.inputs), hidden_bias.mT, output, output_bias

    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        hidden, hidden_bias, output, output_bias = self.layers(weights)
        # The members' neurons, stacked, make one large product. Each member then adds up its own.
        neurons, inverse = deduplicate_rows(torch.cat([hidden, hidden_bias], dim=2).flatten(0, 1))
        hidden, hidden_bias = neurons.mul_(self.gain).split_with_sizes([self.inputs, 1], 1)
        output_bias = output_bias[:, 0].sub(output.sum(2), alpha=self.gain - 1)
        output = (self.gain * output).flatten()
        offsets = torch.arange(0, len(inverse), self.width, device=weights.device)

        def score(x: Tensor) -> Tensor:
            sigmoids = torch.mm(hidden, x).add_(hidden_bias).sigmoid_()
            sums = embedding_bag(inverse, sigmoids, offsets, mode="sum", per_sample_weights=output)
            return sums.add_(output_bias).sigmoid_()

        return score

    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        """Return the gradient function for a loss of half the squared error."""
        layers = self.layers(weights)

        def gradient(batch: MiniBatch) -> Tensor:
            scores, neurons, output_grad, neuron_grad = self._derivatives(layers, batch.x)
            error = scores.sub_(batch.y).mul_(batch.row_weight)
            output_grad, neuron_grad = output_grad.mul_(error), neuron_grad.mul_(error)
            hidden = torch.bmm(neuron_grad, batch.x.mT).flatten(1)
            return torch.cat(
                [hidden, neuron_grad.sum(2), neurons.mul_(output_grad).sum(2), output_grad.sum(2)], dim=1
            )

        return gradient

    def jacobian(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        scores, neurons, output_grad, neuron_grad = (
            t[0] for t in self._derivatives(self.layers(weights[None]), x[None])
        )
        hidden = (neuron_grad[:, None] * x).flatten(0, 1)
        return scores[0], torch.cat([hidden, neuron_grad, neurons * output_grad, output_grad])

    def _derivatives(self, layers: Sequence[Tensor], x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the scores, the activations, and the scores' derivatives by the output's and the neurons' sums."""
        hidden, hidden_bias, output, output_bias = layers
        neurons = torch.baddbmm(hidden_bias, hidden, x, beta=self.gain, alpha=self.gain).sigmoid_()
        slopes = torch.addcmul(neurons, neurons, neurons, value=-1)
        if self.gain != 1:
            neurons.mul_(self.gain).sub_(self.gain - 1)
            slopes.mul_(self.gain**2)
        scores = torch.baddbmm(output_bias, output, neurons).sigmoid_()
        output_grad = torch.addcmul(scores, scores, scores, value=-1)
        return scores, neurons, output_grad, slopes.mul_(output.mT).mul_(output_grad)

    def _lengths(self) -> list[int]:
        """Return the lengths of a row's four parts."""
        return [self.width * self.inputs, self.width, self.width, 1]


class PerceptronModel(NetworkModel):
    """The base of the trained perceptrons, whose weights give each input's importance."""

    def input_weights(self) -> NDArray[np.float64]:
        """Return Garson's (1991) shares: each neuron's output weight, split among the inputs by their weights."""
        weights = torch.from_numpy(np.abs(self.arrays["weights"], dtype=np.float64))
        network = cast(Perceptron, self.network(self.settings, self.inputs))
        hidden, _, output, _ = network.layers(weights[None])
        shares = output[0, 0] @ normalize(hidden[0], p=1, dim=1, eps=1e-300)
        return normalize(shares, p=1, dim=0, eps=1e-300).numpy()


class Mlp(PerceptronModel):
    """The tanh network that BBO-MLP and BSA-MLP train."""

    @staticmethod
    def network(settings: MlpSettings, inputs: int) -> Perceptron:
        limit = max(inputs, settings.hidden) ** -0.5
        return Perceptron(inputs, settings.hidden, gain=2, initial_range=(-limit, limit))


class Bp(PerceptronModel):
    """The slope-unit paper's sigmoid network, with its initial weights, behind a scaling of the inputs."""

    @staticmethod
    def network(settings: BpSettings, inputs: int) -> Perceptron:
        return Perceptron(inputs, settings.hidden, gain=1, initial_range=(0.1, 0.3))

    @staticmethod
    def scaling(settings: BpSettings) -> Scaler:
        return fit_zscore if settings.standardise else no_scaling
