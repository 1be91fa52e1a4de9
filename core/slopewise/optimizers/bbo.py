"""Biogeography-based optimization (Simon 2008)."""

import math

import torch
from torch import Tensor

from slopewise.optimizers.settings import BboSettings
from slopewise.optimizers.swarm import Swarm, gather_members

# Drawing every habitat's donor for every variable afresh would cost more than scoring the habitats.
MIGRATION_PLANS = 2048


class Biogeography(Swarm[BboSettings]):
    """Biogeography-based optimization, whose members are habitats kept in order of fitness.

    All rates depend on rank alone. So a stock of migration plans is drawn once, each saying where every rank gets
    one variable from, and in each generation every variable takes a plan at random.
    """

    def __init__(
        self, settings: BboSettings, searches: int, dimensions: int, seed: int, device: torch.device
    ) -> None:
        super().__init__(settings, searches, dimensions, seed, device)
        probabilities = source_probabilities(
            settings.population, min(1, settings.mutations / dimensions), device
        )
        sources = torch.multinomial(
            probabilities, MIGRATION_PLANS, replacement=True, generator=self.generator
        ).T
        # A plan's mutants each read a row of their own, from random rows that follow the habitats.
        mutant = sources == settings.population
        self.plans = (sources + mutant * (mutant.cumsum(1) - 1)).contiguous()
        self.random_rows = int(mutant.sum(1).max())

    def propose(self) -> Tensor:
        """Migrate and mutate: each variable of each habitat comes from a donor, or is drawn near the best."""
        drawn = torch.randint(MIGRATION_PLANS, self.shape[1:], generator=self.generator, device=self.device)
        fresh = self.near(self.members[:, 0], self.settings.mutation_reach, self.random_rows)
        sources = self.plans.index_select(0, drawn).T.expand_as(self.members)
        return torch.cat([self.members, fresh], dim=1).gather(1, sources)

    def select(self, fitness: Tensor) -> None:
        """Replace the old habitats with the new, except that the old elite displace any that are worse."""
        size = self.settings.population
        elite = math.ceil(self.settings.elite_share * size)
        fitness, order = torch.cat([fitness, self.fitness[:, :elite]], dim=1).sort(dim=1, stable=True)
        self.members = gather_members(
            torch.cat([self.candidates, self.members[:, :elite]], dim=1), order[:, :size]
        )
        self.fitness = fitness[:, :size]


def source_probabilities(size: int, mutation_rate: float, device: torch.device) -> Tensor:
    """Return each rank's probability of taking a variable from each rank and, in the last column, of mutating it.

    The best habitat holds `size` species and the worst one. With k species, the emigration rate is k / (size + 1)
    and the immigration rate is the rest. The steady state of such rates is binomial, and the less likely a
    habitat's count is in it, the more the habitat mutates.
    """
    emigration = torch.arange(size, 0, -1, device=device) / (size + 1)
    migration = torch.outer(1 - emigration, emigration / emigration.sum()) + torch.diag(emigration)
    likeliest = math.comb(size + 1, (size + 1) // 2)
    rarity = [1 - math.comb(size + 1, species) / likeliest for species in range(size, 0, -1)]
    mutates = mutation_rate * torch.tensor(rarity, device=device)[:, None]
    return torch.cat([(1 - mutates) * migration, mutates], dim=1)
