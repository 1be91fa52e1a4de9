"""Particle swarm optimization with inertia (Kennedy and Eberhart 1995; Shi and Eberhart 1998)."""

import torch
from torch import Tensor

from slopewise.optimizers.settings import PsoSettings
from slopewise.optimizers.swarm import Swarm


class ParticleSwarm(Swarm[PsoSettings]):
    """A particle swarm. The candidates are the particles' positions, and the members are their personal bests."""

    def __init__(
        self, settings: PsoSettings, searches: int, dimensions: int, seed: int, device: torch.device
    ) -> None:
        super().__init__(settings, searches, dimensions, seed, device)
        self.velocity = torch.zeros_like(self.candidates)

    def propose(self) -> Tensor:
        settings, position = self.settings, self.candidates
        own, shared = self.uniform(2, *self.shape)
        limit = 2 * settings.speed_limit
        self.velocity.mul_(settings.inertia)
        self.velocity.addcmul_(own, self.members - position, value=settings.cognitive)
        self.velocity.addcmul_(shared, self.best[:, None] - position, value=settings.social)
        return (position + self.velocity.clamp_(-limit, limit)).clamp_(-1, 1)
