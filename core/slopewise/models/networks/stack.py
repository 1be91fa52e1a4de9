"""A deep network: layers in a row, then one output for the log-odds, trained on log loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.networks.layers import DropoutState, NetworkLayer
from slopewise.models.training.network import MiniBatch, Network


@dataclass(frozen=True)
class LayerStack(Network):
    """A member's row holds each layer's weights and then its biases."""

    inputs: int
    layers: tuple[NetworkLayer, ...]

    @property
    def width(self) -> int:  # type: ignore[override]
        return sum(layer.outputs for layer in self.layers)

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for layer in self.layers for shape in layer.shapes)

    def noise_size(self, batch_width: int) -> int:
        return sum(layer.noise_size for layer in self.layers)

    def initial_weights(self, rng: np.random.Generator) -> NDArray[np.float64]:
        return np.concatenate([part.ravel() for layer in self.layers for part in layer.initial_weights(rng)])

    def penalty_mask(self) -> NDArray[np.bool_]:
        shapes = [pair for layer in self.layers for pair in enumerate(layer.shapes)]
        return np.concatenate([np.full(math.prod(shape), index == 0) for index, shape in shapes])

    def layer_parameters(self, weights: Tensor) -> list[list[Tensor]]:
        """For each layer, views of its weights and biases, with the members along the first axis."""
        sizes = [math.prod(shape) for layer in self.layers for shape in layer.shapes]
        flat = iter(weights.split_with_sizes(sizes, 1))
        return [[next(flat).unflatten(1, shape) for shape in layer.shapes] for layer in self.layers]

    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        layers = list(zip(self.layers, self.layer_parameters(weights), strict=True))

        def score(x: Tensor) -> Tensor:
            x = x.expand(len(weights), -1, -1)
            for layer, parts in layers:
                x = layer.forward(parts, x, None)[0]
            return x[:, 0].sigmoid_()

        return score

    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        draws = [layer.noise_size for layer in self.layers]
        noise, keep = weights.new_empty(sum(draws)), weights.new_empty(len(weights), sum(draws), 1)
        chances = map(DropoutState, noise.split_with_sizes(draws), keep.split_with_sizes(draws, 1))
        layers = list(zip(self.layers, self.layer_parameters(weights), chances, strict=True))
        learning = len(list(dropwhile(lambda layer: not layer.shapes, self.layers)))
        kept_share, is_random = 1 - drop, any(draws)

        def gradient(batch: MiniBatch) -> Tensor:
            if is_random:
                torch.div(noise.copy_(batch.noise)[:, None] >= drop, kept_share, out=keep)
            x, ways_back = batch.x, []
            for layer, parts, chance in layers:
                x, backward = layer.forward(parts, x, chance)
                ways_back.append(backward)
            by = x.sigmoid_().sub_(batch.y).mul_(batch.row_weight)
            gradients: list[Tensor] = []
            for backward in reversed(ways_back[-learning:]):
                by, own = backward(by)
                gradients[:0] = own
            return torch.cat([part.flatten(1) for part in gradients], dim=1)

        return gradient
