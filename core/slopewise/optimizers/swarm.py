"""`Swarm`, the ask-and-tell base of the population searches, over `(searches, population, dimensions)`."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import torch
from torch import Tensor

from slopewise.optimizers.settings import SwarmSettings

Settings = TypeVar("Settings", bound=SwarmSettings)


class Swarm(ABC, Generic[Settings]):
    """Several searches at once, each for the lowest fitness in the cube from -1 to 1.

    The caller maps the cube to weights, or to whatever it searches. All searches use the same random numbers, so
    each takes the same course alone as with any others, and the numbers are drawn only once. Nothing here reads a
    value back from the device.
    """

    def __init__(
        self, settings: Settings, searches: int, dimensions: int, seed: int, device: torch.device
    ) -> None:
        self.settings = settings
        self.device = device
        self.shape = (settings.population, dimensions)
        self.generator = torch.Generator(device).manual_seed(seed)
        self.candidates = self.scatter(settings.start_spread).repeat(searches, 1, 1)
        # The members that each search holds on to, its best so far among them, and their fitness.
        self.members = self.candidates
        self.fitness = torch.full((searches, settings.population), torch.inf, device=device)
        self.has_fitness = False

    @property
    def best(self) -> Tensor:
        """Each search's best candidate so far, `(searches, dimensions)`."""
        return gather_members(self.members, self.fitness.argmin(dim=1, keepdim=True))[:, 0]

    @property
    def best_fitness(self) -> Tensor:
        """Each search's lowest fitness so far."""
        return self.fitness.amin(dim=1)

    def ask(self) -> Tensor:
        """Return the candidates to score next, `(searches, population, dimensions)`."""
        if self.has_fitness:
            self.candidates = self.propose()
        return self.candidates

    def tell(self, fitness: Tensor) -> None:
        """Take the candidates' fitness, `(searches, population)`. One that is not finite is the worst."""
        self.select(fitness.nan_to_num(torch.inf, torch.inf, torch.inf))
        self.has_fitness = True

    @abstractmethod
    def propose(self) -> Tensor:
        """Return the next candidates, all inside the cube."""

    def select(self, fitness: Tensor) -> None:
        """Select greedily: a candidate takes its member's place if it is fitter."""
        self.members = torch.where((fitness < self.fitness)[..., None], self.candidates, self.members)
        self.fitness = torch.minimum(fitness, self.fitness)

    def uniform(self, *shape: int) -> Tensor:
        """Draw random numbers from 0 to 1."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def near(self, centre: Tensor, reach: float, rows: int) -> Tensor:
        """Draw `rows` points for each search, uniformly within `reach` (a share of the range) of its `centre`."""
        low, high = (centre - 2 * reach).clamp_(min=-1), (centre + 2 * reach).clamp_(max=1)
        return torch.lerp(low[:, None], high[:, None], self.uniform(rows, self.shape[1]))

    def scatter(self, spread: float) -> Tensor:
        """Draw one population uniformly from -`spread` to `spread`."""
        return torch.empty(self.shape, device=self.device).uniform_(-spread, spread, generator=self.generator)


def gather_members(population: Tensor, members: Tensor) -> Tensor:
    """Take from each search's population the members whose indices are in its row of `members`."""
    searches, size, dimensions = population.shape
    rows = members + torch.arange(0, searches * size, size, device=members.device)[:, None]
    return population.flatten(0, 1).index_select(0, rows.flatten()).view(searches, -1, dimensions)
