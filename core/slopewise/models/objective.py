"""What training minimises on one set: the weighted mean squared error and a ridge penalty."""

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.network import Network
from slopewise.models.samples import effective_size
from slopewise.models.tensors import chunk_length, to_device

# Near a score of one half, squared error changes half as fast as log loss, whose penalty is ridge / 2.
# This makes a network's `ridge` about as strong as logistic regression's.
RIDGE_SCALE = 0.25


class Objective:
    """One set on the device, its weights adding up to 1.

    It is never padded to the size of another set. That would change the rounding of its sums, and a swarm
    turns the least difference into another result.
    """

    def __init__(self, network: Network, part: TrainingSet, ridge: float, device: torch.device) -> None:
        self.network = network
        self.x = to_device(np.ascontiguousarray(part.x.T), device)
        self.y = to_device(part.y, device)
        self.weight = to_device(part.weight, device)
        self.penalty = to_device(network.penalised() * (RIDGE_SCALE * ridge / effective_size(part)), device)

    def error(self, weights: Tensor) -> Tensor:
        """The mean squared error of each member of `(members, size)`."""
        score = self.network.scorer(weights)
        error = weights.new_zeros(len(weights))
        for x, y, weight in self._chunks(self.network.width * len(weights)):
            error.addmv_(score(x).sub_(y).square_(), weight)
        return error

    def fitness(self, weights: Tensor) -> Tensor:
        """The error with the penalty."""
        return self.error(weights).addmv_(weights.square(), self.penalty)

    def normal_equations(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Half the gradient of one member's fitness, and half its Gauss-Newton curvature."""
        gradient, curvature = self.penalty * weights, torch.diag(self.penalty)
        for x, y, weight in self._chunks(self.network.size):
            scores, jacobian = self.network.jacobian(weights, x)
            weighted = jacobian * weight
            gradient.addmv_(weighted, scores - y)
            curvature.addmm_(weighted, jacobian.T)
        return gradient, curvature

    def _chunks(self, values_each: int) -> list[tuple[Tensor, Tensor, Tensor]]:
        rows = chunk_length(values_each, self.x.device)
        cuts = (slice(start, start + rows) for start in range(0, len(self.y), rows))
        return [(self.x[:, cut], self.y[cut], self.weight[cut]) for cut in cuts]
