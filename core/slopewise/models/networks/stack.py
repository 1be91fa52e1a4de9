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
    """A sequence of layers. A member's row holds each layer's weights and then its biases."""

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
        """Return views of each layer's weights and biases, with the members along the first axis."""
        sizes = [math.prod(shape) for layer in self.layers for shape in layer.shapes]
        flat = iter(weights.split_with_sizes(sizes, 1))
        return [[next(flat).unflatten(1, shape) for shape in layer.shapes] for layer in self.layers]

    def scorer(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        layers = list(zip(self.layers, self.layer_parameters(weights), strict=True))

        def score(x: Tensor) -> Tensor:
            x = x.expand(len(weights), -1, -1)
            for layer, parameters in layers:
                x = layer.forward(parameters, x, None)[0]
            return x[:, 0].sigmoid_()

        return score

    def gradient_function(self, weights: Tensor, drop: Tensor) -> Callable[[MiniBatch], Tensor]:
        noise_sizes = [layer.noise_size for layer in self.layers]
        noise, keep = (
            weights.new_empty(sum(noise_sizes)),
            weights.new_empty(len(weights), sum(noise_sizes), 1),
        )
        dropouts = map(
            DropoutState, noise.split_with_sizes(noise_sizes), keep.split_with_sizes(noise_sizes, 1)
        )
        layers = list(zip(self.layers, self.layer_parameters(weights), dropouts, strict=True))
        trainable_depth = len(list(dropwhile(lambda layer: not layer.shapes, self.layers)))
        kept_share, is_random = 1 - drop, any(noise_sizes)

        def gradient(batch: MiniBatch) -> Tensor:
            if is_random:
                torch.div(noise.copy_(batch.noise)[:, None] >= drop, kept_share, out=keep)
            x, backward_passes = batch.x, []
            for layer, parameters, dropout in layers:
                x, backward = layer.forward(parameters, x, dropout)
                backward_passes.append(backward)
            grad = x.sigmoid_().sub_(batch.y).mul_(batch.row_weight)
            gradients: list[Tensor] = []
            for backward in reversed(backward_passes[-trainable_depth:]):
                grad, layer_gradients = backward(grad)
                gradients[:0] = layer_gradients
            return torch.cat([part.flatten(1) for part in gradients], dim=1)

        return gradient
