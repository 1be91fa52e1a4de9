"""A restricted Boltzmann machine, trained by one step of contrastive divergence (Hinton 2002)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.training.network import MiniBatch, Network


@dataclass(frozen=True)
class Rbm(Network):
    """The top RBM of a stack whose layers have `sizes` nodes. The RBMs below it are fixed, and give it its input.

    A member's row holds each RBM's weights `(visible, hidden)` and hidden biases, as a network's sigmoid layers do,
    and last the top one's visible biases.
    """

    sizes: tuple[int, ...]

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return self.sizes[0]

    @property
    def width(self) -> int:  # type: ignore[override]
        return sum(self.sizes)

    @property
    def size(self) -> int:
        return sum(self._lengths())

    @property
    def loss_name(self) -> str:
        return f"reconstruction_{len(self.sizes) - 1}"

    def noise_size(self, batch_width: int) -> int:
        return self.sizes[-1] * batch_width

    def initial_weights(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw only the top RBM's part of the row."""
        visible, hidden = self.sizes[-2:]
        weights = rng.uniform(-1, 1, visible * hidden) * (6 / (visible + hidden)) ** 0.5
        return np.concatenate([weights, np.zeros(hidden + visible)])

    def penalty_mask(self) -> NDArray[np.bool_]:
        return np.zeros(self.size, bool)

    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """Return the function that gives each sample's mean squared reconstruction error."""
        visible_of, up, down = self._passes(weights)

        def score(x: Tensor) -> Tensor:
            visible = visible_of(x.expand(len(weights), -1, -1))
            return down(up(visible)).sub_(visible).square_().mean(1)

        return score

    def squared_errors(self, outputs: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return outputs

    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        """Return the contrastive divergence update, with the sign of a gradient.

        Hidden states are sampled on the way down, and all else uses probabilities, as in Hinton's guide (2010).
        """
        visible_of, up, down = self._passes(weights)
        fixed = weights.new_zeros(len(weights), sum(self._lengths()[:-3]))

        def gradient(batch: MiniBatch) -> Tensor:
            visible = visible_of(batch.x)
            hidden = up(visible)
            reconstructed = down((hidden - batch.noise.view(self.sizes[-1], -1)).ceil_())
            reconstructed_hidden = up(reconstructed).mul_(batch.row_weight)
            weight_grad = torch.bmm(reconstructed, reconstructed_hidden.mT).baddbmm_(
                visible, hidden.mul_(batch.row_weight).mT, alpha=-1
            )
            hidden_grad = reconstructed_hidden.sub_(hidden).sum(2)
            visible_grad = reconstructed.sub_(visible).mul_(batch.row_weight).sum(2)
            return torch.cat([fixed, weight_grad.flatten(1), hidden_grad, visible_grad], dim=1)

        return gradient

    def _passes(self, weights: Tensor) -> tuple[Callable[[Tensor], Tensor], ...]:
        """Return the functions from the inputs to the top RBM's visible nodes, on to its hidden ones, and back."""
        *parts, visible_biases = weights.unsqueeze(2).split_with_sizes(self._lengths(), 1)
        *below, (top, hidden_biases) = (
            (flat.view(len(flat), -1, biases.shape[1]).mT, biases)
            for flat, biases in zip(parts[::2], parts[1::2], strict=True)
        )

        def visible_of(x: Tensor) -> Tensor:
            for matrix, biases in below:
                x = torch.baddbmm(biases, matrix, x).sigmoid_()
            return x

        return (
            visible_of,
            lambda visible: torch.baddbmm(hidden_biases, top, visible).sigmoid_(),
            lambda hidden: torch.baddbmm(visible_biases, top.mT, hidden).sigmoid_(),
        )

    def _lengths(self) -> list[int]:
        """Return the lengths of a row's parts."""
        pairs = zip(self.sizes, self.sizes[1:], strict=False)
        return [length for visible, hidden in pairs for length in (visible * hidden, hidden)] + [
            self.sizes[-2]
        ]
