"""Random search: anywhere (Bergstra and Bengio 2012), or within reach of the best so far."""

from torch import Tensor

from slopewise.optimizers.settings import RandomSearchSettings
from slopewise.optimizers.swarm import Swarm


class RandomSearch(Swarm[RandomSearchSettings]):
    """Uniform draws from a box around the best. Among hundreds of weights, only a small box finds anything."""

    def propose(self) -> Tensor:
        return self.near(self.best, self.settings.reach, self.settings.population)
