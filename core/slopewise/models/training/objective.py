"""What a network is judged by on one set: the weighted mean squared error and a ridge penalty."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.tensors import chunk_values, to_device
from slopewise.models.training.network import Network


class Objective:
    """One set on the device, its weights adding up to 1.

    It is never padded to the size of another set. That would change the rounding of its sums, and a swarm
    turns the least difference into another result.
    """

    def __init__(self, network: Network, part: TrainingSet, device: torch.device) -> None:
        self.network = network
        self.x = to_device(np.ascontiguousarray(part.x.T), device)
        self.y = to_device(part.y, device)
        self.weight = to_device(part.weight, device)
        self.room = chunk_values(device)

    def error(self, weights: Tensor) -> Tensor:
        """The mean squared error of each member of `(members, size)`."""
        score = self.network.scorer(weights)
        error = weights.new_zeros(len(weights))
        for x, y, weight in self.chunks(self.network.width * len(weights)):
            error.addmv_(self.network.squared_errors(score(x), x, y), weight)
        return error

    def chunks(self, values_each: int) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Inputs, labels and weights, cut so that a chunk's work fits the cache or the memory."""
        rows = max(1, self.room // values_each)
        cuts = (slice(start, start + rows) for start in range(0, len(self.y), rows))
        return [(self.x[:, cut], self.y[cut], self.weight[cut]) for cut in cuts]


def member_errors(
    objectives: Sequence[Objective | None], weights: Tensor, members: list[int]
) -> NDArray[np.float64]:
    """The error of each of `members` on its own objective, NaN for the rest. One set's are scored together."""
    found = np.full(len(objectives), np.nan)
    for objective in filter(None, dict.fromkeys(objectives[member] for member in members)):
        own = [member for member in members if objectives[member] is objective]
        found[own] = objective.error(weights[own]).tolist()
    return found
