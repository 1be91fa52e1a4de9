"""How swarms and Levenberg-Marquardt are applied to the weights of a population of networks."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from slopewise.models.base import TrainingSet
from slopewise.models.fitted import FitContext
from slopewise.models.splits import ValidationSplit, effective_sample_size, subsample
from slopewise.models.tensors import to_device
from slopewise.models.training.network import RIDGE_SCALE, PopulationMember
from slopewise.models.training.objective import Objective
from slopewise.optimizers.swarm import Swarm
from slopewise.progress import SwarmSnapshot

_SHOWN_CANDIDATES = 150


class Fitter(ABC):
    """Steps that never wait for the device. The trainer judges the result every `stride` of them."""

    evaluation_interval: int
    max_steps: list[int]
    patience: list[int]

    def __init__(self, members: Sequence[PopulationMember], job: FitContext) -> None:
        self.network = members[0].network
        self.settings = members[0].optimizer_settings
        self.seed = job.seed

        @cache
        def measured(samples: ValidationSplit) -> tuple[Objective, float]:
            part, size = self.evaluation_samples(samples.training)
            return Objective(self.network, part, job.device), size

        self.objectives, sizes = zip(*(measured(member.samples) for member in members), strict=True)
        ridges = [
            RIDGE_SCALE * member.settings.ridge / size for member, size in zip(members, sizes, strict=True)
        ]
        self.penalty = to_device(np.outer(ridges, self.network.penalty_mask()), job.device)
        self.start = to_device(np.stack([member.initial_weights for member in members]), job.device)

    def evaluation_samples(self, part: TrainingSet) -> tuple[TrainingSet, float]:
        """The samples on which the training error is measured, and the count that the penalty is divided by."""
        thinned = subsample(part, self.settings.fitness_samples, np.random.default_rng([self.seed, 1]))
        return thinned, effective_sample_size(thinned)

    @abstractmethod
    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        """Take `steps` steps; give each member's weights, of no meaning if it is not running."""

    def next_snapshot_step(self, step: int) -> int:
        """The next step that is worth drawing, apart from those at which the members are judged."""
        return max(self.max_steps)

    def snapshot(self, step: int) -> tuple[dict[str, float], SwarmSnapshot | None]:
        """The optimizer's own figures for the last member."""
        return {}, None


class FullBatchFitter(Fitter):
    """For optimizers that score trials on the whole set. Tensors keep their shapes when a member stops."""

    def __init__(self, members: Sequence[PopulationMember], job: FitContext) -> None:
        super().__init__(members, job)
        self.max_steps = [self.settings.iterations] * len(members)
        self.patience = [self.settings.patience] * len(members)

    def fitness(self, weights: Tensor, running: Sequence[bool]) -> Tensor:
        """The penalised error `(members, trials)`; members that have stopped cost nothing."""
        fitness = weights.new_full(weights.shape[:2], torch.inf)
        for index in np.flatnonzero(running).tolist():
            trials = weights[index]
            fitness[index] = self.objectives[index].error(trials).addmv_(trials.square(), self.penalty[index])
        return fitness


class SwarmFitter(FullBatchFitter):
    """One search for each member, whose candidates are whole networks."""

    evaluation_interval = 25

    def __init__(self, members: Sequence[PopulationMember], job: FitContext) -> None:
        super().__init__(members, job)
        self.swarm: Swarm = job.optimizer(
            self.settings, len(members), self.network.size, job.seed, job.device
        )
        last = members[-1]
        self.contest = objective_fingerprint(
            [self.evaluation_samples(last.samples.training)[0]], float(last.settings.ridge)
        )

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            self.latest = self.fitness(self.swarm.ask() * self.settings.weight_limit, running)
            self.swarm.tell(self.latest)
        return self.swarm.best * self.settings.weight_limit

    def next_snapshot_step(self, step: int) -> int:
        """A swarm shows its character in its first iterations, before it gathers."""
        return step + 1 + step // 10

    def snapshot(self, step: int) -> tuple[dict[str, float], SwarmSnapshot | None]:
        names, shown = map(list, zip(*self.network.plotted_weights().items(), strict=True))
        points = (
            torch.cat([self.swarm.best[-1:], self.swarm.candidates[-1, :_SHOWN_CANDIDATES]]).cpu().numpy()
        )
        best, *_ = rows = (points[:, shown].astype(float) * self.settings.weight_limit).round(4)
        positions = dict(zip(names, rows[1:].T.tolist(), strict=True))
        fitness = fitness_for_display(self.latest[-1, :_SHOWN_CANDIDATES].tolist())
        leader = dict(zip(names, best.tolist(), strict=True))
        view = SwarmSnapshot(step, positions, fitness, leader, (), self.settings.population, self.contest)
        return swarm_statistics(self.swarm), view


class LeastSquaresFitter(FullBatchFitter):
    """The members' damped normal equations are solved together."""

    evaluation_interval = 1

    def __init__(self, members: Sequence[PopulationMember], job: FitContext) -> None:
        super().__init__(members, job)
        loss = self.fitness(self.start[:, None], [True] * len(members))[:, 0]
        self.solver = job.optimizer(self.settings, self.start, loss)
        self.gradient = torch.zeros_like(self.start)
        self.curvature = torch.diag_embed(self.gradient)

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            for index in np.flatnonzero(running).tolist():
                self.gradient[index], self.curvature[index] = self.normal_equations(index)
            trial = self.solver.ask(self.gradient, self.curvature)
            self.solver.tell(self.fitness(trial[:, None], running)[:, 0])
        return self.solver.position

    def normal_equations(self, index: int) -> tuple[Tensor, Tensor]:
        """Half the gradient of one member's fitness, and half its Gauss-Newton curvature."""
        weights, penalty = self.solver.position[index], self.penalty[index]
        gradient, curvature = penalty * weights, torch.diag(penalty)
        for x, y, weight in self.objectives[index].chunks(self.network.size):
            scores, jacobian = self.network.jacobian(weights, x)
            weighted = jacobian * weight
            gradient.addmv_(weighted, scores - y)
            curvature.addmm_(weighted, jacobian.T)
        return gradient, curvature


def swarm_statistics(swarm: Swarm) -> dict[str, float]:
    """The best, the mean and the spread of the fitness of the members that the last search holds."""
    fitness = swarm.fitness[-1].cpu().numpy()
    fitness = fitness[np.isfinite(fitness)]
    if not len(fitness):
        return {}
    return {"best": float(fitness.min()), "mean": float(fitness.mean()), "spread": float(fitness.std())}


def objective_fingerprint(sets: Sequence[TrainingSet], rule: object) -> int:
    """The same number for all searches whose fitness is measured on these samples by this rule."""
    arrays = (values.tobytes() for part in sets for values in (part.x, part.y, part.weight))
    return zlib.crc32(b"".join([repr(rule).encode(), *arrays]))


def fitness_for_display(fitness: Sequence[float]) -> list[float | None]:
    return [round(value, 5) if math.isfinite(value) else None for value in fitness]
