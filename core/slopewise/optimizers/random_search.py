"""Random search: anywhere (Bergstra and Bengio 2012), or within reach of the best so far (Matyas 1965)."""

import torch
from torch import Tensor

from slopewise.optimizers.settings import RandomSettings
from slopewise.optimizers.swarm import Swarm


class RandomSearch(Swarm[RandomSettings]):
    """Draws evenly from a box about the best. Among hundreds of weights, only a small box finds anything."""

    def propose(self) -> Tensor:
        best, reach = self.best[:, None], 2 * self.settings.reach
        low, high = (best - reach).clamp_(min=-1), (best + reach).clamp_(max=1)
        return torch.lerp(low, high, self.uniform(*self.shape))
