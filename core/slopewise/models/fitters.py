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
from slopewise.models.fitted import Job
from slopewise.models.network import RIDGE_SCALE, Member
from slopewise.models.objective import Objective
from slopewise.models.samples import Split, effective_size, thin
from slopewise.models.tensors import to_device
from slopewise.optimizers.swarm import Swarm
from slopewise.progress import SwarmView

_SHOWN_CANDIDATES = 150


class Fitter(ABC):
    """Steps that never wait for the device. The trainer judges the result every `stride` of them."""

    stride: int
    most_steps: list[int]
    patience: list[int]

    def __init__(self, members: Sequence[Member], job: Job) -> None:
        self.network = members[0].network
        self.settings = members[0].optimizer_settings
        self.seed = job.seed

        @cache
        def measured(samples: Split) -> tuple[Objective, float]:
            part, size = self.measured(samples.fitted)
            return Objective(self.network, part, job.device), size

        self.objectives, sizes = zip(*(measured(member.samples) for member in members), strict=True)
        ridges = [
            RIDGE_SCALE * member.settings.ridge / size for member, size in zip(members, sizes, strict=True)
        ]
        self.penalty = to_device(np.outer(ridges, self.network.penalised()), job.device)
        self.start = to_device(np.stack([member.start for member in members]), job.device)

    def measured(self, part: TrainingSet) -> tuple[TrainingSet, float]:
        """The samples on which the training error is measured, and the count that the penalty is divided by."""
        thinned = thin(part, self.settings.fitness_samples, np.random.default_rng([self.seed, 1]))
        return thinned, effective_size(thinned)

    @abstractmethod
    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        """Take `steps` steps; give each member's weights, of no meaning if it is not running."""

    def next_view(self, step: int) -> int:
        """The next step that is worth drawing, apart from those at which the members are judged."""
        return max(self.most_steps)

    def view(self, step: int) -> tuple[dict[str, float], SwarmView | None]:
        """The optimizer's own figures for the last member."""
        return {}, None


class WholeSetFitter(Fitter):
    """For optimizers that score trials on the whole set. Tensors keep their shapes when a member stops."""

    def __init__(self, members: Sequence[Member], job: Job) -> None:
        super().__init__(members, job)
        self.most_steps = [self.settings.iterations] * len(members)
        self.patience = [self.settings.patience] * len(members)

    def fitness(self, weights: Tensor, running: Sequence[bool]) -> Tensor:
        """The penalised error `(members, trials)`; members that have stopped cost nothing."""
        fitness = weights.new_full(weights.shape[:2], torch.inf)
        for index in np.flatnonzero(running).tolist():
            trials = weights[index]
            fitness[index] = self.objectives[index].error(trials).addmv_(trials.square(), self.penalty[index])
        return fitness


class SwarmFitter(WholeSetFitter):
    """One search for each member, whose candidates are whole networks."""

    stride = 25

    def __init__(self, members: Sequence[Member], job: Job) -> None:
        super().__init__(members, job)
        self.swarm: Swarm = job.optimizer(
            self.settings, len(members), self.network.size, job.seed, job.device
        )
        last = members[-1]
        self.contest = contest([self.measured(last.samples.fitted)[0]], float(last.settings.ridge))

    def advance(self, steps: int, running: Sequence[bool]) -> Tensor:
        for _ in range(steps):
            self.latest = self.fitness(self.swarm.ask() * self.settings.weight_limit, running)
            self.swarm.tell(self.latest)
        return self.swarm.best * self.settings.weight_limit

    def next_view(self, step: int) -> int:
        """A swarm shows its character in its first iterations, before it gathers."""
        return step + 1 + step // 10

    def view(self, step: int) -> tuple[dict[str, float], SwarmView | None]:
        names, shown = map(list, zip(*self.network.shown_weights().items(), strict=True))
        points = (
            torch.cat([self.swarm.best[-1:], self.swarm.candidates[-1, :_SHOWN_CANDIDATES]]).cpu().numpy()
        )
        best, *_ = rows = (points[:, shown].astype(float) * self.settings.weight_limit).round(4)
        positions = dict(zip(names, rows[1:].T.tolist(), strict=True))
        fitness = shown_fitness(self.latest[-1, :_SHOWN_CANDIDATES].tolist())
        leader = dict(zip(names, best.tolist(), strict=True))
        view = SwarmView(step, positions, fitness, leader, (), self.settings.population, self.contest)
        return swarm_curves(self.swarm), view


class LeastSquaresFitter(WholeSetFitter):
    """The members' damped normal equations are solved together."""

    stride = 1

    def __init__(self, members: Sequence[Member], job: Job) -> None:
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


def swarm_curves(swarm: Swarm) -> dict[str, float]:
    """The best, the mean and the spread of the fitness of the members that the last search holds."""
    fitness = swarm.fitness[-1].cpu().numpy()
    fitness = fitness[np.isfinite(fitness)]
    if not len(fitness):
        return {}
    return {"best": float(fitness.min()), "mean": float(fitness.mean()), "spread": float(fitness.std())}


def contest(sets: Sequence[TrainingSet], rule: object) -> int:
    """The same number for all searches whose fitness is measured on these samples by this rule."""
    arrays = (values.tobytes() for part in sets for values in (part.x, part.y, part.weight))
    return zlib.crc32(b"".join([repr(rule).encode(), *arrays]))


def shown_fitness(fitness: Sequence[float]) -> list[float | None]:
    return [round(value, 5) if math.isfinite(value) else None for value in fitness]
