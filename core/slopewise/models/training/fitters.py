"""Fitters, which apply an optimizer to a population's weights: their base, and those for swarms and least squares."""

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
    """The link between the training loop and one family of optimizers, for one group of members.

    Its steps never wait for the device. The loop evaluates the weights every `evaluation_interval` steps.
    """

    evaluation_interval: int
    max_steps: list[int]
    patience: list[int]

    def __init__(self, members: Sequence[PopulationMember], context: FitContext) -> None:
        self.network = members[0].network
        self.settings = members[0].optimizer_settings
        self.seed = context.seed

        @cache
        def make_objective(split: ValidationSplit) -> tuple[Objective, float]:
            samples, size = self.evaluation_samples(split.training)
            return Objective(self.network, samples, context.device), size

        self.objectives, sizes = zip(*(make_objective(member.split) for member in members), strict=True)
        ridges = [
            RIDGE_SCALE * member.settings.ridge / size for member, size in zip(members, sizes, strict=True)
        ]
        self.penalty = to_device(np.outer(ridges, self.network.penalty_mask()), context.device)
        self.initial_weights = to_device(
            np.stack([member.initial_weights for member in members]), context.device
        )

    def evaluation_samples(self, samples: TrainingSet) -> tuple[TrainingSet, float]:
        """Return the samples on which the training error is measured, and the count that the penalty is divided by."""
        subset = subsample(samples, self.settings.fitness_samples, np.random.default_rng([self.seed, 1]))
        return subset, effective_sample_size(subset)

    @abstractmethod
    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        """Take `steps` steps and return each member's weights, which mean nothing for one that is not running."""

    def next_snapshot_step(self, step: int) -> int:
        """Return the next step worth showing, apart from those at which the members are evaluated anyway."""
        return max(self.max_steps)

    def snapshot(self, step: int) -> tuple[dict[str, float], SwarmSnapshot | None]:
        """Return the optimizer's own statistics for the last member, and its swarm if it has one."""
        return {}, None


class FullBatchFitter(Fitter):
    """The base for optimizers that score candidates on the whole set. Tensors keep their shapes when a member stops."""

    def __init__(self, members: Sequence[PopulationMember], context: FitContext) -> None:
        super().__init__(members, context)
        self.max_steps = [self.settings.iterations] * len(members)
        self.patience = [self.settings.patience] * len(members)

    def fitness(self, weights: Tensor, running: Sequence[bool]) -> Tensor:
        """Return the penalised error `(members, candidates)`. It is infinite for members that have stopped."""
        fitness = weights.new_full(weights.shape[:2], torch.inf)
        for index in np.flatnonzero(running).tolist():
            candidates = weights[index]
            fitness[index] = (
                self.objectives[index].error(candidates).addmv_(candidates.square(), self.penalty[index])
            )
        return fitness


class SwarmFitter(FullBatchFitter):
    """The fitter for swarms: one search for each member, whose candidates are whole networks."""

    evaluation_interval = 25

    def __init__(self, members: Sequence[PopulationMember], context: FitContext) -> None:
        super().__init__(members, context)
        self.swarm: Swarm = context.optimizer(
            self.settings, len(members), self.network.size, context.seed, context.device
        )
        last = members[-1]
        self.objective_id = objective_fingerprint(
            [self.evaluation_samples(last.split.training)[0]], float(last.settings.ridge)
        )

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            self.latest_fitness = self.fitness(self.swarm.ask() * self.settings.weight_limit, running)
            self.swarm.tell(self.latest_fitness)
        return self.swarm.best * self.settings.weight_limit

    def next_snapshot_step(self, step: int) -> int:
        """Show the first iterations most often, since a swarm moves most before it converges."""
        return step + 1 + step // 10

    def snapshot(self, step: int) -> tuple[dict[str, float], SwarmSnapshot | None]:
        names, shown = map(list, zip(*self.network.plotted_weights().items(), strict=True))
        points = (
            torch.cat([self.swarm.best[-1:], self.swarm.candidates[-1, :_SHOWN_CANDIDATES]]).cpu().numpy()
        )
        best, *_ = rows = (points[:, shown].astype(float) * self.settings.weight_limit).round(4)
        positions = dict(zip(names, rows[1:].T.tolist(), strict=True))
        fitness = fitness_for_display(self.latest_fitness[-1, :_SHOWN_CANDIDATES].tolist())
        leader = dict(zip(names, best.tolist(), strict=True))
        snapshot = SwarmSnapshot(
            step, positions, fitness, leader, (), self.settings.population, self.objective_id
        )
        return swarm_statistics(self.swarm), snapshot


class LeastSquaresFitter(FullBatchFitter):
    """The fitter for Levenberg-Marquardt, which solves the members' damped normal equations together."""

    evaluation_interval = 1

    def __init__(self, members: Sequence[PopulationMember], context: FitContext) -> None:
        super().__init__(members, context)
        loss = self.fitness(self.initial_weights[:, None], [True] * len(members))[:, 0]
        self.solver = context.optimizer(self.settings, self.initial_weights, loss)
        self.gradient = torch.zeros_like(self.initial_weights)
        self.curvature = torch.diag_embed(self.gradient)

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            for index in np.flatnonzero(running).tolist():
                self.gradient[index], self.curvature[index] = self.normal_equations(index)
            trial = self.solver.ask(self.gradient, self.curvature)
            self.solver.tell(self.fitness(trial[:, None], running)[:, 0])
        return self.solver.position

    def normal_equations(self, index: int) -> tuple[Tensor, Tensor]:
        """Return half the gradient of one member's fitness, and half its Gauss-Newton curvature."""
        weights, penalty = self.solver.position[index], self.penalty[index]
        gradient, curvature = penalty * weights, torch.diag(penalty)
        for x, y, weight in self.objectives[index].chunks(self.network.size):
            scores, jacobian = self.network.jacobian(weights, x)
            weighted = jacobian * weight
            gradient.addmv_(weighted, scores - y)
            curvature.addmm_(weighted, jacobian.T)
        return gradient, curvature


def swarm_statistics(swarm: Swarm) -> dict[str, float]:
    """Return the best, the mean and the standard deviation of the finite fitness values in the last search."""
    fitness = swarm.fitness[-1].cpu().numpy()
    fitness = fitness[np.isfinite(fitness)]
    if not len(fitness):
        return {}
    return {"best": float(fitness.min()), "mean": float(fitness.mean()), "spread": float(fitness.std())}


def objective_fingerprint(sets: Sequence[TrainingSet], rule: object) -> int:
    """Return a number shared by all searches whose fitness is measured on these samples by this rule."""
    arrays = (values.tobytes() for samples in sets for values in (samples.x, samples.y, samples.weight))
    return zlib.crc32(b"".join([repr(rule).encode(), *arrays]))


def fitness_for_display(fitness: Sequence[float]) -> list[float | None]:
    """Round fitness values for a progress event, with None for those that are not finite."""
    return [round(value, 5) if math.isfinite(value) else None for value in fitness]
