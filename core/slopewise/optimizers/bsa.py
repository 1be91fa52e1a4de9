"""The backtracking search algorithm (Civicioglu 2013). The bird swarm algorithm shares only its initials."""

import torch
from torch import Tensor

from slopewise.optimizers.settings import BsaSettings
from slopewise.optimizers.swarm import Swarm


class BacktrackingSearch(Swarm[BsaSettings]):
    """Backtracking search: each member steps along the line to one of an earlier generation. Selection II is greedy."""

    def __init__(
        self, settings: BsaSettings, searches: int, dimensions: int, seed: int, device: torch.device
    ) -> None:
        super().__init__(settings, searches, dimensions, seed, device)
        self.history = self.scatter(settings.start_spread).expand_as(self.members)
        self.columns = torch.arange(dimensions, device=device)

    def propose(self) -> Tensor:
        # Selection I: half of the time the present becomes the history, which is then shuffled.
        history = torch.where(self.uniform(1) < 0.5, self.members, self.history)
        self.history = history.index_select(1, self.uniform(self.shape[0]).argsort())
        scale = self.settings.amplitude * torch.randn(1, generator=self.generator, device=self.device)
        trial = torch.addcmul(self.members, scale * self.crossover_map(), self.history - self.members)
        return torch.where(trial.abs() > 1, self.scatter(1), trial)

    def crossover_map(self) -> Tensor:
        """Draw which values mutate: one for each member and, in half of the generations, a random share more."""
        size, dimensions = self.shape
        share = self.settings.mix_rate * self.uniform(size, 1) * (self.uniform(1) < 0.5)
        single = self.columns == (self.uniform(size, 1) * dimensions).long()
        return single | (self.uniform(size, dimensions) < share)
