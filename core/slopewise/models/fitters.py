"""How each family of optimizers is applied to a network's weights, for all sets at once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from slopewise.errors import InputError
from slopewise.models.base import TrainingSet
from slopewise.models.fitted import Job
from slopewise.models.network import Network
from slopewise.models.objective import Objective
from slopewise.models.samples import shuffled_rows, thin
from slopewise.models.tensors import to_device
from slopewise.optimizers.descent import Descent
from slopewise.optimizers.swarm import Swarm

# Levenberg-Marquardt's time grows with the cube of the number of weights.
MOST_LM_WEIGHTS = 2000
# A descent's training error is measured on at most this many samples.
MOST_WATCHED_SAMPLES = 10_000


class Fitter(ABC):
    """Steps that never wait for the device. The trainer judges the result every `stride` of them.

    Tensors keep their shapes when a set stops, so that the others' rounding stays the same.
    """

    stride: int
    most_steps: list[int]

    def __init__(self, network: Network, parts: Sequence[TrainingSet], ridge: float, job: Job) -> None:
        self.network = network
        self.settings = job.optimizer_settings
        limit = getattr(self.settings, "fitness_samples", MOST_WATCHED_SAMPLES)
        thinned = [thin(part, limit, np.random.default_rng([job.seed, 1])) for part in parts]
        self.objectives = [Objective(network, part, ridge, job.device) for part in thinned]
        self.start = to_device(network.initial(np.random.default_rng([job.seed, 2])), job.device)

    @abstractmethod
    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        """Take `steps` steps; give each set's weights `(sets, size)`, of no meaning if it is not running."""

    def curves(self) -> dict[str, float]:
        """The optimizer's own figures for the last set."""
        return {}

    def fitness(self, weights: Tensor, running: Sequence[bool]) -> Tensor:
        """The fitness `(sets, members)` of each set's members; sets that have stopped cost nothing."""
        fitness = weights.new_full(weights.shape[:2], torch.inf)
        for index in np.flatnonzero(running).tolist():
            fitness[index] = self.objectives[index].fitness(weights[index])
        return fitness


class SwarmFitter(Fitter):
    """One search for each set, whose candidates are whole networks."""

    stride = 25

    def __init__(self, network: Network, parts: Sequence[TrainingSet], ridge: float, job: Job) -> None:
        super().__init__(network, parts, ridge, job)
        self.most_steps = [self.settings.iterations] * len(parts)
        self.swarm: Swarm = job.optimizer(self.settings, len(parts), network.size, job.seed, job.device)

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            self.swarm.tell(self.fitness(self.swarm.ask() * self.settings.weight_limit, running))
        return self.swarm.best * self.settings.weight_limit

    def curves(self) -> dict[str, float]:
        fitness = self.swarm.fitness[-1].cpu().numpy()
        fitness = fitness[np.isfinite(fitness)]
        if not len(fitness):
            return {}
        return {"best": float(fitness.min()), "mean": float(fitness.mean()), "spread": float(fitness.std())}


class DescentFitter(Fitter):
    """One member for each set. Every step takes a batch of the same size from each, in one product."""

    stride = 100

    def __init__(self, network: Network, parts: Sequence[TrainingSet], ridge: float, job: Job) -> None:
        super().__init__(network, parts, ridge, job)
        batch_size = self.settings.batch_size
        self.most_steps = [math.ceil(self.settings.epochs * len(part.y) / batch_size) for part in parts]
        self.descent: Descent = job.optimizer(self.settings, self.start.repeat(len(parts), 1))
        self.penalty = torch.stack([objective.penalty for objective in self.objectives])
        self.x = to_device(np.concatenate([part.x for part in parts]), job.device)
        self.y = to_device(np.concatenate([part.y for part in parts]), job.device)
        self.first_rows = np.cumsum([0] + [len(part.y) for part in parts[:-1]])
        self.batches = [shuffled_rows(p, batch_size, np.random.default_rng([job.seed, 3])) for p in parts]

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        rows = np.array([[next(batches) for batches in self.batches] for _ in range(steps)])
        rows += self.first_rows[:, None]
        weights, shape = self.descent.position, rows.shape[1:]
        for batch in torch.as_tensor(rows.reshape(steps, -1), device=weights.device):
            x = self.x.index_select(0, batch).view(*shape, -1).mT
            gradient = self.network.gradient(weights, x, self.y.index_select(0, batch).view(shape))
            self.descent.step(gradient.addcmul_(self.penalty, weights))
        return weights


class LeastSquaresFitter(Fitter):
    """One member for each set, whose damped normal equations are solved together."""

    stride = 1

    def __init__(self, network: Network, parts: Sequence[TrainingSet], ridge: float, job: Job) -> None:
        if network.size > MOST_LM_WEIGHTS:
            raise InputError(
                f"This network has {network.size:,} weights, and Levenberg-Marquardt takes at most "
                f"{MOST_LM_WEIGHTS:,}. Use fewer hidden neurons or factors, or the optimizer 'adam'."
            )
        super().__init__(network, parts, ridge, job)
        self.most_steps = [self.settings.iterations] * len(parts)
        weights = self.start.repeat(len(parts), 1)
        loss = self.fitness(weights[:, None], [True] * len(parts))[:, 0]
        self.solver = job.optimizer(self.settings, weights, loss)
        self.gradient = torch.zeros_like(weights)
        self.curvature = torch.diag_embed(self.gradient)

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            for index in np.flatnonzero(running).tolist():
                equations = self.objectives[index].normal_equations(self.solver.position[index])
                self.gradient[index], self.curvature[index] = equations
            trial = self.solver.ask(self.gradient, self.curvature)
            self.solver.tell(self.fitness(trial[:, None], running)[:, 0])
        return self.solver.position


def start_fitter(network: Network, parts: Sequence[TrainingSet], ridge: float, job: Job) -> Fitter:
    """The fitter for the family that the job's optimizer belongs to."""
    if issubclass(job.optimizer, Swarm):
        return SwarmFitter(network, parts, ridge, job)
    if issubclass(job.optimizer, Descent):
        return DescentFitter(network, parts, ridge, job)
    return LeastSquaresFitter(network, parts, ridge, job)
