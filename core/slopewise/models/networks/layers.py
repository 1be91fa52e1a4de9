"""The deep networks' layers, for a whole population: activations are `(members, nodes, samples)`.

Each `forward` also returns its backward pass. Written out, gradients take a third less time than autograd's,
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

# A backward pass takes the gradient with respect to a layer's output. It returns the gradient with respect to the
# input, which means nothing for a first layer, and those with respect to the parameters.
Backward = Callable[[Tensor], tuple[Tensor, list[Tensor]]]

_through_sigmoid = torch.ops.aten.sigmoid_backward.default
_through_threshold = torch.ops.aten.threshold_backward.default


class DropoutState(NamedTuple):
    """A layer's random numbers `(noise_size,)` in one step, and the masks `(members, noise_size, 1)` made of them."""

    noise: Tensor
    keep_mask: Tensor


class NetworkLayer(ABC):
    """One layer of a `LayerStack`. It holds sizes only; its parameters are passed to `forward`."""

    outputs: int

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shapes of one member's weights and biases, if the layer has any."""
        return []

    @property
    def noise_size(self) -> int:
        """The number of random numbers that the layer takes in a training step."""
        return 0

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float64]]:
        """Draw Glorot's (2010) uniform weights, with biases of 0."""
        return [
            np.zeros(shape) if index else rng.uniform(-1, 1, shape) * (6 / sum(shape[-2:])) ** 0.5
            for index, shape in enumerate(self.shapes)
        ]

    @abstractmethod
    def forward(
        self, parameters: Sequence[Tensor], x: Tensor, dropout: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        """Return the layer's output and its backward pass. `dropout` is None when scoring, which drops nothing."""


@dataclass(frozen=True)
class Dense(NetworkLayer):
    """A fully connected layer. Weights are `(inputs, outputs)`, whose gradient is quickest for few inputs."""

    inputs: int
    outputs: int
    activation: Literal["sigmoid", "relu"] | None
    is_first: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.inputs, self.outputs), (self.outputs, 1)]

    def forward(
        self, parameters: Sequence[Tensor], x: Tensor, dropout: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        weights, biases = parameters
        out = torch.baddbmm(biases, weights.mT, x)
        if self.activation:
            out.sigmoid_() if self.activation == "sigmoid" else out.relu_()

        def backward(grad: Tensor) -> tuple[Tensor, list[Tensor]]:
            if self.activation:
                grad = (
                    _through_sigmoid(grad, out)
                    if self.activation == "sigmoid"
                    else _through_threshold(grad, out, 0)
                )
            gradients = [torch.bmm(x, grad.mT), grad.sum(2)]
            if self.is_first:
                return grad, gradients
            return (weights * grad if self.outputs == 1 else torch.bmm(weights, grad)), gradients

        return out, backward


@dataclass(frozen=True)
class Dropout(NetworkLayer):
    """Dropout with one mask for a whole step, as in the DRNN paper's equations 1 and 7. Kept nodes are scaled up."""

    outputs: int

    @property
    def noise_size(self) -> int:
        return self.outputs

    def forward(
        self, parameters: Sequence[Tensor], x: Tensor, dropout: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        if dropout is None:
            return x, lambda grad: (grad, [])
        return x * dropout.keep_mask, lambda grad: (grad * dropout.keep_mask, [])


@dataclass(frozen=True)
class PooledConvolution(NetworkLayer):
    """A network's first layer: filters of width 3 along the inputs, ReLU, and max-pooling of 2.

    The inputs are padded to an even number of at least four, so that pooling loses none.
    """

    inputs: int
    filters: int

    @property
    def positions(self) -> int:
        """The number of outputs of each filter, after pooling."""
        return max(1, (self.inputs - 1) // 2)

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return self.filters * self.positions

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.filters, 3), (self.filters, 1)]

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float64]]:
        return [rng.uniform(-1, 1, shape) / 3**0.5 for shape in self.shapes]

    def forward(
        self, parameters: Sequence[Tensor], x: Tensor, dropout: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        weights, biases = parameters
        padded = pad(x, (0, 0, 0, 2 * self.positions + 2 - self.inputs))
        windows = padded.unfold(1, 4, 2).permute(0, 3, 1, 2).flatten(2)
        # max(a, b) = b + relu(a - b), and a - b is the filter on the difference of two windows.
        second = windows[:, 1:]
        difference = windows[:, :3] - second
        excess = torch.bmm(weights, difference).relu_()
        out = (excess + biases).baddbmm_(weights, second).relu_()

        def backward(grad: Tensor) -> tuple[Tensor, list[Tensor]]:
            grad = _through_threshold(grad.view_as(out), out, 0)
            gradient = torch.bmm(grad, second.mT).baddbmm_(_through_threshold(grad, excess, 0), difference.mT)
            return grad, [gradient, grad.sum(2)]

        return out.view(len(x), self.outputs, -1), backward


@dataclass(frozen=True)
class StochasticDepthBlock(NetworkLayer):
    """`depth` ReLU layers with dropout, of which each step runs only `kept` (the paper's equations 5 to 7).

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
        self, parameters: Sequence[Tensor], x: Tensor, dropout: DropoutState | None
    ) -> tuple[Tensor, Backward]:
        if dropout is None:
            for weights, biases in zip(*(parameter.unbind(1) for parameter in parameters), strict=True):
                out = torch.baddbmm(biases, weights, x).relu_()
                x = torch.add(x, out, alpha=self.kept / self.depth, out=out) if self.residual else out
            return x, lambda grad: (grad, [])
        # Gathering the drawn layers keeps the step's shape fixed, which a CUDA graph needs.
        active = dropout.noise[: self.depth].argsort()[: self.kept].sort().values
        masks = dropout.keep_mask[:, self.depth :].unflatten(1, (self.kept, -1)).unbind(1)
        passed = []
        for weights, biases, mask in zip(
            *(p.index_select(1, active).unbind(1) for p in parameters), masks, strict=True
        ):
            out = torch.baddbmm(biases, weights, x).relu_()
            passed.append((weights, mask, x, out))
            x = torch.addcmul(x, out, mask) if self.residual else out * mask

        def backward(grad: Tensor) -> tuple[Tensor, list[Tensor]]:
            weight_grads, bias_grads = [], []
            for weights, mask, below, out in reversed(passed):
                sum_grad = _through_threshold(grad, out, 0).mul_(mask)
                weight_grads.append(torch.bmm(sum_grad, below.mT))
                bias_grads.append(sum_grad.sum(2, keepdim=True))
                grad = (
                    grad.baddbmm_(weights.mT, sum_grad) if self.residual else torch.bmm(weights.mT, sum_grad)
                )
            return grad, [
                parameter.new_zeros(parameter.shape).index_copy_(1, active, torch.stack(grads[::-1], 1))
                for parameter, grads in zip(parameters, (weight_grads, bias_grads), strict=True)
            ]

        return x, backward
