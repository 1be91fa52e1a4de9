"""The deep networks' layers, for a population: values are `(members, nodes, samples)`.

Each `forward` also gives its own way back. Written out, gradients take a third less time than autograd's,
against which the tests check them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

# From the gradient by a layer's output: that by its input, unless it is the first, and those by its parts.
Backward = Callable[[Tensor], tuple[Tensor, list[Tensor]]]

_through_sigmoid = torch.ops.aten.sigmoid_backward.default
_through_threshold = torch.ops.aten.threshold_backward.default


class DropoutState(NamedTuple):
    """A layer's random numbers `(draws,)` in one step, and the node masks `(members, draws, 1)` made of them."""

    noise: Tensor
    keep_mask: Tensor


class NetworkLayer(ABC):
    """`shapes` are those of one member's weights and biases, if it has any."""

    outputs: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return []

    @property
    def noise_size(self) -> int:
        return 0

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float64]]:
        """Glorot's (2010) weights, and biases of 0."""
        return [
            np.zeros(shape) if index else rng.uniform(-1, 1, shape) * (6 / sum(shape[-2:])) ** 0.5
            for index, shape in enumerate(self.shapes)
        ]

    @abstractmethod
    def forward(
        self, parts: Sequence[Tensor], x: Tensor, chance: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        """`chance` is None when scoring, where nothing is dropped."""


@dataclass(frozen=True)
class Dense(NetworkLayer):
    """Weights are held as `(inputs, outputs)`, the layout whose gradient is quickest for few inputs."""

    inputs: int
    outputs: int
    activation: Literal["sigmoid", "relu"] | None
    is_first: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.inputs, self.outputs), (self.outputs, 1)]

    def forward(
        self, parts: Sequence[Tensor], x: Tensor, chance: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        weights, biases = parts
        out = torch.baddbmm(biases, weights.mT, x)
        if self.activation:
            out.sigmoid_() if self.activation == "sigmoid" else out.relu_()

        def backward(by: Tensor) -> tuple[Tensor, list[Tensor]]:
            if self.activation:
                by = (
                    _through_sigmoid(by, out)
                    if self.activation == "sigmoid"
                    else _through_threshold(by, out, 0)
                )
            gradients = [torch.bmm(x, by.mT), by.sum(2)]
            if self.is_first:
                return by, gradients
            return (weights * by if self.outputs == 1 else torch.bmm(weights, by)), gradients

        return out, backward


@dataclass(frozen=True)
class Dropout(NetworkLayer):
    """One mask for a whole step, as in the DRNN paper's equations 1 and 7. Kept nodes are scaled up."""

    outputs: int

    @property
    def noise_size(self) -> int:
        return self.outputs

    def forward(
        self, parts: Sequence[Tensor], x: Tensor, chance: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        if chance is None:
            return x, lambda by: (by, [])
        return x * chance.keep_mask, lambda by: (by * chance.keep_mask, [])


@dataclass(frozen=True)
class PooledConvolution(NetworkLayer):
    """A network's first layer: filters of width 3 along the inputs, ReLU, and max-pooling of 2.

    The inputs are padded to an even number of at least four, so that pooling loses none.
    """

    inputs: int
    filters: int

    @property
    def places(self) -> int:
        return max(1, (self.inputs - 1) // 2)

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.filters * self.places

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.filters, 3), (self.filters, 1)]

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float64]]:
        return [rng.uniform(-1, 1, shape) / 3**0.5 for shape in self.shapes]

    def forward(
        self, parts: Sequence[Tensor], x: Tensor, chance: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        weights, biases = parts
        padded = pad(x, (0, 0, 0, 2 * self.places + 2 - self.inputs))
        windows = padded.unfold(1, 4, 2).permute(0, 3, 1, 2).flatten(2)
        # max(a, b) = b + relu(a - b), and a - b is the filter on the difference of two windows.
        second = windows[:, 1:]
        difference = windows[:, :3] - second
        lead = torch.bmm(weights, difference).relu_()
        out = (lead + biases).baddbmm_(weights, second).relu_()

        def backward(by: Tensor) -> tuple[Tensor, list[Tensor]]:
            by = _through_threshold(by.view_as(out), out, 0)
            gradient = torch.bmm(by, second.mT).baddbmm_(_through_threshold(by, lead, 0), difference.mT)
            return by, [gradient, by.sum(2)]

        return out.view(len(x), self.outputs, -1), backward


@dataclass(frozen=True)
class StochasticDepthBlock(NetworkLayer):
    """`depth` ReLU layers with node masks, of which each step runs only `kept` (the paper's equations 5 to 7).

    Residual layers add to their input, as in stochastic depth (Huang et al. 2016), and in scoring all of them
    count by the share of steps that ran them. The others replace their input, and start as the identity.
    """

    outputs: int
    depth: int
    kept: int
    residual: bool

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.depth, self.outputs, self.outputs), (self.depth, self.outputs, 1)]

    @property
    def noise_size(self) -> int:
        return self.depth + self.kept * self.outputs

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float64]]:
        square, column = self.shapes
        noise = rng.uniform(-1, 1, square) / (self.outputs * self.kept) ** 0.5
        return [noise if self.residual else np.broadcast_to(np.eye(self.outputs), square), np.zeros(column)]

    def forward(
        self, parts: Sequence[Tensor], x: Tensor, chance: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        if chance is None:
            for weights, biases in zip(*(part.unbind(1) for part in parts), strict=True):
                out = torch.baddbmm(biases, weights, x).relu_()
                x = torch.add(x, out, alpha=self.kept / self.depth, out=out) if self.residual else out
            return x, lambda by: (by, [])
        # Gathering the drawn layers keeps the step's shape fixed, which a CUDA graph needs.
        drawn = chance.noise[: self.depth].argsort()[: self.kept].sort().values
        masks = chance.keep_mask[:, self.depth :].unflatten(1, (self.kept, -1)).unbind(1)
        passed = []
        for weights, biases, mask in zip(
            *(p.index_select(1, drawn).unbind(1) for p in parts), masks, strict=True
        ):
            out = torch.baddbmm(biases, weights, x).relu_()
            passed.append((weights, mask, x, out))
            x = torch.addcmul(x, out, mask) if self.residual else out * mask

        def backward(by: Tensor) -> tuple[Tensor, list[Tensor]]:
            by_weights, by_biases = [], []
            for weights, mask, below, out in reversed(passed):
                by_sum = _through_threshold(by, out, 0).mul_(mask)
                by_weights.append(torch.bmm(by_sum, below.mT))
                by_biases.append(by_sum.sum(2, keepdim=True))
                by = by.baddbmm_(weights.mT, by_sum) if self.residual else torch.bmm(weights.mT, by_sum)
            return by, [
                part.new_zeros(part.shape).index_copy_(1, drawn, torch.stack(found[::-1], 1))
                for part, found in zip(parts, (by_weights, by_biases), strict=True)
            ]

        return x, backward
