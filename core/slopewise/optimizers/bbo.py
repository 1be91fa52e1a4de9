"""Biogeography-based optimization (Simon 2008)."""

import math

import torch
from torch import Tensor

from slopewise.optimizers.settings import BboSettings
from slopewise.optimizers.swarm import Swarm, pick


class Biogeography(Swarm[BboSettings]):
    """The members are habitats, kept in order of fitness, so that every rate belongs to a row.

    Of n habitats the best holds n species and the worst one. With k species, a habitat's emigration
    rate is k / (n + 1) and its immigration rate is the rest.
    """

    def __init__(
        self, settings: BboSettings, searches: int, dimensions: int, seed: int, device: torch.device
    ) -> None:
        super().__init__(settings, searches, dimensions, seed, device)
        size = settings.population
        self.ranks = torch.arange(size, device=device)[:, None]
        species = size - self.ranks
        self.immigration = 1 - species / (size + 1)
        # A roulette wheel with one slot for each species: a look-up is far quicker than a search.
        self.wheel = self.ranks.repeat_interleave(species[:, 0])
        # In the steady state of linear rates the species count is binomial; unlikely counts mutate most.
        likeliest = math.comb(size + 1, (size + 1) // 2)
        rarity = [1 - math.comb(size + 1, count) / likeliest for count in range(size, 0, -1)]
        self.mutation = settings.mutation * torch.tensor(rarity, device=device)[:, None]

    def propose(self) -> Tensor:
        migrate, mutate = self.uniform(2, *self.shape)
        # A draw below a rate, divided by that rate, is uniform again: it also picks the donor or new value.
        slots = len(self.wheel)
        slot = (migrate * (slots / self.immigration)).clamp_(max=slots - 1).int()
        donors = self.wheel.index_select(0, slot.flatten()).view(self.shape)
        sources = torch.where(migrate < self.immigration, donors, self.ranks)
        migrated = self.members.gather(1, sources.expand_as(self.members))
        return torch.where(mutate < self.mutation, (mutate / self.mutation).mul_(2).sub_(1), migrated)

    def select(self, fitness: Tensor) -> None:
        """The new habitats replace the old, except that the old elites displace any that are worse."""
        elites = self.settings.elites
        fitness, order = torch.cat([fitness, self.fitness[:, :elites]], dim=1).sort(dim=1, stable=True)
        size = self.settings.population
        self.members = pick(torch.cat([self.candidates, self.members[:, :elites]], dim=1), order[:, :size])
        self.fitness = fitness[:, :size]
